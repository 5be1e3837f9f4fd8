// Package opencode drives the real OpenCode against the mock model, through the
// server that its own terminal interface talks to.
package opencode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// The versions under test, for [rig.Main]. Both install a command named opencode.
const (
	Package   = "opencode-ai@1.19.5"
	PackageV2 = "@opencode/cli@2.2.5"
)

// The user's settings before init.
const settings = `{
  "$schema": "https://opencode.ai/config.json",
  // The local model, until the keys arrive.
  "model": "mock/mock-1",
  "permission": {"*": "allow", "edit": {"*": "allow", "*secret*": "ask"}},
  "compaction": {"reserved": %d},
  "command": {"fix": {"template": "Fix this, and never touch the tests: $ARGUMENTS"}},
  "provider": {"mock": {
    "npm": "@ai-sdk/anthropic",
    "options": {"baseURL": "%s/v1", "apiKey": "dummy"},
    "models": {"mock-1": {"limit": {"context": %d, "output": %d}, "modalities": {"input": ["text", "image"], "output": ["text"]}}}
  }},
}
`

type object = map[string]any

// A Host is OpenCode in one rig, with at most one session open. It implements [scenario.PluginDriver].
type Host struct {
	scenario.Base
	// V2 says that the host is OpenCode 2.
	V2 bool

	owner   *rig.Rig // which outlives a subtest, and so starts the host
	running *server
	id      string
	notices notices
}

