package tools_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestRecallOpensAResultWhole(t *testing.T) {
	a := newAgent(t, newMonitor(t), "a", "read the log")
	whole := "   " + strings.Repeat("the same línea again\n", 1500) + "the end"
	transcript, err := os.ReadFile(a.Ref.Path)
	testenv.Check(t, err)
	for _, content := range []string{whole, "trimmed"} {
		transcript = fmt.Appendf(transcript, `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c1","content":%q}]}}`+"\n", content)
	}
	hosttest.Put(t, a.Ref.Path, transcript)

	var read string
	for more := true; more; {
		heading, text, _ := strings.Cut(a.calls("ctxkeel_recall", fmt.Sprintf(`{"call":"c1","offset":%d}`, len(read))), "\n")
		read += text
		more = strings.Contains(heading, fmt.Sprintf(`"offset":%d `, len(read)))
	}
	if read != whole {
		t.Errorf("read %d bytes that are not the result's %d", len(read), len(whole))
	}
	a.calls("ctxkeel_recall", `{"call":"c2"}`, "error: no result")
	a.calls("ctxkeel_recall", `{"call":"c1","offset":99999}`, "error: the offset")
	a.calls("ctxkeel_recall", `{"query":"línea log","mine":true}`, "read the log", "!again")
	a.calls("ctxkeel_recall", `{"query":"log","since":"2100-01-01"}`, "Nothing found")
}

func TestOnlyTheUsersSettingsWidenRecall(t *testing.T) {
	m := newMonitor(t)
	newAgent(t, m, "elsewhere", "water the kiwi")
	setting, dir := []byte("[recall]\nscope = \"all\"\n"), t.TempDir()
	hosttest.Put(t, filepath.Join(dir, ".ctxkeel.toml"), setting)
	newAgent(t, engine.New(m.Env, m.Hosts, dir), "here", "hello").calls("ctxkeel_recall", `{"query":"kiwi"}`, "!water")

	hosttest.Put(t, filepath.Join(m.Env.Home, ".config", "ctxkeel", "config.toml"), setting)
	a := newAgent(t, engine.New(m.Env, m.Hosts, dir), "here", "hello")
	a.calls("ctxkeel_recall", `{"query":"kiwi"}`, "water")
	a.Facts.Group = true
	a.calls("ctxkeel_recall", `{"query":"kiwi","session":"elsewhere"}`, "!water")
}

func TestRecallKeepsNoSecretThatWasRepeated(t *testing.T) {
	m := newMonitor(t)
	said := []string{"the staging password is Tulip4821", "run ./migrate orders Tulip4821 again"}
	newAgent(t, m, "a", said[0]).calls("ctxkeel_recall", `{"query":"staging"}`, "[REDACTED]")
	a := newAgent(t, m, "a", said...)
	a.calls("ctxkeel_recall", `{"query":"migrate"}`, "orders [REDACTED] again", "!Tulip")
	a.calls("ctxkeel_recall", `{"query":"Tulip4821"}`, "Nothing found")
}
