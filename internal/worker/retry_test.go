package worker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
	"github.com/ctxkeel/ctxkeel/internal/worker/alert"
)

func TestNoAlertIsPostedUntilRetryAfterIsOver(t *testing.T) {
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) == 1 {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	env, now := hosttest.Env(t), time.Now()
	e := engine.New(env, registry.All(env), env.Home)
	e.Now = func() time.Time { return now }
	e.Outbox.Now = e.Now
	hosttest.Put(t, e.Projects.SettingsPath(), fmt.Appendf(nil, "[[alerts]]\nkind = 'json'\nurl = %q\n", server.URL))
	job := outbox.Job{Project: e.Here().Key(), Alert: &outbox.Alert{Alert: alert.Alert{Text: "Full"}, Target: outbox.TargetKey(e.Here().Config.Alerts[0])}}

	for _, round := range []struct {
		after time.Duration
		posts int32
	}{{0, 1}, {time.Second, 1}, {9 * time.Minute, 1}, {time.Minute, 9}} {
		now = now.Add(round.after)
		for range 2 {
			testenv.Check(t, e.Outbox.Put(job))
		}
		if err := Drain(t.Context(), e); posts.Load() != round.posts {
			t.Errorf("after %s more: %d posts (%v), want %d", round.after, posts.Load(), err, round.posts)
		}
	}
}
