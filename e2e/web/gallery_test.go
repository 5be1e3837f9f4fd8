package web_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

var pictures = flag.String("pictures", "", "save a picture of every view in this `folder`")

// TestEveryViewFits opens every view over invented sessions, wide and narrow, light and dark.
func TestEveryViewFits(t *testing.T) {
	r := rig.New(t)
	busy, stuck := inventSessions(r)
	s, b := visit(r)
	for _, view := range []struct{ name, path, text string }{
		{"overview", "/", "Write the release notes"},
		{"session", "/session/claude-code/" + busy.ID, "Saved a summary"},
		{"stuck", "/session/claude-code/" + stuck.ID, "ctxkeel rescue " + stuck.ID},
		{"older", "/?older=50", "Rename the sign-in events"},
		{"report", "/report", "What ctxkeel did"},
		{"recall", "/recall?q=ledger+migrations", "The best"},
	} {
		b.open(s.url+view.path, view.text)
		b.until("![...document.querySelectorAll('.who a')].some(link => link.href.endsWith(link.innerText))")
		for screen, emulate := range map[string]func(string){"desktop": b.desktop, "tablet": b.tablet, "phone": b.phone} {
			for _, scheme := range []string{"light", "dark"} {
				emulate(scheme)
				b.until("document.documentElement.scrollWidth <= innerWidth")
				b.until("[...document.querySelectorAll('.plot > svg')].every(chart => chart.clientWidth == chart.parentNode.clientWidth)")
				if *pictures != "" {
					const png = 100
					path := filepath.Join(*pictures, fmt.Sprintf("%s-%s-%s.png", view.name, screen, scheme))
					testenv.Check(t, os.WriteFile(path, run(b, chromedp.FullScreenshot(png)), 0o644))
				}
			}
		}
	}
}

func inventSessions(r *rig.Rig) (busy, stuck *fleettest.Transcript) {
	chance, n := rand.New(rand.NewPCG(1, 2)), 0
	begin := func(project string, ago time.Duration, task string) *fleettest.Transcript {
		n++
		s := fleettest.Numbered(r.T, r.Home, "/srv/"+project, n)
		s.Clock, s.Tick = time.Now().Add(-ago), 11*time.Second
		return s.Prompt(task)
	}
	grow := func(s *fleettest.Transcript, to int) *fleettest.Transcript {
		for s.Tokens < to {
			switch file := fmt.Sprintf("internal/part%d.go", chance.IntN(900)); chance.IntN(12) {
			case 0:
				s.Use("Read", file, min(3000+chance.IntN(7000), to-s.Tokens))
			case 1, 2, 3, 4:
				s.Use("Bash", fmt.Sprint("go test -run Case", chance.IntN(900)), 300+chance.IntN(900))
			default:
				s.Use("Read", file, 400+chance.IntN(2200))
			}
		}
		return s
	}
	hook := func(s *fleettest.Transcript, event string) {
		p := r.Start(r.Bin, "hook", "claude-code")
		testenv.Check(r.T, json.NewEncoder(p.Stdin).Encode(map[string]string{"hook_event_name": event, "session_id": s.ID, "transcript_path": s.Path}))
		p.Wait()
	}

	stuck = grow(begin("storefront", 50*time.Minute, "Compare the checkout screenshots with the design"), 112_000).Jam()
	grow(begin("search", 35*time.Minute, "Find out why the indexer leaks file handles"), 173_000)
	looping := grow(begin("mobile-app", 16*time.Minute, "Get the flaky sign-in test to pass"), 71_000)
	for range 8 {
		looping.Use("Bash", "npm test -- sign-in", 400)
	}
	grow(begin("platform", 3*time.Hour, "Upgrade the cluster's ingress controller"), 160_000).Compact("Upgrading.").Prompt("Carry on")
	grow(begin("storefront", 40*time.Minute, "Add gift cards to the basket"), 96_000)
	grow(begin("handbook", 5*time.Hour, "Write the release notes for 4.2"), 38_000)
	for days, turn := range [][2]string{
		{"Cache the product images at the edge", "The images are cached for a day. Should I purge them on each deploy?"},
		{"Rename the sign-in events", "All 31 events are renamed, and the tests pass."},
	} {
		age := time.Duration(days+3) * 24 * time.Hour
		grow(begin("storefront", age, turn[0]), 60_000).Say(turn[1], 60_300).Age(age)
	}

	busy = begin("billing", 64*time.Minute, "Move invoicing to the new ledger service. Never edit the old migrations.")
	grow(busy, 80_000).Say("Should amounts be stored in cents or as decimals?", 80_400).Prompt("Keep the amounts in cents")
	grow(busy, 166_000).Compact("Invoicing is moving to the ledger service.")
	grow(busy, 70_000).Say("Invoices now go through the ledger service, and all 214 tests pass.", 70_300).Prompt("Move the credit notes to the ledger too")
	grow(busy, 152_000)
	hook(busy, "Stop")
	busy.Clock = time.Now() // the hook has acted just now
	busy.Say("The credit notes now go through the ledger. I kept their old numbers because customers quote them. Shall I move the refunds next?", 153_400)
	return busy, stuck
}
