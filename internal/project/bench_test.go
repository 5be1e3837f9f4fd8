package project_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// BenchmarkFindingAProject does what every hook does, in a linked worktree.
func BenchmarkFindingAProject(b *testing.B) {
	env := hosttest.Env(b)
	git, linked := filepath.Join(env.Home, "code/shop/.git"), filepath.Join(env.Home, "code/feature")
	for path, content := range map[string]string{
		git + "/HEAD": "ref: refs/heads/main", git + "/worktrees/feature/commondir": "../..",
		git + "/worktrees/feature/gitdir": linked + "/.git", linked + "/.git": "gitdir: " + git + "/worktrees/feature",
	} {
		hosttest.Put(b, path, []byte(content))
	}
	store := storage.Store{Data: b.TempDir(), Cache: b.TempDir()}
	find := func() {
		p := (&project.Registry{Env: env, Store: store, Now: time.Now}).At(linked)
		if err := p.Settle(b.Context()); err != nil || p.Name != "shop" {
			b.Fatal(p.Name, err)
		}
	}
	find()
	for b.Loop() {
		find()
	}
}
