package gauge

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/event/eventtest"
)

func steady(tokens int) *run {
	return start(sonnet, event.Traits{}, usage(100_000-40*tokens, 50)).grow(40, tokens)
}

func TestNoForecastWithoutEvidence(t *testing.T) {
	for name, f := range map[string]*Forecast{
		"two steps":                  start(sonnet, event.Traits{}, usage(20_000, 50)).grow(2, 900).Forecast(167_000),
		"a host that never compacts": steady(900).Forecast(0),
		"just compacted":             steady(900).then(event.Event{Kind: event.Compaction}).Forecast(167_000),
	} {
		if f != nil {
			t.Errorf("%s: %+v", name, f)
		}
	}
	if start(sonnet, event.Traits{}, usage(20_000, 50)).grow(3, 900).Forecast(167_000) == nil {
		t.Error("three steps gave no forecast")
	}
}

func TestForecastOfSteadyGrowth(t *testing.T) {
	for _, tokens := range []int{300, 1000, 2000} {
		truth, f := 67_000/tokens, steady(tokens).Forecast(167_000)
		between(t, "steps", f.Steps, truth*2/3, truth*4/3)
		between(t, "the truth", truth, f.Low, f.High)
		between(t, "minutes, at ten seconds a step", *f.Minutes, f.Steps/6-1, f.Steps/6+1)
	}
}

func TestOneLargeReadShortensTheRoomButNotThePace(t *testing.T) {
	r := steady(600)
	before := r.Forecast(167_000).Steps
	r.grow(1, 33_500, eventtest.Call("a", event.Tool{Kind: event.ToolRead}))
	between(t, "steps with half the room gone", r.Forecast(167_000).Steps, before*45/100, before*60/100)
}

func TestForecastAtTheEnd(t *testing.T) {
	r := steady(1000)
	if f := r.Forecast(100_100); f.Steps != 1 || f.High < 1 {
		t.Errorf("with a little room: %+v", f)
	}
	if f := r.then(eventtest.Result("a", output(400_000))).Forecast(167_000); f.Steps != 0 || f.High != 0 {
		t.Errorf("past the point: %+v", f)
	}
}

func TestRecountedReasoningBringsCompactionCloser(t *testing.T) {
	r := steady(1000).then(event.Event{Kind: event.Usage, Input: 101_000, Generated: 50, Recounted: 30_000}, prompt("next"))
	between(t, "recounted", r.Recounted(), 30_000, 30_000)
	between(t, "steps", r.Forecast(167_000).Steps, 28, 38)
	between(t, "recounted after a compaction", r.then(event.Event{Kind: event.Compaction}).Recounted(), 0, 0)
}
