package worker

import (
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
)

func TestAScheduledRunKeepsToEachProfilesInterval(t *testing.T) {
	env := hosttest.Env(t)
	fleet := fleettest.New(t, env.Home)
	fleet.Discord("help").Turn("Hello", 20_000)
	fleet.Claude("shop", "shop").Prompt("Fix the cart.").Reply(20_000)
	m, start := engine.New(env, registry.All(env), env.Home), time.Now()
	for _, run := range []struct {
		after     time.Duration
		scheduled bool
		checked   int
	}{
		{55 * time.Second, true, 2}, // the first starts late
		{10 * time.Minute, true, 0},
		{20 * time.Minute, false, 2},
		{30 * time.Minute, true, 1},
		{time.Hour, true, 1},
		{90 * time.Minute, true, 1},
		{2 * time.Hour, true, 2},
	} {
		m.Now = func() time.Time { return start.Add(run.after) }
		round, err := WatchOnce(t.Context(), m, run.scheduled)
		if err != nil || round.Checked != run.checked || round.Skipped != 2-run.checked {
			t.Errorf("after %s: got %+v and %v, want %d checked", run.after, round, err, run.checked)
		}
	}
}
