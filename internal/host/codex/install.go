package codex

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const (
	timeoutSeconds = 10
	// contextLimit is in tokens. The default would cut the middle out of an anchor in a script other than Latin.
	contextLimit = 20_000

	trustStep = "start codex and trust ctxkeel's hooks when it asks, or review them with /hooks"
)

// handler is a hook's definition. Its fields are in the order in which Codex hashes them.
type handler struct {
	ContextLimit  int    `json:"additionalContextLimit,omitzero"`
	Async         *bool  `json:"async,omitzero"`
	Command       string `json:"command"`
	StatusMessage string `json:"statusMessage,omitzero"`
	Timeout       int    `json:"timeout"`
	Type          string `json:"type"`
}

type server struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	// Pass names the variables that the server needs. Codex gives it almost none otherwise.
	Pass []string `toml:"env_vars"`
}

func isOurHook(command string) bool { return host.IsCommand(command, "hook", name) }

// Present implements [host.Installer].
func (a *Adapter) Present() bool {
	return host.Exists(a.path(settingsFile), a.path(liveFolder), a.path("auth.json"))
}

// Setup implements [host.Installer].
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	var groups []splice.HookGroup
	for _, event := range []string{onStart, onPrompt, onCall, onResult, onCompact, onStop} {
		h := handler{Type: "command", Command: host.PowerShellHookCommand(kit.Exe, name), Timeout: timeoutSeconds}
		if event != onCompact && event != onStop {
			h.ContextLimit = contextLimit
		}
		groups = append(groups, splice.HookGroup{Event: event, Handler: h})
	}
	mcp := server{Pass: []string{"CODEX_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}}
	mcp.Command, mcp.Args = host.ServerCommand(kit.Exe)
	return host.Setup{
		Edits: []splice.Edit{
			splice.Hooks(a.path(hooksFile), groups, isOurHook),
			splice.TOMLTable(a.path(settingsFile), "MCP server", mcp, "mcp_servers", "ctxkeel").AsOptional(),
			kit.SkillEdit(a.path()),
		},
		Hooks: []string{onPrompt, onStop},
		Next:  []string{"Codex skips new hooks, silently, until you trust them: " + trustStep + "."},
	}, nil
}

// Check implements [host.Installer].
func (a *Adapter) Check(context.Context, host.Kit) []host.Problem {
	var s settings
	path := a.path(settingsFile)
	if err := readSettings(path, &s); err != nil {
		return []host.Problem{{What: fmt.Sprintf("%s cannot be read: %v", path, err), Fix: "correct the file"}}
	}
	var problems []host.Problem
	var project settings
	if local := filepath.Join(".codex", settingsFile); s.hooksOff() {
		problems = append(problems, host.Problem{What: "hooks are turned off in " + path, Fix: "run: codex features enable hooks"})
	} else if readSettings(local, &project) == nil && project.hooksOff() {
		problems = append(problems, host.Problem{What: "hooks are turned off in this project's " + local, Fix: "remove features.hooks from that file"})
	}
	var policy struct {
		ManagedOnly bool `toml:"allow_managed_hooks_only"`
	}
	if readSettings(requirements, &policy) == nil && policy.ManagedOnly {
		problems = append(problems, host.Problem{What: requirements + " allows managed hooks only", Fix: "ask your administrator, or use ctxkeel watch"})
	}
	return append(problems, a.checkTrust(&s)...)
}

const requirements = "/etc/codex/requirements.toml"

// checkTrust compares our hooks with the user's approvals, which name each by its place and digest.
func (a *Adapter) checkTrust(s *settings) []host.Problem {
	var file struct {
		Hooks map[string][]struct {
			Matcher string
			Hooks   []handler
		}
	}
	doc, _ := disk.Read(a.path(hooksFile)) // hooks that are missing are reported as missing edits
	if err := splice.Decode(doc, &file); err != nil {
		return []host.Problem{{What: fmt.Sprintf("%s cannot be read: %v", a.path(hooksFile), err), Fix: "correct the file"}}
	}
	// Codex resolves the links in a home that CODEX_HOME names.
	resolved, _ := filepath.EvalSymlinks(a.path())
	var untrusted, disabled []string
	for event, groups := range file.Hooks {
		for i, group := range groups {
			for j, h := range group.Hooks {
				place := fmt.Sprintf("%s:%s:%d:%d", hooksFile, snakeCase(event), i, j)
				approval, ok := s.Hooks.State[a.path(place)]
				if !ok {
					approval = s.Hooks.State[filepath.Join(resolved, place)]
				}
				switch {
				case !isOurHook(h.Command):
				case host.IsOff(approval.Enabled):
					disabled = append(disabled, event)
				case approval.TrustedHash != digest(event, group.Matcher, h):
					untrusted = append(untrusted, event)
				}
			}
		}
	}
	var problems []host.Problem
	report := func(events []string, state, fix string) {
		if slices.Sort(events); len(events) > 0 {
			problems = append(problems, host.Problem{What: "Codex skips hooks that are " + state + ": " + strings.Join(events, ", "), Fix: fix})
		}
	}
	report(untrusted, "not trusted", trustStep)
	report(disabled, "disabled", "enable them with /hooks in codex")
	return problems
}

// digest is the figure that Codex stores when the user trusts a hook.
func digest(event, matcher string, h handler) string {
	if h.Async == nil {
		h.Async = new(false)
	}
	var identity bytes.Buffer
	_ = host.EncodeRecord(&identity, struct {
		Event   string    `json:"event_name"`
		Hooks   []handler `json:"hooks"`
		Matcher string    `json:"matcher,omitzero"`
	}{snakeCase(event), []handler{h}, matcher})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(identity.Bytes())))
}

func snakeCase(event string) string {
	var snake strings.Builder
	for i, letter := range event {
		if i > 0 && unicode.IsUpper(letter) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}
