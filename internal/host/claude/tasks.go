package claude

import (
	"bytes"
	"cmp"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// awaitTask keeps a new task's subject until its result gives it an id.
func (r *reader) awaitTask(call, subject string) {
	const most, longest = 64, 300
	if r.Creating == nil || len(r.Creating) >= most {
		r.Creating = map[string]string{}
	}
	r.Creating[call] = redact.Excerpt(redact.Text(subject), longest)
}

// createTask adds the task that a result has just numbered, if any.
func (r *reader) createTask(record *fastjson.Value, result *event.Event) {
	subject, created := r.Creating[result.ID]
	if delete(r.Creating, result.ID); !created || result.Failed {
		return
	}
	// A record may have lost its details. Its text reads "Task #3 created successfully".
	_, number, _ := bytes.Cut(result.Output, []byte("#"))
	number, _, _ = bytes.Cut(number, []byte(" "))
	id := cmp.Or(host.Text(record, "toolUseResult", "task", "id"), string(number))
	r.emit(event.Event{Kind: event.Plan, Tasks: []event.Task{{ID: id, Text: subject, Status: event.TaskOpen}}})
}
