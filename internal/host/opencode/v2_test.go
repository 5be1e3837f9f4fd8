package opencode_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/opencode"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const rootV2 = "ses_d3ac5b1ddffeF4b0STLtvwhLDr"

func newLiveV2(t *testing.T) (*live, []string) {
	l := &live{TB: t, adapter: opencode.New(hosttest.Env(t)), clock: 1_800_000_000_000}
	l.ref = host.Ref{ID: rootV2, Path: filepath.Join(t.TempDir(), "opencode.db")}
	l.exec = restore(t, "testdata/v2.sql", l.ref.Path)
	story, err := l.read()
	testenv.Check(t, err)
	return l, story
}

func (l *live) record(id, kind, data string) {
	l.clock++
	l.exec(fmt.Sprintf(`INSERT INTO session_message VALUES ('%s', '%s', '%s', %d, %[4]d, %[4]d, '%s')
		ON CONFLICT (id) DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated`, id, l.ref.ID, kind, l.clock, data))
}

func shell(id, status string) string {
	return `{"type":"tool","id":"` + id + `","name":"shell","state":{"status":"` + status + `","input":{"command":"` + id + `"},"content":[{"type":"text","text":"out"}]}}`
}

func TestV2Ledger(t *testing.T) {
	_, story := newLiveV2(t)
	told := strings.Join(story, "\n") + "\n"
	for _, want := range []string{
		"prompt one", "call shell shell ls missing", "result Image read successfully 20x10", "result File not found: nope (failed)", "call spawn subagent",
		"prompt two 20x10", "prompt Which queue? quokka (aside)", "result no new files, edit a.txt (failed) (denied)\nprompt no new files, edit a.txt",
		`call edit edit a.txt a.txt:"hello">"bye"`, "result The user declined this tool call (failed) (denied)\nusage\ninterrupt",
		"compaction\nsummary ## Objective - things", "failure upstream rejected",
	} {
		if !strings.Contains(told, want) {
			t.Errorf("no %q in:\n%s", want, told)
		}
	}
	if strings.Contains(told, "unknown") {
		t.Errorf("a record is unknown:\n%s", told)
	}
}

func TestV2RowsAreReadOnceTheyStopChanging(t *testing.T) {
	l, _ := newLiveV2(t)
	reply := func(rest string, items ...string) {
		l.record("a", "assistant", `{"content":[`+strings.Join(items, ",")+`]`+rest+`}`)
	}
	const said = `{"type":"text","text":"on it"}`
	reply("", `{"type":"text","text":"on"}`)
	l.expect()
	reply("", said, shell("slow", "streaming"))
	l.expect("reply on it")
	reply("", said, shell("slow", "running"), shell("fast", "completed"))
	l.expect("call shell shell slow")
	stamp := hosttest.Find(t, l.adapter, l.ref.Path, rootV2).Stamp
	reply(`,"time":{"completed":1},"tokens":{"input":100,"output":10,"reasoning":20}`, said, shell("slow", "completed"), shell("fast", "completed"))
	if hosttest.Find(t, l.adapter, l.ref.Path, rootV2).Stamp == stamp {
		t.Error("the stamp did not change")
	}
	l.expect("result out", "call shell shell fast", "result out", "usage")
	if got := hosttest.Fold(t, l.adapter, l.ref).State.Measured(); got != 130 {
		t.Errorf("measured %d", got)
	}

	l.record("killed", "assistant", `{"content":[`+shell("hang", "running")+`]}`)
	l.record("c", "compaction", `{"status":"running"}`)
	l.expect("call shell shell hang", "result out (failed)")
	l.record("c", "compaction", `{"status":"completed","reason":"manual","summary":"so far"}`)
	l.record("torn", "user", `{"text":`)
	l.record("new", "hologram", `{}`)
	l.expect("compaction (manual)", "summary so far", "unknown message/hologram")

	l.exec("DELETE FROM session_message WHERE id = 'new'")
	if _, err := l.read(); !errors.Is(err, host.ErrRewritten) || l.cursor.Damaged != 1 {
		t.Errorf("an undo gave %v, with %d damaged rows", err, l.cursor.Damaged)
	}
}

