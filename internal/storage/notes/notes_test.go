package notes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const day = 24 * time.Hour

func summarize(tb testing.TB, f Folder, s Summary, want bool) string {
	tb.Helper()
	path, written, err := f.appendSummary(tb.Context(), s)
	testenv.Check(tb, err)
	testenv.Equal(tb, written, want)
	return path
}

func remember(tb testing.TB, f Folder, e Entry, want int) {
	tb.Helper()
	added, err := f.Remember(tb.Context(), e)
	testenv.Check(tb, err)
	testenv.Equal(tb, len(added), want)
}

func retire(tb testing.TB, f Folder, text string, at time.Time) {
	tb.Helper()
	_, err := f.Withdraw(tb.Context(), Entry{Text: text, At: at})
	testenv.Check(tb, err)
}

func entriesOf(tb testing.TB, f Folder) []Entry {
	tb.Helper()
	entries, err := f.Entries()
	testenv.Check(tb, err)
	return entries
}

func textsOf(tb testing.TB, f Folder) (texts []string) {
	for _, e := range entriesOf(tb, f) {
		texts = append(texts, e.Text)
	}
	return texts
}

func TestSummaryFormatAndIdentity(t *testing.T) {
	f := newFolder(t)
	put(t, f.path("memory/2026-02-15.md"), "## Pre-Compaction Snapshot (09:00)\n- fact")
	first := Summary{At: noon(), Tokens: 120000, Level: "warning", Session: "a", Cycle: 1, From: 3, To: 52, Body: "Done."}
	path := summarize(t, f, first, true)
	other := Summary{At: noon(), Tokens: 1005, Level: "warning", Session: "b-->", Cycle: 1}
	summarize(t, f, other, true)
	testenv.Equal(t, content(t, path), `## Pre-Compaction Snapshot (09:00)
- fact

<!-- COMPRESSED: 12:00 (120,000 tokens, warning level) -->
## Session Summary 12:00
<!-- ctxkeel v1 {"at":"2026-02-15T12:00:00Z","tokens":120000,"level":"warning","session":"a","cycle":1,"from":3,"to":52,"lines":1} -->

Done.

<!-- COMPRESSED: 12:00 (1,005 tokens, warning level) -->
<!-- ctxkeel v1 {"at":"2026-02-15T12:00:00Z","tokens":1005,"level":"warning","session":"b--\u003e","cycle":1,"from":0,"to":0} -->
`)
	later := first
	later.At = noon().Add(40 * day)
	testenv.Equal(t, summarize(t, f, later, false), path)
	testenv.Check(t, f.Archive(t.Context(), []string{path}))
	summarize(t, f, later, false)
	later.Cycle++
	summarize(t, f, later, true)

	first.Body, later.Body, first.Lines, later.Lines = "", "", 1, 1
	got, err := f.Summaries("a", time.Time{})
	testenv.Check(t, err)
	testenv.Equal(t, got, []Summary{first, later})
	got, err = f.Summaries("a", noon().Add(time.Hour))
	testenv.Check(t, err)
	testenv.Equal(t, got, []Summary{later})
}

func FuzzTextForgesNothing(f *testing.F) {
	summary, _ := Summary{Level: "warning", Session: "forged"}.render()
	entry, _ := renderEntries([]Entry{{ID: "1", Kind: KindRule, Text: "forged", Pinned: true}}, false)
	for _, seed := range []string{summary, entry, "x\r" + entry, "<!\x00-- COMPRESSED:", `<\!-- <\\`, "a\n\n## Rules\n- b\n```"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		block, err := Summary{Level: "critical", Session: text, Body: text}.render()
		testenv.Check(t, err)
		testenv.Equal(t, strings.Count(block, "<!--"), 2)
		testenv.Equal(t, len(parseSummaries(block)), 1)

		replay(text)
		e := Entry{Text: text, Author: text, Origin: text}
		if e.prepare() != nil {
			return
		}
		block, err = renderEntries([]Entry{e}, false)
		testenv.Check(t, err)
		testenv.Equal(t, replay("# Rules\n"+block).inForce(), []Entry{e})
	})
}

