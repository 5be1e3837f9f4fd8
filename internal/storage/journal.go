package storage

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Extent is how much of a journal counts. It is saved in the document that the
// journal belongs to, so whatever a killed writer left beyond it is ignored.
type Extent struct {
	Size int64  `json:"size,omitzero"`
	Sum  uint32 `json:"sum,omitzero"`
}

// Journal is a file that only grows.
type Journal struct {
	Path   string
	Extent *Extent
	// Unwritten is what has been added and not yet flushed. Callers append to it.
	Unwritten []byte
}

// Flush writes what was added, and moves the extent past it.
func (j *Journal) Flush() error {
	if len(j.Unwritten) == 0 {
		return nil
	}
	flag := os.O_WRONLY
	if j.Extent.Size == 0 {
		flag |= os.O_TRUNC
	}
	file, err := open(j.Path, flag)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(j.Unwritten, j.Extent.Size)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	*j.Extent = Extent{Size: j.Extent.Size + int64(len(j.Unwritten)), Sum: checksum(j.Extent.Sum, j.Unwritten)}
	j.Unwritten = j.Unwritten[:0]
	return nil
}

// Read gives the whole journal, and fails if the file is not what was written.
func (j *Journal) Read() (string, error) {
	var content strings.Builder
	if j.Extent.Size > 0 {
		file, size, err := disk.Open(j.Path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content.Grow(int(min(size, j.Extent.Size)) + len(j.Unwritten))
		sum := crc32.NewIEEE()
		if _, err := io.CopyN(io.MultiWriter(&content, sum), file, j.Extent.Size); err != nil || sum.Sum32() != j.Extent.Sum {
			return "", fmt.Errorf("%s is damaged", j.Path)
		}
	}
	content.Write(j.Unwritten)
	return content.String(), nil
}

func checksum(sum uint32, added []byte) uint32 { return crc32.Update(sum, crc32.IEEETable, added) }
