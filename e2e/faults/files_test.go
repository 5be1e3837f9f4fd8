//go:build unix

package faults_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func damages() map[string]func(path, content string) error {
	write := func(change func(string) string) func(path, content string) error {
		return func(path, content string) error { return os.WriteFile(path, []byte(change(content)), 0o600) }
	}
	return map[string]func(path, content string) error{
		"emptied":   write(func(string) string { return "" }),
		"truncated": write(func(content string) string { return content[:len(content)/2] }),
		"garbled":   write(func(content string) string { return noise(len(content) + 1) }),
		"newer":     write(func(content string) string { return strings.Replace(content, `"version":`, `"version":99`, 1) }),
		"a pipe": func(path, _ string) error {
			_ = os.Remove(path)
			return syscall.Mkfifo(path, 0o600)
		},
	}
}

// lived gives a session that has left every kind of file behind, and is in its second cycle.
func lived(t *testing.T, host string) *sandbox.Session {
	t.Helper()
	s := withNotes(t, host)
	wantAnchor(s, compact(s))
	s.Prompt("Now the producer.")
	s.Reply("Done.", 0)
	s.Hook(host, "logs a fault")
	s.Fire(sandbox.Stopped, "")
	return s
}

// survives checks a session whose files have been damaged.
func survives(s *sandbox.Session, before map[string]any) {
	s.T.Helper()
	if answer := s.Fire(sandbox.Prompted, ""); answer != "" {
		s.T.Errorf("a healthy session was told %s", answer)
	}
	if diff := cmp.Diff(before, figures(s)); diff != "" {
		s.T.Errorf("figures changed:\n%s", diff)
	}
	wantAnchor(s, compact(s))
	if wantNotes(s); summaries(s.Box, "compaction") != 2 || strings.Contains(s.Faults(), "deadline") || strings.Contains(s.Faults(), "panic") {
		s.T.Errorf("%d summaries for two compactions; faults: %s", summaries(s.Box, "compaction"), s.Faults())
	}
}

func TestAllOurFilesDamagedAtOnce(t *testing.T) {
	for name, damage := range damages() {
		t.Run(name, func(t *testing.T) {
			forOneHost(t, sandbox.Hosts(), func(t *testing.T, host string) {
				s := lived(t, host)
				before := figures(s)
				for path, content := range s.Files(s.Cache, s.Data) {
					s.Check(damage(path, content))
				}
				records := s.Files(filepath.Join(s.Data, "sessions"))
				survives(s, before)
				wantLogged(s.Box, filepath.Join(s.Data, "sessions"))
				if name == "newer" && !maps.Equal(records, s.Files(filepath.Join(s.Data, "sessions"))) {
					t.Error("a newer release's record was overwritten")
				}
			})
		})
	}
}

func TestEachOfOurFilesDamagedAlone(t *testing.T) {
	for name, damage := range damages() {
		t.Run(name, func(t *testing.T) {
			if name != "garbled" {
				testenv.BeforeRelease(t)
			}
			t.Parallel()
			original := lived(t, "claude-code")
			before, files := figures(original), original.Files(original.Root)
			for _, path := range slices.Sorted(maps.Keys(original.Files(original.Cache, original.Data))) {
				if files[path] == "" && name != "a pipe" || name == "newer" && !strings.Contains(files[path], `"version":1`) {
					continue
				}
				t.Log(path)
				original.Check(os.RemoveAll(original.Home))
				original.Check(os.RemoveAll(original.Project))
				for path, content := range files {
					original.Write(path, content)
				}
				original.Check(damage(path, files[path]))
				if survives(original, before); t.Failed() {
					return
				}
			}
		})
	}
}

func TestADamagedIndexIsReportedWithTheWayOut(t *testing.T) {
	for name, damage := range damages() {
		if name == "newer" || name == "emptied" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := lived(t, "claude-code")
			index := filepath.Join(s.Data, "recall.sqlite")
			s.Check(damage(index, s.Read(index)))
			if got := s.Run("recall", "billing"); got.Code != 1 || !strings.Contains(got.Stderr, index) {
				t.Errorf("recall gave %+v", got)
			}
			s.Check(os.Remove(index))
			if found := s.Must("recall", "billing"); !strings.Contains(found, "new queue") {
				t.Errorf("a new index gave %q", found)
			}
		})
	}
}

