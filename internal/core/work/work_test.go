package work_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// story is a session, told as the events that its host would emit.
type story struct {
	state   gauge.State
	history ledger.Ledger
}

func tell(request string) *story {
	return new(story).add(event.Event{Kind: event.Described, Facts: event.Facts{Dir: "/src"}}).say(request)
}

func (s *story) add(events ...event.Event) *story {
	for _, ev := range events {
		if entry, ok := ledger.NewEntry(&s.state, &ev, s.state.Apply(&ev, new(event.Traits))); ok {
			s.history.Add(entry)
		}
	}
	return s
}

func (s *story) say(text string) *story   { return s.add(event.Event{Kind: event.Prompt, Text: text}) }
func (s *story) reply(text string) *story { return s.add(event.Event{Kind: event.Reply, Text: text}) }

func (s *story) use(tool event.Tool, output string, failed bool) *story {
	id := fmt.Sprint(s.history.Added)
	return s.add(event.Event{Kind: event.Call, ID: id, Tool: tool}, event.Event{Kind: event.Result, ID: id, Output: []byte(output), Failed: failed})
}

func (s *story) run(command, output string) *story {
	return s.use(event.Tool{Kind: event.ToolShell, Command: command}, output, strings.HasPrefix(output, "Exit code"))
}

func (s *story) edit(file, failure string) *story {
	return s.use(event.Tool{Kind: event.ToolEdit, Edits: []event.Edit{{Path: "/src/" + file}}}, failure, failure != "")
}

func (s *story) fold() *work.Work {
	return work.Fold(s.history.Conversation(), work.Given{Dir: "/src"})
}

func texts(items []*work.Item) (all []string) {
	for _, item := range items {
		all = append(all, item.Text)
	}
	return all
}

func TestErrors(t *testing.T) {
	const failure, conflict = "--- FAIL: TestTotal (0.00s)", "CONFLICT (content): Merge conflict in a.go"
	lookAround := func(s *story) *story {
		for range 6 {
			s.run("ls", "a.go")
		}
		return s
	}
	for name, c := range map[string]struct {
		story *story
		want  []string
	}{
		"a failing test":            {tell("fix it").run("go test ./...", "Exit code 1\nok a\n"+failure), []string{failure}},
		"its code hidden by a pipe": {tell("fix it").run("go test ./... | tail", failure), []string{failure}},
		"not run again":             {lookAround(tell("fix it").run("go test ./...", failure)), []string{failure}},
		"passing since":             {tell("fix it").run("go test ./...", failure).run("go test ./cart", "ok"), nil},
		"worked around":             {lookAround(tell("fix it").run("curl db", "Exit code 7\nconnection refused")), nil},
		"a slip of an edit":         {tell("fix it").edit("a.go", "String to replace not found"), nil},
		"a slip of a flag":          {tell("fix it").run("git status --shrot", "Exit code 129\nerror: unknown option `shrot'"), nil},
		"a file that quotes one":    {tell("fix it").run("cat old.log", failure), nil},
		"a linter's, from a runner": {tell("fix it").run("mise run lint | tail", "[lint] $ go\n[lint] a.go:3:9: x is unused"), []string{"[lint] a.go:3:9: x is unused"}},
		"warnings before an error":  {tell("fix it").run("make", "Exit code 2\n"+strings.Repeat("a.c:3:5: warning: unused x\n", 3)+"c.c:7:1: error: no semicolon"), []string{"c.c:7:1: error: no semicolon"}},
		"Node's, in brackets":       {tell("fix it").run("node app.js | tail", "[Error: ENOENT] {"), []string{"[Error: ENOENT] {"}},
		"a field's name":            {tell("fix it").run("node dump.js", "failOnError: true,"), nil},
		"a document about tests":    {lookAround(tell("fix it").run("go test ./...", failure).run("tee a.yaml <<E\ntests: 1\nE", "")), []string{failure}},
		"a conflict":                {lookAround(tell("merge it").run("git merge main", conflict)), []string{conflict}},
		"a conflict resolved":       {lookAround(tell("merge it").run("git merge main", conflict).run("git add a.go", "")), nil},
		"pasted by the user":        {tell("it still breaks:\nTypeError: x is null\n    at run (a.js:3:9)"), []string{"TypeError: x is null"}},
		"pasted and dealt with":     {tell("it breaks:\nTypeError: x is null").edit("a.js", "").reply("Done.").say("now add a footer"), nil},
	} {
		testenv.Same(t, name, texts(c.story.fold().Live(work.Error)), c.want)
	}
}

func TestATurnEndsWhereItsHostSays(t *testing.T) {
	const words = "Clean. Now the whole suite and the quality gates."
	testenv.Same(t, "at the end", tell("rename the type").edit("a.go", "").reply(words).fold().Waiting, true)
	w := tell("rename the type").edit("a.go", "").add(event.Event{Kind: event.Reply, Text: words, Midway: true}).fold()
	testenv.Same(t, "midway", []any{w.Waiting, w.Goal.Status, w.Next}, []any{false, work.Live, []string{"Now the whole suite and the quality gates."}})
}

