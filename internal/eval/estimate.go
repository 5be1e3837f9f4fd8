package eval

import (
	"math"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

// largeStep is the least growth, in tokens, at which an estimate is scored. Smaller steps overflow nothing.
const largeStep = 5000

// miss is an estimate's error and its baseline's, as shares of the truth.
type miss struct{ ours, baseline float64 }

// estimator scores the size that was expected of each request.
type estimator struct {
	found *samples
	// sent is the bytes added since the latest reply, and ahead those that follow
	// a reply whose Usage is still to come.
	sent, ahead int
}

// request takes the state just before a new Usage.
func (e *estimator) request(state *gauge.State, usage *event.Event) {
	off := func(estimate, whole int) float64 { return math.Abs(float64(estimate-usage.Input)) / float64(whole) }
	switch step := usage.Input - state.Measured(); {
	case state.Exact() && step >= largeStep:
		e.found.steps = append(e.found.steps, miss{off(requested(state), step), off(state.Measured()+e.sent/4, step)})
	case state.Live.Stale && state.Live.Compacted:
		e.found.openings = append(e.found.openings, miss{off(requested(state), usage.Input), off(e.sent/4, usage.Input)})
	}
	e.sent, e.ahead = e.ahead, 0
}

// observe takes the state just after any event.
func (e *estimator) observe(state *gauge.State, ev *event.Event) {
	if ev.Nested {
		return
	}
	size := len(ev.Text) + len(ev.Output) + ev.Bytes
	switch ev.Kind {
	case event.Compaction, event.Reset:
		e.sent, e.ahead = 0, 0
	case event.Prompt, event.Injected, event.Result, event.Summary:
		if state.Live.Ahead != (gauge.Exchange{}) {
			e.ahead += size
		} else {
			e.sent, e.ahead = e.sent+e.ahead+size, 0
		}
	}
}

// requested is the estimate for the request that the next Usage counts. Some hosts
// record that request's reply first, which was no part of it.
func requested(state *gauge.State) int {
	ahead := state.Live.Ahead
	return state.Tokens() - state.Cost(ahead.Said.Plus(ahead.Results))
}
