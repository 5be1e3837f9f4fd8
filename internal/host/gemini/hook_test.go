package gemini

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestHooks(t *testing.T) {
	inject := event.Answer{Inject: "i"}
	for _, tt := range []struct {
		event, fields, signal string
		answer                event.Answer
		reply                 string
	}{
		{onStart, `"source":"startup"`, "started true ", inject, ""},
		{onStart, `"source":"resume"`, " false ", inject, ""},
		{onCompress, `"trigger":"auto"`, " false ", inject, ""},
		{onCompress, `"trigger":"manual"`, "compacting false compaction (manual)", inject, ""},
		{onPrompt, `"prompt":"<hook_context>x</hook_context>\n\nhi"`, "prompted false prompt hi", inject,
			`{"hookSpecificOutput":{"hookEventName":"BeforeAgent","additionalContext":"i"}}`},
		{onCall, `"tool_name":"mcp_ctxkeel_status"`, "calling false call own mcp_ctxkeel_status", event.Answer{Refuse: "r"}, `{"decision":"deny","reason":"r"}`},
		{onResult, `"tool_name":"glob","tool_response":{"llmContent":[{"text":"a"},"b"],"error":{}}`, "returned false result search glob ab (failed)",
			event.Answer{Replace: "p", Inject: "i"}, `{"decision":"deny","reason":"p\n\ni"}`},
		{onStop, `"prompt":"hi"`, "stopped false ", event.Answer{Refuse: "r", Notify: "n"}, `{"systemMessage":"n"}`},
	} {
		call, err := New(hosttest.Env(t)).Hook([]byte(`{"session_id":"s","transcript_path":"/t","hook_event_name":"` + tt.event + `",` + tt.fields + `}`))
		testenv.Check(t, err)
		testenv.Same(t, tt.event, fmt.Sprintf("%s %v %s", call.Signal.Moment, call.Signal.Fresh, hosttest.Tell(&call.Signal.Event)), tt.signal)
		testenv.Same(t, tt.event+" reply", strings.TrimSpace(string(call.Encode(tt.answer))), tt.reply)
	}
}

func FuzzHook(f *testing.F) { hosttest.FuzzHook(f, New(hosttest.Env(f)), "testdata/hooks.jsonl") }

func TestCheck(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	trusted := fmt.Sprintf(`{%q:"TRUST_PARENT"}`, filepath.Join(project, "below"))
	for _, tt := range []struct{ settings, folders, want string }{
		{`{}`, trusted, ""},
		{`{}`, `{}`, "does not trust"},
		{`{}`, fmt.Sprintf(`{%q:"TRUST_FOLDER",%q:"DO_NOT_TRUST"}`, filepath.Dir(project), project), "does not trust"},
		{`{"security":{"folderTrust":{"enabled":false}}}`, `{}`, ""},
		{`{"hooksConfig":{"enabled":false}}`, trusted, "turned off"},
		{`{"hooksConfig":{"disabled":["ctxkeel"]}}`, trusted, "hooks are disabled"},
		{`{"mcp":{"allowed":["other"]}}`, trusted, "MCP server"},
		{`{torn`, trusted, "cannot be read"},
	} {
		a := New(hosttest.Env(t))
		hosttest.Put(t, a.path(settingsFile), []byte(tt.settings))
		hosttest.Put(t, a.path("trustedFolders.json"), []byte(tt.folders))
		problems := a.Check(t.Context(), host.Kit{})
		if len(problems) != min(1, len(tt.want)) || tt.want != "" && !strings.Contains(problems[0].What, tt.want) {
			t.Errorf("%s with %s: want %q, got %+v", tt.settings, tt.folders, tt.want, problems)
		}
	}
}
