// Package codex translates the Codex CLI.
package codex

import (
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const name = "codex"

// Codex works within one share of a model's context, and compacts at another.
const (
	workingPercent  = 95
	compactsPercent = 90
	usualContext    = 272_000
)

// Adapter is the Codex CLI of one user.
type Adapter struct{ env host.Env }

// New returns the adapter for the user of env.
func New(env host.Env) *Adapter { return &Adapter{env: env} }

// Info implements [host.Adapter].
func (*Adapter) Info() host.Info {
	return host.Info{
		Name: name, Title: "Codex", Program: "codex", SessionVar: "CODEX_THREAD_ID", Launch: "codex -- ",
		Resume: func(ref host.Ref) string { return "codex resume " + host.Quote(ref.ID) },
		// Codex compacts inside a tool loop, but its summariser is sent everything, so that makes no room for a result.
		Traits: event.Traits{
			Window:         func(_ string, size int) int { return min(size, usualContext) * workingPercent / 100 },
			CompactsAt:     func(_ string, window int) int { return compactsAt(window) },
			Recovers:       true,
			UsageTrails:    true,
			SpawnTool:      "spawn_agent (passing on none of this conversation)", // by default it passes on all
			CompactCommand: "/compact",
			ResetCommand:   "/new",
		},
	}
}

func compactsAt(window int) int { return window * compactsPercent / workingPercent }

// Rules implements [host.Source].
func (a *Adapter) Rules() host.RuleLayout {
	const override, usual = "AGENTS.override.md", "AGENTS.md"
	return host.RuleLayout{
		Global:    []string{a.path(override), a.path(usual)},
		Names:     []string{override, usual},
		FirstOnly: true,
		Parents:   true,
	}
}

func (a *Adapter) path(elem ...string) string {
	return filepath.Join(a.env.Dir("CODEX_HOME", ".codex"), filepath.Join(elem...))
}
