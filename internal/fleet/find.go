// Package fleet keeps track of many sessions.
//
// Start at [Find] for one, [Reports] for several, and [Board] for a live view.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// ErrNoSession reports that no session answers to a name, or belongs to a folder.
var ErrNoSession = errors.New("no session")

// Problem is a store or a session that could not be read.
type Problem struct {
	Host  string `json:"host"`
	Path  string `json:"path"`
	Error string `json:"error"`
}

// List gives every host's sessions, newest first. One unreadable host does not hide the others.
func List(ctx context.Context, e *engine.Engine) (refs []host.Ref, problems []Problem) {
	for _, adapter := range e.Hosts {
		for _, root := range adapter.Roots() {
			found, err := adapter.Sessions(ctx, root)
			if refs = append(refs, found...); err != nil && !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, Problem{Host: adapter.Info().Name, Path: root, Error: err.Error()})
			}
		}
	}
	return newestFirst(redated(ctx, e, refs)), problems
}

// redated gives each session whose file claims to be from the future the time of its last record.
// Otherwise it would be the newest, and active, until that day.
func redated(ctx context.Context, e *engine.Engine, refs []host.Ref) []host.Ref {
	const skew = time.Minute
	latest := e.Now().Add(skew)
	for i, ref := range refs {
		if !ref.Updated.After(latest) {
			continue
		}
		refs[i].Updated = time.Time{}
		if s, err := e.Glance(ctx, ref); err == nil && !s.State.Updated.After(latest) {
			refs[i].Updated = s.State.Updated
		} else if heard := storage.Touched(engine.RecordFile(e.Store, ref.Host, ref.ID).Path); !heard.After(latest) {
			refs[i].Updated = heard
		}
	}
	return refs
}

// ListAt gives the sessions in a file, a database or a folder, each host recognised by its content.
func ListAt(ctx context.Context, e *engine.Engine, path string) (refs []host.Ref, problems []Problem) {
	path, _ = filepath.Abs(path)
	visit := func(file string) {
		var first *Problem
		for _, adapter := range e.Hosts {
			found, err := adapter.Sessions(ctx, file)
			if err != nil && (first == nil || len(found) > 0) {
				first = &Problem{Host: adapter.Info().Name, Path: file, Error: err.Error()}
			} else if len(found) > 0 {
				first = nil
			}
			if refs = append(refs, found...); len(found) > 0 {
				break
			}
		}
		if first != nil {
			problems = append(problems, *first)
		}
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		visit(path)
		return newestFirst(redated(ctx, e, refs)), problems
	}
	_ = filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			problems = append(problems, Problem{Path: file, Error: err.Error()})
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".jsonl", ".zst", ".sqlite", ".db"}, filepath.Ext(file)):
			visit(file)
		}
		return ctx.Err()
	})
	return newestFirst(redated(ctx, e, refs)), problems
}

func newestFirst(refs []host.Ref) []host.Ref {
	slices.SortFunc(refs, func(a, b host.Ref) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.Path, b.Path), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(refs)
}

// Find gives the session that name means: an id or its prefix, a key, or a path.
// The empty name and "current" mean the session that the command runs in, else the newest for its folder.
func Find(ctx context.Context, e *engine.Engine, name string) (host.Ref, error) {
	if name == "" || name == "current" {
		if ref, ok := Enclosing(ctx, e); ok {
			return ref, nil
		}
		return newestHere(ctx, e)
	}
	if _, err := os.Stat(name); err == nil {
		refs, problems := ListAt(ctx, e, name)
		switch {
		case len(refs) > 0:
			return firstMain(ctx, e, refs, func(*engine.Session) bool { return true }, refs[0]), nil
		case len(problems) > 0:
			return host.Ref{}, errors.New(problems[0].Error)
		}
		return host.Ref{}, fmt.Errorf("%w in %s: it is not a transcript of %s", ErrNoSession, name, strings.Join(e.Hosts.Names(), ", "))
	}
	return named(ctx, e, name)
}

