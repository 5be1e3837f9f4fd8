package codex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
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

func fold(tb testing.TB, a *Adapter, path string) *hosttest.Folded {
	tb.Helper()
	return hosttest.Fold(tb, a, hosttest.Find(tb, a, path, ""))
}

const metaLine = `{"type":"session_meta","payload":{"id":"t","cwd":"/p"}}`

func transcript(tb testing.TB, lines ...string) string {
	tb.Helper()
	return hosttest.Put(tb, filepath.Join(tb.TempDir(), "t.jsonl"), []byte(metaLine+"\n"+strings.Join(lines, "\n")+"\n"))
}

func eventMsg(payload string) string { return `{"type":"event_msg","payload":` + payload + `}` }
func item(payload string) string     { return `{"type":"response_item","payload":` + payload + `}` }

func TestContract(t *testing.T) {
	hosttest.Suite{
		New: newAdapter,
		Recordings: []hosttest.Recording{
			{Path: "testdata/codemode.jsonl", Want: hosttest.Truth{Measured: 12204, Prompts: 1, ToolCalls: 2}},
			{Path: "testdata/legacy-mode.jsonl", Want: hosttest.Truth{Measured: 8614, Prompts: 2, ToolCalls: 2}},
		},
		Payloads: hosttest.Payloads(t, "testdata/hooks.jsonl"),
	}.Run(t)
}

func TestEveryRecording(t *testing.T) {
	dir, expected := hosttest.Recorded(t, "codex")
	suite := hosttest.Suite{New: newAdapter, Payloads: hosttest.Payloads(t, filepath.Join(dir, "hooks", "*.jsonl"))}
	env := hosttest.Env(t)
	a, traits := New(env), New(env).Info().Traits
	for file, want := range expected {
		path := filepath.Join(dir, file)
		hosttest.Put(t, filepath.Join(env.Home, want.StoredAt[2:]), hosttest.Content(t, path))
		s := fold(t, a, path).State
		if s.Exact() != (want.Tokens > 0) || (s.Refusal != nil) != want.Overflow || len(s.Unknown) > 0 {
			t.Errorf("%s: exact %v, refusal %+v, unknown %v", file, s.Exact(), s.Refusal, s.Unknown)
		}
		if stuck := s.Stuck(&traits); (stuck == gauge.CauseBytes) != (file == "overflow-413.jsonl") {
			t.Errorf("%s: stuck on %q", file, stuck)
		}
		if want.Tokens == 0 {
			want.Tokens = s.Measured() // stale
		}
		suite.Recordings = append(suite.Recordings, hosttest.Recording{Path: path, Want: want.Truth()})
	}
	suite.Run(t)

	reverted := hosttest.Find(t, a, a.Roots()[0], "01a2ae2d-3550-7f40-8033-d141cecd97a1")
	testenv.Same(t, "a reverted thread", hosttest.Fold(t, a, reverted).Truth(), hosttest.Truth{Measured: 8358, Prompts: 2})
	child := fold(t, a, filepath.Join(dir, "subagent-child.jsonl")).State.Facts
	if child.Role != event.RoleSubagent || child.Parent != "01a2ae29-4f92-75b3-ae15-356b02c13cd8" || child.Model == "" {
		t.Errorf("sub-agent = %+v", child)
	}
	for file, want := range map[string][]string{
		"compaction-manual.jsonl": {"compaction", "summary [host text blanked] MARK_SUMMARY the work so far."},
		"compaction-remote.jsonl": {"compaction"},
	} {
		testenv.Same(t, file, hosttest.Story(t, a, filepath.Join(dir, file), event.Compaction, event.Summary), want)
	}
}

func TestCorpus(t *testing.T) {
	dir := testenv.Shared(t, "corpus")
	a := New(hosttest.Env(t))
	traits := a.Info().Traits
	for row := range strings.Lines(string(hosttest.Content(t, filepath.Join(dir, "expected.tsv")))) {
		cells := strings.Split(row, "\t")
		if !strings.HasPrefix(row, "codex/") {
			continue
		}
		f := fold(t, a, filepath.Join(dir, cells[0]))
		s, stale := f.State, 0
		if !s.Exact() {
			stale = 1
		}
		got := fmt.Sprint(s.Measured(), stale, s.Peak, s.Total.ToolCalls, s.Total.Prompts, s.Total.Compactions, s.Total.Errors, f.Cursor.Damaged)
		testenv.Same(t, cells[0], got, strings.Join(cells[1:9], " "))
		window, compacts := 258_400, 244_800
		if cells[0] == "codex/03.jsonl.zst" { // ends on a model of 128,000
			window, compacts = 121_600, 115_200
		}
		if c := s.Capacity(&traits, gauge.Overrides{}); c.Window != window || c.CompactsAt != compacts || len(s.Unknown) > 0 {
			t.Errorf("%s: capacity %+v, unknown %v", cells[0], c, s.Unknown)
		}
	}
}