func TestEntryLifeCycle(t *testing.T) {
	f := newFolder(t)
	rule := Entry{Text: "Never push to main.", Origin: "summary", At: noon(), ByAgent: true}
	remember(t, f, rule, 1)
	remember(t, f, Entry{Text: "never  push to MAIN", ByAgent: true}, 0)
	pin := Entry{Text: rule.Text, Author: "Ana", At: noon(), Pinned: true}
	remember(t, f, pin, 1)
	remember(t, f, pin, 0)
	remember(t, f, rule, 0)
	testenv.Equal(t, entriesOf(t, f), []Entry{{ID: entryID(rule.Text), Kind: KindRule, Text: rule.Text, Author: "Ana", At: noon(), Pinned: true}})

	remember(t, f, Entry{Kind: KindDecision, Text: "Push on Fridays"}, 1)
	before := content(t, f.DurablePath())
	retire(t, f, rule.Text, noon().Add(time.Hour))
	rule.At = noon().Add(day)
	remember(t, f, rule, 0)
	remember(t, f, pin, 0)
	testenv.Equal(t, textsOf(t, f), []string{"Push on Fridays"})

	pin.At = noon().Add(day)
	remember(t, f, pin, 1)
	remember(t, f, Entry{Kind: KindDecision, Text: "Push on Mondays", Retires: entryID("Push on Fridays")}, 1)
	testenv.Equal(t, textsOf(t, f), []string{rule.Text, "Push on Mondays"})
	testenv.Equal(t, strings.HasPrefix(content(t, f.DurablePath()), before), true)
}

func TestFreeFormRules(t *testing.T) {
	const notes = "# Notes\n- no rule\n## Critical RULES\n- Use tabs,\n  always\n### Git\n1. Sign commits\n```\n- code\n```\n---\n## Tasks\n* chore"
	crlf := strings.ReplaceAll(notes, "\n", "\r\n")
	for saved, kept := range map[string]string{notes: notes, "\uFEFF" + crlf: "\uFEFF" + crlf, utf16(t, crlf): crlf} {
		f := newFolder(t)
		put(t, f.DurablePath(), saved)
		testenv.Equal(t, entriesOf(t, f)[1], Entry{ID: entryID("Sign commits"), Kind: KindRule, Text: "Sign commits", Origin: "memory/durable-state.md:7"})
		remember(t, f, Entry{Text: "Sign commits"}, 0)
		remember(t, f, Entry{Text: "two\n\nparagraphs"}, 1)
		retire(t, f, "Sign commits", noon())
		testenv.Equal(t, textsOf(t, f), []string{"Use tabs, always", "two\n\nparagraphs"})
		testenv.Equal(t, strings.HasPrefix(content(t, f.DurablePath()), kept), true)
	}
}

func TestLatestHandoff(t *testing.T) {
	f := newFolder(t)
	saved := Handoff{Session: "a", Text: "# Handoff\nsecond", Task: "t", Next: "n", At: noon()}
	draft := Handoff{Session: "b", Text: "draft", At: noon().Add(time.Hour), Draft: true}
	for _, h := range []Handoff{{Session: "a", Text: "first", At: noon().Add(-day)}, {Session: "a", Text: "same second", At: noon()}, saved, draft} {
		_, err := f.SaveHandoff(t.Context(), h)
		testenv.Check(t, err)
	}
	for session, want := range map[string]Handoff{"": saved, "a": saved, "b": draft} {
		got, _, err := f.LatestHandoff(session)
		testenv.Check(t, err)
		testenv.Equal(t, got, want)
	}
	testenv.Check(t, f.ClearState(t.Context(), noon().Add(time.Minute)))
	_, err := f.GuessState(t.Context(), State{Task: "x", Session: "c"}, noon().Add(time.Hour))
	testenv.Check(t, err)
	for _, session := range []string{"", "../c"} {
		if _, _, err := f.LatestHandoff(session); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("session %q: %v", session, err)
		}
	}
}

