package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"reflect"
	"time"
)

// A packed value is the fields that JSON would keep, in order and without their names, and then a checksum.
// Every hook loads a snapshot once, and encoding/json would take a tenth of a hook's time to learn its types.

var errDamaged = errors.New("its content does not fit its checksum or its type")

func pack(version int, value any) []byte {
	packed := appendValue(binary.AppendUvarint(make([]byte, 0, 2<<10), uint64(version)), reflect.ValueOf(value).Elem())
	return binary.LittleEndian.AppendUint32(packed, crc32.ChecksumIEEE(packed))
}

func unpack(packed []byte, version int, value any) error {
	end := len(packed) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(packed[:end]) != binary.LittleEndian.Uint32(packed[end:]) {
		return errDamaged
	}
	u := unpacker{Buffer: bytes.NewBuffer(packed[:end])}
	if u.expect(version); !u.damaged {
		u.fill(reflect.ValueOf(value).Elem())
	}
	if u.damaged || u.Len() > 0 {
		return errDamaged
	}
	return nil
}

func isKept(field reflect.StructField) bool {
	return (field.IsExported() || field.Anonymous) && field.Tag != `json:"-"`
}

// appendValue writes v's kind, or 0 for a zero value. The kinds show when a type has changed without its version.
func appendValue(b []byte, v reflect.Value) []byte {
	if v.IsZero() {
		return append(b, 0)
	}
	b = append(b, byte(v.Kind()))
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
	case v.CanInt():
		b = binary.AppendUvarint(b, uint64(v.Int()))
	case v.CanUint():
		b = binary.AppendUvarint(b, v.Uint())
	case v.CanFloat():
		b = binary.AppendUvarint(b, math.Float64bits(v.Float()))
	case kind == reflect.String:
		b = append(binary.AppendUvarint(b, uint64(v.Len())), v.String()...)
	case kind == reflect.Pointer:
		b = appendValue(b, v.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		for i := range v.Len() {
			b = appendValue(b, v.Index(i))
		}
	case kind == reflect.Map:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		for key, value := range v.Seq2() {
			b = appendValue(appendValue(b, key), value)
		}
	case v.Type() == reflect.TypeFor[time.Time]():
		b = appendValue(b, reflect.ValueOf(v.Interface().(time.Time).Format(time.RFC3339Nano)))
	default:
		b = binary.AppendUvarint(b, uint64(v.NumField()))
		for field, value := range v.Fields() {
			if isKept(field) {
				b = appendValue(b, value)
			}
		}
	}
	return b
}

type unpacker struct {
	*bytes.Buffer
	damaged bool
}

func (u *unpacker) number() uint64 {
	n, err := binary.ReadUvarint(u)
	u.damaged = u.damaged || err != nil
	return n
}

func (u *unpacker) expect(n int) { u.damaged = u.number() != uint64(n) || u.damaged }

// length counts things that follow, each at least a byte long.
func (u *unpacker) length() int { return int(min(u.number(), uint64(u.Len()))) }

func (u *unpacker) fill(v reflect.Value) {
	kind := reflect.Kind(u.number())
	if u.damaged = u.damaged || kind != 0 && kind != v.Kind(); u.damaged || kind == 0 {
		return
	}
	switch {
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(u.number()))
	case v.CanUint():
		v.SetUint(u.number())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(u.number()))
	case kind == reflect.String:
		v.SetString(string(u.Next(u.length())))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		u.fill(v.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Array {
			u.expect(v.Len())
		} else {
			length := u.length()
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			u.fill(v.Index(i))
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range u.length() {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			u.fill(key)
			u.fill(value)
			v.SetMapIndex(key, value)
		}
	case v.Type() == reflect.TypeFor[time.Time]():
		var text string
		u.fill(reflect.ValueOf(&text).Elem())
		u.damaged = v.Addr().Interface().(*time.Time).UnmarshalText([]byte(text)) != nil || u.damaged
	default:
		u.expect(v.NumField())
		for field, value := range v.Fields() {
			if isKept(field) {
				u.fill(value)
			}
		}
	}
}
