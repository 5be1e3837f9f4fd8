package gemini

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// cannedReply follows every summary. Unlike the summary's tags, it does not depend on the model.
const cannedReply = "Got it. Thanks for the additional context!"

// state is what a reader carries from one record to the next.
type state struct {
	// Model is a digest of the model last described.
	Model uint64 `json:"model,omitzero"`
	// Begun says that the conversation has its first message.
	Begun bool `json:"begun,omitzero"`
	// Reopened says that the log was just opened again, as on a resume or a compression.
	Reopened bool `json:"reopened,omitzero"`
	// Held is the offset of the user message that came next. The record after it tells whether it is a summary.
	Held int64 `json:"held,omitzero"`
	// Copying says that earlier messages are being written again under new ids.
	Copying bool `json:"copying,omitzero"`
	// Summary is a digest of the id of the latest summary in a rewritten history.
	Summary uint64 `json:"summary,omitzero"`
	// Replies is the latest few, each of which is written again whenever it changes.
	Replies []replyState `json:"replies,omitzero"`
	// Open is digests of the calls that await a result, which is written twice.
	Open []uint64 `json:"open,omitzero"`

	Delegated host.Delegated `json:"delegated,omitzero"`
}

type replyState struct {
	ID      uint64 `json:"id"`
	Calls   int    `json:"calls,omitzero"`
	Counted bool   `json:"counted,omitzero"`
}

const (
	keptReplies = 8
	keptCalls   = 128
)

type reader struct {
	*state
	adapter *Adapter
	path    string
	seen    *host.Seen
	emit    func(*event.Event)

	event event.Event
	at    time.Time
	held  *fastjson.Value
}

// Read implements [host.Source].
func (a *Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(s *state) error {
		r := &reader{state: s, adapter: a, path: ref.Path, seen: &cur.Seen, emit: emit}
		if err := r.reload(cur.Offset); err != nil {
			return err
		}
		return host.ReadJSONL(ctx, ref.Path, cur, func(record *fastjson.Value) { r.record(record, cur.Offset) })
	})
}

