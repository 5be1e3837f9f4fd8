package claude_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func payload(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "payloads", name))
	testenv.Check(t, err)
	return data
}

func fold(t *testing.T, path string) (*hosttest.Folded, *event.Traits) {
	t.Helper()
	adapter := claude.New(hosttest.Env(t))
	return hosttest.Fold(t, adapter, hosttest.Find(t, adapter, path, "")), new(adapter.Info().Traits)
}

func TestContract(t *testing.T) {
	suite := hosttest.Suite{New: func(env host.Env) host.Adapter { return claude.New(env) }}
	for name, want := range map[string][4]int{
		"plain": {12696, 3, 1, 0}, "parallel-tools": {25657, 2, 11, 0}, "manual-compact": {22736, 3, 2, 1},
		"fork": {22804, 2, 1, 1}, "auto-compact": {22519, 3, 2, 1}, "subagent": {23203, 2, 2, 0},
		"images": {27362, 3, 2, 0}, "token-overflow": {22174, 4, 2, 1}, "request-413": {22455, 4, 1, 1},
		"resume": {22287, 3, 1, 0}, "rewind": {23169, 4, 1, 0}, "interactive": {17775, 8, 2, 0},
		"agent-adb7dfc991d929a01": {13186, 0, 2, 0},
	} {
		suite.Recordings = append(suite.Recordings, hosttest.Recording{
			Path: "testdata/" + name + ".jsonl",
			Want: hosttest.Truth{Measured: want[0], Prompts: want[1], ToolCalls: want[2], Compactions: want[3]},
		})
	}
	files, _ := filepath.Glob("testdata/payloads/*.json")
	for _, file := range files {
		suite.Payloads = append(suite.Payloads, payload(t, filepath.Base(file)))
	}
	suite.Run(t)
}

func TestRewindDropsTheDeadBranch(t *testing.T) {
	f, _ := fold(t, "testdata/rewind.jsonl")
	if got := len(f.Ledger.Conversation().Prompts()); got != 3 || f.State.Live.Prompts != 3 || f.State.Live.ToolCalls != 0 {
		t.Errorf("the ledger has %d prompts, the live branch %+v", got, f.State.Live)
	}
}

func TestOverflowIsDiagnosed(t *testing.T) {
	f, traits := fold(t, "testdata/token-overflow.jsonl")
	if cause, limit := f.State.Stuck(traits), f.State.Capacity(traits, gauge.Overrides{}).Limits.Tokens; cause != gauge.CauseTokens || limit != 28000 {
		t.Errorf("stuck %q at %d", cause, limit)
	}
	if f, _ = fold(t, "testdata/request-413.jsonl"); f.State.Stuck(traits) != "" || len(f.State.Pictures) != 0 {
		t.Errorf("a session that shed its images is stuck %q with %d of them", f.State.Stuck(traits), len(f.State.Pictures))
	}
}

func TestLedgerHoldsTheWork(t *testing.T) {
	f, _ := fold(t, "testdata/parallel-tools.jsonl")
	all := f.Ledger.Conversation()
	if tasks := all.Tasks(); len(tasks) != 2 || tasks[0].Text != "Write parser" {
		t.Errorf("tasks: %+v", tasks)
	}
	if failed := slices.DeleteFunc(all.Steps(), func(s ledger.Step) bool { return !s.Failed() }); len(failed) != 1 || failed[0].Call.Text != "exit 3" || len(work.EditedFiles(all, "")) != 1 {
		t.Errorf("errors %+v, edited %v", failed, work.EditedFiles(all, ""))
	}
}

func TestRepeatedLinesCountOnce(t *testing.T) {
	content, err := os.ReadFile("testdata/auto-compact.jsonl")
	path := filepath.Join(t.TempDir(), "twice.jsonl")
	if err != nil || os.WriteFile(path, append(content, content...), 0o600) != nil {
		t.Fatal(err)
	}
	once, _ := fold(t, "testdata/auto-compact.jsonl")
	if twice, _ := fold(t, path); twice.Truth() != once.Truth() {
		t.Errorf("got %+v, want %+v", twice.Truth(), once.Truth())
	}
}

