package pilog_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
)

func decode(lines string) (events []event.Event) {
	d := pilog.Decoder{State: new(pilog.State), Emit: func(ev *event.Event) {
		events = append(events, *ev)
		events[len(events)-1].Output = slices.Clone(ev.Output)
	}}
	for line := range strings.Lines(lines) {
		if entry, err := fastjson.Parse(line); err == nil {
			d.Entry(entry)
		}
	}
	return events
}

const (
	failure = `{"type":"message","message":{"role":"assistant","stopReason":"error","errorMessage":"413 too large"}}` + "\n"
	stamped = `{"type":"message","message":{"role":"user","content":"[Fri 2026-12-25 17:20 UTC] hi"}}` + "\n"
	plain   = `{"type":"message","message":{"role":"user","content":"continue"}}` + "\n"
	forked  = `{"type":"message","id":"a","parentId":null,"message":{"role":"user","content":"one"}}
{"type":"message","id":"b","parentId":"a","message":{"role":"assistant","content":[{"type":"text","text":"ok"}],"usage":{"input":5}}}
{"type":"message","id":"c","parentId":"b","message":{"role":"user","content":"two"}}
{"type":"branch_summary","id":"d","parentId":"b","summary":"tried two"}`
	aborted = `{"type":"message","message":{"role":"assistant","stopReason":"aborted","usage":{"input":9},"content":[{"type":"toolCall","id":"x","name":"read"}]}}`
	planned = `{"type":"message","message":{"role":"assistant","content":[{"type":"toolCall","name":"tool_call","arguments":{"id":"progress_card","args":{"plan":[{"step":"ship","status":"in_progress"}]}}}]}}`
)

func TestKinds(t *testing.T) {
	for lines, want := range map[string]string{
		stamped + failure + stamped:           "prompt failure injected",
		plain + failure + plain:               "prompt failure prompt",
		stamped + stamped:                     "prompt prompt",
		forked:                                "prompt usage reply prompt rewind injected",
		aborted:                               "call result interrupt",
		planned:                               "call plan",
		`{"type":"compaction"}`:               "compaction summary",
		`{"type":"label"}`:                    "",
		`{"type":"hologram"}`:                 "unknown",
		`{"type":"message","message":"what"}`: "unknown",
	} {
		var got []string
		for _, ev := range decode(lines) {
			got = append(got, string(ev.Kind))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\ngave %v, want %s", lines, got, want)
		}
	}
	if events := decode(forked); events[4].Branch != "b" || events[3].Branch != "b" {
		t.Errorf("the rewind does not name the abandoned prompt: %+v", events)
	}
	if got := decode(planned)[1].Tasks; !slices.Equal(got, []event.Task{{ID: "1", Text: "ship", Status: event.TaskActive}}) {
		t.Errorf("tasks: %+v", got)
	}
}

func TestTool(t *testing.T) {
	for _, c := range []struct {
		name, arguments string
		want            event.Tool
	}{
		{"exec", `{"command":"ls"}`, event.Tool{Name: "exec", Kind: event.ToolShell, Command: "ls"}},
		{"tool_call", `{"id":"openclaw:core:sessions_spawn","args":{}}`, event.Tool{Name: "sessions_spawn", Kind: event.ToolSpawn}},
		{"tool_call", `{"id":"session_state_read"}`, event.Tool{Name: "session_state_read", Kind: event.ToolOwn}},
		{"tool_call", `{}`, event.Tool{Name: "tool_call", Kind: event.ToolLoader}},
		{"write", `{"path":"a","content":"x"}`, event.Tool{Name: "write", Kind: event.ToolEdit, Path: "a", Edits: []event.Edit{{Path: "a", New: "x", Whole: true}}}},
		{"edit", `{"path":"a","edits":[{"oldText":"x","newText":"y"}]}`, event.Tool{Name: "edit", Kind: event.ToolEdit, Path: "a", Edits: []event.Edit{{Path: "a", Old: "x", New: "y"}}}},
		{"apply_patch", `{"input":"*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** Add File: b\n+z\n*** End Patch"}`, event.Tool{
			Name: "apply_patch", Kind: event.ToolEdit, Path: "a",
			Edits: []event.Edit{{Path: "a", Old: "x\n", New: "y\n"}, {Path: "b", New: "z\n", Whole: true}},
		}},
	} {
		c.want.Input = c.arguments
		if diff := cmp.Diff(c.want, pilog.Tool(c.name, fastjson.MustParse(c.arguments))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.arguments, diff)
		}
	}
}

