package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// target is one real file, as it is now, and all the edits to it.
type target struct {
	real  string
	edits []splice.Edit
	doc   []byte // nil if there is no file
	mode  fs.FileMode
}

func readTargets(edits []splice.Edit) ([]target, error) {
	var targets []target
	for _, e := range edits {
		path, err := resolve(e.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Path, err)
		}
		if i := slices.IndexFunc(targets, func(t target) bool { return t.real == path }); i >= 0 {
			targets[i].edits = append(targets[i].edits, e)
			continue
		}
		doc, mode, err := readSettings(path)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target{path, []splice.Edit{e}, doc, mode})
	}
	return targets, nil
}

// resolve follows links, even to a file that does not exist yet, so that a write
// goes through a linked dotfile and does not replace the link.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for range 40 {
		found, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			return found, err
		}
		dir, err := resolve(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		link, _ := os.Readlink(path) // empty unless path is a dangling link
		switch {
		case link == "":
			return filepath.Join(dir, filepath.Base(path)), nil
		case filepath.IsAbs(link):
			path = link
		default:
			path = filepath.Join(dir, link)
		}
	}
	return "", errors.New("too many links")
}

func readSettings(path string) ([]byte, fs.FileMode, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	}
	doc, err := disk.Read(path)
	return doc, info.Mode().Perm(), err
}

// sameFile tells an empty file from none.
func sameFile(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// added returns the file with our edits.
func (t target) added() (doc []byte, err error) {
	doc = t.doc
	for _, e := range t.edits {
		if doc, err = e.Add(doc); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

// removed returns the file without our edits. r is nil if there is no record.
func (t target) removed(r *record) (doc []byte, err error) {
	if r != nil && t.doc != nil && r.Written == digest(t.doc) {
		return r.Original, nil
	}
	doc = t.doc
	for _, e := range slices.Backward(t.edits) {
		switch {
		case doc == nil:
		case r != nil && e.Restore != nil:
			doc, err = e.Restore(doc, r.Original)
		default:
			doc, err = e.Remove(doc)
		}
		if err != nil {
			return nil, err
		}
	}
	if r != nil && r.Original == nil && (splice.Blank(doc) || string(bytes.TrimSpace(doc)) == "{}") {
		return nil, nil
	}
	return doc, nil
}

// original returns what uninstall should bring back. A file with no record may
// still hold an earlier install, whose journal was lost, and that must not return.
func (t target) original(r *record) ([]byte, error) {
	if r != nil {
		return t.removed(r)
	}
	doc := t.doc
	for _, e := range slices.Backward(t.edits) {
		if splice.Mentions(doc) == 0 {
			break
		}
		without, err := e.Remove(doc)
		if err != nil {
			return nil, err
		}
		if splice.Mentions(without) < splice.Mentions(doc) {
			doc = without
		}
	}
	return doc, nil
}
