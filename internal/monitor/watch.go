package monitor

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// ErrWatched reports that another process is watching this user's sessions.
var ErrWatched = errors.New("another `ctxkeel watch` is running")

// Round is one pass of a watcher over the sessions. Its JSON is public.
type Round struct {
	// Checked counts the sessions that were checked, and Skipped those whose turn had not come.
	Checked int `json:"checked"`
	Skipped int `json:"skipped"`
	// Acted lists the sessions for which something was done.
	Acted    []Outcome `json:"acted"`
	Problems []Problem `json:"problems"`
	// Warnings is the settings that were skipped, and the alerts and backups that failed.
	Warnings []string `json:"warnings"`
}

// Outcome is what a check did for one session.
type Outcome struct {
	Session *Report `json:"session"`
	Deeds   []Deed  `json:"deeds"`
}

func (r *Round) warn(err error) {
	if err != nil && !slices.Contains(r.Warnings, err.Error()) {
		r.Warnings = append(r.Warnings, err.Error())
	}
}

// Check does for a session what a hook would, as far as that can be done from outside it. It takes as long as it needs.
func (m *Monitor) Check(ctx context.Context, ref host.Ref) (*Report, error) {
	outcome, err := m.check(ctx, ref, time.Time{})
	return outcome.Session, err
}

// check gives no report for a session whose turn has not come in the run scheduled at that time, if one is given.
func (m *Monitor) check(ctx context.Context, ref host.Ref, scheduled time.Time) (outcome Outcome, err error) {
	err = m.edit(ctx, ref, false, func(s *Session) error {
		if !scheduled.IsZero() {
			if !isDue(scheduled.Sub(s.record.Scheduled).Abs(), s.Subject().Profile.CheckEvery) {
				return nil
			}
			s.record.Scheduled = scheduled.UTC()
		}
		call := host.Call{Ref: ref, Signal: session.Signal{Moment: session.Polled}}
		s.takeIn(&call.Signal)
		_, err := s.respond(ctx, &call)
		if s.State.Refusal != nil { // the report names the item at fault
			err = errors.Join(err, s.loadLedger(ctx))
		}
		// What is meant for the model waits for a hook, and may never get one.
		outcome = Outcome{Session: s.Report(), Deeds: slices.DeleteFunc(s.done, func(d Deed) bool {
			return !slices.Contains([]policy.Verb{policy.Summarise, policy.Handoff, policy.Checkpoint, policy.Tell}, d.Verb)
		})}
		return err
	})
	return outcome, err
}

// isDue allows for a scheduler that started the last run later in its period than this one.
func isDue(since, every time.Duration) bool {
	const leastJitter, jitterShare = 30 * time.Second, 10
	return since >= every-max(leastJitter, every/jitterShare)
}

// round checks sessions, and gives the problems beside those that it is handed.
func (m *Monitor) round(ctx context.Context, refs []host.Ref, problems []Problem, scheduled time.Time) *Round {
	r := &Round{Acted: []Outcome{}, Problems: append([]Problem{}, problems...), Warnings: []string{}}
	r.warn(m.Project("").ConfigErr)
	for _, ref := range refs {
		outcome, err := m.check(ctx, ref, scheduled)
		if ctx.Err() != nil {
			return r
		}
		if problem := problemWith(ref.Host, ref.Path, err); problem != nil {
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
	r.warn(errors.Join(store.Touch(m.Store.InData("watch.last"), m.Now()), m.scheduleUpkeep()))
	return r
}

// claim takes a lock that is held for as long as its process runs.
func (m *Monitor) claim(ctx context.Context, name string) (release func(), err error) {
	const patience = 250 * time.Millisecond // enough for a process that only tried it
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch release, err = m.Store.Lock(ctx, name); {
	case errors.Is(err, store.ErrBusy):
		return nil, ErrWatched
	case err != nil:
		return nil, fmt.Errorf("take the watcher's lock: %w", err)
	}
	return release, nil
}

// workFor empties the outbox, unless that takes too long.
func (m *Monitor) workFor(ctx context.Context) error {
	const longest = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if err := m.Work(ctx); !errors.Is(err, store.ErrBusy) {
		return err
	}
	return nil
}

// WatchOnce checks every active session, and then does the jobs in the outbox. A scheduled run
// keeps to each profile's interval, and gives [ErrWatched] in place of doing another watcher's work.
func (m *Monitor) WatchOnce(ctx context.Context, scheduled bool) (*Round, error) {
	var at time.Time
	if scheduled {
		at = m.Now()
		release, err := m.claim(ctx, "watch")
		if err == nil {
			release() // a watcher may start while this run lasts
			release, err = m.claim(ctx, "watch-scheduled")
		}
		if err != nil {
			return nil, err
		}
		defer release()
	}
	refs, problems := m.List(ctx)
	r := m.round(ctx, m.Active(refs), problems, at)
	r.warn(m.workFor(ctx))
	return r, ctx.Err()
}

// Watch checks each active session whenever it changes, until ctx ends. It calls tell after the first
// round and then whenever there is news; a problem that lasts is told once. It takes over m.Wake.
func (m *Monitor) Watch(ctx context.Context, tell func(*Round)) error {
	release, err := m.claim(ctx, "watch")
	if err != nil {
		return err
	}
	defer release()
	w := watcher{m: m, board: m.NewBoard(false), queued: make(chan struct{}, 1), failures: make(chan error)}
	m.Wake = w.wake
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { w.board.Run(ctx) })
	running.Go(func() { w.work(ctx) })
	<-w.board.Ready()
	w.follow(ctx, tell)
	return nil
}

type watcher struct {
	m     *Monitor
	board *Board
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
		checked map[*Report]bool
		news    novelty
	)
	for first := true; ; first = false {
		changed := w.board.Changed()
		reports, problems := w.board.Snapshot()
		var due []host.Ref
		seen := make(map[*Report]bool, len(reports))
		for _, report := range reports {
			if seen[report] = true; !checked[report] {
				due = append(due, report.Ref)
			}
		}
		checked = seen
		r := w.m.round(ctx, due, problems, time.Time{})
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
	r.Problems = slices.DeleteFunc(r.Problems, func(p Problem) bool { return told(p.Path + p.Error) })
	r.Warnings = slices.DeleteFunc(r.Warnings, told)
}

// work does each job as it is queued, and tries those that failed again at lengthening intervals.
func (w *watcher) work(ctx context.Context) {
	const soonest, latest = time.Minute, 30 * time.Minute
	wait, told := soonest, ""
	for {
		busy := len(w.m.jobFiles()) > 0
		switch err := w.m.workFor(ctx); {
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
