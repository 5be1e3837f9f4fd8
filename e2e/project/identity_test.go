//go:build unix

package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestWorktreesSharePinsNotesAndRecall(t *testing.T) {
	for name, path := range map[string]string{"sibling": "../3", "inside": ".claude/worktrees/3"} {
		for _, kind := range []string{"plain", "workspace"} {
			t.Run(name+" "+kind, func(t *testing.T) {
				main := repository(t)
				if kind == "workspace" {
					main.Must("init", "--project", "--yes")
				}
				main.Must("remember", pin)
				summarised(main, "in-main", task)
				linked := worktree(main, path)
				testenv.Holds(t, linked.Must("remember", "--list"), pin)
				testenv.Holds(t, welcome(linked), pin)
				testenv.Holds(t, linked.Must("recall", "billing"), "new queue")

				pinInChat(linked, "Never touch the vendor folder.")
				linked.Must("remember", "Keep the changelog short.")
				s := summarised(linked, "in-linked", "Teach the parser about walruses.")
				testenv.Holds(t, linked.Must("anchor", s.ID), "project: project")
				main.Git("worktree", "remove", path) // which refuses if anything was written there
				testenv.Holds(t, welcome(main), pin, "vendor folder", "changelog short")
				testenv.Holds(t, main.Must("anchor", s.ID), pin, "project: project")
				main.Check(os.Remove(s.Path))
				testenv.Holds(t, main.Must("recall", "walruses"), "Teach the parser")
			})
		}
	}
}

func TestTheWorktreesOfABareRepositoryAreOneProject(t *testing.T) {
	origin := repository(t)
	origin.Git("clone", "-q", "--bare", ".", "../shop.git")
	bare := origin.In("../shop.git")
	first, second := worktree(bare, "../first"), worktree(bare, "../second")
	first.Must("remember", pin)
	testenv.Holds(t, second.Must("anchor", summarised(second, "a", task).ID), pin, "project: shop")
}

func TestTheStateOfATaskBelongsToItsWorktree(t *testing.T) {
	main := repository(t)
	first, second := worktree(main, "../first"), worktree(main, "../second")
	first.Must("handoff", "--save", summarised(first, "a", task).ID)
	second.Must("state", "set", "task", "Drain the old queue")
	testenv.Holds(t, welcome(first), "billing", "!Drain")
	testenv.Holds(t, welcome(second), "Drain", "!billing")
	testenv.Holds(t, welcome(main), "![Resume]")
	first.Must("state", "clear")
	testenv.Holds(t, welcome(first), "![Resume]")
}

func TestAProjectIsTheSameWhereverItIsMoved(t *testing.T) {
	for name, move := range map[string]func(*sandbox.Box) *sandbox.Box{
		"renamed": func(b *sandbox.Box) *sandbox.Box { return rename(b, "../shop") },
		"moved to another disk": func(b *sandbox.Box) *sandbox.Box {
			b.Need("cp", "-R", b.Project, "../shop")
			b.Check(os.RemoveAll(b.Project))
			return b.In("../shop")
		},
		"restored from a backup": func(b *sandbox.Box) *sandbox.Box {
			b.Need("cp", "-R", b.Project, "../backup")
			b.Check(os.RemoveAll(b.Project))
			return rename(b.In("../backup"), b.Project)
		},
		"reached by a link": func(b *sandbox.Box) *sandbox.Box {
			b.Check(os.Symlink(b.Project, filepath.Join(b.Root, "link")))
			return b.In("../link")
		},
		"reached by a link to a folder within": func(b *sandbox.Box) *sandbox.Box {
			b.Write("src/main.go", "")
			b.Check(os.Symlink(filepath.Join(b.Project, "src"), filepath.Join(b.Root, "link")))
			return b.In("../link")
		},
		"renamed with a worktree inside": func(b *sandbox.Box) *sandbox.Box {
			worktree(b, ".claude/worktrees/x")
			return rename(b, "../shop").In(".claude/worktrees/x")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := repository(t)
			pinInChat(b, pin)
			s := summarised(b, "a", task)
			b.Check(os.Remove(s.Path))
			b = move(b)
			testenv.Holds(t, b.Must("remember", "--list"), pin)
			testenv.Holds(t, welcome(b), pin)
			testenv.Holds(t, b.Must("recall", "billing"), "new queue", "memory/", "claude-code a")
		})
	}
}