// New sets a version of OpenCode up to use a mock of its own. After it, any `opencode`
// command run in the rig is that version, and reaches that mock.
func New(r *rig.Rig, pkg string) *Host {
	h := &Host{owner: r, Base: scenario.NewBase(r, "opencode", model{})}
	h.Upgrade(pkg)
	r.Env["OPENCODE_PASSWORD"] = password
	for _, feature := range []string{"MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS"} {
		r.Env["OPENCODE_DISABLE_"+feature] = "1"
	}
	r.Env["npm_config_offline"] = "true"
	// Before it loads any plugin, the host installs this package unless it seems to be there.
	r.Write(r.InHome(".config/opencode/node_modules/.keep"), "")
	r.Write(r.InHome(".config/opencode/package-lock.json"), `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)
	h.Reserve(scenario.Window - scenario.CompactsAt)
	return h
}

// Upgrade puts a version first on the PATH, for the processes that start from now on.
func (h *Host) Upgrade(pkg string) {
	h.V2 = pkg == PackageV2
	h.Rig.Prefer(pkg)
}

// Reserve writes the user's settings, in which OpenCode 2 compacts this far below the window.
func (h *Host) Reserve(tokens int) {
	h.Rig.Write(h.Settings()[0], fmt.Sprintf(settings, tokens, h.Model().URL, scenario.Window, scenario.Window-scenario.CompactsAt))
}

// Settings lists what init may change.
func (h *Host) Settings() []string {
	dir := h.Rig.InHome(".config/opencode")
	return []string{dir + "/opencode.jsonc", dir + "/opencode.json", dir + "/plugins", dir + "/skills"}
}

// Session is the id of the open session.
func (h *Host) Session() string { return h.id }

// Open moves to the session with this id.
func (h *Host) Open(id string) { h.id = id }

// OwnTool is the model's name for one of ctxkeel's tools.
func (*Host) OwnTool(name string) string { return name }

// Fresh moves to a new session, and reports to r from now on.
func (h *Host) Fresh(r *rig.Rig) {
	h.Rig, h.id = r, ""
	h.notices.mu.Lock()
	defer h.notices.mu.Unlock()
	h.notices.told = nil
}

// Told lists the notices shown in this session.
func (h *Host) Told() []string {
	h.Rig.T.Helper()
	// Events arrive in order, so once the one for a new session has, all have.
	last := h.create()
	var told []string
	h.Rig.Await("the notices", func() bool {
		h.notices.mu.Lock()
		defer h.notices.mu.Unlock()
		told = slices.Clone(h.notices.told)
		return slices.Contains(h.notices.created, last)
	})
	return told
}

// Restart ends the process. The next prompt goes to the same session in a new one.
func (h *Host) Restart() {
	if h.running != nil {
		h.running.process.Kill()
		h.running = nil
	}
}

// server gives the running host, which it starts if need be.
func (h *Host) server() *server {
	h.Rig.T.Helper()
	if h.running == nil {
		h.running = &server{rig: h.Rig}
		h.running.start(h.owner, h.V2)
		go h.notices.collect(h.running.send(h.owner.T.Context(), http.MethodGet, "/event", nil))
	}
	h.running.rig = h.Rig
	return h.running
}

func (h *Host) create() string {
	h.Rig.T.Helper()
	var created struct {
		ID   string
		Data struct{ ID string }
	}
	body := object{}
	if h.V2 {
		body["location"] = object{"directory": h.Rig.Project}
	}
	if answer := h.server().post("/session", body); json.Unmarshal(answer, &created) != nil || created.ID+created.Data.ID == "" {
		h.Rig.T.Fatalf("start a session: %s", answer)
	}
	return created.ID + created.Data.ID
}

// Say types a prompt or a slash command, and waits for the turn to end.
func (h *Host) Say(prompt string) {
	h.Rig.T.Helper()
	h.submit(prompt, "/message")
	if h.V2 {
		h.server().post("/experimental/session/"+h.id+"/wait", object{})
	}
}

// Begin types a prompt, and does not wait.
func (h *Host) Begin(prompt string) { h.submit(prompt, "/prompt_async") }

// submit sends a line. OpenCode 1 takes a prompt by the given route.
func (h *Host) submit(prompt, route string) {
	h.Rig.T.Helper()
	if h.id == "" {
		h.id = h.create()
	}
	api := h.server()
	line, slash := strings.CutPrefix(prompt, "/")
	command, arguments, _ := strings.Cut(line, " ")
	switch session := "/session/" + h.id; {
	case h.V2 && prompt == "/compact":
		api.post(session+"/compact", object{})
	case h.V2 && slash:
		api.post(session+"/command", object{"name": command, "text": arguments})
	case h.V2:
		api.post(session+"/prompt", object{"text": prompt})
	case prompt == "/compact":
		api.post(session+"/summarize", object{"providerID": "mock", "modelID": "mock-1"})
	case slash:
		api.post(session+"/command", object{"command": command, "arguments": arguments})
	default:
		api.post(session+route, object{"parts": []object{{"type": "text", "text": prompt}}})
	}
}

// Converse types a prompt, picks an answer to the agent's question, and then refuses its next call, with a reason.
func (h *Host) Converse(prompt, answer, reason string) {
	h.Rig.T.Helper()
	api, session := h.server(), "/session/"+h.id
	if h.Begin(prompt); h.V2 {
		api.post(api.pending(session+"/form")+"/reply", object{"answer": object{"q0": answer}})
		api.post(api.pending(session+"/permission")+"/reply", object{"decision": "reject", "message": reason})
		return
	}
	api.post(api.pending("/question")+"/reply", object{"answers": [][]string{{answer}}})
	api.post(api.pending("/permission")+"/reply", object{"reply": "reject", "message": reason})
}

// Import has OpenCode 2 copy what version 1 stored, and waits for the open session.
func (h *Host) Import() {
	h.Rig.T.Helper()
	h.Rig.Await("the migration", func() bool {
		return bytes.Contains(h.server().call(http.MethodGet, "/session/"+h.id, nil), []byte(`"projectID"`))
	})
}

// Compact reports a full context inside a tool loop, which the host compacts and then carries on with.
func (h *Host) Compact() {
	h.Rig.T.Helper()
	h.Model().Queue(scenario.Bash("true", scenario.CompactsAt+500))
	h.Say("keep going")
}

// Read is the reply that reads a file.
func (h *Host) Read(path string) mock.Reply { return h.OnFile("read", path, object{}) }

// OnFile is the reply that calls a tool on a file, with further arguments.
func (h *Host) OnFile(tool, path string, arguments object) mock.Reply {
	if h.V2 {
		arguments["path"] = path
	} else {
		arguments["filePath"] = path
	}
	return mock.Use(tool, arguments)
}

// Delegate is the reply that starts a sub-agent.
func (h *Host) Delegate() mock.Reply {
	if h.V2 {
		return mock.Use("subagent", object{"description": "Do it", "agent": "general", "prompt": mock.SubAgentMark})
	}
	return mock.Use("task", object{"description": "Do it", "subagent_type": "general", "prompt": mock.SubAgentMark})
}

// Command gives a command line of the host's that leaves no service running.
func (h *Host) Command(line string) string {
	if h.V2 {
		return strings.NewReplacer("opencode session import", "opencode session import --standalone", "opencode --", "opencode --standalone --").Replace(line)
	}
	return line
}

// Flood writes logs of 45 KB, and returns the reply that reads them all at once.
// OpenCode 2 sees too many tokens coming, so there it is a gateway's limit on bytes that they pass.
func (h *Host) Flood() mock.Reply {
	if !h.V2 {
		return h.ReadLogs(20)
	}
	h.Gateway(300_000)
	return h.ReadLogs(10)
}

// ReadLogs writes logs just short of where the host cuts a result, and returns the reply that reads them.
func (h *Host) ReadLogs(count int) mock.Reply {
	return scenario.ReadLogs(h.Rig, count, 45_000, h.Read)
}
