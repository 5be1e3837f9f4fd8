package web

import (
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// A chart has no room for more than these, however long the session.
const (
	mostPoints = 1500
	mostMarks  = 300
)

// timeline is a session's history, by model request.
type timeline struct {
	Points []point `json:"points"`
	// Events are the compactions, resets and failed requests.
	Events  []mark `json:"events"`
	Actions []mark `json:"actions"`
	Prompts []mark `json:"prompts"`
}

// point is one model request. Step counts them from 1.
type point struct {
	Step   int       `json:"step"`
	At     time.Time `json:"at,omitzero"`
	Tokens int       `json:"tokens"`
}

// mark is something that happened after Step requests.
type mark struct {
	Step int       `json:"step"`
	At   time.Time `json:"at,omitzero"`
	Kind string    `json:"kind"`
	Text string    `json:"text,omitzero"`
}

func newTimeline(entries []ledger.Entry, deeds []engine.Deed) timeline {
	const longest = 200
	t := timeline{Points: []point{}, Events: []mark{}, Actions: []mark{}, Prompts: []mark{}}
	// Hosts restate a reply's usage. It is a new request only if the model has been given something since.
	given := true
	for i := range entries {
		e, step := &entries[i], len(t.Points)
		switch e.Kind {
		case event.Usage:
			if given && (step == 0 || t.Points[step-1].Tokens != e.Tokens) {
				t.Points = append(t.Points, point{Step: step + 1, At: e.Time()})
			}
			t.Points[len(t.Points)-1].Tokens, given = e.Tokens, false
		case event.Compaction, event.Reset, event.Failure:
			t.Events, given = append(t.Events, mark{step, e.Time(), string(e.Kind), prose.Line(e.Text, longest)}), true
		case event.Prompt:
			t.Prompts, given = append(t.Prompts, mark{step, e.Time(), string(e.Kind), prose.Line(e.Text, longest)}), true
		case event.Result, event.Injected:
			given = true
		default:
		}
	}
	for _, deed := range deeds {
		step := slices.IndexFunc(t.Points, func(p point) bool { return p.At.After(deed.At) })
		if step < 0 {
			step = len(t.Points)
		}
		t.Actions = append(t.Actions, mark{step, deed.At, string(deed.Verb), deed.Detail})
	}
	t.Points, t.Events, t.Prompts = thin(t.Points), latest(t.Events), latest(t.Prompts)
	return t
}

func latest(marks []mark) []mark { return marks[max(0, len(marks)-mostMarks):] }

// thin keeps both ends, and the lowest and highest point of each stretch, so that no peak or compaction is smoothed away.
func thin(points []point) []point {
	if len(points) <= mostPoints {
		return points
	}
	byTokens := func(a, b point) int { return a.Tokens - b.Tokens }
	kept := []point{points[0], points[len(points)-1]}
	for stretch := range slices.Chunk(points, len(points)/(mostPoints/2-1)+1) {
		kept = append(kept, slices.MinFunc(stretch, byTokens), slices.MaxFunc(stretch, byTokens))
	}
	slices.SortFunc(kept, func(a, b point) int { return a.Step - b.Step })
	return slices.Compact(kept)
}