func TestBrokenSettingsLeaveProtectionOn(t *testing.T) {
	var manyKeys strings.Builder
	for i := range 2900 {
		fmt.Fprintf(&manyKeys, "key%d = 1 # %s\n", i, strings.Repeat("x", 60))
	}
	for name, settings := range map[string]string{
		"not TOML":    "mode = = 3",
		"wrong value": "mode = \"loud\"\nwindow = -5\n[zones]\nred = \"x\"",
		"binary":      noise(4000),
		"nested":      "a = " + strings.Repeat("[", 200_000),
		"dotted":      strings.Repeat("a.", 100_000) + "a = 1",
		"many keys":   manyKeys.String(),
		"huge":        strings.Repeat("# comment\n", 1<<20),
		"a pipe":      "",
	} {
		t.Run(name, func(t *testing.T) {
			hosts := oneOf(t, sandbox.Hosts())
			if name == "binary" { // each host reads its own settings
				hosts = sandbox.Hosts()
			}
			forHosts(t, hosts, func(t *testing.T, host string) {
				s := begin(t, host)
				underLimit(s.Box, memoryCap)
				for _, path := range []string{
					"home/.config/ctxkeel/config.toml", "project/.ctxkeel.toml",
					"home/.claude/settings.json", "project/.claude/settings.json", "home/.gemini/settings.json", "project/.gemini/settings.json",
					"home/.codex/config.toml", "project/.codex/config.toml", "project/.pi/settings.json", "project/opencode.json", "home/.openclaw/openclaw.json",
				} {
					if s.Write(filepath.Join(s.Root, path), settings); settings == "" {
						s.Check(damages()[name](filepath.Join(s.Root, path), ""))
					}
				}
				s.Fire(sandbox.Started, "")
				wantLogged(s.Box, "config.toml")
				wantAnchor(s, compact(s))
			})
		})
	}
}

func TestEveryHostsOwnFilesMayBePipes(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := sandbox.New(t).Session(host)
		for _, name := range []string{
			"home/.codex/config.toml", "home/.openclaw/openclaw.json", "home/.pi/agent/settings.json", "home/.pi/agent/models.json",
			"home/.pi/agent/sessions/project/sessions.json", "home/.config/opencode/opencode.json", "home/.gemini/tmp/project/.project_root",
			"home/.willow/session_anchor.json", "home/.willow/anchor_state.json",
			"project/.codex/config.toml", "project/.pi/settings.json", "project/opencode.json",
			"project/CLAUDE.md", "project/AGENTS.md", "project/GEMINI.md", "project/SESSION_STATE.md",
		} {
			s.Write(filepath.Join(s.Root, name), "")
			s.Check(damages()["a pipe"](filepath.Join(s.Root, name), ""))
		}
		work(s)
		s.Fire(sandbox.Started, "")
		wantAnchor(s, compact(s))
		figures(s)
	})
}

func TestAClockThatJumps(t *testing.T) {
	const years = 5 * 365 * 24 * time.Hour
	for name, jump := range map[string]time.Duration{"forward": -years, "back": years} {
		t.Run(name, func(t *testing.T) {
			forOneHost(t, sandbox.Hosts(), func(t *testing.T, host string) {
				// What was written before the jump now seems to be from another year.
				then := time.Now().UTC().Add(jump)
				s := sandbox.New(t).Session(host)
				s.Clock = then
				work(s)
				s.Must("init", "--project", "--yes")
				s.Must("remember", pin)
				s.Must("state", "set", "task", saved)
				s.Must("handoff", "--save", s.Path)
				s.Fire(sandbox.Stopped, "")
				for path, content := range s.Files(s.Data, s.Project) {
					s.Write(path, strings.ReplaceAll(content, time.Now().UTC().Format(time.DateOnly), then.Format(time.DateOnly)))
				}
				s.Check(filepath.WalkDir(s.Root, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, then, then) }))
				if s.Clock = time.Now().UTC(); host == "opencode" && jump > 0 {
					s.Clock = then.Add(time.Hour) // it orders its own messages by their times
				}

				const latest = "Rewrite the producer so that it sends in batches."
				s.Prompt(latest)
				s.Reply("Done.", 0)
				s.Fire(sandbox.Stopped, "") // which runs the daily clean-up
				anchor := compact(s)
				for _, want := range []string{anchorMark, latest + " | status: ", rule, pin} {
					if !strings.Contains(anchor, want) {
						t.Errorf("the anchor lacks %q: %s", want, anchor)
					}
				}
				if wantNotes(s); figures(s)["counts"].(map[string]any)["prompts"] != 3.0 || s.Faults() != "" {
					t.Errorf("got %v; faults: %s", figures(s)["counts"], s.Faults())
				}
				fresh := s.SessionNamed("claude-code", "fresh")
				if welcome := fresh.Fire(sandbox.Started, ""); strings.Contains(welcome, "[Resume]") || !strings.Contains(welcome, pin) {
					t.Errorf("want the pin, and no state from another year; got %s", welcome)
				}
			})
		})
	}
}
