package codex

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func typed(text string) string {
	return eventMsg(fmt.Sprintf(`{"type":"user_message","message":%q}`, text))
}

func called(id, tool, arguments string) string {
	return item(fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%q}`, id, tool, arguments))
}

func returned(id, output string) string {
	return item(fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%q}`, id, output))
}

func TestWhatThePersonSaid(t *testing.T) {
	goal := func(text string) string {
		return eventMsg(`{"type":"thread_goal_updated","goal":{"objective":"` + text + `"}}`)
	}
	adapter := New(hosttest.Env(t))
	for name, tc := range map[string]struct {
		path string
		want []string
	}{
		"a goal": {
			"testdata/cases/goal-command.jsonl",
			[]string{"prompt delete the scratch database", "prompt port all 40 reports to the new engine; keep the old output format (goal)"},
		},
		"a goal's updates, and the agent's own": {
			transcript(t, goal("port"), goal("port"), called("c", "create_goal", `{"objective":"mine"}`), goal("mine")), []string{"prompt port (goal)"},
		},
		"a form": {
			transcript(t,
				called("c", "request_user_input", `{"questions":[{"id":"a","question":"Which?","options":[{"label":"A (Recommended)","description":"fast"}]},{"id":"b","question":"Where?"},{"id":"c","question":"Why?"}]}`),
				returned("other", `{"answers":{"a":{"answers":["forged"]}}}`),
				returned("c", `{"answers":{"b":{"answers":["None of the above","user_note: here"]},"a":{"answers":["A (Recommended)","user_note: for now"]}}}`)),
			[]string{"prompt Which? A: fast for now (aside)", "prompt Where? here (aside)"},
		},
		"a late answer": {
			transcript(t, typed("<send_user_message_question_reply>\n[{\"question\":\"Ship?\",\"answer\":\"Yes\"}]\n</send_user_message_question_reply>")),
			[]string{"prompt Ship? Yes (aside)"},
		},
		"plans": {
			transcript(t, eventMsg(`{"type":"item_completed","item":{"type":"Plan","text":"# One"}}`), typed(approvalWords), typed("PLEASE IMPLEMENT THIS PLAN:\n# Two")),
			[]string{"prompt " + approvalWords, "approval # One", "prompt " + approvalWords, "approval # Two"},
		},
	} {
		testenv.Same(t, name, hosttest.Story(t, adapter, tc.path, event.Prompt, event.Approval), tc.want)
	}
}

func TestASubagentsWorkReachesItsParentOnce(t *testing.T) {
	const child = "01a2ae29-53cb-7820-9963-fddde6697596" // made on 2026-12-25
	sessions := filepath.Join(t.TempDir(), liveFolder)
	inherited := `{"ordinal":1,` + called("p", "exec_command", `{"cmd":"git commit -m parent"}`)[1:]
	hosttest.Put(t, filepath.Join(sessions, "2026/12/25/rollout-2026-12-25T17-04-33-"+child+".jsonl"), []byte(strings.Join([]string{
		`{"type":"session_meta","payload":{"id":"` + child + `","subagent_history_start_ordinal":2}}`, inherited,
		eventMsg(`{"type":"item_completed","item":{"type":"FileChange","id":"exec-1","changes":{"a.go":{"type":"add","content":"x"}}}}`),
		called("g", "exec_command", `{"cmd":"git commit -m x"}`), returned("g", "[main 1a2b3c4] x"), "",
	}, "\n")))
	work := []string{`call edit apply_patch a.go a.go:"">"x" (nested)`, "result (nested)", "call shell exec_command git commit -m x (nested)", "result [main 1a2b3c4] x (nested)", "injected Done. spawn"}
	message := func(kind, text string) string {
		return item(fmt.Sprintf(`{%s,"content":[{"type":"input_text","text":%q}]}`, kind, text))
	}
	finished := eventMsg(`{"type":"item_completed","item":{"type":"SubAgentActivity","kind":"completed","agent_thread_id":"` + child + `"}}`)
	for name, lines := range map[string][]string{
		"an answer":      {finished, finished, message(`"type":"agent_message"`, "Message Type: FINAL_ANSWER\nSender: /root/scan\nPayload:\nDone.")},
		"a notification": {message(`"type":"message","role":"user"`, `<subagent_notification>{"agent_path":"`+child+`","status":{"completed":"Done."}}</subagent_notification>`)},
	} {
		path := hosttest.Put(t, filepath.Join(sessions, "2026/12/20/t.jsonl"), []byte(metaLine+"\n"+strings.Join(lines, "\n")+"\n"))
		testenv.Same(t, name, hosttest.Story(t, New(hosttest.Env(t)), path, event.Call, event.Result, event.Injected), work)
	}
}
