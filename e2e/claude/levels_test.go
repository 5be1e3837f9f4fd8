package claude_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// neverCompacts has a 200,000-token window, and is compacted only after a refusal.
const neverCompacts = "claude-sonnet-4-5"

func TestHealthySessionIsLeftAlone(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	r.Write("CLAUDE.md", "# Rules\n\n- Never push to main.\n- Always run the tests before a commit.\n")
	h.Ask(scenario.Task, smallReads(r, "src", 5),
		mock.Use("Write", object{"file_path": r.Project + "/queue.go", "content": "package queue\n"}),
		mock.Use("Bash", object{"command": "ls missing"}),
		h.ReadLogs(2, 60_000))
	h.Say(scenario.RuleA)
	h.Ask("go on", delegate("count the files"), mock.Reply{Tokens: 140_000})
	h.Resume(h.Session)
	h.Say("go on")

	for _, request := range h.Model().Requests() {
		scenario.WantNone(t, fmt.Sprint("request ", request.Number), request.Text, scenario.Ours, "hook success", "hook additional context")
	}
	records := hookRecords(r, h)
	if said := slices.Concat(records["hook_additional_context"], records["hook_system_message"]); len(said) > 0 {
		t.Errorf("hooks spoke: %q", said)
	}
}

func TestOneNoticeALevel(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	r.Env["ANTHROPIC_MODEL"] = neverCompacts
	h.Say(scenario.Task)

	seen := 0
	for _, step := range []struct {
		level  string
		tokens int
		routes bool
	}{
		{"ok", 148_000, false},
		{"warning", 151_000, true},
		{"critical", 171_000, true},
		{"emergency", 186_000, false},
		{"lockdown", 195_100, false},
	} {
		var request mock.Request
		for i := range 3 {
			read := smallReads(r, fmt.Sprint(step.level, i), 2)
			read.Tokens = step.tokens
			request = lastRequest(t, h.Ask("go on", read, mock.Reply{Tokens: step.tokens}))
		}
		fresh := notices(request)[seen:]
		seen += len(fresh)
		switch {
		case len(fresh) > 1, step.routes && len(fresh) == 0, step.level == "ok" && len(fresh) > 0:
			t.Errorf("notices at %s: %q", step.level, fresh)
		case step.routes:
			scenario.Want(t, step.level+" notice", fresh[0], "sub-agent")
			scenario.WantNone(t, step.level+" notice", fresh[0], "%")
		}
		r.Await("the level "+step.level, func() bool { return r.Status(h.Session).Level == step.level })
	}

	if told := hookRecords(r, h)["hook_system_message"]; len(told) != 4 {
		t.Errorf("the person was told %d times, want once a level:\n%s", len(told), told)
	}
	daily := r.Notes(dailyFiles)
	for _, level := range []string{"warning", "critical", "emergency", "lockdown"} {
		if n := strings.Count(daily, level+" level) -->"); n != 1 {
			t.Errorf("%d summaries at %s in:\n%s", n, level, daily)
		}
	}
	scenario.Want(t, "the handoff written at lockdown", r.Notes(handoffs), scenario.Task)
}

func TestSubAgentIsNotTheParent(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	// The sub-agent passes the red zone and the warning level, and compacts.
	work := []mock.Reply{smallReads(r, "a", 62), smallReads(r, "b", 1), smallReads(r, "c", 1), smallReads(r, "d", 1)}
	work[1].Tokens, work[2].Tokens = 155_000, claude.CompactsAt+1000
	var step atomic.Int32
	h.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind == mock.SubAgent {
			if i := int(step.Add(1)) - 1; i < len(work) {
				return work[i]
			}
		}
		return mock.Reply{}
	})
	h.Ask(scenario.Task, delegate("survey the code"))
	last := lastRequest(t, h.Ask("go on"))

	log := h.Model().Requests()
	if len(log.Of(mock.Summary)) != 1 || len(log.Of(mock.SubAgent)) != len(work)+1 {
		t.Fatal("the sub-agent did not work and compact as scripted")
	}
	for _, request := range log {
		scenario.WantNone(t, fmt.Sprint("request ", request.Number), request.Text, scenario.Ours)
	}
	if told := hookRecords(r, h)["hook_system_message"]; len(told) > 0 {
		t.Errorf("the person was told: %s", told)
	}
	status := r.Status(h.Session)
	if want := (rig.Counts{Prompts: 2, ToolCalls: 1}); status.Counts != want || status.Level != "ok" || status.Zone != "green" {
		t.Errorf("status = %+v, want %+v, ok and green", status, want)
	}
	if want := last.Reply.Tokens + last.Reply.OutputTokens(); status.Context.Measured != want {
		t.Errorf("measured %d tokens, want %d", status.Context.Measured, want)
	}
	if daily := r.Notes(dailyFiles); daily != "" {
		t.Errorf("a summary was written:\n%s", daily)
	}
}
