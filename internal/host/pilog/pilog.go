// Package pilog translates into events the session entries that pi defines, which OpenClaw also stores. Where the entries
// come from is the adapter's concern.
package pilog

import (
	"cmp"
	"strconv"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// State is what a [Decoder] carries from one read to the next. Keep it in the
// cursor with [host.WithState].
type State struct {
	Model    string `json:"model,omitzero"`
	Provider string `json:"provider,omitzero"`
	// Entries numbers the entries of the first format, which have no ids.
	Entries int `json:"entries,omitzero"`
	// Leaf is the id of the latest entry.
	Leaf string `json:"leaf,omitzero"`
	// Unanswered is the digest of a prompt that no request has succeeded for, and
	// Failed says that one has been tried.
	Unanswered uint64 `json:"unanswered,omitzero"`
	Failed     bool   `json:"failed,omitzero"`
	// Scheduled says that a heartbeat or a cron job started the turn.
	Scheduled bool `json:"scheduled,omitzero"`
}

// Decoder turns entries, in order, into events. State and Emit are required.
type Decoder struct {
	State *State
	Emit  func(*event.Event)
	// Linear says that the entries are one branch, so their parents do not matter.
	Linear bool
	// Chat is the id of the room that the session is in, if it is in one.
	Chat string
	// User may change the Prompt or Injected event made from a user's message,
	// and emit others before it.
	User func(message *fastjson.Value, envelope Envelope, ev *event.Event)

	at     time.Time
	event  event.Event
	output []byte
}

// Header gives the id and format version of a transcript, if entry is its first line.
func Header(entry *fastjson.Value) (id string, version int, ok bool) {
	id = host.Text(entry, "id")
	return id, cmp.Or(entry.GetInt("version"), 1), id != "" && host.Text(entry, "type") == "session"
}

// Entry emits the events of one entry.
func (d *Decoder) Entry(entry *fastjson.Value) {
	d.at = host.Time(entry, "timestamp")
	d.State.Entries++
	kind := host.Text(entry, "type")
	if kind == "session" {
		d.emit(event.Event{Kind: event.Described, Facts: event.Facts{Dir: host.Text(entry, "cwd")}})
		d.model(host.Text(entry, "provider"), host.Text(entry, "modelId"))
		return
	}
	id, branch := d.place(entry)
	switch kind {
	case "message":
		d.message(id, branch, entry.Get("message"))
	case "model_change":
		d.model(host.Text(entry, "provider"), host.Text(entry, "modelId"))
	case "compaction":
		if !d.ownCompaction(id, entry.Get("details"), len(entry.GetStringBytes("summary"))) {
			d.emit(event.Event{Kind: event.Compaction, ID: id, Input: max(entry.GetInt("tokensAfter"), 0)})
		}
		d.emit(event.Event{Kind: event.Summary, Text: host.Text(entry, "summary")})
	case "custom":
		d.ownCompaction(id, entry.Get("data"), 0)
	case "reset":
		d.State.Unanswered, d.State.Failed = 0, false
		d.emit(event.Event{Kind: event.Reset})
	case "custom_message":
		d.injected(id, entry.Get("content"))
	case "branch_summary":
		d.injected(id, entry.Get("summary"))
	case "thinking_level_change", "label", "session_info", "usage", "context_edit", "leaf":
	default:
		d.emit(event.Event{Kind: event.Unknown, Text: cmp.Or(kind, "untyped")})
	}
}

// ownCompaction emits a trim or a summary that ctxkeel's extension made, if about says what it left.
func (d *Decoder) ownCompaction(id string, about *fastjson.Value, summaryBytes int) bool {
	const bytesPerToken = 4
	tokens := about.GetInt("ctxkeelTokens")
	if tokens > 0 {
		d.emit(event.Event{Kind: event.Compaction, ID: id, Input: tokens, Whole: true})
		d.emit(event.Event{Kind: event.Injected, Bytes: max(0, tokens*bytesPerToken-summaryBytes)})
	}
	return tokens > 0
}

// place gives an entry's id and the point that it hangs from. An entry that does
// not follow the latest one starts a branch, which abandons what came after its parent.
func (d *Decoder) place(entry *fastjson.Value) (id, branch string) {
	id = host.Text(entry, "id")
	if id == "" {
		return "#" + strconv.Itoa(d.State.Entries), ""
	}
	leaf := d.State.Leaf
	d.State.Leaf = id
	if d.Linear || !entry.Exists("parentId") {
		return id, ""
	}
	branch = cmp.Or(host.Text(entry, "parentId"), "root")
	if leaf != "" && branch != leaf {
		d.emit(event.Event{Kind: event.Rewind, Branch: branch})
	}
	return id, branch
}

func (d *Decoder) model(provider, model string) {
	if model == "" || model == d.State.Model && provider == d.State.Provider {
		return
	}
	d.State.Provider, d.State.Model = provider, model
	d.emit(event.Event{Kind: event.Described, Facts: event.Facts{Provider: provider, Model: model}})
}

func (d *Decoder) emit(ev event.Event) {
	d.event = ev
	d.event.At = d.at
	d.Emit(&d.event)
}