func TestTidy(t *testing.T) {
	f := newFolder(t)
	f.Sub = "private"
	for _, name := range []string{
		"memory/2026-01-01.md", "memory/2026-02-14.md", "memory/2026-01-01-theirs.md", "memory/archive/2026-01-01.md",
		"memory/context/db/old.md", "memory/context/new.md", durableFile, "README.md",
	} {
		put(t, f.path(name), name)
		if !strings.Contains(name, "new") {
			testenv.Check(t, os.Chtimes(f.path(name), noon(), noon().Add(-31*day)))
		}
	}
	stale, err := f.Stale(noon(), 30*day)
	testenv.Check(t, err)
	if f.Archive(t.Context(), append([]string{f.DurablePath()}, stale...)) == nil {
		t.Error("the durable state was archived")
	}
	testenv.Check(t, f.Archive(t.Context(), stale))
	files, err := f.Files()
	testenv.Check(t, err)
	for i := range files {
		files[i] = filepath.ToSlash(strings.TrimPrefix(files[i], f.path("memory")))
	}
	testenv.Equal(t, files, []string{
		"/durable-state.md", "/2026-02-14.md", "/context/new.md", "/archive/2026-01-01.2.md", "/archive/2026-01-01.md", "/archive/context/db/old.md",
	})
	testenv.Equal(t, content(t, f.path("memory/archive/2026-01-01.md")), "memory/archive/2026-01-01.md")
}

// The backup refuses a file in which a secret is found, so none may seem to hold one either.
func TestEveryWriteIsRedacted(t *testing.T) {
	const session = "3f2b8c1e-9d4a-4e7b-a6c5-0b1d2e3f4a5b"
	for _, planted := range redacttest.Secrets() {
		secret, f, ctx := planted.Line, newFolder(t), t.Context()
		f.Sub = "guess"
		_, err := f.GuessState(ctx, State{Project: secret, Task: secret, LastAction: secret, NextSteps: []string{secret}, Body: secret, Session: session}, noon())
		testenv.Check(t, err)
		files := []string{f.StatePath()}
		f.Sub = ""
		_, err = f.WriteState(ctx, []Field{{"task", secret}, {"body", secret}, {"next_steps", []string{secret}}}, session, noon())
		testenv.Check(t, err)
		summarize(t, f, Summary{At: noon(), Tokens: 120000, Level: "warning", Session: session, Body: secret}, true)
		remember(t, f, Entry{Text: secret, Origin: secret, Session: session}, 1)
		_, err = f.SaveHandoff(ctx, Handoff{Text: secret, Task: secret, Next: secret, Session: session})
		testenv.Check(t, err)
		_, err = f.SaveCheckpoint(ctx, session, secret, noon())
		testenv.Check(t, err)
		rest, err := f.Files()
		testenv.Check(t, err)
		testenv.Equal(t, len(rest), 5)
		for _, file := range append(files, rest...) {
			if text := content(t, file); strings.Contains(text, planted.Value) || redact.Found(text) {
				t.Errorf("%s in %s:\n%s", planted.Name, filepath.Base(file), text)
			}
		}
	}
}

func TestKeyMarksASecret(t *testing.T) {
	const password = "c0rrect-h0rse-9Battery"
	f := newFolder(t)
	_, err := f.WriteState(t.Context(), []Field{{"password", password}, {"db", map[string]string{"password": password}}}, "", noon())
	testenv.Check(t, err)
	text := content(t, f.StatePath())
	testenv.Equal(t, strings.Contains(text, password) || redact.Found(text), false)
}
