package fleet

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Reports reads sessions on all cores, keeping their order. One that has vanished is left out.
func Reports(ctx context.Context, e *engine.Engine, refs []host.Ref) ([]*engine.Report, []Problem) {
	reports, errs := readAll(ctx, e, refs)
	var problems []Problem
	for i, err := range errs {
		if problem := ProblemWith(refs[i].Host, refs[i].Path, err); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return slices.DeleteFunc(reports, func(r *engine.Report) bool { return r == nil }), problems
}

// readAll gives a report or an error for each session.
func readAll(ctx context.Context, e *engine.Engine, refs []host.Ref) ([]*engine.Report, []error) {
	reports, errs := make([]*engine.Report, len(refs)), make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, ref := range refs {
		group.Go(func() error {
			s, err := e.Glance(ctx, ref)
			if err == nil && s.State.Refusal != nil {
				s, err = e.View(ctx, ref)
			}
			if errs[i] = err; err == nil {
				reports[i] = s.Report()
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return reports, errs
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
