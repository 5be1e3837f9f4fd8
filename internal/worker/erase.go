package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/storage/recall"
)

// Erase takes a session and its sub-agents out of all that ctxkeel keeps, and lists the memory files that it changed.
// The ref's Path is empty if the transcript is gone.
func Erase(ctx context.Context, e *engine.Engine, index *recall.Index, ref host.Ref) (changed []string, err error) {
	for _, ref := range append(subagents(ctx, e, ref), ref) {
		files, eraseErr := eraseOne(ctx, e, index, ref)
		changed, err = append(changed, files...), errors.Join(err, eraseErr)
	}
	slices.Sort(changed)
	return slices.Compact(changed), err
}

func subagents(ctx context.Context, e *engine.Engine, parent host.Ref) []host.Ref {
	adapter, err := e.Hosts.Named(parent.Host)
	if err != nil {
		return nil
	}
	refs, _ := fleet.List(ctx, e)
	return slices.DeleteFunc(refs, func(ref host.Ref) bool {
		if ref.Host != parent.Host || ref.ID == parent.ID {
			return true
		}
		facts := openingFacts(ctx, adapter, ref)
		return facts.Role != event.RoleSubagent || facts.Parent != parent.ID && (facts.Parent != parent.Key || parent.Key == "")
	})
}

func eraseOne(ctx context.Context, e *engine.Engine, index *recall.Index, ref host.Ref) (changed []string, err error) {
	errs := []error{mergeProjects(ctx, e, index)}
	if adapter, err := e.Hosts.Named(ref.Host); err == nil && ref.Path != "" {
		errs = append(errs, projectOf(ctx, e, adapter, ref).Note(ctx))
	}
	errs = append(errs, e.Erase(ctx, ref))
	erase := func(folders []notes.Folder) (files []string) {
		for _, folder := range folders {
			more, err := notes.Erase(ctx, folder, ref.ID)
			files, errs = append(files, more...), append(errs, err)
		}
		changed = append(changed, files...)
		return files
	}
	// A session may have moved between projects, so every one is looked at.
	for _, p := range e.Projects.All() {
		if files := erase(p.Written()); len(files) > 0 {
			// The index overwrites a file that it is not given. The next search reads what is left of it.
			rest := slices.DeleteFunc(p.Notes(), func(path string) bool { return slices.Contains(files, path) })
			errs = append(errs, index.SyncNotes(ctx, p.ID, rest))
		}
	}
	erase(e.Projects.GroupFolders())
	return changed, errors.Join(append(errs, index.Forget(ctx, ref.Host, ref.ID))...)
}
