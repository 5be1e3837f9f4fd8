package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
)

// The cases are the ways in which real sessions have died.

func (w *world) spills(ev event.Event) bool {
	return strings.Contains(w.verbs(event.Returned, ev), "spill")
}

func (w *world) compactingMidTurn() *world {
	w.Traits.CompactsMidTurn, w.Traits.KeepsTail = true, true
	return w
}

func TestTooManyBytesWhileTokensAreFine(t *testing.T) {
	w := newWorld(policy.Discord(), policy.Protect)
	w.Known.Limits.Bytes = 8_000_000
	photo := prompt("look", event.Image{Bytes: 3_200_000, Width: 1000, Height: 800})
	for i, want := range []bool{false, false, true} {
		if expect(t, fmt.Sprint("photo ", i+1), w.refuses(event.Prompted, photo), want); !want {
			w.apply(photo).at(22_000 + i)
		}
	}
	expect(t, "text afterwards", w.refuses(event.Prompted, prompt("and now?")), false)
}

func TestARefusalTeachesTheTokenLimit(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	expect(t, "before", w.spills(result("a", 120_000)), false)
	w.apply(result("a", 120_000)).apply(event.Event{Kind: event.Failure, Status: 413, Text: "prompt is too long: 52000 tokens > 40000 maximum"})
	w.apply(event.Event{Kind: event.Compaction}).at(20_000)
	*w.Tally = nil
	expect(t, "after", w.spills(result("b", 120_000)), true)
}

func TestAPoisonousImageIsKeptOut(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	wide, small := event.Image{Bytes: 9000, Width: 2600, Height: 400}, event.Image{Bytes: 900, Width: 64, Height: 64}
	expect(t, "too wide", w.spills(result("a", 0, event.Image{Bytes: 9000, Width: 8001, Height: 10})), true)
	expect(t, "too heavy", w.spills(result("b", 0, event.Image{Bytes: 11 << 20, Width: 900, Height: 900})), true)
	expect(t, "corrupt", w.spills(result("c", 0, event.Image{Bytes: 9000})), false)
	expect(t, "wide, among few", w.spills(result("d", 0, wide)), false)
	*w.Tally = nil
	w.apply(result("d", 0, wide))
	for range gauge.Crowd - 1 {
		w.apply(result("", 0, small))
	}
	expect(t, "the image that makes an old one too wide", w.spills(result("e", 0, small)), true)
	w.Traits.MaxImageSide = 2000
	expect(t, "a host that scales images", w.spills(result("f", 0, small)), false)
}

func TestOneResultJumpsOverEveryLevel(t *testing.T) {
	expect(t, "a host that sends what it has", newWorld(policy.Standard(), policy.Protect).at(122_000).spills(result("a", 400_000)), true)
	expect(t, "while there is room", newWorld(policy.Standard(), policy.Protect).at(122_000).spills(result("a", 100_000)), false)
	w := newWorld(policy.Standard(), policy.Protect).compactingMidTurn().at(140_000)
	expect(t, "a host that compacts first", w.spills(result("a", 300_000)), false)
	w.verbs(event.Requesting, event.Event{})
	expect(t, "too large even then", w.spills(result("b", 900_000)), true)
	w = newWorld(policy.Standard(), policy.Protect).compactingMidTurn().at(140_000)
	w.apply(event.Event{Kind: event.Described, Facts: event.Facts{WholeTurns: true}})
	expect(t, "an older version of that host", w.spills(result("a", 300_000)), true)
}

func TestABatchIsBudgetedAsAWhole(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect).compactingMidTurn()
	passed := 0
	for i := range 16 {
		report := result(fmt.Sprint(i), 60_000)
		if report.Tool.Kind = event.ToolSpawn; !w.spills(report) {
			passed++
		}
	}
	if total := w.State.Tokens() + w.Tally.Tokens(); passed < 4 || passed > 10 || total > 190_000 {
		t.Errorf("%d results passed, making %d tokens", passed, total)
	}
	w.verbs(event.Requesting, event.Event{})
	expect(t, "the next batch", w.spills(result("next", 60_000)), false)
}

func TestARunawayLoopIsEnded(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	expect(t, "with room", w.at(190_000).refuses(event.Calling, call(event.ToolShell)), false)
	expect(t, "without", w.at(198_000).refuses(event.Calling, call(event.ToolShell)), true)
	expect(t, "a short message", w.refuses(event.Prompted, prompt("what happened?")), false)
}

