package pi

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func TestWhatTheShippedExtensionsRecord(t *testing.T) {
	path := hosttest.Put(t, filepath.Join(t.TempDir(), "s.jsonl"), []byte(`{"type":"session","version":3,"id":"s"}
{"type":"message","message":{"role":"toolResult","toolName":"question","details":{"question":"Where?","answer":"here"}}}
{"type":"message","message":{"role":"toolResult","toolName":"question","details":{"question":"Cancelled?","answer":null}}}
{"type":"message","message":{"role":"toolResult","toolName":"questionnaire","details":{"questions":[{"id":"a","prompt":"Which?","options":[{"label":"A","description":"fast"}]}],"answers":[{"id":"a","label":"A"}]}}}
{"type":"custom_message","customType":"plan-mode-execute","content":"Execute the plan.\n\nRemaining steps:\n1. Port\n\nStart with: Port"}
{"type":"message","message":{"role":"toolResult","toolName":"subagent","details":{"results":[{"messages":[{"role":"user","content":"Task"},{"role":"assistant","content":[{"type":"toolCall","id":"w","name":"write","arguments":{"path":"a.go","content":"x"}}]}]}]}}}
`))
	want := []string{"prompt Where? here (aside)", "prompt Which? A: fast (aside)", "approval 1. Port", `call edit write a.go a.go:"">"x" (nested)`}
	if diff := cmp.Diff(want, hosttest.Story(t, New(hosttest.Env(t)), path, event.Prompt, event.Approval, event.Call)); diff != "" {
		t.Error(diff)
	}
}
