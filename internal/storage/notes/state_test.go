package notes

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const sample = `---
# about the work
project: "my-project"
owner: ana # who asked
task: "Some task"
status: "active" # active | blocked | done | in-progress
last_action: "Latest update"
next_steps:
  - "Step 1"
updated: "2026-02-14T23:20:00.000Z"
---
## Context
one
---
two
`

func noon() time.Time { return time.Date(2026, 2, 15, 12, 0, 0, 0, time.UTC) }

func newFolder(tb testing.TB) Folder {
	return Folder{Root: filepath.Join(tb.TempDir(), "shop"), Locks: tb.TempDir()}
}

func put(tb testing.TB, path, text string) {
	tb.Helper()
	testenv.Check(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.Check(tb, os.WriteFile(path, []byte(text), 0o600))
}

func content(tb testing.TB, path string) string {
	tb.Helper()
	data, err := os.ReadFile(path)
	testenv.Check(tb, err)
	return string(data)
}

func stateOf(tb testing.TB, f Folder) *State {
	tb.Helper()
	state, err := f.ReadState()
	testenv.Check(tb, err)
	return state
}

func utf16(tb testing.TB, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testenv.Check(tb, err)
	return encoded
}

func TestEverySpellingReadsAlike(t *testing.T) {
	const want = `--- SESSION STATE ---
project: my-project
owner: ana
task: Some task
status: active
last_action: Latest update
next_steps:
  - Step 1

updated: 2026-02-14T23:20:00.000Z

--- Context ---
## Context
one
---
two
`
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	variants := map[string]string{
		"clean":           sample,
		"CRLF":            swap("\n", "\r\n"),
		"CR":              swap("\n", "\r"),
		"BOM":             "\uFEFF" + sample,
		"UTF-16":          utf16(t, swap("\n", "\r\n")),
		"title first":     "# State\n\n" + sample,
		"letter case":     swap("task:", "Task:", "next_steps", "nextSteps", "last_action", "LAST-ACTION", `"active"`, "Active"),
		"steps as JSON":   swap("\n  - \"Step 1\"", ` '["Step 1"]'`),
		"one bare step":   swap("\n  - \"Step 1\"", " Step 1"),
		"body in the key": swap("---\n## Context\none\n---\ntwo\n", `body: "## Context\none\n---\ntwo"`+"\n---"),
	}
	for _, date := range []string{
		"2026-02-14T23:20:00Z", "2026-02-14 23:20", "2026-02-15T01:20:00+02:00", "2026/2/14 23:20:00 UTC", "1771111200",
		"Feb 14, 2026 11:20 pm", "Sat, 14 Feb 2026 23:20:00 GMT", "Sun Feb 15 2026 00:20:00 GMT+0100 (CET)", "14.02.2026 23:20",
	} {
		variants[date] = swap(`"2026-02-14T23:20:00.000Z"`, date)
	}
	for name, text := range variants {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			put(t, f.StatePath(), text)
			testenv.Equal(t, stateOf(t, f).Show(), want)
			_, err := f.WriteState(t.Context(), []Field{{"updated", "2026-02-14T23:20:00.000Z"}}, "", noon())
			testenv.Check(t, err)
			testenv.Equal(t, stateOf(t, f).Show(), want)
		})
	}
}

func TestWriteChangesOnlyWhatItIsGiven(t *testing.T) {
	f := newFolder(t)
	put(t, f.StatePath(), sample)
	long := strings.TrimSpace(strings.Repeat("word ", 40))
	fields := []Field{{"Status", "In Progress"}, ParseField("next_steps", `["A","`+long+`"]`), {"budget", 2000000}}
	_, err := f.WriteState(t.Context(), fields, "s1", noon())
	testenv.Check(t, err)
	testenv.Equal(t, content(t, f.StatePath()), strings.NewReplacer(
		`"active"`, `"in-progress"`, `"Step 1"`, "A\n  - "+long,
		`2026-02-14T23:20:00.000Z"`, "2026-02-15T12:00:00.000Z\"\nsession: s1\nbudget: 2000000",
	).Replace(sample))
}

func TestWriteCreatesTheFile(t *testing.T) {
	f := newFolder(t)
	if _, err := f.ReadState(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("no state: %v", err)
	}
	state, err := f.WriteState(t.Context(), []Field{ParseField("next_steps", "[urgent] ship"), {"body", "notes"}}, "", noon())
	testenv.Check(t, err)
	data, err := json.Marshal(state)
	testenv.Check(t, err)
	testenv.Equal(t, string(data), `{"project":"shop","task":"(not set)","status":"active","last_action":"(not set)",`+
		`"next_steps":["[urgent] ship"],"updated":"2026-02-15T12:00:00.000Z","body":"notes"}`)
	testenv.Equal(t, state.Task, "")
	testenv.Equal(t, KeptIn(f.Root), true)
}

func TestInvalidValueChangesNothing(t *testing.T) {
	for want, fields := range map[string][]Field{
		"missing required field: 'task'":                                                    {{"task", nil}},
		"field 'task' cannot be empty; field 'project' must be string, got number":          {{"task", " "}, {"project", 3}},
		"field 'next_steps' must be array, got string":                                      {ParseField("next_steps", `["A",`)},
		"field 'body' must be string, got array":                                            {{"body", []string{"a"}}},
		"field 'status' must be one of [active, blocked, done, in-progress], got 'paused'":  {{"status", "paused"}},
		"field 'updated' must be valid ISO 8601 timestamp (e.g., 2026-02-14T23:20:00.000Z)": {{"updated", "2026-02-14T23:20:00+01:00"}},
	} {
		f := newFolder(t)
		put(t, f.StatePath(), sample)
		_, err := f.WriteState(t.Context(), fields, "", noon())
		if err == nil || err.Error() != "writeState validation error: State validation failed: "+want {
			t.Errorf("got %v, want %s", err, want)
		}
		testenv.Equal(t, content(t, f.StatePath()), sample)
	}
}

