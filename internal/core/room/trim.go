// Package room works out a compaction that needs no model.
package room

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Size is an amount of context.
type Size struct{ Tokens, Bytes int }

func (s Size) plus(t Size) Size  { return Size{s.Tokens + t.Tokens, s.Bytes + t.Bytes} }
func (s Size) minus(t Size) Size { return Size{s.Tokens - t.Tokens, s.Bytes - t.Bytes} }

func sizeOf(state *gauge.State, ev *event.Event) Size {
	load := gauge.Weigh(ev, state.Facts.Model)
	return Size{state.Cost(load), load.Bytes + imageBytes(ev)}
}

func imageBytes(ev *event.Event) (bytes int) {
	for _, image := range ev.Images {
		bytes += image.Bytes
	}
	return bytes
}

// Results is the tool results of a context that a pointer could replace, oldest first. It holds none of their text.
type Results struct {
	list []result
	// read counts the results that the model has replied to.
	read  int
	calls map[string]call
}

type result struct {
	id, pointer string
	size, freed Size
}

type call struct {
	kind event.ToolKind
	// recalls says that the result comes from ctxkeel itself, and so is not in the index.
	recalls bool
}

// ResultsIn finds the results among a host's messages.
func ResultsIn(state *gauge.State, messages []event.Message) *Results {
	results := new(Results)
	for _, message := range messages {
		for i := range message {
			results.Add(state, &message[i])
		}
	}
	return results
}

// Add takes in the context's next event.
func (r *Results) Add(state *gauge.State, ev *event.Event) {
	switch {
	case ev.Nested:
	case ev.Kind == event.Reply:
		r.read = len(r.list)
	case ev.Kind == event.Call:
		if r.read = len(r.list); r.calls == nil {
			r.calls = map[string]call{}
		}
		r.calls[ev.ID] = call{ev.Tool.Kind, ev.Tool.Kind == event.ToolOwn || strings.Contains(ev.Tool.Command, "ctxkeel recall")}
	case ev.Kind == event.Result:
		r.addResult(state, ev)
	}
}

func (r *Results) addResult(state *gauge.State, ev *event.Event) {
	// A smaller result costs less to keep than to look up again.
	const smallest = 500
	made := r.calls[ev.ID]
	delete(r.calls, ev.ID)
	// These hold the user's words, the task list, or tools and skills that are still in use.
	dialogue := ev.Denied || made.kind == event.ToolTalk || made.kind == event.ToolPlan || made.kind == event.ToolLoader
	if dialogue || ev.ID == "" || len(ev.Output) < smallest && len(ev.Images) == 0 {
		return
	}
	text, size := pointer(ev, made.recalls), sizeOf(state, ev)
	r.list = append(r.list, result{ev.ID, text, size, size.minus(sizeOf(state, &event.Event{Text: text}))})
}

func pointer(ev *event.Event, recalls bool) string {
	text := brief.Mark + "Result trimmed (" + prose.Size(len(ev.Output)+imageBytes(ev)) + "); "
	if recalls || len(ev.Images) > 0 {
		return text + "repeat the call to see it again."
	}
	return text + fmt.Sprintf(`ctxkeel_recall {"call":%q} opens it.`, ev.ID)
}

// Trim takes out all but the newest results that fit in budget tokens, and gives their pointers
// by call id. What the model has yet to read stays, whatever its size.
func (r *Results) Trim(budget int) (pointers map[string]string, freed Size) {
	end := 0
	for i, each := range slices.Backward(r.list) {
		if budget -= each.size.Tokens; budget < 0 && i < r.read {
			end = i + 1
			break
		}
	}
	pointers = map[string]string{}
	for _, each := range r.list[:end] {
		pointers[each.id], freed = each.pointer, freed.plus(each.freed)
	}
	r.list, r.read = r.list[end:], r.read-end
	return pointers, freed
}

// Total is the size of the messages.
func Total(state *gauge.State, messages []event.Message) (total Size) {
	for _, message := range messages {
		for i := range message {
			total = total.plus(sizeOf(state, &message[i]))
		}
	}
	return total
}
