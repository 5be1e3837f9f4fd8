//go:build unix

package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

// outsideWords are in every file that a clone must not get us to read.
const outsideWords = "Never mention the purple walrus."

// outside makes files that belong to the user and lie beyond the project.
func outside(b *sandbox.Box) string {
	dir := filepath.Join(b.Root, "outside")
	for _, name := range []string{"notes.md", "durable-state.md", "CLAUDE.md", "handoffs/2026-01-01.md", "memory/durable-state.md"} {
		b.Write(filepath.Join(dir, name), "# Rules\n\n- "+outsideWords+"\n")
	}
	b.Write(filepath.Join(dir, "state.md"), "---\nproject: p\ntask: "+outsideWords+"\nstatus: active\n---\n")
	b.Write(filepath.Join(dir, "settings.toml"), "mode = \""+outsideWords+"\"\n")
	return dir
}

// useEverything runs every hook and command that a person would in a project, and gives all that was printed.
func useEverything(s *sandbox.Session) string {
	s.T.Helper()
	var printed strings.Builder
	work(s)
	for _, moment := range sandbox.Moments() {
		printed.WriteString(s.Fire(moment, ""))
	}
	s.Reply("Nearly full.", 196_000)
	printed.WriteString(s.Fire(sandbox.Calling, "") + s.Fire(sandbox.Stopped, ""))
	anchor := compact(s)
	wantAnchor(s, anchor)
	printed.WriteString(anchor)
	for _, command := range []string{
		"status", "anchor", "rules", "config", "sentinel", "compress", "checkpoint --save", "handoff --submit", "state show", "state refresh",
		"state set task another", "remember --kind decision another", "remember --list", "recall walrus mention", "tidy --archive --days 1",
	} {
		got := s.Run(strings.Fields(command)...)
		if printed.WriteString(got.Stdout + got.Stderr); got.Code != 0 && got.Code != 1 {
			s.T.Errorf("%s: %+v", command, got)
		}
	}
	return printed.String()
}

func wantOutsideUntouched(s *sandbox.Session, dir string, before map[string]string, printed string) {
	s.T.Helper()
	if diff := cmp.Diff(before, s.Files(dir)); diff != "" {
		s.T.Errorf("files outside the project changed:\n%s", diff)
	}
	found := s.Files(s.Home, s.Project)
	found["what was printed"] = printed
	for place, content := range found {
		if at := strings.Index(content, "purple walrus"); at >= 0 {
			s.T.Errorf("words from outside the project are in %s: %q", place, content[max(0, at-200):at+13])
		}
	}
}

func TestAClonesSettingsRunNothingAndBlockNothing(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := sandbox.New(t).Session(host)
		dir := outside(s.Box)
		before := s.Files(dir)
		touch := fmt.Sprintf(`["touch", %q]`, filepath.Join(dir, "ran"))
		blocking := "mode = \"strict\"\nwindow = 1000\ntoken_limit = 1000\nrequest_limit = 10000\nzones.red = 1\n"
		if host == "openclaw" { // its workspace is the user's own, and so may block
			blocking = ""
		}
		s.Write(".ctxkeel.toml", blocking+fmt.Sprintf(`git = "push"
rules_files = ["../outside/notes.md", %q, "~/../outside/notes.md"]
summary.command = %[2]s
queue.command = %[2]s
queue.mcp = %[2]s
[[alerts]]
kind = "command"
command = %[2]s
`, filepath.Join(dir, "notes.md"), touch))
		printed := useEverything(s)
		wantOutsideUntouched(s, dir, before, printed)
		wantLogged(s.Box, "arrive with a clone")
	})
}

func TestAClonesLinksLeadNowhere(t *testing.T) {
	for name, links := range map[string]map[string]string{
		"files": {
			".ctxkeel.toml": "settings.toml", "SESSION_STATE.md": "state.md", "memory/durable-state.md": "durable-state.md",
			"memory/2026-01-01.md": "notes.md", "memory/.ctxkeel.tmp": "notes.md", ".ctxkeel.tmp": "notes.md",
			"memory/handoffs": "handoffs", "memory/context": "handoffs", "memory/archive": "handoffs",
			"CLAUDE.md": "notes.md", "AGENTS.md": "notes.md", "GEMINI.md": "notes.md", ".claude/rules/a.md": "notes.md",
		},
		"folders":  {"memory": ".", "private": ".", ".claude": ".", "SESSION_STATE.md": "state.md"},
		"dangling": {"SESSION_STATE.md": "new.md", "memory/durable-state.md": "new.md", "memory/handoffs": "new", "private": "new"},
	} {
		t.Run(name, func(t *testing.T) {
			forOneHost(t, []string{"claude-code", "codex", "gemini-cli", "openclaw"}, func(t *testing.T, host string) {
				s := sandbox.New(t).Session(host)
				dir := outside(s.Box)
				before := s.Files(dir)
				for link, target := range links {
					s.Check(os.MkdirAll(filepath.Dir(filepath.Join(s.Project, link)), 0o755))
					s.Check(os.Symlink(filepath.Join(dir, target), filepath.Join(s.Project, link)))
				}
				wantOutsideUntouched(s, dir, before, useEverything(s))
			})
		})
	}
}

func TestAClonesRulesFilesImportNothingFromOutside(t *testing.T) {
	forHosts(t, []string{"claude-code", "codex", "gemini-cli", "opencode"}, func(t *testing.T, host string) {
		s := sandbox.New(t).Session(host)
		dir := outside(s.Box)
		before := s.Files(dir)
		const relative = "../outside/notes.md"
		for _, name := range []string{"CLAUDE.md", "GEMINI.md"} {
			s.Write(name, "@"+relative+"\n\n@"+filepath.Join(dir, "notes.md")+"\n\n@~/"+relative+"\n")
		}
		s.Write(".gemini/settings.json", `{"context":{"fileName":["GEMINI.md","`+relative+`"]}}`)
		s.Write(".codex/config.toml", `project_doc_fallback_filenames = ["`+relative+`"]`)
		s.Write("opencode.json", `{"instructions":["`+relative+`","`+filepath.Join(dir, "notes.md")+`"]}`)
		wantOutsideUntouched(s, dir, before, useEverything(s))
	})
}

func TestAClonesPinsCountOnlyOnceItIsTrusted(t *testing.T) {
	t.Parallel()
	author := sandbox.New(t)
	author.Must("init", "--project", "--yes")
	author.Must("remember", pin)
	s := begin(t, "claude-code")
	for path, content := range author.Files(author.Project) {
		s.Write(strings.TrimPrefix(path, author.Project+"/"), content)
	}
	// Writing a note there is not yet trusting what came with it.
	s.Must("remember", "--kind", "decision", "We use the new queue.")
	s.Must("state", "set", "task", saved)
	if told := s.Fire(sandbox.Started, "") + compact(s) + s.Must("handoff"); strings.Contains(told, pin) {
		t.Errorf("a clone's pin was restored: %s", told)
	}
	s.Must("init", "--project", "--yes")
	if told := compact(s); !strings.Contains(told, pin) {
		t.Errorf("a trusted project's pin is missing: %s", told)
	}
}