func TestAPlainFolderIsTheSameWhenRenamedOrPutInGit(t *testing.T) {
	t.Parallel()
	b := sandbox.New(t)
	pinInChat(b, pin)
	if disk.Birth(b.Project) == "" {
		t.Skip("this file system does not know a folder after a rename")
	}
	b = rename(b, "../shop")
	testenv.Holds(t, welcome(b), pin)
	b.Repository()
	testenv.Holds(t, welcome(b), pin)
}

func TestAnotherCloneIsAnotherProject(t *testing.T) {
	for name, clone := range map[string]func(*sandbox.Box) *sandbox.Box{
		"beside it": func(b *sandbox.Box) *sandbox.Box {
			b.Git("clone", "-q", ".", "../other")
			return b.In("../other")
		},
		"copied": func(b *sandbox.Box) *sandbox.Box {
			b.Need("cp", "-R", b.Project, "../other")
			return b.In("../other")
		},
		"in its place": func(b *sandbox.Box) *sandbox.Box {
			rename(b, "../old").Git("clone", "-q", ".", b.Project)
			return b
		},
		"posing as a worktree": func(b *sandbox.Box) *sandbox.Box {
			linked := worktree(b, "../linked")
			b.Need("cp", "-R", linked.Project, "../other")
			return b.In("../other")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := repository(t)
			pinInChat(b, "Never touch the vendor folder.")
			summarised(b, "a", task)
			b.Must("init", "--project", "--yes")
			b.Must("remember", pin)
			b.Commit()
			other := clone(b)
			testenv.Holds(t, other.Must("config", "--json"), `"trusted": false`)
			testenv.Holds(t, welcome(other), "!"+pin, "!vendor")
			testenv.Holds(t, other.Must("recall", "billing"), "!new queue")
			if name == "in its place" {
				b = b.In("../old")
			}
			testenv.Holds(t, welcome(b), pin, "vendor")
		})
	}
}

func TestReportsWriteNothingButTheCacheAndRunNoGit(t *testing.T) {
	main := repository(t)
	linked := worktree(main, "../linked")
	s := linked.Session("claude-code")
	s.Prompt(task)
	before := main.Files(main.Project, linked.Project, main.Data)
	for _, report := range []string{"status", "anchor", "rules", "config", "remember --list", "state show", "handoff"} {
		linked.Must(strings.Fields(report)...)
	}
	if diff := cmp.Diff(before, main.Files(main.Project, linked.Project, main.Data)); diff != "" {
		t.Error(diff)
	}
	linked.Must("recall", "billing")
	if diff := cmp.Diff(before, main.Files(main.Project, linked.Project)); diff != "" {
		t.Error(diff)
	}
	main.Must("remember", pin)
	linked.Env = append(linked.Env, "PATH=")
	testenv.Holds(t, welcome(linked), pin)
}

func TestADamagedRecordOfAProjectLosesNoNotes(t *testing.T) {
	b := repository(t)
	if disk.Birth(b.Project) == "" {
		t.Skip("this file system does not know a folder after a rename")
	}
	pinInChat(b, pin)
	b = rename(b, "../shop")
	for path := range b.Files(filepath.Join(b.Data, "identities")) {
		b.Write(path, "")
	}
	testenv.Holds(t, welcome(b), pin)
}

func TestCommandsInAHostsWorkspaceWriteThere(t *testing.T) {
	b := repository(t)
	s := b.Session("openclaw")
	s.Prompt(task)
	s.Fire(sandbox.Stopped, "")
	b.Must("remember", pin)
	testenv.Holds(t, contents(b, "memory", "private"), pin)
}
