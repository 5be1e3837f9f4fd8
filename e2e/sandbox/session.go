//go:build unix

package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host/recordtest"
)

// Hosts lists every host.
func Hosts() []string {
	return []string{"claude-code", "codex", "gemini-cli", "openclaw", "opencode", "pi"}
}

// A Moment is a point at which a host calls its hook.
type Moment string

// The moments, named as plugins send them.
const (
	Started    Moment = "started"
	Prompted   Moment = "prompted"
	Calling    Moment = "calling"
	Returned   Moment = "returned"
	Compacting Moment = "compacting"
	// Compacted stands for the first hook after a compaction that can carry the anchor.
	Compacted Moment = "compacted"
	// Requesting stands for the hook that can add context at the start of a turn.
	Requesting Moment = "requesting"
	Stopped    Moment = "stopped"
)

// Moments lists the moments of an ordinary turn.
func Moments() []Moment { return []Moment{Started, Prompted, Requesting, Calling, Returned, Stopped} }

type object = map[string]any

// A Session imitates a host: it writes records as the host does, and calls its hooks.
type Session struct {
	*Box
	*recordtest.Log
}

const openclawKey = "agent:main:main"

// Session starts a session of a host in the project.
func (b *Box) Session(host string) *Session {
	return b.SessionNamed(host, "5e551011-0000-4000-8000-000000000001")
}

// SessionNamed is [Box.Session] with a chosen id.
func (b *Box) SessionNamed(host, id string) *Session {
	b.T.Helper()
	path := map[string]string{
		"claude-code": ".claude/projects/project/" + id + ".jsonl",
		"codex":       ".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-" + id + ".jsonl",
		"gemini-cli":  ".gemini/tmp/project/chats/session-" + id + ".jsonl",
		"openclaw":    ".openclaw/agents/main/agent/openclaw-agent.sqlite",
		"opencode":    ".local/share/opencode/opencode.db",
		"pi":          ".pi/agent/sessions/project/" + id + ".jsonl",
	}[host]
	log := &recordtest.Log{
		Host: host, ID: id, Path: filepath.Join(b.Home, path), Dir: b.Project, Model: "claude-sonnet-4-6",
		Key: openclawKey, Entry: object{"contextTokens": 200_000},
		Stem: "r", Clock: time.Now().Add(-time.Hour).UTC(), Tick: time.Millisecond, Tokens: 20_000, Generated: 20,
	}
	if log.Start(b.T); host == "claude-code" {
		log.Append("") // some tests need the file before it has a record
	}
	return &Session{b, log}
}

// Reply records the model's words, and the size of the context. 0 leaves that as it was.
func (s *Session) Reply(text string, tokens int) {
	s.Tokens = cmp.Or(tokens, s.Tokens)
	s.Log.Reply(text)
}

// Shell records a command and its output.
func (s *Session) Shell(command, output string, failed bool) {
	s.Tokens += 100
	s.Log.Shell(command, output, failed)
}

// Call records any tool call of Claude Code.
func (s *Session) Call(tool string, input map[string]any) { s.Log.Call(tool, input, "done") }

// Compact records a compaction whose summary keeps nothing.
func (s *Session) Compact() {
	s.Tokens = 20_000
	s.Log.Compact("The work goes on.")
}

// Fire calls the hook of a moment, which must be harmless, and gives its answer. The text is a prompt, command or output.
func (s *Session) Fire(moment Moment, text string) string {
	s.T.Helper()
	return s.Hook(s.Host, s.Payload(moment, text))
}

// Payload is the input of that hook.
func (s *Session) Payload(moment Moment, text string) string { return JSON(s.Fields(moment, text)) }

// Fields is the payload before it is encoded.
func (s *Session) Fields(moment Moment, text string) map[string]any {
	text = cmp.Or(text, "go on")
	if s.Host == "claude-code" || s.Host == "codex" || s.Host == "gemini-cli" {
		return s.nativeFields(moment, text)
	}
	if moment == Compacted && s.Host != "pi" {
		moment = Requesting
	}
	fields := object{"version": 1, "event": moment, "moment": moment, "session": s.ID, "path": s.Path, "facts": object{"dir": s.Project}}
	if s.Host == "openclaw" {
		fields["key"], fields["facts"] = openclawKey, object{"workspace": s.Project, "channel": "webchat"}
	}
	maps.Copy(fields, map[Moment]object{
		Prompted:   {"can": []string{"refuse", "notify"}, "text": text},
		Calling:    {"can": []string{"refuse"}, "id": "call", "tool": object{"name": "bash", "input": object{"command": text}}},
		Returned:   {"can": []string{"replace"}, "id": "call", "tool": object{"name": "bash"}, "text": text},
		Compacted:  {"can": []string{"inject"}},
		Requesting: {"can": []string{"inject"}},
		Stopped:    {"can": []string{"notify"}},
	}[moment])
	return fields
}

func (s *Session) nativeFields(moment Moment, text string) object {
	events := map[Moment]string{
		Started: "SessionStart", Compacted: "SessionStart", Prompted: "UserPromptSubmit", Requesting: "UserPromptSubmit",
		Calling: "PreToolUse", Returned: "PostToolUse", Compacting: "PreCompact", Stopped: "Stop",
	}
	tool := "Bash"
	if s.Host == "gemini-cli" {
		tool, events = "run_shell_command", map[Moment]string{
			Started: "SessionStart", Compacted: "BeforeAgent", Prompted: "BeforeAgent", Requesting: "BeforeAgent",
			Calling: "BeforeTool", Returned: "AfterTool", Compacting: "PreCompress", Stopped: "AfterAgent",
		}
	}
	fields := object{"session_id": s.ID, "transcript_path": s.Path, "cwd": s.Project, "hook_event_name": events[moment]}
	maps.Copy(fields, map[Moment]object{
		Started:    {"source": "startup"},
		Compacted:  {"source": "compact", "prompt": text},
		Prompted:   {"prompt": text},
		Requesting: {"prompt": text},
		Calling:    {"tool_name": tool, "tool_use_id": "call", "tool_input": object{"command": text}},
		Returned:   {"tool_name": tool, "tool_use_id": "call", "tool_response": object{"stdout": text, "llmContent": text}},
		Compacting: {"trigger": "manual"},
	}[moment])
	return fields
}

// JSON encodes a value that is known to encode.
func JSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
