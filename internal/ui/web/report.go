package web

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

// survey is the report on one period, as it was last made.
type survey struct {
	*chore
	latest atomic.Pointer[fleet.Surveyed]
}

func newSurveys(e *engine.Engine) map[string]*survey {
	surveys := map[string]*survey{}
	for name, days := range map[string]int{"1d": 1, "7d": 7, "30d": 30} {
		s := new(survey)
		s.chore = newChore(30*time.Second, 400*time.Millisecond, func(ctx context.Context, progress func(done, total int)) error {
			refs, problems := fleet.List(ctx, e)
			report, err := fleet.Survey(ctx, e, refs, e.Now().AddDate(0, 0, -days), progress)
			if err == nil {
				report.Problems = redacted(append(report.Problems, problems...))
				s.latest.Store(report)
			}
			return err
		})
		surveys[name] = s
	}
	return surveys
}

func (s *Server) report(w http.ResponseWriter, r *http.Request) error {
	survey := s.surveys[cmp.Or(r.URL.Query().Get("since"), "7d")]
	if survey == nil {
		return refusal{http.StatusBadRequest, "since must be 1d, 7d or 30d"}
	}
	running, err := survey.refresh()
	if err != nil {
		return err
	}
	encoded, err := encode(struct {
		*fleet.Surveyed
		Reading *progress `json:"reading,omitzero"`
	}{survey.latest.Load(), running})
	if err == nil {
		encoded.send(w, r)
	}
	return err
}

func redacted(problems []fleet.Problem) []fleet.Problem {
	shown := []fleet.Problem{}
	for _, problem := range problems {
		problem.Error = redact.Text(problem.Error)
		shown = append(shown, problem)
	}
	return shown
}
