// Package fleettest writes invented sessions into a scratch home, as their hosts would,
// for the tests and benchmarks of whatever watches many sessions.
package fleettest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
)

type object = map[string]any

// Fleet is the sessions under one home. It is for one goroutine.
type Fleet struct {
	tb      testing.TB
	home    string
	gateway *sqlite3.Conn
}

// New returns a fleet with no sessions.
func New(tb testing.TB, home string) *Fleet { return &Fleet{tb: tb, home: home} }

func (f *Fleet) must(err error) {
	f.tb.Helper()
	if err != nil {
		f.tb.Fatal(err)
	}
}

func (f *Fleet) encode(record object) string {
	line, err := json.Marshal(record)
	f.must(err)
	return string(line)
}

// ID makes a session id from any name.
func ID(name string) string {
	sum := sha256.Sum256([]byte(name))
	sum[6] = sum[6]&0x0f | 0x40 // a UUID of version 4
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// Transcript is a Claude Code session.
type Transcript struct {
	ID, Path string

	fleet *Fleet
	// common is the fields of every record.
	common  object
	records int
	last    any
}

// Claude starts a session in a project under the home. Its file appears with its first record.
func (f *Fleet) Claude(name, project string) *Transcript {
	id, dir := ID(name), filepath.Join(f.home, project)
	f.must(os.MkdirAll(dir, 0o700))
	return &Transcript{
		ID: id, Path: filepath.Join(f.home, ".claude", "projects", "-"+project, id+".jsonl"),
		fleet: f, common: object{"sessionId": id, "cwd": dir, "version": "2.1.19", "isSidechain": false},
	}
}

// Subagent starts a sub-agent of the session.
func (t *Transcript) Subagent(name string) *Transcript {
	agent := "a" + ID(name)[:6]
	return &Transcript{
		ID: "agent-" + agent, Path: filepath.Join(filepath.Dir(t.Path), t.ID, "subagents", "agent-"+agent+".jsonl"),
		fleet: t.fleet, common: object{"sessionId": t.ID, "cwd": t.common["cwd"], "version": "2.1.19", "isSidechain": true, "agentId": agent},
	}
}

func (t *Transcript) add(records ...object) *Transcript {
	var lines strings.Builder
	for _, record := range records {
		maps.Copy(record, t.common)
		t.records++
		record["parentUuid"], t.last = t.last, ID(fmt.Sprint(t.ID, t.records))
		record["uuid"], record["timestamp"] = t.last, time.Now().UTC()
		lines.WriteString(t.fleet.encode(record) + "\n")
	}
	t.fleet.must(os.MkdirAll(filepath.Dir(t.Path), 0o700))
	file, err := os.OpenFile(t.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	t.fleet.must(err)
	_, err = file.WriteString(lines.String())
	t.fleet.must(err)
	t.fleet.must(file.Close())
	return t
}

func (t *Transcript) reply(tokens int, block object) object {
	return object{"type": "assistant", "message": object{
		"id": fmt.Sprint("msg_", t.records), "role": "assistant", "model": "claude-sonnet-4-5", "content": []object{block},
		"usage": object{"input_tokens": tokens, "output_tokens": 0},
	}}
}

// Prompt adds something that the user typed.
func (t *Transcript) Prompt(text string) *Transcript {
	return t.add(object{"type": "user", "message": object{"role": "user", "content": text}})
}

// Reply adds an answer to a request of so many tokens.
func (t *Transcript) Reply(tokens int) *Transcript {
	return t.add(t.reply(tokens, object{"type": "text", "text": "Done."}))
}

// Run adds a shell command and its output, in answer to a request of so many tokens.
func (t *Transcript) Run(tokens int, command, output string) *Transcript {
	id := fmt.Sprint("toolu_", t.records)
	return t.add(
		t.reply(tokens, object{"type": "tool_use", "id": id, "name": "Bash", "input": object{"command": command}}),
		object{"type": "user", "message": object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": output}}}},
	)
}

// Climb adds so many different commands, over which the context grows from one size to another.
func (t *Transcript) Climb(from, to, steps int) *Transcript {
	for i := range steps {
		t.Run(from+(to-from)*(i+1)/steps, fmt.Sprint("go test ./part", t.records), fmt.Sprint("ok part", t.records))
	}
	return t
}

// Fail adds the provider's refusal of a request.
func (t *Transcript) Fail(message string) *Transcript {
	record := t.reply(0, object{"type": "text", "text": message})
	record["isApiErrorMessage"], record["error"] = true, "invalid_request"
	record["message"].(object)["model"] = "<synthetic>"
	return t.add(record)
}

// Age makes the session's file seem last written so long ago.
func (t *Transcript) Age(by time.Duration) *Transcript {
	t.fleet.must(os.Chtimes(t.Path, time.Time{}, time.Now().Add(-by)))
	return t
}

// Channel is an OpenClaw session in a Discord channel.
type Channel struct {
	ID, Key string

	fleet *Fleet
	seq   int
}

// Workspace is where the OpenClaw agent keeps its memory.
func (f *Fleet) Workspace() string { return filepath.Join(f.home, ".openclaw", "workspace") }

// Discord starts a session in the OpenClaw agent's database, which stays open as in a running gateway.
func (f *Fleet) Discord(channel string) *Channel {
	if f.gateway == nil {
		path := filepath.Join(f.home, ".openclaw", "agents", "main", "agent", "openclaw-agent.sqlite")
		f.must(os.MkdirAll(filepath.Dir(path), 0o700))
		f.must(os.MkdirAll(f.Workspace(), 0o700))
		conn, err := sqlite3.Open(path)
		f.must(err)
		f.tb.Cleanup(func() { f.must(conn.Close()) })
		f.gateway = conn
		f.must(conn.Exec(`PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; PRAGMA user_version=23;
			CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id, entry_json, updated_at);
			CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT);
			CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq));
			CREATE TABLE session_transcript_active_events (session_id TEXT, active_position INTEGER, event_seq INTEGER, PRIMARY KEY (session_id, active_position))`))
	}
	c := &Channel{ID: ID(channel), Key: "agent:main:discord:channel:" + channel, fleet: f}
	entry := f.encode(object{"contextTokens": 200_000, "channel": "discord", "chatType": "channel", "systemPromptReport": object{"workspaceDir": f.Workspace()}})
	f.must(f.gateway.Exec(fmt.Sprintf(`INSERT INTO session_nodes VALUES (%s, %s, %s, %d); INSERT INTO session_windows VALUES (%[2]s, %[1]s)`,
		sqlite3.Quote(c.Key), sqlite3.Quote(c.ID), sqlite3.Quote(entry), time.Now().UnixMilli())))
	return c
}

// Turn adds a message, and the answer to a request of so many tokens.
func (c *Channel) Turn(text string, tokens int) *Channel {
	var statements strings.Builder
	for _, message := range []object{
		{"role": "user", "content": text, "__openclaw": object{"senderIsOwner": true}},
		{"role": "assistant", "model": "claude-sonnet-4-5", "stopReason": "stop", "content": []object{{"type": "text", "text": "Done."}}, "usage": object{"input": tokens}},
	} {
		event := c.fleet.encode(object{"type": "message", "timestamp": time.Now().UTC(), "message": message})
		fmt.Fprintf(&statements, `INSERT INTO transcript_events VALUES (%s, %d, %s, %d, NULL);
			INSERT INTO session_transcript_active_events VALUES (%[1]s, %[2]d - 1, %[2]d);`,
			sqlite3.Quote(c.ID), c.seq+1, sqlite3.Quote(event), time.Now().UnixMilli())
		c.seq++
	}
	c.fleet.must(c.fleet.gateway.Exec("BEGIN;" + statements.String() + "COMMIT"))
	return c
}
