//go:build unix

package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"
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
	Host, ID string
	// Path is its transcript or database.
	Path string
	// Clock is the time of the latest record. Each one moves it on by Tick.
	Clock time.Time
	Tick  time.Duration

	format  format
	records int
	tokens  int
}

// Session starts a session of a host in the project.
func (b *Box) Session(host string) *Session {
	return b.SessionNamed(host, "5e551011-0000-4000-8000-000000000001")
}

// SessionNamed is [Box.Session] with a chosen id.
func (b *Box) SessionNamed(host, id string) *Session {
	b.T.Helper()
	s := &Session{Box: b, Host: host, ID: id, Clock: time.Now().Add(-time.Hour).UTC(), Tick: time.Millisecond, tokens: 20_000}
	switch host {
	case "claude-code":
		s.format, s.Path = claude{s}, ".claude/projects/project/"+id+".jsonl"
	case "codex":
		s.format, s.Path = codex{s}, ".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-"+id+".jsonl"
	case "gemini-cli":
		s.format, s.Path = gemini{s}, ".gemini/tmp/project/chats/session-"+id+".jsonl"
	case "openclaw":
		s.format, s.Path = pi{s}, ".openclaw/agents/main/agent/openclaw-agent.sqlite"
	case "opencode":
		s.format, s.Path = opencode{s}, ".local/share/opencode/opencode.db"
	default:
		s.format, s.Path = pi{s}, ".pi/agent/sessions/project/"+id+".jsonl"
	}
	s.Path = filepath.Join(b.Home, s.Path)
	b.Check(os.MkdirAll(filepath.Dir(s.Path), 0o755))
	s.format.open()
	return s
}

// InDatabase reports whether the host keeps its records in SQLite.
func (s *Session) InDatabase() bool { return filepath.Ext(s.Path) != ".jsonl" }

// Prompt records what the user typed.
func (s *Session) Prompt(text string) { s.format.prompt(text) }

// Reply records the model's words, and the size of the context. 0 leaves that as it was.
func (s *Session) Reply(text string, tokens int) {
	s.tokens = cmp.Or(tokens, s.tokens)
	s.format.reply(text)
}

// Shell records a command and its output.
func (s *Session) Shell(command, output string, failed bool) {
	s.tokens += 100
	s.format.shell("call"+s.next(), command, output, failed)
}

// Compact records a compaction whose summary keeps nothing.
func (s *Session) Compact() {
	s.tokens = 20_000
	s.format.compact("The work goes on.")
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

// Append adds text to the transcript.
func (s *Session) Append(text string) {
	s.T.Helper()
	file, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	s.Check(err)
	defer file.Close()
	_, err = file.WriteString(text)
	s.Check(err)
}

// next moves on to a new record, and gives its id.
func (s *Session) next() string {
	s.records++
	s.Clock = s.Clock.Add(s.Tick)
	return s.id(0)
}

func (s *Session) id(back int) string { return fmt.Sprintf("r%08d", s.records-back) }

// JSON encodes a value that is known to encode.
func JSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
