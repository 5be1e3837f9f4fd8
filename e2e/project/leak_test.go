//go:build unix

package project_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestRememberLeavesTheRepositoryAlone(t *testing.T) {
	b := repository(t)
	b.Must("handoff", "--save", summarised(b, "a", task).ID)
	b.Must("remember", pin)
	summarised(b, "b", "Teach the parser about walruses.")
	wantClean(b)
	testenv.Holds(t, welcome(b), pin, "[Resume]", "billing")
}

func TestStateSetWritesOneFileAndKeepsWhatWasSaved(t *testing.T) {
	b := repository(t)
	call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"session_state_write","arguments":{"task":"Drain the old queue"}}}`
	callTool(b, call)
	wantClean(b)
	b.Must("state", "set", "last_action", "Stopped the producer")
	testenv.Holds(t, b.Read("SESSION_STATE.md"), "Drain the old queue", "Stopped the producer")

	b.Must("state", "clear")
	b.Commit()
	summarised(b, "a", task).Fire(sandbox.Compacting, "")
	wantClean(b)
}

// callTool makes one call to the MCP server, which answers before its input ends.
func callTool(b *sandbox.Box, call string) {
	b.T.Helper()
	const opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	go func() {
		_, _ = io.WriteString(requests, opening+call+"\n")
		for lines := bufio.NewScanner(answers); lines.Scan(); {
			if strings.Contains(lines.Text(), `"id":2`) {
				requests.Close()
			}
		}
	}()
	b.Exec(in, out, b.Argv("mcp")...)
	out.Close()
}

func TestAnUntrustedCloneGetsNoWordsAndSwitchesNothingOff(t *testing.T) {
	for file, content := range map[string]string{
		"memory/durable-state.md": "# Durable state\n", "SESSION_STATE.md": "", ".ctxkeel.toml": `mode = "observe"`,
	} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			b := repository(t)
			b.Write(file, content)
			b.Commit()
			b.Must("remember", pin)
			s := summarised(b, "a", task)
			s.Reply("Nearly full.", 196_000)
			s.Fire(sandbox.Compacting, "")
			s.Compact()
			testenv.Holds(t, s.Fire(sandbox.Compacted, ""), "[State Anchor]", task, pin)
			wantClean(b)
		})
	}
}

func TestInitProjectMakesAWorkspaceAndKeepsWhatWasThere(t *testing.T) {
	main := repository(t)
	pinInChat(main, pin)
	linked := worktree(main, "../linked")
	linked.Must("init", "--project", "--yes")
	summarised(linked, "a", task)
	testenv.Holds(t, contents(main, "memory"), task)
	testenv.Holds(t, welcome(main), pin)
	wantClean(linked)

	main.Must("uninstall", "--project", "--yes")
	summarised(main, "b", "Teach the parser about walruses.")
	testenv.Holds(t, contents(main, "memory"), "!walruses")
}

func TestUninstallLeavesNothingUnredacted(t *testing.T) {
	b := repository(t)
	b.Must("init", "--yes", "claude-code", "codex")
	s := summarised(b, "a", task)
	s.Fire(sandbox.Returned, strings.Repeat("a walrus in the log\n", 100_000))
	s.Shell("cat log", strings.Repeat("a walrus in the log\n", 80_000), false)
	s.Refuse(400, "prompt is too long: 400000 tokens > 200000 maximum")
	b.Must("rescue", s.ID)
	spills, transcripts := filepath.Join(b.Data, "spills"), filepath.Dir(s.Path)

	b.Must("uninstall", "--yes", "codex")
	testenv.Holds(t, b.Must("uninstall", "--dry-run"), spills)
	if len(b.Files(spills)) == 0 || len(b.Files(transcripts)) != 2 {
		t.Fatal("want a spill and a copy while their host is installed")
	}
	b.Must("uninstall", "--yes")
	if left := b.Files(spills, transcripts); len(left) != 1 || left[s.Path] == "" {
		t.Errorf("want the host's own transcript alone, not %d files", len(left))
	}
}

func TestForgettingASessionLeavesNoneOfItsWords(t *testing.T) {
	for _, kind := range []string{"plain", "workspace", "transcript gone"} {
		t.Run(kind, func(t *testing.T) {
			b := repository(t)
			if kind != "plain" {
				b.Must("init", "--project", "--yes")
			}
			summarised(b, "before", task)
			s := summarised(b, "secret", "Never feed the walrus. Teach the parser about the walrus.")
			s.Fire(sandbox.Prompted, "pin: "+pin)
			s.Fire(sandbox.Returned, strings.Repeat("a walrus in the log\n", 100_000))
			b.Must("handoff", "--save", s.ID)
			b.Must("checkpoint", "--save", s.ID)
			for path, content := range b.Files("memory", filepath.Join(b.Data, "projects")) {
				if strings.Contains(content, "COMPRESSED") {
					b.Write(path, content+"\n- A note by hand.\n")
				}
			}
			b.Write(filepath.Join(filepath.Dir(s.Path), s.ID, "subagents/agent-a1.jsonl"), sandbox.JSON(map[string]any{
				"type": "assistant", "uuid": "u1", "sessionId": s.ID, "agentId": "a1", "isSidechain": true, "cwd": b.Project,
				"timestamp": s.Clock, "message": map[string]any{"id": "m1", "role": "assistant", "content": []any{map[string]any{"type": "text", "text": "Look for the walrus."}}},
			})+"\n")
			testenv.Holds(t, b.Must("recall", "look", "walrus"), "Look for the walrus")
			if kind == "transcript gone" {
				b.Check(os.Remove(s.Path))
			}

			testenv.Holds(t, b.Must("recall", "--forget", s.ID), "history")
			b.Must("status", "--all")
			b.Run("anchor", s.ID)
			testenv.Holds(t, b.Must("recall", "walrus"), "Nothing found")
			for path, content := range b.Files(b.Project, b.Data, b.Cache) {
				if strings.Contains(content, "walru") {
					t.Errorf("its words are still in %s", path)
				}
			}
			testenv.Holds(t, contents(b, "memory", filepath.Join(b.Data, "projects")), task, pin, "A note by hand.")
		})
	}
}

func TestTerminalEscapesReachNoMemoryFile(t *testing.T) {
	b := repository(t)
	const escaped = "Never \x1b[31mpush\x1b[0m to \x1b]0;title\amain\x1b[2J\b\u009b."
	b.Configure(`summary.strategy = "full"`)
	b.Must("remember", "--kind", "decision", escaped)
	b.Must("state", "set", "task", escaped)
	b.Must("handoff", "--save", summarised(b, "a", escaped).ID)
	testenv.Holds(t, contents(b, "SESSION_STATE.md", "memory", filepath.Join(b.Data, "projects")), "Never push to main", "!\x1b", "!\a", "!\b", "!\u009b", "![31m", `!\e`, `!\u001b`)
}
