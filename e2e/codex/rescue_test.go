package codex_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/codex"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestStuckOn413IsRescued(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"paginated", "legacy"} {
		t.Run(format, func(t *testing.T) { rescueFrom413(t, format) })
	}
}

func rescueFrom413(t *testing.T, format string) {
	r, h := scenario.Bare(t, direct)
	h.Resume("")
	h.Open("thread/start", object{"cwd": r.Project, "historyMode": format})
	h.Model().Limit(func(l *mock.Limits) { l.Bytes = 300_000 })
	h.Say(scenario.Task)
	h.Open("thread/fork", object{"threadId": h.Session}) // so that the copy needs an earlier file
	h.Say(scenario.RuleA)
	if !h.Ask("read all the logs", h.ReadLogs(16, 30_000)).Failed || !h.Ask("hello?").Failed || !h.CompactNow().Failed {
		t.Fatal("the host found its own way out")
	}
	h.Close()
	stuck := r.Status(h.Session)
	if stuck.Stuck != "bytes" {
		t.Fatalf("status = %+v, want stuck on bytes", stuck)
	}

	before := r.Read(stuck.Path)
	var rescued struct{ ID, Path string }
	r.JSON(&rescued, "rescue", stuck.ID)
	if r.Read(stuck.Path) != before {
		t.Error("the original changed")
	}
	if got := r.Status(rescued.Path); got.ID != rescued.ID || got.ID == stuck.ID || got.Stuck != "" {
		t.Errorf("the copy's status = %+v, want id %s and not stuck", got, rescued.ID)
	}

	log := h.Model().During(func() { r.Must("codex", "exec", "--skip-git-repo-check", "resume", rescued.ID, "where were we?") })
	if len(log.Refused()) > 0 {
		t.Fatal("the copy is stuck too")
	}
	scenario.Want(t, "the resumed request", log.Last().Text, scenario.Task, scenario.RuleA, "where were we?")
	if got := r.Status(rescued.ID); got.Path != rescued.Path || got.Counts.Prompts != stuck.Counts.Prompts+1 {
		t.Errorf("after the resume, status = %+v", got)
	}
}

func TestRescueRestoresATaskThatWasCompactedAway(t *testing.T) {
	r, h := scenario.Bare(t, direct)
	h.Say(scenario.Task)
	h.Compact()
	if strings.Contains(h.Ask("go on").Requests.Of(mock.Main).Last().Text, scenario.Task) {
		t.Fatal("the task outlived the compaction")
	}
	h.Model().Limit(func(l *mock.Limits) { l.Bytes = 300_000 })
	if !h.Ask("read all the logs", h.ReadLogs(16, 30_000)).Failed || !h.Ask("hello?").Failed {
		t.Fatal("the host found its own way out")
	}
	h.Close()

	var rescued struct{ ID string }
	r.JSON(&rescued, "rescue", h.Session)
	log := h.Model().During(func() { r.Must("codex", "exec", "--skip-git-repo-check", "resume", rescued.ID, "where were we?") })
	scenario.Want(t, "the resumed request", log.Last().Text, scenario.Ours, scenario.Task)
}

func TestHandoffFromClaudeCode(t *testing.T) {
	r, h := scenario.Bare(t, direct)
	const decision = "We decided to use the quokka queue because it retries by itself."
	from := claude.New(r)
	from.Ask(scenario.Task, mock.Reply{Text: decision})
	from.Say(scenario.RuleA)
	from.Say(`next, wire up "the worker" and don't touch $HOME or ` + "`pwd`")
	from.Close()

	command := scenario.HandoffCommand(r, from.Session, "codex", "codex -- ")
	// The shared server would outlive the test.
	term := r.Terminal(strings.Replace(command, "codex -- ", "codex --no-daemon -- ", 1))
	term.Await("Use existing model") // a question of the first launch
	term.Press("Down", "Enter")
	r.Await("Codex's first request", func() bool { return len(h.Model().Requests().Of(mock.Main)) > 0 })
	scenario.Want(t, "the first request", h.Model().Requests().Of(mock.Main)[0].Text,
		scenario.Task, scenario.RuleA, "retries by itself", `wire up "the worker" and don't touch $HOME or `+"`pwd`")
}

func TestEveryKindOfCopyResumes(t *testing.T) {
	t.Parallel()
	scenario.RunRescues(t, func(r *rig.Rig) scenario.Patient {
		h := codex.New(r, codex.DirectModel)
		return scenario.Patient{
			Driver:    h,
			Read:      func(path string) mock.Reply { return codex.Shell("cat " + path) },
			View:      func(path string) mock.Reply { return mock.Use("view_image", object{"path": path}) },
			Leave:     func() string { h.Close(); return r.Status(h.Session).Path },
			Open:      func(id, _ string) { h.Resume(id) },
			Reasoning: `"type":"message",("id":"[^"]*",)?"role":"assistant","content":\[[^\]]*` + scenario.Thought + `[^\]]*\]`,
			Signed:    `"type":"reasoning","summary":[],"encrypted_content":"BADSIG"`,
		}
	}, "surrogate") // Codex's strings cannot hold one
}
