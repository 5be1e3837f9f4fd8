// Package pi drives the real pi coding agent against the mock model.
package pi

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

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
	// File is the transcript of the open session, or of the one to open next.
	File string

	rig, owner *rig.Rig
	model      *mock.Server
	process    *rig.Process
	read       int // how much of the process's output has been taken
	id         string
	told       []string
	running    bool
}

// New sets one package's pi up to use a mock of its own. After it, any `pi`
// command run in the rig is that one, and reaches that mock.
func New(r *rig.Rig, pkg string) *Host {
	h := &Host{rig: r, owner: r, model: mock.New(r.T)}
	r.Env["PATH"] = filepath.Join(rig.PackageDir(pkg), "node_modules", ".bin") + string(filepath.ListSeparator) + r.Env["PATH"]
	r.Env["PI_OFFLINE"] = "1"
	r.Write(r.InHome(".pi/agent/models.json"), fmt.Sprintf(`{"providers":{"mock":{"baseUrl":%q,"api":"anthropic-messages","apiKey":"dummy",`+
		`"models":[{"id":"mock-1","input":["text","image"],"contextWindow":%d,"maxTokens":2000}]}}}`, h.model.URL, scenario.Window))
	r.Write(r.InHome(".pi/agent/settings.json"), fmt.Sprintf(`{"defaultProvider":"mock","defaultModel":"mock-1",`+
		`"compaction":{"reserveTokens":%d,"keepRecentTokens":200}}`, scenario.Window-scenario.CompactsAt))
	return h
}

// Model is the mock that the host talks to.
func (h *Host) Model() *mock.Server { return h.model }

// Settings lists what init may change.
func (h *Host) Settings() []string {
	dir := h.rig.InHome(".pi/agent")
	return []string{dir + "/settings.json", dir + "/mcp.json", dir + "/extensions", dir + "/skills"}
}

// Install sets ctxkeel up for the processes that start from now on.
func (h *Host) Install() {
	h.rig.T.Helper()
	h.rig.Ctxkeel("init", "pi", "--yes")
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
	if h.rig, h.File, h.told = r, "", nil; h.process != nil {
		h.command(object{"type": "new_session"})
	}
}

// Restart ends the process. The next prompt opens File in a new one.
func (h *Host) Restart() {
	h.rig.T.Helper()
	if h.process != nil {
		h.process.Wait()
		h.process = nil
	}
}

// Say types a prompt, or /compact, and waits until the host is idle again.
func (h *Host) Say(prompt string) {
	h.rig.T.Helper()
	if prompt == "/compact" {
		h.command(object{"type": "compact"})
	} else {
		h.command(object{"type": "prompt", "message": prompt})
	}
	// Old versions announce no final end, and may follow a run with a compaction and a retry.
	h.rig.Await(fmt.Sprintf("the answer to %.60q", prompt), func() bool {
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
	h.rig.T.Helper()
	if h.process == nil {
		args := []string{"--mode", "rpc"}
		if h.File != "" {
			args = append(args, "--session", h.File)
		}
		h.process, h.read = h.owner.Start("pi", args...), 0
	}
	if err := json.NewEncoder(h.process.Stdin).Encode(command); err != nil {
		h.rig.T.Fatalf("send a command: %v\n%s", err, h.process.Stderr())
	}
	h.rig.Await(fmt.Sprint("the response to ", command["type"]), func() bool {
		exited := h.process.Exited()
		for line := range strings.Lines(h.process.Stdout()[h.read:]) {
			if !strings.HasSuffix(line, "\n") {
				break
			}
			if h.read += len(line); h.note(line, &response) {
				return true
			}
		}
		if exited {
			h.rig.T.Fatalf("pi exited:\n%s", h.process.Stderr())
		}
		return false
	})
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
		h.rig.T.Errorf("the extension failed: %s", line)
	case "extension_ui_request":
		if event.Method == "notify" {
			h.told = append(h.told, fmt.Sprint(event.Message))
		}
	}
	return event.Type == "response"
}

// Compact reports a full context, with a reply long enough to be all that the host keeps.
func (h *Host) Compact() {
	h.rig.T.Helper()
	h.model.Queue(mock.Reply{Text: scenario.Filler("plan", 2000), Tokens: scenario.CompactsAt + 500})
	h.Say("keep going")
}

// Read is the reply that reads a file.
func (*Host) Read(path string) mock.Reply { return mock.Use("read", object{"path": path}) }

// Flood writes 20 logs of 48 KB, and returns the reply that reads them all at once.
func (h *Host) Flood() mock.Reply { return h.ReadLogs(20) }

// ReadLogs writes logs just short of where the host cuts a result, and returns the reply that reads them.
func (h *Host) ReadLogs(count int) mock.Reply {
	return scenario.ReadLogs(h.rig, count, 48_000, h.Read)
}
