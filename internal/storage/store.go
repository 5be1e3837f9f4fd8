// Package storage keeps ctxkeel's own files, all private to the user.
//
// The cache holds what can be read again from the hosts, and may be deleted at any
// time. The data folder holds what cannot: what was done for each session, what
// refusals taught, spilled output, and the memory of projects that are no workspace.
package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Store is the two folders.
type Store struct{ Data, Cache string }

// ErrBusy reports a lock that its holder did not give up in time.
var ErrBusy = errors.New("another ctxkeel holds the lock")

const (
	privateDir  = 0o700
	privateFile = 0o600
)

// Key makes a file name from any texts, starting with something legible from the first.
func Key(parts ...string) string {
	const legible, digits = 24, 8
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	label := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(parts[0]))
	return strings.TrimLeft(label[:min(len(label), legible)]+"-", "-") + hex.EncodeToString(sum[:digits])
}

// Lock takes the named lock, waiting until ctx ends. A process that dies gives its locks up.
func (s Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		lock := s.lockFile(name)
		var held bool
		err = inFolder(lock.Path(), func() (err error) {
			held, err = lock.TryLock()
			return err
		})
		if err == nil && !held {
			if held, err = lock.TryLockContext(ctx, 2*time.Millisecond); !held && ctx.Err() != nil {
				err = ErrBusy
			}
		}
		if err != nil {
			return nil, err
		}
		if inPlace(lock) {
			return func() { _ = lock.Unlock() }, nil
		}
		if _ = lock.Unlock(); ctx.Err() != nil {
			return nil, ErrBusy
		}
	}
}

func (s Store) lockFile(name string) *flock.Flock {
	// Opened for reading alone, a pipe would wait for a writer.
	return flock.New(s.Path(Locks, name), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(privateFile))
}

// inPlace reports whether a lock's file has not been swept since it was opened. A lock on such a file keeps nobody out.
func inPlace(lock *flock.Flock) bool {
	held, err := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	return err == nil && namedErr == nil && os.SameFile(held, named)
}

// sweepLocks deletes the files of the locks that nobody holds.
func (s Store) sweepLocks() {
	entries, _ := os.ReadDir(s.Path(Locks))
	for _, entry := range entries {
		lock := s.lockFile(entry.Name())
		if held, _ := lock.TryLock(); held && inPlace(lock) {
			_ = os.Remove(lock.Path()) // or at the next sweep
		}
		_ = lock.Close()
	}
}

// inFolder runs create, first making the path's folder if that turns out to be missing.
func inFolder(path string, create func() error) error {
	err := create()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), privateDir); err == nil {
			err = create()
		}
	}
	return err
}

// open opens a file of ours for writing. Whatever else has taken its place gives way.
func open(path string, flag int) (file *os.File, err error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	err = inFolder(path, func() error {
		file, err = os.OpenFile(path, flag|os.O_CREATE, privateFile)
		return err
	})
	return file, err
}

// Replace writes a private file, whole or not at all.
func Replace(path string, content []byte) error { return disk.Writer{}.Write(path, content) }

// Touch sets the time of an empty file that stands for an event.
func Touch(path string, now time.Time) error {
	err := os.Chtimes(path, now, now)
	if errors.Is(err, fs.ErrNotExist) {
		if err = Replace(path, nil); err == nil {
			err = os.Chtimes(path, now, now)
		}
	}
	return err
}

// Touched gives the time of such a file, or the zero time.
func Touched(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Expire deletes the files under dir that have not changed since before, and lists them.
func Expire(dir string, before time.Time) (deleted []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !Touched(path).Before(before) {
			return err
		}
		deleted = append(deleted, path)
		if err := os.Remove(path); err != nil {
			return err
		}
		if parent := filepath.Dir(path); parent != dir {
			_ = os.Remove(parent) // which succeeds once it is empty
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return deleted, err
}