func TestAMessageLargerThanTheWindowIsRefused(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect).at(140_000)
	expect(t, "fits after a compaction", w.refuses(event.Prompted, prompt(strings.Repeat("some words ", 30_000))), false)
	expect(t, "never fits", w.refuses(event.Prompted, prompt(strings.Repeat("some words ", 80_000))), true)
}

// prescribe plays events into a ledger, and gives the ids that a rescue would spill or mend.
func prescribe(w *world, events ...event.Event) (cause gauge.Cause, ids string) {
	var history ledger.Ledger
	for _, ev := range events {
		if entry, ok := ledger.NewEntry(w.State, &ev, w.State.Apply(&ev, w.Traits)); ok {
			history.Add(entry)
		}
	}
	health := policy.Assess(w.Subject)
	cure := policy.Prescribe(w.Subject, &health, &history)
	for _, e := range cure.Spill {
		ids += e.ID
	}
	for id := range cure.Orphans {
		ids += id
	}
	return health.Stuck, ids
}

func TestPrescribe(t *testing.T) {
	refusal := func(status int, text string) event.Event {
		return event.Event{Kind: event.Failure, Status: status, Text: text}
	}
	asks := func(id string) event.Event { return event.Event{Kind: event.Call, ID: id} }
	accepted := event.Event{Kind: event.Usage, Input: 21_000}
	words := event.Event{Kind: event.Prompt, ID: "p", Text: strings.Repeat("my own words ", 15_000)}
	tooLong := refusal(400, "prompt is too long: 230000 tokens > 200000 maximum")
	for name, tc := range map[string]struct {
		events []event.Event
		cause  gauge.Cause
		ids    string
	}{
		"the fewest items, and none of the user's words": {
			[]event.Event{words, accepted, asks("a"), asks("b"), result("a", 30_000), result("b", 600_000), tooLong}, gauge.CauseTokens, "b"},
		"a compaction that fails too": {
			[]event.Event{accepted, asks("a"), result("a", 900_000), tooLong, {Kind: event.Compaction}, tooLong, tooLong}, gauge.CauseTokens, "a"},
		"what frees little is no cure": {
			[]event.Event{asks("a"), result("a", 9000), accepted, asks("b"), asks("c"), result("b", 9000), result("c", 8000), refusal(413, "")}, gauge.CauseBytes, ""},
		"an unknown limit takes all that is new": {
			[]event.Event{asks("a"), result("a", 9000), accepted, asks("b"), asks("c"), result("b", 90_000), result("c", 8000), refusal(400, "policy says no")}, gauge.CauseUnknown, "bc"},
		"and older items, if little is new": {
			[]event.Event{asks("a"), result("a", 300_000), accepted, asks("b"), result("b", 3000), refusal(413, "")}, gauge.CauseBytes, "ba"},
		"an ordinary result is not blamed for an unknown cause": {
			[]event.Event{asks("x"), asks("a"), result("a", 90_000), accepted, asks("b"), result("b", 4000), refusal(400, "policy says no")}, gauge.CauseUnknown, ""},
		"nor for a limit that its removal would not meet": {
			[]event.Event{{Kind: event.Usage, Input: 228_000}, asks("a"), result("a", 8000), tooLong}, gauge.CauseTokens, ""},
		"an orphan": {
			[]event.Event{accepted, asks("a"), asks("b"), result("a", 9000), refusal(400, "`tool_use` ids were found without `tool_result` blocks")}, gauge.CauseOrphan, "b"},
		"the bad image": {
			[]event.Event{result("a", 0, event.Image{Bytes: 9, Width: 9000, Height: 9}), accepted, result("b", 0, event.Image{Bytes: 9, Width: 9, Height: 9}),
				refusal(400, "image dimensions exceed max allowed size: 8000 pixels")}, gauge.CauseImage, "a"},
	} {
		cause, ids := prescribe(newWorld(policy.Standard(), policy.Protect).compactingMidTurn(), tc.events...)
		expect(t, name, string(cause)+" "+ids, string(tc.cause)+" "+tc.ids)
	}
}

func TestACompactionLoopIsThePersonsToMend(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	w.Findings = []drift.Finding{{Kind: "thrash", Evidence: "3 compactions in 4 requests", Key: "k"}}
	expect(t, "thrash", w.poll(), "tell alert")
}
