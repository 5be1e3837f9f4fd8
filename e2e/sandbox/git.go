//go:build unix

package sandbox

import (
	"path/filepath"
	"slices"
)

// In gives the same machine with another folder as the project. A relative path starts at the present one.
func (b *Box) In(dir string) *Box {
	other := *b
	other.Project = b.abs(dir)
	other.Env = append(slices.Clone(b.Env), "PWD="+other.Project)
	return &other
}

// Repository makes the project a repository, and commits what is in it. Without git, the test is skipped.
func (b *Box) Repository() {
	b.T.Helper()
	b.Write(filepath.Join(b.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	b.Need("git", "init", "-q")
	b.Commit()
}

// Commit commits all that is in the project.
func (b *Box) Commit() {
	b.T.Helper()
	b.Git("add", "-A")
	b.Git("commit", "-q", "--allow-empty", "-m", "Work")
}

// Git runs a git command that has to succeed, and gives what it printed.
func (b *Box) Git(args ...string) string {
	b.T.Helper()
	result := b.Exec(nil, nil, append([]string{Program("git")}, args...)...)
	if result.Code != 0 {
		b.T.Fatalf("git %q: %s", args, result.Stderr)
	}
	return result.Stdout
}
