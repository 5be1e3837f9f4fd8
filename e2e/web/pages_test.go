package web_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/ui/web/webtest"
)

func TestGrowingTranscriptMovesThePage(t *testing.T) {
	r := rig.New(t)
	server, b := visit(r)
	b.see("No sessions yet")
	b.eval("window.sameLoad = true")
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Move the invoices to the new queue").Say("Starting.", 40_000)
	b.see("40K of 200K")
	s.Ask("Go on").Say("Going.", 156_000)
	b.see("156K of 200K")
	b.see("1 session needs attention")
	b.until("window.sameLoad")

	b.open(server.url+"/session/claude-code/"+s.ID, "156,000 of 200,000")
	b.eval("window.sameLoad = true")
	b.click(".draft summary")
	b.click(".columns details[open] summary")
	s.Compact("Invoices are being moved.").Ask("And now the receipts").Use("Read", "receipts.go", 2000).Say("Done.", 31_000)
	b.see("31,000 of 200,000")
	b.until("window.sameLoad && document.querySelector('.plot .line').points.length == 4 && document.querySelector('.plot .compaction')")
	if open := b.eval("[...document.querySelectorAll('details[open] h2, .columns details[open] summary')].map(name => name.innerText).join()"); open != "Handoff" {
		t.Errorf("an update changed which sections are open: %q", open)
	}
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `<script>window.ran=1</script><img src=x onerror=window.ran=1>`
	r := rig.New(t)
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Explain "+markup+" in the kiosk page").Use("Bash", "echo '"+markup+"'", 900).Say(markup, 30_000)
	server, b := visit(r)
	for _, page := range []string{"/", "/session/claude-code/" + s.ID, "/recall?q=kiosk+(script"} {
		b.open(server.url+page, markup)
		if b.eval("window.ran || document.querySelector('main script, main img') != null") != false {
			t.Errorf("%s took a prompt for markup", page)
		}
	}
}

func TestKeyboardAlone(t *testing.T) {
	r := rig.New(t)
	webtest.New(t, r.Home, r.Project, 1).Ask("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	s := webtest.New(t, r.Home, r.Project, 2).Ask("Repaint the harbour wall").Say("Which colour?", 20_000).Ask("Ochre").Say("Painted.", 25_000)
	webtest.New(t, r.Home, r.Project, 3).Ask("Dredge the old channel").Say("Dredged.", 25_000).Age(72 * time.Hour)
	server, b := visit(r)

	b.open(server.url, "Repaint")
	b.eval("document.querySelector('button.more').click()")
	b.see("Dredge the old channel")
	b.press("jj")
	s.Ask("Again").Say("Repainted.", 120_000)
	b.until("document.querySelector('.who a').innerText.startsWith('Repaint') && document.activeElement == document.querySelector('.who a')")
	b.press(kb.Enter)
	b.see("120,000 tokens · request 3")
	b.eval("document.querySelector('.plot').focus()")
	b.press(kb.ArrowLeft)
	b.see("25,000 tokens · request 2")

	b.open(server.url, "Repaint")
	b.press("/" + kb.Backspace + "lamp") // chromedp types the slash even though the page has taken the key
	b.until("document.querySelectorAll('.who a').length == 1 && document.querySelector('.who a').innerText.endsWith('lamp')")

	b.open(server.url+"/recall", "Search what was said")
	b.press("ochre" + kb.Enter)
	b.see("The best")
	b.press("j" + kb.Enter)
	b.see("Which colour?")
}

func TestSubagentsSitUnderTheirParent(t *testing.T) {
	r := rig.New(t)
	webtest.New(t, r.Home, r.Project, 1).Ask("Alone").Say("Done.", 90_000)
	parent := webtest.New(t, r.Home, r.Project, 2).Ask("Parent").Say("Done.", 20_000)
	parent.Spawn("a1").Ask("Struggling").Say("Done.", 180_000)
	finished := parent.Spawn("a2")
	finished.Clock = time.Now().Add(-time.Hour)
	finished.Ask("Finished").Say("Done.", 30_000)
	server, b := visit(r)
	const rows = "[...document.querySelectorAll('.who a')].map(link => link.innerText).join()"
	b.open(server.url, "1 idle sub-agent")
	b.until(rows + " == 'Parent,agent-a1,Alone'")
	b.eval("document.querySelector('.fold button').click()")
	b.until(rows + " == 'Parent,agent-a1,agent-a2,Alone'")
}

func TestLossesAreSaid(t *testing.T) {
	r := rig.New(t)
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	r.Write(r.InHome(".local/share/opencode/opencode.db"), "SQLite format 3\x00"+strings.Repeat("torn", 2000))
	server, b := visit(r)
	b.failuresExpected = true
	b.open(server.url, "1 file could not be read")
	b.see("90K of 200K")
	b.open(server.url+"/session/claude-code/"+s.ID, "90,000")
	check(t, os.Remove(s.Path))
	b.see("No such session")
	if text := b.eval("document.querySelector('main').innerText + document.getElementById('link').innerText").(string); strings.Contains(text, "Not live") || strings.Contains(text, "Reading") || strings.Count(text, "No such") != 1 {
		t.Errorf("want one message, got %q", text)
	}
	b.open(server.url+"/sesion/1", "No such page")
	b.click(".welcome a")
	b.see("could not be read")
}

func TestCopyCoversNoText(t *testing.T) {
	r := rig.New(t)
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Tune the lighthouse lamp. Never touch the lens.").Say("Tuned.", 90_000)
	server, b := visit(r)
	b.phone("light")
	b.open(server.url+"/session/claude-code/"+s.ID, "Anchor")
	b.click(".draft:last-of-type summary")
	b.see("[State Anchor]")
	b.until("document.querySelector('.draft[open] .copy').getBoundingClientRect().bottom <= document.querySelector('.draft[open] pre').getBoundingClientRect().top")
}

func TestBackKeepsThePlaceInRecall(t *testing.T) {
	r := rig.New(t)
	for n, buoy := range strings.Fields("red green north south bell whistle spar can nun mooring wreck race") {
		webtest.New(t, r.Home, r.Project, n).Ask(fmt.Sprintf("Inspect the %s buoy at berth %d", buoy, n)).Say("The "+buoy+" one is seaworthy.", 30_000)
	}
	server, b := visit(r)
	b.open(server.url+"/recall?q=buoy", "The best")
	b.click(".hits > li:nth-child(10) summary")
	b.until("document.querySelector('.around .found')")
	b.eval("document.querySelector('.hits > li:nth-child(10)').scrollIntoView()")
	place := b.eval("scrollY")
	b.click(".hits > li:nth-child(10) header a")
	b.see("Context over time")
	b.eval("history.back()")
	b.until(fmt.Sprintf("document.querySelector('.hits > li:nth-child(10) [open] .found') && scrollY > 0 && scrollY == %v", place))
}
