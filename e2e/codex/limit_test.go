package codex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestTheLimitOfAProfileOrProjectIsFollowed(t *testing.T) {
	testenv.BeforeRelease(t)
	r, h := scenario.Guarded(t, direct, "")
	h.Resume("") // the user trusts the hooks
	h.Close()
	limit := func(path string, tokens int) {
		r.Write(path, fmt.Sprintf("model_auto_compact_token_limit = %d\n", tokens))
	}
	run := func(point int) {
		t.Helper()
		step := func(tokens int) mock.Reply { return mock.Use("exec_command", object{"cmd": "true"}).At(tokens) }
		h.Model().Queue(step(point-3000), step(point+1000))
		var out string
		log := h.Model().During(func() { out = r.Must("codex", "exec", "--json", "--skip-git-repo-check", "--profile", "tight", "go") })
		_, id, _ := strings.Cut(out, `"thread_id":"`)
		id, _, _ = strings.Cut(id, `"`)
		if got := r.Status(id).Context.CompactsAt; got != point || len(log.Of(mock.Summary)) != 1 || log[2].Kind != mock.Summary {
			t.Errorf("compacts_at = %d, want %d, after:\n%v", got, point, log)
		}
	}
	limit(r.InHome(".codex/tight.config.toml"), 90_000)
	run(90_000)
	limit(".codex/config.toml", 120_000)
	run(120_000)
}
