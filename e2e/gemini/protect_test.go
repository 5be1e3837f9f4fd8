package gemini_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/gemini"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

const (
	warning = gemini.CompactsAt*9/10 + 1000
	anchor  = "[State Anchor]"
)

func TestOneNoticeALevel(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "")
	r.Write("huge.txt", scenario.Filler("huge", 3_000_000)) // the host cuts it short
	log := h.Ask(scenario.Task, gemini.Shell("cat huge.txt").At(100_000),
		gemini.Shell("echo one").At(warning), gemini.Shell("echo two").At(warning), mock.Reply{Text: "all is done", Tokens: warning}).Requests
	for i, want := range []int{0, 0, 1, 1} {
		if n := strings.Count(log[i].Text, scenario.Ours); n != want {
			t.Errorf("request %d holds %d notices, want %d", i+1, n, want)
		}
	}
	scenario.Want(t, "the notes", r.Notes("*.md"), "warning level) -->", scenario.Task)

	status := r.Status(h.Session)
	c := status.Context
	if status.Counts != (rig.Counts{Prompts: 1, ToolCalls: 3}) || status.Level != "warning" ||
		c.Measured != warning+log.Last().Reply.OutputTokens() || c.Window != gemini.Window || c.CompactsAt != gemini.CompactsAt {
		t.Errorf("status = %+v", status)
	}
}

// delegating has a sub-agent run one command.
func delegating(h *gemini.Host, command string) mock.Reply {
	h.Model().Script(func(request mock.Request) mock.Reply {
		switch {
		case request.Kind != mock.SubAgent:
			return mock.Reply{}
		case len(request.Results) == 0:
			return gemini.Shell(command)
		}
		return mock.Use("complete_task", object{"result": object{"response": "done"}})
	})
	return mock.Use("invoke_agent", object{"agent_name": "generalist", "prompt": mock.SubAgentMark})
}

func TestAnchorFollowsACompressionMidTurn(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "")
	h.Say(scenario.Task)
	log := h.Ask(scenario.Filler("pasted", 30_000), gemini.Shell("true").At(gemini.CompactsAt+1000),
		delegating(h, "touch delegated"), gemini.Shell("echo more")).Requests
	if len(log.Of(mock.Summary)) == 0 || !r.Exists("delegated") {
		t.Fatal("the host did not compress and delegate")
	}
	if last := log.Last(); strings.Count(last.Text, anchor) != 1 || !last.Has(scenario.Task) {
		t.Errorf("want one anchor with the task, got %d", strings.Count(last.Text, anchor))
	}
	if log.Of(mock.SubAgent).Last().Has(anchor) {
		t.Error("the sub-agent got the anchor")
	}
	scenario.Want(t, "the notes", r.Notes("*.md"), "level) -->", scenario.Task)
	if status := r.Status(h.Session); status.Counts != (rig.Counts{Prompts: 2, ToolCalls: 3, Compactions: 1}) {
		t.Errorf("counts = %+v", status.Counts)
	}
}

func TestStrictStopsAtTheRedZone(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, `mode = "strict"`)
	var reads mock.Reply
	for i := range 60 {
		path := r.Write(fmt.Sprintf("src/%d.txt", i), "small")
		reads.Calls = append(reads.Calls, mock.Call{Name: "read_file", Input: object{"file_path": path}})
	}
	log := h.Ask(scenario.Task, reads, gemini.Shell("true"), gemini.Shell("touch direct"),
		mock.Use("mcp_ctxkeel_ctxkeel_handoff", nil), delegating(h, "touch delegated")).Requests.Of(mock.Main)
	if r.Exists("direct") || !r.Exists("delegated") {
		t.Errorf("ran directly: %v; ran in a sub-agent: %v", r.Exists("direct"), r.Exists("delegated"))
	}
	scenario.Want(t, "the refusal", log[3].Results[0].Text, scenario.Ours, "/compress")
	scenario.Want(t, "our tool's answer", log[4].Results[0].Text, scenario.Task)
}

func TestMCPServerAndSkill(t *testing.T) {
	_, h := scenario.Guarded(t, gemini.New, "")
	request := h.Ask(scenario.Task, mock.Use("mcp_ctxkeel_ctxkeel_handoff", nil)).Requests.Last()
	scenario.Want(t, "the tool's answer", request.Results[0].Text, scenario.Task)
	scenario.Want(t, "the list of skills", request.System, "ctxkeel/SKILL.md")
}

func TestReadOnlyToolsNeedNoPermission(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "")
	h.Model().Queue(mock.Use("mcp_ctxkeel_ctxkeel_rules", nil), mock.Use("mcp_ctxkeel_ctxkeel_remember", map[string]any{"text": "a note"}))
	r.Must("gemini", "--prompt", scenario.Task) // with nobody to ask
	log := h.Model().Requests().Of(mock.Main)
	scenario.Want(t, "the read-only tool's answer", log[1].Results[0].Text, "no rules files")
	scenario.WantNone(t, "the other tool's answer", log[2].Results[0].Text, "Kept")
}

func TestAPromptThatCannotFitIsRefused(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "request_limit = 300000")
	r.Write("pasted.txt", scenario.Filler("pasted", 400_000))
	result := r.Run("sh", "-c", "gemini --prompt 'read this' < pasted.txt")
	if len(h.Model().Requests()) > 0 {
		t.Error("the prompt was sent")
	}
	scenario.Want(t, "what the person was told", result.Stdout+result.Stderr, "ctxkeel", "not sent")
}

func TestDoctorFindsAnUntrustedFolder(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "")
	h.Say(scenario.Task)
	const problem = "does not trust"
	if report := r.Ctxkeel("doctor"); strings.Contains(report, problem) {
		t.Errorf("in a trusted folder:\n%s", report)
	}
	r.Write(r.InHome(".gemini/trustedFolders.json"), "{}")
	scenario.Want(t, "doctor's report", r.Run(r.Bin, "doctor").Stdout, problem)
}

func TestAnImageThatCannotFitIsSetAside(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "request_limit = 300000")
	scenario.WantImageSetAside(r, h, func(path string) mock.Reply { return mock.Use("read_file", object{"file_path": path}) })
}