func TestCompactionPoint(t *testing.T) {
	traits := claude.New(hosttest.Env(t)).Info().Traits
	for _, tc := range []struct {
		facts event.Facts
		peak  int
		want  [3]int // window, compacts at, limit
	}{
		{event.Facts{Model: "claude-opus-5-6"}, 0, [3]int{400_000, 367_000, 1_000_000}},
		{event.Facts{Model: "claude-opus-5-6"}, 450_000, [3]int{1_000_000, 967_000, 1_000_000}},
		{event.Facts{Model: "claude-opus-5-6", Size: 200_000}, 0, [3]int{200_000, 167_000, 200_000}},
		{event.Facts{Model: "claude-sonnet-4-6"}, 0, [3]int{200_000, 167_000, 200_000}},
		{event.Facts{Model: "claude-sonnet-4-6[1m]"}, 0, [3]int{1_000_000, 1_000_000, 1_000_000}},
		{event.Facts{Model: "claude-haiku-4-5-20251001"}, 0, [3]int{200_000, 200_000, 200_000}},
		{event.Facts{Model: "claude-opus-4-5", Reserve: 45_000}, 0, [3]int{200_000, 155_000, 200_000}},
		{event.Facts{Model: "claude-opus-5", Window: 150_000}, 0, [3]int{150_000, 117_000, 1_000_000}},
		{event.Facts{Model: "claude-sonnet-4-6", CompactsAt: event.Never}, 0, [3]int{200_000, 0, 200_000}},
	} {
		state := gauge.State{Facts: tc.facts, Peak: tc.peak}
		if c := state.Capacity(&traits, gauge.Overrides{}); [3]int{c.Window, c.CompactsAt, c.Limits.Tokens} != tc.want {
			t.Errorf("%+v: got %+v, want %v", tc.facts, c, tc.want)
		}
	}
}

func TestSubagentHooksNameTheSubagent(t *testing.T) {
	adapter := claude.New(hosttest.Env(t))
	call, err := adapter.Hook(payload(t, "PostToolUse.Read.in-subagent.json"))
	if err != nil || call.Signal.Facts.Role != event.RoleSubagent || !strings.HasSuffix(filepath.ToSlash(call.Ref.Path), "/subagents/agent-adb7dfc991d929a01.jsonl") {
		t.Errorf("got %+v, %v", call.Ref, err)
	}
	if call, _ := adapter.Hook(payload(t, "StopFailure.too-long.in-summariser.json")); call.Signal.Moment != "" {
		t.Errorf("the summariser's failure became %q", call.Signal.Moment)
	}
}

func TestStatusLineIsWrappedAndRestored(t *testing.T) {
	const original = `{"statusLine": {"type": "command", "command": "jq -r '.model.id' | sed \"s/$HOME/~/\"", "padding": 0}}`
	plan, _ := claude.New(hosttest.Env(t)).Setup(host.Kit{Exe: "/opt/my tools/ctxkeel"})
	edit := plan.Edits[1]
	wrapped, err := edit.Add([]byte(original))
	if again, _ := edit.Add(wrapped); err != nil || !strings.Contains(string(wrapped), "statusline --wrap") || string(again) != string(wrapped) {
		t.Fatalf("got %s, then %s, %v", wrapped, again, err)
	}
	if restored, err := edit.Remove(wrapped); string(restored) != original {
		t.Errorf("got %s, %v", restored, err)
	}
}

func FuzzHook(f *testing.F) {
	f.Add(payload(f, "PostToolUse.Read.json"))
	f.Add(payload(f, "UserPromptSubmit.json"))
	adapter := claude.New(hosttest.Env(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if call, err := adapter.Hook(data); err == nil && call.Signal.Can.Has(event.CanReplace) && len(call.Encode(event.Answer{Replace: "x"})) == 0 {
			t.Error("a replacement printed nothing")
		}
	})
}

func TestBackgroundReportIsAResultOfTheParent(t *testing.T) {
	adapter := claude.New(hosttest.Env(t))
	stop := func(more string) host.Call {
		call, err := adapter.Hook([]byte(`{"hook_event_name":"SubagentStop","session_id":"s","transcript_path":"s.jsonl","agent_id":"a1",
			"agent_type":"Explore","model":"claude-haiku-4-5","last_assistant_message":"report",` + more + `}`))
		testenv.Check(t, err)
		return call
	}
	call := stop(`"background_tasks":[{"id":"a1"}]`)
	if s := call.Signal; call.Ref.ID != "s" || s.Moment != event.Returned || string(s.Event.Output) != "report" || s.Facts.Model != "" {
		t.Errorf("got %+v for %+v", s, call.Ref)
	}
	if out := string(call.Encode(event.Answer{Replace: "note"})); !strings.Contains(out, `"decision":"block"`) || !strings.Contains(out, "note") {
		t.Errorf("printed %s", out)
	}
	for _, more := range []string{`"background_tasks":[{"id":"a2"}]`, `"background_tasks":[{"id":"a1"}],"stop_hook_active":true`} {
		if moment := stop(more).Signal.Moment; moment != "" {
			t.Errorf("with %s it is %q", more, moment)
		}
	}
}