func TestUnreadableFilesAreNeverRewritten(t *testing.T) {
	for text, notes := range map[string]bool{
		"my notes\n":                                      true,
		"Notes\n---\nStatus: fine\n---\nmore\n":           true,
		"---\njust prose\n---\n":                          true,
		"---\ntask: never closed\n":                       true,
		"---\ntask: [oops\n---\n":                         false,
		"---\ntask: a\nTask: b\n---\n":                    false,
		"---\na: &a [*a]\n---\n":                          false,
		"---\na: " + strings.Repeat("[", 1e5) + "\n---\n": false,
	} {
		f := newFolder(t)
		put(t, f.StatePath(), text)
		state, err := f.ReadState()
		if notes && (err != nil || !state.Notes || state.Body != strings.TrimSpace(text)) {
			t.Errorf("%q read as %+v, %v", text, state, err)
		}
		if !notes && (err == nil || !strings.HasPrefix(err.Error(), "Failed to parse YAML frontmatter: ")) {
			t.Errorf("%.40q: %v", text, err)
		}
		_, err = f.WriteState(t.Context(), []Field{{"task", "x"}}, "", noon())
		written, _ := f.GuessState(t.Context(), State{Task: "x"}, noon())
		if err == nil || errors.Is(err, ErrNotes) != notes || written || f.ClearState(t.Context(), noon()) == nil {
			t.Errorf("%.40q was accepted: %v", text, err)
		}
		testenv.Equal(t, content(t, f.StatePath()), text)
	}
}

func TestGuesses(t *testing.T) {
	f := newFolder(t)
	guess := func(session string, want bool) {
		t.Helper()
		written, err := f.GuessState(t.Context(), State{Task: "task of " + session, NextSteps: []string{"go"}, Body: "b", Session: session}, noon())
		testenv.Check(t, err)
		testenv.Equal(t, written, want)
	}
	write := func(session string) *State {
		t.Helper()
		state, err := f.WriteState(t.Context(), []Field{{"status", "blocked"}}, session, noon())
		testenv.Check(t, err)
		return state
	}
	guess("a", true)
	put(t, f.StatePath(), strings.ReplaceAll(content(t, f.StatePath()), "\n", "\r\n"))
	guess("b", true)
	testenv.Equal(t, stateOf(t, f).Guessed, true)
	if state := write("b"); state.Guessed || state.Task != "task of b" {
		t.Errorf("its own guess is not adopted: %+v", state)
	}
	guess("b", false)

	testenv.Check(t, f.ClearState(t.Context(), noon()))
	testenv.Equal(t, stateOf(t, f).Empty(), true)
	guess("a", true)
	if state := write("b"); state.Task+state.Body != "" || len(state.NextSteps) > 0 || state.Session != "b" {
		t.Errorf("another session's guess is inherited: %+v", state)
	}

	testenv.Check(t, f.ClearState(t.Context(), noon()))
	guess("a", true)
	put(t, f.StatePath(), strings.Replace(content(t, f.StatePath()), "task of a", "mine", 1))
	testenv.Equal(t, stateOf(t, f).Guessed, false)
	guess("a", false)
}

func FuzzStateFile(f *testing.F) {
	for _, seed := range []string{sample, "---\n# only a comment\n---\n", "---\n{a: .nan, 1: {2: 3}}\n---", "---\ntask: &t x\nproject: *t\n---\n"} {
		f.Add(seed, "a: b\n---\n# c")
	}
	f.Fuzz(func(t *testing.T, text, task string) {
		state, err := parseState(unixLines(text))
		if err != nil {
			return
		}
		_, err = json.Marshal(state)
		testenv.Check(t, err)
		task = clean(task)
		edited, err := editText(unixLines(text), func(doc *document, _ *State) error {
			doc.set(keyTask, task)
			return nil
		})
		if err != nil {
			return
		}
		if after, err := parseState(edited); err == nil && (after.Task != task && task != unset || after.Body != state.Body) {
			t.Errorf("%q became %q", text, edited)
		}
	})
}

func TestAnotherSessionsTaskTakesNoStepsOver(t *testing.T) {
	for _, c := range []struct{ first, second, task, want string }{
		{"a", "b", "beta", "active [] notes"},
		{"a", "b", "alpha", "done [ship] notes"},
		{"a", "a", "beta", "done [ship] notes"},
		{"", "b", "beta", "done [ship] notes"},
		{"a", "", "beta", "done [ship] notes"},
	} {
		f := newFolder(t)
		_, err := f.WriteState(t.Context(), []Field{{"task", "alpha"}, {"status", "done"}, {"next_steps", []string{"ship"}}, {"body", "notes"}}, c.first, noon())
		testenv.Check(t, err)
		state, err := f.WriteState(t.Context(), []Field{{"task", c.task}}, c.second, noon())
		testenv.Check(t, err)
		testenv.Equal(t, state.Status+" ["+strings.Join(state.NextSteps, ",")+"] "+state.Body, c.want)
	}
}
