//go:build unix

package compat_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// settled is upgraded, with the user's settings back at their defaults and no job waiting.
func settled(t *testing.T) *machine {
	t.Helper()
	m := upgraded(t)
	m.main.Configure("")
	m.main.Check(os.RemoveAll(filepath.Join(m.main.Data, "outbox")))
	return m
}

func welcome(b *sandbox.Box) string {
	b.T.Helper()
	return b.SessionNamed("claude-code", "fresh-"+rand.Text()).Fire(sandbox.Started, "")
}

func wantPins(t *testing.T, got string) {
	t.Helper()
	testenv.Holds(t, got, pin, "changelog short", "feed the badger", "feed the ibex", "feed the stoat")
	wantNo(t, got, "Fridays")
	wantNo(t, got, "in cents")
}

// wantRecalled checks for each finished session's own words, which only the index has, and for its summary.
func wantRecalled(b *sandbox.Box) {
	b.T.Helper()
	for _, animal := range []string{"badger", "lemur", "ibex", "stoat"} {
		testenv.Holds(b.T, b.Must("recall", animal+"-burrow"), "only the index knows the "+animal)
		testenv.Holds(b.T, b.Must("recall", "--json", "-n", "40", animal), "/memory/20")
	}
}

func TestEveryWorktreeOpensWhatAllOfThemStored(t *testing.T) {
	for _, from := range []string{"main", "sibling", "inside", "link"} {
		t.Run(from, func(t *testing.T) {
			m := settled(t)
			b := map[string]*sandbox.Box{"main": m.main, "sibling": m.sibling, "inside": m.inside, "link": m.link}[from]
			before := b.Files(m.main.Project, m.sibling.Project, b.Data)
			listed := b.Must("remember", "--list")
			wantPins(t, listed)
			testenv.Holds(t, listed, "until March")
			if diff := cmp.Diff(before, b.Files(m.main.Project, m.sibling.Project, b.Data)); diff != "" {
				t.Errorf("a report wrote:\n%s", diff)
			}
			wantPins(t, welcome(b))
			wantRecalled(b)
			testenv.Holds(t, welcome(b), "feed the lemur")
		})
	}
}

func TestNothingGoesWithAWorktreeOrARename(t *testing.T) {
	m := settled(t)
	welcome(m.main)
	m.main.Git("worktree", "remove", "--force", m.sibling.Project)
	m.main.Git("worktree", "remove", "--force", m.inside.Project)
	renamed := m.main.In("../renamed")
	m.main.Check(os.Rename(m.main.Project, renamed.Project))
	wantPins(t, welcome(renamed))
	wantRecalled(renamed)
	renamed.Must("remember", "--retire", "changelog")
	wantNo(t, welcome(renamed), "changelog")
}

func TestEachWorktreeResumesItsOwnTask(t *testing.T) {
	m := settled(t)
	testenv.Holds(t, m.main.Must("state", "show"), "Drain the old queue")
	testenv.Holds(t, welcome(m.main), "[Resume]", "Drain the old queue")
	testenv.Holds(t, welcome(m.inside), "[Resume]", "about the ibex")
	testenv.Holds(t, welcome(m.sibling), "[Resume]", "about the stoat")
}

func TestOnlyATrustedProjectWithSettingsStaysAWorkspace(t *testing.T) {
	m := settled(t)
	for b, workspace := range map[*sandbox.Box]bool{m.main: false, m.sibling: false, m.workspace: true} {
		s := b.SessionNamed("claude-code", "new-"+filepath.Base(b.Project))
		s.Prompt("Teach the parser about the walrus.")
		s.Reply("Done.", 155_000)
		s.Fire(sandbox.Stopped, "")
		if inTree := strings.Contains(fmt.Sprint(b.Files("memory", "SESSION_STATE.md")), "walrus"); inTree != workspace {
			t.Errorf("the summary is in %s: %v", b.Project, inTree)
		}
	}
	testenv.Holds(t, m.workspace.Must("config", "--json"), `"trusted": true`)
	testenv.Holds(t, welcome(m.workspace), "Prices are in cents.")
}

func TestLearnedLimits(t *testing.T) {
	testenv.Holds(t, settled(t).main.Must("status", "--json", "live"), `"limit": 180000`)
}

func TestTheRecordOfInit(t *testing.T) {
	m := settled(t)
	b := m.main
	testenv.Holds(t, b.Run("doctor", "--json", "claude-code").Stdout, "/opt/gone/ctxkeel, which is gone")
	b.Must("uninstall", "--yes", "claude-code")
	if got := b.Read(filepath.Join(b.Home, ".claude/settings.json")); got != userSettings {
		t.Errorf("the settings are not as before init: %q", got)
	}
	if left := b.Files(filepath.Join(b.Home, ".claude/skills")); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
	m.workspace.Must("uninstall", "--yes", "--project")
	testenv.Holds(t, m.workspace.Must("config", "--json"), `"trusted": false`)
}

func TestAnUpgradeInMidSessionRepeatsNoSummary(t *testing.T) {
	for _, records := range []string{"kept", "lost"} {
		t.Run(records, func(t *testing.T) {
			s := settled(t).live
			daily := func() (text string) {
				for path, content := range s.Files(filepath.Join(s.Data, "projects")) {
					if filepath.Base(filepath.Dir(path)) == "memory" && !strings.Contains(path, "durable") {
						text += content
					}
				}
				return text
			}
			welcome(s.Box)
			before := daily()
			if records == "lost" {
				s.Check(os.RemoveAll(filepath.Join(s.Data, "sessions")))
			}
			testenv.Holds(t, s.Fire(sandbox.Prompted, ""), "Give heavy tasks")
			testenv.Holds(t, s.Must("compress", "--json", s.ID), `"written": false`)
			s.Prompt("Delete the walrus module.")
			s.Reply("It is deleted.", 172_000)
			s.Fire(sandbox.Stopped, "")
			after := daily()
			for words, more := range map[string]int{"warning level) -->": 0, "critical level) -->": 1, "ostrich": 0} {
				if got := strings.Count(after, words) - strings.Count(before, words); got != more {
					t.Errorf("%q is there %d times more, not %d:\n%s", words, got, more, after)
				}
			}
			testenv.Holds(t, after, "walrus")
		})
	}
}

func TestAnUpgradeInMidSessionKeepsTheAnchorOwed(t *testing.T) {
	s := settled(t).owed
	testenv.Holds(t, s.Fire(sandbox.Prompted, ""), "[State Anchor]", pin)
	wantNo(t, s.Fire(sandbox.Prompted, ""), "[State Anchor]")
}

func TestAnUpgradeLosesNoWaitingJob(t *testing.T) {
	s := upgraded(t).queued
	s.Must("work")
	if left := s.Files(filepath.Join(s.Data, "outbox")); len(left) > 0 || s.Faults() != "" {
		t.Errorf("jobs were left undone: %q; faults: %s", left, s.Faults())
	}
	testenv.Holds(t, s.Read(filepath.Join(s.Home, "alert")), "warning level")
	testenv.Holds(t, s.Git("log", "-p"), "warning level) -->", task)
	s.Check(os.Remove(s.Path))
	testenv.Holds(t, s.Must("recall", "--session", s.ID, "consumer"), "is moved")
}