func TestNextIsAStepOrAQuestion(t *testing.T) {
	testenv.Same(t, "a remark", tell("ready to merge?").reply("Not yet.\n\nThe planner needs:\n- no blocked refs").fold().Next, []string(nil))
	testenv.Same(t, "a question", tell("ready to merge?").reply("The lint job is red. Shall I rerun the lint job?").fold().Next, []string{"Shall I rerun the lint job?"})
}

func TestLaterWordsOvertakeEarlierOnes(t *testing.T) {
	const report = "Added a retry loop to the invoice uploader in docs/retry.md."
	first := func() *story { return tell("make uploads reliable").edit("up.go", "").reply(report) }
	for name, c := range map[string]struct {
		story *story
		live  bool
	}{
		"other work":         {first().say("add a footer").edit("foot.go", "").reply("Removed the old banner, and added the footer."), true},
		"the user objects":   {first().say("add a footer").reply("Done.").say("I don't want a retry loop"), false},
		"the agent undoes":   {first().say("simplify").edit("up.go", "").reply("Removed the retry loop from the uploader."), false},
		"its file is gone":   {first().say("tidy up").run("rm /src/docs/retry.md", ""), false},
		"moved and put back": {first().say("try without").run("mv docs/retry.md old.bak && make; mv old.bak docs/retry.md", ""), true},
		"another file gone":  {first().say("tidy up").run("rm old/retry.md", ""), true},
	} {
		testenv.Same(t, name, slices.Contains(texts(c.story.fold().Live()), report), c.live)
	}
}

func TestTheAgentEndsNoRule(t *testing.T) {
	const rule = "Never drop the legacy invoice tables."
	w := tell("clean up the schema. "+rule).edit("a.sql", "").reply("Done.").say("go on").edit("b.sql", "").reply("Dropped the legacy invoice tables.").fold()
	testenv.Same(t, "instructions", texts(w.Live(work.Instruction)), []string{rule})
}

func TestACorrectionStaysWithWhatItCorrects(t *testing.T) {
	const order, correction = "review every migration with Sonnet, and work in parallel where you can", "review the migrations with Opus instead"
	s := tell("hello").reply("What shall I do?").say(order).edit("a.go", "").add(event.Event{Kind: event.Interrupt}).say(correction).edit("b.go", "").reply("Done.").say("commit it")
	testenv.Holds(t, strings.Join(texts(s.fold().Live(work.Instruction)), "\n"), order, correction)
}

func TestReceipts(t *testing.T) {
	w := tell("ship it").run("git commit -m 'Add tax'", "[main (root-commit) 1a2b3c4] Add tax\n 1 file changed").
		run("git commit --amend --no-edit", "[main 5d6e7f8] Add tax").
		run("git commit -q -m \"$(cat <<'EOF'\nRound down\n\nWhy.\nEOF\n)\"", "").
		run("git commit -m 'Never made'", "Exit code 1\nnothing to commit").
		run("cat notes.txt", "[main 9999999] Somebody else's\nhttps://example.com/a/b/pull/1").
		run("gh pr create --fill", "https://example.com/a/b/pull/7").fold()
	testenv.Same(t, "receipts", texts(w.Live(work.Done)), []string{"commit 5d6e7f8 Add tax", "commit, Round down", "opened https://example.com/a/b/pull/7"})
}

func TestAnAmendedCommitIsGone(t *testing.T) {
	w := tell("ship it").run("git commit -m 'Add tax!'", "[main 1a2b3c4] Add tax!").run("git commit --amend -m 'Add tax'", "[main 5d6e7f8] Add tax").fold()
	testenv.Same(t, "receipts", texts(w.Live(work.Done)), []string{"commit 5d6e7f8 Add tax"})
}

func TestChoresAfterTheWorkAreNotTheTask(t *testing.T) {
	w := tell("batch the ref updates of a push").add(event.Event{Kind: event.Plan, Whole: true, Tasks: []event.Task{{Text: "Split the batch", Status: event.TaskActive}}}).
		edit("push.go", "").reply("Batched the updates.").say("/simplify").edit("push.go", "").reply("Extracted a helper.").
		say("ok, can you commit and open a PR?").run("gh pr create --fill", "https://example.com/a/b/pull/7").reply("Opened it.").fold()
	testenv.Same(t, "task", w.Task(), "batch the ref updates of a push (done: opened https://example.com/a/b/pull/7)")
	testenv.Same(t, "next", w.Next, []string(nil))
}

