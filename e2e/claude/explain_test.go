package claude_test

import (
	"path/filepath"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestExplainNamesWhatTheHostAdds(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	r.Write("CLAUDE.md", scenario.Filler("rules", 30_000))
	r.Write(filepath.Join(".claude", "skills", "deploy", "SKILL.md"), "---\nname: deploy\ndescription: Deploys the shop.\n---\n"+scenario.Filler("steps", 20_000))
	r.Must("claude", "mcp", "add", "--scope", "user", "logs", "--", "node", r.Write("server.mjs", logServer))
	h.Start()
	h.Say(scenario.Task)
	use(t, h, "Skill", object{"skill": "deploy"})
	h.Close()
	for _, command := range []string{"explain", "report"} {
		said := r.Must("ctxkeel", command)
		t.Log(said)
		scenario.Want(t, command, said, "tool definitions", "By MCP server", "logs", "Shorten the skill deploy", "CLAUDE.md to 2,000 tokens")
	}
}
