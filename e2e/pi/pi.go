// Package pi drives the real pi coding agent against the mock model.
package pi

import (
	"encoding/json"
	"fmt"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// The versions under test, for [rig.Main]: the current package, and the last under its old name.
const (
	Package    = "@earendil-works/pi-coding-agent@1.11.0"
	OldPackage = "@mariozechner/pi-coding-agent@0.73.1"
)

type object = map[string]any

// A Host is pi in one rig, with at most one session open. It implements [scenario.PluginDriver].
type Host struct {
	scenario.Base
	// File is the transcript of the open session, or of the one to open next.
	File string

	owner   *rig.Rig // which outlives a subtest, and so starts the host
	process *rig.Process
	id      string
	told    []string
	running bool
}

// New sets one package's pi up to use a mock of its own. After it, any `pi`
// command run in the rig is that one, and reaches that mock.
func New(r *rig.Rig, pkg string) *Host {
	h := &Host{owner: r, Base: scenario.NewBase(r, "pi")}
	r.Prefer(pkg)
	r.Env["PI_OFFLINE"] = "1"
	r.Write(r.InHome(".pi/agent/models.json"), fmt.Sprintf(`{"providers":{"mock":{"baseUrl":%q,"api":"anthropic-messages","apiKey":"dummy",`+
		`"models":[{"id":"mock-1","input":["text","image"],"contextWindow":%d,"maxTokens":2000}]}}}`, h.Model().URL, scenario.Window))
	r.Write(r.InHome(".pi/agent/settings.json"), fmt.Sprintf(`{"defaultProvider":"mock","defaultModel":"mock-1",`+
		`"compaction":{"reserveTokens":%d,"keepRecentTokens":200}}`, scenario.Window-scenario.CompactsAt))
	return h
}

// Settings lists what init may change.
func (h *Host) Settings() []string {
	dir := h.Rig.InHome(".pi/agent")
	return []string{dir + "/settings.json", dir + "/mcp.json", dir + "/extensions", dir + "/skills"}
}

// Session is the id of the open session.
func (h *Host) Session() string { return h.id }

// Told lists the notices shown in this session.
func (h *Host) Told() []string { return h.told }

// OwnTool is the model's name for one of ctxkeel's tools.
func (*Host) OwnTool(name string) string { return name }

// Fresh moves to a new session, and reports to r from now on.
func (h *Host) Fresh(r *rig.Rig) {
	r.T.Helper()
	if h.Rig, h.File, h.told = r, "", nil; h.process != nil {
		h.command(object{"type": "new_session"})
	}
}

// Restart ends the process. The next prompt opens File in a new one.
func (h *Host) Restart() {
	h.Rig.T.Helper()
	if h.process != nil {
		h.process.Wait()
		h.process = nil
	}
}

// Say types a prompt, or /compact, and waits until the host is idle again.
func (h *Host) Say(prompt string) {
	h.Rig.T.Helper()
	if prompt == "/compact" {
		h.command(object{"type": "compact"})
	} else {
		h.command(object{"type": "prompt", "message": prompt})
	}
	// Old versions announce no final end, and may follow a run with a compaction and a retry.
	h.Rig.Await(fmt.Sprintf("the answer to %.60q", prompt), func() bool {
		wasRunning := h.running
		state := h.command(object{"type": "get_state"})
		h.id, h.File = state.SessionID, state.SessionFile
		return !wasRunning && !h.running && !state.IsStreaming && !state.IsCompacting
	})
}

type state struct {
	SessionID, SessionFile    string
	IsStreaming, IsCompacting bool
}

// command sends a command and waits for its response, noting the events on the way.
func (h *Host) command(command object) (response state) {
	h.Rig.T.Helper()
	if h.process == nil {
		args := []string{"--mode", "rpc"}
		if h.File != "" {
			args = append(args, "--session", h.File)
		}
		h.process = h.owner.Start("pi", args...)
	}
	h.Rig.Send(h.process, command)
	h.Rig.AwaitLine(h.process, fmt.Sprint("the response to ", command["type"]), func(line string) bool { return h.note(line, &response) })
	return response
}

// note takes in one line of output, and reports whether it is a response.
func (h *Host) note(line string, response *state) bool {
	event := struct {
		Type, Method string
		Message      any
		WillRetry    bool
		Data         *state
	}{Data: response}
	_ = json.Unmarshal([]byte(line), &event) // other commands' data has other shapes
	switch event.Type {
	case "agent_start", "compaction_start":
		h.running = true
	case "agent_end", "compaction_end":
		h.running = event.WillRetry
	case "agent_settled":
		h.running = false
	case "extension_error":
		h.Rig.T.Errorf("the extension failed: %s", line)
	case "extension_ui_request":
		if event.Method == "notify" {
			h.told = append(h.told, fmt.Sprint(event.Message))
		}
	}
	return event.Type == "response"
}

// Compact reports a full context, with a reply long enough to be all that the host keeps.
func (h *Host) Compact() {
	h.Rig.T.Helper()
	h.Model().Queue(mock.Reply{Text: scenario.Filler("plan", 2000), Tokens: scenario.CompactsAt + 500})
	h.Say("keep going")
}

// Read is the reply that reads a file.
func (*Host) Read(path string) mock.Reply { return mock.Use("read", object{"path": path}) }

// Flood writes 20 logs of 48 KB, and returns the reply that reads them all at once.
func (h *Host) Flood() mock.Reply { return h.ReadLogs(20) }

// ReadLogs writes logs just short of where the host cuts a result, and returns the reply that reads them.
func (h *Host) ReadLogs(count int) mock.Reply {
	return scenario.ReadLogs(h.Rig, count, 48_000, h.Read)
}
