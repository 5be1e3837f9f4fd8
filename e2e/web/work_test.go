package web_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
)

func TestASessionShowsItsWork(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp. Never touch the lens.").Use("Read", "lamp.go", 900).Say("The lamp is tuned, and all 12 tests pass.", 30_000)
	s.Prompt("Now replace the foghorn's timer").Use("Read", "horn.go", 900).Say("I chose a quartz timer because it does not drift. Should the horn also sound at noon?", 40_000)
	server, b := visit(r)
	b.until(titles + ` == "Now replace the foghorn's timer"`)
	b.open(server.url+"/session/claude-code/"+s.ID, "The work")
	for heading, text := range map[string]string{
		"Goal": "foghorn's timer", "Open": "sound at noon?", "Decisions": "quartz timer", "Instructions": "Never touch the lens", "Resume": "claude --resume " + s.ID,
	} {
		b.until(fmt.Sprintf("[...document.querySelectorAll('.work')].some(part => part.innerText.startsWith(%q) && part.innerText.includes(%q))", heading, text))
	}
}

func TestTheReportFollowsItsPeriod(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1)
	s.Clock = time.Now().Add(-72 * time.Hour)
	s.Prompt("Tune the lighthouse lamp").Use("Read", "manual.txt", 30_000).Say("Tuned.", 50_000).Age(72 * time.Hour)
	_, b := visit(r)
	b.click(`nav a[href="/report"]`)
	b.see("1 session filled 1 context")
	b.see("manual.txt")
	b.click(`.periods a[href="?since=1d"]`)
	b.see("No session has made a request in the last day")
}
