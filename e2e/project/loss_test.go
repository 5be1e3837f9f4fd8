//go:build unix

package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestTheDurableStateMayBeEditedByHand(t *testing.T) {
	b := repository(t)
	b.Must("init", "--project", "--yes")
	b.Must("remember", pin)
	const file = "memory/durable-state.md"
	b.Write(file, strings.NewReplacer("- **", "* **", "\n  ", "\n\t").Replace(b.Read(file))+"\n* **Pinned rule:** Never touch the vendor folder.\n")
	testenv.Holds(t, welcome(b), pin, "Never touch the vendor folder.")
}

func TestRulesLinkedToDotfilesCountInATrustedProject(t *testing.T) {
	b := repository(t)
	dotfile := filepath.Join(b.Home, "dotfiles/CLAUDE.md")
	b.Write(dotfile, "- Never push to main.\n")
	b.Check(os.Symlink(dotfile, filepath.Join(b.Project, "CLAUDE.md")))
	untrusted := b.Run("rules")
	testenv.Holds(t, untrusted.Stdout+untrusted.Stderr, "!Never push", "init --project")
	b.Must("init", "--project", "--yes")
	testenv.Holds(t, b.Must("anchor", summarised(b, "a", task).ID), "Never push to main.")
}

func TestAnAnchorThatWasNotPrintedIsStillOwed(t *testing.T) {
	s := summarised(repository(t), "a", task)
	s.Fire(sandbox.Compacting, "")
	s.Compact()
	reader, gone, err := os.Pipe()
	s.Check(err)
	defer gone.Close()
	reader.Close()
	s.Exec(strings.NewReader(s.Payload(sandbox.Compacted, "")), gone, s.Argv("hook", s.Host)...)
	testenv.Holds(t, s.Fire(sandbox.Requesting, ""), "[State Anchor]", task)
	testenv.Holds(t, s.Fire(sandbox.Requesting, ""), "![State Anchor]")
}

func TestAFileTimeInTheFutureMakesNoSessionTheDefault(t *testing.T) {
	b := repository(t)
	old := b.SessionNamed("claude-code", "old")
	old.Clock = old.Clock.AddDate(0, 0, -3)
	old.Prompt("Teach the parser about walruses.")
	future := time.Now().AddDate(1, 0, 0)
	b.Check(os.Chtimes(old.Path, future, future))
	b.SessionNamed("claude-code", "new").Prompt(task)
	testenv.Holds(t, b.Must("anchor"), task)
	testenv.Holds(t, b.Must("status", "--json"), `"id": "new"`, `!"id": "old"`)
}

func TestLockFilesAreSwept(t *testing.T) {
	b := repository(t)
	const sessions = 8
	for i := range sessions {
		b.SessionNamed("claude-code", fmt.Sprint("s", i)).Fire(sandbox.Started, "")
	}
	b.Must("tidy")
	if left := b.Files(filepath.Join(b.Cache, "locks")); len(left) >= sessions {
		t.Errorf("%d lock files are left", len(left))
	}
}

// daily gives the daily files of a project that is no workspace.
func daily(b *sandbox.Box) (text string) {
	for path, content := range b.Files(filepath.Join(b.Data, "projects")) {
		if strings.Contains(content, "<!-- COMPRESSED") && filepath.Ext(path) == ".md" {
			text += content
		}
	}
	return text
}

func TestSummariesGoOnAfterATranscriptIsCut(t *testing.T) {
	for name, cut := range map[string]func(lines []string) []string{
		"emptied":      func([]string) []string { return nil },
		"at its end":   func(lines []string) []string { return lines[:2] },
		"at its start": func(lines []string) []string { return lines[len(lines)-5:] },
	} {
		t.Run(name, func(t *testing.T) {
			s := repository(t).Session("claude-code")
			s.Tick = time.Second
			s.Prompt(task)
			for i := range 10 {
				s.Shell(fmt.Sprint("make step", i), "ok", false)
			}
			s.Prompt("Rename the ostrich module.")
			s.Reply("It is renamed.", 0)
			s.Fire(sandbox.Compacting, "")
			s.Compact()
			s.Fire(sandbox.Compacted, "")
			before := daily(s.Box)

			s.Write(s.Path, strings.Join(cut(slices.Collect(strings.Lines(s.Read(s.Path)))), ""))
			s.Prompt("Delete the walrus module.")
			s.Reply("It is deleted.", 0)
			s.Fire(sandbox.Compacting, "")
			s.Fire(sandbox.Compacting, "")
			added := strings.TrimPrefix(daily(s.Box), before)
			if testenv.Holds(t, added, "walrus", "!ostrich", "!Nothing new"); strings.Count(added, "<!-- COMPRESSED") != 1 {
				t.Errorf("want one more summary, not:\n%s", added)
			}
		})
	}
}

func TestASummaryWhoseRecordWasNotSavedIsNotRepeated(t *testing.T) {
	s := summarised(repository(t), "a", task)
	records := s.Files(filepath.Join(s.Data, "sessions"))
	s.Prompt("Rename the ostrich module.")
	s.Reply("It is renamed.", 172_000)
	s.Fire(sandbox.Stopped, "")
	for path, content := range records { // as a kill after the summary leaves them
		s.Write(path, content)
	}
	before := daily(s.Box)
	s.Fire(sandbox.Stopped, "")
	s.Prompt("Delete the walrus module.")
	s.Reply("It is deleted.", 0)
	s.Fire(sandbox.Compacting, "")
	testenv.Holds(t, before, "ostrich")
	testenv.Holds(t, strings.TrimPrefix(daily(s.Box), before), "walrus", "!ostrich", "!critical")
}
