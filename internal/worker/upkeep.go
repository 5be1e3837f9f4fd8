package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Upkeep indexes the sessions that hooks have seen, before their hosts delete
// them, and deletes what has expired. It lists the spills and copies that it deleted.
func Upkeep(ctx context.Context, e *engine.Engine) (deleted []string, err error) {
	now, settings := e.Now(), e.Projects.At("").Config
	var errs []error
	if settings.KeepSpills > 0 {
		before := now.Add(-settings.KeepSpills)
		spills, err := storage.Expire(e.Store.Path(storage.Spills), before)
		copies, copyErr := e.Store.ExpireCopies(before)
		deleted, errs = slices.Concat(spills, copies), append(errs, err, copyErr)
	}
	errs = append(errs, e.Store.Sweep(now))
	return deleted, errors.Join(append(errs, index(ctx, e, engine.AllRecorded(e.Store), nil, nil))...)
}
