package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// listing is a list of sessions, as a route gives it.
type listing struct {
	Sessions []row           `json:"sessions"`
	Problems []fleet.Problem `json:"problems"`
	Roots    []string        `json:"roots"`
	LeftOut  int             `json:"left_out"`
	// Reading is there while more sessions may turn out to match.
	Reading *progress `json:"reading,omitzero"`
}

type row struct {
	*engine.Report
	fleet.Synopsis
	Title   string `json:"title"`
	Project string `json:"project"`
	History []int  `json:"history"`
	// Ended says that its health no longer calls for anything.
	Ended bool `json:"ended"`
}

// lists answers for the recent and the older sessions.
type lists struct {
	engine  *engine.Engine
	board   *fleet.Board
	catalog *fleet.Catalog
	// titling reads the recent sessions' goals, and reading the older ones'.
	titling, reading *chore

	recent, older kept

	mu         sync.Mutex
	olderRefs  []host.Ref
	generation int
}

// kept is an answer that is encoded once for all the clients that poll it.
type kept struct {
	mu      sync.Mutex
	asked   any
	expires time.Time
	encoded document
}

// send makes the answer anew if something else is asked, or a minute has passed. One that is not whole is not kept.
func (k *kept) send(w http.ResponseWriter, r *http.Request, asked any, list func() (answer listing, whole bool)) error {
	encoded, err := func() (_ document, err error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if asked != k.asked || time.Now().After(k.expires) {
			answer, whole := list()
			if k.encoded, err = encode(answer); whole && r.Context().Err() == nil {
				k.asked, k.expires = asked, time.Now().Add(time.Minute)
			} else {
				k.asked = nil
			}
		}
		return k.encoded, cmp.Or(r.Context().Err(), err)
	}()
	if err == nil {
		encoded.send(w, r)
	}
	return err
}

func newLists(e *engine.Engine, board *fleet.Board) *lists {
	l := &lists{engine: e, board: board, catalog: fleet.NewCatalog(e)}
	l.titling = newChore(time.Second/2, 100*time.Millisecond, func(ctx context.Context, _ func(done, total int)) error {
		reports, _ := board.Snapshot()
		l.catalog.Update(ctx, l.untitled(reports), nil) // the board reports what cannot be read
		return nil
	})
	l.reading = newChore(time.Minute, 400*time.Millisecond, func(ctx context.Context, progress func(done, total int)) error {
		refs, _ := l.catalog.List(ctx)
		refs = refs[len(fleet.Active(e, slices.Clone(refs))):]
		publish := func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.olderRefs, l.generation = refs, l.generation+1
		}
		publish()
		defer publish()
		l.catalog.Update(ctx, refs, progress)
		return nil
	})
	return l
}

// untitled finds the sessions whose goal may have changed, which takes a prompt.
func (l *lists) untitled(reports []*engine.Report) (refs []host.Ref) {
	for _, r := range reports {
		if listed, read := l.catalog.Of(r.Ref); !read || listed.Prompts != r.Counts.Prompts {
			refs = append(refs, r.Ref)
		}
	}
	return refs
}

func (l *lists) sendRecent(w http.ResponseWriter, r *http.Request) error {
	return l.recent.send(w, r, l.board.Changed(), func() (listing, bool) {
		reports, problems := l.board.Snapshot()
		if len(l.untitled(reports)) > 0 {
			_, _ = l.titling.refresh() // the next poll brings the rest
		}
		whole := len(l.untitled(reports)) == 0
		return l.describe(reports, problems), whole
	})
}

func (l *lists) sendOlder(w http.ResponseWriter, r *http.Request) error {
	const most = 1000
	words := r.URL.Query().Get("q")
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(most)))
	if err != nil || limit < 1 || limit > most || len(words) > most {
		return refusal{http.StatusBadRequest, fmt.Sprintf("limit must be from 1 to %d, and q at most %[1]d bytes", most)}
	}
	running, _ := l.reading.refresh()
	l.mu.Lock()
	refs, generation := slices.Clone(l.olderRefs), l.generation
	l.mu.Unlock()
	return l.older.send(w, r, [...]any{words, limit, generation}, func() (listing, bool) {
		refs = slices.DeleteFunc(refs, func(ref host.Ref) bool {
			listed, read := l.catalog.Of(ref)
			return !read && running != nil || !listed.Mentions(words)
		})
		answer := l.describe(fleet.Reports(r.Context(), l.engine, refs[:min(len(refs), limit)]))
		answer.LeftOut, answer.Reading = max(0, len(refs)-limit), running
		return answer, running == nil
	})
}

func (l *lists) describe(reports []*engine.Report, problems []fleet.Problem) listing {
	answer := listing{Sessions: []row{}, Problems: redacted(problems), Roots: l.engine.Hosts.Roots()}
	live, ended := fleet.Triage(l.engine, reports)
	for i, report := range append(live, ended...) {
		listed, _ := l.catalog.Of(report.Ref)
		answer.Sessions = append(answer.Sessions, row{
			Report: report, Synopsis: listed.Synopsis, Title: listed.Goal, Project: listed.Project,
			History: append([]int{}, report.History...), Ended: i >= len(live),
		})
	}
	return answer
}
