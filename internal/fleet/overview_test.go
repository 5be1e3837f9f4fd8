package fleet_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// overview lists every session as a new process would.
func (r *rig) overview(brief bool) (reports []*engine.Report, goals []string) {
	r.t.Helper()
	refs, _ := fleet.List(r.t.Context(), r.engine)
	o := fleet.NewOverview(r.engine)
	o.Brief = brief
	reports, problems := o.Reports(r.t.Context(), refs, refs)
	if len(problems) > 0 {
		r.t.Fatal(problems)
	}
	for _, report := range reports {
		_, goal := o.About(report)
		goals = append(goals, goal)
	}
	return reports, goals
}

func (r *rig) titles(want ...string) {
	r.t.Helper()
	_, got := r.overview(true)
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.t.Errorf("goals (-want +got):\n%s", diff)
	}
}

func (r *rig) cacheLacks(words string) {
	r.t.Helper()
	files, _ := filepath.Glob(filepath.Join(r.engine.Store.Cache, "*", "*"))
	for _, file := range files {
		if kept, _ := os.ReadFile(file); strings.Contains(string(kept), words) {
			r.t.Errorf("%s holds %q", file, words)
		}
	}
}

func TestASkimReportsWhatAFullReadingDoes(t *testing.T) {
	r := newRig(t, false)
	hosttest.Put(t, filepath.Join(r.home, "shop", "CLAUDE.md"), []byte("- Never run `git push --force`.\n"))
	r.Claude("old", "shop").Prompt("Publish the branch.").Run(20_000, "git push --force", "ok").Age(72 * time.Hour)
	r.Claude("new", "shop").Prompt("Fix the cart's total.").Climb(20_000, 150_000, 12).Run(151_000, "git push --force", "ok")
	r.Claude("stuck", "blog").Prompt("Write a post.").Reply(190_000).Fail("prompt is too long: 210000 tokens > 200000 maximum")
	r.overview(true) // which looks for no signals in the old one
	skimmed, _ := r.overview(false)
	before := r.reads.Load()
	cached, _ := r.overview(false)
	if reads := r.reads.Load() - before; reads > 0 {
		t.Errorf("nothing had changed, and there were %d reads", reads)
	}
	if kept, _ := filepath.Glob(r.engine.Store.Path(storage.Snapshots, "*.state")); len(kept) != 1 {
		t.Errorf("only the stuck session needs a snapshot: %v", kept)
	}
	refs, _ := fleet.List(t.Context(), r.engine)
	want, _ := fleet.Reports(t.Context(), r.engine, refs)
	for _, report := range want {
		if report.Stuck == nil && len(report.Signals) == 0 {
			t.Errorf("%s broke a rule, and has no signal", report.ID)
		}
	}
	for _, got := range [][]*engine.Report{skimmed, cached} {
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(engine.Report{}, "Project")); diff != "" {
			t.Errorf("reports (-want +got):\n%s", diff)
		}
	}
}

// lay gives the rig a Claude Code session that has been still for days.
func (r *rig) lay(name string, transcript []byte) {
	r.t.Helper()
	path, then := hosttest.Put(r.t, filepath.Join(r.home, ".claude", "projects", "-old", fleettest.ID(name)+".jsonl"), transcript), time.Now().Add(-72*time.Hour)
	testenv.Check(r.t, os.Chtimes(path, then, then))
}

func TestATableOfEndedSessionsShowsWhatAFullReadingDoes(t *testing.T) {
	for name, pattern := range map[string]func(*testing.T) string{
		"recordings": func(*testing.T) string { return "../host/claude/testdata/[b-z]*.jsonl" },
		"cases":      func(*testing.T) string { return "../host/claude/testdata/cases/*.jsonl" },
		"corpus": func(t *testing.T) string {
			return filepath.Join(testenv.Shared(t, "corpus", "claude-code"), "*.jsonl.zst")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			for _, path := range testenv.Must(filepath.Glob(pattern(t)))(t) {
				var lines [][]byte
				testenv.Check(t, host.Lines(t.Context(), path, func(line []byte) error {
					lines = append(lines, bytes.Clone(line))
					return nil
				}))
				for quarters := 1; quarters <= 4; quarters++ {
					r.lay(fmt.Sprint(path, quarters), bytes.Join(lines[:len(lines)*quarters/4], nil))
				}
			}
			rows := func() (rows []string) {
				reports, goals := r.overview(true)
				for i, report := range reports {
					size := report.Context.Measured
					if size == nil || report.Context.Stale {
						size = report.Context.Tokens
					}
					rows = append(rows, fmt.Sprint(report.ID, engine.Or(size), report.Context.Window, engine.Or(report.Stuck), report.Updated.Truncate(time.Minute), goals[i]))
				}
				return rows
			}
			sparse := rows()
			r.overview(false) // which reads them in full, for the next table too
			if testenv.Same(t, "rows", sparse, rows()); len(sparse) == 0 {
				t.Error("there were no sessions")
			}
		})
	}
}

