package recall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// transcript is a host's session, in memory. Raising edition rewrites it.
type transcript struct {
	host.Source
	id      string
	events  []event.Event
	edition uint64
	emitted int
	// midway, if set, runs after each event.
	midway func()
}

func (s *transcript) Read(ctx context.Context, _ host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	if cur.Offset > 0 && cur.Mark != s.edition {
		return host.ErrRewritten
	}
	for cur.Mark = s.edition; int(cur.Offset) < len(s.events) && ctx.Err() == nil; cur.Offset++ {
		ev := s.events[cur.Offset]
		emit(&ev)
		if s.emitted++; s.midway != nil {
			s.midway()
		}
	}
	return ctx.Err()
}

func (s *transcript) ref() host.Ref {
	return host.Ref{Host: "test", ID: s.id, Path: s.id, Stamp: fmt.Sprint(s.edition, len(s.events))}
}

func minute(n int) time.Time { return time.Date(2026, 2, 15, 12, n, 0, 0, time.UTC) }

func said(id string, texts ...string) *transcript {
	s := &transcript{id: id}
	for i, text := range texts {
		s.events = append(s.events, event.Event{Kind: event.Prompt, Text: text, At: minute(i)})
	}
	return s
}

func newIndex(tb testing.TB, sessions ...*transcript) *Index {
	x, err := Open(filepath.Join(tb.TempDir(), "a b&c+d#%", "recall.db"))
	testenv.Check(tb, err)
	tb.Cleanup(func() { testenv.Check(tb, x.Close()) })
	feed(tb, x, sessions...)
	return x
}

func feed(tb testing.TB, x *Index, sessions ...*transcript) {
	tb.Helper()
	for _, s := range sessions {
		testenv.Check(tb, x.Sync(tb.Context(), s, s.ref(), "shop"))
	}
}

func hitsFor(tb testing.TB, x *Index, q Query) []Hit {
	tb.Helper()
	hits, err := x.Search(tb.Context(), q)
	testenv.Check(tb, err)
	return hits
}

func excerpts(hits []Hit) (texts []string) {
	for _, hit := range hits {
		texts = append(texts, hit.Excerpt)
	}
	return texts
}

func finds(tb testing.TB, x *Index, text string, want ...string) {
	tb.Helper()
	testenv.Equal(tb, excerpts(hitsFor(tb, x, Query{Text: text, Project: "shop"})), want)
}

// onDisk reports whether any of the index's files holds text, in any letter case.
func onDisk(tb testing.TB, x *Index, text string) bool {
	entries, err := os.ReadDir(filepath.Dir(x.db.path))
	testenv.Check(tb, err)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(x.db.path), entry.Name()))
		testenv.Check(tb, err)
		return bytes.Contains([]byte(prose.LowerASCII(string(data))), []byte(prose.LowerASCII(text)))
	})
}

func TestBestHit(t *testing.T) {
	cases := map[string][]string{
		"Call tryParseHTTPRequest first":                {"parseHTTPRequest", "parse_http_request", "http request", "TRYPARSEHTTPREQUEST"},
		"set MAX_RETRY_COUNT to five":                   {"maxRetryCount", "retry", `"retry" AND NOT (five*`},
		"see /src/internal/auth/login.go:42":            {"auth/login.go", `internal\auth\login.go`},
		"login, auth and go, internal":                  nil,
		"我们决定使用数据库连接池":                                  {"连接", "数据库", "池", "为什么使用连接池?"},
		"東京のサーバーを再起動":                                   {"東京", "ｻｰﾊﾞｰ"},
		"데이터베이스를 백업했다":                                  {"백업"},
		"Le Café de МОСКВА":                             {"cafe", "москва"},
		"We migrated to Postgres because of row locks":  {"why did we migrate to postgres last year?", "lock"},
		"pushed 9fceb02d0ae598e95dc970b74767f19372d61a": {"9fceb02"},
		"the github URLs":                               {"GitHub", "url"},
		"to be or not to be":                            {"to be"},
	}
	s := said("a")
	for text := range cases {
		s.events = append(s.events, event.Event{Kind: event.Reply, Text: text})
	}
	x := newIndex(t, s)
	for want, queries := range cases {
		for _, text := range queries {
			if got := excerpts(hitsFor(t, x, Query{Text: text, Limit: 1})); !slices.Equal(got, []string{want}) {
				t.Errorf("%q finds %q, want %q", text, got, want)
			}
		}
	}
}

