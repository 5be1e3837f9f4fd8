package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// marketplace copies what the host takes from the repository.
func marketplace(t *testing.T, r *rig.Rig) string {
	t.Helper()
	dir := r.InHome("market place")
	for _, part := range []string{".claude-plugin", "plugin"} {
		testenv.Check(t, os.CopyFS(filepath.Join(dir, part), os.DirFS(filepath.Join(testenv.Root(t), part))))
	}
	return dir
}

func withPlugin(t *testing.T) (*rig.Rig, *claude.Host) {
	t.Helper()
	r := newRig(t)
	h := claude.New(r)
	r.Must("claude", "plugin", "marketplace", "add", marketplace(t, r))
	r.Must("claude", "plugin", "install", "ctxkeel@ctxkeel")
	return r, h
}

func TestPluginIsValid(t *testing.T) {
	r := newRig(t)
	claude.New(r)
	dir := marketplace(t, r)
	for _, target := range []string{dir, filepath.Join(dir, "plugin")} {
		if out := r.Must("claude", "plugin", "validate", target); !strings.HasSuffix(strings.TrimSpace(out), "Validation passed") {
			t.Errorf("validate %s:\n%s", target, out)
		}
	}
}

func TestPluginAloneProtects(t *testing.T) {
	r, h := withPlugin(t)
	r.Ctxkeel("doctor")
	tell(h)
	turn := h.Ask("which tools are there?")
	for _, want := range []string{"mcp__plugin_ctxkeel_ctxkeel__session_state_read", "ctxkeel:ctxkeel"} {
		if !strings.Contains(turn.Output, want) {
			t.Errorf("the host did not load %s", want)
		}
	}
	wantAnchor(t, h)
	h.Close()
	wantHealthy(r, "plugin")
}

func TestPluginDoesNotDoubleInit(t *testing.T) {
	r, h := withPlugin(t)
	h.Install()
	tell(h)
	wantAnchor(t, h)
	h.Close()
	wantHealthy(r, "init")

	// The plugin takes over again.
	r.Ctxkeel("uninstall", "--yes")
	h.Resume(h.Session)
	wantAnchor(t, h)
	wantHealthy(r, "plugin")
}

// The host still lists the MCP server as one that did not start.
func TestPluginHooksAreQuietWithoutTheBinary(t *testing.T) {
	r, h := withPlugin(t)
	testenv.Check(t, os.Remove(r.Bin))
	if turn := h.Ask(scenario.Task); turn.Failed {
		t.Fatalf("the turn failed: %s", turn.Result)
	}
	h.Close()
	transcripts := r.Snapshot(r.InHome(".claude/projects"))
	if len(transcripts) == 0 {
		t.Fatal("the host wrote no transcript")
	}
	for path, records := range transcripts {
		if strings.Contains(records, `"type":"hook_`) {
			t.Errorf("%s holds a hook's output or error", path)
		}
	}
}
