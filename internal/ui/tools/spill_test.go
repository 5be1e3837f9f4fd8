package tools_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func TestAnAgentReadsItsOwnSpillsAndNoOthers(t *testing.T) {
	m := newMonitor(t)
	a, other := newAgent(t, m, "a", "build it"), newAgent(t, m, "b", "hello")
	hosttest.Put(t, a.Ref.Path, []byte(`{"type":"assistant","message":{"id":"m","model":"claude-sonnet-4-6","usage":{"input_tokens":50000},"content":[]}}`+"\n"))
	log := strings.Repeat("compiling another file\n", 60_000) + "FATAL: disk full\nDB_PASSWORD=Tulip4821\n"
	answer := m.Hook(t.Context(), "claude-code", fmt.Appendf(nil, `{"hook_event_name":"PostToolUse","session_id":"a","transcript_path":%q,
		"model":"claude-sonnet-4-6","context_window":{"context_window_size":200000},"tool_name":"Read","tool_use_id":"t",
		"tool_response":{"type":"text","file":{"filePath":"build.log","content":%q}}}`, a.Ref.Path, log))
	note := regexp.MustCompile(`saved in (\S+\.txt)\\nCall ctxkeel_recall with spill \\"(\w+)\\"`).FindSubmatch(answer)
	if note == nil {
		t.Fatalf("the hook answered %.600s", answer)
	}
	path, name := note[1], note[2]

	a.calls("ctxkeel_recall", fmt.Sprintf(`{"spill":%q}`, name), "compiling another file", "gives more", "!FATAL")
	a.calls("ctxkeel_recall", fmt.Sprintf(`{"spill":%q,"query":"fatal"}`, name), "1380000: FATAL: disk full", "!compiling")
	a.calls("ctxkeel_recall", fmt.Sprintf(`{"spill":"%s","offset":1380000}`, path), "FATAL", "DB_PASSWORD=[REDACTED]")
	a.calls("ctxkeel_recall", fmt.Sprintf(`{"spill":%q,"query":"file"}`, name), "23: compiling", "gives more")
	a.calls("ctxkeel_recall", fmt.Sprintf(`{"spill":%q,"query":"warning"}`, name), "does not have")
	for _, named := range [][]byte{name, path} {
		other.calls("ctxkeel_recall", fmt.Sprintf(`{"spill":"%s"}`, named), "error: this session has no spill")
	}
}