// step is a call and its result, in Claude Code's own order of keys.
func step(n int, command, output string) string {
	return fmt.Sprintf(`{"isSidechain":false,"type":"assistant","uuid":"a%[1]d","timestamp":"2026-02-14T10:00:0%[1]dZ","message":{"role":"assistant","content":[{"type":"tool_use","id":"c%[1]d","name":"Bash","input":{"command":%[2]q}}],"usage":{"input_tokens":%[1]d000}}}
{"isSidechain":false,"type":"user","uuid":"r%[1]d","timestamp":"2026-02-14T10:00:0%[1]dZ","message":{"content":[{"tool_use_id":"c%[1]d","type":"tool_result","content":%[3]q}]}}
`, n, command, output)
}

func prompt(text string) string {
	return fmt.Sprintf(`{"isSidechain":false,"type":"user","uuid":%[1]q,"message":{"content":%[1]q}}`+"\n", text)
}

func TestATitleHidesASecretThatOnlyAStepNamed(t *testing.T) {
	const secret = "purple monkey dishwasher"
	named := `DB_PASSWORD="` + secret + `"`
	for name, middle := range map[string]string{
		"a file of settings": step(2, "cat .env", strings.Repeat("DEBUG=1\n", 100)+named),
		"a short result":     step(2, "./show", named),
		"a command":          step(2, "cd app && "+strings.Repeat("true; ", 40)+named+" ./migrate", "ok"),
		"a reply":            fmt.Sprintf(`{"isSidechain":false,"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":%q}]}}`+"\n", "I set "+named),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			const done = `{"isSidechain":false,"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Done."}]}}` + "\n"
			r.lay("shop", []byte(prompt("look around")+step(1, "ls", "ok")+middle+step(3, "ls", "ok")+done+prompt("migrate the orders table using "+secret)))
			r.titles("migrate the orders table using [REDACTED]")
		})
	}
}

func TestAStepWrittenAgainIsNotTheLatest(t *testing.T) {
	r := newRig(t, false)
	r.lay("shop", []byte(prompt("look around")+step(1, "ls", "ok")+step(2, "ls", "ok")+step(3, "ls", "ok")+prompt("go on")+step(2, "ls", "ok")))
	reports, _ := r.overview(true)
	testenv.Same(t, "tokens", engine.Or(reports[0].Context.Measured), 3000)
}

func TestSkimmedTitlesFollowTheUser(t *testing.T) {
	r := newRig(t, false)
	cart := r.Claude("cart", "shop").Prompt("Fix the cart's total.").Reply(20_000)
	for range 12 {
		cart.Prompt("thanks").Reply(20_000)
	}
	r.Claude("till", "shop").Prompt("Repaint the till's drawer.").Reply(20_000)
	post := r.Claude("post", "blog").Prompt("Write a post about ferries.").Reply(30_000)
	r.Claude("tram", "blog").Prompt("Write a post about trams.").Reply(30_000)
	r.titles("Fix the cart's total.", "Repaint the till's drawer.", "Write a post about ferries.", "Write a post about trams.")

	cart.Prompt("New task: add gift cards to the till.").Reply(21_000)
	gone := notes.Entry{Kind: notes.KindTask, Text: "Repaint the till's drawer.", Author: "user", At: time.Now().Add(time.Hour)}
	if _, err := r.engine.Projects.At(filepath.Join(r.home, "shop")).Own().Pins[0].Withdraw(t.Context(), gone); err != nil {
		t.Fatal(err)
	}
	testenv.Check(t, os.Remove(post.Path))
	r.titles("New task: add gift cards to the till.", "", "Write a post about trams.")
	r.cacheLacks("ferries")
	r.cacheLacks("drawer")

	ref, err := fleet.Find(t.Context(), r.engine, fleettest.ID("tram"))
	if err == nil {
		err = r.engine.Erase(t.Context(), ref)
	}
	testenv.Check(t, err)
	r.titles("New task: add gift cards to the till.", "", "")
	r.cacheLacks("trams")
}

func TestNoSecretReachesASkim(t *testing.T) {
	const secret = "Xk7mQ2vLp9Rt"
	r := newRig(t, false)
	r.Claude("named", "shop").Prompt("Deploy the shop with DB_PASSWORD=" + secret).Reply(20_000)
	r.Claude("bare", "shop").Prompt("Look at the settings.").Run(20_000, "cat .env", "DB_PASSWORD="+secret).Prompt("Replace " + secret + " in the deploy script.").Reply(21_000)
	r.titles("Deploy the shop with DB_PASSWORD=[REDACTED]", "Replace [REDACTED] in the deploy script.")
	r.cacheLacks(secret)
}
