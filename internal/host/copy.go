package host

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// WriteCopy is [disk.Replace] with a buffer, for a file that is written record by record.
func WriteCopy(path string, fill func(io.Writer) error) error {
	return disk.Replace(path, func(file io.Writer) error {
		out := bufio.NewWriterSize(file, readBuffer)
		return errors.Join(fill(out), out.Flush())
	})
}

// MendText puts the replacement character for each half of a surrogate pair that stands alone in a line of JSON, in place.
func MendText(line []byte) []byte {
	const escape = len(`\ud83c`)
	half := func(at int, digits string) bool {
		return at+escape <= len(line) && line[at] == '\\' && line[at+1] == 'u' && line[at+2]|0x20 == 'd' && strings.IndexByte(digits, line[at+3]|0x20) >= 0
	}
	for at := 0; at < len(line); at += 2 {
		next := bytes.IndexByte(line[at:], '\\')
		if next < 0 {
			break
		}
		switch at += next; {
		case half(at, "89ab") && half(at+escape, "cdef"):
			at += escape
		case half(at, "89abcdef"):
			copy(line[at:], `\ufffd`)
		}
	}
	return line
}

// FreedTokens is what Freed gives, or 0.
func (r *Repair) FreedTokens() int {
	if r.Freed == nil {
		return 0
	}
	return r.Freed()
}

// Lower takes tokens off the sum of some figures, from the first on, and leaves at least one.
func Lower(figures any, tokens int, keys ...string) {
	object, _ := figures.(Object)
	for _, key := range keys {
		number, _ := object[key].(json.Number)
		if figure, _ := number.Int64(); figure > 1 && tokens > 0 {
			taken := min(int(figure)-1, tokens)
			object[key], tokens = int(figure)-taken, tokens-taken
		}
	}
}

// Object is a JSON object that is being edited.
type Object = map[string]any

// DecodeRecord reads one line for editing. Numbers keep their digits.
func DecodeRecord(line []byte) (record Object, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	err := decoder.Decode(&record)
	return record, err == nil && record != nil
}

// EncodeRecord writes v as one line, leaving <, > and & as they are.
func EncodeRecord(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// NewID gives a UUID of version 7 for a session made at the given time, or a
// wholly random one of version 4 for the zero time.
func NewID(at time.Time) string {
	var id [16]byte
	rand.Read(id[:])
	version := byte(0x40)
	if !at.IsZero() {
		binary.BigEndian.PutUint64(id[:], uint64(at.UnixMilli())<<16|uint64(binary.BigEndian.Uint16(id[6:])))
		version = 0x70
	}
	id[6], id[8] = id[6]&0x0f|version, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
