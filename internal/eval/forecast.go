package eval

import (
	"math"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

// points is where forecasts are taken, in percent of the size that the context went on to reach.
func points() [3]int { return [3]int{60, 75, 90} }

// marks is sizes that stand in for a compaction point, since few sessions reach a real one.
func marks() [3]int { return [3]int{100_000, 150_000, 200_000} }

// guess is one forecast beside the requests that really followed.
type guess struct {
	// forecast is nil if none was given.
	forecast        *gauge.Forecast
	baseline, truth int
}

// outlook is what was known just before one request.
type outlook struct {
	tokens, compactsAt int
	// recent is the mean growth of the five requests before.
	recent       float64
	toCompaction *gauge.Forecast
	toMark       [3]*gauge.Forecast
}

// forecaster keeps a cycle's forecasts until the truth is known.
type forecaster struct {
	found  *samples
	traits *event.Traits
	cycle  []outlook
	inputs []int
	passed int
}

// request takes the state just before a new Usage.
func (f *forecaster) request(state *gauge.State, usage *event.Event) {
	const window = 5
	f.pass(usage.Input)
	o := outlook{tokens: requested(state), compactsAt: state.Capacity(f.traits, gauge.Overrides{}).CompactsAt}
	if steps := min(window, len(f.inputs)-1); steps > 0 {
		f.inputs = f.inputs[len(f.inputs)-1-steps:]
		o.recent = float64(f.inputs[steps]-f.inputs[0]) / float64(steps)
	}
	o.toCompaction = state.Forecast(o.compactsAt)
	for i, mark := range marks() {
		o.toMark[i] = state.Forecast(mark + state.Recounted()) // a mark is in real tokens
	}
	f.cycle, f.inputs = append(f.cycle, o), append(f.inputs, usage.Input)
}

// observe takes the state just before any event.
func (f *forecaster) observe(state *gauge.State, ev *event.Event) {
	if ev.Kind != event.Compaction && ev.Kind != event.Reset {
		return
	}
	if ev.Kind == event.Compaction && !ev.Manual {
		f.score(&f.found.toCompaction, state.Tokens(), func(o outlook) (*gauge.Forecast, int) { return o.toCompaction, o.compactsAt })
	}
	f.cycle, f.inputs, f.passed = nil, nil, 0
}

// pass scores the marks that a request of this size is the first to reach.
func (f *forecaster) pass(tokens int) {
	for i, mark := range marks() {
		if f.passed < mark && mark <= tokens {
			f.score(&f.found.toMark, mark, func(o outlook) (*gauge.Forecast, int) { return o.toMark[i], mark })
		}
	}
	f.passed = max(f.passed, tokens)
}

// score takes in that the context has reached a size. A point that the cycle
// began beyond, or that its last step jumped over, was never passed.
func (f *forecaster) score(into *[3][]guess, reached int, said func(outlook) (forecast *gauge.Forecast, target int)) {
	for i, percent := range points() {
		at := slices.IndexFunc(f.cycle, func(o outlook) bool { return o.tokens >= reached*percent/100 })
		if at <= 0 {
			continue
		}
		o := f.cycle[at]
		forecast, target := said(o)
		baseline := int(math.Ceil(float64(target-o.tokens) / max(o.recent, 1)))
		into[i] = append(into[i], guess{forecast: forecast, baseline: baseline, truth: len(f.cycle) - at})
	}
}

// factor is how many times too high or too low a count of steps was.
func factor(steps, truth int) float64 {
	steps = max(steps, 1)
	return float64(max(steps, truth)) / float64(min(steps, truth))
}
