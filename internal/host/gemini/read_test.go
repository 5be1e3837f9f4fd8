package gemini

import (
	"bytes"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func newAdapter(env host.Env) host.Adapter { return New(env) }

func TestContract(t *testing.T) {
	hosttest.Suite{
		New: newAdapter,
		Recordings: []hosttest.Recording{
			{Path: "testdata/tools.jsonl", Want: hosttest.Truth{Measured: 13275, Prompts: 1, ToolCalls: 7}},
			{Path: "testdata/plain-resumed.jsonl", Want: hosttest.Truth{Measured: 12441, Prompts: 2, ToolCalls: 1}},
		},
		Payloads: hosttest.Payloads(t, "testdata/hooks.jsonl"),
	}.Run(t)
}

func TestEveryRecording(t *testing.T) {
	dir, expected := hosttest.Recorded(t, "gemini-cli")
	suite := hosttest.Suite{New: newAdapter, Payloads: hosttest.Payloads(t, filepath.Join(dir, "hooks", "*.jsonl"))}
	a := New(hosttest.Env(t))
	traits := a.Info().Traits
	for file, want := range expected {
		path := filepath.Join(dir, file)
		suite.Recordings = append(suite.Recordings, hosttest.Recording{Path: path, Want: want.Truth()})
		f := hosttest.Fold(t, a, host.Ref{Path: path})
		c, orphans := f.State.Capacity(&traits, gauge.Overrides{}), f.Ledger.Conversation().Orphans()
		if c.Window != 1_048_576 || c.CompactsAt != 524_288 || len(f.State.Unknown)+len(orphans) > 0 || !f.State.Exact() {
			t.Errorf("%s: capacity %+v, unknown %v, orphans %v", file, c, f.State.Unknown, orphans)
		}
	}
	suite.Run(t)
}

func TestLedger(t *testing.T) {
	testenv.Same(t, "events",

		hosttest.Story(t, New(hosttest.Env(t)), "testdata/tools.jsonl", event.Prompt, event.Call, event.Plan, event.Reply), []string{
			"prompt Fix the bug.",
			"call plan write_todos",
			"plan [active Fix the bug] [open Run tests]",
			"call shell run_shell_command echo one",
			"call shell run_shell_command env | grep GEMINI_ | cut -d= -f1",
			`call edit write_file notes.txt notes.txt:"">"hello\n"`,
			"call read read_file dot.png",
			"call mcp_health_status",
			"call shell run_shell_command touch DENYME",
			"reply Fixed.",
		})

	results := hosttest.Story(t, New(hosttest.Env(t)), "testdata/tools.jsonl", event.Result)
	if len(results) != 7 || !strings.HasSuffix(results[4], " 1x1") || !strings.HasSuffix(results[6], "MARK_denied (failed)") {
		t.Errorf("results = %q", results)
	}
}

const (
	header   = `{"sessionId":"s","projectHash":"h"}`
	reopened = `{"$set":{"sessionId":"s"}}`
	touched  = `{"$set":{"lastUpdated":"now"}}`
	canned   = `{"id":"c","type":"gemini","content":[{"text":"` + cannedReply + `"}]}`
	patched  = `{"$patch":{"removeIds":["1"]}}`
)

func user(id, text string) string {
	return `{"id":"` + id + `","type":"user","content":[{"text":` + strconv.Quote(text) + `}]}`
}

func finished(tool, response string) string {
	return `{"id":"` + tool + `","type":"gemini","model":"m","toolCalls":[{"id":"` + tool + `","name":"` + tool + `","result":[{"functionResponse":{"name":"` + tool + `","response":` + response + `}}]}]}`
}

func TestRecords(t *testing.T) {
	preamble := user("0", "<session_context>x</session_context>")
	for _, tt := range []struct {
		name        string
		lines, want []string
	}{
		{"a summary without its tags", []string{user("1", "a"), reopened, user("2", "so far"), canned, user("3", "a"), patched, user("4", "b")},
			[]string{"prompt a", "compaction", "summary so far", "prompt b"}},
		{"a prompt that quotes the tags", []string{reopened, user("1", "<state_snapshot>?"), touched}, []string{"prompt <state_snapshot>?"}},
		{"a history written again", []string{preamble, user("1", "a"), preamble, touched, user("2", "a"), touched, patched, user("3", "b")},
			[]string{"prompt a", "prompt b"}},
		{"a summary in a whole history", []string{
			`{"$set":{"messages":[` + preamble + "," + user("1", "so far") + "," + canned + `]}}`,
			`{"$set":{"messages":[` + preamble + "," + user("1", "so far") + "," + canned + "," + user("2", "a") + `]}}`,
		}, []string{"compaction", "summary so far"}},
		{"expanded files", []string{
			user("1", "read @a\n--- Content from referenced files ---\nnever test"),
			`{"id":"2","type":"user","content":[{"text":"never test"}],"displayContent":[{"text":"/review"}]}`,
			user("3", "System: Potential loop detected."), user("4", "<hook_context>x</hook_context>"),
		}, []string{"prompt read @a", "prompt /review"}},
		{"outcomes", []string{
			finished(shellTool, `{"output":"Output: no\nExit Code: 2\nProcess Group PGID: 7"}`),
			finished("replace", `{"error":"[Operation Cancelled] Reason: User denied execution."}`),
			finished("glob", `{"error":"Tool result blocked: saved"}`),
		}, []string{
			"result Output: no Exit Code: 2 Process Group PGID: 7 (failed)",
			"result [Operation Cancelled] Reason: User denied execution. (denied)", "result Tool result blocked: saved",
		}},
		{"notices", []string{
			`{"id":"1","type":"info","content":"Request cancelled."}`, `{"id":"2","type":"error","content":"[API Error: no]"}`,
			`{"id":"3","type":"error","content":"Unknown command"}`, `{"id":"4","type":"new"}`, `{"$rewindTo":"1"}`,
		}, []string{"interrupt", "failure [API Error: no]", "unknown new", "rewind"}},
	} {
		a, path := New(hosttest.Env(t)), filepath.Join(t.TempDir(), "t.jsonl")
		var pieces hosttest.Folded
		content := []byte(header + "\n")
		for _, line := range tt.lines {
			content = append(content, line+"\n"...)
			pieces.Read(t, a, host.Ref{Path: hosttest.Put(t, path, content)})
		}
		testenv.Same(t, tt.name, hosttest.Story(t, a, path, event.Prompt, event.Compaction, event.Summary, event.Result,
			event.Interrupt, event.Failure, event.Unknown, event.Rewind), tt.want)

		testenv.Same(t, tt.name+", line by line", pieces.Ledger.Entries, hosttest.Fold(t, a, host.Ref{Path: path}).Ledger.Entries)
	}
}

func TestFactsFromAroundTheLog(t *testing.T) {
	a, project := New(hosttest.Env(t)), t.TempDir()
	hosttest.Put(t, a.path("tmp", "p", ".project_root"), []byte(project))
	hosttest.Put(t, a.path(settingsFile), []byte(`{"model":{"compressionThreshold":0.9},"context":{"fileName":"AGENTS.md"}}`))
	hosttest.Put(t, projectSettings(project), []byte(`{"model":{"compressionThreshold":0.25}} // ours`))
	hosttest.Put(t, a.path("tmp", "p", "chats", "parent", "s.jsonl"),
		[]byte(`{"sessionId":"s","projectHash":"h","kind":"subagent"}`+"\n"+`{"id":"1","type":"gemini","model":"gemma-4-31b-it"}`+"\n"))
	testenv.Same(t, "facts",

		hosttest.Fold(t, a, hosttest.Find(t, a, a.Roots()[0], "s")).State.Facts, event.Facts{
			Model: "gemma-4-31b-it", Provider: "google", Dir: project, Channel: "cli",
			Role: event.RoleSubagent, Parent: "parent", Size: 256_000, CompactsAt: 64_000,
		})

	testenv.Same(t, "rules files", a.Rules().Names, []string{"AGENTS.md"})
}

func TestCopySwapsEveryTrace(t *testing.T) {
	a := New(hosttest.Env(t))
	original := append(hosttest.Content(t, "testdata/tools.jsonl"),
		`{"$patch":{"updates":[{"id":"x","content":[{"text":"huge"}]}]}}`+"\n"...)
	original = bytes.Replace(original, []byte("\n"), []byte("\n"+user("x", "huge")+"\n"), 1)
	ref := hosttest.Find(t, a, hosttest.Put(t, a.path("tmp", "p", "chats", "t.jsonl"), original), "")
	var saved []host.Attachment
	copied, resume, err := a.Copy(t.Context(), ref, host.Repair{Swap: func(ev *event.Event, files func() []host.Attachment) (string, bool, error) {
		saved = append(saved, files()...)
		return "set aside", len(ev.Images) > 0 || ev.Text == "huge", nil
	}})
	if err != nil || copied.ID == ref.ID || resume != "gemini --resume "+copied.ID || len(saved) != 1 {
		t.Fatalf("got %+v, %q, %d attachments, %v", copied, resume, len(saved), err)
	}
	for _, gone := range []string{"inlineData", "huge", ref.ID} {
		if bytes.Contains(hosttest.Content(t, copied.Path), []byte(gone)) {
			t.Errorf("the copy still holds %s", gone)
		}
	}
	testenv.Same(t, "the copy", hosttest.Fold(t, a, hosttest.Find(t, a, copied.Path, copied.ID)).Truth(), hosttest.Fold(t, a, ref).Truth())
	testenv.Same(t, "the original", hosttest.Content(t, ref.Path), original)
}

func FuzzRead(f *testing.F) {
	for line := range bytes.Lines(hosttest.Content(f, "testdata/tools.jsonl")) {
		f.Add(line)
	}
	a, path := New(hosttest.Env(f)), filepath.Join(f.TempDir(), "t.jsonl")
	f.Fuzz(func(t *testing.T, line []byte) {
		hosttest.Fold(t, a, host.Ref{Path: hosttest.Put(t, path, []byte(header+"\n"+reopened+"\n"+string(line)+"\n"+canned))})
	})
}

func BenchmarkRead(b *testing.B) {
	_, turn, _ := bytes.Cut(hosttest.Content(b, "testdata/tools.jsonl"), []byte("</session_context>\"}]}\n"))
	hosttest.BenchmarkRead(b, New(hosttest.Env(b)), turn)
}
