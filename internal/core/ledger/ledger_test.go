package ledger

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/event/eventtest"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func span(events ...event.Event) Span {
	return fold(events...).Conversation()
}

func edit(id, path string) event.Event {
	return eventtest.Call(id, event.Tool{Kind: event.ToolEdit, Edits: []event.Edit{{Path: path}}})
}
func command(id, command string) event.Event {
	return eventtest.Call(id, event.Tool{Name: "Bash", Command: command})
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
	testenv.Same(t, "conversation", texts(l.Conversation()), []string{"b", "c", "d"})
	testenv.Same(t, "context", texts(l.Context()), []string{"c", "d"})
	testenv.Same(t, "after a dropped entry", texts(l.After(5)), []string{"c", "d"})
	testenv.Same(t, "after the last", len(l.After(l.Added)), 0)
	testenv.Same(t, "cycle", l.Context()[0].Cycle, 2)
}

func TestOrphans(t *testing.T) {
	s := span(command("paired", ""), command("unanswered", ""), eventtest.Result("paired", ""), eventtest.Result("unasked", ""), event.Event{Kind: event.Call, ID: "inner", Nested: true})
	testenv.Same(t, "orphans", s.Orphans(), map[string]bool{"unanswered": true, "unasked": true})
}

func TestTasks(t *testing.T) {
	plan := func(whole bool, tasks ...event.Task) event.Event {
		return event.Event{Kind: event.Plan, Whole: whole, Tasks: tasks}
	}
	testenv.Same(t, "whole lists", span(
		plan(true, event.Task{Text: "parse", Status: event.TaskDone}, event.Task{Text: "abandoned", Status: event.TaskOpen}),
		plan(true, event.Task{Text: "print", Status: event.TaskActive}),
	).Tasks(), []event.Task{{Text: "parse", Status: event.TaskDone}, {Text: "print", Status: event.TaskActive}})
	testenv.Same(t, "updates", span(
		plan(false, event.Task{ID: "1", Text: "parse", Status: event.TaskOpen}),
		plan(false, event.Task{ID: "1", Status: event.TaskDone}, event.Task{ID: "unknown", Status: event.TaskDone}),
	).Tasks(), []event.Task{{ID: "1", Text: "parse", Status: event.TaskDone}})
}

func TestEntriesAreRedactedAndCut(t *testing.T) {
	for _, secret := range redacttest.Secrets() {
		for _, e := range span(prompt(secret.Line), command("1", secret.Line), eventtest.Failed("1", secret.Line), eventtest.Failure(500, secret.Line)) {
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

func TestTouched(t *testing.T) {
	s := span(edit("1", "b.go"), event.Event{Kind: event.Compaction}, eventtest.Call("2", event.Tool{Kind: event.ToolRead, Path: "read.go"}), edit("3", "a.go"), edit("4", "b.go"))
	testenv.Same(t, "touched", s.Touched(), []string{"a.go", "b.go", "read.go"})
}
