package drift_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const project = "/home/dev/app"

type events = []event.Event

func say(text string) event.Event   { return event.Event{Kind: event.Prompt, Text: text} }
func reply(text string) event.Event { return event.Event{Kind: event.Reply, Text: text} }

// tool makes a call from "Read PATH", "Edit PATH", "Write PATH", or a shell command.
func tool(call string) event.Tool {
	name, path, _ := strings.Cut(call, " ")
	switch name {
	case "Read":
		return event.Tool{Name: name, Kind: event.ToolRead, Path: path}
	case "Edit", "Write":
		return event.Tool{Name: name, Kind: event.ToolEdit, Edits: []event.Edit{{Path: path, Old: "a", New: "b", Whole: name == "Write"}}}
	}
	return event.Tool{Name: "Bash", Kind: event.ToolShell, Command: call}
}

func exchange(tool event.Tool, output string, failed bool) events {
	return events{{Kind: event.Call, ID: "c", Tool: tool}, {Kind: event.Result, ID: "c", Output: []byte(output), Failed: failed}}
}

func run(call, output string) events  { return exchange(tool(call), output, false) }
func fail(call, output string) events { return exchange(tool(call), output, true) }

func edit(path, old, text string) events {
	return exchange(event.Tool{Name: "Edit", Kind: event.ToolEdit, Edits: []event.Edit{{Path: path, Old: old, New: text, Whole: old == ""}}}, "ok", false)
}

func times(n int, step func(i int) events) (all events) {
	for i := range n {
		all = append(all, step(i)...)
	}
	return all
}

func compacted(after, steps int) events {
	usage := func(tokens int) events { return events{{Kind: event.Usage, Input: tokens}} }
	return slices.Concat(times(steps, func(int) events { return usage(180_000) }), events{{Kind: event.Compaction}}, usage(after))
}

func stored(t testing.TB, tracker *drift.Tracker) string {
	t.Helper()
	data, err := json.Marshal(tracker)
	testenv.Check(t, err)
	return string(data)
}

func reloaded(t testing.TB, tracker *drift.Tracker) *drift.Tracker {
	t.Helper()
	var next drift.Tracker
	testenv.Check(t, json.Unmarshal([]byte(stored(t, tracker)), &next))
	return &next
}

// observe also checks that storing the tracker after every event changes nothing.
func observe(t testing.TB, all events, adopted ...drift.Rule) *drift.Tracker {
	t.Helper()
	whole, pieces := new(drift.Tracker), new(drift.Tracker)
	whole.Adopt(adopted)
	pieces.Adopt(adopted)
	for i := range all {
		whole.Observe(&all[i], project)
		pieces.Observe(&all[i], project)
		pieces = reloaded(t, pieces)
	}
	if diff := cmp.Diff(stored(t, whole), stored(t, pieces)); diff != "" {
		t.Errorf("at once and in pieces differ:\n%s", diff)
	}
	return pieces
}

// breaks also checks that Check changes nothing, and agrees with Observe.
func breaks(t testing.TB, history events, call string, adopted ...drift.Rule) bool {
	t.Helper()
	tracker := observe(t, history, adopted...)
	before := stored(t, tracker)
	finding, broken := tracker.Check(tool(call), project)
	if stored(t, tracker) != before {
		t.Errorf("checking %q changed the tracker", call)
	}
	tracker.Observe(&event.Event{Kind: event.Call, Tool: tool(call), Nested: true}, project)
	if broken && !slices.Contains(tracker.Findings(), finding) {
		t.Errorf("Check gave %v, and Observe %v", finding, tracker.Findings())
	}
	return broken
}

