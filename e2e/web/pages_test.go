package web_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/ui/web/webtest"
)

func TestGrowingTranscriptMovesThePage(t *testing.T) {
	r := rig.New(t)
	url, _ := serve(r)
	b := newBrowser(r)
	soon := func(what string, took time.Duration) {
		t.Helper()
		if t.Logf("%s: %v", what, took.Round(time.Millisecond)); took > 2*time.Second {
			t.Errorf("%s took over 2 seconds", what)
		}
		if b.eval("window.sameLoad") != true {
			t.Errorf("%s reloaded the page", what)
		}
	}

	b.open(url, "No sessions yet")
	b.eval("window.sameLoad = true")
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Move the invoices to the new queue").Say("Starting.", 40_000)
	soon("a host's first session", b.see("40K of 200K"))
	s.Ask("Go on").Say("Going.", 156_000)
	soon("the overview", b.see("156K of 200K"))
	b.see("1 session needs attention")

	b.open(url+"/session/claude-code/"+s.ID, "156,000 of 200,000")
	b.eval("window.sameLoad = true; document.querySelector('.draft').open = true")
	s.Compact("Invoices are being moved.").Ask("And now the receipts").Say("Done.", 31_000)
	soon("the session's page", b.see("31,000 of 200,000"))
	b.until("document.querySelector('.plot .line').points.length == 3 && document.querySelector('.plot .compaction') && document.querySelector('.draft').open")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `<script>window.ran=1</script><img src=x onerror=window.ran=1>`
	r := rig.New(t)
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Explain "+markup+" in the kiosk page").Use("Bash", "echo '"+markup+"'", 900).Say(markup, 30_000)
	url, _ := serve(r)
	b := newBrowser(r)
	for _, page := range []string{"/", "/session/claude-code/" + s.ID, "/recall?q=kiosk+(script"} {
		b.open(url+page, markup)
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
	url, _ := serve(r)
	b := newBrowser(r)

	b.open(url, "Repaint")
	b.eval("document.querySelector('button.more').click()")
	b.see("Dredge the old channel")
	b.press("j", "j")
	s.Ask("Again").Say("Repainted.", 120_000)
	b.until("document.querySelector('.who a').innerText.startsWith('Repaint') && document.activeElement == document.querySelector('.who a')")
	b.press("Enter")
	b.see("120,000 tokens · request 3")
	b.eval("document.querySelector('.plot').focus()")
	b.press("ArrowLeft")
	b.see("25,000 tokens · request 2")

	b.open(url, "Repaint")
	b.press(strings.Split("/lamp", "")...)
	b.until("document.querySelectorAll('.who a').length == 1 && document.querySelector('.who a').innerText.endsWith('lamp')")

	b.open(url+"/recall", "Search what was said")
	b.press("o", "c", "h", "r", "e", "Enter")
	b.see("The best")
	b.press("j", "Enter")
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
	url, _ := serve(r)
	b := newBrowser(r)
	const rows = "[...document.querySelectorAll('.who a')].map(link => link.innerText).join()"
	b.open(url, "1 idle sub-agent")
	b.until(rows + " == 'Parent,agent-a1,Alone'")
	b.eval("document.querySelector('.fold button').click()")
	b.until(rows + " == 'Parent,agent-a1,agent-a2,Alone'")
}

func TestLossesAreSaid(t *testing.T) {
	r := rig.New(t)
	s := webtest.New(t, r.Home, r.Project, 1).Ask("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	r.Write(r.InHome(".local/share/opencode/opencode.db"), "SQLite format 3\x00"+strings.Repeat("torn", 2000))
	url, server := serve(r)
	b := newBrowser(r)
	b.open(url, "1 file could not be read")
	b.see("90K of 200K")
	b.open(url+"/session/claude-code/"+s.ID, "90,000")
	check(t, os.Remove(s.Path))
	b.see("No such session")
	server.Kill()
	b.see("is not answering")
	b.see("90,000")
	b.open("about:blank", "")
	b.complaints = nil // the browser logs each request that failed
}

func TestBrowserWithToken(t *testing.T) {
	r := rig.New(t)
	webtest.New(t, r.Home, r.Project, 1).Ask("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	url, _ := serve(r, "--token-file", r.Write("token", "\ufeff"+token+"\r\n"))
	newBrowser(r).open(strings.Replace(url, "//", "//me:"+token+"@", 1), "lighthouse")
}

func TestRefusesToStart(t *testing.T) {
	r := rig.New(t)
	url, _ := serve(r)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--listen", strings.TrimPrefix(url, "http://")}, 1, "already in use; choose another address"},
		{[]string{"--listen", ":0"}, 2, "needs a token"},
		{[]string{"--listen", "7878"}, 2, "a host and a port"},
		{[]string{"--token-file", r.Write("empty", "\n")}, 2, "16 to 1024"},
		{[]string{"--token-file", "absent"}, 1, "read the token"},
	} {
		if got := r.Run(r.Bin, append([]string{"serve"}, c.args...)...); got.Code != c.code || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%v: exit %d, %q; want %d, %q", c.args, got.Code, got.Stderr, c.code, c.want)
		}
	}
}
