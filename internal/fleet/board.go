package fleet

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Board is the live set of reports that the long-running commands share. It is safe for concurrent use.
type Board struct {
	// Beat is how often changes are taken in, so that a burst of writes costs one read.
	Beat time.Duration
	// Polls has the board do without file events, as it does by itself where the system has too few. Set both before Run.
	Polls bool

	engine *engine.Engine
	all    bool
	ready  chan struct{}

	// Only Run touches these.
	roots   []*root
	entries map[identity]*entry

	mu       sync.Mutex
	reports  []*engine.Report
	problems []Problem
	changed  chan struct{}
}

// root is one place where a host keeps sessions, as it was last listed.
type root struct {
	adapter host.Adapter
	path    string
	refs    []host.Ref
	err     error
	// stale says that it must be listed again.
	stale bool
}

type identity struct{ host, id, path string }

func identify(ref host.Ref) identity { return identity{ref.Host, ref.ID, ref.Path} }

// entry is one session, as it was last read. It has a report or a problem, or neither if it has vanished.
type entry struct {
	ref     host.Ref
	report  *engine.Report
	problem *Problem
	// record is the file in which hooks keep what they know of it.
	record string
	// stale says that it must be read again, whatever its stamp.
	stale bool
}

// NewBoard returns a board of the sessions active in the last day, or of all. It is empty until it runs.
func NewBoard(e *engine.Engine, all bool) *Board {
	return &Board{
		engine: e, all: all, Beat: 400 * time.Millisecond,
		ready: make(chan struct{}), changed: make(chan struct{}), entries: map[identity]*entry{},
	}
}

// Snapshot gives the reports, newest first, and what could not be read. The slices are the
// caller's. The reports are shared and never change: a session that has changed gets a new one.
func (b *Board) Snapshot() (reports []*engine.Report, problems []Problem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.reports), slices.Clone(b.problems)
}

// Changed gives a channel that closes at the next change. Take it before the snapshot, to miss none.
func (b *Board) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.changed
}

// Ready gives a channel that closes after the first load.
func (b *Board) Ready() <-chan struct{} { return b.ready }

// History gives the [engine.Report.History] of a session on the board.
func (b *Board) History(ref host.Ref) []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.reports {
		if identify(r.Ref) == identify(ref) {
			return slices.Clone(r.History)
		}
	}
	return nil
}

// Run keeps the board fresh until ctx ends. Call it once.
func (b *Board) Run(ctx context.Context) {
	b.findRoots()
	b.list(ctx)
	b.read(ctx)
	close(b.ready)

	// Setting the watches takes a walk, which the first screen need not wait for. The sweep that follows finds what came meanwhile.
	files := newLookout(b)
	defer files.close()
	beat := time.NewTicker(b.Beat)
	defer beat.Stop()
	var sweepAt time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-files.events:
			files.hear(event)
		case <-files.faults: // events were lost
			sweepAt = time.Time{}
		case now := <-beat.C:
			if !now.Before(sweepAt) {
				b.sweep(ctx, files)
				sweepAt = now.Add(files.sweepEvery(time.Since(now)))
			} else if files.check(ctx) {
				b.list(ctx)
				files.follow()
				b.read(ctx)
			}
		}
	}
}

// sweep catches what no event tells of: a new root, a change of settings, a session grown old.
func (b *Board) sweep(ctx context.Context, files *lookout) {
	b.findRoots()
	files.watchRoots()
	b.list(ctx)
	files.follow()
	for _, e := range b.entries {
		e.stale = e.stale || e.report == nil || isActive(b.engine, e.ref)
	}
	b.read(ctx)
}

func (b *Board) findRoots() {
	b.roots = nil
	for _, adapter := range b.engine.Hosts {
		for _, path := range adapter.Roots() {
			b.roots = append(b.roots, &root{adapter: adapter, path: path, stale: true})
		}
	}
}

func (b *Board) list(ctx context.Context) {
	for _, r := range b.roots {
		if r.stale {
			r.refs, r.err = r.adapter.Sessions(ctx, r.path)
			r.stale = false
		}
	}
}

// read reads the sessions that have changed, and drops those that are gone.
func (b *Board) read(ctx context.Context) {
	var due []host.Ref
	listed := make(map[identity]*entry, len(b.entries))
	for _, r := range b.roots {
		for _, ref := range r.refs {
			id := identify(ref)
			if listed[id] != nil || !b.all && !isActive(b.engine, ref) {
				continue
			}
			e := b.entries[id]
			if e == nil {
				e = &entry{record: engine.RecordFile(b.engine.Store, ref.Host, ref.ID).Path, stale: true}
			}
			if e.stale || e.ref.Stamp != ref.Stamp || e.ref.Key != ref.Key {
				due = append(due, ref)
			}
			listed[id], e.ref, e.stale = e, ref, false
		}
	}
	b.entries = listed
	reports, errs := readAll(ctx, b.engine, due)
	if ctx.Err() != nil {
		return
	}
	for i, ref := range due {
		e := listed[identify(ref)]
		if e.problem = ProblemWith(ref.Host, ref.Path, errs[i]); !reflect.DeepEqual(e.report, reports[i]) {
			e.report = reports[i]
		}
	}
	b.publish()
}

// ProblemWith gives nil if all is well, or the thing is simply not there.
func ProblemWith(hostName, path string, err error) *Problem {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return &Problem{Host: hostName, Path: path, Error: err.Error()}
}

func (b *Board) publish() {
	var (
		reports  []*engine.Report
		problems []Problem
	)
	for _, r := range b.roots {
		if problem := ProblemWith(r.adapter.Info().Name, r.path, r.err); problem != nil {
			problems = append(problems, *problem)
		}
	}
	for _, e := range slices.SortedFunc(maps.Values(b.entries), func(a, b *entry) int {
		return cmp.Or(b.ref.Updated.Compare(a.ref.Updated), cmp.Compare(a.ref.Path, b.ref.Path), cmp.Compare(a.ref.ID, b.ref.ID))
	}) {
		if e.problem != nil {
			problems = append(problems, *e.problem)
		} else if e.report != nil {
			reports = append(reports, e.report)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(reports, b.reports) || !slices.Equal(problems, b.problems) {
		close(b.changed)
		b.reports, b.problems, b.changed = reports, problems, make(chan struct{})
	}
}
