// Package claude drives the real Claude Code against the mock model.
package claude

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Package is the version under test, for [rig.Main].
const Package = "@anthropic-ai/claude-code@2.1.358"

// CompactsAt is where the host compacts the 200,000-token model that it is set to use.
const CompactsAt = 167_000

const apiKey = "sk-ant-dummy-key-for-the-mock-model"

// The user's settings before init, indented as a person might.
const settings = `{
    "model": "claude-sonnet-4-6",
    "permissions": {
        "allow": ["Bash", "Read", "Edit", "Write", "Agent", "mcp__ctxkeel", "mcp__logs"]
    }
}
`

type object = map[string]any

// A Host is Claude Code in one rig, with at most one session open. It
// implements [scenario.Driver].
type Host struct {
	scenario.Base
	// Session is the id of the open session, or of the last one.
	Session string
	// Answer, if set before a session opens, is what the person picks in the host's question form.
	Answer string

	process *rig.Process
}

// New sets Claude Code up to use a mock of its own. After it, any `claude`
// command run in the rig reaches that mock.
func New(r *rig.Rig) *Host {
	h := &Host{Base: scenario.NewBase(r, "claude-code")}
	r.Env["ANTHROPIC_API_KEY"] = apiKey
	r.Env["ANTHROPIC_BASE_URL"] = h.Model().URL
	r.Env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	r.Env["CLAUDE_CODE_TMPDIR"] = r.Env["TMPDIR"]
	r.Write(r.InHome(".claude/settings.json"), settings)
	// What a user has after answering the questions of the first run.
	r.Write(r.InHome(".claude.json"), fmt.Sprintf(`{"hasCompletedOnboarding":true,"theme":"dark",`+
		`"customApiKeyResponses":{"approved":[%q],"rejected":[]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
		apiKey[len(apiKey)-20:], r.Project))
	return h
}

// Settings lists what init may change. It closes the session, because a running host writes there too.
func (h *Host) Settings() []string {
	h.Close()
	return []string{h.Rig.InHome(".claude/settings.json"), h.Rig.InHome(".claude.json"), h.Rig.InHome(".claude/skills")}
}

// Start closes the open session and opens a new one.
func (h *Host) Start(flags ...string) {
	h.Rig.T.Helper()
	h.open("--session-id", host.NewID(time.Time{}), flags...)
}

// Resume closes the open session and opens the one with this id.
func (h *Host) Resume(id string) {
	h.Rig.T.Helper()
	h.open("--resume", id)
}

// Fork closes the open session and opens a copy, whose id is known after its first turn.
func (h *Host) Fork() {
	h.Rig.T.Helper()
	h.open("--resume", h.Session, "--fork-session")
}

func (h *Host) open(flag, id string, more ...string) {
	h.Rig.T.Helper()
	h.Close()
	h.Session = id
	args := []string{"-p", flag, id, "--permission-mode", "acceptEdits", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"}
	if h.Answer != "" {
		args = append(args, "--permission-prompt-tool", "stdio")
	}
	h.process = h.Rig.Start("claude", append(args, more...)...)
}

// Close ends the open session, which leaves its transcript complete.
func (h *Host) Close() {
	h.Rig.T.Helper()
	if h.process != nil {
		h.process.Wait()
		h.process = nil
	}
}

// A Turn is what followed from one prompt.
type Turn struct {
	Requests mock.Log
	Result   string // the answer, or the error shown in its place
	Failed   bool
	Output   string // all that the host printed, as JSON lines
}

// Ask types a prompt or a slash command, with the model's replies lined up,
// and waits for the turn to end. It opens a new session if none is open.
func (h *Host) Ask(prompt string, replies ...mock.Reply) Turn {
	h.Rig.T.Helper()
	if h.process == nil {
		h.Start()
	}
	h.Model().Queue(replies...)
	var turn Turn
	requests := h.Model().During(func() {
		h.Rig.Send(h.process, object{"type": "user", "message": object{"role": "user", "content": prompt}})
		h.Rig.AwaitLine(h.process, fmt.Sprintf("the answer to %.60q", prompt), func(line string) bool { return h.ends(&turn, line) })
	})
	turn.Requests = requests
	return turn
}

// ends adds a line of output to turn, and reports whether the turn is over.
func (h *Host) ends(turn *Turn, line string) bool {
	turn.Output += line
	h.fillInForm(line)
	var event struct {
		Type, Result string
		IsError      bool   `json:"is_error"`
		SessionID    string `json:"session_id"`
	}
	if json.Unmarshal([]byte(line), &event) != nil || event.Type != "result" {
		return false
	}
	turn.Result, turn.Failed, h.Session = event.Result, event.IsError, event.SessionID
	return true
}

// Say is Ask, for callers that look only at the mock.
func (h *Host) Say(prompt string) {
	h.Rig.T.Helper()
	h.Ask(prompt)
}

// Compact reports a context so full that the host compacts before its next request.
func (h *Host) Compact() {
	h.Rig.T.Helper()
	h.Ask("keep going", mock.Reply{Tokens: CompactsAt + 1000})
}

// Flood writes 16 logs of 60 KB, and returns the reply that reads them all at once.
func (h *Host) Flood() mock.Reply { return h.ReadLogs(16, 60_000) }

// ReadLogs writes count logs of the given size, and returns the reply that reads them all at once.
func (h *Host) ReadLogs(count, size int) mock.Reply {
	return scenario.ReadLogs(h.Rig, count, size, func(path string) mock.Reply { return mock.Use("Read", object{"file_path": path}) })
}

// fillInForm gives Answer to every question, if line asks for that.
func (h *Host) fillInForm(line string) {
	var asked struct {
		ID      string `json:"request_id"`
		Request struct {
			Subtype string
			Input   struct{ Questions []object }
		}
	}
	if json.Unmarshal([]byte(line), &asked) != nil || asked.Request.Subtype != "can_use_tool" {
		return
	}
	answers := object{}
	for _, question := range asked.Request.Input.Questions {
		answers[fmt.Sprint(question["question"])] = h.Answer
	}
	allow := object{"behavior": "allow", "updatedInput": object{"questions": asked.Request.Input.Questions, "answers": answers}}
	h.Rig.Send(h.process, object{"type": "control_response", "response": object{"subtype": "success", "request_id": asked.ID, "response": allow}})
}
