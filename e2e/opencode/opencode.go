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
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
	rig, owner *rig.Rig
	model      *mock.Server
	server     *rig.Process
	url, id    string
	// V2 says that the host is OpenCode 2.
	V2 bool

	mu   sync.Mutex
	told []string
	// created lists the sessions that the host has announced.
	created []string
}

// New sets a version of OpenCode up to use a mock of its own. After it, any `opencode`
// command run in the rig is that version, and reaches that mock.
func New(r *rig.Rig, pkg string) *Host {
	h := &Host{rig: r, owner: r, model: mock.New(r.T, model{})}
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

const password = "dummy"

// Upgrade puts a version first on the PATH, for the processes that start from now on.
func (h *Host) Upgrade(pkg string) {
	h.V2 = pkg == PackageV2
	h.rig.Env["PATH"] = filepath.Join(rig.PackageDir(pkg), "node_modules", ".bin") + string(os.PathListSeparator) + h.rig.Env["PATH"]
}

// Reserve writes the user's settings, in which OpenCode 2 compacts this far below the window.
func (h *Host) Reserve(tokens int) {
	h.rig.Write(h.Settings()[0], fmt.Sprintf(settings, tokens, h.model.URL, scenario.Window, scenario.Window-scenario.CompactsAt))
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

// Open moves to the session with this id.
func (h *Host) Open(id string) { h.id = id }

// OwnTool is the model's name for one of ctxkeel's tools.
func (*Host) OwnTool(name string) string { return name }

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
	// Events arrive in order, so once the one for a new session has, all have.
	last := h.create()
	var told []string
	h.rig.Await("the notices", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		told = slices.Clone(h.told)
		return slices.Contains(h.created, last)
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

func (h *Host) create() string {
	h.rig.T.Helper()
	var created struct {
		ID   string
		Data struct{ ID string }
	}
	body := object{}
	if h.V2 {
		body["location"] = object{"directory": h.rig.Project}
	}
	if answer := h.post("/session", body); json.Unmarshal(answer, &created) != nil || created.ID+created.Data.ID == "" {
		h.rig.T.Fatalf("start a session: %s", answer)
	}
	return created.ID + created.Data.ID
}

// Say types a prompt or a slash command, and waits for the turn to end.
func (h *Host) Say(prompt string) {
	h.rig.T.Helper()
	h.submit(prompt, "/message")
	if h.V2 {
		h.post("/experimental/session/"+h.id+"/wait", object{})
	}
}

// Begin types a prompt, and does not wait.
func (h *Host) Begin(prompt string) { h.submit(prompt, "/prompt_async") }

// submit sends a line. OpenCode 1 takes a prompt by the given route.
func (h *Host) submit(prompt, route string) {
	h.rig.T.Helper()
	if h.id == "" {
		h.id = h.create()
	}
	line, slash := strings.CutPrefix(prompt, "/")
	command, arguments, _ := strings.Cut(line, " ")
	switch session := "/session/" + h.id; {
	case h.V2 && prompt == "/compact":
		h.post(session+"/compact", object{})
	case h.V2 && slash:
		h.post(session+"/command", object{"name": command, "text": arguments})
	case h.V2:
		h.post(session+"/prompt", object{"text": prompt})
	case prompt == "/compact":
		h.post(session+"/summarize", object{"providerID": "mock", "modelID": "mock-1"})
	case slash:
		h.post(session+"/command", object{"command": command, "arguments": arguments})
	default:
		h.post(session+route, object{"parts": []object{{"type": "text", "text": prompt}}})
	}
}

// Converse types a prompt, picks an answer to the agent's question, and then refuses its next call, with a reason.
func (h *Host) Converse(prompt, answer, reason string) {
	h.rig.T.Helper()
	session := "/session/" + h.id
	if h.Begin(prompt); h.V2 {
		h.post(h.pending(session+"/form")+"/reply", object{"answer": object{"q0": answer}})
		h.post(h.pending(session+"/permission")+"/reply", object{"decision": "reject", "message": reason})
		return
	}
	h.post(h.pending("/question")+"/reply", object{"answers": [][]string{{answer}}})
	h.post(h.pending("/permission")+"/reply", object{"reply": "reject", "message": reason})
}

// pending waits for a list to hold something, and gives the path of that.
func (h *Host) pending(path string) string {
	h.rig.T.Helper()
	var id []byte
	h.rig.Await("an entry in "+path, func() bool {
		_, id, _ = bytes.Cut(h.call(http.MethodGet, path, nil), []byte(`[{"id":"`))
		id, _, _ = bytes.Cut(id, []byte(`"`))
		return len(id) > 0
	})
	return path + "/" + string(id)
}

// Import has OpenCode 2 copy what version 1 stored, and waits for the open session.
func (h *Host) Import() {
	h.rig.T.Helper()
	h.rig.Await("the migration", func() bool {
		return bytes.Contains(h.call(http.MethodGet, "/session/"+h.id, nil), []byte(`"projectID"`))
	})
}

// post gives the answer whatever its status, since a refused prompt is an error to the host.
func (h *Host) post(path string, body object) []byte {
	h.rig.T.Helper()
	encoded, _ := json.Marshal(body) // strings only
	return h.call(http.MethodPost, path, encoded)
}

func (h *Host) call(method, path string, body []byte) []byte {
	h.rig.T.Helper()
	if h.server == nil {
		h.start()
	}
	ctx, cancel := context.WithTimeout(h.rig.T.Context(), h.rig.Timeout)
	defer cancel()
	response := h.send(ctx, method, path, body)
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
	request.SetBasicAuth("opencode", password)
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
	if h.V2 {
		h.url += "/api"
		h.rig.Await("the service", func() bool {
			return !bytes.Contains(h.call(http.MethodGet, "/session", nil), []byte("service_starting"))
		})
	}
	go h.collectNotices(h.send(h.owner.T.Context(), http.MethodGet, "/event", nil))
}

func (h *Host) collectNotices(events io.ReadCloser) {
	defer events.Close()
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var event struct {
			Type             string
			Properties, Data struct{ Message, SessionID string }
		}
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data:")), &event) == nil {
			h.mu.Lock()
			switch event.Type {
			case "tui.toast.show", "rpc.ctxkeel.notice":
				h.told = append(h.told, event.Properties.Message+event.Data.Message)
			case "session.created":
				h.created = append(h.created, event.Properties.SessionID+event.Data.SessionID)
			}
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
	h.model.Limit(func(l *mock.Limits) { l.Bytes = 300_000 })
	h.rig.Configure("request_limit = 300000")
	return h.ReadLogs(10)
}

// ReadLogs writes logs just short of where the host cuts a result, and returns the reply that reads them.
func (h *Host) ReadLogs(count int) mock.Reply {
	return scenario.ReadLogs(h.rig, count, 45_000, h.Read)
}