func TestOldWordsAreNotCrowdedOut(t *testing.T) {
	s := said("a", "the deploy needs a staging build", "zeppelin is the code name")
	for i := range toolMatches {
		s.events = append(s.events, event.Event{Kind: event.Result, Output: fmt.Appendf(nil, "staging deploy build %d", i)})
	}
	x := newIndex(t, s)
	testenv.Equal(t, hitsFor(t, x, Query{Text: "deploy build staging"})[0].Origin, OriginUser)
	testenv.Equal(t, hitsFor(t, x, Query{Text: "deploy zeppelin"})[0].Excerpt, "zeppelin is the code name")
}

func TestOriginsAndContext(t *testing.T) {
	long := strings.Repeat("Some filler words. ", 400)
	s := &transcript{id: "a", events: []event.Event{
		{Kind: event.Prompt, Text: "kiwi one", At: minute(1)},
		{Kind: event.Prompt, Text: "kiwi two", Author: event.Author{Name: "Bo", Guest: true}},
		{Kind: event.Prompt, Text: "kiwi \x1b[2Jthree", Author: event.Author{Name: "User", Guest: true}},
		{Kind: event.Call, Tool: event.Tool{Name: "Bash", Input: `{"command":"ls\nkiwi"}`}},
		{Kind: event.Call, ID: "own", Tool: event.Tool{Kind: event.ToolOwn, Input: "kiwi"}},
		{Kind: event.Result, ID: "own", Output: []byte("kiwi again")},
		{Kind: event.Summary, Text: "kiwi five"},
		{Kind: event.Reply, Text: long + "The mango is ripe. " + long},
	}}
	x := newIndex(t, s)
	testenv.Equal(t, len(hitsFor(t, x, Query{Text: "kiwi"})), 5)
	hit := hitsFor(t, x, Query{Text: "three"})[0]
	around, err := x.Around(t.Context(), hit.ID, Query{Project: "shop"}, 2)
	testenv.Check(t, err)
	var got []string
	for _, h := range around {
		got = append(got, h.Origin+"> "+h.Excerpt)
		testenv.Equal(t, Hit{Host: h.Host, Session: h.Session, At: h.At}, Hit{Host: "test", Session: "a", At: minute(1)})
	}
	testenv.Equal(t, got, []string{"user> kiwi one", "Bo> kiwi two", "User (guest)> kiwi three", "tool> Bash command: ls\nkiwi", "summary> kiwi five"})
	if text := hitsFor(t, x, Query{Text: "mangos"})[0].Excerpt; !strings.Contains(text, "The mango is ripe") || len(text) > excerptSize+6 {
		t.Errorf("excerpt %q", text)
	}
}

func TestScope(t *testing.T) {
	x := newIndex(t, said("dm", "kiwi in private"), said("group", "kiwi in the group"))
	other := said("elsewhere", "kiwi elsewhere")
	testenv.Check(t, x.Sync(t.Context(), other, other.ref(), "other"))
	note := filepath.Join(t.TempDir(), "note.md")
	testenv.Check(t, os.WriteFile(note, []byte("kiwi noted"), 0o600))
	testenv.Check(t, x.SyncNotes(t.Context(), "shop", []string{note}))

	for q, want := range map[Query][]string{
		{Project: "shop"}:                   {"kiwi in private", "kiwi in the group", "kiwi noted"},
		{Project: "shop", Session: "group"}: {"kiwi in the group"},
		{Project: "shop", Session: note}:    nil,
	} {
		var opened []Hit
		for _, hit := range hitsFor(t, x, Query{Text: "kiwi"}) {
			hits, err := x.Around(t.Context(), hit.ID, q, 5)
			testenv.Equal(t, errors.Is(err, ErrNoHit), len(hits) == 0)
			opened = append(opened, hits...)
		}
		q.Text = "kiwi OR dm"
		testenv.Equal(t, slices.Sorted(slices.Values(excerpts(hitsFor(t, x, q)))), want)
		testenv.Equal(t, slices.Sorted(slices.Values(excerpts(opened))), want)
	}
}

