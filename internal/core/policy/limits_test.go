package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
)

func TestBytesRaiseTheLevel(t *testing.T) {
	for bytes, want := range map[int]policy.Level{20e6: policy.OK, 25e6: policy.Warning, 28e6: policy.Critical, 30e6: policy.Emergency, 31.5e6: policy.Lockdown} {
		w := newWorld(policy.Standard(), policy.Protect).apply(result("a", 0, event.Image{Bytes: bytes, Width: 9, Height: 9})).at(22_000)
		if got := policy.Assess(w.Subject).Level; got != want {
			t.Errorf("%d bytes: %s, want %s", bytes, got, want)
		}
		said := fmt.Sprint(w.decide(event.Signal{Moment: event.Polled, Can: everything}))
		expect(t, "the notice speaks of bytes", strings.Contains(said, "of 32 MB"), want != policy.OK)
	}
}

func TestAPDFIsPricedByItsPages(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	expect(t, "10 pages", w.spills(result("a", 0, event.Image{Bytes: 400_000, Pages: 10})), false)
	expect(t, "90 pages", w.spills(result("b", 0, event.Image{Bytes: 400_000, Pages: 90})), true)
}

func TestABatchIsGuardedWhenTheHostGuessesTheWindow(t *testing.T) {
	for _, model := range []string{"glm-5", "arn:aws:bedrock:us-east-1:1:application-inference-profile/x"} {
		w := newWorld(policy.Standard(), policy.Protect).compactingMidTurn()
		w.Traits.Guess = func(string) int { return 1e6 }
		w.Traits.CompactsAt = func(_ string, window int) int { return window - 33_000 }
		w.apply(event.Event{Kind: event.Described, Facts: event.Facts{Model: model, Size: 1e6}})
		expect(t, model+", the first result", w.spills(result("a", 60_000)), false)
		expect(t, model+", one past the window", w.spills(result("b", 900_000)), true)
	}
}

func TestASessionThatFailsForItsSetupIsNeitherStuckNorHealthy(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect).apply(event.Event{Kind: event.Failure, Status: 400, Text: "The provided model identifier is invalid."})
	if h := policy.Assess(w.Subject); h.Stuck != "" || !strings.Contains(policy.Advice(w.Subject, &h), "latest request failed") {
		t.Errorf("stuck %q, advice %q", h.Stuck, policy.Advice(w.Subject, &h))
	}
}
