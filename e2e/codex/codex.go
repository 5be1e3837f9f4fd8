// Package codex drives the real Codex against the mock model, through the server that its own interfaces use.
package codex

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// Package is the version under test, for [rig.Main].
const Package = "@openai/codex@0.177.3"

// The working window of the models that it is set to use, and where it compacts them.
const (
	Window     = 258_400
	CompactsAt = 244_800
)

// The models: one that calls tools directly, and one that calls them from scripts.
const (
	DirectModel   = "gpt-5.5"
	CodeModeModel = "gpt-6-sol"
)

// The user's settings before init. The features turned off only wait for the network.
const settings = `# My Codex settings
model = %q
model_provider = "mock"
approval_policy = "never"   # it is a scratch machine
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[features]
apps = false
plugins = false
shell_snapshot = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects.%q]
trust_level = "trusted"
`

type object = map[string]any

// A Host is Codex in one rig, with at most one thread open. It implements [scenario.Driver].
type Host struct {
	scenario.Base
	// Session is the id of the open thread, or of the last one.
	Session string
	// Distrust makes the user decline new hooks, where they would otherwise trust them at launch.
	Distrust bool

	process  *rig.Process
	requests int
}

// New sets Codex up to use a mock of its own. After it, any `codex` command run in the rig reaches that mock.
func New(r *rig.Rig, model string) *Host {
	h := &Host{Base: scenario.NewBase(r, "codex", mock.Responses{})}
	h.Model().Limit(func(l *mock.Limits) { *l = mock.Limits{Tokens: 1_050_000} })
	r.Env["MOCK_KEY"] = "dummy"
	r.Write(r.InHome(".codex/config.toml"), fmt.Sprintf(settings, model, h.Model().URL, r.Project))
	return h
}

// Settings lists what init may change.
func (h *Host) Settings() []string {
	return []string{h.Rig.InHome(".codex/config.toml"), h.Rig.InHome(".codex/hooks.json"), h.Rig.InHome(".codex/skills")}
}

// Install sets ctxkeel up. The user trusts its hooks at the next launch.
func (h *Host) Install() {
	h.Rig.T.Helper()
	h.Close()
	h.Base.Install()
}

// Resume closes the open thread and opens the one with this id, or a new one if it is empty.
func (h *Host) Resume(id string) {
	h.Rig.T.Helper()
	h.Close()
	h.process = h.Rig.Start("codex", "app-server")
	h.Call("initialize", object{"clientInfo": object{"name": "e2e", "version": "1"}, "capabilities": object{"experimentalApi": true}}, nil)
	if !h.Distrust {
		h.trustHooks()
	}
	method, params := "thread/start", object{"cwd": h.Rig.Project}
	if id != "" {
		method, params["threadId"] = "thread/resume", id
	}
	h.Open(method, params)
}

// Open makes a call that answers with a thread, and carries on in that thread.
func (h *Host) Open(method string, params any) {
	h.Rig.T.Helper()
	var opened struct{ Thread struct{ ID string } }
	h.Call(method, params, &opened)
	h.Session = opened.Thread.ID
}

// trustHooks does what the terminal does when the user chooses to trust them all.
func (h *Host) trustHooks() {
	h.Rig.T.Helper()
	var list struct {
		Data []struct {
			Hooks []struct{ Key, CurrentHash, TrustStatus string }
		}
	}
	h.Call("hooks/list", object{"cwds": []string{h.Rig.Project}}, &list)
	approvals := object{}
	for _, hook := range list.Data[0].Hooks {
		if hook.TrustStatus != "trusted" {
			approvals[hook.Key] = object{"trusted_hash": hook.CurrentHash}
		}
	}
	if len(approvals) > 0 {
		edit := object{"keyPath": "hooks.state", "value": approvals, "mergeStrategy": "upsert"}
		h.Call("config/batchWrite", object{"edits": []object{edit}, "reloadUserConfig": true}, nil)
	}
}

// Close ends the host.
func (h *Host) Close() {
	h.Rig.T.Helper()
	if h.process != nil {
		h.process.Wait()
		h.process = nil
	}
}

type message struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
	Params        struct {
		ThreadID string
		Turn     struct{ ID, Status string }
		Run      struct {
			EventName, Status string
			Entries           []struct{ Kind, Text string }
		}
	}
}

