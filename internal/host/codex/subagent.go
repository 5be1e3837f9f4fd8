package codex

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// subagents is the part of a reader that follows what was delegated.
type subagents struct{ *reader }

// report gives the final report of a sub-agent, if a message is one.
func (s subagents) report(text string) (string, bool) {
	if strings.HasPrefix(text, "Message Type: FINAL_ANSWER\n") {
		_, report, found := strings.Cut(text, "\nPayload:\n")
		return report, found
	}
	notice := element(&s.arguments, text, "subagent_notification")
	report := cmp.Or(host.Text(notice, "status", "completed"), host.Text(notice, "status", "errored"))
	s.gather(cmp.Or(host.Text(notice, "agent_id"), host.Text(notice, "agent_path")))
	return report, report != ""
}

// activity reads a record of what sub-agents are doing, and gathers the work of those that have finished.
func (s subagents) activity(record *fastjson.Value) {
	if kind := host.Text(record, "kind"); kind == "completed" || kind == "interrupted" {
		s.gather(host.Text(record, "agent_thread_id"))
	}
	cmp.Or(record.GetObject("agents_states"), record.GetObject("statuses")).Visit(func(thread []byte, status *fastjson.Value) {
		if status.Exists("completed") {
			s.gather(string(thread))
		}
	})
}

// gather passes on the edits and commits in a sub-agent's own file.
func (s subagents) gather(thread string) {
	path := childFile(s.path, thread)
	if path == "" {
		return
	}
	head, _ := readHeader(context.Background(), path)
	child := &reader{state: &state{Start: head.start}, cursor: new(host.Cursor), emit: func(ev *event.Event) {
		if s.Delegated.Picks(ev, s.seen) {
			s.send(*ev)
		}
	}}
	s.Delegated.Skim(path, func(record *fastjson.Value) { child.record(record, false) }, "apply_patch", `"changes"`)
}

// childFile finds a thread's file beside its parent's, or in the folder of the day that its id gives.
func childFile(parent, thread string) string {
	if parent == "" || len(thread) != idLength {
		return ""
	}
	folders := []string{filepath.Dir(parent)}
	millis, err := strconv.ParseInt(thread[:8]+thread[9:13], 16, 64)
	if around := foldersAround(parent); err == nil && around != nil {
		for _, days := range []int{0, -1, 1} { // folders are named in the writer's time zone
			folders = append(folders, filepath.Join(around[0], time.UnixMilli(millis).AddDate(0, 0, days).Format("2006/01/02")))
		}
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if _, file := parseName(entry.Name()); file == thread {
				return filepath.Join(folder, entry.Name())
			}
		}
	}
	return ""
}
