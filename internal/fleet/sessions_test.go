package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func (r *rig) finds(q fleet.Query, want ...string) {
	r.t.Helper()
	sessions, problems := fleet.Sessions(r.t.Context(), r.engine, q, nil)
	var got []string
	for _, s := range sessions {
		got = append(got, s.Goal)
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" || len(problems) > 0 {
		r.t.Errorf("problems %v; goals (-want +got):\n%s", problems, diff)
	}
}

func TestSessionsAreReadOnlyWhenTheyChange(t *testing.T) {
	r := newRig(t, false)
	cart := r.Claude("cart", "shop").Prompt("Fix the cart's total.").Reply(20_000)
	cart.Subagent("helper").Prompt("Look around the cart.").Reply(5000)
	post := r.Claude("post", "blog").Prompt("Write a post about ferries.").Reply(30_000)
	shop := fleet.Query{Project: r.engine.Projects.At(filepath.Join(r.home, "shop"))}
	r.finds(shop, "Fix the cart's total.")
	if read, _ := filepath.Glob(r.engine.Store.Path(storage.Snapshots, "*.state")); len(read) != 1 {
		t.Errorf("one session was asked for, and these were read in full: %v", read)
	}
	r.finds(fleet.Query{}, "Fix the cart's total.", "Write a post about ferries.")

	testenv.Check(t, os.RemoveAll(r.engine.Store.Path(storage.Snapshots)))
	before := r.reads.Load()
	r.finds(fleet.Query{Words: "FERRIES blog"}, "Write a post about ferries.")
	if reads := r.reads.Load() - before; reads > 0 {
		t.Errorf("nothing had changed, and there were %d reads", reads)
	}
	cart.Prompt("New task: add gift cards to the till.").Reply(21_000)
	r.finds(shop, "New task: add gift cards to the till.")

	testenv.Check(t, os.Remove(post.Path))
	r.finds(fleet.Query{Words: "ferries"})
	catalog := r.engine.Store.Document(storage.Catalog, "sessions").Path
	if kept, err := os.ReadFile(catalog); err != nil || strings.Contains(string(kept), "ferries") {
		t.Errorf("a deleted session's words were kept (%v): %s", err, kept)
	}
	hosttest.Put(t, catalog, []byte(`{"version":1,"value":{"torn":`))
	r.finds(shop, "New task: add gift cards to the till.")
}

func TestSessionsSpanWorktrees(t *testing.T) {
	r := newRig(t, false)
	r.Claude("cart", "shop").Prompt("Fix the cart's total.").Reply(20_000)
	r.Claude("till", "shop-till").Prompt("Fix the till's drawer.").Reply(20_000)
	r.Claude("post", "blog").Prompt("Write a post about ferries.").Reply(30_000)
	admin := filepath.Join(r.home, "shop", ".git", "worktrees", "shop-till")
	hosttest.Put(t, filepath.Join(r.home, "shop", ".git", "HEAD"), []byte("ref: refs/heads/main\n"))
	hosttest.Put(t, filepath.Join(admin, "commondir"), []byte("../..\n"))
	hosttest.Put(t, filepath.Join(admin, "gitdir"), []byte(filepath.Join(r.home, "shop-till", ".git")+"\n"))
	hosttest.Put(t, filepath.Join(r.home, "shop-till", ".git"), []byte("gitdir: "+admin+"\n"))
	for _, from := range []string{"shop", "shop-till"} {
		r.finds(fleet.Query{Project: r.engine.Projects.At(filepath.Join(r.home, from))}, "Fix the cart's total.", "Fix the till's drawer.")
	}
}

// BenchmarkSessions lists 1,000 sessions of 40 projects that have been read before, as a new process would.
func BenchmarkSessions(b *testing.B) {
	const sessions = 1000
	env := hosttest.Env(b)
	invented := fleettest.New(b, env.Home)
	for n := range sessions {
		request := fmt.Sprint("Make importer ", n, strings.Repeat(" stream its rows and keep their order", 6))
		invented.Claude(fmt.Sprint(n), fmt.Sprint("project", n%40)).Prompt(request).Climb(20_000, 40_000, 10).Prompt("Next task: " + request).Reply(41_000).Age(72 * time.Hour)
	}
	list := func() {
		if listed, problems := fleet.Sessions(b.Context(), engine.New(env, registry.All(env), env.Home), fleet.Query{}, nil); len(listed) != sessions {
			b.Fatal(len(listed), problems)
		}
	}
	list()
	for b.Loop() {
		list()
	}
}
