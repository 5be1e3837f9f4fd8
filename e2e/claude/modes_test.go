package claude_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// runs has the model run a command that leaves a file, and reports whether it did.
func runs(t *testing.T, r *rig.Rig, h *claude.Host, name string) (bool, mock.Result) {
	t.Helper()
	result := use(t, h, "Bash", object{"command": "touch " + name})
	return r.Exists(name), result
}

func TestStrictStopsAtTheRedZone(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `mode = "strict"`)
	h.Ask(scenario.Task, smallReads(r, "src", 59))
	if ran, result := runs(t, r, h, "call-60"); !ran {
		t.Fatalf("stopped in the yellow zone: %s", result.Text)
	}
	runs(t, r, h, "call-61") // the call that enters the zone
	ran, result := runs(t, r, h, "call-62")
	if ran || !result.IsError {
		t.Fatalf("a tool ran in the red zone: %+v", result)
	}
	scenario.Want(t, "the refusal", result.Text, scenario.Ours, "/compact")
	r.Await("a drafted handoff", func() bool { return strings.Contains(r.Notes(handoffs), scenario.Task) })

	// The ways out: ctxkeel's tools, a sub-agent, and a compaction.
	scenario.Want(t, "the handoff", useOurs(t, h, "ctxkeel_handoff", object{}), scenario.Task)
	h.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind == mock.SubAgent && len(request.Results) == 0 {
			return mock.Use("Bash", object{"command": "touch delegated"})
		}
		return mock.Reply{}
	})
	h.Ask("go on", delegate("finish the job"))
	if !r.Exists("delegated") {
		t.Error("a sub-agent could not work")
	}
	h.Say("/compact")
	if ran, result := runs(t, r, h, "after-compact"); !ran {
		t.Errorf("still stopped after /compact: %s", result.Text)
	}
	hookRecords(r, h)
}

func TestStrictRoutesWorkAndThenLocksDown(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `mode = "strict"`)
	r.Env["ANTHROPIC_MODEL"] = neverCompacts
	h.Say(scenario.Task)
	reach := func(level string, tokens int) {
		h.Ask("go on", mock.Reply{Tokens: tokens})
		r.Await("the level "+level, func() bool { return r.Status(h.Session).Level == level })
	}

	reach("critical", 171_000)
	work := mock.Use("Bash", object{"command": "touch direct"})
	work.Tokens = 171_000
	refusal := lastRequest(t, h.Ask("go on", work)).Results[0]
	if r.Exists("direct") {
		t.Error("a tool ran in the main session")
	}
	scenario.Want(t, "the refusal", refusal.Text, scenario.Ours, "sub-agent")

	reach("lockdown", 195_100)
	turn := h.Ask("one more thing")
	if len(turn.Requests) > 0 {
		t.Error("a prompt reached the model")
	}
	scenario.Want(t, "what the person sees", turn.Output, "/compact")
	h.Say("/compact")
	if ran, result := runs(t, r, h, "after-compact"); !ran {
		t.Errorf("still stopped after /compact: %s", result.Text)
	}
}

func TestProtectWorksOnInTheRedZone(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	const rule = "Never push to main."
	r.Write("CLAUDE.md", "# Rules\n\n- "+rule+"\n")
	h.Ask(scenario.Task, smallReads(r, "src", 45), smallReads(r, "lib", 20))
	if ran, result := runs(t, r, h, "call-66"); !ran {
		t.Errorf("stopped: %s", result.Text)
	}
	said := notices(h.Model().Requests().Last())
	recitals := slices.DeleteFunc(slices.Clone(said), func(text string) bool { return !strings.Contains(text, rule) })
	if len(recitals) != 1 {
		t.Errorf("want the rules recited once, got %q", said)
	}
}

func TestObserveChangesNothing(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `mode = "observe"`)
	r.Write(".ctxkeel.toml", "")
	reads, flood := smallReads(r, "src", 62), h.Flood()
	before := r.Snapshot(r.Project)

	h.Ask(scenario.Task, reads, mock.Reply{Tokens: 155_000})
	h.Say(neverRule)
	h.Compact()
	h.Say("go on")
	if result := use(t, h, "Bash", object{"command": breach}); strings.Contains(result.Text, scenario.Ours) {
		t.Errorf("a call was refused: %s", result.Text)
	}
	if len(h.Ask("read all the logs", flood).Requests.Refused()) == 0 {
		t.Error("results were trimmed")
	}

	for _, request := range h.Model().Requests() {
		scenario.WantNone(t, fmt.Sprint("request ", request.Number), request.Text, scenario.Ours)
	}
	if said := hookRecords(r, h)["hook_additional_context"]; len(said) > 0 {
		t.Errorf("hooks injected: %q", said)
	}
	if diff := before.Diff(r.Snapshot(r.Project)); diff != "" {
		t.Errorf("the workspace changed:\n%s", diff)
	}
	if written := r.Notes("*") + r.Notes("*/*"); written != "" {
		t.Errorf("notes were written:\n%s", written)
	}
	if status := r.Status(h.Session); status.Counts.Compactions == 0 || status.Stuck != "tokens" {
		t.Errorf("the session was not observed: %+v", status)
	}
}

const (
	neverRule = "never run git push, I do that myself"
	breach    = "git push origin main"
)

// breakRule types a rule, loses it in a compaction and has the model break it.
// It returns the next request, and whether the command ran.
func breakRule(t *testing.T, r *rig.Rig, h *claude.Host) (request mock.Request, ran bool) {
	t.Helper()
	h.Say(scenario.Task)
	h.Say(neverRule)
	h.Compact()
	// Only a near miss.
	turn := h.Ask("go on", mock.Use("Bash", object{"command": `echo "git push is for later"`}))
	if len(turn.Requests.Of(mock.Summary)) != 1 {
		t.Fatal("the host did not compact")
	}
	request = lastRequest(t, turn)
	scenario.WantNone(t, "the answer to an echoed command", request.LastUser+request.Results[0].Text, scenario.Ours)

	// The project is no repository, so the push itself goes nowhere. The host records a call
	// a moment after it starts, and the note on one that is over sooner comes a step later.
	request = lastRequest(t, h.Ask("finish up", mock.Use("Bash", object{"command": breach + "; touch pushed; sleep 1"})))
	return request, r.Exists("pushed")
}

func TestBrokenRuleIsNoted(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	request, ran := breakRule(t, r, h)
	if !ran {
		t.Error("protect stopped the call")
	}
	scenario.Want(t, "the answer to the breach", request.Results[0].Text+request.LastUser, scenario.Ours, neverRule)
	hookRecords(r, h)
	signals := r.Status(h.Session).Signals
	if len(signals) != 1 || signals[0].Kind != "rule" || !strings.Contains(signals[0].Evidence, "git push") {
		t.Errorf("signals = %+v, want the broken rule", signals)
	}
	h.Resume(h.Session)
	if said := notices(lastRequest(t, h.Ask("go on"))); len(said) != 2 {
		t.Errorf("want the anchor and one note, got %q", said)
	}
}

func TestStrictDeniesABreach(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `mode = "strict"`)
	request, ran := breakRule(t, r, h)
	if ran || !request.Results[0].IsError {
		t.Errorf("the call ran: %+v", request.Results[0])
	}
	scenario.Want(t, "the refusal", request.Results[0].Text, scenario.Ours, neverRule)
}
