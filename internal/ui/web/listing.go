package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// listing is a list of sessions, encoded once for all the clients that poll it.
type listing struct {
	mu       sync.Mutex
	reports  []*engine.Report
	problems []fleet.Problem
	leftOut  int
	// until says how long the board's reports hold, and expires how long any others do.
	until   <-chan struct{}
	expires time.Time

	titles map[address]title
	// finished says that encoded shows the reports, each with its title.
	finished bool
	encoded  document
}

// address is how a session is named in a URL.
type address struct{ host, id string }

// title is a session's opening task, as it stood after so many prompts.
type title struct {
	text    string
	prompts int
}

type row struct {
	*engine.Report
	Title   string `json:"title"`
	History []int  `json:"history"`
}

func (s *Server) recentSessions(w http.ResponseWriter, r *http.Request) error {
	return s.sendListing(w, r, &s.recent, func(l *listing) {
		if changed := s.board.Changed(); changed != l.until {
			l.until, l.finished = changed, false
			l.reports, l.problems = s.board.Snapshot()
		}
	})
}

func (s *Server) olderSessions(w http.ResponseWriter, r *http.Request) error {
	const most, fresh = 1000, time.Minute
	return s.sendListing(w, r, &s.older, func(l *listing) {
		if time.Now().Before(l.expires) {
			return
		}
		refs, _ := fleet.List(r.Context(), s.m) // the board reports what cannot be listed
		refs = refs[len(fleet.Active(s.m, slices.Clone(refs))):]
		l.leftOut, l.finished = max(0, len(refs)-most), false
		if l.reports, l.problems = fleet.Reports(r.Context(), s.m, refs[:len(refs)-l.leftOut]); r.Context().Err() == nil {
			l.expires = time.Now().Add(fresh)
		}
	})
}

func (s *Server) sendListing(w http.ResponseWriter, r *http.Request, l *listing, refresh func(*listing)) error {
	encoded, err := func() (_ document, err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if refresh(l); r.Context().Err() != nil {
			return document{}, r.Context().Err()
		}
		if !l.finished {
			err = l.encode(r.Context(), s.m)
		}
		return l.encoded, err
	}()
	if err == nil {
		encoded.send(w, r)
	}
	return err
}

// encode fills in what titles it can without keeping the screen waiting. The next poll brings more.
func (l *listing) encode(ctx context.Context, m *engine.Engine) (err error) {
	const patience = 100 * time.Millisecond
	deadline, finished := time.Now().Add(patience), true
	slices.SortStableFunc(l.reports, fleet.WorstFirst)
	rows, titles := make([]row, len(l.reports)), make(map[address]title, len(l.reports))
	for i, report := range l.reports {
		at := address{report.Host, report.ID}
		t, known := l.titles[at]
		if !known || t.prompts != report.Counts.Prompts {
			if finished = time.Now().Before(deadline); finished {
				// A client that leaves must not leave the session untitled.
				t, known = title{titleOf(context.WithoutCancel(ctx), m, report.Ref), report.Counts.Prompts}, true
			}
		}
		if known {
			titles[at] = t
		}
		rows[i] = row{report, t.text, append([]int{}, report.History...)}
	}
	problems := append([]fleet.Problem{}, l.problems...)
	for i := range problems {
		problems[i].Error = redact.Text(problems[i].Error)
	}
	l.encoded, err = encode(map[string]any{"sessions": rows, "problems": problems, "roots": m.Hosts.Roots(), "left_out": l.leftOut})
	l.titles, l.finished = titles, finished && err == nil
	return err
}

func titleOf(ctx context.Context, m *engine.Engine, ref host.Ref) string {
	s, err := m.View(ctx, ref)
	if err != nil {
		return ""
	}
	return s.Scribe().Discover().Task
}
