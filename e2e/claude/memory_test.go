package claude_test

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestNewSessionResumesWrittenState(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	h.Say(scenario.Task)
	useOurs(t, h, "session_state_write", object{
		"project": "billing", "task": "port the export", "status": "active",
		"last_action": "wrote the consumer", "next_steps": []string{"wire the retries", "drop the cron entry"},
	})

	h.Start()
	scenario.Want(t, "the new session's first request", lastRequest(t, h.Ask("where were we?")).Text,
		"[Resume] Project: billing | Task: port the export | Status: active | Next: wire the retries; drop the cron entry")
	scenario.Want(t, "the state", useOurs(t, h, "session_state_read", object{}), "wrote the consumer")

	useOurs(t, h, "session_state_write", object{"status": "done"})
	h.Start()
	scenario.WantNone(t, "a request after the task is done", lastRequest(t, h.Ask("hello")).Text, scenario.Ours, "port the export")
}

func TestRecallReachesPastCompactions(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	const fact = "The staging ledger listens on port 48213."
	h.Say(scenario.Task)
	use(t, h, "Read", object{"file_path": r.Write("hosts.txt", scenario.Filler("hosts", 5000)+"\n"+fact)})
	for range 2 {
		h.Say("go on")
		h.Compact()
		h.Say("go on")
	}
	log := h.Model().Requests()
	if len(log.Of(mock.Summary)) != 2 || log.Last().Has("48213") {
		t.Fatal("want two compactions that lose the fact")
	}
	scenario.Want(t, "the recall", useOurs(t, h, "ctxkeel_recall", object{"query": "staging ledger port"}), fact)
}

// The host tells an MCP server its session once, and not again after /clear.
func TestToolsFollowTheSessionAfterClear(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	h.Say(scenario.Task)
	h.Say("/clear")
	const task = "Rename the billing package."
	h.Say(task)
	handoff := useOurs(t, h, "ctxkeel_handoff", object{})
	scenario.Want(t, "the handoff", handoff, task)
	scenario.WantNone(t, "the handoff", handoff, scenario.Task)
}

func TestRememberedRuleReachesANewSession(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	const rule = "Deploy only from the release branch."
	r.Ctxkeel("remember", "--kind", "rule", rule)
	scenario.Want(t, "the first request", lastRequest(t, h.Ask(scenario.Task)).Text, rule)
	h.Say("go on")
	h.Say("/compact")
	scenario.Want(t, "the request after a compaction", lastRequest(t, h.Ask("go on")).Text, rule)
}

func TestPinnedRuleReachesANewSession(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	const rule = "never deploy on Fridays"
	h.Say(scenario.Task)
	h.Say("pin: " + rule)
	h.Start()
	request := lastRequest(t, h.Ask("hello"))
	scenario.Want(t, "the new session's request", request.Text, rule)
	scenario.WantNone(t, "the new session's request", request.Text, scenario.Task)
}
