package monitor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

const (
	upkeepEvery = 24 * time.Hour
	// A session's cache and record are dropped when it has been idle this long.
	keepCache  = 30 * 24 * time.Hour
	keepRecord = 180 * 24 * time.Hour
)

// scheduleUpkeep queues the daily chores when they are due. The first call only starts the clock.
func (m *Monitor) scheduleUpkeep() error {
	path, now := m.Store.InData("upkeep.last"), m.Now()
	last := store.Touched(path)
	if !last.IsZero() && now.Sub(last).Abs() < upkeepEvery {
		return nil
	}
	if err := store.Touch(path, now); err != nil || last.IsZero() {
		return err
	}
	return m.enqueue(job{Upkeep: true})
}

// Upkeep indexes the sessions that hooks have seen, before their hosts delete
// them, and deletes what has expired. It lists the spills and copies that it deleted.
func (m *Monitor) Upkeep(ctx context.Context) (deleted []string, err error) {
	now, settings := m.Now(), m.Project("").Config
	var errs []error
	if settings.KeepSpills > 0 {
		before := now.Add(-settings.KeepSpills)
		spills, err := store.Expire(m.spillDir(), before)
		copies, copyErr := m.expireCopies(before)
		deleted, errs = slices.Concat(spills, copies), append(errs, err, copyErr)
	}
	for dir, keep := range map[string]time.Duration{
		m.Store.InCache("sessions"): keepCache, m.Store.InCache("origins"): keepCache, m.Store.InCache("callers"): upkeepEvery,
		m.Store.InData("sessions"): keepRecord, m.Store.InData("routes"): routeLife,
	} {
		_, err := store.Expire(dir, now.Add(-keep))
		errs = append(errs, err)
	}
	return deleted, errors.Join(append(errs, m.index(ctx, m.recordedSessions(), nil, nil))...)
}

// recordedSessions lists the sessions that hooks have reported.
func (m *Monitor) recordedSessions() []host.Ref {
	dir := m.Store.InData("sessions")
	entries, _ := os.ReadDir(dir)
	var refs []host.Ref
	for _, entry := range entries {
		var r struct{ Ref host.Ref }
		file := store.Document{Path: filepath.Join(dir, entry.Name()), Version: recordVersion}
		if file.Load(&r) == nil && !store.Touched(r.Ref.Path).IsZero() {
			r.Ref.Updated = store.Touched(file.Path)
			refs = append(refs, r.Ref)
		}
	}
	return refs
}

// copyNote records a rescue copy as it was written.
type copyNote struct {
	Path    string    `json:"path"`
	Written time.Time `json:"written"`
}

// expireCopies deletes rescue copies that were never resumed. One that was has become the user's session.
func (m *Monitor) expireCopies(before time.Time) (deleted []string, err error) {
	dir := m.Store.InData("copies")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var note copyNote
		file := store.Document{Path: filepath.Join(dir, entry.Name()), Version: 1}
		if file.Load(&note) != nil || !note.Written.Before(before) {
			continue
		}
		if store.Touched(note.Path).Equal(note.Written) {
			if err := os.Remove(note.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return deleted, err
			}
			deleted = append(deleted, note.Path)
		}
		err = errors.Join(err, os.Remove(file.Path))
	}
	return deleted, err
}

// unresumedCopy reports whether path is a rescue copy that nobody has used yet.
func (m *Monitor) unresumedCopy(path string) bool {
	var note copyNote
	file := m.copyFile(path)
	return file.Load(&note) == nil && store.Touched(path).Equal(note.Written)
}

func (m *Monitor) copyFile(path string) store.Document {
	return store.Document{Path: m.Store.InData("copies", store.Key("copy", path)+".json"), Version: 1}
}
