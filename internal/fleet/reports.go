package fleet

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Reports reads sessions on all cores, keeping their order. One that has vanished is left out.
func Reports(ctx context.Context, e *engine.Engine, refs []host.Ref) ([]*engine.Report, []Problem) {
	reports, errs := readAll(ctx, e, refs)
	return slices.DeleteFunc(reports, func(r *engine.Report) bool { return r == nil }), problemsWith(refs, errs)
}

func problemsWith(refs []host.Ref, errs []error) (problems []Problem) {
	for i, err := range errs {
		if problem := ProblemWith(refs[i].Host, refs[i].Path, err); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return problems
}

// readAll gives a report or an error for each session.
func readAll(ctx context.Context, e *engine.Engine, refs []host.Ref) ([]*engine.Report, []error) {
	reports := make([]*engine.Report, len(refs))
	return reports, onAllCores(refs, func(i int, ref host.Ref) (err error) {
		reports[i], err = reportOn(ctx, e, ref)
		return err
	})
}

func reportOn(ctx context.Context, e *engine.Engine, ref host.Ref) (*engine.Report, error) {
	s, err := e.Glance(ctx, ref)
	if err == nil && s.State.Refusal != nil {
		s, err = e.View(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	return s.Report(), nil
}

func onAllCores(refs []host.Ref, read func(i int, ref host.Ref) error) []error {
	errs := make([]error, len(refs))
	var (
		group sync.WaitGroup
		taken atomic.Int64
	)
	for range min(runtime.GOMAXPROCS(0), len(refs)) {
		group.Go(func() { // one for each core, since one for each session would grow a new stack each time
			for i := int(taken.Add(1)) - 1; i < len(refs); i = int(taken.Add(1)) - 1 {
				errs[i] = read(i, refs[i])
			}
		})
	}
	group.Wait()
	return errs
}

// Active keeps the sessions that changed within the last day.
func Active(e *engine.Engine, refs []host.Ref) []host.Ref {
	return slices.DeleteFunc(refs, func(ref host.Ref) bool { return !isActive(e, ref) })
}

func isActive(e *engine.Engine, ref host.Ref) bool { return e.Now().Sub(ref.Updated) <= 24*time.Hour }

// WorstFirst orders reports by how much they need attention.
func WorstFirst(a, b *engine.Report) int {
	trouble := func(r *engine.Report) int {
		if r.RescuedTo != nil {
			return -1
		}
		if r.Stuck != nil {
			return int(policy.Off) * 2
		}
		return int(r.Level)*2 + min(len(r.Signals), 1)
	}
	return cmp.Or(cmp.Compare(trouble(b), trouble(a)), cmp.Compare(b.Share(), a.Share()))
}

// Triage parts the sessions whose health matters now, worst first, from those that have ended, latest first:
// the sub-agents that have stopped, and whatever has been still for a day. Those come as copies, which advise nothing.
func Triage(e *engine.Engine, reports []*engine.Report) (live, ended []*engine.Report) {
	const idle = 10 * time.Minute
	latest := map[[2]string]time.Time{}
	for _, r := range reports {
		latest[[2]string{r.Host, r.ID}], latest[[2]string{r.Host, r.Ref.Name()}] = engine.Or(r.Updated), engine.Or(r.Updated)
	}
	for _, r := range reports {
		updated := engine.Or(r.Updated)
		givenUp := r.Stuck != nil && latest[[2]string{r.Host, engine.Or(r.Parent)}].After(updated)
		stopped := engine.Or(r.Role) == event.RoleSubagent && (givenUp || e.Now().Sub(updated) > idle)
		if !stopped && isActive(e, r.Ref) {
			live = append(live, r)
			continue
		}
		past := *r
		past.Advice = "It has ended, so nothing is needed."
		if r.Stuck != nil && !stopped {
			past.Advice = "It ended stuck. To carry it on, run `ctxkeel rescue`."
		}
		ended = append(ended, &past)
	}
	slices.SortStableFunc(live, WorstFirst)
	slices.SortStableFunc(ended, func(a, b *engine.Report) int { return engine.Or(b.Updated).Compare(engine.Or(a.Updated)) })
	return live, ended
}
