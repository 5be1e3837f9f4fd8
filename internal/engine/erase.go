package engine

import (
	"context"
	"errors"
	"os"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Erase takes a session's words out of the cache, the spills, the outbox and its record, and keeps
// reports from caching them again. The ref's Path is empty if the transcript is gone.
func (e *Engine) Erase(ctx context.Context, ref host.Ref) error {
	name := storage.Key(ref.Host, ref.ID)
	ctx, cancel := context.WithTimeout(ctx, readerPatience)
	defer cancel()
	unlock, err := e.Store.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	r := loadRecord(RecordFile(e.Store, ref.Host, ref.ID))
	if errors.Is(r.loadErr, storage.ErrNewer) {
		return r.loadErr
	}
	prefixes := []string{CacheName(ref), CacheName(r.Ref)}
	if ref.Path == "" && r.Ref.Path == "" { // nothing says which files are its own, and the others can be read again
		prefixes = []string{ref.Host + "-"}
	}
	errs := []error{os.RemoveAll(e.Store.Path(storage.Spills, name)), e.Store.DeleteNamed(storage.Snapshots, prefixes...), os.RemoveAll(e.Store.Path(storage.Catalog))}
	for _, file := range e.Outbox.Waiting() {
		if job := new(outbox.Job); file.Load(job) == nil && job.Prose != nil && job.Prose.Summary.Session == ref.ID {
			errs = append(errs, os.Remove(file.Path))
		}
	}
	if r.Ref.ID == "" {
		r.Ref = ref
	}
	r.Erased, r.Saved, r.Resumed, r.Deeds, r.Memo.Mail = true, nil, nil, nil, policy.Mailbox{}
	return errors.Join(append(errs, r.file.Save(r))...)
}

// Erased reports whether the user has had a session forgotten, so that nothing more may be kept of it.
func Erased(store storage.Store, ref host.Ref) bool {
	return loadRecord(RecordFile(store, ref.Host, ref.ID)).Erased
}
