package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// Replace makes a private file, and its folders, from what fill writes. The file
// appears whole or not at all. It is not synced, so a power cut can lose it.
func Replace(path string, fill func(io.Writer) error) error { return Writer{}.Replace(path, fill) }

// A Writer is the one way in which a file is replaced.
type Writer struct {
	// Root, if set, is the folder that paths are in, and cannot leave.
	Root *os.Root
	// Mode is the file's, or 0 for a private one.
	Mode fs.FileMode
	// Sync makes the change outlast a power cut.
	Sync bool
	// Cache says that a power cut may empty the file, which spares the disk a write at each change. It needs no Root.
	Cache bool
	// Locked says that the caller keeps other writers out of the folder. One temporary
	// name then serves, and the next write clears what a killed one left.
	Locked bool
	// Check, if set, is asked just before the file is put in place, and its error stops that.
	Check func() error
}

// folder is the part of [os.Root] that a Writer needs.
type folder interface {
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	MkdirAll(name string, mode fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
}

type anywhere struct{}

func (anywhere) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, mode)
}
func (anywhere) MkdirAll(name string, mode fs.FileMode) error { return os.MkdirAll(name, mode) }
func (anywhere) Rename(from, to string) error                 { return os.Rename(from, to) }
func (anywhere) Remove(name string) error                     { return os.Remove(name) }

func (w Writer) folder() folder {
	if w.Root == nil {
		return anywhere{}
	}
	return w.Root
}

// Write is [Writer.Replace] for content that is at hand.
func (w Writer) Write(path string, content []byte) error {
	return w.Replace(path, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// Replace makes a file, and its folders, from what fill writes. It appears whole or not at all.
func (w Writer) Replace(path string, fill func(io.Writer) error) error {
	in, dir := w.folder(), filepath.Dir(path)
	temp := filepath.Join(dir, ".ctxkeel-"+strconv.FormatUint(rand.Uint64(), 36))
	if w.Locked {
		temp = filepath.Join(dir, ".ctxkeel.tmp")
		_ = in.Remove(temp) // if it stays, creating it fails
	}
	const create = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := in.OpenFile(temp, create, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = in.MkdirAll(dir, 0o700); err == nil {
			file, err = in.OpenFile(temp, create, 0o600)
		}
	}
	if err != nil {
		return err
	}
	if w.Mode != 0 {
		_ = file.Chmod(w.Mode) // not every file system has modes
	}
	if err = fill(file); err == nil && w.Sync {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		if w.Cache && swap(temp, path) {
			return in.Remove(temp)
		}
		err = w.Rename(temp, path)
	}
	if err != nil {
		_ = in.Remove(temp)
	}
	return err
}

// Rename moves a file, in place of any that is there.
func (w Writer) Rename(from, to string) error {
	err := retry(runtime.GOOS, func() error {
		if w.Check != nil {
			if err := w.Check(); err != nil {
				return err
			}
		}
		return w.folder().Rename(from, to)
	})
	if err == nil && w.Sync {
		if dir, err := w.folder().OpenFile(filepath.Dir(to), os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			_ = dir.Sync() // Windows cannot sync a folder
			dir.Close()
		}
	}
	return err
}

// retry waits out a reader or a virus scanner, since Windows renames nothing over
// an open file. It gives up after half a second, which is within a hook's deadline.
func retry(system string, rename func() error) error {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	err := rename()
	for wait := time.Millisecond; system == "windows" && wait <= 256*time.Millisecond; wait *= 2 {
		if !errors.Is(err, accessDenied) && !errors.Is(err, sharingViolation) {
			break
		}
		time.Sleep(wait)
		err = rename()
	}
	return err
}