func TestCodeModeLedger(t *testing.T) {
	testenv.Same(t, "events",

		hosttest.Story(t, New(hosttest.Env(t)), "testdata/codemode.jsonl", event.Prompt, event.Call, event.Plan, event.Result, event.Reply), []string{
			"prompt Fix the bug.",
			"call loader exec",
			"plan [done Read the code] [active Fix the bug] [open Run tests]",
			"call shell exec_command echo one (nested)",
			"result one (nested)",
			`call edit apply_patch /home/user/project/notes.txt /home/user/project/notes.txt:"">"hello\n" (nested)`,
			"result (nested)",
			"call mcp__health__status (nested)",
			"result MARK_mcpresult (nested)",
			`result {"chunk_id":"c33a16","wall_time_seconds":0.000004757,"exit_c`,
			"call loader exec",
			"result Script error: Command blocked by PreToolUse hook: MARK_denie (failed)",
			"reply Fixed.",
		})

}

const dot = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func TestRecords(t *testing.T) {
	output := func(text string) string {
		return item(`{"type":"function_call_output","call_id":"c","output":` + strconv.Quote(text) + `}`)
	}
	for _, tt := range []struct {
		name        string
		lines, want []string
	}{
		{"an editor's prompt with a picture", []string{
			item(`{"type":"message","role":"user","content":[{"type":"input_image","image_url":"` + dot + `"},{"type":"input_text","text":"x"}]}`),
			eventMsg(`{"type":"user_message","message":"# Context from my IDE setup:\n\n## Open tabs:\n- a.go\n\n## My request for Codex:\nfix it\n"}`),
		}, []string{"prompt fix it 1x1"}},
		{"a user message that nobody typed", []string{
			item(`{"type":"message","role":"user","content":[{"type":"input_text","text":"<skill>x</skill>"}]}`),
			eventMsg(`{"type":"turn_aborted","reason":"interrupted"}`),
		}, []string{"injected", "interrupt"}},
		{"a shell given as words", []string{
			item(`{"type":"function_call","name":"shell","arguments":"{\"command\":[\"bash\",\"-lc\",\"go test\"]}"}`),
			item(`{"type":"local_shell_call","action":{"command":["rm","a b"]}}`),
			item(`{"type":"function_call","name":"exec_command","arguments":"{torn"}`),
		}, []string{"call shell shell go test", "call shell local_shell rm 'a b'", "call shell exec_command"}},
		{"a patch", []string{item(`{"type":"custom_tool_call","name":"apply_patch","input":` + strconv.Quote(
			"*** Begin Patch\n*** Update File: a.go\n@@ func a\n keep\n-old\n+new\n@@\n+more\n*** Delete File: b.go\n*** End Patch") + `}`),
		}, []string{`call edit apply_patch a.go a.go:"keep\nold\n">"keep\nnew\n" a.go:"">"more\n" b.go:"">""`}},
		{"outcomes", []string{
			output("Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 10\nOutput:\nboom"),
			output("Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1\n"),
			output(`{"output":"no","metadata":{"exit_code":2}}`),
			output("exec command rejected by user"),
		}, []string{
			"result boom (failed)", "result Process exited with code 1",
			`result {"output":"no","metadata":{"exit_code":2}} (failed)`, "result exec command rejected by user (denied)",
		}},
		{"a reply on the way", []string{
			eventMsg(`{"type":"agent_message","message":"Looking.","phase":"commentary"}`), eventMsg(`{"type":"agent_message","message":"Done.","phase":"final_answer"}`),
		}, []string{"reply Looking. (midway)", "reply Done."}},
		{"a hosted tool", []string{item(`{"type":"web_search_call","id":"w","action":{"query":"q"}}`)}, []string{"call web web_search", "result"}},
		{"our own tool", []string{item(`{"type":"function_call","namespace":"mcp__ctxkeel","name":"status","arguments":"{}"}`)}, []string{"call own mcp__ctxkeel__status"}},
		{"a script's plan", []string{
			item(`{"type":"custom_tool_call","name":"exec","input":"await tools.update_plan({plan:[{step:'a',status:'completed'},]}); x()"}`),
			item(`{"type":"custom_tool_call","name":"exec","input":"await tools.update_plan({plan: steps})"}`),
		}, []string{"call loader exec", "plan [done a]", "call loader exec"}},
		{"an error told twice", []string{
			eventMsg(`{"type":"error","message":"no"}`), eventMsg(`{"type":"task_complete","error":{"message":"no"}}`),
		}, []string{"failure no"}},
		{"unknown records", []string{`{"type":"a"}`, eventMsg(`{"type":"b"}`), item(`{"type":"c"}`)}, []string{"unknown a", "unknown event_msg/b", "unknown response_item/c"}},
	} {
		testenv.Same(t, tt.name, hosttest.Story(t, New(hosttest.Env(t)), transcript(t, tt.lines...), event.Prompt, event.Injected, event.Reply,
			event.Call, event.Result, event.Plan, event.Interrupt, event.Failure, event.Unknown), tt.want)

	}
}