// await passes each new message to take, until it has had enough.
func (h *Host) await(what string, take func(message) (enough bool)) {
	h.Rig.T.Helper()
	h.Rig.AwaitLine(h.process, what, func(line string) bool {
		var m message
		if json.Unmarshal([]byte(line), &m) != nil {
			return false
		}
		if m.Error != nil {
			h.Rig.T.Fatalf("%s: %s", what, m.Error)
		}
		return take(m)
	})
}

func (h *Host) send(method string, params any) {
	h.Rig.T.Helper()
	h.requests++
	h.Rig.Send(h.process, object{"id": h.requests, "method": method, "params": params})
}

// Call makes one request of the running host. result may be nil.
func (h *Host) Call(method string, params, result any) {
	h.Rig.T.Helper()
	h.send(method, params)
	h.await(method, func(m message) bool {
		answered := m.ID == h.requests && m.Result != nil
		if answered && result != nil && json.Unmarshal(m.Result, result) != nil {
			h.Rig.T.Fatalf("%s answered %s", method, m.Result)
		}
		return answered
	})
}

// A Turn is what followed from one prompt.
type Turn struct {
	ID       string
	Requests mock.Log
	Failed   bool
	// Told is what hooks showed to the person.
	Told []string
}

// Ask types a prompt, with the model's replies lined up, and waits for the turn to end.
func (h *Host) Ask(prompt string, replies ...mock.Reply) Turn {
	h.Rig.T.Helper()
	if h.process == nil {
		h.Resume("")
	}
	h.Model().Queue(replies...)
	return h.turn("turn/start", object{"threadId": h.Session, "input": []object{{"type": "text", "text": prompt}}})
}

// CompactNow is the /compact command.
func (h *Host) CompactNow() Turn {
	h.Rig.T.Helper()
	return h.turn("thread/compact/start", object{"threadId": h.Session})
}

// turn fails the test if the host rejects any hook's answer.
func (h *Host) turn(method string, params object) (turn Turn) {
	h.Rig.T.Helper()
	requests := h.Model().During(func() {
		h.send(method, params)
		h.await("the end of the turn", func(m message) bool {
			run := m.Params.Run
			if run.Status == "failed" {
				h.Rig.T.Errorf("a hook failed: %+v", run)
			}
			for _, entry := range run.Entries {
				if entry.Kind != "context" {
					turn.Told = append(turn.Told, entry.Text)
				}
			}
			turn.ID, turn.Failed = m.Params.Turn.ID, m.Params.Turn.Status == "failed"
			return m.Method == "turn/completed" && m.Params.ThreadID == h.Session
		})
	})
	turn.Requests = requests
	return turn
}

// Say is Ask, for callers that look only at the mock.
func (h *Host) Say(prompt string) {
	h.Rig.T.Helper()
	h.Ask(prompt)
}

// Compact reports a context so full that the host compacts before its next request.
// Codex keeps the latest 20,000 tokens of prompts, so a pasted log pushes the earlier ones out.
func (h *Host) Compact() {
	h.Rig.T.Helper()
	h.Ask("here is the log:\n"+scenario.Filler("pasted", 90_000), mock.Reply{Tokens: CompactsAt + 1000})
}

// Flood puts a gateway that refuses 300 KB before the model, and returns a reply that brings back 480 KB.
func (h *Host) Flood() mock.Reply {
	h.Rig.T.Helper()
	h.Gateway(300_000)
	return h.ReadLogs(16, 30_000)
}

// ReadLogs writes count logs of the given size, and returns the reply that prints them all at once.
func (h *Host) ReadLogs(count, size int) mock.Reply {
	return scenario.ReadLogs(h.Rig, count, size, func(path string) mock.Reply { return Shell("cat logs/" + filepath.Base(path)) })
}

// Shell is the reply that runs a command.
func Shell(command string) mock.Reply {
	return mock.Use("exec_command", object{"cmd": command, "login": false})
}

// Script is the reply that runs a command from code mode, and prints its result.
func Script(command string) mock.Reply {
	return mock.Use("exec", fmt.Sprintf("text(await tools.exec_command({cmd: %q, login: false}))", command))
}
