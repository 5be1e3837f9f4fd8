package monitor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/recall"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// OpenIndex opens the search index. It lies with our data, because it outlives the hosts' transcripts.
func (m *Monitor) OpenIndex() (*recall.Index, error) {
	if err := os.MkdirAll(m.Store.Data, 0o700); err != nil {
		return nil, err
	}
	return recall.Open(m.Store.InData("recall.sqlite"))
}

// IndexProject brings the index up to date with a project's sessions and notes.
// progress, which may be nil, hears how many of the sessions have been looked at.
func (m *Monitor) IndexProject(ctx context.Context, project *Project, progress func(done, total int)) error {
	refs, _ := m.List(ctx)
	for _, ref := range m.recordedSessions() {
		if !slices.ContainsFunc(refs, func(listed host.Ref) bool { return listed.ID == ref.ID }) {
			refs = append(refs, ref)
		}
	}
	return m.index(ctx, refs, project, progress)
}

// IndexSession brings the index up to date with one session.
func (m *Monitor) IndexSession(ctx context.Context, ref host.Ref) error {
	return m.index(ctx, []host.Ref{ref}, nil, nil)
}

// index adds the sessions, or those of them that belong to only.
func (m *Monitor) index(ctx context.Context, refs []host.Ref, only *Project, progress func(done, total int)) error {
	index, err := m.OpenIndex()
	if err != nil {
		return err
	}
	defer index.Close()
	var errs []error
	for i, ref := range refs {
		adapter, err := m.Host(ref.Host)
		if err != nil {
			continue
		}
		if dir := m.projectDir(ctx, adapter, ref); (only == nil || dir == only.Dir) && !m.unresumedCopy(ref.Path) {
			if err := index.Sync(ctx, adapter, ref, dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, fmt.Errorf("index %s: %w", ref.Path, err))
			}
		}
		if progress != nil {
			progress(i+1, len(refs))
		}
	}
	if only != nil {
		errs = append(errs, index.SyncNotes(ctx, only.Dir, only.notes()))
	}
	if keep := m.Project("").Config.KeepRecall; keep > 0 {
		errs = append(errs, index.Expire(ctx, m.Now().Add(-keep)))
	}
	return errors.Join(errs...)
}

func (p *Project) notes() []string {
	var notes []string
	for _, folder := range p.Folders() {
		files, _ := folder.Files()
		notes = append(notes, files...)
	}
	return notes
}

// projectDir finds a session's project from its first records, and remembers their folder.
func (m *Monitor) projectDir(ctx context.Context, adapter host.Adapter, ref host.Ref) string {
	var facts session.Facts
	file := store.Document{Path: m.cachePath(ref) + ".place", Version: 1}
	if file.Load(&facts) != nil {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		_ = adapter.Read(ctx, ref, new(host.Cursor), func(ev *session.Event) { // ends in the error of its own stopping
			if facts = facts.With(ev.Facts); facts.Dir+facts.Workspace != "" && ev.Kind != session.Described {
				stop()
			}
		})
		if facts = (session.Facts{Dir: facts.Dir, Workspace: facts.Workspace}); facts != (session.Facts{}) {
			_ = file.Save(facts)
		}
	}
	if facts.Workspace != "" {
		return facts.Workspace
	}
	return m.Project(facts.Dir).Dir
}
