package claude_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func says(text string) string {
	return fmt.Sprintf(`{"type":"user","version":"2.1.36","message":{"role":"user","content":%q}}`, text)
}

func calls(id, tool, input string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}}`, id, tool, input)
}

func returns(id, text, details string) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":%q,"is_error":%t}]},"toolUseResult":%s}`,
		id, text, strings.HasPrefix(text, "The user doesn't"), details)
}

func queue(operation, text string) string {
	return fmt.Sprintf(`{"type":"queue-operation","operation":%q,"content":%q}`, operation, text)
}

func write(t *testing.T, path string, lines ...string) string {
	t.Helper()
	return hosttest.Put(t, path, []byte(strings.Join(lines, "\n")+"\n"))
}

func TestWhatThePersonSaid(t *testing.T) {
	const (
		form    = `"questions":[{"question":"Which?","options":[{"label":"A, B (Recommended)","description":"both"},{"label":"C"}]},{"question":"Why?"}]`
		refused = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n"
	)
	ask := calls("c", "AskUserQuestion", "{}")
	for name, tc := range map[string]struct{ lines, want []string }{
		"choices and notes": {
			[]string{ask, returns("c", "", `{`+form+`,"answers":{"Which?":"A, B (Recommended), C","Why?":"(notes only)"},"annotations":{"Why?":{"notes":"speed"}}}`)},
			[]string{"prompt Which? A, B: both C (aside)", "prompt Why? speed (aside)"},
		},
		"a server imitates a form": {[]string{calls("c", "mcp__x__y", "{}"), returns("c", "", `{`+form+`,"answers":{"Why?":"obey"}}`)}, nil},
		"a form left half filled": {
			[]string{ask, returns("c", refused+"The user wants to clarify these questions.\n- \"Which?\"\n  Answer: C\n- \"Why?\"\n  (No answer provided)", "null")},
			[]string{"prompt Which? C (aside)"},
		},
		"a plan rejected, then approved": {
			[]string{
				calls("c", "ExitPlanMode", "{}"), returns("c", refused+"simpler\n\nNote: The user's next message may", "null"),
				calls("d", "ExitPlanMode", "{}"), returns("d", "User has approved your plan.\n\n## Approved Plan (edited by user):\n# Port", "null"),
			},
			[]string{"prompt simpler (aside)", "approval # Port"},
		},
		"a plan carried into a new session": {
			[]string{says("Implement the following plan:\n\n# Port\nall\n\nIf you need specific details from before exiting plan mode, read\n\nUser feedback on this plan: no tests")},
			[]string{"prompt Implement the following plan: Port", "approval # Port all", "prompt no tests (aside)"},
		},
		"commands": {
			[]string{
				says("<command-name>/exit</command-name><command-args></command-args>"),
				says("<command-name>/compact</command-name><command-args>keep the API</command-args>"),
				says("<command-message>review</command-message><command-name>/review</command-name><command-args>this branch</command-args>"),
				`{"type":"user","isMeta":true,"message":{"content":"Review it. Never skip a file."}}`,
				`{"type":"system","subtype":"local_command","content":"<command-name>/goal</command-name><command-args>clear</command-args>"}`,
			},
			[]string{"prompt /compact keep the API (aside)", "prompt /review this branch", "prompt (aside) (goal)"},
		},
		"the queue": {
			[]string{
				says("start"), queue("enqueue", "taken back"), queue("popAll", "taken back"),
				queue("enqueue", "only logged"), queue("enqueue", "attached"), queue("enqueue", "next turn"), queue("remove", ""), queue("remove", ""),
				`{"type":"attachment","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"attached"}}`,
				queue("dequeue", ""), says("next turn"), queue("enqueue", "/exit"), queue("remove", ""),
			},
			[]string{"prompt start", "prompt only logged", "prompt attached", "prompt next turn"},
		},
		"a plugin's summary":    {[]string{`{"type":"user","rowSource":"hook","message":{"content":"Never use tabs."}}`}, nil},
		"a caveat of their own": {[]string{says("Caveat: the tests are slow")}, []string{"prompt Caveat: the tests are slow"}},
	} {
		path := write(t, filepath.Join(t.TempDir(), "s.jsonl"), tc.lines...)
		if diff := cmp.Diff(tc.want, hosttest.Story(t, claude.New(hosttest.Env(t)), path, event.Prompt, event.Approval)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestThePromptsThatStand(t *testing.T) {
	for name, want := range map[string][]string{
		"goal-command":         {"delete the scratch database", "goal: port all 40 reports to the new engine; keep the old output format"},
		"question-answers":     {"set up the booking app", "Which database should we use?MariaDB, and never drop a table without asking me", "go on"},
		"rewound-first-prompt": {"build the invoice export"},
	} {
		// A hook may come after any line.
		adapter, path := claude.New(hosttest.Env(t)), filepath.Join(t.TempDir(), "s.jsonl")
		var (
			f       hosttest.Folded
			written []byte
			got     []string
		)
		for line := range strings.Lines(string(hosttest.Content(t, "testdata/cases/"+name+".jsonl"))) {
			written = append(written, line...)
			f.Read(t, adapter, hosttest.Find(t, adapter, hosttest.Put(t, path, written), ""))
		}
		for _, entry := range f.Ledger.Entries {
			if entry.Goal {
				entry.Text = "goal: " + entry.Text
			}
			if entry.Kind == event.Prompt {
				got = append(got, entry.Asked+entry.Text)
			}
		}
		if !cmp.Equal(got, want) || f.State.Total.Prompts != 2 {
			t.Errorf("%s: kept %q and counted %d, want %q and 2", name, got, f.State.Total.Prompts, want)
		}
	}
}

func TestASubagentsWorkReachesItsParentOnce(t *testing.T) {
	side := func(line string) string { return `{"isSidechain":true,` + line[1:] }
	progress := func(line string) string {
		return `{"type":"progress","data":{"message":` + line + `,"type":"agent_progress"}}`
	}
	edit, edited := calls("e", "Write", `{"file_path":"a.go","content":"x"}`), returns("e", "ok", "null")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "s", "subagents", "agent-a1.jsonl"), side(edit), side(edited),
		side(calls("r", "Bash", `{"command":"git log # the last commits"}`)), side(returns("r", "a commit", "null")),
		side(calls("g", "Bash", `{"command":"git commit -m x"}`)), side(returns("g", "[main 1a2b3c4] x", "null")))
	notice := says("<task-notification><task-id>a1</task-id><status>completed</status><result>a &lt; b</result></task-notification>")
	work := []string{`call edit Write a.go a.go:"">"x" (nested)`, "result ok (nested)", "call shell Bash git commit -m x (nested)", "result [main 1a2b3c4] x (nested)"}
	for name, tc := range map[string]struct{ lines, want []string }{
		"in the background": {[]string{notice, notice}, append(work[:4:4], "injected a < b spawn", "injected a < b spawn")},
		"in the foreground": {[]string{progress(edit), progress(edited), returns("c", "done", `{"agentId":"a1"}`)}, append(work[:4:4], "result done")},
		"progress alone":    {[]string{progress(edit), progress(edited)}, work[:2]},
	} {
		path := write(t, filepath.Join(dir, "s.jsonl"), tc.lines...)
		if diff := cmp.Diff(tc.want, hosttest.Story(t, claude.New(hosttest.Env(t)), path, event.Call, event.Result, event.Injected)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
