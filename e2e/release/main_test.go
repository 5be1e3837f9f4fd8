// Package release_test installs ctxkeel in each way that a user can, away from
// the checkout. The deb and `go install` are made from the last commit.
package release_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("CTXKEEL_E2E") == "1" { // the tests build with no network
		if out, err := exec.Command("go", "mod", "download").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "go mod download: %v\n%s", err, out)
			os.Exit(1)
		}
	}
	rig.Main(m, claude.Package)
}

func newRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

// adopt makes the ctxkeel in dir the only one that the rig has.
func adopt(r *rig.Rig, dir string) {
	r.T.Helper()
	testenv.Check(r.T, os.RemoveAll(r.Bin))
	r.Bin = filepath.Join(dir, "ctxkeel")
	r.Env["PATH"] = dir + string(os.PathListSeparator) + r.Env["PATH"]
}

func tell(h *claude.Host) { scenario.Tell(h, scenario.Task, scenario.RuleA, scenario.RuleB) }

// wantAnchor has the host compact, and checks that the user's words come back, once.
func wantAnchor(t *testing.T, h *claude.Host) {
	t.Helper()
	request := scenario.PastCompaction(t, h)
	if n := strings.Count(request.Text, "[State Anchor]"); n != 1 {
		t.Errorf("the model got %d anchors", n)
	}
	scenario.Want(t, "the request after the compaction", request.Text, scenario.Task, scenario.RuleA, scenario.RuleB)
}

// wantHealthy checks that doctor finds no problem, and saw each hook fire.
func wantHealthy(r *rig.Rig, setUp string) {
	r.T.Helper()
	var report struct {
		Hosts []struct {
			SetUp string `json:"set_up"`
			Hooks []struct{ Event, Fired string }
		}
	}
	r.JSON(&report, "doctor", "claude-code")
	if got := report.Hosts[0].SetUp; got != setUp {
		r.T.Errorf("set up by %s, want %s", got, setUp)
	}
	for _, hook := range report.Hosts[0].Hooks {
		if hook.Fired == "" {
			r.T.Errorf("%s never fired", hook.Event)
		}
	}
}
