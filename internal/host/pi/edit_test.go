package pi_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/pi"
)

func TestAnEditedMessageLeavesTheContext(t *testing.T) {
	adapter, ref := pi.New(hosttest.Env(t)), host.Ref{Path: filepath.Join(t.TempDir(), "s.jsonl")}
	content, entries := `{"type":"session","version":3,"id":"s","cwd":"/p"}`+"\n", 0
	var live hosttest.Folded
	add := func(kind, rest string) {
		entries++
		content += fmt.Sprintf(`{"type":%q,"id":"e%d","parentId":"e%d",%s}`+"\n", kind, entries, entries-1, rest)
		hosttest.Put(t, ref.Path, []byte(content))
		live.Read(t, adapter, ref)
	}
	reply := func(tokens int) {
		add("message", fmt.Sprintf(`"message":{"role":"assistant","stopReason":"stop","content":[],"usage":{"input":%d,"totalTokens":%[1]d}}`, tokens))
	}
	add("message", `"message":{"role":"user","content":"look"}`)
	reply(5000)
	before := live.State.RequestBytes()
	add("message", `"message":{"role":"toolResult","toolCallId":"c","content":[{"type":"text","text":"`+strings.Repeat("a line of the log ", 20_000)+
		`"},{"type":"image","data":"`+strings.Repeat("AAAA", 500_000)+`"}]}`)
	reply(95_000)

	for _, replacement := range []string{`{"content":"` + strings.Repeat("short ", 500) + `"}`, "null", "null"} {
		add("context_edit", `"targetId":"e3","replacement":`+replacement)
		for _, s := range []*hosttest.Folded{&live, hosttest.Fold(t, adapter, ref)} {
			if grown := s.State.RequestBytes() - before; grown < 0 || grown > 4000 || s.State.Tokens() > 25_000 || s.State.Measured() != 95_000 || len(s.State.Pictures) > 0 {
				t.Errorf("after %.20s: %d bytes more than before the result, %d tokens, %+v", replacement, grown, s.State.Tokens(), s.State.Pictures)
			}
		}
	}
	if reply(6000); live.State.Tokens() != 6000 {
		t.Errorf("after the next reply there are %d tokens", live.State.Tokens())
	}
}
