package claude

import (
	"cmp"
	"html"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

func editMarks() []string { return []string{`Edit"`, `Write"`} }

// subagents is the part of a reader that follows what was delegated.
type subagents struct{ *reader }

// report emits text that nobody typed, with the outcome of each background task in it as an event of its own.
func (s subagents) report(ev event.Event) {
	for _, tag := range []string{"task-notification", "agent-notification"} {
		for strings.HasPrefix(ev.Text, "<"+tag+">") {
			rest, notice, closed := cutElement(ev.Text, tag)
			if !closed {
				break
			}
			field := func(name string) string {
				_, inner, _ := cutElement(notice, name)
				return inner
			}
			s.gather(cmp.Or(field("task-id"), field("agent-id")))
			outcome := html.UnescapeString(cmp.Or(field("result"), field("summary")))
			rest = strings.TrimSpace(rest)
			s.emit(event.Event{
				Kind: event.Injected, ID: ev.ID, Text: outcome, Bytes: max(0, len(ev.Text)-len(rest)-len(outcome)),
				Tool: event.Tool{Kind: event.ToolSpawn}, Failed: field("status") == "failed",
			})
			ev.Text = rest
		}
	}
	if ev.Text != "" || ev.Images != nil {
		s.emit(ev)
	}
}

// delegate gives a reader of a sub-agent's records, which passes on its edits and commits.
func (s subagents) delegate() *reader {
	return &reader{position: new(position), cursor: new(host.Cursor), subagent: true, out: func(ev *event.Event) {
		if s.Delegated.Picks(ev, &s.cursor.Seen) {
			s.emit(*ev)
		}
	}}
}

// gather reads the transcript of a sub-agent that has reported. An id that names none is a shell's.
func (s subagents) gather(id string) {
	if id == "" || s.subagent || strings.ContainsAny(id, `/\`) {
		return
	}
	name, child := subagentPrefix+id+".jsonl", s.delegate()
	if !s.Delegated.Skim(filepath.Join(strings.TrimSuffix(s.path, ".jsonl"), "subagents", name), child.record, editMarks()...) {
		s.Delegated.Skim(filepath.Join(filepath.Dir(s.path), name), child.record, editMarks()...)
	}
}

// progress reads the copy of a sub-agent's record that some versions put in the parent's transcript.
func (s subagents) progress(record *fastjson.Value) {
	if string(record.GetStringBytes("data", "type")) != "agent_progress" {
		return
	}
	s.at = host.Time(record, "timestamp")
	if inner := record.Get("data", "message"); host.Text(inner, "type") == "assistant" {
		s.delegate().assistant(inner)
	} else {
		s.delegate().user(inner)
	}
}
