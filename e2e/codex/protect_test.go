package codex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/codex"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestStatusIsExact(t *testing.T) {
	r, h := scenario.Bare(t, direct)
	check := func(when string, want rig.Counts) {
		t.Helper()
		last, status := h.Model().Requests().Last().Reply, r.Status(h.Session)
		c := status.Context
		if status.Counts != want || c.Measured != last.Tokens+last.OutputTokens() || c.Window != codex.Window || c.CompactsAt != codex.CompactsAt {
			t.Errorf("%s: status = %+v, want %+v and %d tokens", when, status, want, last.Tokens+last.OutputTokens())
		}
	}
	h.Ask(scenario.Task, h.ReadLogs(3, 2000))
	check("at first", rig.Counts{Prompts: 1, ToolCalls: 3})

	h.Open("thread/fork", object{"threadId": h.Session})
	h.Say("in the fork")
	check("in a fork", rig.Counts{Prompts: 2, ToolCalls: 3})

	for i := range 2 {
		mistake := h.Ask("a mistake", codex.Shell("true"))
		h.Call("thread/revert", object{"threadId": h.Session, "beforeTurnId": mistake.ID}, nil)
		h.Say("instead")
		check("after a revert", rig.Counts{Prompts: 3 + i, ToolCalls: 3})
	}
}

func TestOneNoticeALevel(t *testing.T) {
	r, h := scenario.Guarded(t, direct, "")
	told := 0
	for _, step := range []struct {
		level           string
		tokens, notices int
	}{{"ok", 100_000, 0}, {"warning", 195_000, 1}, {"critical", 221_000, 2}} {
		var request mock.Request
		for i := range 2 {
			turn := h.Ask("go on", codex.Shell(fmt.Sprint("echo ", step.level, i)).At(step.tokens), mock.Reply{Tokens: step.tokens})
			request, told = turn.Requests.Last(), told+len(turn.Told)
		}
		if said := strings.Count(request.Text, scenario.Ours); said != step.notices || told != step.notices {
			t.Errorf("by %s the model had %d notices and the person %d, want %d", step.level, said, told, step.notices)
		}
		if level := r.Status(h.Session).Level; level != step.level {
			t.Errorf("level = %s, want %s", level, step.level)
		}
	}
	scenario.Want(t, "the notes", r.Notes("*.md"), "warning level) -->", "critical level) -->")
}

func TestCompactionSavesAndRestoresOnce(t *testing.T) {
	r, h := scenario.Guarded(t, inCodeMode, "")
	const anchor = "[State Anchor]"
	h.Ask(scenario.Task, mock.Use("exec", `await tools.apply_patch("*** Begin Patch\n*** Add File: queue.go\n+package queue\n*** End Patch")`))
	turn := h.Ask(scenario.RuleA, codex.Script("true").At(codex.CompactsAt+1000))
	if len(turn.Requests.Of(mock.Summary)) != 1 {
		t.Fatal("the host did not compact in the middle of the turn")
	}
	scenario.Want(t, "the very next request", turn.Requests.Last().Text, anchor, "queue.go")
	scenario.Want(t, "the notes", r.Notes("*.md"), scenario.Task)

	h.Say(scenario.RuleB)
	h.CompactNow()
	scenario.Want(t, "the notes", r.Notes("*.md"), "compaction level) -->", scenario.RuleB)
	h.Resume(h.Session)
	h.Say("go on")
	if n := strings.Count(h.Ask("and on").Requests.Last().Text, anchor); n != 1 {
		t.Errorf("%d anchors after /compact and a resume", n)
	}
}

func TestGuardReachesIntoScripts(t *testing.T) {
	_, h := scenario.Guarded(t, inCodeMode, "")
	var scripts mock.Reply
	for i := range h.Flood().Calls {
		scripts.Calls = append(scripts.Calls, codex.Script(fmt.Sprintf("cat logs/worker-%02d.txt", i)).Calls...)
	}
	turn := h.Ask("read all the logs", scripts)
	if turn.Failed || len(turn.Requests.Refused()) > 0 {
		t.Fatal("a request was refused")
	}
	scenario.Want(t, "the request", turn.Requests.Last().Text, scenario.Ours, "entry 00200")
}

