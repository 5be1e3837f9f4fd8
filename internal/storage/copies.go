package storage

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"
)

// copyNote records a rescue copy as it was written.
type copyNote struct {
	Path    string    `json:"path"`
	Written time.Time `json:"written"`
}

func (s Store) copyFile(path string) *Document { return s.Document(Copies, Key("copy", path)) }

// NoteCopy records a rescue copy that has just been written.
func (s Store) NoteCopy(path string) error {
	return s.copyFile(path).Save(copyNote{Path: path, Written: Touched(path)})
}

// UnresumedCopy reports whether path is a rescue copy that nobody has used yet.
func (s Store) UnresumedCopy(path string) bool {
	var note copyNote
	return s.copyFile(path).Load(&note) == nil && Touched(path).Equal(note.Written)
}

// ExpireCopies deletes rescue copies that were never resumed. One that was has become the user's session.
func (s Store) ExpireCopies(before time.Time) (deleted []string, err error) {
	for _, file := range s.Documents(Copies) {
		var note copyNote
		if file.Load(&note) != nil || !note.Written.Before(before) {
			continue
		}
		if Touched(note.Path).Equal(note.Written) {
			if err := os.Remove(note.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return deleted, err
			}
			deleted = append(deleted, note.Path)
		}
		err = errors.Join(err, os.Remove(file.Path))
	}
	return deleted, err
}

// UnresumedCopies lists the rescue copies that nobody has used yet.
func (s Store) UnresumedCopies() (paths []string) {
	for _, file := range s.Documents(Copies) {
		if note := new(copyNote); file.Load(note) == nil && Touched(note.Path).Equal(note.Written) {
			paths = append(paths, note.Path)
		}
	}
	return paths
}

// SpillsOf lists the folders that hold the spills of a host's sessions.
func (s Store) SpillsOf(hostName string) (dirs []string) {
	entries, _ := os.ReadDir(s.Path(Spills))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), hostName+"-") {
			dirs = append(dirs, s.Path(Spills, entry.Name()))
		}
	}
	return dirs
}
