// Package webtest invents Claude Code sessions, for the dashboard's tests and pictures.
package webtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type object = map[string]any

// Session is a transcript that grows with each call.
type Session struct {
	ID, Path string
	// Clock is the time of the latest record. Each record moves it on by Pace.
	Clock time.Time
	Pace  time.Duration
	// Tokens is the size of the context.
	Tokens int

	tb      testing.TB
	dir     string
	agent   string
	records int
}

// New starts the nth session under home, working in dir.
func New(tb testing.TB, home, dir string, n int) *Session {
	tb.Helper()
	s := &Session{ID: fmt.Sprintf("%08x-7c1e-4b52-9d3a-%012d", uint32(n+1)*0x9e3779b1, n), Clock: time.Now(), Tokens: 18_000, tb: tb, dir: dir}
	s.Path = filepath.Join(home, ".claude", "projects", "-"+filepath.Base(dir), s.ID+".jsonl")
	s.check(os.MkdirAll(filepath.Dir(s.Path), 0o700))
	return s
}

// Spawn starts a sub-agent of the session.
func (s *Session) Spawn(name string) *Session {
	child := *s
	child.Path, child.agent = filepath.Join(strings.TrimSuffix(s.Path, ".jsonl"), "subagents", "agent-"+name+".jsonl"), name
	s.check(os.MkdirAll(filepath.Dir(child.Path), 0o700))
	return &child
}

func (s *Session) check(err error) {
	if err != nil {
		s.tb.Fatal(err)
	}
}

func (s *Session) write(kind string, record object) {
	s.Clock = s.Clock.Add(s.Pace)
	record["parentUuid"] = fmt.Sprint(s.ID, "-", s.records)
	s.records++
	record["type"], record["uuid"], record["timestamp"] = kind, fmt.Sprint(s.ID, "-", s.records), s.Clock.UTC()
	record["sessionId"], record["cwd"], record["version"] = s.ID, s.dir, "2.1.358"
	if s.agent != "" {
		record["agentId"], record["isSidechain"] = s.agent, true
	}
	file, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	s.check(err)
	s.check(errors.Join(json.NewEncoder(file).Encode(record), file.Close()))
}

func (s *Session) answer(block object) {
	s.write("assistant", object{"message": object{
		"id": fmt.Sprint("msg_", s.records), "role": "assistant", "model": "claude-sonnet-4-5", "content": []object{block},
		"usage": object{"input_tokens": s.Tokens - 40, "output_tokens": 40},
	}})
}

// Ask adds a prompt.
func (s *Session) Ask(text string) *Session {
	s.write("user", object{"message": object{"role": "user", "content": text}})
	return s
}

// Say adds a reply, measured at tokens.
func (s *Session) Say(text string, tokens int) *Session {
	s.Tokens = tokens
	s.answer(object{"type": "text", "text": text})
	return s
}

// Use adds a call of Bash with a command, or of another tool with a path, whose result is about tokens long.
func (s *Session) Use(tool, on string, tokens int) *Session {
	id, input := fmt.Sprint("toolu_", s.records), object{"file_path": filepath.Join(s.dir, on)}
	if tool == "Bash" {
		input = object{"command": on}
	}
	s.answer(object{"type": "tool_use", "id": id, "name": tool, "input": input})
	s.write("user", object{"message": object{"role": "user", "content": []object{
		{"type": "tool_result", "tool_use_id": id, "content": strings.Repeat("one more line of the output here\n", tokens/9+1)},
	}}})
	s.Tokens += tokens
	return s
}

// Compact adds a compaction with its summary.
func (s *Session) Compact(summary string) *Session {
	s.write("system", object{"subtype": "compact_boundary", "compactMetadata": object{"trigger": "auto", "preTokens": s.Tokens}})
	s.write("user", object{"isCompactSummary": true, "message": object{"role": "user", "content": summary}})
	s.Tokens = 27_000
	return s
}

// Jam adds prompts that the provider refuses as too large, until the session is stuck.
func (s *Session) Jam() *Session {
	for range 3 {
		s.Ask("Carry on.").write("assistant", object{
			"isApiErrorMessage": true, "apiErrorStatus": 413, "error": "invalid_request",
			"message": object{"id": fmt.Sprint("msg_", s.records), "role": "assistant", "model": "<synthetic>", "content": []object{
				{"type": "text", "text": `API Error: 413 {"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}`},
			}},
		})
	}
	return s
}

// Age has the transcript last change this long ago.
func (s *Session) Age(by time.Duration) *Session {
	s.check(os.Chtimes(s.Path, time.Time{}, time.Now().Add(-by)))
	return s
}
