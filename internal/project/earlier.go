package project

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// Every path was once a project of its own, with its own notes and trust. A project takes
// them in by listing their folders, so that nothing is rewritten and a report sees them too.

// earlier is one folder of such notes.
type earlier struct {
	Path string `json:"path"`
	// Tree says that they are in the linked worktree at Path, and Copied that we keep a copy, since that may be removed.
	Tree   bool `json:"tree,omitzero"`
	Copied bool `json:"copied,omitzero"`
	// Untrusted says that their pinned rules did not count.
	Untrusted bool `json:"untrusted,omitzero"`
}

func (r *Registry) earlierRoot(old earlier) string {
	switch {
	case old.Copied:
		return r.Store.Path(storage.Projects, storage.Key(filepath.Base(old.Path), old.Path, "tree"))
	case old.Tree:
		return old.Path
	}
	return r.Store.Path(storage.Projects, folderName(old.Path))
}

func earlierFolder(p *Project, old earlier) notes.Folder {
	return p.folderAt(p.registry.earlierRoot(old))
}

func (r *Registry) wasTrusted(path string) bool {
	return exists(r.Store.Document(storage.Trusted, storage.Key(filepath.Base(path), path)).Path)
}

// inherit gives a project what was stored for one of its paths.
func (r *Registry) inherit(known *identity, path string) {
	add := func(old earlier) {
		if !slices.ContainsFunc(known.Earlier, func(e earlier) bool { return e.Path == path && e.Tree == old.Tree }) {
			known.Earlier = append(known.Earlier, old)
		}
	}
	if old := (earlier{Path: path}); path != known.ID && exists(r.earlierRoot(old)) {
		add(old)
	}
	trusted := r.wasTrusted(path)
	switch {
	case trusted && hasSettings(path):
		known.Trust = trustAll
	case trusted && path == known.Main:
		known.Trust = cmp.Or(known.Trust, trustPins)
	}
	if path != known.Main && path == resolved(path) && notes.KeptIn(path) && len(ownFiles(path, known.Main)) > 0 {
		add(earlier{Path: path, Tree: true, Untrusted: !trusted})
	}
}

// ownFiles gives the memory files of a linked worktree, by name, except those that the main checkout has too.
func ownFiles(worktree, main string) map[string][]byte {
	paths, _ := notes.Folder{Root: worktree}.Files() // what cannot be read stays where it is
	files := map[string][]byte{}
	for _, path := range paths {
		name, _ := filepath.Rel(worktree, path)
		content, err := disk.ReadUpTo(path, notes.MaxFile)
		if shared, _ := disk.ReadUpTo(filepath.Join(main, name), notes.MaxFile); err == nil && !bytes.Equal(content, shared) {
			files[name] = content
		}
	}
	return files
}

// keepTrees copies the notes that are in linked worktrees into our data.
func (r *Registry) keepTrees(known *identity) (err error) {
	for i := range known.Earlier {
		if old := &known.Earlier[i]; old.Tree && !old.Copied {
			old.Copied = true
			for name, content := range ownFiles(old.Path, known.Main) {
				err = errors.Join(err, storage.Replace(filepath.Join(r.earlierRoot(*old), name), content))
			}
		}
	}
	return err
}
