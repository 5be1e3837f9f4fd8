package host

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// MaxRecord is the longest line that is parsed. A longer one counts as damaged.
const MaxRecord = 128 << 20

const (
	readBuffer = 64 << 10
	markSpan   = 256
)

// A list reads hundreds of small files, and to grow a parser for each would cost as much as the parsing.
var parsers, readers, texts sync.Pool

// Spare gives a used value from a pool, or a new one.
func Spare[T any](pool *sync.Pool) *T {
	if used, ok := pool.Get().(*T); ok {
		return used
	}
	return new(T)
}

// ReadJSONL calls each for every JSON object in the file at path after cur, and
// advances cur. The value is valid only during the call. A last line that is
// still being written is left for the next read. A path ending in .zst is
// decompressed.
func ReadJSONL(ctx context.Context, path string, cur *Cursor, each func(*fastjson.Value)) error {
	return ReadPrunedJSONL(ctx, path, cur, each, nil)
}

// ReadPrunedJSONL is [ReadJSONL] that parses only what prune leaves of each line, given its record's type.
// Prune may change the line, and gives nil to pass over it.
func ReadPrunedJSONL(ctx context.Context, path string, cur *Cursor, each func(*fastjson.Value), prune func(kind, line []byte) []byte) (err error) {
	file, size, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	// A compressed file cannot be checked at an offset, but never grows either.
	mark := func() uint64 { return markOf(file, cur.Offset) }
	if compressed(path) {
		mark = func() uint64 { return markOf(file, size) }
	}
	opened := markOf(file, size)
	if cur.Offset > 0 && (cur.Mark == 0 || cur.Mark != mark()) {
		return ErrRewritten
	}
	defer func() {
		if cur.Mark = mark(); markOf(file, size) != opened { // the mark would vouch for text that was not the one read
			cur.Mark, err = 0, ErrRewritten
		}
	}()

	parser := Spare[fastjson.Parser](&parsers)
	defer parsers.Put(parser)
	return scanLines(ctx, file, cur.Offset, func(line []byte, length int64, ended bool) error {
		if prune != nil && ended && line != nil {
			if line = prune(leadingType(line), line); line == nil {
				cur.Offset += length
				return nil
			}
		}
		record, err := Parse(parser, line)
		switch {
		case err == nil && record.Type() == fastjson.TypeObject:
			each(record)
		case !ended:
			return nil
		case line == nil || len(bytes.TrimSpace(line)) > 0:
			cur.Damaged++
		}
		cur.Offset += length
		return nil
	})
}

// leadingType gives a record's type if that comes before any nested object, which makes it the record's own.
func leadingType(line []byte) []byte {
	const reach = 512
	head := line[min(1, len(line)):min(reach, len(line))]
	head, _, _ = bytes.Cut(head, []byte("{"))
	for { // a search is fastest for a rare first byte, and quotes are everywhere
		before, rest, found := bytes.Cut(head, []byte(`ype":"`))
		if !found {
			return nil
		}
		if kind, _, closed := bytes.Cut(rest, []byte(`"`)); closed && bytes.HasSuffix(before, []byte(`"t`)) {
			return kind
		}
		head = rest
	}
}

// Lines calls each for every line of the file at path, its line ending included,
// until each returns an error. The line is valid only during the call.
func Lines(ctx context.Context, path string, each func(line []byte) error) error {
	file, _, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return scanLines(ctx, file, 0, func(line []byte, _ int64, _ bool) error { return each(line) })
}

