package fleet

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/footprint"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Surveyed is what filled sessions' contexts since a time, and what ctxkeel did about it.
type Surveyed struct {
	// Since is null for all time.
	Since *time.Time `json:"since"`
	footprint.Summary
	// Did counts the deeds on record, which are each session's latest.
	Did      []Deeds   `json:"did"`
	Problems []Problem `json:"problems"`
}

// Deeds counts one kind of deed.
type Deeds struct {
	Verb  policy.Verb `json:"verb"`
	What  string      `json:"what"`
	Count int         `json:"count"`
}

// Survey reads those of the sessions that changed since a time. progress, which may be nil, hears how many have been read.
func Survey(ctx context.Context, e *engine.Engine, refs []host.Ref, since time.Time, progress func(done, total int)) (*Surveyed, error) {
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref host.Ref) bool { return ref.Updated.Before(since) || e.Store.UnresumedCopy(ref.Path) })
	result, survey := &Surveyed{Did: []Deeds{}, Problems: []Problem{}}, footprint.NewSurvey()
	var (
		group errgroup.Group
		mu    sync.Mutex
		done  int
	)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, ref := range refs {
		group.Go(func() error {
			s, err := e.View(ctx, ref)
			mu.Lock()
			defer mu.Unlock()
			if done++; progress != nil {
				progress(done, len(refs))
			}
			switch problem := ProblemWith(ref.Host, ref.Path, err); {
			case problem != nil:
				result.Problems = append(result.Problems, *problem)
			case err != nil:
			case s.State.Facts.Role == event.RoleSubagent:
				survey.AddHelper(engine.Footprint(s))
				result.count(s.Deeds(), since)
			default:
				survey.Add(engine.Footprint(s), s.Project.Name, since)
				result.count(s.Deeds(), since)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if result.Summary = survey.Summary(); !since.IsZero() {
		result.Since = new(since.UTC().Truncate(time.Second))
	}
	slices.SortFunc(result.Did, func(a, b Deeds) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.What, b.What)) })
	slices.SortFunc(result.Problems, func(a, b Problem) int { return cmp.Compare(a.Path, b.Path) })
	return result, nil
}

func (r *Surveyed) count(deeds []engine.Deed, since time.Time) {
	for _, deed := range deeds {
		if deed.At.Before(since) {
			continue
		}
		what := map[policy.Verb]string{
			policy.Tell: "Told you", policy.Alert: "Sent an alert", policy.Refuse: "Refused a call or a prompt", "rescue": "Rescued a session",
		}[deed.Verb]
		what = cmp.Or(what, engine.Deed{Verb: deed.Verb}.Sentence())
		i := slices.IndexFunc(r.Did, func(d Deeds) bool { return d.What == what })
		if i < 0 {
			i, r.Did = len(r.Did), append(r.Did, Deeds{Verb: deed.Verb, What: what})
		}
		if r.Did[i].Count++; deed.Verb < r.Did[i].Verb { // two verbs may share their words, and sessions come in any order
			r.Did[i].Verb = deed.Verb
		}
	}
}
