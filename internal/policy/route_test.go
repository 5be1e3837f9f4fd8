package policy

import (
	"slices"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/session"
)

func TestRoutingWaitsOutACompactionThatIsDue(t *testing.T) {
	settings := Defaults()
	traits := &session.Traits{SpawnTool: "Agent", KeepsTail: true, CompactsMidTurn: true}
	subject := &Subject{State: &session.State{Facts: session.Facts{Size: 200_000, CompactsAt: 167_000}}, Traits: traits, Profile: Standard(), Settings: &settings}
	var memo Memo
	for i, step := range []struct {
		tokens int
		routes bool
	}{{151_000, true}, {171_000, false}, {172_000, false}, {173_000, true}, {174_000, false}} {
		subject.State.Apply(&session.Event{Kind: session.Usage, ID: string(rune('a' + i)), Input: step.tokens}, traits)
		signal := &session.Signal{Moment: session.Requesting, Can: session.CanInject}
		actions := Decide(&Situation{Subject: subject, Signal: signal, Tally: new(Tally)}, &memo)
		if slices.ContainsFunc(actions, func(a Action) bool { return a.Verb == Route }) != step.routes {
			t.Errorf("at %d: %+v", step.tokens, actions)
		}
	}
}