// Sniff calls match on the first few records of the file at path, and reports
// whether it accepted one. It reads little, whatever the file is.
func Sniff(ctx context.Context, path string, match func(*fastjson.Value) bool) (bool, error) {
	const tries = 40
	parser := Spare[fastjson.Parser](&parsers)
	defer parsers.Put(parser)
	var (
		lines   int
		matched bool
	)
	err := Lines(ctx, path, func(line []byte) error {
		record, err := Parse(parser, line)
		matched = err == nil && match(record)
		if lines++; matched || lines == tries {
			return io.EOF
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return matched, err
}

// FileRef describes the transcript at path.
func FileRef(hostName, id, path string) (Ref, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Ref{}, err
	}
	stamp := strconv.FormatInt(info.Size(), 36) + "." + strconv.FormatInt(info.ModTime().UnixNano(), 36)
	return Ref{Host: hostName, ID: id, Path: path, Updated: info.ModTime(), Stamp: stamp}, nil
}

// Text gives the string at keys within v, or "".
func Text(v *fastjson.Value, keys ...string) string { return string(v.GetStringBytes(keys...)) }

// Time gives the RFC 3339 time at keys within v, or the zero time.
func Time(v *fastjson.Value, keys ...string) time.Time {
	var at time.Time
	if at.UnmarshalText(v.GetStringBytes(keys...)) != nil {
		return time.Time{}
	}
	return at
}

// JSON gives v as JSON text, or "" if it is absent.
func JSON(v *fastjson.Value) string {
	if v == nil {
		return ""
	}
	text := Spare[[]byte](&texts)
	defer texts.Put(text)
	*text = v.MarshalTo((*text)[:0])
	return string(*text)
}

func compressed(path string) bool { return strings.HasSuffix(path, ".zst") }

// markOf digests the start of a file and the bytes just before end. It is 0 if the file is shorter.
func markOf(file *os.File, end int64) uint64 {
	span := min(end, markSpan)
	sample := make([]byte, 2*span)
	for i, at := range []int64{0, end - span} {
		if _, err := file.ReadAt(sample[int64(i)*span:][:span], at); err != nil {
			return 0
		}
	}
	return Hash(sample)
}

// scanLines passes each line from offset on, with its length in the file and
// whether it is over. A line longer than MaxRecord is passed as nil, in stretches
// of about that length, so that a reader in a hurry can keep its place within it.
func scanLines(ctx context.Context, file *os.File, offset int64, each func(line []byte, length int64, ended bool) error) error {
	var source io.Reader = file
	if compressed(file.Name()) {
		decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxRecord))
		if err != nil {
			return fmt.Errorf("decompress %s: %w", file.Name(), err)
		}
		defer decoder.Close()
		if _, err := io.CopyN(io.Discard, decoder, offset); err != nil {
			return fmt.Errorf("decompress %s: %w", file.Name(), err)
		}
		source = decoder
	} else if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}

	reader := Spare[bufio.Reader](&readers)
	defer readers.Put(reader)
	if reader.Size() == 0 {
		*reader = *bufio.NewReaderSize(nil, readBuffer)
	}
	reader.Reset(source)
	room := Spare[[]byte](&texts)
	long := (*room)[:0]
	defer func() {
		*room = long
		texts.Put(room)
	}()
	tooLong := false
	for length := int64(0); ctx.Err() == nil; {
		line, err := reader.ReadSlice('\n')
		length += int64(len(line))
		unfinished := errors.Is(err, bufio.ErrBufferFull)
		switch tooLong = tooLong || length > MaxRecord; {
		case tooLong:
			line, long = nil, nil
		case unfinished || len(long) > 0:
			if length > int64(cap(long)) { // append grows by a quarter, and would leave four times the line as garbage
				long = append(make([]byte, 0, min(2*length, MaxRecord)), long...)
			}
			long = append(long, line...)
			line = long
		}
		if unfinished && length <= MaxRecord {
			continue
		}
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !unfinished && !atEnd {
			return fmt.Errorf("read %s: %w", file.Name(), err)
		}
		if length > 0 {
			if err := each(bytes.TrimPrefix(line, []byte("\uFEFF")), length, !atEnd); err != nil {
				return err
			}
		}
		if atEnd {
			return nil
		}
		length, long, tooLong = 0, long[:0], unfinished
	}
	return ctx.Err()
}
