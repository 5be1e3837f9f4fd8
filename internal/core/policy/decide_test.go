package policy

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

func TestBlindHostKeepsTheAnchorFromASubagent(t *testing.T) {
	settings := Defaults()
	subject := &Subject{State: &gauge.State{Requests: 3}, Traits: &event.Traits{BlindToSubagents: true}, Profile: Standard(), Settings: &settings}
	memo := Memo{Begun: true, Restoration: Restoration{Phase: Owed}}
	restores := func(moment event.Moment, can event.Ability, kind event.ToolKind) bool {
		signal := &event.Signal{Moment: moment, Can: can, Event: event.Event{Tool: event.Tool{Kind: kind}}}
		return slices.Contains(Decide(&Situation{Subject: subject, Signal: signal, Tally: new(Tally)}, &memo), Action{Verb: Restore})
	}
	restores(event.Calling, event.CanRefuse, event.ToolSpawn)
	if restores(event.Returned, event.CanInject, event.ToolShell) {
		t.Error("the sub-agent's result took the anchor")
	}
	subject.State.Requests++
	if !restores(event.Returned, event.CanInject, event.ToolShell) {
		t.Error("the session's next result did not bring the anchor")
	}
}

func TestResultCountsAsTheHostWillCutIt(t *testing.T) {
	settings := Defaults()
	for most, spills := range map[int]bool{0: true, 64_000: false} {
		subject := &Subject{
			State: &gauge.State{Facts: event.Facts{Size: 200_000}}, Traits: &event.Traits{MaxResultBytes: most},
			Profile: Standard(), Settings: &settings,
		}
		signal := &event.Signal{Moment: event.Returned, Can: event.CanReplace, Event: event.Event{Output: bytes.Repeat([]byte("word "), 1<<20)}}
		actions := Decide(&Situation{Subject: subject, Signal: signal, Tally: new(Tally)}, new(Memo))
		if slices.ContainsFunc(actions, func(a Action) bool { return a.Verb == Spill }) != spills {
			t.Errorf("cut at %d: %+v", most, actions)
		}
	}
}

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
