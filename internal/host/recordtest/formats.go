package recordtest

import (
	"os"
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// format writes one host's records, with the fields of its recordings that ctxkeel needs.
type format interface {
	open()
	prompt(text string)
	reply(text string)
	shell(id, command, output string, failed bool)
	compact(summary string)
}

func block(kind, text string) []object { return []object{{"type": kind, "text": text}} }

type claude struct{ *Log }

func (c claude) add(kind string, record object) {
	record["uuid"] = c.next()
	record["type"], record["parentUuid"], record["timestamp"], record["sessionId"], record["cwd"] = kind, c.id(1), c.Clock, c.ID, c.Dir
	if c.Version != "" {
		record["version"] = c.Version
	}
	if c.agent != "" {
		record["agentId"], record["isSidechain"] = c.agent, true
	}
	c.line(record)
}

func (c claude) say(content []object) {
	usage := object{"input_tokens": c.Tokens, "output_tokens": c.Generated}
	c.add("assistant", object{"message": object{"id": c.id(0), "role": "assistant", "model": c.Model, "usage": usage, "content": content}})
}

func (claude) open() {} // its file appears with its first record

func (c claude) prompt(text string) {
	c.add("user", object{"message": object{"role": "user", "content": text}})
}

func (c claude) reply(text string) { c.say(block("text", text)) }

func (c claude) shell(id, command, output string, failed bool) {
	c.use(id, "Bash", object{"command": command}, output, failed)
}

func (c claude) use(id, tool string, input object, output string, failed bool) {
	c.say([]object{{"type": "tool_use", "id": id, "name": tool, "input": input}})
	c.add("user", object{"message": object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}}}})
}

func (c claude) compact(summary string) {
	c.add("system", object{"subtype": "compact_boundary", "compactMetadata": object{"trigger": "auto"}})
	c.add("user", object{"isCompactSummary": true, "message": object{"role": "user", "content": summary}})
}

type codex struct{ *Log }

func (c codex) add(kind string, payload object) {
	c.next()
	c.line(object{"timestamp": c.Clock, "type": kind, "payload": payload})
}

func (c codex) count() {
	usage := object{"input_tokens": c.Tokens, "output_tokens": c.Generated, "total_tokens": c.Tokens + c.Generated}
	total := object{"total_tokens": c.records * 1000}
	c.add("event_msg", object{"type": "token_count", "info": object{"last_token_usage": usage, "total_token_usage": total, "model_context_window": 200_000}})
}

func (c codex) open() {
	c.add("session_meta", object{"id": c.ID, "session_id": c.ID, "cwd": c.Dir, "source": "cli", "cli_version": "0.150.0", "originator": "codex_cli_rs"})
	c.add("turn_context", object{"cwd": c.Dir, "model": "gpt-5.5"})
}

func (c codex) prompt(text string) {
	c.add("response_item", object{"type": "message", "role": "user", "content": block("input_text", text)})
	c.add("event_msg", object{"type": "user_message", "message": text})
}

func (c codex) reply(text string) {
	c.add("response_item", object{"type": "message", "role": "assistant", "content": block("output_text", text)})
	c.count()
}

func (c codex) shell(id, command, output string, failed bool) {
	code := map[bool]string{false: "0", true: "1"}[failed]
	c.add("response_item", object{"type": "function_call", "name": "exec_command", "call_id": id, "arguments": encode(object{"cmd": command})})
	c.add("response_item", object{"type": "function_call_output", "call_id": id, "output": "Chunk ID: 1\nProcess exited with code " + code + "\nOutput:\n" + output})
	c.count()
}

func (c codex) compact(summary string) { c.add("compacted", object{"message": summary}) }

type gemini struct{ *Log }

func (g gemini) add(kind string, message object) {
	message["id"] = g.next()
	message["type"], message["timestamp"] = kind, g.Clock
	g.line(message)
}

func (g gemini) say(message object) {
	message["model"], message["tokens"] = "gemini-2.5-pro", object{"input": g.Tokens, "output": g.Generated, "total": g.Tokens + g.Generated}
	g.add("gemini", message)
}

func (g gemini) open() {
	testenv.Check(g.tb, os.WriteFile(filepath.Join(g.Path, "../../.project_root"), []byte(g.Dir), 0o644))
	g.line(object{"sessionId": g.ID, "projectHash": "0", "startTime": g.Clock, "kind": "main"})
}

func (g gemini) prompt(text string) { g.add("user", object{"content": []object{{"text": text}}}) }

func (g gemini) reply(text string) { g.say(object{"content": text}) }

func (g gemini) shell(id, command, output string, failed bool) {
	g.say(object{"content": "", "toolCalls": []object{{"id": id, "name": "run_shell_command", "args": object{"command": command}, "status": "scheduled"}}})
	response := object{map[bool]string{false: "output", true: "error"}[failed]: output}
	g.add("user", object{"content": []object{{"functionResponse": object{"id": id, "name": "run_shell_command", "response": response}}}})
}