func TestSignals(t *testing.T) {
	const python = "     1\tdef load_user(id):\n     2\t    row = query('users', 'id')\n     3\t    log('found')\n     4\t    return row\n     5\tdef save_user(row):\n     6\t    store(row)\n"
	polls := func(n int, call string) events { return times(n, func(int) events { return run(call, "same") }) }
	spread := func(n int) events {
		return times(n, func(i int) events { return edit(fmt.Sprintf("pkg%d/a.go", i), "a", "b") })
	}
	wander := func(format string) events {
		return times(12, func(i int) events { return run(fmt.Sprintf("Read "+format, i), "text") })
	}
	there, back := edit("a.go", "limit = 1", "limit = 2"), edit("a.go", "limit = 2", "limit = 1")
	rereads := times(3, func(i int) events { return slices.Concat(run("Read a.go", "text"), run(fmt.Sprint("ls ", i), "")) })
	denied := run("git push", "")
	denied[1].Denied = true
	refused := slices.Clone(there)
	refused[1].Failed = true
	for _, c := range []struct {
		name, want string
		parts      []events
	}{
		{"broken rule", "rule", []events{{say("never push")}, run("git push", "")}},
		{"broken rule, then answered", "", []events{{say("never push")}, run("git push", ""), {say("next task")}}},
		{"broken rule, long ago", "", []events{{say("never push")}, run("git push", ""), times(41, func(i int) events { return run(fmt.Sprint("ls ", i), "") })}},
		{"refused call", "", []events{{say("never push")}, denied}},

		{"same result", "loop", []events{polls(4, "git status")}},
		{"same result thrice", "", []events{polls(3, "git status")}},
		{"loop left", "", []events{polls(4, "git status"), run("git status", "new")}},
		{"same failure but for timings", "loop", []events{times(3, func(i int) events { return fail("go test", fmt.Sprintf("FAIL x 0.%d1s", i)) })}},
		{"fewer failures each time", "", []events{times(5, func(i int) events { return fail("go test", fmt.Sprintf("%d failed", 9-i)) })}},
		{"same failure whatever is edited", "loop", []events{times(5, func(i int) events {
			return slices.Concat(edit("a.go", fmt.Sprint(i), fmt.Sprint(i+1)), fail("go test", "FAIL"))
		})}},
		{"same failure whatever is tried", "loop", []events{times(5, func(i int) events { return fail(fmt.Sprint("deploy --try ", i), "error: the token has expired") })}},
		{"searches that find nothing", "", []events{times(6, func(i int) events { return fail(fmt.Sprint("grep x", i), "Exit code 1") })}},
		{"alternation", "loop", []events{times(3, func(int) events { return slices.Concat(run("ls", "a"), run("pwd", "b")) })}},
		{"polling with progress", "", []events{times(20, func(i int) events { return run("gh run view", fmt.Sprint(i, "%")) })}},
		{"patient waiting", "", []events{polls(6, "sleep 30; gh run view")}},
		{"endless waiting", "loop", []events{polls(10, "sleep 30; gh run view")}},

		{"undone within one request", "", []events{there, back}},
		{"undone after saying so", "", []events{there, {say("now add a flag for it"), reply("That needs the old limit, so I am reverting it.")}, back}},
		{"undone edit, a request later", "revert", []events{there, {say("now add a flag for it")}, back}},
		{"undone on request", "", []events{there, {say("put that back")}, back}},
		{"edit that never applied", "", []events{refused, back}},
		{"announced trial", "", []events{{reply("I'll temporarily raise the limit.")}, there, back}},
		{"announced retreat", "", []events{there, {reply("I'll take that out to write a failing test first.")}, back}},
		{"undone after a refusal", "", []events{there, denied, back}},
		{"debug line removed", "", []events{edit("a.go", "x()", "println(1); x()"), edit("a.go", "println(1); x()", "x()")}},
		{"earlier version rewritten", "revert", []events{edit("a.txt", "", "one"), edit("a.txt", "", "two"), {say("now the summary")}, edit("a.txt", "", "one")}},
		{"against a decision", "revert", []events{{say("we decided on postgres instead of sqlite")}, edit("db.py", "open(postgres)", "open(sqlite)")}},
		{"decision reopened", "", []events{{say("we decided on postgres instead of sqlite"), say("try sqlite here")}, edit("db.py", "open(postgres)", "open(sqlite)")}},

		{"tabs among spaces", "style", []events{run("Read a.py", python), edit("a.py", "pass", "if x:\n\ta()\n\tb()\n\tc()\n")}},
		{"other quotes", "style", []events{run("Read a.py", python), edit("a.py", "pass", `f("a", "b", "c")`)}},
		{"other names", "style", []events{run("Read a.py", python), edit("a.py", "pass", "def loadAll():\n    pass\ndef saveAll():\n    pass\n")}},
		{"style known from the edit alone", "style", []events{edit("a.js", "f('a', 'b', 'c')", `g("a", "b", "c")`)}},
		{"style put right", "", []events{run("Read a.py", python), edit("a.py", "pass", `f("a", "b", "c")`), edit("a.py", `f("a", "b", "c")`, "f('a', 'b', 'c')")}},
		{"same style", "", []events{run("Read a.py", python), edit("a.py", "pass", "def load_all():\n    f('a', \"it's\")\n")}},

		{"rereading", "read", []events{rereads}},
		{"rereading, then work", "", []events{rereads, there}},
		{"rereading after a compaction", "", []events{rereads[:8], {{Kind: event.Compaction}}, rereads[8:]}},
		{"reading a growing file", "", []events{times(6, func(i int) events { return run("Read out.log", fmt.Sprint(i)) })}},
		{"wandering outside", "read", []events{{say("fix the typo")}, wander("/srv/other%d/a.go")}},
		{"wandering inside", "read", []events{{say("fix the typo")}, there, wander("pkg%d/a.go")}},
		{"wandering from the named file", "read", []events{{say("Fix the typo in src/auth/login.py.")}, wander("pkg%d/a.go"), wander("lib%d/a.go")}},
		{"finding the way", "", []events{{say("Fix the typo in src/auth/login.py.")}, wander("pkg%d/a.go"), wander("v%d/auth/a.go")}},
		{"names unlike those of a file just written", "style", []events{
			edit("u.py", "", "def load_user(id):\n    user_row = query(id)\n"), edit("u.py", "pass", "def sumOrder(id):\n    totalPrice = add(id)\n"),
		}},
		{"asked to look round", "", []events{{say("explore the other services")}, wander("/srv/other%d/a.go")}},

		{"small request, wide edits", "scope", []events{{say("fix the typo")}, spread(12)}},
		{"tests and docs that follow", "", []events{{say("fix the typo")}, spread(6), times(9, func(i int) events { return edit(fmt.Sprintf("pkg%d/a_test.go", i), "a", "b") })}},
		{"short request of no stated size", "", []events{{say("add dark mode")}, spread(20)}},
		{"sweeping request", "", []events{{say("rename Foo everywhere")}, spread(20)}},
		{"new request", "", []events{{say("fix the typo")}, spread(12), {say("thanks")}}},

		{"thrashing", "thrash", []events{compacted(160_000, 50), compacted(160_000, 3)}},
		{"thrashing, and a refusal", "thrash", []events{compacted(160_000, 50), compacted(160_000, 3), denied}},
		{"close but effective", "", []events{compacted(30_000, 50), compacted(30_000, 10)}},
		{"weak but far apart", "", []events{compacted(160_000, 50), compacted(160_000, 50)}},
		{"thrashing over", "", []events{compacted(160_000, 50), compacted(160_000, 3), compacted(20_000, 3)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := observe(t, slices.Concat(c.parts...)).Findings()
			var kinds []string
			for _, f := range findings {
				kinds = append(kinds, f.Kind)
			}
			if got := strings.Join(kinds, " "); got != c.want {
				t.Errorf("got %v, want %q", findings, c.want)
			}
		})
	}
}

func TestKeyOutlastsEvidence(t *testing.T) {
	loop := func(n int) drift.Finding {
		return observe(t, times(n, func(int) events { return run("git status", "clean") })).Findings()[0]
	}
	if a, b := loop(4), loop(6); a.Key != b.Key || b.Evidence != "`git status` gave the same result 6 times in a row" {
		t.Errorf("got %v, then %v", a, b)
	}
}
