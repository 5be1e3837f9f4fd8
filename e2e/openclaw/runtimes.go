package openclaw

import (
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// The models of [NewWithRuntimes]. A chat starts on Claude Code.
const (
	BuiltIn     = "mock/mock-1"
	OnClaudeCLI = "anthropic/claude-sonnet-4-6"
	OnCodex     = "openai/gpt-5.5"
)

// NewWithRuntimes is [New] in the host's usual compaction mode, where a chat can also run on Claude Code or on Codex.
// Both use the gateway's mock.
func NewWithRuntimes(r *rig.Rig) *Gateway {
	r.T.Helper()
	g := New(r)
	settings := r.Read(g.Config)
	installPlugin(r, codexPlugin())
	// The gateway clears Claude Code's variables, so they go in its settings.
	r.Write(r.InHome(".claude/settings.json"), fmt.Sprintf(
		`{"env": {"ANTHROPIC_BASE_URL": %q, "ANTHROPIC_AUTH_TOKEN": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}`, g.Model.URL))
	r.Write(r.InHome(".claude.json"), `{"hasCompletedOnboarding": true}`)
	// The gateway gets no OpenAI key, and so has no provider of its own to call. Codex has its settings.
	r.Write(r.InHome(".codex/auth.json"), `{"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"}`)
	r.Write(r.InHome(".codex/config.toml"), fmt.Sprintf(
		"openai_base_url = \"%s/v1\"\ncheck_for_update_on_startup = false\n[features]\napps = false\nplugins = false\nshell_snapshot = false\n", g.Model.URL))
	r.Write(g.Config, strings.NewReplacer(
		`model: {primary: "mock/mock-1"},`, fmt.Sprintf(`model: {primary: %q},
    models: {"mock/mock-1": {}, %[1]q: {agentRuntime: {id: "claude-cli"}}, %q: {agentRuntime: {id: "codex"}}},`, OnClaudeCLI, OnCodex),
		`mode: "default", `, "",
		`  tools: {`, "  memory: {search: {enabled: false}},\n  tools: {",
		`allow: ["discord",`, `allow: ["anthropic", "openai", "codex", "discord",`,
		`entries: {`, `entries: {codex: {enabled: true, config: {appServer: {homeScope: "user",
      args: ["app-server", "-c", "openai_base_url=`+g.Model.URL+`/v1", "--listen", "stdio://"]}}}, `,
	).Replace(settings))
	return g
}

// UseModel moves the chat to another model, and so to that model's runtime.
func (c Chat) UseModel(model string) Chat {
	c.rig.T.Helper()
	if _, err := c.gateway.call("sessions.patch", object{"key": c.Key, "model": model}, nil); err != nil {
		c.rig.T.Fatal(err)
	}
	return c
}
