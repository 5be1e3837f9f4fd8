// Package pi is the adapter for the pi coding agent, under both of its package
// names. Package pilog translates its records.
package pi

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
)

// Name is the host's name in commands and settings.
const Name = "pi"

// Adapter is pi.
type Adapter struct{ env host.Env }

// New returns the adapter for a user's pi.
func New(env host.Env) *Adapter { return &Adapter{env: env} }

// Info implements [host.Adapter].
func (*Adapter) Info() host.Info {
	return host.Info{
		Name: Name, Title: "pi", Program: "pi", SessionVar: "PI_SESSION_FILE", Launch: "pi ",
		Resume: func(ref host.Ref) string { return "pi --session " + host.Quote(ref.Path) },
		Traits: event.Traits{
			CompactsAt:      func(_ string, window int) int { return max(window-usualReserve, 1) },
			CompactsMidTurn: true,
			KeepsTail:       true,
			KeptTokens:      20_000,
			MaxImageSide:    2000,
			CompactCommand:  "/compact",
			ResetCommand:    "/new",
		},
	}
}

func (a *Adapter) agentDir() string {
	return a.expand(a.env.Dir("PI_CODING_AGENT_DIR", ".pi", "agent"))
}

func (a *Adapter) expand(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(a.env.Home, rest)
	}
	return path
}

// Roots implements [host.Source]. A relative folder is in whichever project pi was started in, so it is no root.
func (a *Adapter) Roots() []string {
	roots := []string{filepath.Join(a.agentDir(), "sessions")}
	for _, dir := range []string{a.env.Getenv("PI_CODING_AGENT_SESSION_DIR"), a.settingsFor("").SessionDir} {
		if dir = filepath.Clean(a.expand(dir)); filepath.IsAbs(dir) && !slices.Contains(roots, dir) {
			roots = append(roots, dir)
		}
	}
	return roots
}

// Sessions implements [host.Source].
func (*Adapter) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	return host.Transcripts(ctx, Name, path, func(file string) (string, error) {
		found, err := pilog.Identify(ctx, file)
		if found.OpenClaw {
			return "", err
		}
		return found.ID, err
	})
}

// Rules implements [host.Source].
func (a *Adapter) Rules() host.RuleLayout {
	layout := host.RuleLayout{Names: []string{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md"}, FirstOnly: true, Parents: true}
	for _, name := range layout.Names {
		layout.Global = append(layout.Global, filepath.Join(a.agentDir(), name))
	}
	return layout
}
