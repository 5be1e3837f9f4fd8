package eval_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/eval"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// script is a host with one session, whose events are given.
type script struct {
	host.Adapter
	traits event.Traits
	events []event.Event
	err    error
}

func (s script) Info() host.Info { return host.Info{Name: "script", Traits: s.traits} }

func (s script) Read(_ context.Context, _ host.Ref, _ *host.Cursor, emit func(*event.Event)) error {
	for _, ev := range s.events {
		emit(&ev)
	}
	return s.err
}

func (s script) at(path string) eval.Session {
	return eval.Session{Adapter: s, Ref: host.Ref{ID: "id", Path: path}}
}

func (s script) run(t *testing.T, labels ...eval.Label) eval.Report {
	t.Helper()
	report, err := eval.Run(t.Context(), []eval.Session{s.at("/logs/day/11.jsonl")}, eval.Options{Labels: labels})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func usage(input int) event.Event {
	return event.Event{Kind: event.Usage, ID: strconv.Itoa(input), Input: input, Generated: 100}
}

func prompt(text string) event.Event { return event.Event{Kind: event.Prompt, Text: text} }

func near(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s was not measured", what)
	} else if math.Abs(*got-want) > 0.01 {
		t.Errorf("%s = %v, want %v", what, *got, want)
	}
}

func TestEstimateIsScoredAgainstTheNextRequest(t *testing.T) {
	var (
		call = event.Event{Kind: event.Call}
		// Padding is estimated at bytes/4, which is 8,000 where 10,000 were charged.
		large = event.Event{Kind: event.Result, Output: []byte(strings.Repeat("x", 32_000))}
		small = event.Event{Kind: event.Result, Output: []byte(strings.Repeat("x", 4000))}
	)
	for name, s := range map[string]script{
		"usage first": {events: []event.Event{usage(9000), call, large, usage(19_100), usage(19_100), call, small, usage(20_200)}},
		"usage last": {
			traits: event.Traits{UsageTrails: true},
			events: []event.Event{call, large, usage(9000), call, small, usage(19_100), call, usage(20_200)},
		},
	} {
		steps := s.run(t).Overall.Steps
		if steps.Count != 1 {
			t.Errorf("%s: scored %d steps, want the large one", name, steps.Count)
		}
		near(t, name+": error", steps.Error, 0.2)
		near(t, name+": baseline", steps.Baseline, 0.2)
	}
}

func TestForecastIsScoredAgainstTheRequestsThatFollowed(t *testing.T) {
	events := []event.Event{{Kind: event.Described, Facts: event.Facts{CompactsAt: 160_000}}}
	for input := 20_000; input <= 160_000; input += 1000 {
		events = append(events, usage(input))
	}
	for manual, want := range map[bool]int{false: 1, true: 0} {
		all := script{events: append(slices.Clone(events), event.Event{Kind: event.Compaction, Manual: manual})}.run(t).Overall
		for i, f := range all.ToCompaction {
			if f.Count != want || all.ToMark[i].Count != 2 {
				t.Fatalf("manual = %v: scored %d compactions and %d marks", manual, f.Count, all.ToMark[i].Count)
			}
			if !manual {
				near(t, "a five-step mean on steady growth", f.Baseline, 1)
				near(t, "share in range", f.InRange, 1)
			}
		}
	}
}

func TestRetention(t *testing.T) {
	const rule = "Never push to main."
	events := []event.Event{prompt("Speed up the importer, please."), prompt(rule), prompt("go on")}
	for i := range 1000 {
		edits := []event.Edit{{Path: "/src/" + strconv.Itoa(i) + "_test.go"}}
		events = append(events, event.Event{Kind: event.Call, ID: strconv.Itoa(i), Tool: event.Tool{Edits: edits}})
	}
	report := script{events: events}.run(t,
		eval.Label{Session: "day/11.jsonl.zst", Quote: rule},
		eval.Label{Session: "id", Quote: "words that nobody typed"},
		eval.Label{Session: "id", Quote: "withdrawn", RevokedAt: 3},
		eval.Label{Session: "1.jsonl", Quote: rule})
	if diff := cmp.Diff(eval.Retention{Total: 2, Held: 1, Baseline: 1}, report.Overall.Instructions); diff != "" || report.UnmatchedLabels != 1 {
		t.Errorf("%d labels unmatched; instructions:\n%s", report.UnmatchedLabels, diff)
	}
	// No anchor has room for them all, and 990_test.go must not pass for 0_test.go.
	lost := eval.Loss{Path: "/logs/day/11.jsonl", Kind: "file", Text: "/src/0_test.go"}
	if files := report.Overall.Files; files.Total != 1000 || files.Held < 100 || !slices.Contains(report.Lost, lost) {
		t.Errorf("files: %+v", files)
	}
}

func TestASignalCountsOnceWhileItHolds(t *testing.T) {
	events := []event.Event{prompt("Never push.")}
	for i, command := range []string{"ls", "git push", "pwd", "date"} {
		events = append(events, event.Event{Kind: event.Call, ID: strconv.Itoa(i), Tool: event.Tool{Kind: event.ToolShell, Command: command}})
	}
	report := script{events: events}.run(t)
	near(t, "rule signals in 1,000 calls", report.Overall.Signals["rule"].PerThousand, 250)
	if len(report.Signals) != 1 || report.Signals[0].Call != 2 {
		t.Errorf("signals: %+v", report.Signals)
	}
}

func TestAnUnreadableSessionIsNamedAndLeftOut(t *testing.T) {
	good := script{events: []event.Event{usage(9000)}}
	bad := script{events: good.events, err: fs.ErrPermission}
	report, err := eval.Run(t.Context(), []eval.Session{bad.at("locked.jsonl"), good.at("open.jsonl")}, eval.Options{})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "locked.jsonl") || report.Overall.Requests != 1 {
		t.Errorf("%d requests, %v", report.Overall.Requests, err)
	}
}

func TestWhatWasNotMeasuredIsNeverZero(t *testing.T) {
	report := script{}.run(t)
	var text strings.Builder
	if err := report.WriteText(&text); err != nil || strings.Contains(text.String(), "n=") {
		t.Errorf("%v\n%s", err, text.String())
	}
	if data, err := json.Marshal(report); err != nil || !strings.Contains(string(data), `"error":null`) {
		t.Errorf("%v\n%s", err, data)
	}
}

func TestParseLabels(t *testing.T) {
	const line = `{"session": "a.jsonl", "prompt": 4, "quote": "use tabs", "revoked_at": null}`
	labels, err := eval.ParseLabels([]byte("\uFEFF" + line + "\r\n\r\n"))
	if diff := cmp.Diff([]eval.Label{{Session: "a.jsonl", Quote: "use tabs"}}, labels); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for text, want := range map[string]string{line + "\nnonsense": "line 2", `{"session": "a"}`: `"quote"`, "\n": "no labels"} {
		if _, err := eval.ParseLabels([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want a word of %s", text, err, want)
		}
	}
}

func FuzzParseLabels(f *testing.F) {
	f.Add([]byte(`{"session": "a", "quote": "b", "revoked_at": 2}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		labels, err := eval.ParseLabels(data)
		if (err == nil) == (len(labels) == 0) || slices.ContainsFunc(labels, func(l eval.Label) bool { return l.Quote == "" }) {
			t.Errorf("%+v, %v", labels, err)
		}
	})
}
