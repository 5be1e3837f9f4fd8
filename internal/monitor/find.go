package monitor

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

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// ErrNoSession reports that no session answers to a name, or belongs to a folder.
var ErrNoSession = errors.New("no session")

// Problem is a store or a session that could not be read.
type Problem struct {
	Host  string `json:"host"`
	Path  string `json:"path"`
	Error string `json:"error"`
}

// Roots lists where sessions are looked for.
func (m *Monitor) Roots() []string {
	var roots []string
	for _, adapter := range m.Hosts {
		roots = append(roots, adapter.Roots()...)
	}
	return roots
}

// List gives every host's sessions, newest first. One unreadable host does not hide the others.
func (m *Monitor) List(ctx context.Context) (refs []host.Ref, problems []Problem) {
	for _, adapter := range m.Hosts {
		for _, root := range adapter.Roots() {
			found, err := adapter.Sessions(ctx, root)
			if refs = append(refs, found...); err != nil && !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, Problem{Host: adapter.Info().Name, Path: root, Error: err.Error()})
			}
		}
	}
	return newestFirst(refs), problems
}

// ListAt gives the sessions in a file, a database or a folder, each host recognised by its content.
func (m *Monitor) ListAt(ctx context.Context, path string) (refs []host.Ref, problems []Problem) {
	path, _ = filepath.Abs(path)
	visit := func(file string) {
		var first *Problem
		for _, adapter := range m.Hosts {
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
		return newestFirst(refs), problems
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
	return newestFirst(refs), problems
}

func newestFirst(refs []host.Ref) []host.Ref {
	slices.SortFunc(refs, func(a, b host.Ref) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.Path, b.Path), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(refs)
}

// Find gives the session that name means: an id or its prefix, a key, or a path.
// The empty name and "current" mean the session that the command runs in, else the newest for its folder.
func (m *Monitor) Find(ctx context.Context, name string) (host.Ref, error) {
	if name == "" || name == "current" {
		if ref, ok := m.Enclosing(ctx); ok {
			return ref, nil
		}
		return m.newestHere(ctx)
	}
	if _, err := os.Stat(name); err == nil {
		refs, problems := m.ListAt(ctx, name)
		switch {
		case len(refs) > 0:
			return m.firstMain(ctx, refs, func(*Session) bool { return true }, refs[0]), nil
		case len(problems) > 0:
			return host.Ref{}, errors.New(problems[0].Error)
		}
		return host.Ref{}, fmt.Errorf("%w in %s: it is not a transcript of %s", ErrNoSession, name, strings.Join(m.HostNames(), ", "))
	}
	return m.named(ctx, name)
}

func (m *Monitor) named(ctx context.Context, name string) (host.Ref, error) {
	refs, problems := m.List(ctx)
	for _, also := range []func() []host.Ref{func() []host.Ref { return refs }, m.recordedSessions} {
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
func (m *Monitor) Enclosing(ctx context.Context) (host.Ref, bool) {
	for _, adapter := range m.Hosts {
		info := adapter.Info()
		if name := m.Env.Getenv(info.SessionVar); info.SessionVar != "" && name != "" && name != "current" {
			if ref, ok := m.recorded(info.Name, name); ok {
				return ref, true
			}
			if ref, err := m.Find(ctx, name); err == nil {
				return ref, true
			}
		}
	}
	return host.Ref{}, false
}

func (m *Monitor) newestHere(ctx context.Context) (host.Ref, error) {
	refs, _ := m.List(ctx)
	here := m.Project(m.Dir).Dir
	if ref := m.firstMain(ctx, append(refs, newestFirst(m.recordedSessions())...), func(s *Session) bool { return sameFile(s.Project.Dir, here) }, host.Ref{}); ref.ID != "" {
		return ref, nil
	}
	return host.Ref{}, fmt.Errorf("%w for %s; name one from `ctxkeel status --all`", ErrNoSession, here)
}

// firstMain gives the first session with a person in it that match accepts.
func (m *Monitor) firstMain(ctx context.Context, refs []host.Ref, match func(*Session) bool, fallback host.Ref) host.Ref {
	if len(refs) == 1 && refs[0] == fallback {
		return fallback
	}
	for _, ref := range refs {
		if s, err := m.look(ctx, ref, false); err == nil && s.State.Facts.Role == "" && match(s) {
			return ref
		}
	}
	return fallback
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
