//go:build unix

// Package project_test checks that words stay with their project. None is lost, and none lands or lingers where it should not.
package project_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

const (
	task = "Move the billing service to the new queue."
	pin  = "Always ask before deploying."
)

// repository gives a box whose project is a repository with one commit.
func repository(t *testing.T) *sandbox.Box {
	t.Helper()
	t.Parallel()
	b := sandbox.New(t)
	b.Repository()
	return b
}

func worktree(b *sandbox.Box, path string) *sandbox.Box {
	b.T.Helper()
	b.Git("worktree", "add", "-q", path)
	return b.In(path)
}

func rename(b *sandbox.Box, to string) *sandbox.Box {
	b.T.Helper()
	moved := b.In(to)
	b.Check(os.Rename(b.Project, moved.Project))
	return moved
}

// summarised gives a session whose hooks have written a summary of its one prompt.
func summarised(b *sandbox.Box, id, prompt string) *sandbox.Session {
	b.T.Helper()
	s := b.SessionNamed("claude-code", id)
	s.Prompt(prompt)
	s.Reply("Understood.", 155_000)
	s.Fire(sandbox.Stopped, "")
	return s
}

// welcome is what a fresh session is told.
func welcome(b *sandbox.Box) string {
	b.T.Helper()
	return b.SessionNamed("claude-code", "fresh-"+rand.Text()).Fire(sandbox.Started, "")
}

func pinInChat(b *sandbox.Box, rule string) {
	b.T.Helper()
	s := b.SessionNamed("claude-code", "pinning-"+filepath.Base(b.Project))
	s.Prompt("hello")
	testenv.Holds(b.T, s.Fire(sandbox.Prompted, "pin: "+rule), "Pinned")
}

func contents(b *sandbox.Box, dirs ...string) string {
	var all strings.Builder
	for path, content := range b.Files(dirs...) {
		all.WriteString("\n" + path + ":\n" + content)
	}
	return all.String()
}

func wantClean(b *sandbox.Box) {
	b.T.Helper()
	if changes := b.Git("status", "--porcelain", "--ignored"); changes != "" || b.Faults() != "" {
		b.T.Errorf("the repository has changed:\n%s\nfaults: %s", changes, b.Faults())
	}
}
