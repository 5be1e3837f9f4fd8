// Package gemini drives the real Gemini CLI against the mock model, with one headless run a turn.
package gemini

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Package is the version under test, for [rig.Main].
const Package = "@google/gemini-cli@0.72.0"

// The model's window, and where the host compresses it.
const (
	Window     = 1_048_576
	CompactsAt = Window / 2
)

// The user's settings before init. The host lists its two built-in skills in a random order,
// which would break the prompt cache, so one is off.
const settings = `{
  // Signed in with a key.
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "model": { "name": "gemini-2.5-pro" },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "privacy": { "usageStatisticsEnabled": false },
  "skills": { "disabled": ["antigravity-support"] },
  "tools": { "useRipgrep": false }
}
`

type object = map[string]any

// A Host is Gemini CLI in one rig. It implements [scenario.Driver].
type Host struct {
	scenario.Base
	// Session is the id of the session that the next prompt goes to. Empty starts a new one.
	Session string
}

// New sets Gemini CLI up to use a mock of its own. After it, any `gemini` command run in the rig reaches that mock.
func New(r *rig.Rig) *Host {
	h := &Host{Base: scenario.NewBase(r, "gemini-cli", mock.Gemini{})}
	h.Model().Limit(func(l *mock.Limits) { *l = mock.Limits{Tokens: Window} })
	r.Env["GEMINI_API_KEY"] = "dummy"
	r.Env["GOOGLE_GEMINI_BASE_URL"] = h.Model().URL
	// These two only make it start sooner.
	r.Env["GEMINI_CLI_NO_RELAUNCH"] = "true"
	r.Env["NODE_COMPILE_CACHE"] = filepath.Join(rig.PackageDir(Package), "compiled")
	r.Write(r.InHome(".gemini/settings.json"), settings)
	r.Write(r.InHome(".gemini/trustedFolders.json"), fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, r.Project))
	return h
}

// Settings lists what init may change.
func (h *Host) Settings() []string {
	return []string{h.Rig.InHome(".gemini/settings.json"), h.Rig.InHome(".gemini/skills"), h.Rig.InHome(".gemini/policies")}
}

// A Turn is what followed from one prompt.
type Turn struct {
	Requests mock.Log
	Failed   bool
	Output   string // all that the host printed
}

// Ask types a prompt, with the model's replies lined up, and waits for the turn to end.
func (h *Host) Ask(prompt string, replies ...mock.Reply) Turn {
	h.Rig.T.Helper()
	flag := "--resume"
	if h.Session == "" {
		flag, h.Session = "--session-id", host.NewID(time.Time{})
	}
	h.Model().Queue(replies...)
	var result rig.Result
	requests := h.Model().During(func() { result = h.Rig.Run("gemini", "--yolo", flag, h.Session, "--prompt", prompt) })
	turn := Turn{Requests: requests, Failed: result.Code != 0, Output: result.Stdout + result.Stderr}
	if turn.Failed && len(requests) == 0 || strings.Contains(turn.Output, "Hook(s) [") {
		h.Rig.T.Fatalf("gemini exited with %d:\n%s", result.Code, turn.Output)
	}
	return turn
}

// Say is Ask, for callers that look only at the mock.
func (h *Host) Say(prompt string) {
	h.Rig.T.Helper()
	h.Ask(prompt)
}

// Compact reports a context so full that the host compresses it in the middle of a turn.
// The host keeps the last 30% of the text, so a pasted log pushes the earlier prompts out.
func (h *Host) Compact() {
	h.Rig.T.Helper()
	full := Shell("true")
	full.Tokens = CompactsAt + 1000
	h.Ask("here is the log:\n"+scenario.Filler("pasted", 30_000), full)
}

// Flood puts a gateway that refuses 300 KB before the model, and returns a reply that brings back 480 KB.
func (h *Host) Flood() mock.Reply {
	h.Rig.T.Helper()
	h.Gateway(300_000)
	return h.ReadLogs(8, 60_000)
}

// ReadLogs writes count logs of the given size, and returns the reply that reads them all at once.
func (h *Host) ReadLogs(count, size int) mock.Reply {
	return scenario.ReadLogs(h.Rig, count, size, func(path string) mock.Reply { return mock.Use("read_file", object{"file_path": path}) })
}

// Shell is the reply that runs a command.
func Shell(command string) mock.Reply {
	return mock.Use("run_shell_command", object{"command": command})
}
