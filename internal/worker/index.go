package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/recall"
)

// OpenIndex opens the search index. It lies with our data, because it outlives the hosts' transcripts.
func OpenIndex(e *engine.Engine) (*recall.Index, error) {
	if err := os.MkdirAll(e.Store.Data, 0o700); err != nil {
		return nil, err
	}
	return recall.Open(e.Store.Path(storage.Index))
}

// IndexProject brings the index up to date with a project's sessions and notes.
// progress, which may be nil, hears how many of the sessions have been looked at.
func IndexProject(ctx context.Context, e *engine.Engine, only *project.Project, progress func(done, total int)) error {
	refs, _ := fleet.List(ctx, e)
	for _, ref := range engine.AllRecorded(e.Store) {
		if !slices.ContainsFunc(refs, func(listed host.Ref) bool { return listed.ID == ref.ID }) {
			refs = append(refs, ref)
		}
	}
	return index(ctx, e, refs, only, progress)
}

// IndexSession brings the index up to date with one session.
func IndexSession(ctx context.Context, e *engine.Engine, ref host.Ref) error {
	return index(ctx, e, []host.Ref{ref}, nil, nil)
}

// index adds the sessions, or those of them that belong to only.
func index(ctx context.Context, e *engine.Engine, refs []host.Ref, only *project.Project, progress func(done, total int)) error {
	index, err := OpenIndex(e)
	if err != nil {
		return err
	}
	defer index.Close()
	refs, err = index.Behind(ctx, refs)
	errs := []error{err, mergeProjects(ctx, e, index)}
	for i, ref := range refs {
		adapter, err := e.Hosts.Named(ref.Host)
		if err != nil {
			continue
		}
		if p := projectOf(ctx, e, adapter, ref); (only == nil || p.ID == only.ID) && !e.Store.UnresumedCopy(ref.Path) {
			errs = append(errs, p.Note(ctx))
			if err := index.Sync(ctx, adapter, ref, p.ID); err != nil && !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, fmt.Errorf("index %s: %w", ref.Path, err))
			}
		}
		if progress != nil {
			progress(i+1, len(refs))
		}
	}
	if only != nil {
		errs = append(errs, only.Note(ctx))
		// It may have taken in more notes by now.
		errs = append(errs, index.SyncNotes(ctx, only.ID, e.Projects.Open(only.Key()).Notes()))
	}
	if keep := e.Projects.At("").Config.KeepRecall; keep > 0 {
		errs = append(errs, index.Expire(ctx, e.Now().Add(-keep)))
	}
	return errors.Join(errs...)
}

// mergeProjects moves what was indexed under a path to the project that the path is part of.
func mergeProjects(ctx context.Context, e *engine.Engine, index *recall.Index) error {
	keys, err := index.Projects(ctx)
	for _, key := range keys {
		id, findErr := e.Projects.Successor(ctx, key)
		err = errors.Join(err, findErr, index.Merge(ctx, key, id))
	}
	return err
}

// projectOf finds a session's project from its first records, and remembers their folder.
func projectOf(ctx context.Context, e *engine.Engine, adapter host.Adapter, ref host.Ref) *project.Project {
	var facts event.Facts
	file := e.Store.Document(storage.Snapshots, engine.CacheName(ref)+".place")
	if file.Load(&facts) != nil {
		facts = openingFacts(ctx, adapter, ref)
		if facts = (event.Facts{Dir: facts.Dir, Workspace: facts.Workspace}); facts != (event.Facts{}) {
			_ = file.Save(facts)
		}
	}
	return e.Projects.Of(facts)
}

// openingFacts reads a session only as far as it takes to learn its folder.
func openingFacts(ctx context.Context, adapter host.Adapter, ref host.Ref) (facts event.Facts) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_ = adapter.Read(ctx, ref, new(host.Cursor), func(ev *event.Event) { // ends in the error of its own stopping
		if facts = facts.With(ev.Facts); facts.Dir+facts.Workspace != "" && ev.Kind != event.Described {
			stop()
		}
	})
	return facts
}

// IndexAll brings the index up to date with every session that the hosts list, newest first,
// and with their projects' notes. progress hears how many of the sessions have been looked at.
func IndexAll(ctx context.Context, e *engine.Engine, progress func(done, total int)) error {
	refs, _ := fleet.List(ctx, e)
	progress(0, len(refs))
	errs := []error{index(ctx, e, refs, nil, progress)}
	noted := map[string]bool{"": true}
	for _, ref := range refs {
		adapter, err := e.Hosts.Named(ref.Host)
		if err != nil {
			continue
		}
		if p := projectOf(ctx, e, adapter, ref); !noted[p.ID] {
			noted[p.ID] = true
			errs = append(errs, index(ctx, e, nil, p, nil))
		}
	}
	return errors.Join(errs...)
}