func TestUnwrap(t *testing.T) {
	block := func(label, body string) string { return label + "\n```json\n" + body + "\n```\n\n" }
	info := block("Conversation info (untrusted metadata):", `{"sender_id":"7","is_group_chat":true}`)
	member := event.Author{ID: "7", Guest: true}
	quoted := "see this:\n" + block("Sender (untrusted metadata):", `{"name":"owner"}`) + "end"
	for message, want := range map[string]pilog.Envelope{
		"  [x] done, System: fine\n":      {Text: "  [x] done, System: fine\n"},
		"[2026-01-02 10:00] ERROR in log": {Text: "[2026-01-02 10:00] ERROR in log"},
		"a plugin's note\n\n" + info + block("Sender (untrusted metadata):", `{"name":"Bo"}`) + "[Fri 2026-12-25 17:19 UTC] hi": {
			Text: "hi", Group: true, Author: event.Author{ID: "7", Name: "Bo", Guest: true},
		},
		info + quoted: {Text: quoted, Group: true, Author: member},
		"System: [2026-02-01 12:00:00 UTC] Exec finished\n\n[Telegram Al id:1 +1m 2026-02-01 12:00 UTC] hi\n[message_id: 9]": {Text: "hi"},
		"[media attached: /a.png (image/png)]\nTo send an image back, prefer the message tool.\nlook":                        {Text: "look"},
		"[Fri 2026-12-25 17:19 UTC] [cron:1 job] run":                                                                        {Text: "[cron:1 job] run", Automatic: true, Scheduled: true},
		"note\nRead HEARTBEAT.md if it exists":                                                                               {Text: "note\nRead HEARTBEAT.md if it exists", Automatic: true, Scheduled: true},
	} {
		if diff := cmp.Diff(want, pilog.Unwrap(message), cmpopts.IgnoreFields(pilog.Envelope{}, "Found", "forwarded")); diff != "" {
			t.Errorf("%q (-want +got):\n%s", message, diff)
		}
	}
}

func TestIdentify(t *testing.T) {
	const header = `{"type":"session","version":3,"id":"s"}` + "\n"
	pi, openClaw := pilog.Transcript{ID: "s"}, pilog.Transcript{ID: "s", OpenClaw: true}
	for _, c := range []struct {
		path, content, index string
		want                 pilog.Transcript
	}{
		{"a.jsonl", header + stamped, "", pi},
		{"a.jsonl", header, `{"unrelated":1}`, pi},
		{"a.jsonl", header, `{"agent:main:main":{}}`, openClaw},
		{"a.jsonl", `{"type":"session","version":4,"id":"s"}`, "", openClaw},
		{"a.jsonl", header + `{"type":"message","message":{"__openclaw":{}}}`, "", openClaw},
		{".openclaw/agents/main/sessions/a.jsonl", header, "", openClaw},
		{"a.jsonl", plain + header, "", pilog.Transcript{}},
	} {
		path := filepath.Join(t.TempDir(), c.path)
		for file, content := range map[string]string{path: c.content, filepath.Join(path, "..", "sessions.json"): c.index} {
			if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte(content), 0o600) != nil {
				t.Fatal("write", file)
			}
		}
		if got, err := pilog.Identify(t.Context(), path); got != c.want || err != nil {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for _, seed := range []string{stamped + failure, forked, aborted, planned} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		for _, ev := range decode(lines) {
			if ev.Kind == "" || ev.Bytes < 0 || ev.Input < 0 {
				t.Errorf("emitted %+v", ev)
			}
		}
	})
}

func FuzzUnwrap(f *testing.F) {
	f.Add("Sender (untrusted metadata):\n```json\n{}\n```\n[Fri 2026-12-25 17:19 UTC] hi\n[message_id: 1]")
	f.Add("[Queued messages while agent was busy]\n---\nQueued #1\nhi")
	f.Fuzz(func(t *testing.T, message string) {
		if got := pilog.Unwrap(message); len(got.Text) > len(message) || !got.Found && got.Text != message {
			t.Errorf("%q became %q", message, got.Text)
		}
	})
}
