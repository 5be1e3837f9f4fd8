package opencode

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// What the person says, wherever either version of the host stores it.

// prompt makes the event for a message in the person's place. typed is its command line, if that is known.
func (r *reader) prompt(id, text, typed string, images []event.Image) event.Event {
	ev := event.Event{Kind: event.Prompt, ID: id, Text: text, Images: images}
	if ev.Author.Guest = r.Child; r.Child { // a sub-agent's task is its parent's writing
		return ev
	}
	if typed == "" {
		if r.commands == nil {
			r.commands = r.adapter.commandsIn(r.Dir)
		}
		typed, _ = r.commands.typed(text)
	}
	if typed != "" {
		ev.Text, ev.Bytes = typed, max(0, len(text)-len(typed))
	}
	return ev
}

// afterResult emits what a finished call holds beside its result. reason is what the person said in refusing it.
func (r *reader) afterResult(began, at time.Time, name string, call *fastjson.Value, reason string) {
	if reason = strings.TrimSpace(reason); reason != "" {
		r.emit(at, event.Event{Kind: event.Prompt, Text: reason, Aside: true})
	}
	if name == "task" || name == "subagent" {
		r.adoptWork(host.Text(call, "metadata", "sessionId")+host.Text(call, "metadata", "sessionID"), began, at)
	}
	if host.Text(call, "status") != "completed" {
		return
	}
	switch name {
	case "todowrite":
		r.emit(at, event.Event{Kind: event.Plan, Tasks: tasks(call.GetArray("input", "todos")), Whole: true})
	case "question":
		questions, answers := call.GetArray("input", "questions"), call.GetArray("metadata", "answers")
		for i := range min(len(questions), len(answers)) {
			var chosen []string
			for _, answer := range answers[i].GetArray() {
				chosen = append(chosen, host.Text(answer))
			}
			if text := strings.Join(chosen, ", "); text != "" {
				r.emit(at, event.Event{Kind: event.Prompt, Text: text, Asked: host.Text(questions[i], "question"), Aside: true})
			}
		}
	}
}

// adoptWork emits the edits and commands that a sub-agent made between two times.
func (r *reader) adoptWork(child string, from, to time.Time) {
	const deepest = 4
	if child == "" || r.readChild == nil || r.depth == deepest {
		return
	}
	adopted := map[string]bool{}
	sub := &reader{state: new(state), adapter: r.adapter, depth: r.depth + 1, readChild: r.readChild, out: func(ev *event.Event) {
		if ev.Kind == event.Call {
			adopted[ev.ID] = (ev.Tool.Kind == event.ToolEdit || ev.Tool.Kind == event.ToolShell) && !ev.At.Before(from) && !ev.At.After(to)
		}
		if (ev.Kind == event.Call || ev.Kind == event.Result) && adopted[ev.ID] {
			nested := *ev
			nested.ID, nested.Nested = child+"/"+ev.ID, true
			r.emit(to, nested)
		}
	}}
	r.readChild(sub, child)
}

// approvedPlan gives the plan that the host's note says was approved. Only its file holds it.
func (r *reader) approvedPlan(note string) string {
	rest, _ := strings.CutPrefix(note, "The plan at ")
	path, _, approved := strings.Cut(rest, " has been approved")
	if r.Root == "" || !approved || rest == note || filepath.Ext(path) != ".md" || filepath.Base(filepath.Dir(path)) != "plans" {
		return ""
	}
	return string(prose.Decode(readFile(filepath.Join(r.Root, path))))
}
