package eval

import (
	"math"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
)

const reportVersion = 1

// Report is the outcome of a run. A figure that nothing was measured for is nil.
type Report struct {
	Version int      `json:"version"`
	Overall Scores   `json:"overall"`
	Hosts   []Scores `json:"hosts"`
	// UnmatchedLabels counts the labels that name none of the sessions.
	UnmatchedLabels int `json:"unmatched_labels"`
	// Lost and Signals list what the scores count, so that each can be checked.
	Lost    []Loss   `json:"lost"`
	Signals []Signal `json:"signals"`
}

// Scores is the figures for one host's sessions, or for all.
type Scores struct {
	Host      string `json:"host"`
	Sessions  int    `json:"sessions"`
	Requests  int    `json:"requests"`
	ToolCalls int    `json:"tool_calls"`

	// Steps is the estimate's error as a share of the step, for steps of 5,000 tokens or more.
	Steps Estimate `json:"steps"`
	// AfterCompaction is its error as a share of the first request after a compaction.
	AfterCompaction Estimate `json:"after_compaction"`
	// ToCompaction is forecasts of automatic compactions, and ToMark forecasts of
	// the request that reaches 100,000, 150,000 or 200,000 tokens.
	ToCompaction []Forecast `json:"to_compaction"`
	ToMark       []Forecast `json:"to_mark"`

	Files        Retention `json:"files"`
	Instructions Retention `json:"instructions"`
	// Signals counts drift signals by kind.
	Signals map[string]Rate `json:"signals"`
	// AllSignals is their sum.
	AllSignals Rate `json:"all_signals"`
}

// Estimate is a median error, beside that of bytes/4.
type Estimate struct {
	Count    int      `json:"count"`
	Error    *float64 `json:"error"`
	Baseline *float64 `json:"baseline"`
}

// Forecast is how forecasts fared from one point of the way.
type Forecast struct {
	Percent int `json:"percent"`
	// Count is the forecasts that were given, and Silent the times that none was.
	Count  int `json:"count"`
	Silent int `json:"silent"`
	// Factor is the median of how many times too high or too low they were, and
	// Baseline the same for the mean growth of the last five steps.
	Factor   *float64 `json:"factor"`
	Baseline *float64 `json:"baseline"`
	// InRange is the share whose range held the truth.
	InRange *float64 `json:"in_range"`
}

// Retention is how many items the anchor held at the end of their sessions.
type Retention struct {
	Total int `json:"total"`
	Held  int `json:"held"`
	// Baseline is how many the newest 3,000 characters of paths, or of prompts, held.
	Baseline int `json:"baseline"`
}

// Rate is a count of signals, and that count per 1,000 tool calls.
type Rate struct {
	Count       int      `json:"count"`
	PerThousand *float64 `json:"per_1000_calls"`
}

// Loss is a file or an instruction that an anchor left out.
type Loss struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Signal is a drift signal, raised at a session's Call'th tool call.
type Signal struct {
	Path string `json:"path"`
	Call int    `json:"call"`
	drift.Finding
}

// samples is the observations behind a set of Scores.
type samples struct {
	sessions, requests, toolCalls int
	steps, openings               []miss
	toCompaction, toMark          [3][]guess
	files, instructions           Retention
	lost                          []Loss
	signals                       []Signal
}

func (s *samples) add(more *samples) {
	s.sessions += more.sessions
	s.requests += more.requests
	s.toolCalls += more.toolCalls
	s.steps, s.openings = append(s.steps, more.steps...), append(s.openings, more.openings...)
	for i := range s.toMark {
		s.toCompaction[i] = append(s.toCompaction[i], more.toCompaction[i]...)
		s.toMark[i] = append(s.toMark[i], more.toMark[i]...)
	}
	s.files, s.instructions = s.files.plus(more.files), s.instructions.plus(more.instructions)
	s.lost, s.signals = append(s.lost, more.lost...), append(s.signals, more.signals...)
}

func (r Retention) plus(more Retention) Retention {
	return Retention{Total: r.Total + more.Total, Held: r.Held + more.Held, Baseline: r.Baseline + more.Baseline}
}

func (s *samples) score(name string) Scores {
	rate := func(count int) Rate { return Rate{Count: count, PerThousand: ratio(1000*count, s.toolCalls)} }
	scores := Scores{
		Host: name, Sessions: s.sessions, Requests: s.requests, ToolCalls: s.toolCalls,
		Steps: scoreMisses(s.steps), AfterCompaction: scoreMisses(s.openings),
		Files: s.files, Instructions: s.instructions, Signals: map[string]Rate{}, AllSignals: rate(len(s.signals)),
	}
	for i, percent := range points() {
		scores.ToCompaction = append(scores.ToCompaction, scoreGuesses(percent, s.toCompaction[i]))
		scores.ToMark = append(scores.ToMark, scoreGuesses(percent, s.toMark[i]))
	}
	for _, kind := range drift.Kinds() {
		scores.Signals[kind] = rate(0)
	}
	for _, signal := range s.signals {
		scores.Signals[signal.Kind] = rate(scores.Signals[signal.Kind].Count + 1)
	}
	return scores
}

func scoreMisses(misses []miss) Estimate {
	var ours, baseline []float64
	for _, m := range misses {
		ours, baseline = append(ours, m.ours), append(baseline, m.baseline)
	}
	return Estimate{Count: len(misses), Error: median(ours), Baseline: median(baseline)}
}

func scoreGuesses(percent int, guesses []guess) Forecast {
	var ours, baseline []float64
	inRange := 0
	for _, g := range guesses {
		if g.forecast == nil {
			continue
		}
		ours, baseline = append(ours, factor(g.forecast.Steps, g.truth)), append(baseline, factor(g.baseline, g.truth))
		if g.forecast.Low <= g.truth && g.truth <= g.forecast.High {
			inRange++
		}
	}
	return Forecast{
		Percent: percent, Count: len(ours), Silent: len(guesses) - len(ours),
		Factor: median(ours), Baseline: median(baseline), InRange: ratio(inRange, len(ours)),
	}
}

func median(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return rounded((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}

func ratio(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return rounded(float64(part) / float64(whole))
}

func rounded(value float64) *float64 { return new(math.Round(value*1e4) / 1e4) }
