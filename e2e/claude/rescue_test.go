package claude_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestEveryKindOfCopyResumes(t *testing.T) {
	t.Parallel()
	scenario.RunRescues(t, func(r *rig.Rig) scenario.Patient {
		h := claude.New(r)
		read := func(path string) mock.Reply { return mock.Use("Read", object{"file_path": path}) }
		return scenario.Patient{
			Driver: h, Read: read, View: read,
			Leave: func() string { return transcript(r, h) }, Open: func(id, _ string) { h.Resume(id) },
			Reasoning: `\{[^{}]*"` + scenario.Thought + `"[^{}]*\}`, Signed: `{"type":"thinking","thinking":"hm","signature":"BADSIG"}`,
		}
	})
}

func TestAStuckSubagentIsHandedOff(t *testing.T) {
	r, h := scenario.Bare(t, claude.New)
	const task = mock.SubAgentMark + " count the quokkas"
	read := h.ReadLogs(2, logSize)
	h.Model().Script(func(request mock.Request) mock.Reply {
		switch {
		case request.Kind == mock.Main:
			return mock.Reply{}
		case request.Kind == mock.SubAgent && !request.Has("worker-0"):
			return read
		}
		return mock.Reply{Error: &mock.Refusal{Status: http.StatusBadRequest, Message: "payload exceeds gateway policy"}}
	})
	h.Ask(scenario.Task, mock.Use("Agent", object{"description": "Count", "prompt": task, "run_in_background": false}))
	children, _ := filepath.Glob(strings.TrimSuffix(transcript(r, h), ".jsonl") + "/subagents/*.jsonl")
	if len(children) != 1 {
		t.Fatalf("the sub-agents are %q", children)
	}
	var rescued struct{ Method, Command string }
	if r.JSON(&rescued, "rescue", children[0]); rescued.Method != "handoff" {
		t.Fatalf("rescued %+v", rescued)
	}
	h.Model().Script(nil)
	log := h.Model().During(func() { r.Must("sh", "-c", rescued.Command+" --print </dev/null") })
	scenario.Want(t, "the new session's request", log.Last().Text, "count the quokkas")
}

func TestAModelThatTheHostDoesNotKnowIsGuarded(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	h.Say("/model glm-5")
	turn := overflows()[0].run(h)
	if last := lastRequest(t, turn); turn.Failed || last.Model != "glm-5" || len(turn.Requests.Refused()) > 0 {
		t.Errorf("with %s: %s\n%v", last.Model, turn.Result, turn.Requests)
	}
}