func TestSyncIsIncremental(t *testing.T) {
	s := said("a", "first", "second", "third")
	x := newIndex(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.midway = cancel
	if err := x.Sync(ctx, s, s.ref(), "shop"); !errors.Is(err, context.Canceled) {
		t.Fatalf("interrupted: %v", err)
	}
	feed(t, x, s)
	testenv.Equal(t, s.emitted, 3)
	testenv.Check(t, x.Sync(t.Context(), nil, s.ref(), "shop")) // an unchanged session is not opened

	unchanged := s.ref()
	s.events = append(s.events[2:], event.Event{Kind: event.Reply, Text: "fourth", At: minute(9)})
	s.edition++
	behind, err := x.Behind(t.Context(), []host.Ref{unchanged, s.ref()})
	testenv.Check(t, err)
	testenv.Equal(t, behind, []host.Ref{s.ref()})
	feed(t, x, s)
	all, err := x.Around(t.Context(), hitsFor(t, x, Query{Text: "first"})[0].ID, Query{}, 10)
	testenv.Check(t, err)
	testenv.Equal(t, excerpts(all), []string{"first", "second", "third", "fourth"})
}

func TestNotesFollowTheirFiles(t *testing.T) {
	x := newIndex(t)
	note := filepath.Join(t.TempDir(), "2026-02-15.md")
	save := func(text string) {
		testenv.Check(t, os.WriteFile(note, []byte(text), 0o600))
		testenv.Check(t, x.SyncNotes(t.Context(), "shop", []string{note}))
	}
	save("\uFEFF<!-- COMPRESSED: 12:00 (1 tokens, warning level) -->\r\n## Summary\r\n<!-- ctxkeel v1 {} -->\r\n### Fruit\r\nkiwi\r\n## Other\r\nplum\r\n")
	finds(t, x, "kiwi ctxkeel warning", "## Summary ### Fruit kiwi")
	testenv.Equal(t, hitsFor(t, x, Query{Text: "plum"})[0].Origin, note)
	save("pear")
	finds(t, x, "kiwi pear", "pear")
	testenv.Check(t, os.Remove(note))
	testenv.Check(t, x.SyncNotes(t.Context(), "shop", nil))
	finds(t, x, "pear")
}

func TestForgetAndExpireLeaveNoTrace(t *testing.T) {
	gone, kept := said("gone", "xylograph"), said("kept", "quizzabl", "recent words")
	x := newIndex(t, gone, kept)
	testenv.Equal(t, onDisk(t, x, "ylograph") && onDisk(t, x, "uizzabl"), true)
	testenv.Check(t, x.Forget(t.Context(), "test", "gone"))
	testenv.Equal(t, onDisk(t, x, "ylograph"), false)
	testenv.Check(t, x.Expire(t.Context(), minute(1)))
	gone.edition, kept.edition = 1, 1
	racing := said("racing", "late", "xylograph")
	racing.midway = func() { testenv.Check(t, x.Forget(t.Context(), "test", "racing")) }
	feed(t, x, gone, kept, racing)
	testenv.Equal(t, onDisk(t, x, "ylograph") || onDisk(t, x, "uizzabl"), false)
	finds(t, x, "xylograph quizzabl recent", "recent words")
}

func TestNoSecretIsStored(t *testing.T) {
	s := said("a")
	var notes []byte
	for _, secret := range redacttest.Secrets() {
		notes = fmt.Appendf(notes, "%s\n\n", secret.Line)
		s.events = append(s.events,
			event.Event{Kind: event.Prompt, Text: strings.Repeat(".", passageSize-30) + " " + secret.Line},
			event.Event{Kind: event.Call, Tool: event.Tool{Input: fmt.Sprintf(`{"command":%q}`, secret.Line)}},
			event.Event{Kind: event.Result, Output: []byte(strings.Repeat(".", passageSize-40) + " " + secret.Line)})
	}
	x := newIndex(t, s)
	note := filepath.Join(t.TempDir(), "note.md")
	testenv.Check(t, os.WriteFile(note, notes, 0o600))
	testenv.Check(t, x.SyncNotes(t.Context(), "shop", []string{note}))
	testenv.Equal(t, onDisk(t, x, "[REDACTED]"), true)
	for _, secret := range redacttest.Secrets() {
		if onDisk(t, x, secret.Value) {
			t.Errorf("%s is stored", secret.Name)
		}
	}
	testenv.Check(t, x.db.write(t.Context(), func() error {
		err := x.db.exec(`UPDATE horizon SET at = 1`)
		for _, file := range []string{x.db.path, x.db.path + "-journal"} {
			if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Errorf("%s: %v, %v", file, info, err)
			}
		}
		return err
	}))
}