func (g gemini) compact(summary string) {
	g.line(object{"$set": object{"messages": []object{
		{"id": g.next(), "type": "user", "content": []object{{"text": summary}}},
		{"id": g.next(), "type": "gemini", "content": "Got it. Thanks for the additional context!"},
	}}})
}

// pi is also OpenClaw, which keeps the same entries in a database.
type pi struct{ *Log }

func (p pi) add(entry object) {
	if entry["type"] != "session" {
		entry["id"] = p.next()
		entry["parentId"] = p.id(1)
	}
	if entry["timestamp"] = p.Clock; !p.InDatabase() {
		p.line(entry)
		return
	}
	p.sql(`BEGIN; INSERT INTO transcript_events VALUES (%s, %s, %s, %s, NULL); INSERT INTO session_transcript_active_events VALUES (%[1]s, %[2]s, %[2]s); COMMIT`,
		p.ID, p.records, encode(entry), p.Clock.UnixMilli())
}

func (p pi) say(content []object) {
	usage := object{"input": p.Tokens, "output": p.Generated}
	p.add(object{"type": "message", "message": object{"role": "assistant", "model": p.Model, "stopReason": "stop", "usage": usage, "content": content}})
}

func (p pi) open() {
	if p.InDatabase() {
		p.sql(`PRAGMA user_version=23;
			CREATE TABLE IF NOT EXISTS session_nodes (session_key TEXT PRIMARY KEY, current_session_id, entry_json, updated_at);
			CREATE TABLE IF NOT EXISTS session_windows (session_id TEXT PRIMARY KEY, session_key TEXT);
			CREATE TABLE IF NOT EXISTS transcript_events (session_id TEXT, seq INTEGER, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq));
			CREATE TABLE IF NOT EXISTS session_transcript_active_events (session_id TEXT, active_position INTEGER, event_seq INTEGER, PRIMARY KEY (session_id, active_position));
			INSERT OR REPLACE INTO session_nodes VALUES (%s, %s, %s, %s); INSERT INTO session_windows VALUES (%[2]s, %[1]s)`,
			p.Key, p.ID, encode(p.Entry), p.Clock.UnixMilli())
	}
	p.add(object{"type": "session", "version": 3, "id": p.ID, "cwd": p.Dir})
}

func (p pi) prompt(text string) {
	message := object{"role": "user", "content": block("text", text)}
	if p.InDatabase() {
		message["__openclaw"] = object{"senderIsOwner": true}
	}
	p.add(object{"type": "message", "message": message})
}

func (p pi) reply(text string) { p.say(block("text", text)) }

func (p pi) shell(id, command, output string, failed bool) {
	p.say([]object{{"type": "toolCall", "id": id, "name": "bash", "arguments": object{"command": command}}})
	p.add(object{"type": "message", "message": object{"role": "toolResult", "toolCallId": id, "toolName": "bash", "isError": failed, "content": block("text", output)}})
}

func (p pi) compact(summary string) {
	p.add(object{"type": "compaction", "summary": summary, "firstKeptEntryId": p.id(0)})
}

type opencode struct{ *Log }

func (o opencode) add(info object, parts ...object) {
	id := o.ID + o.next()
	now := o.Clock.UnixMilli()
	info["time"] = object{"created": now, "completed": now}
	o.sql(`INSERT INTO message VALUES (%s, %s, %s, %[3]s, %s); UPDATE session SET time_updated = %[3]s;
		INSERT INTO part SELECT %[1]s || key, %[1]s, %[2]s, %[3]s, %[3]s, value FROM json_each(%[5]s)`, id, o.ID, now, encode(info), encode(parts))
}

func (o opencode) say(info, part object) {
	tokens := object{"input": o.Tokens, "output": o.Generated, "total": o.Tokens + o.Generated}
	info["role"], info["modelID"], info["providerID"], info["tokens"], info["finish"] = "assistant", o.Model, "anthropic", tokens, "stop"
	o.add(info, part, object{"type": "step-finish", "reason": "stop", "tokens": tokens})
}

func (o opencode) open() {
	o.sql(`CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, parent_id, directory, time_updated);
		CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
		CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
		CREATE INDEX IF NOT EXISTS message_order ON message (session_id, time_created, id);
		CREATE INDEX IF NOT EXISTS part_order ON part (message_id, id);
		INSERT INTO session VALUES (%s, NULL, %s, %s)`, o.ID, o.Dir, o.Clock.UnixMilli())
}

func (o opencode) prompt(text string) { o.add(object{"role": "user"}, block("text", text)...) }

func (o opencode) reply(text string) { o.say(object{}, block("text", text)[0]) }

func (o opencode) shell(id, command, output string, failed bool) {
	state := object{"status": "completed", "input": object{"command": command}, "output": output}
	if failed {
		state = object{"status": "error", "input": state["input"], "error": output}
	}
	o.say(object{}, object{"type": "tool", "tool": "bash", "callID": id, "state": state})
}

func (o opencode) compact(summary string) {
	o.add(object{"role": "user"}, object{"type": "compaction", "auto": true})
	o.say(object{"summary": true, "mode": "compaction", "agent": "compaction"}, block("text", summary)[0])
}