func TestRollBack(t *testing.T) {
	say := func(text string) string { return eventMsg(`{"type":"user_message","message":"` + text + `"}`) }
	f := fold(t, New(hosttest.Env(t)), transcript(t, say("a"), say("b"), say("c"), eventMsg(`{"type":"thread_rolled_back","num_turns":2}`), say("d")))
	var left []string
	for _, prompt := range f.Ledger.Conversation().Prompts() {
		left = append(left, prompt.Text)
	}
	testenv.Same(t, "prompts left", left, []string{"a", "d"})
}

func TestSettingsMoveCompaction(t *testing.T) {
	a := New(hosttest.Env(t))
	path := hosttest.Put(t, a.path(liveFolder, "t.jsonl"), hosttest.Content(t, "testdata/legacy-mode.jsonl"))
	for limit, want := range map[int]int{100_000: 100_000, 900_000: 244_800} {
		hosttest.Put(t, a.path(settingsFile), fmt.Appendf(nil, "\uFEFFmodel_auto_compact_token_limit = %d\r\n", limit))
		testenv.Same(t, "compaction point", fold(t, a, path).State.Facts.CompactsAt, want)
	}
}

// forked stores a fork and its archived parent, and returns their paths.
func forked(t *testing.T, a *Adapter) (parent, child string) {
	t.Helper()
	return hosttest.Put(t, a.path(archivedFolder, "rollout-2026-12-25T17-04-43-01a2ae29-795a-7770-9e7b-945ba6f3b0cb.jsonl"), hosttest.Content(t, "testdata/fork-parent.jsonl")),
		hosttest.Put(t, a.path(liveFolder, "2026", "rollout-2026-12-25T17-04-49-01a2ae29-922a-7583-934d-bb9aabc2ed80.jsonl"), hosttest.Content(t, "testdata/fork-child.jsonl"))
}

func TestForkInherits(t *testing.T) {
	a := New(hosttest.Env(t))
	parent, child := forked(t, a)
	whole := fold(t, a, child)
	testenv.Same(t, "with its parent", whole.Truth(), hosttest.Truth{Measured: 8338, Prompts: 2, ToolCalls: 1})

	// A read that runs out of time after every event still gets through, and repeats nothing.
	var cur host.Cursor
	events := 0
	for err := context.Canceled; errors.Is(err, context.Canceled); {
		ctx, cancel := context.WithCancel(t.Context())
		err = a.Read(ctx, host.Ref{Path: child}, &cur, func(*event.Event) { events++; cancel() })
		cancel()
	}
	testenv.Same(t, "events of an interrupted read", events, whole.Events)

	testenv.Check(t, os.Remove(parent))
	if alone := fold(t, a, child).State; whole.State.Facts.Partial || !alone.Facts.Partial || alone.Total.Prompts != 1 {
		t.Errorf("without its parent: %+v", alone)
	}
}

func TestCopyStandsAlone(t *testing.T) {
	a := New(hosttest.Env(t))
	parent, child := forked(t, a)
	ref := hosttest.Find(t, a, child, "")
	swap := func(ev *event.Event, _ func() []host.Attachment) (string, bool, error) {
		return "set aside", ev.Kind == event.Result, nil
	}
	copied, resume, err := a.Copy(t.Context(), ref, host.Repair{Swap: swap})
	if err != nil || copied.ID == ref.ID || resume != "codex resume "+copied.ID {
		t.Fatalf("got %+v, %q, %v", copied, resume, err)
	}
	testenv.Same(t, "the original", hosttest.Content(t, child), hosttest.Content(t, "testdata/fork-child.jsonl"))
	testenv.Check(t, os.Remove(parent))
	testenv.Same(t, "the copy", fold(t, a, copied.Path).Truth(), hosttest.Truth{Measured: 8338, Prompts: 2, ToolCalls: 1})
	testenv.Same(t, "its results", hosttest.Story(t, a, copied.Path, event.Result), []string{"result set aside"})
	testenv.Same(t, "its id", hosttest.Find(t, a, copied.Path, "").ID, copied.ID)

	full := errors.New("disk full")
	_, _, err = a.Copy(t.Context(), ref, host.Repair{Swap: func(*event.Event, func() []host.Attachment) (string, bool, error) { return "", false, full }})
	if left, _ := os.ReadDir(filepath.Dir(copied.Path)); !errors.Is(err, full) || len(left) != 1 {
		t.Errorf("a failed copy gave %v and left %v", err, left)
	}
}

func FuzzRead(f *testing.F) {
	for line := range bytes.Lines(append(hosttest.Content(f, "testdata/codemode.jsonl"), hosttest.Content(f, "testdata/legacy-mode.jsonl")...)) {
		f.Add(line)
	}
	a, path := New(hosttest.Env(f)), filepath.Join(f.TempDir(), "t.jsonl")
	f.Fuzz(func(t *testing.T, line []byte) {
		hosttest.Fold(t, a, host.Ref{Path: hosttest.Put(t, path, append([]byte(metaLine+"\n"), line...))})
	})
}

func BenchmarkRead(b *testing.B) {
	hosttest.BenchmarkRead(b, New(hosttest.Env(b)), hosttest.Content(b, "testdata/codemode.jsonl"))
}
