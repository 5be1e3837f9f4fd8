package codex

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestTheLimitComesFromEveryLayer(t *testing.T) {
	a, top := New(hosttest.Env(t)), t.TempDir()
	put := func(path string, limit int, rest string) {
		hosttest.Put(t, path, fmt.Appendf(nil, "model_auto_compact_token_limit = %d\n%s", limit, rest))
	}
	put(a.path(settingsFile), 200_000, fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'", filepath.Join(top, "mine")))
	put(a.path("tight.config.toml"), 90_000, "")
	put(a.path("loose.config.toml"), 900_000, "")
	put(a.path("huge.config.toml"), 800_000, "model_context_window = 1000000")
	for dir, limit := range map[string]int{"mine": 150_000, "mine/api": 120_000, "cloned": 10, "tree": 130_000} {
		put(filepath.Join(top, dir, ".codex", settingsFile), limit, "")
	}
	hosttest.Put(t, filepath.Join(top, "mine/.git/HEAD"), nil)
	hosttest.Put(t, filepath.Join(top, "tree/.git"), []byte("gitdir: "+filepath.ToSlash(top)+"/mine/.git/worktrees/tree\n"))

	for dir, want := range map[string]int{"other": 200_000, "cloned": 200_000, "mine/web": 150_000, "mine/api/v1": 120_000, "tree": 130_000} {
		testenv.Same(t, dir, a.limitsFor(filepath.Join(top, dir), "").CompactLimit, want)
	}
	for line, want := range map[string]int{
		"exec hello": 0, "-p tight": 90_000, "exec --profile=loose": 244_800, "--profile huge": 800_000, "-p missing": 0,
		"-p tight -c model_auto_compact_token_limit=70000": 70_000, "-c model=o3": 0,
	} {
		testenv.Same(t, line, a.launchedPoint(top, strings.Fields(line)), want)
	}
	testenv.Same(t, "a project outranks a profile", a.launchedPoint(filepath.Join(top, "mine"), []string{"-p", "tight"}), 0)
}
