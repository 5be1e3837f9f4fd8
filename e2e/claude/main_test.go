package claude_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestMain(m *testing.M) { rig.Main(m, claude.Package) }

func TestScenario(t *testing.T) {
	t.Parallel()
	scenario.Run(t, claude.New)
}

type object = map[string]any

// lastRequest is the turn's last request in the main conversation.
func lastRequest(t *testing.T, turn claude.Turn) mock.Request {
	t.Helper()
	request := turn.Requests.Of(mock.Main).Last()
	if request.Number == 0 {
		t.Fatalf("the turn never reached the model: %s", turn.Result)
	}
	return request
}

// use has the model call one tool, and returns what it gets back.
func use(t *testing.T, h *claude.Host, tool string, input object) mock.Result {
	t.Helper()
	results := lastRequest(t, h.Ask("go on", mock.Use(tool, input))).Results
	if len(results) != 1 {
		t.Fatalf("%s gave %d results", tool, len(results))
	}
	return results[0]
}

// useOurs is use for a tool of ctxkeel's, which must succeed. The host defers
// MCP tools, so the model has to load it first.
func useOurs(t *testing.T, h *claude.Host, tool string, input object) string {
	t.Helper()
	tool = "mcp__ctxkeel__" + tool
	if loaded := use(t, h, "ToolSearch", object{"query": "select:" + tool}); loaded.IsError {
		t.Fatalf("load %s: %s", tool, loaded.Text)
	}
	result := use(t, h, tool, input)
	if result.IsError {
		t.Fatalf("%s: %s", tool, result.Text)
	}
	return result.Text
}

// delegate is the reply that runs a sub-agent and waits for it.
func delegate(task string) mock.Reply {
	return mock.Use("Agent", object{
		"description": "Look into it", "prompt": task,
		"subagent_type": "general-purpose", "run_in_background": false,
	})
}

// smallReads is a reply that reads count small files, which no other reply has read.
func smallReads(r *rig.Rig, folder string, count int) mock.Reply {
	var reply mock.Reply
	for i := range count {
		path := r.Write(fmt.Sprintf("%s/part-%02d.txt", folder, i), fmt.Sprintf("part %d of %s\n", i, folder))
		reply.Calls = append(reply.Calls, mock.Call{Name: "Read", Input: object{"file_path": path}})
	}
	return reply
}

// notices returns the texts that ctxkeel has put in a request's history.
func notices(request mock.Request) []string {
	var found []string
	for _, text := range strings.Split(request.Text, scenario.Ours)[1:] {
		text, _, _ = strings.Cut(text, "</system-reminder>")
		found = append(found, strings.TrimSpace(text))
	}
	return found
}

// transcript closes the session and returns the path of its file.
func transcript(r *rig.Rig, h *claude.Host) string {
	r.T.Helper()
	h.Close()
	paths, err := filepath.Glob(r.InHome(".claude/projects/*/" + h.Session + ".jsonl"))
	if err != nil || len(paths) != 1 {
		r.T.Fatalf("transcripts of %s: %q, %v", h.Session, paths, err)
	}
	return paths[0]
}

// hookRecords closes the session and returns the host's records of what hooks
// did, by type: hook_system_message is what the person was told.
func hookRecords(r *rig.Rig, h *claude.Host) map[string][]string {
	r.T.Helper()
	records := map[string][]string{}
	for line := range strings.Lines(r.Read(transcript(r, h))) {
		var record struct{ Attachment struct{ Type string } }
		if json.Unmarshal([]byte(line), &record) == nil && strings.HasPrefix(record.Attachment.Type, "hook_") {
			records[record.Attachment.Type] = append(records[record.Attachment.Type], line)
		}
	}
	for _, kind := range []string{"hook_non_blocking_error", "hook_error_during_execution", "hook_cancelled"} {
		for _, line := range records[kind] {
			r.T.Errorf("a hook failed: %s", line)
		}
	}
	return records
}

// Patterns for [rig.Rig.Notes].
const (
	dailyFiles = "????-??-??.md"
	handoffs   = "handoffs/*"
)
