package web_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestGrowingTranscriptMovesThePage(t *testing.T) {
	r := rig.New(t)
	server, b := visit(r)
	b.see("No sessions yet")
	b.eval("window.sameLoad = true")
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Move the invoices to the new queue").Say("Starting.", 40_000)
	b.see("40K of 200K")
	s.Prompt("Go on").Say("Going.", 156_000)
	b.see("156K of 200K")
	b.see("1 session needs attention")
	b.until("window.sameLoad")

	b.open(server.url+"/session/claude-code/"+s.ID, "156,000 of 200,000")
	b.eval("window.sameLoad = true")
	b.click(".draft summary")
	b.click(".columns details[open] summary")
	s.Compact("Invoices are being moved.").Prompt("And now the receipts").Use("Read", "receipts.go", 2000).Say("Done.", 31_000)
	b.see("31,000 of 200,000")
	b.until("window.sameLoad && document.querySelector('.plot .line').points.length == 4 && document.querySelector('.plot .compaction')")
	if open := b.eval("[...document.querySelectorAll('details[open] h2, .columns details[open] summary')].map(name => name.innerText).join()"); open != "Handoff" {
		t.Errorf("an update changed which sections are open: %q", open)
	}
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `<script>window.ran=1</script><img src=x onerror=window.ran=1>`
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Explain "+markup+" in the kiosk page").Use("Bash", "echo '"+markup+"'", 900).Say(markup, 30_000)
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
	fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	s := fleettest.Numbered(t, r.Home, r.Project, 2).Prompt("Repaint the harbour wall").Say("Which colour?", 20_000).Prompt("Ochre").Say("Painted.", 25_000)
	fleettest.Numbered(t, r.Home, r.Project, 3).Prompt("Dredge the old channel").Say("Dredged.", 25_000).Age(72 * time.Hour)
	server, b := visit(r)

	b.open(server.url, "Repaint")
	b.click(".more")
	b.see("Dredge the old channel")
	b.eval("document.activeElement.blur()")
	b.press("jj")
	s.Prompt("Repaint the harbour wall once more").Say("Repainted.", 120_000)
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

const titles = "[...document.querySelectorAll('.who a')].map(link => link.innerText).join()"

func TestSubagentsSitUnderTheirParent(t *testing.T) {
	r := rig.New(t)
	fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Paint the wall").Say("Done.", 90_000)
	fleettest.Numbered(t, r.Home, r.Project, 2).Prompt("Dredge the channel").Say("Done.", 30_000).Jam()
	busy := fleettest.Numbered(t, r.Home, r.Project, 3).Prompt("Survey the harbour").Say("Done.", 20_000)
	busy.Spawn("a1").Prompt("Sound the depths").Say("Done.", 180_000)
	healthy := fleettest.Numbered(t, r.Home, r.Project, 4)
	healthy.Clock = time.Now().Add(-time.Minute)
	healthy.Prompt("Count the boats").Spawn("a2").Prompt("Photograph every hull").Say("Done.", 190_000).Jam()
	healthy.Clock = time.Now()
	healthy.Say("I counted them myself.", 20_000)
	_, b := visit(r)
	const first = "Dredge the channel,Survey the harbour,Sound the depths,Paint the wall,Count the boats"
	b.see("2 sessions need attention")
	b.until(titles + " == '" + first + "'")
	b.click(".fold button")
	b.until(titles + " == '" + first + ",Photograph every hull'")
}

func TestTheFilterSearchesEverySession(t *testing.T) {
	r := rig.New(t)
	fleettest.Numbered(t, r.Home, r.Project, 0).Prompt("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	for n := 1; n <= 60; n++ {
		fleettest.Numbered(t, r.Home, r.Project, n).Prompt(fmt.Sprint("Scrape the hull of boat ", n)).Say("Scraped.", 170_000).Age(time.Duration(48+n) * time.Hour)
	}
	fleettest.Numbered(t, r.Home, "/srv/ferries", 61).Prompt("Print the winter timetable").Say("Printed.", 170_000).Age(7 * 24 * time.Hour)
	server, b := visit(r)
	b.see("lighthouse")
	b.eval("new MutationObserver(() => window.denied ||= " + shows("No session matches") + ").observe(view, {subtree: true, childList: true, characterData: true})")
	b.do(chromedp.SendKeys(chromedp.CSS("input"), "ferries"))
	const found = titles + " == 'Print the winter timetable' && !window.denied"
	b.until(found)
	b.click(".past .who a")
	b.see("Context over time")
	b.until("!" + shows("/compact"))
	b.eval("history.back()")
	b.until(found + " && document.querySelector('input').value == 'ferries'")

	b.open(server.url+"/?q=nowhere", "No session matches")
	b.open(server.url, "lighthouse")
	b.click(".more")
	b.see("Show more of the 11 left")
	b.click(".more")
	b.see("winter timetable")
	b.do(chromedp.Reload())
	b.see("winter timetable")
	b.until("!" + shows("/compact"))
}

func TestACompactionIsReachedAtItsOwnTime(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1)
	s.Clock = time.Date(2026, 2, 14, 7, 51, 0, 0, time.UTC)
	s.Prompt("Tune the lighthouse lamp").Use("Read", "lamp.go", 900).Say("Tuned.", 160_000)
	s.Clock = s.Clock.Add(14 * time.Hour)
	s.Compact("The lamp is tuned.").Prompt("Now the horn")
	for n := range 80 {
		s.Use("Read", fmt.Sprint("horn", n, ".go"), 500)
	}
	server, b := visit(r)
	mark := func() (x, y float64) {
		b.eval("document.querySelector('.plot').scrollIntoView()")
		box := run(b, chromedp.Evaluate[struct{ X, Y, Width, Height float64 }]("document.querySelector('.plot .compaction').getBoundingClientRect().toJSON()"))
		return box.X + box.Width/2, box.Y + box.Height/2
	}
	for way, reach := range map[string]func(){
		"pointer":  func() { x, y := mark(); b.do(chromedp.MouseEvent("mouseMoved", x, y)) },
		"finger":   func() { x, y := mark(); b.do(chromedp.TapXY(x+9, y)) },
		"keyboard": func() { b.do(chromedp.Focus(chromedp.CSS(".plot")), chromedp.KeyEvent(kb.ArrowUp)) },
		"list":     func() { b.click(".cuts button") },
	} {
		if b.desktop("light"); way == "finger" {
			b.phone("light")
		}
		b.open(server.url+"/session/claude-code/"+s.ID, "21:51")
		reach()
		b.until(`/^Compaction at .*21:51 · from 160,000 to 27,000 tokens/.test(document.querySelector('.readout').innerText) // by ` + way + "\n")
	}
}

func TestLossesAreSaid(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	r.Write(r.InHome(".local/share/opencode/opencode.db"), "SQLite format 3\x00"+strings.Repeat("torn", 2000))
	server, b := visit(r)
	b.failuresExpected = true
	b.open(server.url, "1 file could not be read")
	b.see("90K of 200K")
	b.open(server.url+"/session/claude-code/"+s.ID, "90,000")
	testenv.Check(t, os.Remove(s.Path))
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
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp. Never touch the lens.").Say("Tuned.", 90_000)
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
		fleettest.Numbered(t, r.Home, r.Project, n).Prompt(fmt.Sprintf("Inspect the %s buoy at berth %d", buoy, n)).Say("The "+buoy+" one is seaworthy.", 30_000)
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
