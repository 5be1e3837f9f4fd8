package opencode

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// record is one message of OpenCode 2, which holds its own parts.
type record struct {
	id, kind string
	data     *fastjson.Value
	// final says that the host will not change it again.
	final bool
}

func (m *record) at() time.Time { return timeAt(time.Time{}, m.data, "created") }

// settled reports whether the host has marked the message as finished.
func (m *record) settled() bool {
	switch m.kind {
	case "assistant":
		return m.data.Exists("time", "completed")
	case "compaction":
		return host.Text(m.data, "status") != "running"
	}
	return true
}

// record reads what is new in a message, and reports false if more is to come.
func (r *reader) record(m *record) bool {
	switch m.kind {
	case "user":
		r.user(m)
	case "assistant":
		if !r.assistant(m) {
			return false
		}
	case "compaction":
		if !m.final {
			return false
		}
		r.compaction(m)
	case "synthetic", "system", "skill":
		note := event.Event{Kind: event.Injected, ID: m.id, Text: host.Text(m.data, "text")}
		child := host.Text(m.data, "metadata", "childID")
		if child != "" { // a background sub-agent's report
			note.Tool.Kind, note.Failed = event.ToolSpawn, host.Text(m.data, "metadata", "state") != "completed"
		}
		r.emit(m.at(), note)
		r.adoptWork(child, time.Time{}, m.at())
	case "shell":
		if !m.data.GetBool("metadata", "background") { // a message of its own tells the model of one that is
			r.emit(m.at(), event.Event{Kind: event.Injected, ID: m.id, Bytes: len(m.data.GetStringBytes("output", "output"))})
		}
	case "idle", "agent-switched", "model-switched", "location-switched":
	default:
		r.emit(m.at(), event.Event{Kind: event.Unknown, Text: "message/" + cmp.Or(m.kind, "untyped")})
	}
	r.Done = true
	return true
}

func (r *reader) user(m *record) {
	var images []event.Image
	added := 0
	for _, file := range m.data.GetArray("files") {
		if isMedia(host.Text(file, "mime")) {
			images = append(images, r.image(file))
		} else {
			added += base64.StdEncoding.DecodedLen(len(file.GetStringBytes("data")))
		}
	}
	for _, skill := range m.data.GetArray("skills") {
		added += len(skill.GetStringBytes("text"))
	}
	if text := host.Text(m.data, "text"); text != "" || images != nil {
		r.emit(m.at(), r.prompt(m.id, text, "", images))
	}
	if added > 0 {
		r.emit(m.at(), event.Event{Kind: event.Injected, ID: m.id + addedMark, Bytes: added})
	}
}

// blobMark starts the address of media that is stored apart from its message.
const blobMark = "media:"

func (r *reader) image(file *fastjson.Value) event.Image {
	uri := file.GetStringBytes("uri")
	if hash, apart := bytes.CutPrefix(uri, []byte(blobMark)); apart && r.measureBlob != nil {
		return r.measureBlob(string(hash))
	}
	if uri == nil {
		uri = file.GetStringBytes("data")
	}
	return host.InlineImage(uri)
}

func (r *reader) assistant(m *record) bool {
	for content := m.data.GetArray("content"); r.Items < len(content); r.Items++ {
		switch item := content[r.Items]; host.Text(item, "type") {
		case "text":
			if !m.final && r.Items == len(content)-1 {
				return false
			}
			if text := host.Text(item, "text"); text != "" {
				r.emit(m.at(), event.Event{Kind: event.Reply, Text: text})
			}
		case "tool":
			if !r.call(m, item) {
				return false
			}
		case "reasoning":
		default:
			r.emit(m.at(), event.Event{Kind: event.Unknown, Text: "part/" + host.Text(item, "type")})
		}
	}
	if !m.final {
		return false
	}
	at, tokens := timeAt(m.at(), m.data, "completed"), m.data.Get("tokens")
	if input, generated := usage(tokens); input > 0 {
		r.describeModel(m.at(), host.Text(m.data, "model", "providerID"), host.Text(m.data, "model", "id"))
		r.emit(at, event.Event{Kind: event.Usage, ID: m.id, Input: input, Generated: generated + tokens.GetInt("reasoning")})
	}
	r.failure(at, m.data.Get("error"))
	return true
}

func (r *reader) call(m *record, item *fastjson.Value) bool {
	id, name, call := host.Text(item, "id"), host.Text(item, "name"), item.Get("state")
	status := host.Text(call, "status")
	if status == "streaming" && !m.final {
		return false
	}
	if !r.Called {
		r.emit(m.at(), event.Event{Kind: event.Call, ID: id, Tool: describeTool(name, call.Get("input"))})
	}
	if r.Called = status == "running" && !m.final; r.Called {
		return false
	}

	result := event.Event{Kind: event.Result, ID: id, Failed: status != "completed" || call.GetInt("metadata", "exit") != 0}
	var texts [][]byte
	problem := host.Text(call, "error", "message")
	if problem != "" {
		texts = append(texts, []byte(problem))
	}
	for _, block := range call.GetArray("content") {
		if block.Exists("uri") {
			result.Images = append(result.Images, r.image(block))
		} else {
			texts = append(texts, block.GetStringBytes("text"))
		}
	}
	result.Output = bytes.Join(texts, []byte("\n"))
	// A rule's refusal, and that of a run with nobody to ask, are stored as the person's is.
	var reason string
	if host.Text(call, "error", "type") == "permission.rejected" &&
		!strings.HasPrefix(problem, "Permission denied: ") && !strings.HasPrefix(problem, "This non-interactive run ") {
		reason = problem
	}
	result.Denied = reason != "" || problem == "The user declined this tool call"
	at := timeAt(m.at(), item, "completed")
	r.emit(at, result)
	r.afterResult(m.at(), at, name, call, reason)
	return true
}

func (r *reader) compaction(m *record) {
	if host.Text(m.data, "status") != "completed" {
		if host.Text(m.data, "error", "type") != "compaction.unavailable" { // there was nothing to compact
			r.failure(m.at(), m.data.Get("error"))
		}
		return
	}
	kept := m.data.GetInt("metadata", "ctxkeelTokens") // what a trim of ours left
	r.emit(m.at(), event.Event{Kind: event.Compaction, ID: m.id, Manual: host.Text(m.data, "reason") == "manual", Input: kept})
	if !m.data.Exists("native", "messages") { // which stand in for the summary
		r.emit(m.at(), event.Event{Kind: event.Summary, Text: host.Text(m.data, "summary")})
	}
}

func (r *reader) failure(at time.Time, failure *fastjson.Value) {
	switch kind := host.Text(failure, "type"); kind {
	case "":
	case "aborted", "compaction.interrupted":
		r.emit(at, event.Event{Kind: event.Interrupt})
	default:
		text := cmp.Or(host.Text(failure, "message"), kind) + " " + host.Text(failure, "response", "body")
		r.emit(at, event.Event{Kind: event.Failure, Text: strings.TrimSpace(text), Status: failure.GetInt("status")})
	}
}
