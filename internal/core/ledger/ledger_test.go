package ledger

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
)

func span(events ...event.Event) Span {
	return fold(events...).Conversation()
}

func edit(id, path string) event.Event {
	return call(id, event.Tool{Kind: event.ToolEdit, Edits: []event.Edit{{Path: path}}})
}
func command(id, command string) event.Event {
	return call(id, event.Tool{Name: "Bash", Command: command})
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func texts(s Span) (texts []string) {
	for _, words := range s.Prompts() {
		texts = append(texts, words.Text)
	}
	return texts
}

func TestSpans(t *testing.T) {
	l := fold(prompt("a"), event.Event{Kind: event.Reset}, prompt("b"), event.Event{Kind: event.Compaction},
		branch("x", "dropped"), branch("y", "dropped too"), branch("x", "c"), branch("y", "d"))
	same(t, "conversation", texts(l.Conversation()), []string{"b", "c", "d"})
	same(t, "context", texts(l.Context()), []string{"c", "d"})
	same(t, "after a dropped entry", texts(l.After(5)), []string{"c", "d"})
	same(t, "after the last", len(l.After(l.Added)), 0)
	same(t, "cycle", l.Context()[0].Cycle, 2)
}

func TestCorrections(t *testing.T) {
	denied := event.Event{Kind: event.Result, Denied: true}
	var corrects []bool
	for _, words := range span(prompt("a"), event.Event{Kind: event.Interrupt}, prompt("b"), prompt("c"), denied, prompt("d"), denied, command("1", "ls"), prompt("e")).Prompts() {
		corrects = append(corrects, words.Corrects)
	}
	same(t, "corrects", corrects, []bool{false, true, false, true, false})
}

func TestFiles(t *testing.T) {
	s := span(edit("1", "a.go"), result("1", ""), edit("2", "b.go"), result("2", ""), event.Event{Kind: event.Compaction},
		edit("3", "failed.go"), failed("3", "no match"), edit("4", "denied.go"), event.Event{Kind: event.Result, ID: "4", Denied: true},
		call("5", event.Tool{Kind: event.ToolRead, Path: "read.go"}), edit("6", "a.go"))
	same(t, "edited", s.Edited(), []string{"b.go", "a.go"})
	same(t, "touched", s.Touched(), []string{"a.go", "b.go", "read.go"})
}

func TestErrors(t *testing.T) {
	events := []event.Event{
		command("1", "make"), failed("1", "mended later"), command("2", "make lint"), failed("2", "first"),
		command("3", "make"), result("3", ""), command("4", "make lint"), failed("4", "second"), command("5", "make lint"),
	}
	open := span(events...).Errors()
	if len(open) != 1 || open[0].Result.Text != "second" {
		t.Errorf("open errors: %+v", open)
	}
	for i := range 40 {
		events = append(events, command("later"+strconv.Itoa(i), "ls"))
	}
	same(t, "errors long past", len(span(events...).Errors()), 0)
}

func TestOrphans(t *testing.T) {
	s := span(command("paired", ""), command("unanswered", ""), result("paired", ""), result("unasked", ""), event.Event{Kind: event.Call, ID: "inner", Nested: true})
	same(t, "orphans", s.Orphans(), map[string]bool{"unanswered": true, "unasked": true})
}

func TestTasks(t *testing.T) {
	plan := func(whole bool, tasks ...event.Task) event.Event {
		return event.Event{Kind: event.Plan, Whole: whole, Tasks: tasks}
	}
	same(t, "whole lists", span(
		plan(true, event.Task{Text: "parse", Status: event.TaskDone}, event.Task{Text: "abandoned", Status: event.TaskOpen}),
		plan(true, event.Task{Text: "print", Status: event.TaskActive}),
	).Tasks(), []event.Task{{Text: "parse", Status: event.TaskDone}, {Text: "print", Status: event.TaskActive}})
	same(t, "updates", span(
		plan(false, event.Task{ID: "1", Text: "parse", Status: event.TaskOpen}),
		plan(false, event.Task{ID: "1", Status: event.TaskDone}, event.Task{ID: "unknown", Status: event.TaskDone}),
	).Tasks(), []event.Task{{ID: "1", Text: "parse", Status: event.TaskDone}})
}

func TestEntriesAreRedactedAndCut(t *testing.T) {
	for _, secret := range redacttest.Secrets() {
		for _, e := range span(prompt(secret.Line), command("1", secret.Line), failed("1", secret.Line), failure(500, secret.Line)) {
			if strings.Contains(e.Text, secret.Value) {
				t.Errorf("a %s kept %q", e.Kind, e.Text)
			}
		}
	}
	text := span(prompt("start " + strings.Repeat("é界", 100_000) + " end"))[0].Text
	if len(text) > keptWords+20 || !utf8.ValidString(text) || !strings.HasPrefix(text, "start") || !strings.HasSuffix(text, "end") {
		t.Errorf("kept %d bytes: %.20q", len(text), text)
	}
}
