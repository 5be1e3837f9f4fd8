//go:build unix

package web_test

import (
	"syscall"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestASuspendedServerIsNoticed(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	server, b := visit(r)
	b.failuresExpected = true
	b.phone("light")
	b.open(server.url+"/session/claude-code/"+s.ID, "90,000")
	b.eval("scrollTo(0, 600)")

	testenv.Check(t, syscall.Kill(server.Pid(), syscall.SIGSTOP))
	b.see("Not live")
	b.see("is not answering")
	b.see("90,000")
	b.until("scrollY >= 600 && document.getElementById('trouble').getBoundingClientRect().top >= 0")
	testenv.Check(t, syscall.Kill(server.Pid(), syscall.SIGCONT))
	b.until("!" + shows("is not answering") + " && " + shows("Live"))
}

func TestRecallOutlastsARestart(t *testing.T) {
	r := rig.New(t)
	fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned to amber.", 90_000)
	server, b := visit(r)
	b.failuresExpected = true
	b.open(server.url+"/recall?q=lighthouse", "The best")
	b.until("!" + shows("Live"))

	server.Kill()
	b.eval("import('/static/recall.js').then(page => (view.replaceChildren(), page.showRecall(view))), 0") // a search, begun as the server goes
	b.see("is not answering")
	b.see("Searching")
	serve(r, "--listen", server.listensOn())
	b.see("The best")
	b.until("!" + shows("is not answering"))
}
