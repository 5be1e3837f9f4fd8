package policy

import (
	"slices"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

func TestRoutingWaitsOutACompactionThatIsDue(t *testing.T) {
	settings := Defaults()
	traits := &event.Traits{SpawnTool: "Agent", KeepsTail: true, CompactsMidTurn: true}
	subject := &Subject{State: &gauge.State{Facts: event.Facts{Size: 200_000, CompactsAt: 167_000}}, Traits: traits, Profile: Standard(), Settings: &settings}
	var memo Memo
	for i, step := range []struct {
		tokens int
		routes bool
	}{{151_000, true}, {171_000, false}, {172_000, false}, {173_000, true}, {174_000, false}} {
		subject.State.Apply(&event.Event{Kind: event.Usage, ID: string(rune('a' + i)), Input: step.tokens}, traits)
		signal := &event.Signal{Moment: event.Requesting, Can: event.CanInject}
		actions := Decide(&Situation{Subject: subject, Signal: signal, Tally: new(Tally)}, &memo)
		if slices.ContainsFunc(actions, func(a Action) bool { return a.Verb == Route }) != step.routes {
			t.Errorf("at %d: %+v", step.tokens, actions)
		}
	}
}
