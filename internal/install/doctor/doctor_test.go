package doctor_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/install"
	"github.com/ctxkeel/ctxkeel/internal/install/doctor"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const claude = "claude-code"

// user is somebody who ran `ctxkeel init claude-code` an hour ago. Paths are relative to their home.
type user struct {
	*testing.T
	home  string
	scope doctor.Scope
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: t.TempDir()}
	t.Setenv("HOME", u.home)
	if git, err := exec.LookPath("git"); err == nil {
		testenv.Check(u, os.MkdirAll(u.path("path"), 0o700))
		testenv.Check(u, os.Symlink(git, u.path("path/git")))
	}
	t.Setenv("PATH", u.path("path"))
	t.Chdir(filepath.Dir(u.write("shop/main.go", "")))
	u.scope = doctor.Scope{Hosts: []host.Adapter{u.host(claude)}, Kit: host.Kit{Exe: u.write("bin/ctxkeel", ""), Skill: "skill"}}
	plan, err := install.JournalIn(u.engine().Store).Install(u.setup().Edits)
	testenv.Check(u, err)
	testenv.Check(u, plan.Apply())
	testenv.Check(u, doctor.Receipt{Exe: u.scope.Kit.Exe, At: time.Now().Add(-time.Hour)}.Keep(u.engine().Store, claude))
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) write(name, content string) string {
	testenv.Check(u, os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	testenv.Check(u, os.WriteFile(u.path(name), []byte(content), 0o700))
	return u.path(name)
}

func (u *user) add(path, line string) { testenv.Check(u, storage.Append(path, line)) }

func (u *user) engine() *engine.Engine {
	env := host.Env{Home: u.home, Getenv: func(string) string { return "" }}
	return engine.New(env, registry.All(env), u.path("shop"))
}

func (u *user) host(name string) host.Adapter {
	adapter, err := u.engine().Hosts.Named(name)
	testenv.Check(u, err)
	return adapter
}

func (u *user) setup() host.Setup {
	installation, err := u.host(claude).Setup(u.scope.Kit)
	testenv.Check(u, err)
	return installation
}

func (u *user) uninstall() {
	plan, err := install.JournalIn(u.engine().Store).Uninstall(u.setup().Edits)
	testenv.Check(u, errors.Join(err, plan.Apply(), doctor.DropReceipt(u.engine().Store, claude)))
}

// turn takes a turn that no hook hears of.
func (u *user) turn() *fleettest.Transcript {
	return fleettest.New(u, u.home).Claude("one", "shop").Prompt("Port the cart.").Reply(20_000)
}

// hooked fires the hook that ends a turn.
func (u *user) hooked(s *fleettest.Transcript) *fleettest.Transcript {
	payload, err := json.Marshal(map[string]string{"hook_event_name": "Stop", "session_id": s.ID, "transcript_path": s.Path})
	testenv.Check(u, err)
	u.engine().Hook(u.Context(), claude, payload)
	return s
}

func TestExamine(t *testing.T) {
	const (
		settings = ".config/ctxkeel/config.toml"
		plugin   = `{"enabledPlugins": {"ctxkeel@ctxkeel": true}}`
		data     = ".local/state/ctxkeel/"
	)
	for _, tc := range []struct {
		name  string
		spoil func(*user)
		// want lists the kinds of finding, with ! after a problem. says is in one of them.
		want, says string
	}{
		{"after init", func(*user) {}, "", ""},
		{"after a turn", func(u *user) { u.hooked(u.turn()) }, "", ""},
		{"never set up", (*user).uninstall, "setup!", "ctxkeel init claude-code"},
		{"no agent", func(u *user) { u.scope.Hosts = nil }, "setup!", "found no agent"},
		{"another host is not set up", func(u *user) { u.scope.Hosts = append(u.scope.Hosts, u.host("pi")) }, "setup", "ctxkeel init pi"},
		{"a named host is not set up", func(u *user) {
			u.scope.Hosts, u.scope.Named = append(u.scope.Hosts, u.host("pi")), true
		}, "setup!", "ctxkeel init pi"},
		{"settings overwritten", func(u *user) { u.write(".claude/settings.json", "{}") }, "setup setup!", "hooks"},
		{"settings broken", func(u *user) { u.write(".claude/settings.json", "{") }, "setup!", "settings.json"},
		{"an upgrade changed the skill", func(u *user) { u.scope.Kit.Skill = "newer" }, "setup", "SKILL.md"},
		{"another copy ran init", func(u *user) { u.scope.Kit.Exe = u.write("other/ctxkeel", "") }, "", ""},
		{"that copy is gone", func(u *user) {
			testenv.Check(u, os.Remove(u.scope.Kit.Exe))
			u.scope.Kit.Exe = u.write("other/ctxkeel", "")
		}, "binary!", "is gone"},
		{"it has moved to PATH", func(u *user) {
			testenv.Check(u, os.Remove(u.scope.Kit.Exe))
			u.scope.Kit.Exe = u.write("path/ctxkeel", "")
		}, "binary", "fall back"},
		{"the plugin", func(u *user) { u.uninstall(); u.write(".claude/settings.json", plugin); u.write("path/ctxkeel", "") }, "", ""},
		{"the plugin, with no binary on PATH", func(u *user) { u.uninstall(); u.write(".claude/settings.json", plugin) }, "binary!", "PATH"},
		{"the host runs no hook", func(u *user) { u.write("shop/.claude/settings.json", `{"disableAllHooks": true}`) }, "host!", "disableAllHooks"},
		{"a turn that fired no hook", func(u *user) { u.turn() }, "silent!", "restart"},
		{"hooks that have stopped", func(u *user) {
			u.turn()
			testenv.Check(u, storage.Touch(u.path(data+"fired/claude-code/Stop.last"), time.Now().Add(-time.Minute)))
			testenv.Check(u, storage.Touch(u.path(data+"fired/claude-code/StatusLine.last"), time.Now()))
		}, "silent!", "no hook fired"},
		{"hooks that fire for another session only", func(u *user) {
			u.turn()
			u.hooked(fleettest.New(u, u.home).Claude("two", "shop").Prompt("Fix the tax.").Reply(20_000))
		}, "silent", fleettest.ID("one")},
		{"a turn before init", func(u *user) {
			s := u.turn()
			testenv.Check(u, doctor.Receipt{Exe: u.scope.Kit.Exe, At: time.Now()}.Keep(u.engine().Store, claude))
			s.Reply(21_000).Age(-time.Minute)
		}, "", ""},
		{"a fault", func(u *user) {
			u.engine().Hook(u.Context(), claude, nil)
			u.engine().Hook(u.Context(), claude, nil)
		}, "fault", "2 times"},
		{"a wrong setting", func(u *user) { u.write(settings, "\nmode = 'strickt'") }, "setting!", "config.toml:2"},
		{"observe mode", func(u *user) { u.write(settings, "mode = 'observe'") }, "observe!", "config.toml:1"},
		{"untrusted settings", func(u *user) { u.write("shop/.ctxkeel.toml", "mode = 'strict'") }, "trust", "init --project"},
		{"untrusted pins", func(u *user) {
			folder := notes.Folder{Root: u.path("shop"), Locks: u.path("locks")}
			_, err := folder.Remember(u.Context(), notes.Entry{Text: "Never push.", Author: "user", Pinned: true, At: time.Now()})
			testenv.Check(u, err)
		}, "trust", "1 pinned rule"},
		{"an unwritable cache", func(u *user) { u.write(".cache", "") }, "folder!", "XDG_CACHE_HOME"},
		{"an unreadable store", func(u *user) { u.write(".openclaw/agents/main/agent/openclaw-agent.sqlite", "SQLite format 3\x00torn") }, "store", "cannot be read"},
		{"an unreadable memory file", func(u *user) { u.write("shop/SESSION_STATE.md", "---\ntask: [\n---\n") }, "memory!", "SESSION_STATE.md"},
		{"somebody's notes", func(u *user) { u.write("shop/SESSION_STATE.md", "just notes\n") }, "", ""},
		{"strange records", func(u *user) {
			u.add(u.hooked(u.turn()).Path, `{"type":"hologram","uuid":"x"}`+"\n"+`{"type":"user",`)
		}, "records", "damaged (1), hologram (1)"},
		{"an unknown model", func(u *user) {
			u.add(u.hooked(u.turn()).Path, `{"type":"assistant","uuid":"x","message":{"id":"m","model":"homebrew-9","usage":{"input_tokens":900},"content":[]}}`)
		}, "window", `[models."homebrew-9"]`},
		{"a stuck session, and its lesson", func(u *user) {
			u.hooked(u.turn().Prompt("Go on.").Fail("prompt is too long: 190000 tokens > 180000 maximum"))
		}, "limit stuck", "180,000 tokens"},
		{"a failed job", func(u *user) {
			file := storage.Document{Path: u.path(data + "outbox/3-backup.json"), Version: 1}
			testenv.Check(u, file.Save(map[string]any{"backup": true, "failure": "git push: rejected"}))
		}, "job", "rejected"},
		{"backup with no repository", func(u *user) {
			u.write(settings, "git = 'commit'")
			u.write("shop/.ctxkeel.toml", "")
			testenv.Check(u, u.engine().Projects.Trust(u.Context(), u.path("shop"), true))
		}, "backup", "git"},
		{"cron has stopped", func(u *user) {
			testenv.Check(u, doctor.Receipt{Exe: u.scope.Kit.Exe, At: time.Now().Add(-time.Hour), Minutes: 10}.Keep(u.engine().Store, doctor.Cron))
			testenv.Check(u, storage.Touch(u.path(data+"watch.last"), time.Now().Add(-45*time.Minute)))
		}, "watch", "45 min ago"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			u := newUser(t)
			tc.spoil(u)
			before := u.files()
			report := doctor.Examine(t.Context(), u.engine(), u.scope)
			var kinds []string
			var text strings.Builder
			for _, f := range report.Findings {
				kinds = append(kinds, f.Check+map[bool]string{false: "!"}[f.Warning])
				text.WriteString(f.What + " => " + f.Fix + "\n")
				if f.Fix == "" {
					t.Errorf("no fix for: %s", f.What)
				}
			}
			slices.Sort(kinds)
			if got := strings.Join(kinds, " "); got != tc.want || !strings.Contains(text.String(), tc.says) || report.OK == strings.Contains(tc.want, "!") {
				t.Errorf("found %q (ok: %v), want %q saying %q\n%s", got, report.OK, tc.want, tc.says, &text)
			}
			if diff := cmp.Diff(before, u.files()); diff != "" {
				t.Errorf("doctor wrote:\n%s", diff)
			}
		})
	}
}

// files gives the time of each file outside the cache.
func (u *user) files() map[string]time.Time {
	files := map[string]time.Time{}
	testenv.Check(u, filepath.Walk(u.home, func(path string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() && !strings.HasPrefix(path, u.path(".cache")) {
			files[path] = info.ModTime()
		}
		return err
	}))
	return files
}