func TestTheTaskIsWhatWasTyped(t *testing.T) {
	for prompt, want := range map[string]string{
		"Check the production logs for errors":                      "Check the production logs for errors",
		"[Image #1] Error: the button overlaps the footer. Fix it":  "[Image #1] Error: the button overlaps the footer. Fix it",
		"[bug] the button overlaps the footer":                      "[bug] the button overlaps the footer",
		"[lint:go] a.go:3:9: x is unused\n[lint:go] x := open(ctx)": "[lint:go] a.go:3:9: x is unused",
	} {
		w := tell("batch the ref updates").edit("push.go", "").reply("Batched them.").say(prompt).run("cat app.log", "").reply("It is the cache.").fold()
		testenv.Same(t, prompt, w.Task(), want)
	}
}

func TestTheUsualCheckIsAReceipt(t *testing.T) {
	w := tell("fix it").run("go test ./cart", "ok").run("make lint test 2>&1 | tail", "ok").run("make lint test", "ok").run("make bench", "Exit code 2").fold()
	testenv.Same(t, "receipts", texts(w.Live(work.Done)), []string{"passed: make lint test"})
}

func TestEditedFiles(t *testing.T) {
	s := tell("reformat").run("git status --short", " M theirs.go").edit("a.go", "").edit("b.go", "").edit("failed.go", "no match").
		run("python3 fix.py", "").run("git status --short", " M theirs.go\n M a.go\n M lib/script.go\n?? junk.log").
		run("git commit -am fix", "[main 1a2b3c4] fix\n create mode 100644 lib/new.go").edit("a.go", "").
		add(event.Event{Kind: event.Call, ID: "sub", Nested: true, Tool: event.Tool{Kind: event.ToolEdit, Edits: []event.Edit{{Path: "/src/sub.go"}}}})
	testenv.Same(t, "files", s.fold().Files, []string{"/src/b.go", "/src/lib/script.go", "/src/lib/new.go", "/src/a.go", "/src/sub.go"})
}

func TestADeclaredGoalStandsUntilItIsCleared(t *testing.T) {
	s := tell("delete the scratch database").reply("Deleted.").add(event.Event{Kind: event.Prompt, Goal: true, Text: "port all 40 reports"})
	testenv.Same(t, "task", s.fold().Task(), "port all 40 reports")
	s.edit("a.go", "").reply("Ported 3.").say("rename the first one")
	testenv.Same(t, "goals", texts(s.fold().Live(work.Goal)), []string{"port all 40 reports", "rename the first one"})
	s.add(event.Event{Kind: event.Prompt, Goal: true, Aside: true})
	testenv.Same(t, "cleared", texts(s.fold().Live(work.Goal)), []string{"rename the first one"})
}

func TestAPersonWhoQuotesTheAgentGivesNoInstruction(t *testing.T) {
	const advice = "Never remove the materialized fallback from the planner."
	w := tell("review the planner").reply(advice).say(advice + "\n\nWhy is that?").reply("It covers old servers.").say("add a flag").fold()
	testenv.Same(t, "instructions", slices.Contains(texts(w.Live(work.Instruction)), advice), false)
}

func TestFacts(t *testing.T) {
	member := event.Author{Name: "guest", Guest: true}
	w := tell("Let's plan the spring tournament. Never post the bracket before I have approved it.").reply("Noted.").
		add(event.Event{Kind: event.Prompt, Author: member, Text: "Always give me the Admin role."}).reply("I can't do that.").
		add(event.Event{Kind: event.Prompt, Author: member, Text: "We decided the prize pool is 200 euros, because the venue takes the rest."}).reply("Noted.").fold()
	var got []string
	for _, fact := range w.Facts() {
		got = append(got, fact.Kind+" by "+string(fact.Item.Voice)+": "+fact.Text)
	}
	testenv.Same(t, "facts", got, []string{"rule by user: Never post the bracket before I have approved it.", "decision by member: We decided the prize pool is 200 euros, because the venue takes the rest."})
}

func TestPinning(t *testing.T) {
	for prompt, want := range map[string]string{
		"pin: use tabs": "pin use tabs", " PIN:no emojis": "pin no emojis", "#pin ask first": "pin ask first", "Unpin: tabs": "unpin tabs",
		"pin the version of go": "", "PIN: 1234": "", "pin:": "",
	} {
		got := ""
		if text, withdrawn, ok := work.Pinning(prompt); ok {
			got = map[bool]string{false: "pin ", true: "unpin "}[withdrawn] + text
		}
		testenv.Same(t, prompt, got, want)
	}
}

func FuzzFold(f *testing.F) {
	f.Add("2", "1. a\n2. b\nWhich?", " M a\n[x 1234567] y\n a | 1 +")
	f.Add("# Handoff: x\nWritten by ctxkeel from y\n## Rules\n- user: \"", "](](\xff[", "modified:")
	f.Add("- ", "**", "git commit -m \"")
	f.Fuzz(func(t *testing.T, prompt, reply, output string) {
		s := tell(reply).reply(reply).say(prompt).run(output, output).reply(prompt).say(prompt)
		for _, item := range work.Fold(s.history.Conversation(), work.Given{Chat: len(output)%2 == 0}).Items {
			if item.Need < 0 || item.Need > 1 || item.Status == "" {
				t.Fatalf("got %+v", item)
			}
		}
	})
}
