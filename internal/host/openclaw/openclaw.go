// Package openclaw is the adapter for the OpenClaw gateway.
//
// It reads sessions from each agent's SQLite database or, before version
// 2026.8.1, from JSONL files. Its hooks come from plugin.js, which runs inside
// the gateway.
package openclaw

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

const (
	name         = "openclaw"
	databaseName = "openclaw-agent.sqlite"
	indexName    = "sessions.json"
)

// Adapter is OpenClaw, as installed for one user.
type Adapter struct{ env host.Env }

var (
	_ host.Adapter = (*Adapter)(nil)
	_ host.Reviver = (*Adapter)(nil)
	_ host.Driver  = (*Adapter)(nil)
	_ host.Seeder  = (*Adapter)(nil)
	_ host.Sharer  = (*Adapter)(nil)
)

// New returns the adapter for the user that env describes.
func New(env host.Env) *Adapter { return &Adapter{env: env} }

// Info implements [host.Adapter].
func (*Adapter) Info() host.Info {
	const reserve = 20_000
	return host.Info{
		Name: name, Title: "OpenClaw", Program: "openclaw",
		Launch: `openclaw agent --session-key "agent:main:handoff-$(date +%s)" --message `,
		Resume: func(ref host.Ref) string {
			if ref.Key == "" {
				return ""
			}
			return "openclaw tui --session " + host.Quote(ref.Key)
		},
		Traits: event.Traits{
			CompactsAt:        func(_ string, window int) int { return window - min(reserve, window/4) },
			RetriesOverflow:   true,
			KeepsTail:         true,
			KeptTokens:        20_000,
			ForgetsInjected:   true,
			CompactsWhenAsked: true,
			OutlastsReset:     true,
			ImageTurns:        3,
			MaxImageSide:      1200,
			SpawnTool:         "sessions_spawn",
			CompactCommand:    "/compact",
			ResetCommand:      "/new",
		},
	}
}

// Rules implements [host.Source].
func (*Adapter) Rules() host.RuleLayout {
	return host.RuleLayout{Names: []string{"AGENTS.md", "SOUL.md"}}
}

// Roots implements [host.Source].
func (a *Adapter) Roots() []string { return []string{filepath.Join(a.stateDir(), "agents")} }

// Sessions implements [host.Source].
func (a *Adapter) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return agentSessions(ctx, path)
	case isDatabase(path):
		refs, _, err := databaseSessions(ctx, path)
		return refs, err
	}
	return fileSessions(ctx, []string{path}, readIndex(filepath.Dir(path)))
}

// agentSessions lists the sessions of every agent in root. Files that linger
// beside a database that holds sessions are out of date, and are left out.
func agentSessions(ctx context.Context, root string) ([]host.Ref, error) {
	agents, err := os.ReadDir(root)
	problems := []error{err}
	var all []host.Ref
	for _, agent := range agents {
		var refs []host.Ref
		var inUse bool
		if database := filepath.Join(root, agent.Name(), "agent", databaseName); host.Exists(database) {
			refs, inUse, err = databaseSessions(ctx, database)
			problems = append(problems, err)
		}
		if dir := filepath.Join(root, agent.Name(), "sessions"); !inUse && host.Exists(dir) {
			refs, err = folderSessions(ctx, dir)
			problems = append(problems, err)
		}
		all = append(all, refs...)
	}
	return all, errors.Join(problems...)
}

// Read implements [host.Source].
func (a *Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(state *readState) error {
		r := a.newReader(ref, state, emit)
		if isDatabase(ref.Path) {
			return r.readDatabase(ctx, cur)
		}
		return r.readFile(ctx, cur)
	})
}

// isDatabase goes by the name first, so that a damaged store is reported and not skipped.
func isDatabase(path string) bool { return filepath.Base(path) == databaseName || sqlitero.Is(path) }

// setting gives an environment variable that names a path, as the host takes it.
func (a *Adapter) setting(variable string) string {
	value := strings.TrimSpace(a.env.Getenv(variable))
	if value == "undefined" || value == "null" {
		return ""
	}
	return value
}

func (a *Adapter) home() string {
	if home := a.setting("OPENCLAW_HOME"); home != "" {
		return expand(home, a.env.Home)
	}
	return a.env.Home
}

func (a *Adapter) stateDir() string {
	if dir := a.setting("OPENCLAW_STATE_DIR"); dir != "" {
		return expand(dir, a.home())
	}
	if profile := a.setting("OPENCLAW_PROFILE"); profile != "" && !strings.EqualFold(profile, "default") {
		return filepath.Join(a.home(), ".openclaw-"+profile)
	}
	return filepath.Join(a.home(), ".openclaw")
}

// configPath gives the settings of the gateway whose state is in stateDir.
func (a *Adapter) configPath(stateDir string) string {
	if path := a.setting("OPENCLAW_CONFIG_PATH"); path != "" && stateDir == a.stateDir() {
		return expand(path, a.home())
	}
	return filepath.Join(stateDir, "openclaw.json")
}

// stateDirOf gives STATE for a store at STATE/agents/AGENT/*/FILE, and "" for a copy that lies elsewhere.
func stateDirOf(store string) string {
	if agents := filepath.Join(store, "..", "..", ".."); filepath.Base(agents) == "agents" {
		return filepath.Dir(agents)
	}
	return ""
}

func expand(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return filepath.Join(home, path[1:])
	}
	return filepath.Clean(path)
}
