package web

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

func TestTimeline(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	got := newTimeline([]ledger.Entry{
		{Kind: event.Prompt, Unix: 1, Text: "Tune\nit"},
		{Kind: event.Usage, Unix: 2, Tokens: 100},
		{Kind: event.Usage, Unix: 3, Tokens: 110}, // the same reply, grown
		{Kind: event.Result},
		{Kind: event.Usage, Unix: 4, Tokens: 110}, // the same reply's second call
		{Kind: event.Result},
		{Kind: event.Usage, Unix: 10, Tokens: 900},
		{Kind: event.Compaction, Unix: 20},
		{Kind: event.Usage, Unix: 30, Tokens: 200},
	}, []engine.Deed{{At: at(21), Verb: policy.Restore}, {At: at(40), Verb: policy.Tell, Detail: "Hello"}})
	want := timeline{
		Points:  []point{{1, at(2), 110}, {2, at(10), 900}, {3, at(30), 200}},
		Events:  []mark{{2, at(20), "compaction", ""}},
		Actions: []mark{{2, at(21), "restore", ""}, {3, at(40), "tell", "Hello"}},
		Prompts: []mark{{0, at(1), "prompt", "Tune it"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestThinKeepsPeaksAndEnds(t *testing.T) {
	for _, n := range []int{mostPoints + 1, 2996, 100_000} {
		points := make([]point, n)
		for i := range points {
			points[i] = point{Step: i + 1, Tokens: (i + 5) % 1000}
		}
		kept := thin(points)
		if len(kept) > mostPoints {
			t.Errorf("%d of %d points are kept", len(kept), n)
		}
		for i, p := range points {
			if (i == 0 || i == n-1 || p.Tokens == 0 || p.Tokens == 999) && !slices.Contains(kept, p) {
				t.Fatalf("%+v of %d is lost", p, n)
			}
		}
	}
}
