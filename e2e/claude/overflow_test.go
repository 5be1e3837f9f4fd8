package claude_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const (
	logSize   = 60_000
	byteLimit = 300_000
)

// An overflow is a batch of reads that a route cannot take.
type overflow struct {
	name     string
	logs     int
	route    func(*mock.Server)
	settings string // what tells ctxkeel of the route's limit beforehand
	stuck    string
}

func overflows() []overflow {
	return []overflow{
		{name: "tokens", logs: 16, stuck: "tokens", route: func(*mock.Server) {}},
		{
			name: "bytes", logs: 6, stuck: "bytes", settings: fmt.Sprint("request_limit = ", byteLimit),
			route: func(model *mock.Server) { model.Limit(func(l *mock.Limits) { l.Bytes = byteLimit }) },
		},
		{
			name: "gateway", logs: 6, stuck: "unknown", settings: fmt.Sprint("request_limit = ", byteLimit),
			route: func(model *mock.Server) {
				model.Script(func(request mock.Request) mock.Reply {
					if request.Bytes <= byteLimit {
						return mock.Reply{}
					}
					return mock.Reply{Error: &mock.Refusal{Status: http.StatusBadRequest, Message: "upstream rejected: payload exceeds gateway policy"}}
				})
			},
		},
	}
}

// run types the task and a rule, and has the model read the batch.
func (o overflow) run(h *claude.Host) claude.Turn {
	o.route(h.Model())
	h.Say(scenario.Task)
	h.Say(scenario.RuleA)
	return h.Ask("read all the logs", h.ReadLogs(o.logs, logSize))
}

// wantStuck checks that neither a prompt, /compact nor a restart gets an answer.
func wantStuck(t *testing.T, h *claude.Host) {
	t.Helper()
	log := h.Model().During(func() {
		h.Say("hello?")
		h.Say("/compact")
		h.Resume(h.Session)
		if turn := h.Ask("hello again?"); !turn.Failed {
			t.Errorf("the session answered: %s", turn.Result)
		}
	}).Of(mock.Main)
	if len(log.Refused()) != len(log) {
		t.Fatal("the session is not stuck")
	}
}

func TestBareHostGetsStuck(t *testing.T) {
	testenv.BeforeRelease(t)
	t.Parallel()
	for _, o := range overflows() {
		t.Run(o.name, func(t *testing.T) {
			_, h := scenario.Bare(t, claude.New)
			o.run(h)
			wantStuck(t, h)
		})
	}
}

func TestGuardSpillsWhatWouldNotFit(t *testing.T) {
	t.Parallel()
	for _, o := range overflows()[:2] {
		t.Run(o.name, func(t *testing.T) {
			r, h := scenario.Guarded(t, claude.New, o.settings)
			turn := o.run(h)
			if turn.Failed {
				t.Fatalf("the turn failed: %s", turn.Result)
			}
			results := lastRequest(t, turn).Results
			if len(results) != o.logs {
				t.Fatalf("the model got %d results of %d", len(results), o.logs)
			}
			spilled, logs := 0, map[string]bool{}
			for _, result := range results {
				text := result.Text
				if strings.Contains(text, scenario.Ours) {
					spilled++
					text = readBack(t, r, h, text)
				}
				logs[wantLines(t, text)] = true
			}
			if len(logs) != o.logs {
				t.Errorf("the model read only %v", logs)
			}
			if spilled == 0 || spilled == o.logs {
				t.Errorf("%d of %d results were spilled, want only those that do not fit", spilled, o.logs)
			}
			if refused := h.Model().Requests().Refused(); len(refused) > 0 {
				t.Errorf("refused:\n%v", refused)
			}
			hookRecords(r, h)
		})
	}
}

// wantLines checks that text holds every line of the log that it starts on, and returns its name.
func wantLines(t *testing.T, text string) string {
	t.Helper()
	name := regexp.MustCompile(`worker-\d\d`).FindString(text)
	for line := range strings.Lines(scenario.Filler(name, logSize)) {
		if !strings.Contains(text, strings.TrimSpace(line)) {
			t.Errorf("the model never saw %q", line)
			break
		}
	}
	return name
}

