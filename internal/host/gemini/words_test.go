package gemini

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func TestWhatIsSaidAndDoneWithinCalls(t *testing.T) {
	called := func(id, tool, rest, output string) string {
		return fmt.Sprintf(`{"id":%q,"type":"gemini","model":"m","toolCalls":[{"id":%[1]q,"name":%q,%s,"result":[{"functionResponse":{"name":%[2]q,"response":{"output":%[4]q}}}]}]}`+"\n", id, tool, rest, output)
	}
	dir := t.TempDir()
	plan := hosttest.Put(t, filepath.Join(dir, "s", "plans", "p.md"), []byte("# Port"))
	foreign := hosttest.Put(t, filepath.Join(t.TempDir(), "diary.md"), []byte("private"))
	hosttest.Put(t, filepath.Join(dir, "chats", "s", "child.jsonl"), []byte(called("w", "write_file", `"args":{"file_path":"a.go","content":"x"}`, "ok")))
	form := called("1", "ask_user", `"args":{"questions":[{"question":"Skipped?"},{"question":"Which?","options":[{"label":"A","description":"fast"}]}]}`,
		`{"answers":{"1":"A"}}`+"\n\n<hook_context>x</hook_context>")
	approved := "Plan approved. Switching.\n\nThe approved implementation plan is stored at: "
	path := hosttest.Put(t, filepath.Join(dir, "chats", "session.jsonl"), []byte(strings.Join([]string{
		`{"sessionId":"s","projectHash":"h"}` + "\n", form, form,
		called("2", planTool, `"args":{}`, "Plan rejected. User feedback: simpler\n\nThe plan is stored at: x"),
		called("3", planTool, `"args":{}`, approved+plan+"\nRead it."),
		called("4", planTool, `"args":{}`, approved+foreign),
		`{"id":"u","type":"user","content":[{"text":"User steering update:\n<user_input>\nuse tabs\n</user_input>\nRe-evaluate."},{"functionResponse":{"id":"4"}}]}` + "\n",
		called("5", "invoke_agent", `"agentId":"child"`, "done"),
	}, "")))
	want := []string{
		"call talk ask_user", "prompt Which? A: fast (aside)", "call plan exit_plan_mode", "prompt simpler (aside)",
		"call plan exit_plan_mode", "approval # Port", "call plan exit_plan_mode", "approval The plan in " + foreign, "prompt use tabs",
		"call spawn invoke_agent", `call edit write_file a.go a.go:"">"x" (nested)`,
	}
	if diff := cmp.Diff(want, hosttest.Story(t, New(hosttest.Env(t)), path, event.Prompt, event.Approval, event.Call)); diff != "" {
		t.Error(diff)
	}
}
