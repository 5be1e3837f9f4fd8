package tui

import (
	"context"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected screen")

// desk drives the model by hand, over invented sessions.
type desk struct {
	*model
	*fleettest.Fleet
	t *testing.T
}

func newDesk(t *testing.T) *desk {
	env := hosttest.Env(t)
	m := engine.New(env, registry.All(env), env.Home)
	d := &desk{t: t, Fleet: fleettest.New(t, env.Home), model: newModel(context.Background(), m, Options{Colour: true})}
	d.send(tea.WindowSizeMsg{Width: 80, Height: 24})
	return d
}

// send runs an update, and all that follows from it.
func (d *desk) send(msg tea.Msg) {
	if batch, ok := msg.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			d.send(cmd())
		}
	} else if _, cmd := d.Update(msg); cmd != nil {
		d.send(cmd())
	}
}

func (d *desk) refresh() {
	refs, problems := fleet.List(d.t.Context(), d.engine)
	reports, unread := fleet.Reports(d.t.Context(), d.engine, refs)
	d.show(reports, append(problems, unread...))
	d.send(nil)
}

func (d *desk) keys(keys ...string) {
	named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "backspace": tea.KeyBackspace, "pgdown": tea.KeyPgDown}
	for _, key := range keys {
		if code, ok := named[key]; ok {
			d.send(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, r := range key {
			d.send(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
}

func (d *desk) text() string { return ansi.Strip(d.screen()) }

// shows checks that the screen has each part, or lacks it if it starts with "!".
func (d *desk) shows(parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if unwanted, absent := strings.CutPrefix(part, "!"); strings.Contains(d.text(), unwanted) == absent {
			d.t.Errorf("want %q on:\n%s", part, d.text())
		}
	}
}

// lists checks the first word of each row's name.
func (d *desk) lists(want ...string) {
	d.t.Helper()
	var got []string
	for _, r := range d.list.rows {
		got = append(got, r.branch+strings.Fields(title(r.Report))[0])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		d.t.Errorf("rows (-want +got):\n%s", diff)
	}
}

// saved lists the files that ctxkeel has written outside its cache.
func (d *desk) saved() (paths []string) {
	_ = filepath.WalkDir(d.engine.Store.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Base(filepath.Dir(path)) != "locks" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (d *desk) stuck(name string) *fleettest.Transcript {
	return d.Claude(name, name).Prompt("Find out why the nightly import fails.").Climb(30_000, 90_000, 22).
		Run(91_000, "cat import.log", strings.Repeat("row 1234 rejected: no such customer\n", 14_000)).
		Fail("Prompt is too long")
}

func (d *desk) busyDay() {
	d.stuck("importer")
	shop := d.Claude("shop", "shop").Prompt("Move the checkout to the new payments API.").Climb(25_000, 146_000, 47)
	shop.Subagent("search").Prompt("Find the callers.").Climb(9000, 48_000, 12)
	shop.Subagent("review").Prompt("Review the diff.").Climb(9000, 21_000, 5)
	api := d.Claude("api", "api").Prompt("Make the tests pass.").Climb(22_000, 84_000, 14)
	for i := range 6 {
		api.Run(85_000+i*900, "npm test", "FAIL src/auth.test.js")
	}
	d.Claude("blog", "blog").Prompt("Tidy the style sheet.").Climb(19_000, 34_000, 6)
	for name, tokens := range map[string]int{"help": 158_000, "dev": 61_000} {
		channel := d.Discord(name)
		for i := range 12 {
			channel.Turn("And then?", tokens-(11-i)*3000)
		}
	}
	d.refresh()
}

func TestTheFirstScreen(t *testing.T) {
	d := newDesk(t)
	d.shows("Reading sessions")
	d.refresh()
	d.shows("No session was active", filepath.Join("~", ".claude", "projects"))
	d.busyDay()
	got := strings.ReplaceAll(regexp.MustCompile(`(?m) +$`).ReplaceAllString(d.text(), ""), `\`, "/") + "\n"
	path := filepath.Join("testdata", "screen.txt")
	if *update {
		hosttest.Put(t, path, []byte(got))
	}
	if want, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(want), "\r", "") != got {
		t.Errorf("%v; got:\n%s", err, got)
	}
}

// tour visits each view, and each page of the detail.
func (d *desk) tour(visit func()) {
	for _, key := range []string{"", "enter", "pgdown", "tab", "tab", "esc", "h", "pgdown", "n", "r", "n", "c", "n", "?", "esc", "!", "esc", "/", "zzz", "esc"} {
		d.keys(key)
		visit()
	}
}

func TestEveryViewFitsEveryScreen(t *testing.T) {
	d := newDesk(t)
	d.Claude("wide", "日本語のとても長いプロジェクトの名前🙂").Prompt("続けて").Reply(199_000)
	d.busyDay()
	d.tour(func() {
		for _, width := range []int{0, 10, 26, 44, 52, 58, 66, 73, 80, 86, 98, 110, 140, 180, 300} {
			for _, height := range []int{1, 9, 24, 60} {
				d.send(tea.WindowSizeMsg{Width: width, Height: height})
				lines := strings.Split(d.text(), "\n")
				if len(lines) > height || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > width }) {
					t.Fatalf("too large for %d by %d:\n%s", width, height, d.text())
				}
				if len(lines) > 1 && strings.Contains(lines[1], "SESSION") && !strings.HasSuffix(strings.TrimSpace(lines[1]), lastTitle(d.model)) {
					t.Fatalf("a column is cut at %d:\n%s", width, d.text())
				}
			}
		}
	})
	d.send(tea.WindowSizeMsg{Width: 80, Height: 24})
	d.keys("?")
	d.shows("!…", "SIGNALS")
}

func lastTitle(m *model) string {
	columns, _ := m.columns()
	return columns[len(columns)-1].title
}

func TestASessionsTextStaysText(t *testing.T) {
	const escapes = "\x1b]0;title\a\x1b[2J\x1b[41m\u009b2J\u202e\r"
	d := newDesk(t)
	secret := "ghp_" + strings.Repeat("aB3dE5", 6)
	s := d.Claude("odd", "odd").Prompt("Never use " + escapes + " here. " + secret)
	for range 6 {
		s.Run(195_000, "echo "+secret+" "+escapes, escapes)
	}
	s.Fail("Prompt is too long " + escapes)
	d.Discord("odd"+escapes).Turn(escapes, 1000)
	d.refresh()
	d.problems = append(d.problems, escapes+"\x9b")
	d.send(tea.WindowSizeMsg{Width: 200, Height: 60})
	ours := regexp.MustCompile(`\x1b\[(1|2|7|3[1-3]|22;27;39)m|\n`)
	for range 2 {
		d.tour(func() {
			rest := ours.ReplaceAllString(d.screen(), "")
			if !utf8.ValidString(rest) || strings.Contains(rest, secret) ||
				strings.ContainsFunc(rest, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }) {
				t.Fatalf("got %q", rest)
			}
		})
		d.keys("j")
	}
}

func TestWithoutColourOnlyTheColourGoes(t *testing.T) {
	d := newDesk(t)
	d.busyDay()
	d.theme.known = true
	colour := regexp.MustCompile(`\x1b\[[34]`)
	d.tour(func() {
		with := d.text()
		d.theme.colour = false
		if colour.MatchString(d.screen()) || !slices.Equal(strings.Fields(d.text()), strings.Fields(with)) {
			t.Errorf("got %q", d.screen())
		}
		d.theme.colour = true
	})
}

func TestFilterAndSort(t *testing.T) {
	d := newDesk(t)
	d.busyDay()
	d.keys("/", "OPENCLAW critx", "backspace")
	d.lists("discord#help")
	d.keys("esc", "/", "subagent", "enter")
	d.lists("shop", "├ shop", "└ shop")
	d.keys("esc", "/", "loop")
	d.lists("api")
	d.keys("q")
	d.shows("No session matches")
	d.keys("esc", "ssss")
	d.lists("api", "blog", "discord#dev", "discord#help", "importer", "shop", "├ shop", "└ shop")
}

func TestQuietSubagentsFoldAndOneInTroubleLiftsItsParent(t *testing.T) {
	d := newDesk(t)
	d.Claude("blog", "blog").Prompt("Write.").Reply(90_000)
	shop := d.Claude("shop", "shop").Prompt("Fix it.").Reply(20_000)
	shop.Subagent("one").Prompt("Look.").Reply(9000)
	two := shop.Subagent("two").Prompt("Look.").Reply(9000)
	d.engine.Now = func() time.Time { return time.Now().Add(time.Hour) }
	d.refresh()
	d.lists("blog", "shop")
	d.shows(" +2 ")
	d.keys("j", "space")
	d.lists("blog", "shop", "├ shop", "└ shop")
	d.keys("j", "space")
	two.Reply(180_000)
	d.refresh()
	d.lists("shop", "└ shop", "blog")
	d.shows("▸shop")
}

func TestParentsThatNameEachOtherAreAllListed(t *testing.T) {
	sub := func(id, parent string) *engine.Report {
		return &engine.Report{ID: id, Parent: &parent, Role: new(event.RoleSubagent), Updated: new(time.Now()), Context: engine.ContextGauge{Window: 1}}
	}
	l := list{reports: []*engine.Report{sub("a", "b"), sub("b", "a"), sub("c", "c"), sub("d", "gone")}}
	if l.arrange(time.Now()); len(l.rows) != len(l.reports) {
		t.Errorf("got %d rows", len(l.rows))
	}
}

func TestNothingIsDoneWithoutAYes(t *testing.T) {
	d := newDesk(t)
	original := d.stuck("importer")
	d.refresh()
	d.keys("c", "n", "h", "enter", "r", "esc")
	if d.shows("Nothing was changed"); len(d.saved()) > 0 {
		t.Fatalf("wrote %v", d.saved())
	}
	d.keys("r")
	d.shows("move to disk", "cat import.log")
	d.keys("y")
	d.shows("--resume")
	if copies, _ := os.ReadDir(filepath.Dir(original.Path)); len(copies) != 2 {
		t.Errorf("got %v, want the original and its copy", copies)
	}
	d.keys("esc", "h")
	d.shows("nightly import")
	d.keys("y")
	if _, err := os.Stat(strings.TrimPrefix(d.results[1], "Saved the handoff to ")); err != nil {
		t.Error(err)
	}
}

func TestAnActionKeepsToItsSessionWhileTheListMoves(t *testing.T) {
	d := newDesk(t)
	shop := d.Claude("shop", "shop").Prompt("Fix the cart.").Reply(155_000)
	d.refresh()
	d.keys("r")
	d.shows("not stuck", "!yes")
	d.keys("y", "esc", "c")
	d.stuck("importer")
	d.refresh()
	d.keys("y", "esc", "enter", "tab", "tab")
	d.shows("▸shop", "155K  Wrote the warning summary")

	d.keys("esc", "c")
	testenv.Check(t, os.Remove(shop.Path))
	d.refresh()
	d.keys("y")
	d.shows("Compress shop")
	if d.keys("esc"); slices.ContainsFunc(d.saved(), func(path string) bool { return strings.Contains(path, "importer") }) {
		t.Errorf("wrote %v", d.saved())
	}
	d.shows("▸importer")
}

func TestTheBarMarksTheLevels(t *testing.T) {
	for tokens, want := range map[int]string{
		100:     "━···········┊··┊·┊┊·",
		119_999: "━━━━━━━━━━━━┊··┊·┊┊·",
		120_000: "━━━━━━━━━━━━╋··┊·┊┊·",
		169_000: "━━━━━━━━━━━━╋━━╋━┊┊·",
		900_000: "━━━━━━━━━━━━╋━━╋━╋╋━",
	} {
		r := &engine.Report{Context: engine.ContextGauge{Tokens: &tokens, Window: 200_000, Levels: [4]int{120_000, 150_000, 170_000, 185_000}}}
		if got := ansi.Strip(theme{}.bar(r, 20)); got != want {
			t.Errorf("%d tokens: got %s, want %s", tokens, got, want)
		}
	}
}