// readBack has the model read the file that a note names, in pieces, and
// returns what it saw. Between pieces the user compacts if room is short.
func readBack(t *testing.T, r *rig.Rig, h *claude.Host, note string) string {
	t.Helper()
	path := regexp.MustCompile(regexp.QuoteMeta(r.Home) + `/[\w./-]*\w`).FindString(note)
	if path == "" {
		t.Fatalf("no path in: %s", note)
	}
	const piece = 300
	var seen strings.Builder
	for offset, lines := 1, strings.Count(r.Read(path), "\n"); offset <= lines; offset += piece {
		if h.Model().Requests().Last().Bytes > byteLimit/2 {
			h.Say("go on") // the host keeps the last exchange
			h.Say("/compact")
		}
		seen.WriteString(use(t, h, "Read", object{"file_path": path, "offset": offset, "limit": piece}).Text)
	}
	return seen.String()
}

func TestRescue(t *testing.T) {
	t.Parallel()
	for _, o := range overflows() {
		t.Run(o.name, func(t *testing.T) {
			r, h := scenario.Bare(t, claude.New)
			o.run(h)
			h.Say("hello?")
			h.Say("/compact")
			stuck, path := h.Session, transcript(r, h)
			if got := r.Status(stuck).Stuck; got != o.stuck {
				t.Errorf("stuck = %q, want %q", got, o.stuck)
			}

			before := r.Read(path)
			var rescued struct{ ID, Path string }
			r.JSON(&rescued, "rescue", stuck)
			if r.Read(path) != before {
				t.Error("the original changed")
			}
			if got := r.Status(rescued.Path); got.ID != rescued.ID || got.ID == stuck || got.Stuck != "" {
				t.Errorf("the copy's status = %+v, want id %s and not stuck", got, rescued.ID)
			}

			h.Resume(rescued.ID)
			turn := h.Ask("where were we?", h.ReadLogs(1, logSize/2))
			if turn.Failed || len(turn.Requests.Refused()) > 0 {
				t.Fatalf("the copy is stuck too: %s", turn.Result)
			}
			scenario.Want(t, "the resumed request", lastRequest(t, turn).Text, scenario.Task, scenario.RuleA)
		})
	}
}

func TestRescueWhileTheHostRuns(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	overflows()[1].run(h)
	r.Await("the diagnosis", func() bool { return r.Status(h.Session).Stuck == "bytes" })
	var rescued struct{ ID string }
	r.JSON(&rescued, "rescue")
	h.Resume(rescued.ID)
	turn := h.Ask("where were we?")
	if turn.Failed || len(turn.Requests.Refused()) > 0 {
		t.Fatalf("the copy is stuck too: %s", turn.Result)
	}
	request := lastRequest(t, turn)
	scenario.Want(t, "the resumed request", request.Text, scenario.Task, scenario.RuleA)
	scenario.WantNone(t, "what the person sees", turn.Output, "is stuck")
}

// The limit is one that ctxkeel could not know, so the first batch kills the session.
func TestRefusalIsToldAndLearned(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	o := overflows()[1]
	if turn := o.run(h); !turn.Failed {
		t.Fatal("the batch went through")
	}
	turn := h.Ask("hello?")
	scenario.Want(t, "what the person sees", turn.Output+strings.Join(hookRecords(r, h)["hook_system_message"], ""), "ctxkeel rescue")

	h.Start()
	if turn := o.run(h); turn.Failed || len(turn.Requests.Refused()) > 0 {
		t.Errorf("the same batch was refused again: %s", turn.Result)
	}
}

func TestRescueLeavesAHealthySessionAlone(t *testing.T) {
	r, h := scenario.Bare(t, claude.New)
	h.Ask(scenario.Task, h.ReadLogs(2, logSize))
	h.Close()
	projects := r.InHome(".claude/projects")
	before := r.Snapshot(projects)
	result := r.Run(r.Bin, "rescue", h.Session)
	scenario.Want(t, "the answer", result.Stdout+result.Stderr, "not stuck")
	if len(r.Snapshot(projects)) != len(before) {
		t.Error("a copy was made")
	}
}
