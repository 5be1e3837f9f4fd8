package opencode

import (
	"cmp"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// state is what one read leaves for the next.
type state struct {
	position
	V2       bool   `json:"v2,omitzero"`
	Dir      string `json:"dir,omitzero"`
	Child    bool   `json:"child,omitzero"`
	Model    string `json:"model,omitzero"`
	Provider string `json:"provider,omitzero"`
	// Manual and Overflow describe the latest request to compact.
	Manual   bool `json:"manual,omitzero"`
	Overflow bool `json:"overflow,omitzero"`
	// Root is the top of the worktree, once a plan has been approved.
	Root string `json:"root,omitzero"`
	// Prompt is the digest of the latest prompt, which the host stores again after an overflow.
	Prompt uint64 `json:"prompt,omitzero"`
}

// position is the message being read. A reply is read part by part as it grows.
type position struct {
	Message string `json:"message,omitzero"`
	Done    bool   `json:"done,omitzero"`
	// Part is the last part read. Called says that the next is a tool whose call has been read.
	Part   string `json:"part,omitzero"`
	Called bool   `json:"called,omitzero"`
	// Items counts the parts read, in OpenCode 2.
	Items int `json:"items,omitzero"`
}

// reader turns messages and their parts into events, wherever they are stored.
type reader struct {
	*state
	adapter *Adapter
	out     func(*event.Event)
	event   event.Event
	// commands is loaded at the first prompt.
	commands commands
	// readChild and measureBlob reach into the database, and are nil for an export.
	readChild   func(sub *reader, session string)
	measureBlob func(hash string) event.Image
	// depth counts the sub-agents between this session and the one being read.
	depth int
}

type message struct {
	id   string
	at   time.Time
	info *fastjson.Value
	// final says that the host will not change it again.
	final bool

	// What the parts of a prompt or summary add up to.
	words, added, unknown []string
	images                []event.Image
	compacts              bool
	// typed is the command line that the plugin saw a prompt expanded from.
	typed string
}

func (m *message) role() string { return host.Text(m.info, "role") }

// streams reports whether the message's parts are events of their own.
func (m *message) streams() bool { return m.role() == "assistant" && !m.info.GetBool("summary") }

func (r *reader) emit(at time.Time, ev event.Event) {
	r.event = ev
	r.event.At = at
	r.out(&r.event)
}

func (r *reader) describeSession(dir, parent string) {
	if dir == r.Dir && r.Child == (parent != "") {
		return
	}
	r.Dir, r.Child = dir, parent != ""
	facts := event.Facts{Dir: dir, Parent: parent, Channel: "cli"}
	if r.Child {
		facts.Role = event.RoleSubagent
	}
	r.emit(time.Time{}, event.Event{Kind: event.Described, Facts: facts})
}

func (r *reader) describeModel(at time.Time, provider, model string) {
	facts := event.Facts{Dir: r.Dir, Provider: provider, Model: model}
	if r.depth > 0 || facts.Model == "" || facts.Model == r.Model && facts.Provider == r.Provider {
		return
	}
	r.Provider, r.Model = facts.Provider, facts.Model
	r.adapter.measureModel(&facts, r.V2)
	r.emit(at, event.Event{Kind: event.Described, Facts: facts})
}

// part reads one part, and reports false if it is not finished yet.
func (r *reader) part(m *message, part *fastjson.Value) bool {
	switch kind := host.Text(part, "type"); kind {
	case "text":
		return r.text(m, part)
	case "tool":
		return !m.streams() || r.tool(m, part)
	case "file":
		m.images = appendImage(m.images, part)
	case "compaction":
		m.compacts, r.Manual, r.Overflow = true, !part.GetBool("auto"), part.GetBool("overflow")
	case "step-start", "step-finish", "reasoning", "patch", "snapshot", "retry", "agent", "subtask":
	default:
		if m.streams() {
			r.emit(m.at, event.Event{Kind: event.Unknown, Text: "part/" + kind})
		} else {
			m.unknown = append(m.unknown, "part/"+kind)
		}
	}
	return true
}

func (r *reader) text(m *message, part *fastjson.Value) bool {
	switch text := host.Text(part, "text"); {
	case m.streams() && !m.final && !part.Exists("time", "end"):
		return false
	case text == "" || part.GetBool("ignored"):
	case m.streams():
		r.emit(m.at, event.Event{Kind: event.Reply, Text: text})
	case part.GetBool("synthetic"):
		m.added = append(m.added, text)
	default:
		m.words, m.typed = append(m.words, text), cmp.Or(m.typed, host.Text(part, "metadata", "ctxkeelTyped"))
	}
	return true
}

func (r *reader) tool(m *message, part *fastjson.Value) bool {
	id, call := host.Text(part, "callID"), part.Get("state")
	status, name := host.Text(call, "status"), host.Text(part, "tool")
	if status == "pending" && !m.final {
		return false
	}
	if !r.Called {
		r.emit(m.at, event.Event{Kind: event.Call, ID: id, Tool: describeTool(name, call.Get("input"))})
	}
	if r.Called = status == "running" && !m.final; r.Called {
		return false
	}

	result := event.Event{Kind: event.Result, ID: id, Output: call.GetStringBytes("output"), Failed: call.GetInt("metadata", "exit") != 0}
	if status != "completed" { // the host supplies an error for a call that was cut short
		result.Output, result.Failed = call.GetStringBytes("error"), true
		result.Denied = strings.HasPrefix(host.Text(call, "error"), "The user rejected permission")
	}
	for _, file := range call.GetArray("attachments") {
		result.Images = appendImage(result.Images, file)
	}
	at := timeAt(m.at, call, "end")
	r.emit(at, result)
	var reason string
	if result.Denied {
		_, reason, _ = strings.Cut(host.Text(call, "error"), "with the following feedback: ")
	}
	if name == "plan_exit" {
		r.Root = host.Text(m.info, "path", "root")
	}
	r.afterResult(m.at, at, name, call, reason)
	return true
}

func appendImage(images []event.Image, file *fastjson.Value) []event.Image {
	if !isMedia(host.Text(file, "mime")) {
		return images
	}
	return append(images, host.InlineImage(file.GetStringBytes("url")))
}

// isMedia is false for text files and folders, whose content the host puts in parts of their own.
func isMedia(mime string) bool { return mime != "text/plain" && mime != "application/x-directory" }

func timeAt(fallback time.Time, v *fastjson.Value, key string) time.Time {
	if ms := v.GetInt64("time", key); ms > 0 {
		return time.UnixMilli(ms).UTC()
	}
	return fallback
}

// finish emits what can be known only from a whole message.
func (r *reader) finish(m *message) {
	r.Done = true
	switch role := m.role(); role {
	case "user":
		r.finishUser(m)
	case "assistant":
		r.finishAssistant(m)
	default:
		m.unknown = append(m.unknown, "message/"+cmp.Or(role, "untyped"))
	}
	for _, name := range m.unknown {
		r.emit(m.at, event.Event{Kind: event.Unknown, Text: name})
	}
}

// addedMark ends the id of the text that the host adds to a prompt.
const addedMark = "+"

func (r *reader) finishUser(m *message) {
	if m.compacts {
		if r.Overflow { // the only trace of the request that was refused
			r.emit(m.at, event.Event{Kind: event.Failure, Text: overflowMark})
		}
		return
	}
	r.describeModel(m.at, host.Text(m.info, "model", "providerID"), host.Text(m.info, "model", "modelID"))
	if len(m.words) > 0 || len(m.images) > 0 {
		prompt := r.prompt(m.id, strings.Join(m.words, "\n"), m.typed, m.images)
		digest := host.Hash([]byte(cmp.Or(m.words...)))
		if r.Overflow && digest == r.Prompt {
			prompt.Kind = event.Injected
		}
		r.Prompt = digest
		r.emit(m.at, prompt)
	}
	if r.Overflow = false; len(m.added) > 0 {
		r.emit(m.at, event.Event{Kind: event.Injected, ID: m.id + addedMark, Text: strings.Join(m.added, "\n")})
		if plan := r.approvedPlan(m.added[0]); plan != "" {
			r.emit(m.at, event.Event{Kind: event.Approval, Text: plan})
		}
	}
}

func (r *reader) finishAssistant(m *message) {
	at, failure := timeAt(m.at, m.info, "completed"), m.info.Get("error")
	if m.streams() {
		if input, generated := usage(m.info.Get("tokens")); input > 0 {
			r.describeModel(m.at, host.Text(m.info, "providerID"), host.Text(m.info, "modelID"))
			r.emit(at, event.Event{Kind: event.Usage, ID: m.id, Input: input, Generated: generated})
		}
	}
	switch name := host.Text(failure, "name"); {
	case name == "MessageAbortedError":
		r.emit(at, event.Event{Kind: event.Interrupt})
	case name != "":
		r.emit(at, event.Event{Kind: event.Failure, Text: failureText(failure), Status: failure.GetInt("data", "statusCode")})
	case !m.streams() && m.info.Exists("finish"):
		r.emit(at, event.Event{Kind: event.Compaction, ID: m.id, Manual: r.Manual})
		r.emit(at, event.Event{Kind: event.Summary, Text: strings.Join(m.words, "\n\n")})
	}
}

// usage prefers the total, since older versions count reasoning within output and newer ones beside it.
func usage(tokens *fastjson.Value) (input, generated int) {
	input = tokens.GetInt("input") + tokens.GetInt("cache", "read") + tokens.GetInt("cache", "write")
	if total := tokens.GetInt("total"); total >= input {
		return input, total - input
	}
	return input, tokens.GetInt("output")
}

const overflowMark = "context overflow"

func failureText(failure *fastjson.Value) string {
	name, text := host.Text(failure, "name"), host.Text(failure, "data", "message")
	if name == "ContextOverflowError" {
		text = overflowMark + ": " + text
	}
	return strings.TrimSpace(cmp.Or(text, name) + " " + host.Text(failure, "data", "responseBody"))
}
