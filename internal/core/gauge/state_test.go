package gauge

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/event/eventtest"
)

// busy is a session whose last reply was measured at 128,700 tokens.
func busy(traits event.Traits) *run {
	return start(sonnet, traits, prompt("fix the build"), usage(15_000, 100), usage(128_500, 200))
}

func TestGaugeAtTheEndOfATranscript(t *testing.T) {
	for name, c := range map[string]struct {
		last        []event.Event
		least, most int
		exact       bool
	}{
		"normal":                       {nil, 128_700, 128_700, true},
		"a reply whose rest is unread": {[]event.Event{{Kind: event.Usage, ID: "128500", Input: 128_500, Generated: 200}, {Kind: event.Unknown}}, 128_700, 128_700, true},
		// The host's figure leaves out the system prompt and tools.
		"just compacted":            {[]event.Event{{Kind: event.Compaction, Input: 21_000}}, 35_900, 36_000, false},
		"a refusal with zero usage": {[]event.Event{usage(0, 0), eventtest.Failure(400, "Prompt is too long")}, 128_700, 128_700, true},
		"another thread's work": {
			[]event.Event{{Kind: event.Usage, Input: 9000, Nested: true}, {Kind: event.Result, Output: []byte(output(9000)), Nested: true}},
			128_700, 128_700, true,
		},
		"160 KB not yet sent": {[]event.Event{eventtest.Result("a", output(160_000))}, 128_700 + 36_000, 128_700 + 65_000, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := busy(event.Traits{}).then(c.last...)
			between(t, "tokens", r.Tokens(), c.least, c.most)
			if r.Measured() != 128_700 || r.Exact() != c.exact || r.Requests != 2 {
				t.Errorf("measured %d in %d requests, exact = %v", r.Measured(), r.Requests, r.Exact())
			}
		})
	}
}

func TestUnmeasuredSessions(t *testing.T) {
	r := start(sonnet, event.Traits{})
	if r.Tokens() != 0 || r.Exact() {
		t.Errorf("an empty session has %d tokens, exact = %v", r.Tokens(), r.Exact())
	}
	r.then(prompt("hello"), usage(0, 0), event.Event{Kind: event.Reply, Text: filled("word ", 40_000)})
	between(t, "tokens behind a gateway that reports zeros", r.Tokens(), usualBase+10_000, usualBase+11_000)
}

func TestCounts(t *testing.T) {
	r := start(sonnet, event.Traits{},
		prompt("one"), usage(9000, 10), eventtest.Call("a", event.Tool{}), event.Event{Kind: event.Call, Nested: true}, eventtest.Result("a", ""),
		eventtest.Failure(529, "Overloaded"), event.Event{Kind: event.Compaction}, prompt("two"), usage(8000, 10), eventtest.Call("b", event.Tool{}), eventtest.Call("c", event.Tool{}))
	if diff := cmp.Diff(Counts{Prompts: 2, ToolCalls: 3, Compactions: 1, Errors: 1}, r.Total); diff != "" {
		t.Error(diff)
	}
	if r.Live.Prompts != 1 || r.Live.ToolCalls != 2 || r.Cycle() != 1 || r.HasCall("a") || !r.HasCall("c") {
		t.Errorf("cycle %d is %+v", r.Cycle(), r.Live)
	}
}

func TestRepeatedUsageReplacesTheFigures(t *testing.T) {
	r := start(sonnet, event.Traits{}, usage(9000, 1), eventtest.Call("a", event.Tool{}), eventtest.Result("a", output(4000)), usage(9000, 300))
	if r.Requests != 1 || r.Measured() != 9300 || r.Pending() < 1000 {
		t.Errorf("%d requests, measured %d, pending %d", r.Requests, r.Measured(), r.Pending())
	}
}

func TestPlaceholderOutputFigure(t *testing.T) {
	reply := event.Event{Kind: event.Reply, Text: filled("word ", 8000)}
	between(t, "pending after a placeholder", start(sonnet, event.Traits{}, usage(9000, 1), reply).Pending(), 1900, 2200)
	between(t, "pending after a real figure", start(sonnet, event.Traits{}, usage(9000, 1700), reply).Pending(), 0, 0)
}

func TestSizeAfterCompaction(t *testing.T) {
	var (
		compaction = event.Event{Kind: event.Compaction}
		summary    = event.Event{Kind: event.Summary, Text: filled("word ", 12_000)} // 3,000 tokens
		file       = event.Event{Kind: event.Injected, Path: "main.go", Text: filled("word ", 4000)}
		tail       = eventtest.Result("a", filled("word ", 20_000))
	)
	for name, c := range map[string]struct {
		traits event.Traits
		events []event.Event
		want   int
	}{
		"summary alone":           {event.Traits{}, []event.Event{tail, compaction, summary}, 18_000},
		"kept history":            {event.Traits{KeptTokens: 20_000}, []event.Event{compaction, summary}, 38_000},
		"kept tail":               {event.Traits{KeepsTail: true}, []event.Event{tail, compaction, summary}, 23_000},
		"files read back unseen":  {event.Traits{RereadTokens: 10_000}, []event.Event{compaction, summary}, 28_000},
		"files read back in view": {event.Traits{RereadTokens: 10_000}, []event.Event{compaction, summary, file}, 19_000},
		"stated by the host":      {event.Traits{RereadTokens: 10_000}, []event.Event{{Kind: event.Compaction, Input: 7000}, summary}, 22_000},
		"stated, then a prompt":   {event.Traits{}, []event.Event{{Kind: event.Compaction, Input: 7000}, summary, prompt(filled("word ", 4000))}, 23_000},
	} {
		r := busy(c.traits).then(c.events...)
		between(t, name, r.Tokens(), c.want-150, c.want+150)
		between(t, name+", as the cycle's opening", r.AfterCompaction(), r.Tokens(), r.Tokens())
		between(t, name+", once measured", r.then(usage(30_000, 10), usage(50_000, 10)).AfterCompaction(), 30_000, 30_000)
	}
}

