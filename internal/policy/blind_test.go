package policy

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/session"
)

func TestBlindHostKeepsTheAnchorFromASubagent(t *testing.T) {
	settings := Defaults()
	subject := &Subject{State: &session.State{Requests: 3}, Traits: &session.Traits{BlindToSubagents: true}, Profile: Standard(), Settings: &settings}
	memo := Memo{Begun: true, AnchorDue: true}
	restores := func(moment session.Moment, can session.Ability, kind session.ToolKind) bool {
		signal := &session.Signal{Moment: moment, Can: can, Event: session.Event{Tool: session.Tool{Kind: kind}}}
		return slices.Contains(Decide(&Situation{Subject: subject, Signal: signal, Tally: new(Tally)}, &memo), Action{Verb: Restore})
	}
	restores(session.Calling, session.CanRefuse, session.ToolSpawn)
	if restores(session.Returned, session.CanInject, session.ToolShell) {
		t.Error("the sub-agent's result took the anchor")
	}
	subject.State.Requests++
	if !restores(session.Returned, session.CanInject, session.ToolShell) {
		t.Error("the session's next result did not bring the anchor")
	}
}

func TestResultCountsAsTheHostWillCutIt(t *testing.T) {
	settings := Defaults()
	for most, spills := range map[int]bool{0: true, 64_000: false} {
		subject := &Subject{
			State: &session.State{Facts: session.Facts{Size: 200_000}}, Traits: &session.Traits{MaxResultBytes: most},
			Profile: Standard(), Settings: &settings,
		}
		signal := &session.Signal{Moment: session.Returned, Can: session.CanReplace, Event: session.Event{Output: bytes.Repeat([]byte("word "), 1<<20)}}
		actions := Decide(&Situation{Subject: subject, Signal: signal, Tally: new(Tally)}, new(Memo))
		if slices.ContainsFunc(actions, func(a Action) bool { return a.Verb == Spill }) != spills {
			t.Errorf("cut at %d: %+v", most, actions)
		}
	}
}
