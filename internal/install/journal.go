package install

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const journalVersion = 1

// Journal remembers what files held before we edited them, and which folders we
// made. Dir is private, since settings hold secrets. Without its records, uninstall
// still removes what is ours, but cannot promise the same bytes.
type Journal struct{ Dir string }

// record is what we know of one file or folder.
type record struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	// Folder says that Path is a folder that we made.
	Folder bool `json:"folder,omitempty"`
	// Original is the file without our edits, and nil if we made it.
	Original []byte      `json:"original"`
	Mode     fs.FileMode `json:"mode,omitempty"`
	// Written is the digest of the file as we left it.
	Written string `json:"written,omitempty"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (j Journal) file(path string) string {
	return filepath.Join(j.Dir, digest([]byte(path))[:32]+".json")
}

// recall returns nil if the record of path is missing or damaged.
func (j Journal) recall(path string) (*record, error) {
	if j.Dir == "" {
		return nil, errors.New("no folder for the journal")
	}
	data, err := disk.Read(j.file(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read journal: %w", err)
	}
	var r record
	intact := json.Unmarshal(data, &r) == nil && r.Path == path
	switch {
	case r.Version > journalVersion:
		return nil, fmt.Errorf("%s is from a newer ctxkeel (format %d)", j.file(path), r.Version)
	case !intact:
		return nil, nil
	}
	return &r, nil
}

// keep stores the record of path, or forgets it if r is nil.
func (j Journal) keep(path string, r *record) error {
	if r == nil {
		return removeFile(j.file(path))
	}
	r.Version, r.Path = journalVersion, path
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return replace(j.file(path), data)
}

func replace(path string, content []byte) error {
	writer := disk.Writer{Sync: true}
	if info, err := os.Stat(path); err == nil {
		writer.Mode = info.Mode().Perm()
	}
	return writer.Write(path, content)
}

// write replaces a file, keeping its mode, or makes it private. Nil deletes it.
func (j Journal) write(path string, content []byte) error {
	if content == nil {
		if err := removeFile(path); err != nil {
			return err
		}
		return j.removeFolders(filepath.Dir(path))
	}
	if err := j.makeFolders(filepath.Dir(path)); err != nil {
		return err
	}
	return replace(path, content)
}

func (j Journal) makeFolders(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := j.makeFolders(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := j.keep(dir, &record{Folder: true}); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// removeFolders removes dir and those above it, while they are ours and empty.
func (j Journal) removeFolders(dir string) error {
	r, err := j.recall(dir)
	if err != nil {
		return err
	}
	ours := r != nil && r.Folder || filepath.Base(dir) == splice.Product
	if removed := ours && removeFile(dir) == nil; !removed {
		return nil
	}
	return errors.Join(j.keep(dir, nil), j.removeFolders(filepath.Dir(dir)))
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// JournalIn gives the journal that a store keeps.
func JournalIn(store storage.Store) Journal { return Journal{Dir: store.Path(storage.Installed)} }
