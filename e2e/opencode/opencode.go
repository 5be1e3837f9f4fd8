// Package opencode drives the real OpenCode against the mock model, through the
// server that its own terminal interface talks to.
package opencode

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// Package is the version under test, for [rig.Main].
const Package = "opencode-ai@1.19.5"

// The user's settings before init.
const settings = `{
  "$schema": "https://opencode.ai/config.json",
  // The local model, until the keys arrive.
  "model": "mock/mock-1",
  "permission": "allow",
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
	rig, owner *rig.Rig
	model      *mock.Server
	server     *rig.Process
	url, id    string

	mu   sync.Mutex
	told []string
}

// New sets OpenCode up to use a mock of its own. After it, any `opencode` command
// run in the rig reaches that mock.
func New(r *rig.Rig) *Host {
	h := &Host{rig: r, owner: r, model: mock.New(r.T)}
	for _, feature := range []string{"MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"} {
		r.Env["OPENCODE_DISABLE_"+feature] = "1"
	}
	r.Env["npm_config_offline"] = "true"
	// Before it loads any plugin, the host installs this package unless it seems to be there.
	r.Write(r.InHome(".config/opencode/node_modules/.keep"), "")
	r.Write(r.InHome(".config/opencode/package-lock.json"), `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)
	r.Write(h.Settings()[0], fmt.Sprintf(settings, h.model.URL, scenario.Window, scenario.Window-scenario.CompactsAt))
	return h
}

// Model is the mock that the host talks to.
func (h *Host) Model() *mock.Server { return h.model }

// Settings lists what init may change.
func (h *Host) Settings() []string {
	dir := h.rig.InHome(".config/opencode")
	return []string{dir + "/opencode.jsonc", dir + "/opencode.json", dir + "/plugins", dir + "/skills"}
}

// Install sets ctxkeel up for the processes that start from now on.
func (h *Host) Install() {
	h.rig.T.Helper()
	h.rig.Ctxkeel("init", "opencode", "--yes")
}

// Session is the id of the open session.
func (h *Host) Session() string { return h.id }

// OwnTool is the model's name for one of ctxkeel's tools.
func (*Host) OwnTool(name string) string { return "ctxkeel_" + name }

// Fresh moves to a new session, and reports to r from now on.
func (h *Host) Fresh(r *rig.Rig) {
	h.rig, h.id = r, ""
	h.mu.Lock()
	defer h.mu.Unlock()
	h.told = nil
}

// Told lists the notices shown in this session.
func (h *Host) Told() []string {
	h.rig.T.Helper()
	// Notices arrive in order, so once this one has, all have.
	const last = "end of the notices"
	h.post("/tui/show-toast", object{"message": last, "variant": "info"})
	var told []string
	h.rig.Await("the notices", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		arrived := slices.Contains(h.told, last)
		h.told = slices.DeleteFunc(h.told, func(text string) bool { return text == last })
		told = slices.Clone(h.told)
		return arrived
	})
	return told
}

// Restart ends the process. The next prompt goes to the same session in a new one.
func (h *Host) Restart() {
	if h.server != nil {
		h.server.Kill()
		h.server = nil
	}
}

// Say types a prompt or a slash command, and waits for the turn to end.
func (h *Host) Say(prompt string) {
	h.rig.T.Helper()
	if h.id == "" {
		var created struct{ ID string }
		if answer := h.post("/session", object{}); json.Unmarshal(answer, &created) != nil || created.ID == "" {
			h.rig.T.Fatalf("start a session: %s", answer)
		}
		h.id = created.ID
	}
	switch command, slash := strings.CutPrefix(prompt, "/"); {
	case prompt == "/compact":
		h.post("/session/"+h.id+"/summarize", object{"providerID": "mock", "modelID": "mock-1"})
	case slash:
		h.post("/session/"+h.id+"/command", object{"command": command, "arguments": ""})
	default:
		h.post("/session/"+h.id+"/message", object{"parts": []object{{"type": "text", "text": prompt}}})
	}
}

// post gives the answer whatever its status, since a refused prompt is an error to the host.
func (h *Host) post(path string, body object) []byte {
	h.rig.T.Helper()
	if h.server == nil {
		h.start()
	}
	ctx, cancel := context.WithTimeout(h.rig.T.Context(), h.rig.Timeout)
	defer cancel()
	encoded, _ := json.Marshal(body) // strings only
	response := h.send(ctx, http.MethodPost, path, encoded)
	defer response.Close()
	answer, err := io.ReadAll(response)
	if err != nil {
		h.rig.T.Fatalf("read %s: %v", path, err)
	}
	return answer
}

func (h *Host) send(ctx context.Context, method, path string, body []byte) io.ReadCloser {
	h.rig.T.Helper()
	request, err := http.NewRequestWithContext(ctx, method, h.url+path, bytes.NewReader(body))
	if err != nil {
		h.rig.T.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		h.rig.T.Fatalf("%v\n%s", err, h.server.Stderr())
	}
	return response.Body
}

func (h *Host) start() {
	h.rig.T.Helper()
	h.server = h.owner.Start("opencode", "serve", "--hostname", "127.0.0.1", "--port", "0")
	h.rig.Await("the server", func() bool {
		if h.server.Exited() {
			h.rig.T.Fatalf("opencode exited:\n%s", h.server.Stderr())
		}
		_, rest, _ := strings.Cut(h.server.Stdout(), "listening on ")
		var whole bool
		h.url, _, whole = strings.Cut(rest, "\n")
		return whole
	})
	go h.collectNotices(h.send(h.owner.T.Context(), http.MethodGet, "/event", nil))
}

func (h *Host) collectNotices(events io.ReadCloser) {
	defer events.Close()
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var event struct {
			Type       string
			Properties struct{ Message string }
		}
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data:")), &event) == nil && event.Type == "tui.toast.show" {
			h.mu.Lock()
			h.told = append(h.told, event.Properties.Message)
			h.mu.Unlock()
		}
	}
}

// Compact reports a full context inside a tool loop, which the host compacts and then carries on with.
func (h *Host) Compact() {
	h.rig.T.Helper()
	h.model.Queue(scenario.Bash("true", scenario.CompactsAt+500))
	h.Say("keep going")
}

// Read is the reply that reads a file.
func (*Host) Read(path string) mock.Reply { return mock.Use("read", object{"filePath": path}) }

// Flood writes 20 logs of 45 KB, and returns the reply that reads them all at once.
func (h *Host) Flood() mock.Reply { return h.ReadLogs(20) }

// ReadLogs writes logs just short of where the host cuts a result, and returns the reply that reads them.
func (h *Host) ReadLogs(count int) mock.Reply {
	return scenario.ReadLogs(h.rig, count, 45_000, h.Read)
}
