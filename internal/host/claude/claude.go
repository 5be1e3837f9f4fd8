// Package claude is the adapter for Claude Code.
package claude

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Name is the host's name in commands and settings.
const Name = "claude-code"

const (
	// workingWindow is the part of a 1M context that the host uses for current models.
	workingWindow = 400_000
	// reserve is how far below the window it compacts.
	reserve = 33_000
	// shrunkImage is the most base64 that the host sends for one image.
	shrunkImage = 680_000
)

// Adapter is Claude Code.
type Adapter struct{ env host.Env }

// New returns the adapter for a user's Claude Code.
func New(env host.Env) *Adapter { return &Adapter{env: env} }

// Info implements [host.Adapter].
func (*Adapter) Info() host.Info {
	return host.Info{
		Name: Name, Title: "Claude Code", Program: "claude", SessionVar: "CLAUDE_CODE_SESSION_ID", Launch: "claude ",
		Resume: func(ref host.Ref) string { return "claude --resume " + host.Quote(ref.ID) },
		Traits: event.Traits{
			Guess:           guess,
			Window:          window,
			CompactsAt:      compactsAt,
			CompactsMidTurn: true,
			RereadTokens:    10_000,
			KeepsTail:       true,
			WriteLag:        150 * time.Millisecond,
			MaxImages:       100,
			MaxImageSide:    2000,
			SpawnTool:       "Agent",
			CompactCommand:  "/compact",
			ResetCommand:    "/clear",
		},
	}
}

func guess(model string) int {
	if model == "" || gauge.IsClaude(model) || strings.HasSuffix(model, "[1m]") {
		return 0
	}
	return 1_000_000
}

func window(model string, size int) int {
	if gauge.ClaudeVersion(model) >= 4.7 && !strings.HasSuffix(model, "[1m]") {
		return min(size, workingWindow)
	}
	return size
}

func compactsAt(model string, window int) int {
	if v := gauge.ClaudeVersion(model); v > 0 && (v < 4.6 || v == 4.6 && window >= 1_000_000) {
		return 0
	}
	return window - min(reserve, window/3)
}

func (a *Adapter) configDir() string { return a.env.Dir("CLAUDE_CONFIG_DIR", ".claude") }

// Roots implements [host.Source].
func (a *Adapter) Roots() []string { return []string{filepath.Join(a.configDir(), "projects")} }

// Sessions implements [host.Source].
func (a *Adapter) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	own := path == a.Roots()[0]
	return host.Transcripts(ctx, Name, path, func(file string) (string, error) {
		// Trusting the names in the host's own folder spares opening every file.
		if stem := strings.TrimSuffix(filepath.Base(file), ".jsonl"); own && namesSession(stem) {
			return stem, nil
		}
		return identify(ctx, file)
	}, "tool-results", "memory")
}

func identify(ctx context.Context, path string) (string, error) {
	var id string
	ours, err := host.Sniff(ctx, path, func(record *fastjson.Value) bool {
		id = host.Text(record, "sessionId")
		switch host.Text(record, "type") {
		case "user", "assistant":
			return record.Exists("message", "role") || record.Exists("message", "content") || record.Exists("message", "usage")
		case "system", "attachment", "progress":
			return id != "" && record.Exists("uuid")
		}
		return false
	})
	if !ours {
		return "", err
	}
	if stem, _, _ := strings.Cut(filepath.Base(path), "."); id == "" || namesSession(stem) {
		id = stem
	}
	return id, nil
}

const subagentPrefix = "agent-"

// namesSession reports whether a file is named as the host names transcripts.
func namesSession(stem string) bool {
	return len(stem) == len("00000000-0000-0000-0000-000000000000") && strings.Count(stem, "-") == 4 ||
		strings.HasPrefix(stem, subagentPrefix)
}

// Rules implements [host.Source].
func (a *Adapter) Rules() host.RuleLayout {
	return host.RuleLayout{
		Global:   []string{filepath.Join(a.configDir(), "CLAUDE.md")},
		Names:    []string{"CLAUDE.md", filepath.Join(".claude", "CLAUDE.md"), "CLAUDE.local.md"},
		Fallback: []string{"AGENTS.md", filepath.Join(".claude", "AGENTS.md")},
		Parents:  true, Nested: true, Imports: true,
		Folders: []string{filepath.Join(a.configDir(), "rules"), filepath.Join(".claude", "rules")},
	}
}
