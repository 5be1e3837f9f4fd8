// Package disk handles files that other programs may touch too. A pipe would never
// answer, and a device or a huge file would use up all memory, so they are not read.
// A file is replaced so that no reader sees it half written.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// MaxRead is the largest file that [Read] gives, in bytes.
const MaxRead = 32 << 20

// ErrIrregular reports a folder, a pipe or a device.
var ErrIrregular = errors.New("not a regular file")

// Open opens a regular file for reading, and gives its size.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is %w", path, ErrIrregular)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info.Size(), err
}

// Read gives the content of a regular file of at most [MaxRead] bytes.
func Read(path string) ([]byte, error) { return ReadUpTo(path, MaxRead) }

// ReadUpTo is [Read] with another limit.
func ReadUpTo(path string, limit int64) ([]byte, error) {
	file, size, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, fmt.Errorf("%s is over %d MiB", path, limit>>20)
	}
	// The size bounds the read too: files in /proc claim to be empty, and some never end.
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, size))
	return content.Bytes(), err
}
