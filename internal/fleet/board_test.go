package fleet_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// counted tells a rig how often a host's records are opened.
type counted struct {
	host.Adapter
	rig *rig
}

func (c counted) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	c.rig.lists.Add(1)
	if _, again := c.rig.listed.LoadOrStore(c.Info().Name+path, true); again && c.rig.relisted != nil {
		c.rig.relisted()
	}
	return c.Adapter.Sessions(ctx, path)
}

func (c counted) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	c.rig.reads.Add(1)
	return c.Adapter.Read(ctx, ref, cur, emit)
}

type rig struct {
	*fleet.Board
	*fleettest.Fleet
	t      *testing.T
	home   string
	engine *engine.Engine

	lists, reads atomic.Int64
	listed       sync.Map
	relisted     func()
}

func newRig(t *testing.T, all bool) *rig {
	t.Parallel()
	env := hosttest.Env(t)
	r := &rig{t: t, home: env.Home, Fleet: fleettest.New(t, env.Home)}
	adapters := registry.All(env)
	for i, adapter := range adapters {
		adapters[i] = counted{adapter, r}
	}
	r.engine = engine.New(env, adapters, env.Home)
	r.Board = fleet.NewBoard(r.engine, all)
	return r
}

// start returns once the board has begun its second listing, by when it is listening for changes.
func (r *rig) start() {
	listening := make(chan struct{})
	r.relisted = sync.OnceFunc(func() { close(listening) })
	var running sync.WaitGroup
	running.Go(func() { r.Run(r.t.Context()) })
	r.t.Cleanup(running.Wait)
	<-listening
}

// shows waits for the board to hold these measured tokens, and no other sessions. It gives up well before a sweep would hide a missed event.
func (r *rig) shows(want ...int) {
	r.t.Helper()
	for giveUp := time.After(30 * time.Second); ; {
		changed := r.Changed()
		reports, problems := r.Snapshot()
		var got []int
		for _, report := range reports {
			got = append(got, engine.Or(report.Context.Measured))
		}
		if slices.Sort(got); slices.Equal(got, want) {
			return
		}
		select {
		case <-changed:
		case <-giveUp:
			r.t.Fatalf("the board shows %v and %v, want %v", got, problems, want)
		}
	}
}

func TestTheBoardFollowsSessions(t *testing.T) {
	for name, polls := range map[string]bool{"by events": false, "by polling": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			if r.Polls = polls; polls {
				r.Beat /= 10
			}
			r.start()
			r.shows()

			first := r.Claude("first", "shop").Prompt("Fix the cart.").Reply(20_000)
			r.shows(20_000)
			first.Reply(21_000)
			r.shows(21_000)
			other := r.Claude("other", "blog").Prompt("Write a post.").Reply(30_000)
			first.Subagent("helper").Prompt("Look around.").Reply(5000)
			r.shows(5000, 21_000, 30_000)
			channel := r.Discord("help").Turn("Hello", 40_000)
			r.shows(5000, 21_000, 30_000, 40_000)
			channel.Turn("Again", 41_000)
			r.shows(5000, 21_000, 30_000, 41_000)

			testenv.Check(t, os.Remove(first.Path))
			r.shows(5000, 30_000, 41_000)
			testenv.Check(t, os.Rename(filepath.Dir(other.Path), filepath.Join(t.TempDir(), "away")))
			r.shows(5000, 41_000)
		})
	}
}

func TestTheBoardReadsOnlyWhatChanged(t *testing.T) {
	r := newRig(t, false)
	busy := r.Claude("busy", "shop").Prompt("Fix the cart.").Reply(20_000)
	r.Claude("still", "shop").Prompt("Fix the till.").Reply(10_000)
	r.Discord("help").Turn("Hello", 40_000)
	r.start()
	for tokens := 19_997; tokens <= 20_000; tokens++ { // each takes a beat, and the first few also look at the database again
		busy.Reply(tokens)
		r.shows(10_000, tokens, 40_000)
	}
	before, _ := r.Snapshot()
	lists, reads := r.lists.Load(), r.reads.Load()

	const writes = 50
	busy.Climb(20_000, 70_000, writes)
	r.shows(10_000, 40_000, 70_000)
	if lists, reads = r.lists.Load()-lists, r.reads.Load()-reads; lists > 0 || reads > writes/5 {
		t.Errorf("%d writes to one file cost %d listings and %d reads", writes, lists, reads)
	}
	after, _ := r.Snapshot()
	if kept := slices.DeleteFunc(slices.Clone(after), func(r *engine.Report) bool { return !slices.Contains(before, r) }); len(kept) != 2 {
		t.Errorf("%d reports were kept, want 2", len(kept))
	}
	if history := r.History(after[0].Ref); len(history) != 32 || !cmp.Equal(history[28:31], []int{68_000, 69_000, 70_000}) {
		t.Errorf("the history is %v", history)
	}
}

func TestAnOldSessionShowsOnceItIsResumed(t *testing.T) {
	r := newRig(t, false)
	old := r.Claude("old", "shop").Prompt("Fix the cart.").Reply(20_000).Age(48 * time.Hour)
	r.start()
	r.shows()
	old.Reply(22_000)
	r.shows(22_000)
}

func TestABrokenStoreDoesNotDisturbTheBoard(t *testing.T) {
	r := newRig(t, true)
	r.Claude("old", "shop").Prompt("Fix the cart.").Reply(20_000).Age(48 * time.Hour)
	hosttest.Put(t, filepath.Join(r.home, ".local", "share", "opencode", "opencode.db"), []byte("SQLite format 3\x00 and no more"))
	r.start()
	r.shows(20_000)
	if _, problems := r.Snapshot(); len(problems) != 1 || problems[0].Host != "opencode" {
		t.Errorf("the problems are %v", problems)
	}
}
