// Package top_test runs the commands that watch many sessions, in a real terminal where they need one.
package top_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTopInATerminal(t *testing.T) {
	r := rig.New(t)
	r.Timeout = 30 * time.Second
	fleet := fleettest.New(t, r.Home)
	term := r.Terminal("ctxkeel top; echo exit $?")
	term.Resize(80, 24)
	term.Await("No session was active in the last day")

	// Were this obeyed, it would set the terminal's title and clear its screen.
	const escapes = "\x1b]2;taken\a\x1b[2J"
	shop := fleet.Claude("shop", "shop").Prompt("Fix the "+escapes+"cart total.").Climb(20_000, 60_000, 8)
	fleet.Discord("help").Turn("Hello", 125_000)
	term.Await("2 sessions · 1 warning")
	shop.Run(176_000, "cat "+escapes+"log", "a long log")
	term.Await("1 critical")
	if rows := strings.Split(term.Screen(), "\n"); !strings.HasPrefix(rows[2], "▸shop "+shop.ID[:6]) || !strings.Contains(rows[3], "discord") {
		t.Fatal("the worst session is not first")
	}

	term.Press("Enter")
	term.Await("By kind")
	term.Press("Tab")
	term.Await("cart total.")
	if title := term.Title(); strings.Contains(title, "taken") {
		t.Errorf("a session's text set the title to %q", title)
	}

	term.Press("c")
	term.Await("Write the summary?")
	term.Press("y")
	term.Await("Wrote the critical summary")
	term.Press("Enter", "Tab")
	term.Await("176K")

	term.Resize(170, 40)
	term.Await("TOKENS")
	testenv.Check(t, os.RemoveAll(filepath.Dir(shop.Path)))
	term.Await("1 session · 1 warning")

	term.Press("q")
	term.Await("exit 0")
	if screen := term.Screen(); strings.Contains(screen, "CONTEXT") || !strings.HasPrefix(screen, "Wrote the critical summary to ") {
		t.Error("the screen was not given back, with the result on it")
	}
}

func TestTopWithoutATerminalPointsToStatus(t *testing.T) {
	r := rig.New(t)
	if got := r.Run(r.Bin, "top"); got.Code != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, "ctxkeel status") {
		t.Errorf("got %+v", got)
	}
}
