package openclaw_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestSettingsKeepTheirComments(t *testing.T) {
	const before = "{\n  // only these\n  plugins: {\n    allow: ['discord'], // by hand\n  },\n}\n"
	env := hosttest.Env(t)
	adapter := newAdapter(env)
	plan, err := adapter.Setup(host.Kit{Exe: "/bin/ctxkeel"})
	testenv.Check(t, err)
	edit := plan.Edits[len(plan.Edits)-1]
	added, err := edit.Add([]byte(before))
	if err != nil || !strings.Contains(string(added), "// only these") || !strings.Contains(string(added), "// by hand") {
		t.Fatalf("got %s, %v", added, err)
	}
	write(t, edit.Path, string(added))
	if problems := adapter.Check(t.Context(), host.Kit{}); len(problems) > 0 {
		t.Errorf("after init: %+v", problems)
	}
	if removed, err := edit.Remove(added); err != nil || string(removed) != before {
		t.Errorf("removal left %s, %v", removed, err)
	}
	if added, err := edit.Add([]byte("{}")); err != nil || strings.Contains(string(added), `"allow"`) {
		t.Errorf("a new allow list would shut other plugins out: %s, %v", added, err)
	}
}

func TestSummariesAreProvidedOnlyWhereNothingElseChanges(t *testing.T) {
	plan, err := newAdapter(hosttest.Env(t)).Setup(host.Kit{Exe: "/bin/ctxkeel"})
	testenv.Check(t, err)
	edit := plan.Edits[len(plan.Edits)-1]
	for defaults, want := range map[string]bool{
		`model: "a/b"`: true, `compaction: {mode: "safeguard"}`: true, `model: "a/b", compaction: {mode: "default"}`: false,
		`model: "a/b", compaction: {provider: "other"}`: false, `model: "a/b", $include: "./more.json"`: false,
	} {
		before := "{agents: {defaults: {" + defaults + "}}}"
		added, err := edit.Add([]byte(before))
		if err != nil || (strings.Count(string(added), "ctxkeel") == 2) != want {
			t.Errorf("%s became %s, %v", before, added, err)
		}
		if removed, err := edit.Remove(added); err != nil || string(removed) != before {
			t.Errorf("removal from %s left %s, %v", added, removed, err)
		}
	}
}

func TestCheck(t *testing.T) {
	for config, want := range map[string]string{
		`{`:                              "openclaw.json",
		`{plugins: {enabled: false}}`:    "switched off",
		`{channels: {discord: {}}}`:      "named as the owner",
		`{plugins: {deny: ["ctxkeel"]}}`: "plugins.deny",
		`{plugins: {entries: {ctxkeel: {enabled: true}}}}`:                                                              "conversation access",
		`{plugins: {allow: ["x"], entries: {ctxkeel: {hooks: {allowConversationAccess: true}}}}}`:                       "plugins.allow",
		`{meta: {lastTouchedVersion: "2026.2.17"}}`:                                                                     "2026.2.17 is too old",
		`{meta: {lastTouchedVersion: "2027.1.3"}}`:                                                                      "2027.1.3",
		`{meta: {lastTouchedVersion: "2026.9.7"}}`:                                                                      "",
		`{agents: {defaults: {model: "openai/gpt-5.5"}}}`:                                                               "codex runtime",
		`{agents: {defaults: {model: "openai/gpt-5.5", models: {"openai/gpt-5.5": {agentRuntime: {id: "openclaw"}}}}}}`: "",
		`{agents: {entries: {a: {model: {primary: "a/b", fallbacks: ["claude-cli/c"]}}}}}`:                              "no tool result is guarded",
		`{models: {providers: {p: {agentRuntime: {id: "copilot"}}}}}`:                                                   "copilot runtime",
		`{tools: {profile: "minimal"}}`:                                                                                 `"main" cannot use sessions_spawn`,
		`{tools: {deny: ["Sessions_*"]}}`:                                                                               "sessions_spawn",
		`{agents: {entries: {a: {}, b: {tools: {allow: ["read"]}}}}}`:                                                   `"b" cannot`,
		`{tools: {profile: "minimal", alsoAllow: ["group:sessions"]}}`:                                                  "",
	} {
		env := hosttest.Env(t)
		write(t, filepath.Join(env.Home, ".openclaw", "openclaw.json"), config)
		got := newAdapter(env).Check(t.Context(), host.Kit{})
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].What, want)) {
			t.Errorf("%s: got %+v, want %q", config, got, want)
		}
	}
}
