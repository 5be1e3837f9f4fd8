package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// identity is what we keep of a project, so as to know it again.
type identity struct {
	// ID is the path at which the project was first seen, numbered if another was seen there before.
	ID string `json:"id"`
	// Main and Git are where it was last seen. Birth and Mark recognise it elsewhere.
	Main  string `json:"main"`
	Git   string `json:"git,omitzero"`
	Birth string `json:"birth,omitzero"`
	Mark  string `json:"mark,omitzero"`

	// Unmarked says that only a search has recorded it, which writes nothing in a repository.
	Unmarked bool `json:"unmarked,omitzero"`

	Trust trust `json:"trust,omitzero"`
	// Hosted says that a host keeps it as its agent's workspace.
	Hosted bool `json:"hosted,omitzero"`
	// Chosen says that the user kept something here, so the folders below belong to it even without git.
	Chosen bool `json:"chosen,omitzero"`
	// Earlier is the notes that were stored for its paths while each was a project of its own.
	Earlier []earlier `json:"earlier,omitzero"`
}

type trust string

const (
	// trustPins is for memory files that the user's own commands once put in the tree.
	trustPins trust = "pins"
	// trustAll is what init --project gives.
	trustAll trust = "all"
)

// signpost leads from a path, a birth or a mark to the project that last had it.
type signpost struct {
	ID string `json:"id"`
	// Worktree is git's name for the linked worktree at a path.
	Worktree string `json:"worktree,omitzero"`
}

const (
	byPath  = "path"
	byBirth = "birth"
	byMark  = "mark"
)

func (r *Registry) identityFile(id string) *storage.Document {
	return r.Store.Document(storage.Identities, storage.Key("project", id))
}

func (r *Registry) signpostFile(by ...string) *storage.Document {
	return r.Store.Document(storage.Signposts, storage.Key(by...))
}

// follow gives the project that a signpost leads to.
func (r *Registry) follow(by ...string) (known identity, worktree string, found bool) {
	var post signpost
	if by[1] == "" || r.signpostFile(by...).Load(&post) != nil || r.identityFile(post.ID).Load(&known) != nil {
		return identity{}, "", false
	}
	return known, post.Worktree, true
}

// recognise finds the project that a checkout belongs to, given how it looks now.
func (r *Registry) recognise(c checkout, now identity, hosted bool) (identity, bool) {
	if known, _, found := r.follow(byBirth, now.Birth); found {
		return known, true
	}
	// A folder that was restored from a backup is born anew. Only a repository shows that it is another, by its mark.
	if known, _, found := r.follow(byPath, c.main); found && known.Main == c.main {
		reborn := known.Birth != "" && now.Birth != ""
		if hosted || known.Mark == now.Mark && (now.Mark != "" || c.git == "" && known.Git == "") || known.Mark == "" && !reborn {
			return known, true
		}
	}
	// A copy has the mark too, but its original is still in place.
	known, _, found := r.follow(byMark, now.Mark, c.sub)
	checkoutUnknown := c.main == c.git || known.Main == known.Git
	return known, found && (readMark(known.Git) != now.Mark || known.Git == c.git && checkoutUnknown)
}

// identify gives what is to be kept of the project at a checkout, and the paths of it that have no signpost yet.
// It writes nothing. spelled is another path to the checkout, or part of it, under which notes may have been stored.
func (r *Registry) identify(c checkout, spelled string, hosted bool) (now identity, unposted []string, changed bool) {
	now = identity{Main: c.main, Git: c.git, Birth: disk.Birth(c.main), Mark: readMark(c.git)}
	known, found := r.recognise(c, now, hosted)
	now.Hosted = hosted || found && known.Hosted
	paths := []string{c.main, c.dir, spelled}
	if found {
		now.ID, now.Unmarked, now.Chosen, now.Earlier = known.ID, known.Unmarked, known.Chosen, known.Earlier
		if c.main == c.git && known.Git == c.git {
			now.Main, now.Birth = known.Main, known.Birth
		}
		if known.Mark == "" || known.Mark == now.Mark {
			now.Trust = known.Trust
		}
	} else {
		now.ID, now.Unmarked, paths = r.newID(c, now), true, append(paths, c.linked()...)
	}
	for _, path := range paths {
		var post signpost
		if path == "" || slices.Contains(unposted, path) {
			continue
		} else if r.signpostFile(byPath, path).Load(&post) != nil || !found && post.ID == now.ID {
			r.inherit(&now, path)
		}
		if post.ID != now.ID || path == c.dir && post.Worktree != c.worktree {
			unposted = append(unposted, path)
		}
	}
	moved := known.Main != now.Main || known.Git != now.Git || known.Birth != now.Birth || known.Mark != now.Mark
	return now, unposted, !found || moved || known.Hosted != now.Hosted || len(unposted) > 0
}

// remembered finds a checkout that git can no longer vouch for, by the path at which it was seen.
func (r *Registry) remembered(dir string) (identity, checkout, bool) {
	for up := dir; up == dir || !exists(up) && up != filepath.Dir(up); up = filepath.Dir(up) {
		if known, worktree, found := r.follow(byPath, up); found && (worktree != "" || !exists(up)) {
			return known, checkout{dir: up, main: known.Main, git: known.Git, worktree: worktree}, true
		} else if up == filepath.Dir(up) {
			break
		}
	}
	return identity{}, checkout{}, false
}

// newID gives an ID that no project has. One whose record has been damaged gets its own back, and with it its notes.
func (r *Registry) newID(c checkout, now identity) string {
	var post signpost
	if r.signpostFile(byBirth, now.Birth).Load(&post) == nil {
		return post.ID
	}
	id, path := c.main, c.main
	for n := 2; r.identityFile(id).Load(new(identity)) == nil; n++ {
		id = fmt.Sprintf("%s#%d", path, n)
	}
	return id
}

// record saves the identity of the project at a checkout, after edit has changed it.
// Without an edit, the repository is left unmarked.
func (r *Registry) record(ctx context.Context, p *Project, edit func(*identity)) error {
	unlock, err := r.Store.Lock(ctx, "projects")
	if err != nil {
		return err
	}
	defer unlock()
	defer r.forget()
	c := p.checkout
	now, unposted, _ := r.identify(c, p.spelled, p.Hosted)
	file := r.identityFile(now.ID)
	if err := file.Load(new(identity)); errors.Is(err, storage.ErrNewer) {
		return err
	}
	if edit != nil {
		now.Mark, now.Unmarked = cmp.Or(now.Mark, writeMark(c.git)), false
		edit(&now)
	}
	if err := r.keepTrees(&now); err != nil {
		return err
	}
	// These signposts come first, since a kill must not leave a record that nothing leads to.
	post := signpost{ID: now.ID}
	var errs []error
	if now.Birth != "" {
		errs = append(errs, r.signpostFile(byBirth, now.Birth).Save(post))
	}
	if first, _, taken := r.follow(byMark, now.Mark, c.sub); now.Mark != "" && (!taken || first.Mark != now.Mark) {
		errs = append(errs, r.signpostFile(byMark, now.Mark, c.sub).Save(post))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := file.Save(now); err != nil {
		return err
	}
	// A path's signpost says that its earlier notes have been taken in, so it comes after them.
	for _, path := range unposted {
		if post.Worktree = ""; path == c.dir || path == p.spelled {
			post.Worktree = c.worktree
		}
		errs = append(errs, r.signpostFile(byPath, path).Save(post))
	}
	return errors.Join(errs...)
}
