package opencode_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/opencode"
)

// live is a recorded session that a test goes on writing, as the host would.
type live struct {
	testing.TB
	adapter *opencode.Adapter
	ref     host.Ref
	cursor  host.Cursor
	exec    func(string)
	clock   int64
}

func newLive(tb testing.TB) *live {
	l := &live{TB: tb, adapter: opencode.New(hosttest.Env(tb)), clock: 1_800_000_000_000}
	l.ref = host.Ref{ID: root, Path: filepath.Join(tb.TempDir(), "opencode.db")}
	l.exec = restore(tb, "testdata/tools.sql", l.ref.Path)
	return l
}

func (l *live) message(id, data string) {
	l.clock++
	l.exec(fmt.Sprintf(`INSERT INTO message VALUES ('%s', '%s', %d, %[3]d, '%s')
		ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated`, id, root, l.clock, data))
}

func (l *live) part(message, id, data string) {
	l.clock++
	l.exec(fmt.Sprintf(`INSERT INTO part VALUES ('%s.%s', '%[1]s', '%[3]s', %d, %[4]d, '%s')
		ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = excluded.time_updated`, message, id, root, l.clock, data))
}

func (l *live) touch() { l.exec(fmt.Sprintf("UPDATE session SET time_updated = %d", l.clock)) }

func (l *live) prompt(id, text string) {
	l.message(id, `{"role":"user"}`)
	l.part(id, "1", `{"type":"text","text":"`+text+`"}`)
	l.touch()
}

func (l *live) read() (story []string, err error) {
	err = l.adapter.Read(l.Context(), l.ref, &l.cursor, func(ev *event.Event) { story = append(story, hosttest.Tell(ev)) })
	return story, err
}

func caughtUp(tb testing.TB) *live {
	l := newLive(tb)
	if _, err := l.read(); err != nil {
		tb.Fatal(err)
	}
	return l
}