func TestRewind(t *testing.T) {
	for name, back := range map[string]event.Event{"explicit": {Kind: event.Rewind, Branch: "b"}, "by a prompt on the same branch": branch("b", "again")} {
		r := start(sonnet, event.Traits{}, branch("a", "first"), usage(20_000, 100),
			branch("b", "second"), usage(90_000, 100), eventtest.Call("x", event.Tool{}), picture(500_000), eventtest.Failure(400, "prompt is too long"), back)
		if r.Measured() != 20_100 || r.Refusal != nil || len(r.Pictures) > 0 || r.Live.ToolCalls > 0 || r.Total.ToolCalls != 1 {
			t.Errorf("%s: %+v", name, r.State)
		}
	}
	if r := busy(event.Traits{}).then(event.Event{Kind: event.Rewind, Branch: "never seen"}); r.Tokens() != 128_700 {
		t.Errorf("an unknown branch left %d tokens", r.Tokens())
	}
}

func TestReset(t *testing.T) {
	r := busy(event.Traits{}).grow(5, 500).then(picture(500_000), eventtest.Failure(413, ""), event.Event{Kind: event.Reset})
	between(t, "tokens", r.Tokens(), 14_900, 15_000)
	if r.Exact() || r.Stuck(&r.traits) != "" || len(r.Pictures) > 0 || r.Cycle() != 1 || r.AfterCompaction() != 0 || r.Total.Prompts != 1 {
		t.Errorf("%+v", r.State)
	}
	if r.then(usage(15_000, 10)).Forecast(167_000) != nil {
		t.Error("the earlier conversation shows through")
	}
}

func TestPictures(t *testing.T) {
	for name, c := range map[string]struct {
		traits event.Traits
		then   []event.Event
		want   int
	}{
		"stay":                       {event.Traits{}, []event.Event{usage(130_000, 1), prompt("a"), prompt("b")}, 3},
		"age out":                    {event.Traits{ImageTurns: 1}, []event.Event{prompt("a"), prompt("b")}, 0},
		"are capped":                 {event.Traits{MaxImages: 2}, nil, 2},
		"go in a compaction":         {event.Traits{}, []event.Event{{Kind: event.Compaction}}, 0},
		"stay with a kept tail":      {event.Traits{KeepsTail: true}, []event.Event{usage(130_000, 1), picture(1e6), {Kind: event.Compaction}}, 1},
		"go when the host strips it": {event.Traits{}, []event.Event{usage(130_000, 1), picture(1e6), eventtest.Failure(400, "Could not process image"), usage(131_000, 1)}, 3},
	} {
		r := busy(c.traits).then(picture(1e6), picture(1e6), picture(1e6)).then(c.then...)
		between(t, "millions of bytes when pictures "+name, r.RequestBytes()/1e6, c.want, c.want)
	}
}

func TestMilestones(t *testing.T) {
	const open, done = event.TaskOpen, event.TaskDone
	list := func(length int, status event.TaskStatus) event.Event {
		plan := event.Event{Kind: event.Plan, Whole: true}
		for i := range length {
			plan.Tasks = append(plan.Tasks, event.Task{ID: strconv.Itoa(i), Status: status})
		}
		return plan
	}
	byID := func(length int, status event.TaskStatus) event.Event {
		return event.Event{Kind: event.Plan, Tasks: list(length, status).Tasks}
	}
	for name, c := range map[string]struct {
		events []event.Event
		want   int
	}{
		"a whole list, repeated": {[]event.Event{list(6, open), list(6, done), list(6, done)}, 1},
		"by id":                  {[]event.Event{byID(6, open), byID(6, done)}, 1},
		"unfinished":             {[]event.Event{list(7, open), byID(6, done)}, 0},
		"a short list":           {[]event.Event{list(5, open), list(5, done)}, 0},
		"abandoned":              {[]event.Event{list(6, open), list(6, event.TaskDropped)}, 0},
	} {
		between(t, name, start(sonnet, event.Traits{}, c.events...).Milestones, c.want, c.want)
	}
}

func TestStateStaysSmallAndSurvivesJSON(t *testing.T) {
	r := start(sonnet, event.Traits{})
	for i := range 2000 {
		id := strconv.Itoa(i)
		r.then(branch(id, "a secret"), usage(10_000+90*i, 40), eventtest.Call(id, event.Tool{Kind: event.ToolRead}), eventtest.Result(id, output(300)), event.Event{Kind: event.Unknown, Text: id})
	}
	data, err := json.Marshal(r.State)
	if err != nil {
		t.Fatal(err)
	}
	between(t, "bytes stored", len(data), 1, 4096)
	var back State
	if err := json.Unmarshal(data, &back); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(r.State, back); diff != "" {
		t.Error(diff)
	}
}

func TestCloneIsIndependent(t *testing.T) {
	r := busy(event.Traits{}).then(branch("a", "x"), picture(9), eventtest.Call("c", event.Tool{}), event.Event{Kind: event.Unknown, Text: "new"})
	before := fmt.Sprint(r.State)
	clone := run{State: *r.Clone()}
	clone.then(branch("a", "y"), branch("b", "z"), picture(7), event.Event{Kind: event.Unknown, Text: "new"})
	if after := fmt.Sprint(r.State); after != before {
		t.Errorf("the original changed from\n%s to\n%s", before, after)
	}
}