func named(ctx context.Context, e *engine.Engine, name string) (host.Ref, error) {
	refs, problems := List(ctx, e)
	for _, also := range []func() []host.Ref{func() []host.Ref { return refs }, func() []host.Ref { return engine.AllRecorded(e.Store) }} {
		var matches []host.Ref
		for _, ref := range also() {
			if ref.ID == name || ref.Key == name {
				return ref, nil
			}
			if strings.HasPrefix(ref.ID, name) && !slices.ContainsFunc(matches, func(known host.Ref) bool { return known.ID == ref.ID }) {
				matches = append(matches, ref)
			}
		}
		if len(matches) == 1 {
			return matches[0], nil
		}
		if len(matches) > 1 {
			return host.Ref{}, fmt.Errorf("%q is the start of %d sessions, such as %s and %s; type more of it", name, len(matches), matches[0].ID, matches[1].ID)
		}
	}
	if len(problems) > 0 {
		return host.Ref{}, fmt.Errorf("%w %q, but %s cannot be read: %s", ErrNoSession, name, problems[0].Path, problems[0].Error)
	}
	return host.Ref{}, fmt.Errorf("%w or file named %q; `ctxkeel status --all` lists them", ErrNoSession, name)
}

// Enclosing gives the session whose agent started this command, if its host says.
func Enclosing(ctx context.Context, e *engine.Engine) (host.Ref, bool) {
	for _, adapter := range e.Hosts {
		info := adapter.Info()
		if name := e.Env.Getenv(info.SessionVar); info.SessionVar != "" && name != "" && name != "current" {
			if ref, ok := engine.Recorded(e.Store, info.Name, name); ok {
				return ref, true
			}
			if ref, err := Find(ctx, e, name); err == nil {
				return ref, true
			}
		}
	}
	return host.Ref{}, false
}

func newestHere(ctx context.Context, e *engine.Engine) (host.Ref, error) {
	refs, _ := List(ctx, e)
	here := e.Here().Dir
	if ref := firstMain(ctx, e, append(refs, newestFirst(engine.AllRecorded(e.Store))...), func(s *engine.Session) bool { return disk.Same(s.Project.Dir, here) }, host.Ref{}); ref.ID != "" {
		return ref, nil
	}
	return host.Ref{}, fmt.Errorf("%w for %s; name one from `ctxkeel status --all`", ErrNoSession, here)
}

// firstMain gives the first session with a person in it that match accepts.
func firstMain(ctx context.Context, e *engine.Engine, refs []host.Ref, match func(*engine.Session) bool, fallback host.Ref) host.Ref {
	if len(refs) == 1 && refs[0] == fallback {
		return fallback
	}
	for _, ref := range refs {
		if s, err := e.Glance(ctx, ref); err == nil && s.State.Facts.Role == "" && match(s) {
			return ref
		}
	}
	return fallback
}

// Caller finds the session behind a tool call, from the call's id or the session's, either of which may be empty.
func Caller(ctx context.Context, e *engine.Engine, callID, sessionID string) (host.Ref, error) {
	const recent = 30 * time.Second
	var ref host.Ref
	if file := engine.CallerFile(e.Store, callID); callID != "" && file.Load(&ref) == nil {
		return ref, nil
	}
	if sessionID != "" {
		if ref, err := named(ctx, e, sessionID); err == nil {
			return ref, nil
		}
	}
	if file := engine.CallerFile(e.Store, e.Here().Dir); e.Now().Sub(storage.Touched(file.Path)).Abs() < recent && file.Load(&ref) == nil {
		return ref, nil
	}
	return Find(ctx, e, "")
}

// Unheard reports whether a session has gone by without any hook or check. A rescue copy that waits to be resumed has not.
func Unheard(store storage.Store, ref host.Ref) bool {
	_, heard := engine.Recorded(store, ref.Host, ref.ID)
	return !heard && !store.UnresumedCopy(ref.Path)
}