// reload fetches a message that an earlier read held, since a cursor keeps no text.
func (r *reader) reload(end int64) error {
	if r.Held == 0 {
		return nil
	}
	file, _, err := disk.Open(r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, err := io.ReadAll(io.NewSectionReader(file, r.Held, end-r.Held))
	var scanner fastjson.Scanner
	if scanner.InitBytes(lines); !scanner.Next() {
		return errors.Join(host.ErrRewritten, err)
	}
	r.held = scanner.Value()
	return nil
}

func (r *reader) send(ev event.Event) {
	r.event = ev
	r.event.At = r.at
	r.emit(&r.event)
}

func (r *reader) record(record *fastjson.Value, offset int64) {
	if held := r.held; held != nil {
		r.held, r.Held = nil, 0
		if isCanned(record) {
			r.compaction(held)
			r.Copying = true
			return
		}
		r.user(held)
	}
	var reopener string // taken before any string within it is read
	if r.Reopened && string(record.GetStringBytes("type")) == "user" {
		reopener = host.JSON(record)
	}
	r.Reopened = false
	switch set := record.Get("$set"); {
	case set != nil:
		if r.Reopened = set.Exists("sessionId"); r.Reopened {
			r.Model = 0 // the settings may have changed
		}
		r.rewritten(set.GetArray("messages"))
	case record.Exists("$patch"):
		r.Copying = false
	case record.Exists("$rewindTo"):
		r.Copying = false
		r.send(event.Event{Kind: event.Rewind, Branch: host.Text(record, "$rewindTo")})
	case isHeader(record):
		r.header(record)
		for _, message := range record.GetArray("messages") {
			r.message(message)
		}
	case reopener != "" && !isPreamble(record):
		r.held, _ = fastjson.Parse(reopener)
		r.Held = offset
	default:
		r.Reopened = reopener != ""
		r.message(record)
	}
}

func (r *reader) header(record *fastjson.Value) {
	facts := event.Facts{Dir: projectOf(r.path), Channel: "cli", Provider: "google"}
	if host.Text(record, "kind") == "subagent" {
		facts.Role = event.RoleSubagent
		if dir := filepath.Dir(r.path); dir != chatsOf(r.path) {
			facts.Parent = filepath.Base(dir)
		}
	}
	r.at = host.Time(record, "startTime")
	r.send(event.Event{Kind: event.Described, Facts: facts})
}

func (r *reader) message(message *fastjson.Value) {
	switch kind := message.GetStringBytes("type"); string(kind) {
	case "user":
		if !isPreamble(message) {
			r.user(message)
		} else if r.Copying = r.Begun; !r.Begun {
			r.user(message)
		}
	case "gemini":
		// Only a real reply names its model.
		if r.Copying = r.Copying && !message.Exists("model"); !r.Copying {
			r.reply(message)
		}
	case "info", "warning", "error":
		r.notice(message)
	default:
		r.send(event.Event{Kind: event.Unknown, Text: cmp.Or(string(kind), "untyped")})
	}
}

// isPreamble finds the message that opens every history. A second one opens a copy of the history.
func isPreamble(message *fastjson.Value) bool {
	return hasPrefix(message.GetStringBytes("content", "0", "text"), "<session_context>")
}

func isCanned(message *fastjson.Value) bool {
	return !message.Exists("model") && string(message.GetStringBytes("type")) == "gemini" && textOf(message.Get("content")) == cannedReply
}

func (r *reader) compaction(summary *fastjson.Value) {
	r.at = host.Time(summary, "timestamp")
	r.send(event.Event{Kind: event.Compaction, ID: host.Text(summary, "id")})
	r.send(event.Event{Kind: event.Summary, Text: textOf(summary.Get("content"))})
}

// rewritten looks for a new summary in a whole history, which is how older versions log a change to it.
func (r *reader) rewritten(messages []*fastjson.Value) {
	const opening = 3 // the preamble, the summary and the canned reply
	if at := slices.IndexFunc(messages[:min(len(messages), opening)], isCanned); at > 0 {
		if sum := host.Hash([]byte(textOf(messages[at-1].Get("content")) + host.Text(messages[at-1], "id"))); sum != r.Summary {
			r.Summary = sum
			r.compaction(messages[at-1])
		}
	}
}

func (r *reader) user(message *fastjson.Value) {
	r.Begun = true
	if r.Copying {
		return
	}
	r.at = host.Time(message, "timestamp")
	if content := message.Get("content"); hasResults(content) {
		r.results(content, nil)
		if words, typed := hint(textOf(content)); typed {
			r.send(event.Event{Kind: event.Prompt, Text: words})
		}
	} else {
		r.send(userEvent(message))
	}
}

// results emits those that are new. call is the record that they are stored in, if any.
func (r *reader) results(content, call *fastjson.Value) {
	for _, group := range resultGroups(parts(content)) {
		id := cmp.Or(host.Text(call, "id"), host.Text(group[0], "functionResponse", "id"))
		if at := slices.Index(r.Open, host.Hash([]byte(id))); at >= 0 {
			r.Open = slices.Delete(r.Open, at, at+1)
			result := resultEvent(id, group)
			r.send(result)
			r.outcome(call, result.Output)
		}
	}
}

func (r *reader) reply(message *fastjson.Value) {
	r.at = host.Time(message, "timestamp")
	r.model(message.GetStringBytes("model"))

	id := message.GetStringBytes("id")
	sum := host.Hash(id)
	at := slices.IndexFunc(r.Replies, func(s replyState) bool { return s.ID == sum })
	fresh := at < 0
	if fresh {
		r.Replies = append(r.Replies[max(0, len(r.Replies)-keptReplies+1):], replyState{ID: sum})
		at = len(r.Replies) - 1
	}
	seen := &r.Replies[at]

	if tokens := message.Get("tokens"); !seen.Counted && tokens.GetInt("input") > 0 {
		seen.Counted = true
		generated := tokens.GetInt("output") + tokens.GetInt("thoughts")
		r.send(event.Event{Kind: event.Usage, ID: string(id), Input: tokens.GetInt("input") + tokens.GetInt("tool"), Generated: generated})
	}
	// A message that names no model is the CLI's own filler.
	if fresh && message.Exists("model") {
		if text := textOf(message.Get("content")); text != "" {
			r.send(event.Event{Kind: event.Reply, Text: text})
		}
	}
	calls := message.GetArray("toolCalls")
	for ; seen.Calls < len(calls); seen.Calls++ {
		r.call(calls[seen.Calls])
	}
	for _, call := range calls {
		r.results(call.Get("result"), call)
	}
}

func (r *reader) call(call *fastjson.Value) {
	id, args := call.GetStringBytes("id"), call.Get("args")
	r.Open = append(r.Open[max(0, len(r.Open)-keptCalls+1):], host.Hash(id))
	tool := describe(host.Text(call, "name"), args)
	r.send(event.Event{Kind: event.Call, ID: string(id), Tool: tool})
	if tool.Name == "write_todos" {
		r.send(event.Event{Kind: event.Plan, Tasks: todos(args), Whole: true})
	}
}

func (r *reader) model(model []byte) {
	if len(model) == 0 || host.Hash(model) == r.Model {
		return
	}
	r.Model = host.Hash(model)
	facts := event.Facts{Model: string(model), Size: contextSize(string(model))}
	if strings.HasPrefix(r.path, r.adapter.path()) {
		s, _ := r.adapter.settings(projectOf(r.path)) // Check reports a file that does not parse
		facts.CompactsAt = int(float64(facts.Size) * cmp.Or(s.Model.CompressionThreshold, usualThreshold))
	}
	r.send(event.Event{Kind: event.Described, Facts: facts})
}

// notice reads what the terminal showed. A headless run records none of this.
func (r *reader) notice(message *fastjson.Value) {
	r.at = host.Time(message, "timestamp")
	switch text := host.Text(message, "content"); {
	case text == "Request cancelled.":
		r.send(event.Event{Kind: event.Interrupt})
	case strings.HasPrefix(text, "[API Error: ") && host.Text(message, "type") == "error":
		r.send(event.Event{Kind: event.Failure, Text: text})
	}
}
