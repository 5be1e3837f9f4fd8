package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// ErrWatched reports that another process is watching this user's sessions.
var ErrWatched = errors.New("another `ctxkeel watch` is running")

// Round is one pass of a watcher over the sessions. Its JSON is public.
type Round struct {
	// Checked counts the sessions that were checked, and Skipped those whose turn had not come.
	Checked int `json:"checked"`
	Skipped int `json:"skipped"`
	// Acted lists the sessions for which something was done.
	Acted    []engine.Outcome `json:"acted"`
	Problems []fleet.Problem  `json:"problems"`
	// Warnings is the settings that were skipped, and the alerts and backups that failed.
	Warnings []string `json:"warnings"`
}

func (r *Round) warn(err error) {
	if err != nil && !slices.Contains(r.Warnings, err.Error()) {
		r.Warnings = append(r.Warnings, err.Error())
	}
}

// round checks sessions, and gives the problems beside those that it is handed.
func round(ctx context.Context, e *engine.Engine, refs []host.Ref, problems []fleet.Problem, scheduled time.Time) *Round {
	r := &Round{Acted: []engine.Outcome{}, Problems: append([]fleet.Problem{}, problems...), Warnings: []string{}}
	r.warn(e.Projects.At("").ConfigErr)
	for _, ref := range refs {
		outcome, err := e.Check(ctx, ref, scheduled)
		if ctx.Err() != nil {
			return r
		}
		if problem := fleet.ProblemWith(ref.Host, ref.Path, err); problem != nil {
			r.Problems = append(r.Problems, *problem)
		}
		switch {
		case outcome.Session != nil:
			r.Checked++
			r.warn(outcome.Session.SettingsErr)
		case err == nil:
			r.Skipped++
		}
		if len(outcome.Deeds) > 0 {
			r.Acted = append(r.Acted, outcome)
		}
	}
	r.warn(errors.Join(storage.Touch(e.Store.Path(storage.LastWatch), e.Now()), e.Outbox.ScheduleUpkeep()))
	return r
}

// claim takes a lock that is held for as long as its process runs.
func claim(ctx context.Context, e *engine.Engine, name string) (release func(), err error) {
	const patience = 250 * time.Millisecond // enough for a process that only tried it
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch release, err = e.Store.Lock(ctx, name); {
	case errors.Is(err, storage.ErrBusy):
		return nil, ErrWatched
	case err != nil:
		return nil, fmt.Errorf("take the watcher's lock: %w", err)
	}
	return release, nil
}

// workFor empties the outbox, unless that takes too long.
func workFor(ctx context.Context, e *engine.Engine) error {
	const longest = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if err := Drain(ctx, e); !errors.Is(err, storage.ErrBusy) {
		return err
	}
	return nil
}

// WatchOnce checks every active session, and then does the jobs in the outbox. A scheduled run
// keeps to each profile's interval, and gives [ErrWatched] in place of doing another watcher's work.
func WatchOnce(ctx context.Context, e *engine.Engine, scheduled bool) (*Round, error) {
	var at time.Time
	if scheduled {
		at = e.Now()
		release, err := claim(ctx, e, "watch")
		if err == nil {
			release() // a watcher may start while this run lasts
			release, err = claim(ctx, e, "watch-scheduled")
		}
		if err != nil {
			return nil, err
		}
		defer release()
	}
	refs, problems := fleet.List(ctx, e)
	r := round(ctx, e, fleet.Active(e, refs), problems, at)
	r.warn(workFor(ctx, e))
	return r, ctx.Err()
}

// Watch checks each active session whenever it changes, until ctx ends. It calls tell after the first
// round and then whenever there is news; a problem that lasts is told once. It takes over e.Outbox.Wake.
func Watch(ctx context.Context, e *engine.Engine, tell func(*Round)) error {
	release, err := claim(ctx, e, "watch")
	if err != nil {
		return err
	}
	defer release()
	w := watcher{engine: e, board: fleet.NewBoard(e, false), queued: make(chan struct{}, 1), failures: make(chan error)}
	e.Outbox.Wake = w.wake
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { w.board.Run(ctx) })
	running.Go(func() { w.work(ctx) })
	<-w.board.Ready()
	w.follow(ctx, tell)
	return nil
}

type watcher struct {
	engine *engine.Engine
	board  *fleet.Board
	// queued says that the outbox has a new job. Jobs run apart, so that a slow webhook delays no check.
	queued   chan struct{}
	failures chan error
}

func (w *watcher) wake() {
	select {
	case w.queued <- struct{}{}:
	default:
	}
}

func (w *watcher) follow(ctx context.Context, tell func(*Round)) {
	// A change of settings may call for action on a session that has not changed.
	again := time.NewTicker(time.Minute)
	defer again.Stop()
	var (
		checked map[*engine.Report]bool
		news    novelty
	)
	for first := true; ; first = false {
		changed := w.board.Changed()
		reports, problems := w.board.Snapshot()
		var due []host.Ref
		seen := make(map[*engine.Report]bool, len(reports))
		for _, report := range reports {
			if seen[report] = true; !checked[report] {
				due = append(due, report.Ref)
			}
		}
		checked = seen
		r := round(ctx, w.engine, due, problems, time.Time{})
		if ctx.Err() != nil {
			return
		}
		if news.keep(r); first || len(r.Acted)+len(r.Problems)+len(r.Warnings) > 0 {
			tell(r)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case err := <-w.failures:
			tell(&Round{Warnings: []string{err.Error()}})
		case <-again.C:
			checked, news = nil, novelty{earlier: news.lately}
		}
	}
}

// novelty remembers the troubles of this period and the last, so that one is told again only after it has cleared.
type novelty struct{ earlier, lately map[string]bool }

func (n *novelty) keep(r *Round) {
	if n.lately == nil {
		n.lately = map[string]bool{}
	}
	told := func(trouble string) bool {
		known := n.earlier[trouble] || n.lately[trouble]
		n.lately[trouble] = true
		return known
	}
	r.Problems = slices.DeleteFunc(r.Problems, func(p fleet.Problem) bool { return told(p.Path + p.Error) })
	r.Warnings = slices.DeleteFunc(r.Warnings, told)
}

// work does each job as it is queued, and tries those that failed again at lengthening intervals.
func (w *watcher) work(ctx context.Context) {
	const soonest, latest = time.Minute, 30 * time.Minute
	wait, told := soonest, ""
	for {
		busy := len(w.engine.Outbox.Waiting()) > 0
		switch err := workFor(ctx, w.engine); {
		case err == nil:
			wait, told = soonest, ""
		case err.Error() == told:
			wait = min(2*wait, latest)
		default:
			told = err.Error()
			select {
			case w.failures <- err:
			case <-ctx.Done():
			}
		}
		if busy {
			debug.FreeOSMemory() // an idle process would hold what indexing took for minutes
		}
		select {
		case <-ctx.Done():
			return
		case <-w.queued:
		case <-time.After(wait):
		}
	}
}
