package codex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func hook(t *testing.T, fields string) host.Call {
	t.Helper()
	call, err := New(hosttest.Env(t)).Hook([]byte(`{"session_id":"root","transcript_path":"/t.jsonl",` + fields + `}`))
	testenv.Check(t, err)
	return call
}

func TestHooks(t *testing.T) {
	all := event.Answer{Inject: "i", Refuse: "r", Replace: "p"}
	for _, tt := range []struct{ event, fields, signal, reply string }{
		{onStart, `"source":"startup"`, "started true ", `{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"i"}}`},
		{onStart, `"source":"compact"`, "compacted false ", `{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"i"}}`},
		{onPrompt, `"prompt":"hi"`, "prompted false prompt hi",
			`{"decision":"block","reason":"r","hookSpecificOutput":{"hookEventName":"UserPromptSubmit","additionalContext":"i"}}`},
		{onCall, `"tool_name":"collaborationspawn_agent"`, "calling false call spawn collaborationspawn_agent",
			`{"hookSpecificOutput":{"hookEventName":"PreToolUse","additionalContext":"i","permissionDecision":"deny","permissionDecisionReason":"r"}}`},
		{onResult, `"tool_name":"view_image","tool_input":{"path":"a.png"},"tool_response":[{"image_url":"` + dot + `"}]`, "returned false result read view_image a.png 1x1",
			`{"decision":"block","reason":"p","hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"i"}}`},
		{onCompact, `"trigger":"manual"`, "compacting false compaction (manual)", ""},
		{onStop, `"stop_hook_active":false`, "stopped false ", ""},
	} {
		call := hook(t, `"hook_event_name":"`+tt.event+`",`+tt.fields)
		testenv.Same(t, tt.event, fmt.Sprintf("%s %v %s", call.Signal.Moment, call.Signal.Fresh, hosttest.Tell(&call.Signal.Event)), tt.signal)
		testenv.Same(t, tt.event+" reply", strings.TrimSpace(string(call.Encode(all))), tt.reply)
	}
}

func TestSubagentHookNamesTheChild(t *testing.T) {
	call := hook(t, `"hook_event_name":"PreToolUse","agent_id":"child","tool_name":"Bash"`)
	testenv.Same(t, "ref", call.Ref, host.Ref{Host: name, ID: "child", Path: "/t.jsonl"})
	testenv.Same(t, "facts", call.Signal.Facts, event.Facts{Role: event.RoleSubagent, Parent: "root"})
}

func FuzzHook(f *testing.F) { hosttest.FuzzHook(f, New(hosttest.Env(f)), "testdata/hooks.jsonl") }

func TestDigestIsCodexs(t *testing.T) {
	testenv.Same(t, "digest", digest(onCall, "Bash", handler{Type: "command", Command: "a <b> && ctxkeel hook codex", Timeout: 10, ContextLimit: 20_000}), "sha256:ebd9a8633e5eee5430f1e20ee655f48793113382067ed71f71562355c8943b68")

}

func TestCheck(t *testing.T) {
	a, kit := New(hosttest.Env(t)), host.Kit{Exe: "/bin/ctxkeel"}
	plan, _ := a.Setup(kit)
	hooks, err := plan.Edits[0].Add(nil)
	var file struct {
		Hooks map[string][]struct{ Hooks []handler }
	}
	if err != nil || splice.Decode(hooks, &file) != nil {
		t.Fatal(err)
	}
	hosttest.Put(t, a.path(hooksFile), hooks)
	var approvals []byte
	for event, groups := range file.Hooks {
		approvals = fmt.Appendf(approvals, "[hooks.state.'%s:%s:0:0']\ntrusted_hash = %q\n", a.path(hooksFile), snakeCase(event), digest(event, "", groups[0].Hooks[0]))
	}
	trusted := string(approvals)
	for settings, want := range map[string]string{
		trusted:                              "",
		"":                                   "not trusted: PostToolUse, PreCompact, PreToolUse, SessionStart, Stop, UserPromptSubmit",
		"features.hooks = false\n" + trusted: "turned off",
		trusted + "enabled = false\n":        "disabled",
		strings.Replace(trusted, "sha256:", "sha256:0", 1): "not trusted",
		"[torn": "cannot be read",
	} {
		hosttest.Put(t, a.path(settingsFile), []byte(settings))
		problems := a.Check(t.Context(), kit)
		if len(problems) != min(1, len(want)) || want != "" && !strings.Contains(problems[0].What, want) {
			t.Errorf("want %q, got %+v", want, problems)
		}
	}

	hosttest.Put(t, a.path(settingsFile), approvals)
	t.Chdir(t.TempDir())
	hosttest.Put(t, ".codex/config.toml", []byte("features.hooks = false"))
	if problems := a.Check(t.Context(), kit); len(problems) != 1 || !strings.Contains(problems[0].What, "project") {
		t.Errorf("with hooks off in the project: %+v", problems)
	}
}
