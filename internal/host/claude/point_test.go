package claude

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func TestCompactionPoint(t *testing.T) {
	const (
		opus, sonnet, old = "claude-opus-4-7", "claude-sonnet-4-6", "claude-sonnet-4-5"
		saved             = `"modelSettings":{"claude-opus-4-7":{"autoCompactWindow":800000},"claude-opus-4":{"autoCompactWindow":123000}}`
		window            = "CLAUDE_CODE_AUTO_COMPACT_WINDOW="
	)
	told := func(session, rest string) string {
		return fmt.Sprintf(`%s={"session":%q,%s}`, choiceVariable, session, rest)
	}
	for name, c := range map[string]struct {
		model, user, project, variable string
		window, at                     int
	}{
		"nothing set":               {model: opus, window: 400_000, at: 367_000},
		"saved by /autocompact":     {model: opus, user: saved + `,"autoCompactWindow":300000`, window: 800_000, at: 767_000},
		"saved for another model":   {model: sonnet, user: saved, window: 200_000, at: 167_000},
		"a project outranks that":   {model: opus, user: saved, project: `"autoCompactWindow":250000`, window: 250_000, at: 217_000},
		"a setting as text":         {model: opus, user: `"autoCompactWindow":"200k"`, window: 400_000, at: 367_000},
		"a setting below the floor": {model: opus, user: `"autoCompactWindow":50000`, window: 400_000, at: 367_000},
		"more than the model has":   {model: sonnet, user: `"autoCompactWindow":800000`, window: 200_000, at: 167_000},
		"an old model's window":     {model: old, user: `"autoCompactWindow":150000`, window: 150_000, at: 117_000},
		"a variable in thousands":   {model: opus, user: saved, variable: window + "200k", window: 200_000, at: 167_000},
		"a variable below it":       {model: opus, variable: window + "50000", window: 100_000, at: 67_000},
		"short replies":             {model: sonnet, variable: "CLAUDE_CODE_MAX_OUTPUT_TOKENS=8000", window: 200_000, at: 179_000},
		"a percentage":              {model: sonnet, variable: "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=50", window: 200_000, at: 90_000},
		"which an old one ignores":  {model: old, variable: "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=50", window: 200_000, at: 200_000},
		"of a whole 1M context":     {model: opus, variable: "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=50", window: 1_000_000, at: 490_000},
		"taken back":                {model: opus, user: saved, variable: told("s", `"undone":true`), window: 400_000, at: 367_000},
		"turned off":                {model: sonnet, variable: "DISABLE_AUTO_COMPACT=yes", window: 200_000},
		"the host's word":           {model: opus, user: saved, variable: told("s", `"window":500000,"capped":true`), window: 500_000, at: 467_000},
		"for another session":       {model: opus, variable: told("outer", `"off":true`), window: 400_000, at: 367_000},
	} {
		env, size := hosttest.Env(t), 200_000
		if c.model == opus {
			size = 1_000_000
		}
		variable, value, _ := strings.Cut(c.variable, "=")
		env.Getenv = func(key string) string { return map[string]string{variable: value}[key] }
		dir := filepath.Join(env.Home, "project")
		hosttest.Put(t, filepath.Join(env.Home, ".claude/settings.json"), []byte("{"+c.user+"}"))
		hosttest.Put(t, filepath.Join(dir, ".claude/settings.json"), []byte("{"+c.project+"}"))
		transcript := hosttest.Put(t, filepath.Join(dir, "s.jsonl"), []byte(`{"type":"assistant","requestedModel":"`+c.model+`"}`))

		adapter := New(env)
		call, err := adapter.Hook(fmt.Appendf(nil, `{"hook_event_name":"Stop","session_id":"s","transcript_path":%q,"cwd":%q,"context_window":{"context_window_size":%d}}`,
			transcript, dir, size))
		traits, state := adapter.Info().Traits, gauge.State{Facts: event.Facts{Model: c.model}.With(call.Signal.Facts)}
		if got := state.Capacity(&traits, gauge.Overrides{}); err != nil || got.Window != c.window || got.CompactsAt != c.at {
			t.Errorf("%s: got %d and %d, want %d and %d; %v", name, got.Window, got.CompactsAt, c.window, c.at, err)
		}
	}
}
