package fleet

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// lookout tells a board which of its roots and sessions have changed. Transcripts are
// followed by file events where the system gives them, and are otherwise polled.
// Databases, and roots that do not exist yet, are few, and are always polled.
type lookout struct {
	b *Board
	// watcher is nil when there are no file events. The two channels then never deliver.
	watcher *fsnotify.Watcher
	events  <-chan fsnotify.Event
	faults  <-chan error
	// handles is how many of the system's watches are in use.
	handles int
	// heard is the events since the last check, by path.
	heard  map[string]fsnotify.Op
	polled map[string]*polled
}

// polled is a database or a root, as it last looked.
type polled struct {
	stamp fileStamp
	// echoes is how many more checks will count it as changed.
	echoes int
}

// fileStamp leaves out a database's -shm file and an empty -wal, which a reader such as ourselves may touch.
type fileStamp struct {
	exists, folder                 bool
	size, modified, log, logChange int64
}

func stampOf(path string) (stamp fileStamp) {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return fileStamp{exists: err == nil, folder: err == nil}
	}
	stamp = fileStamp{exists: true, size: info.Size(), modified: info.ModTime().UnixNano()}
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		stamp.log, stamp.logChange = log.Size(), log.ModTime().UnixNano()
	}
	return stamp
}

func newLookout(b *Board) *lookout {
	l := &lookout{b: b, heard: map[string]fsnotify.Op{}, polled: map[string]*polled{}}
	if b.Polls {
		return l
	}
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		l.watcher, l.events, l.faults = watcher, watcher.Events, watcher.Errors
	}
	return l
}

// close gives up file events. The lookout then polls.
func (l *lookout) close() {
	if l.watcher != nil {
		_ = l.watcher.Close() // nothing was written through it
	}
	l.watcher, l.events, l.faults = nil, nil, nil
}

// sweepEvery keeps the sweeps, of which the last took so long, to a small share of a core.
func (l *lookout) sweepEvery(took time.Duration) time.Duration {
	const share, soonest, latest = 300, 10, 150 // the last two in beats
	if l.watcher != nil {
		return latest * l.b.Beat
	}
	return min(max(took*share, soonest*l.b.Beat), latest*l.b.Beat)
}

func (l *lookout) records() string { return l.b.engine.Store.Path(storage.Sessions) }

func (l *lookout) watchRoots() {
	l.handles = 0
	for path, p := range l.polled {
		if !p.stamp.exists {
			delete(l.polled, path)
		}
	}
	for _, r := range l.b.roots {
		l.poll(r.path)
		l.watch(r.path, 0)
	}
	l.poll(l.records())
	l.watch(l.records(), 0)
}

// watch asks for the events in a folder and below it, and turns to polling if the system has too few watches.
func (l *lookout) watch(dir string, depth int) {
	const deepest, mostHandles = 5, 8000
	if l.watcher == nil || depth > deepest {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return
	}
	if l.handles++; runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		l.handles += len(entries) // kqueue holds every file open
	}
	if l.handles > mostHandles {
		l.close()
	} else if err := l.watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.close()
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() && mayHoldSessions(path) {
			l.watch(path, depth+1)
		} else if isDatabase(path) {
			l.poll(path)
		}
	}
}

func mayHoldSessions(dir string) bool {
	return !slices.Contains([]string{"tool-results", "node_modules", ".git"}, filepath.Base(dir))
}

func isTranscript(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, ".zst"), ".jsonl")
}

func isDatabase(path string) bool {
	return strings.HasSuffix(path, ".sqlite") || strings.HasSuffix(path, ".db")
}

func (l *lookout) poll(path string) {
	if l.polled[path] == nil {
		stamp := stampOf(path)
		l.polled[path] = &polled{stamp: stamp}
		if stamp.exists && !stamp.folder {
			l.polled[path].echoes = 1 // it may have changed since it was listed
		}
	}
}

// follow starts to poll the databases that the board has listed.
func (l *lookout) follow() {
	for _, r := range l.b.roots {
		for _, ref := range r.refs {
			if !isTranscript(ref.Path) {
				l.poll(ref.Path)
			}
		}
	}
}

func (l *lookout) hear(event fsnotify.Event) { l.heard[filepath.Clean(event.Name)] |= event.Op }

// check marks what has changed since the last one, and reports whether anything has.
func (l *lookout) check(ctx context.Context) (changed bool) {
	for path, p := range l.polled {
		if stamp := stampOf(path); stamp != p.stamp {
			// A commit is written first, and shown to readers only once it is on the disk.
			const untilCommitted = 3
			p.stamp, p.echoes = stamp, untilCommitted
			l.watch(path, 0)
		}
		if p.echoes > 0 {
			p.echoes--
			changed = l.relist(path) || changed
		}
	}
	// Windows holds back the events of a file that its writer keeps open.
	if l.watcher == nil || runtime.GOOS == "windows" {
		changed = l.restamp(func(ref host.Ref) bool { return isActive(l.b.engine, ref) }) || changed
	}
	for path, op := range l.heard {
		changed = l.takeIn(ctx, path, op) || changed
	}
	clear(l.heard)
	return changed
}

func (l *lookout) takeIn(ctx context.Context, path string, op fsnotify.Op) (changed bool) {
	here := func(ref host.Ref) bool { return ref.Path == path }
	moved := op.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename)
	switch {
	case filepath.Dir(path) == l.records():
		for _, e := range l.b.entries {
			if e.record == path {
				e.stale, changed = true, true
			}
		}
	case isDatabase(path):
		l.poll(path)
	case isTranscript(path) && moved:
		return l.relist(path)
	case isTranscript(path) && l.lists(here):
		return l.restamp(here)
	case isTranscript(path): // it may have been too short to tell whose it is
		for _, r := range l.b.roots {
			if within(path, r.path) {
				found, _ := r.adapter.Sessions(ctx, path)
				r.stale = r.stale || len(found) > 0
				changed = changed || r.stale
			}
		}
	case moved && stampOf(path).folder && mayHoldSessions(path):
		l.watch(path, 1)
		return l.relist(path)
	case moved && l.lists(func(ref host.Ref) bool { return within(ref.Path, path) }):
		return l.relist(path)
	}
	return changed
}

func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]))
}

func (l *lookout) lists(match func(host.Ref) bool) bool {
	return slices.ContainsFunc(l.b.roots, func(r *root) bool { return slices.ContainsFunc(r.refs, match) })
}

// relist marks the roots that hold path.
func (l *lookout) relist(path string) (changed bool) {
	for _, r := range l.b.roots {
		if within(path, r.path) {
			r.stale, changed = true, true
		}
	}
	return changed
}

// restamp looks at some of the listed transcripts, which is far cheaper than listing their roots.
func (l *lookout) restamp(match func(host.Ref) bool) (changed bool) {
	for _, r := range l.b.roots {
		for i, ref := range r.refs {
			if !match(ref) || !isTranscript(ref.Path) {
				continue
			}
			if now, err := host.FileRef(ref.Host, ref.ID, ref.Path); err != nil {
				r.stale, changed = true, true
			} else if now.Stamp != ref.Stamp {
				r.refs[i].Stamp, r.refs[i].Updated, changed = now.Stamp, now.Updated, true
			}
		}
	}
	return changed
}
