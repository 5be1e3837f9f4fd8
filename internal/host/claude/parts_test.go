package claude_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func TestPartsOfTheHostsContextAreNamed(t *testing.T) {
	path := hosttest.Put(t, filepath.Join(t.TempDir(), "s.jsonl"), []byte(`
{"type":"attachment","attachment":{"type":"prompt_snapshot","systemPrompt":["Be good."],"tools":[{"name":"Bash"},{"name":"mcp__jira__find"}]}}
{"type":"attachment","attachment":{"type":"skill_listing","content":"- pdf: Reads them.\n- Also forms\n- acme:deploy"}}
{"type":"attachment","attachment":{"type":"mcp_instructions_delta","addedBlocks":["## claude.ai Linear\nUse it."]}}
{"type":"attachment","attachment":{"type":"deferred_tools_delta","addedLines":["Monitor","mcp__wiki__a","mcp__wiki__b"]}}
{"type":"attachment","attachment":{"type":"instructions","files":[{"path":"/shop/CLAUDE.md","content":"Test."}]}}
{"type":"user","isMeta":true,"message":{"content":"Base directory for this skill: D:\\skills\\pdf\n\n# PDF"}}
{"type":"user","message":{"content":"Base directory for this skill: typed"}}
`))
	got := slices.DeleteFunc(hosttest.Story(t, claude.New(hosttest.Env(t)), path, event.Injected), func(line string) bool { return !strings.HasSuffix(line, "(nested)") })
	var want []string
	for _, label := range []string{
		"system prompt:", "tool definitions:", "tool definitions:jira", "skill list:pdf", "skill list:acme:deploy", "MCP server notes:claude_ai_Linear",
		"host's notes:tool names", "MCP server notes:wiki", "rules files:/shop/CLAUDE.md", "loaded skills:pdf",
	} {
		want = append(want, "injected "+label+" (nested)")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