func TestARepeatedSecretIsNotStored(t *testing.T) {
	lines := []string{"U the password is Tulip4821", "C ./migrate Tulip4821", "R logged in with Tulip4821", "A I used Tulip4821 there."}
	x := newIndex(t, talk("a", minute(0), lines[0]), talk("a", minute(0), lines...))
	finds(t, x, "Tulip4821")
	testenv.Equal(t, onDisk(t, x, "Tulip4821"), false)
	finds(t, x, "migrate", "Edit ./migrate [REDACTED]")
}

func TestUnusableIndexIsNamedAndKept(t *testing.T) {
	x := newIndex(t)
	testenv.Check(t, x.db.conn.Exec(`PRAGMA user_version = 99`))
	junk := filepath.Join(t.TempDir(), "junk.db")
	testenv.Check(t, os.WriteFile(junk, bytes.Repeat([]byte("junk"), 2000), 0o600))
	for path, want := range map[string]string{x.db.path: "newer ctxkeel", junk: "is damaged"} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestSeveralProcesses(t *testing.T) {
	if path := os.Getenv("RECALL_TEST_INDEX"); path != "" {
		x, err := Open(path)
		testenv.Check(t, err)
		own := fmt.Sprint("kiwi ", os.Getpid())
		feed(t, x, said("shared", "one", "two"), said(own, own))
		testenv.Equal(t, hitsFor(t, x, Query{Text: own})[0].Excerpt, own)
		return
	}
	const processes = 8
	path := filepath.Join(t.TempDir(), "recall.db")
	results := make(chan error, processes)
	for range processes {
		go func() {
			cmd := exec.Command(os.Args[0], "-test.run=^TestSeveralProcesses$")
			cmd.Env = []string{"RECALL_TEST_INDEX=" + path}
			out, err := cmd.CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w: %s", err, out)
			}
			results <- err
		}()
	}
	for range processes {
		testenv.Check(t, <-results)
	}
	x, err := Open(path)
	testenv.Check(t, err)
	defer x.Close()
	testenv.Equal(t, len(hitsFor(t, x, Query{Text: "kiwi"})), processes)
	shared, err := x.Around(t.Context(), hitsFor(t, x, Query{Text: "one"})[0].ID, Query{}, 9)
	testenv.Check(t, err)
	testenv.Equal(t, excerpts(shared), []string{"one", "two"})
}

func FuzzAnyTextIsJustText(f *testing.F) {
	for _, seed := range []string{`"`, "a AND", "NEAR(a b)", "text: ^x* -y", "_", "\x00a\xff", "'; DROP TABLE passage", "é\u0301 ǅİ 池", strings.Repeat("長 aB_c", 300)} {
		f.Add(seed)
	}
	x := newIndex(f)
	f.Fuzz(func(t *testing.T, text string) {
		s := said(fmt.Sprint(host.Hash([]byte(text))), text)
		feed(t, x, s)
		sections(text)
		hits, err := x.Search(t.Context(), Query{Text: text, Session: s.id})
		if (err != nil) != (len(text) > MaxQuery) {
			t.Fatal(err)
		}
		asked, _ := parseQuestion(text, minute(0))
		if len(asked.words) > 0 && len(hits) == 0 && clean(text) == text && utf8.ValidString(text) && len(text) < passageSize {
			t.Errorf("%q does not find itself", text)
		}
		for _, hit := range hits {
			testenv.Equal(t, utf8.ValidString(hit.Excerpt), true)
		}
	})
}
