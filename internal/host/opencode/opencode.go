// Package opencode is the adapter for OpenCode. Versions 1 and 2 share a command, a settings folder and a database, but
// neither tables nor a plugin interface.
//
// The host keeps every session in one SQLite database, beside the user's
// credentials. Only the tables of sessions and their messages are ever read.
package opencode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Name is the host's name in commands and settings.
const Name = "opencode"

const inMemory = ":memory:"

// Adapter is OpenCode.
type Adapter struct{ env host.Env }

// New returns the adapter for a user's OpenCode.
func New(env host.Env) *Adapter { return &Adapter{env: env} }

// Info implements [host.Adapter]. The host does compact inside a tool loop, but by
// the last reply's figure alone, so it makes no room for the results that follow it.
func (*Adapter) Info() host.Info {
	return host.Info{
		Name: Name, Title: "OpenCode", Program: "opencode", SessionVar: "OPENCODE_SESSION_ID", Launch: "opencode --prompt=",
		Resume: func(ref host.Ref) string { return "opencode --session " + host.Quote(ref.ID) },
		Traits: event.Traits{
			CompactsAt:     func(_ string, window int) int { return window - min(longestReply, window/4) },
			Recovers:       true,
			KeptTokens:     15_000,
			UsageTrails:    true,
			MaxImageSide:   2000,
			SpawnTool:      "task (in OpenCode 2, subagent)",
			CompactCommand: "/compact",
			ResetCommand:   "/new",
		},
	}
}

func (a *Adapter) configDir() string {
	return filepath.Join(a.env.Dir("XDG_CONFIG_HOME", ".config"), "opencode")
}

func (a *Adapter) dataDir() string {
	return filepath.Join(a.env.Dir("XDG_DATA_HOME", ".local", "share"), "opencode")
}

// Roots implements [host.Source]. Each release channel has a database of its own.
func (a *Adapter) Roots() []string {
	var roots []string
	add := func(path string) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(a.dataDir(), path)
		}
		if !slices.Contains(roots, path) {
			roots = append(roots, path)
		}
	}
	if named := a.env.Getenv("OPENCODE_DB"); named != "" && named != inMemory {
		add(named)
	}
	add("opencode.db")
	channels, _ := fs.Glob(os.DirFS(a.dataDir()), "opencode-*.db")
	for _, name := range channels {
		add(name)
	}
	return roots
}

// Sessions implements [host.Source]. Besides a database, path may be what `opencode export` printed.
func (*Adapter) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	if sqlitero.Is(path) {
		return databaseSessions(ctx, path)
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && filepath.Base(path) == "opencode.db" {
		return nil, fmt.Errorf("%s is damaged, or cannot be read as a SQLite database", path)
	}
	refs, err := exportedSession(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, disk.ErrIrregular) {
		return nil, nil
	}
	return refs, err
}

// Read implements [host.Source].
func (a *Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(s *state) error {
		r := &reader{state: s, adapter: a, out: emit}
		if sqlitero.Is(ref.Path) {
			return r.readDatabase(ctx, ref, cur)
		}
		return r.readExport(ctx, ref.Path, cur)
	})
}

// Rules implements [host.Source].
func (a *Adapter) Rules() host.RuleLayout {
	layout := host.RuleLayout{
		Global:    []string{filepath.Join(a.configDir(), "AGENTS.md"), filepath.Join(a.env.Home, ".claude", "CLAUDE.md")},
		Names:     []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"},
		FirstOnly: true, Nested: true,
	}
	if a.flag("OPENCODE_DISABLE_CLAUDE_CODE") || a.flag("OPENCODE_DISABLE_CLAUDE_CODE_PROMPT") {
		layout.Global, layout.Names = layout.Global[:1], slices.Delete(layout.Names, 1, 2)
	}
	return layout
}