func TestLongOutputThatTheHostCutsIsLeftAlone(t *testing.T) {
	r, h := scenario.Guarded(t, inCodeMode, "")
	r.Write("huge.log", scenario.Filler("huge", 4_000_000))
	var replies []mock.Reply
	for i := range 4 {
		replies = append(replies, codex.Script(fmt.Sprintf("tail -n +%d huge.log", i+1)).At(140_000))
	}
	if turn := h.Ask(scenario.Task, replies...); turn.Requests.Last().Has(scenario.Ours) || len(turn.Told) > 0 {
		t.Errorf("a healthy session was disturbed: %q", turn.Told)
	}
}

func TestStrictSendsWorkToASubAgent(t *testing.T) {
	r, h := scenario.Guarded(t, inCodeMode, `mode = "strict"`)
	const critical = 221_000
	h.Ask(scenario.Task, mock.Reply{Tokens: critical})
	turn := h.Ask("go on", codex.Script("touch direct").At(critical), mock.Reply{Tokens: critical})
	if r.Exists("direct") {
		t.Error("a tool ran in the main session")
	}
	scenario.Want(t, "the refusal", turn.Requests.Last().Results[0].Text, scenario.Ours, "spawn_agent")

	h.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind == mock.SubAgent && !request.Has("touch delegated") {
			return codex.Script("touch delegated")
		}
		return mock.Reply{}
	})
	h.Ask("delegate it",
		mock.Use("collaboration.spawn_agent", object{"task_name": "job", "message": "finish the job"}).At(critical),
		mock.Use("collaboration.wait_agent", object{"timeout_ms": 60_000}).At(critical))
	if !r.Exists("delegated") {
		t.Error("a sub-agent could not work")
	}
}

func TestAPromptThatCannotFitIsRefused(t *testing.T) {
	_, h := scenario.Guarded(t, direct, "request_limit = 300000")
	h.Say(scenario.Task)
	turn := h.Ask(scenario.Filler("pasted", 400_000))
	if len(turn.Requests) > 0 {
		t.Error("the prompt was sent")
	}
	scenario.Want(t, "what the person was told", strings.Join(turn.Told, "\n"), "ctxkeel", "not sent")
}

func TestMCPServerAndSkill(t *testing.T) {
	_, h := scenario.Guarded(t, direct, "")
	h.Say(scenario.Task)
	mine := h.Session
	h.Resume("")
	h.Say("Another session's task.")
	h.Resume(mine)
	request := h.Ask("draft a handoff", mock.Use("mcp__ctxkeel.ctxkeel_handoff", nil)).Requests.Last()
	scenario.Want(t, "the tool's answer", request.Results[0].Text, scenario.Task)
	scenario.Want(t, "the list of skills", request.Text, "ctxkeel/SKILL.md")
}

func TestDoctorFindsUntrustedHooks(t *testing.T) {
	r, h := scenario.Bare(t, direct)
	scenario.Want(t, "init's advice", r.Ctxkeel("init", "codex", "--yes"), "trust")
	h.Distrust = true
	if turn := h.Ask(scenario.Task, codex.Shell("true").At(200_000)); turn.Requests.Last().Has(scenario.Ours) {
		t.Fatal("init granted the trust itself")
	}
	if result := r.Run(r.Bin, "doctor"); result.Code == 0 || !strings.Contains(result.Stdout, "not trusted") {
		t.Errorf("doctor, before the user trusts the hooks: %+v", result)
	}

	h.Distrust = false
	h.Resume("")
	h.Say(scenario.Task)
	r.Ctxkeel("doctor")

	// Codex has since written to the file, so uninstall cannot just put the old bytes back.
	r.Ctxkeel("uninstall", "--yes")
	left := r.Read(r.InHome(".codex/config.toml"))
	scenario.Want(t, "the settings", left, "# My Codex settings", "# it is a scratch machine")
	if strings.Contains(left, "mcp_servers") {
		t.Errorf("the server is still there:\n%s", left)
	}
}

func TestAnImageThatCannotFitIsSetAside(t *testing.T) {
	r, h := scenario.Guarded(t, direct, "request_limit = 300000")
	scenario.WantImageSetAside(r, h, func(path string) mock.Reply { return mock.Use("view_image", object{"path": path}) })
}
