package pi

import (
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
)

// extensions reads an entry for what the extensions that ship with pi put in it, for pi
// itself has no question form, plan mode or sub-agents.
func (s *state) extensions(entry *fastjson.Value, seen *host.Seen, emit func(*event.Event)) {
	send := func(ev event.Event) {
		ev.At = host.Time(entry, "timestamp")
		emit(&ev)
	}
	answer := func(question, given string, options []*fastjson.Value) {
		if ev, ok := host.Answer(question, host.Chosen(given, options)); ok {
			send(ev)
		}
	}
	if string(entry.GetStringBytes("customType")) == "plan-mode-execute" {
		_, steps, _ := strings.Cut(host.Text(entry, "content"), "Remaining steps:\n")
		steps, _, _ = strings.Cut(steps, "\n\nStart with: ")
		send(event.Event{Kind: event.Approval, Text: steps})
	}
	switch details := entry.Get("message", "details"); string(entry.GetStringBytes("message", "toolName")) {
	case "question":
		answer(host.Text(details, "question"), host.Text(details, "answer"), nil)
	case "questionnaire":
		questions := details.GetArray("questions")
		for _, given := range details.GetArray("answers") {
			i := slices.IndexFunc(questions, func(q *fastjson.Value) bool { return host.Text(q, "id") == host.Text(given, "id") })
			if i >= 0 && !details.GetBool("cancelled") {
				answer(host.Text(questions[i], "prompt"), host.Text(given, "label"), questions[i].GetArray("options"))
			}
		}
	case "subagent":
		child := pilog.Decoder{State: new(pilog.State), Emit: func(ev *event.Event) {
			if s.Delegated.Picks(ev, seen) {
				send(*ev)
			}
		}}
		var arena fastjson.Arena
		wrapped := arena.NewObject()
		wrapped.Set("type", arena.NewString("message"))
		for _, result := range details.GetArray("results") {
			for _, message := range result.GetArray("messages") {
				wrapped.Set("message", message)
				child.Entry(wrapped)
			}
		}
	}
}