func TestV2PartsAndMediaStoredApart(t *testing.T) {
	l, _ := newLiveV2(t)
	l.exec(`INSERT INTO blob VALUES ('ab', 3, 640, 480, x'010203'); INSERT INTO session_part VALUES ('a', 1, '` + shell("second", "completed") + `'),
		('a', 0, '{"type":"text","text":"first"}')`)
	l.record("u", "user", `{"text":"look","files":[{"mime":"image/png","uri":"media:ab"}]}`)
	l.record("a", "assistant", `{"content":[],"time":{"completed":1}}`)
	l.expect("prompt look 640x480", "reply first", "call shell shell second", "result out")

	keep := func(*event.Event, func() []host.Attachment) (string, bool, error) { return "", false, nil }
	copied, command, err := l.adapter.Copy(t.Context(), l.ref, host.Repair{Swap: keep})
	if err != nil || !strings.Contains(command, "opencode session import") {
		t.Fatal(command, err)
	}
	if content := string(hosttest.Content(t, copied.Path)); !strings.Contains(content, `"data":"AQID"`) || !strings.Contains(content, `"first"`) {
		t.Errorf("the copy ends:\n%s", content[len(content)-600:])
	}
}

func TestV2OnlyThePersonsRefusalsAreTheirWords(t *testing.T) {
	l, _ := newLiveV2(t)
	for i, message := range []string{"Permission denied: edit", "This non-interactive run cannot ask the user"} {
		l.record(fmt.Sprint(i), "assistant", `{"time":{"completed":1},"content":[{"type":"tool","name":"x","state":{"status":"error",`+
			`"error":{"type":"permission.rejected","message":"`+message+`"}}}]}`)
		l.expect("call x", "result "+message+" (failed)")
	}
}

func TestAMigratedSessionIsListedOnceAndReadFromItsNewerCopy(t *testing.T) {
	l := caughtUp(t)
	l.exec(string(hosttest.Content(t, "testdata/v2.sql")) + `INSERT INTO session_v2 (id, directory, time_updated) SELECT id, directory, time_updated FROM session`)
	l.record("u", "user", `{"text":"after the upgrade"}`)
	if refs, err := l.adapter.Sessions(t.Context(), l.ref.Path); len(refs) != 4 {
		t.Errorf("listed %+v, %v", refs, err)
	}
	if _, err := l.read(); !errors.Is(err, host.ErrRewritten) {
		t.Errorf("got %v", err)
	}
	l.cursor = host.Cursor{}
	l.expect("described", "prompt after the upgrade")
}

func TestV2CompactionPoint(t *testing.T) {
	for _, c := range []struct {
		settings   string
		size, want int
	}{
		{"", 200_000, 170_000}, {"", 64_000, 48_000}, {"", 20_000, 17_000}, {`"buffer":5000`, 200_000, 195_000}, {`"reserved":5000`, 200_000, 195_000},
		{`"buffer":"25%"`, 200_000, 150_000}, {`"buffer":300000`, 200_000, 170_000}, {`"auto":false`, 200_000, event.Never},
	} {
		env := hosttest.Env(t)
		hosttest.Put(t, filepath.Join(env.Home, ".config/opencode/opencode.json"), []byte(`{"compaction":{`+c.settings+`}}`))
		call, err := opencode.New(env).Hook(signal(fmt.Sprintf(`"moment":"requesting","facts":{"model":"m","size":%d}`, c.size)))
		if got := call.Signal.Facts.CompactsAt; got != c.want {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestACopyLacksItsOriginalsFaults(t *testing.T) {
	const refusal, tokens = `"message":"request_too_large"`, `"tokens":{"total":9010,"input":1000,"output":10,"cache":{"read":8000,"write":0}}`
	one := newLive(t)
	one.message("a", `{"role":"assistant","time":{"completed":1},`+tokens+`}`)
	one.part("a", "1", `{"type":"reasoning","text":"sealed"}`)
	one.message("b", `{"role":"assistant","time":{"completed":1},"error":{"name":"APIError","data":{"statusCode":413,`+refusal+`}}}`)
	two, _ := newLiveV2(t)
	two.record("a", "assistant", `{"time":{"completed":1},"content":[{"type":"reasoning","text":"sealed"}],`+tokens+`}`)
	two.record("b", "assistant", `{"time":{"completed":1},"error":{"type":"provider.error","status":413,`+refusal+`}}`)
	for _, l := range []*live{one, two} {
		keep := func(*event.Event, func() []host.Attachment) (string, bool, error) { return "", false, nil }
		copied, _, err := l.adapter.Copy(t.Context(), l.ref, host.Repair{Swap: keep, Freed: func() int { return 8500 }, DropReasoning: true})
		testenv.Check(t, err)
		traits, before, after := l.adapter.Info().Traits, hosttest.Fold(t, l.adapter, l.ref).State, hosttest.Fold(t, l.adapter, copied).State
		if before.Stuck(&traits) == "" || after.Stuck(&traits) != "" || after.Measured() != 510 || strings.Contains(string(hosttest.Content(t, copied.Path)), "sealed") {
			t.Errorf("%s: the copy is stuck on %q at %d tokens, or kept the reasoning", l.ref.ID, after.Stuck(&traits), after.Measured())
		}
	}
}
