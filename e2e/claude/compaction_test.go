package claude_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const editedFile = "invoice_export.go"

// compactFourTimes does some work, and hands check the model's first request
// after each of three automatic compactions and a manual one.
func compactFourTimes(t *testing.T, r *rig.Rig, h *claude.Host, check func(where string, request mock.Request)) {
	t.Helper()
	edit := mock.Use("Write", object{"file_path": r.Project + "/" + editedFile, "content": "package invoice\n"})
	h.Ask(scenario.Task, edit)
	// The host itself carries over the names of the few newest files that it touched.
	h.Ask(scenario.RuleA, smallReads(r, "docs", 8))
	h.Say(scenario.RuleB)

	midTurn := mock.Use("Bash", object{"command": "echo built"})
	midTurn.Tokens = claude.CompactsAt + 1000
	for i, compact := range []func(){
		h.Compact,
		func() { h.Ask("build it", midTurn) },
		h.Compact,
		func() { h.Say("/compact") },
	} {
		log := h.Model().During(func() {
			compact()
			// The host stops a session that refills within three turns, again and again.
			for range 4 {
				h.Say("go on")
			}
		})
		summaries := log.Of(mock.Summary)
		if len(summaries) != 1 {
			t.Fatalf("compaction %d: %d summary requests", i+1, len(summaries))
		}
		after := log.Of(mock.Main).Where(func(r mock.Request) bool { return r.Number > summaries[0].Number })
		check(fmt.Sprintf("the request after compaction %d", i+1), after[0])
		check(fmt.Sprintf("the last request of cycle %d", i+2), after.Last())
	}
}

func TestBareHostForgets(t *testing.T) {
	testenv.BeforeRelease(t)
	r, h := scenario.Bare(t, claude.New)
	compactFourTimes(t, r, h, func(where string, request mock.Request) {
		scenario.WantNone(t, where, request.Text, scenario.Task, scenario.RuleA, scenario.RuleB, editedFile)
	})
}

func TestAnchorOutlastsCompactions(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	compactFourTimes(t, r, h, func(where string, request mock.Request) {
		scenario.Want(t, where, request.Text, scenario.Task, scenario.RuleA, scenario.RuleB, editedFile)
		if n := strings.Count(request.Text, "[State Anchor]"); n != 1 {
			t.Errorf("%s holds %d anchors", where, n)
		}
		scenario.WantNone(t, where, strings.Join(notices(request), "\n"), "to a sub-agent")
	})
	for _, summary := range h.Model().Requests().Of(mock.Summary)[:3] { // the automatic ones
		scenario.Want(t, "the summariser's instructions", summary.LastUser, scenario.Ours)
	}

	hookRecords(r, h)
	last := h.Model().Requests().Of(mock.Main).Last()
	status := r.Status(h.Session)
	if want := last.Reply.Tokens + last.Reply.OutputTokens(); status.Context.Measured != want {
		t.Errorf("measured %d tokens, want %d", status.Context.Measured, want)
	}
	if want := (rig.Counts{Prompts: 22, ToolCalls: 10, Compactions: 4}); status.Counts != want {
		t.Errorf("counts = %+v, want %+v", status.Counts, want)
	}
	scenario.Want(t, "the daily file", r.Notes(dailyFiles), "<!-- COMPRESSED: ", "## Session Summary", scenario.Task, editedFile)
	for path := range r.Snapshot(r.Project) {
		if !strings.HasSuffix(path, editedFile) && !strings.Contains(path, "docs") {
			t.Errorf("the project is littered with %s", path)
		}
	}
}

func TestManualCompactionShowsNothingOfOurs(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	h.Say(scenario.Task)
	h.Say(scenario.RuleA)
	for line := range strings.Lines(h.Ask("/compact").Output) {
		if strings.Contains(line, "<local-command-stdout>") {
			scenario.WantNone(t, "what /compact prints", line, "PreCompact", scenario.RuleA)
		}
	}
	scenario.Want(t, "the daily file", r.Notes(dailyFiles), "## Session Summary", scenario.Task)
	request := lastRequest(t, h.Ask("go on"))
	scenario.Want(t, "the next request", request.Text, "<local-command-stdout>", "[State Anchor]", scenario.RuleA)
	scenario.WantNone(t, "the next request", request.Text, "hook claude-code")
}

func TestClearedTaskStaysGone(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	scenario.Tell(h, scenario.Task, scenario.RuleA, "/compact", "/clear")
	const task = "Rename the billing package."
	scenario.WantNone(t, "the first request after /clear", lastRequest(t, h.Ask(task)).Text, scenario.Ours, scenario.Task)
	h.Say("go on")
	h.Say("/compact")
	request := lastRequest(t, h.Ask("go on"))
	scenario.Want(t, "the new session's request", request.Text, task)
	scenario.WantNone(t, "the new session's request", request.Text, scenario.Task)
}