func (l *live) expect(want ...string) {
	l.Helper()
	got, err := l.read()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		l.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

const answered = `{"role":"assistant","time":{"completed":1},"finish":"stop","tokens":{"total":130,"input":100,"output":10,"reasoning":20}}`

func bash(id, status string) string {
	return `{"type":"tool","tool":"bash","callID":"` + id + `","state":{"status":"` + status + `","input":{"command":"` + id + `"},"output":"out"}}`
}

func TestLedger(t *testing.T) {
	l := newLive(t)
	story, _ := l.read()
	for _, want := range []string{
		"prompt Fix the bug.", "injected MARK_prompt1", "plan [active Fix the bug]", "call shell bash echo one",
		`call edit write /home/user/project/notes.txt /home/user/project/notes.txt:"">"hello\n"`,
		"result Image read successfully MARK_post 1x1", "result MARK_denied (failed)", "call spawn task", "reply Two.",
	} {
		if !strings.Contains(strings.Join(story, "\n")+"\n", want+"\n") {
			t.Errorf("no %q in %q", want, story)
		}
	}
	if strings.Contains(string(l.cursor.State), "prompt.") || len(l.cursor.State) > 300 {
		t.Errorf("the cursor holds %s", l.cursor.State)
	}
	l.ref.ID = child
	if facts := hosttest.Fold(t, l.adapter, l.ref).State.Facts; facts.Role != event.RoleSubagent || facts.Parent != root {
		t.Errorf("the sub-agent has %+v", facts)
	}
	l.ref.ID = "ses_unborn"
	if _, err := l.read(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an unknown session gave %v", err)
	}
}

func TestRowsAreReadOnceTheyStopChanging(t *testing.T) {
	l := caughtUp(t)
	l.message("u", `{"role":"user"}`)
	l.part("u", "1", `{"type":"text","text":"first"}`)
	l.expect()
	l.part("u", "2", `{"type":"text","text":"second"}`)
	l.touch()
	l.expect("prompt first second")

	l.message("a", `{"role":"assistant"}`)
	l.part("a", "1", `{"type":"text","text":""}`)
	l.expect()
	l.part("a", "1", `{"type":"text","text":"on it","time":{"end":1}}`)
	l.part("a", "2", bash("slow", "pending"))
	l.expect("reply on it")
	l.part("a", "2", bash("slow", "running"))
	l.part("a", "3", bash("fast", "completed"))
	l.prompt("v", "queued")
	l.expect("call shell bash slow")
	stamp := hosttest.Find(t, l.adapter, l.ref.Path, root).Stamp
	l.part("a", "2", bash("slow", "completed"))
	if hosttest.Find(t, l.adapter, l.ref.Path, root).Stamp == stamp {
		t.Error("the stamp did not change")
	}
	l.expect("result out", "call shell bash fast", "result out")
	l.message("a", answered)
	l.expect("usage", "prompt queued")
	if got := hosttest.Fold(t, l.adapter, l.ref).State.Measured(); got != 130 {
		t.Errorf("measured %d", got)
	}
}

func TestAKilledReplyDoesNotHideTheRest(t *testing.T) {
	l := caughtUp(t)
	l.message("a", `{"role":"assistant"}`)
	l.part("a", "1", bash("hang", "running"))
	l.prompt("u", "again")
	l.message("b", `{"role":"assistant","time":{"completed":1},"error":{"name":"MessageAbortedError"}}`)
	l.expect("call shell bash hang", "result (failed)", "prompt again", "interrupt")
}

func TestOverflow(t *testing.T) {
	l := caughtUp(t)
	compact := func(id, ending string) {
		l.message(id, `{"role":"user"}`)
		l.part(id, "1", `{"type":"compaction","auto":true,"overflow":true}`)
		l.message(id+"s", `{"role":"assistant","summary":true,"time":{"completed":1},"tokens":{"total":9,"input":8},`+ending+`}`)
		l.part(id+"s", "1", `{"type":"text","text":"so far"}`)
	}
	compact("c", `"finish":"stop"`)
	l.prompt("u", "Second prompt.")
	l.prompt("v", "Second prompt.")
	l.expect("failure context overflow", "compaction", "summary so far", "injected Second prompt.", "prompt Second prompt.")

	compact("d", `"finish":"error","error":{"name":"ContextOverflowError","data":{"message":"Session too large to compact"}}`)
	traits := l.adapter.Info().Traits
	if s := hosttest.Fold(t, l.adapter, l.ref).State; s.Stuck(&traits) != gauge.CauseTokens || s.Total.Compactions != 1 || s.Measured() != 8479 {
		t.Errorf("after a failed summary: stuck %q, %+v, measured %d", s.Stuck(&traits), s.Total, s.Measured())
	}
}

func TestAnUndoStartsTheReadingAgain(t *testing.T) {
	for _, more := range []bool{false, true} {
		l := caughtUp(t)
		l.exec("DELETE FROM message WHERE time_created >= 1798218423515")
		if more {
			l.prompt("u", "instead")
		}
		if _, err := l.read(); !errors.Is(err, host.ErrRewritten) {
			t.Errorf("got %v", err)
		}
	}
}

func TestUnknownAndDamagedRows(t *testing.T) {
	l := caughtUp(t)
	l.message("a", "not JSON")
	l.message("b", `{"role":"oracle"}`)
	l.message("c", answered)
	l.part("c", "1", `{"type":"hologram"}`)
	l.part("c", "2", `{"type":`)
	l.part("c", "3", `{"type":"tool","tool":"apply_patch","state":{"status":"error","error":"The user rejected permission",`+
		`"input":{"patchText":"*** Update File: a.go\n-x\n+y"}}}`)
	l.expect("unknown message/oracle", "unknown part/hologram", `call edit apply_patch a.go a.go:"x\n">"y\n"`,
		"result The user rejected permission (failed) (denied)", "usage")
	if l.cursor.Damaged != 2 {
		t.Errorf("counted %d damaged rows", l.cursor.Damaged)
	}
}

// grow adds steps of about 4 KB each.
func (l *live) grow(steps int) {
	l.exec("BEGIN")
	for range steps {
		id := fmt.Sprint("m", l.clock)
		l.message(id, answered)
		l.part(id, "1", strings.Replace(bash(id, "completed"), `"out"`, `"`+strings.Repeat("output ", 550)+`"`, 1))
	}
	l.exec("COMMIT")
}

func TestALongSessionIsReadWhole(t *testing.T) {
	l := newLive(t)
	l.grow(450)
	if got := hosttest.Fold(t, l.adapter, l.ref).Truth().ToolCalls; got != 458 {
		t.Errorf("counted %d calls", got)
	}
}

// BenchmarkRead times a hook's read: one more step, and a reply in progress.
func BenchmarkRead(b *testing.B) {
	for _, megabytes := range []int{1, 100} {
		l := newLive(b)
		l.grow(megabytes * 250)
		l.exec("PRAGMA wal_checkpoint(TRUNCATE)")
		_, _ = l.read()
		before := l.cursor
		l.grow(1)
		l.message("open", `{"role":"assistant"}`)
		b.Run(fmt.Sprintf("next/%dMB", megabytes), func(b *testing.B) {
			for b.Loop() {
				l.cursor = before
				if story, err := l.read(); err != nil || len(story) != 3 {
					b.Fatal(story, err)
				}
			}
		})
	}
}
