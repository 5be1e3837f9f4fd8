package web_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
)

func TestBareCommandSaysWhereTheUserLeftOff(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned.", 170_000).Age(72 * time.Hour)
	r.Terminal("ctxkeel").Await("claude --resume " + s.ID)
	if piped := r.Ctxkeel(); !strings.HasPrefix(piped, "No session was active") || strings.Contains(piped, "lighthouse") {
		t.Errorf("off a terminal it is status, and got %q", piped)
	}
}