func TestAnchorOutlastsARestart(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	scenario.Tell(h, scenario.Task, scenario.RuleA, "go on", "/compact")
	h.Resume(h.Session)
	request := lastRequest(t, h.Ask("go on"))
	scenario.Want(t, "the resumed request", request.Text, scenario.Task, scenario.RuleA)
	if n := strings.Count(request.Text, "[State Anchor]"); n != 1 {
		t.Errorf("the resumed request holds %d anchors", n)
	}
}

// A fork's file starts at the last compaction, so it holds none of the user's earlier words.
func TestAnchorOutlastsAFork(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	scenario.Tell(h, scenario.Task, scenario.RuleA, "go on", "/compact", "go on")
	original := h.Session
	h.Fork()
	scenario.Tell(h, scenario.RuleB, "go on", "/compact")
	request := lastRequest(t, h.Ask("go on"))
	if h.Session == original {
		t.Fatal("the host did not fork")
	}
	scenario.Want(t, "the fork's request", request.Text, scenario.Task, scenario.RuleA, scenario.RuleB)
}

func TestAnchorHoldsTasksAndErrors(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	h.Ask(scenario.Task,
		mock.Use("ToolSearch", object{"query": "select:TaskCreate,TaskUpdate"}),
		mock.Use("TaskCreate", object{"subject": "Write the consumer", "description": "first"}),
		mock.Use("TaskCreate", object{"subject": "Wire the retries", "description": "second"}),
		mock.Use("TaskUpdate", object{"taskId": "1", "status": "completed"}),
		mock.Use("Bash", object{"command": "echo 'queue is unreachable' >&2; exit 3"}))
	h.Say("go on")
	h.Say("/compact")
	anchor := strings.Join(notices(lastRequest(t, h.Ask("go on"))), "\n")
	scenario.Want(t, "the anchor", anchor, "next: Wire the retries", "queue is unreachable")
	scenario.WantNone(t, "the anchor", anchor, "Tool loaded", "next: Write the consumer")
}

func TestTaskOutlastsCompactionsWithinOneTurn(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	var steps []mock.Reply
	for i := range 10 {
		step := mock.Use("Bash", object{"command": fmt.Sprint("echo step ", i)})
		if i%5 == 1 {
			step.Tokens = claude.CompactsAt + 1000
		}
		steps = append(steps, step)
	}
	log := h.Ask(scenario.Task+" "+scenario.RuleA, steps...).Requests
	if len(log.Of(mock.Summary)) != 2 {
		t.Fatal("want two compactions")
	}
	for _, request := range log.Of(mock.Main) {
		scenario.Want(t, fmt.Sprint("request ", request.Number), request.Text, scenario.Task, scenario.RuleA)
	}
}

func TestTheHostsOwnCompactionPointIsFollowed(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	const rule = "Never edit the generated client by hand."
	r.Write("AGENTS.md", "- "+rule+"\n")
	r.Env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = "8000"
	compactsAt := func(point int) {
		t.Helper()
		if below := h.Ask("go on", mock.Reply{Tokens: point - 4000}); r.Status(h.Session).Context.CompactsAt != point {
			t.Fatalf("status = %+v, want it to compact at %d\n%s", r.Status(h.Session).Context, point, below.Output)
		}
		if early := h.Ask("go on", mock.Reply{Tokens: point + 1000}); len(early.Requests.Of(mock.Summary)) > 0 {
			t.Fatal("the host compacted below that point")
		}
		after := h.Ask("and then?")
		if len(after.Requests.Of(mock.Summary)) == 0 {
			t.Fatal("the host did not compact there")
		}
		scenario.Want(t, "the request after it", lastRequest(t, after).Text, "[State Anchor]", "AGENTS.md:1")
	}

	// No file or variable shows a flag.
	h.Start("--autocompact", "150k")
	h.Say(scenario.Task)
	compactsAt(129_000)
	h.Say("/autocompact 120k")
	compactsAt(99_000)
}

func TestTheAnchorSaysWhereTheWorkStands(t *testing.T) {
	const first, second, question, answer = "Write the invoice export", "Now add refunds to the shop", "Where should a refund go?", "To store credit"
	r, h := scenario.Guarded(t, claude.New, "")
	h.Answer = answer
	h.Start()
	h.Ask(first,
		mock.Use("Write", object{"file_path": r.Project + "/export.go", "content": "package shop\n"}),
		mock.Use("Bash", object{"command": "git init -q && git add export.go && git -c user.name=Owner -c user.email=owner@example.com commit -m 'Export invoices as CSV'"}),
		mock.Reply{Text: "Done."})
	h.Ask(second, mock.Use("AskUserQuestion", object{"questions": []object{{
		"question": question, "header": "Refunds", "multiSelect": false,
		"options": []object{{"label": "To the card", "description": "as paid"}, {"label": answer, "description": "for a later order"}},
	}}}))
	h.Say("/compact")

	_, anchor, _ := strings.Cut(lastRequest(t, h.Ask("go on")).Text, "[State Anchor]")
	line, _, _ := strings.Cut(anchor, "\n")
	scenario.Want(t, "the anchor's first line", line, "task: "+second)
	scenario.Want(t, "the anchor", anchor, question, answer, "Export invoices as CSV", "export.go")
	scenario.WantNone(t, "the anchor", anchor, first, "To the card")
}
