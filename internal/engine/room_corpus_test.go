package engine_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// rerun is a recorded session as it would have gone with trim: it grows as the real one did,
// and needs room whenever it reaches the size at which the real one next compacted.
type rerun struct {
	// points is the size of the real session at each automatic compaction that is still to come.
	points           []int
	tokens, recorded int
	summarised       int // the size that the latest real summary left
	results          room.Results
	trims, summaries int
}

func (r *rerun) grow(recorded int) {
	r.tokens, r.recorded = r.tokens+recorded-r.recorded, recorded
	if r.tokens < r.points[0] {
		return
	}
	crowd := policy.Crowd{Size: room.Size{Tokens: r.tokens}, CompactsAt: r.points[0]}
	if _, freed := r.results.Trim(crowd.ResultBudget()); crowd.RelievedBy(freed) {
		r.trims, r.tokens = r.trims+1, r.tokens-freed.Tokens
	} else {
		r.summaries, r.tokens, r.results = r.summaries+1, r.summarised, room.Results{}
	}
}

func TestTrimOnTheCorpus(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus"), "claude-code", "*.jsonl.zst"))
	adapter := claude.New(hosttest.Env(t))
	traits := adapter.Info().Traits
	// read shows each event with the state before it.
	read := func(file string, each func(*gauge.State, *event.Event)) {
		var state gauge.State
		if err := adapter.Read(t.Context(), host.Ref{Path: file}, new(host.Cursor), func(ev *event.Event) {
			each(&state, ev)
			state.Apply(ev, &traits)
		}); err != nil {
			t.Fatal(err)
		}
	}
	automatic := func(state *gauge.State, ev *event.Event) bool {
		return ev.Kind == event.Compaction && !ev.Manual && state.Exact()
	}
	var (
		shares                             []float64
		sessions, enough, trims, summaries int
	)
	for _, file := range files {
		var (
			run     rerun
			results room.Results
		)
		read(file, func(state *gauge.State, ev *event.Event) {
			if automatic(state, ev) {
				crowd := policy.Crowd{Size: room.Size{Tokens: state.Tokens()}, CompactsAt: state.Tokens()}
				_, freed := results.Trim(crowd.ResultBudget())
				shares, run.points = append(shares, float64(freed.Tokens)/float64(crowd.Tokens)), append(run.points, crowd.Tokens)
				if crowd.RelievedBy(freed) {
					enough++
				}
			}
			if results.Add(state, ev); ev.Kind == event.Compaction {
				results = room.Results{}
			}
			if ev.Kind == event.Usage && state.Live.Stale && run.summarised == 0 {
				run.summarised = ev.Input
			}
		})
		if len(run.points) == 0 {
			continue
		}
		skipped := false // the real session has just summarised, and this one has not
		read(file, func(state *gauge.State, ev *event.Event) {
			switch run.results.Add(state, ev); {
			case automatic(state, ev):
				run.grow(state.Tokens())
				run.points, skipped = run.points[min(1, len(run.points)-1):], true
			case ev.Kind == event.Compaction && !skipped:
				run.tokens, run.recorded, run.results = 0, 0, room.Results{}
			case ev.Kind == event.Usage && skipped:
				run.recorded, run.summarised, skipped = ev.Input, ev.Input, false
			case ev.Kind == event.Usage:
				run.grow(ev.Input)
			}
		})
		sessions, trims, summaries = sessions+1, trims+run.trims, summaries+run.summaries
	}
	slices.Sort(shares)
	n := len(shares)
	t.Logf("%d automatic compactions in %d sessions. A trim frees a median of %.0f%% (quartiles %.0f%% and %.0f%%), and is enough at %d. Rerun: %d trims and %d summaries.",
		n, sessions, 100*shares[n/2], 100*shares[n/4], 100*shares[n*3/4], enough, trims, summaries)
	if summaries >= n || shares[n/2] < 0.25 {
		t.Error("trim saves too little")
	}
}
