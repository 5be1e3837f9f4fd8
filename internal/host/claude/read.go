package claude

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// position is what the reader remembers between reads.
type position struct {
	// Latest is the newest timestamp so far. Only a line that is no newer can be a repeat.
	Latest time.Time `json:"latest,omitzero"`
	Model  string    `json:"model,omitzero"`
	// Long is the model that was chosen with the [1m] suffix, which replies leave out.
	Long    string `json:"long,omitzero"`
	Version string `json:"version,omitzero"`
	Placed  bool   `json:"placed,omitzero"`
	// Foreign lists the unanswered calls to MCP tools, whose errors can imitate the user's refusal.
	Foreign []string `json:"foreign,omitzero"`
	// Creating gives the subject of each unanswered call that creates a task.
	Creating map[string]string `json:"creating,omitzero"`
}

type reader struct {
	*position
	subagent bool
	seen     *host.Seen
	out      func(*event.Event)

	at    time.Time
	event event.Event
	text  []byte
}

// Read implements [host.Source].
func (*Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(p *position) error {
		r := reader{position: p, subagent: strings.HasPrefix(ref.ID, subagentPrefix), seen: &cur.Seen, out: emit}
		return host.ReadJSONL(ctx, ref.Path, cur, r.record, "progress", "api-request-blob", "api-request-shape", "file-history-snapshot")
	})
}

func (r *reader) emit(ev event.Event) {
	r.event = ev
	r.event.At = r.at
	r.out(&r.event)
}

func (r *reader) record(record *fastjson.Value) {
	switch kind := record.GetStringBytes("type"); string(kind) {
	case "assistant":
		if r.admit(record) {
			r.assistant(record)
		}
	case "user":
		if r.admit(record) {
			r.user(record)
		}
	case "attachment":
		if r.admit(record) {
			r.attachment(record)
		}
	case "system":
		if string(record.GetStringBytes("subtype")) == "compact_boundary" && r.admit(record) {
			about := record.Get("compactMetadata")
			r.emit(event.Event{
				Kind: event.Compaction, ID: host.Text(record, "uuid"),
				Manual: host.Text(about, "trigger") == "manual", Input: about.GetInt("postTokens"),
			})
		}
	case "api-request-route":
		r.at = time.Time{}
		r.emit(event.Event{Kind: event.Described, Facts: event.Facts{Provider: host.Text(record, "provider")}})
	case "progress", "summary", "api-request", "api-request-shape", "api-request-blob", "queue-operation", "last-prompt",
		"ai-title", "custom-title", "agent-name", "tag", "pr-link", "mode", "permission-mode", "file-history-snapshot",
		"call-started", "declined-call", "tools-used", "cost-state", "atis-latch":
	default:
		r.at = time.Time{}
		r.emit(event.Event{Kind: event.Unknown, Text: string(kind)})
	}
}

// admit reports whether a record is new and belongs to this thread, and notes what it says about the session.
func (r *reader) admit(record *fastjson.Value) bool {
	if record.GetBool("isSidechain") != r.subagent {
		return false
	}
	r.at = host.Time(record, "timestamp")
	if id := record.GetStringBytes("uuid"); len(id) > 0 {
		if !r.at.After(r.Latest) && r.seen.Has(id) {
			return false
		}
		r.seen.Add(id)
	}
	if r.at.After(r.Latest) {
		r.Latest = r.at
	}

	var facts event.Facts
	if !r.Placed { // later records follow the agent's shell around
		facts = event.Facts{Dir: host.Text(record, "cwd"), Channel: "cli"}
		if r.Placed = facts.Dir != ""; r.subagent {
			facts.Role, facts.Parent = event.RoleSubagent, host.Text(record, "sessionId")
		}
	}
	if version := record.GetStringBytes("version"); len(version) > 0 && string(version) != r.Version {
		r.Version = string(version)
		facts.Reserve = olderReserve(r.Version)
	}
	if facts != (event.Facts{}) {
		r.emit(event.Event{Kind: event.Described, Facts: facts})
	}
	return true
}

// olderReserve gives the reserve of the versions that treated every model alike, and -1 for later ones.
func olderReserve(version string) int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return 0
	}
	switch number := major*1_000_000 + minor*1000 + patch; {
	case number <= 2_001_020:
		return 45_000
	case number <= 2_001_219:
		return reserve
	}
	return -1
}

func (r *reader) assistant(record *fastjson.Value) {
	message := record.Get("message")
	if record.GetBool("isApiErrorMessage") {
		r.emit(failure(host.Text(record, "errorDetails"), string(r.joinText(message.Get("content"))), record.GetInt("apiErrorStatus")))
		return
	}
	model := message.GetStringBytes("model")
	if string(model) == "<synthetic>" {
		return
	}
	if requested := record.GetStringBytes("requestedModel"); len(requested) > 0 {
		r.choose(requested)
	}
	if len(r.Long) > 0 && bytes.HasPrefix(model, []byte(strings.TrimSuffix(r.Long, "[1m]"))) {
		model = []byte(r.Long)
	}
	if len(model) > 0 && string(model) != r.Model {
		r.Model = string(model)
		facts := event.Facts{Model: r.Model}
		if r.Model == r.Long {
			facts.Size = 1_000_000
		}
		r.emit(event.Event{Kind: event.Described, Facts: facts})
	}

	usage := lastIteration(message.Get("usage"))
	if input := usage.GetInt("input_tokens") + usage.GetInt("cache_creation_input_tokens") + usage.GetInt("cache_read_input_tokens"); input > 0 {
		r.emit(event.Event{Kind: event.Usage, ID: host.Text(message, "id"), Input: input, Generated: usage.GetInt("output_tokens")})
	}
	for _, block := range message.GetArray("content") {
		switch string(block.GetStringBytes("type")) {
		case "text":
			r.emit(event.Event{Kind: event.Reply, Text: host.Text(block, "text")})
		case "thinking":
			r.emit(event.Event{Kind: event.Reply, Bytes: len(block.GetStringBytes("thinking"))})
		case "tool_use":
			name, input := host.Text(block, "name"), block.Get("input")
			id := host.Text(block, "id")
			if strings.HasPrefix(name, "mcp__") {
				r.Foreign = append(r.Foreign, id)
			}
			r.emit(event.Event{Kind: event.Call, ID: id, Tool: describe(name, input)})
			if plan, ok := planOf(name, input); ok {
				r.emit(plan)
			} else if name == "TaskCreate" {
				r.awaitTask(id, host.Text(input, "subject"))
			}
		}
	}
}

func (r *reader) choose(model []byte) {
	if r.Long = ""; bytes.HasSuffix(model, []byte("[1m]")) {
		r.Long = string(model)
	}
}

// lastIteration undoes the sum that the API makes over server-side iterations.
func lastIteration(usage *fastjson.Value) *fastjson.Value {
	last, count := usage, 0
	for _, iteration := range usage.GetArray("iterations") {
		if kind := string(iteration.GetStringBytes("type")); kind == "message" || kind == "fallback_message" {
			last, count = iteration, count+1
		}
	}
	if count < 2 {
		return usage
	}
	return last
}

// failure prefers the provider's words to the host's, which blame images for any 413.
func failure(details, shown string, status int) event.Event {
	if status == 0 {
		_, _ = fmt.Sscanf(strings.TrimPrefix(cmp.Or(details, shown), "API Error: "), "%d", &status)
	}
	return event.Event{Kind: event.Failure, Text: cmp.Or(details, shown), Status: status}
}

// The host's own words in messages that carry results.
const (
	toolLoaded    = "Tool loaded."
	deniedOpening = "The user doesn't want to"
	deniedBecause = "the user said:\n"
)

func (r *reader) user(record *fastjson.Value) {
	content := record.Get("message", "content")
	results := false
	for _, block := range content.GetArray() {
		if string(block.GetStringBytes("type")) == "tool_result" {
			results = true
			r.result(record, block)
		}
	}
	text, images := string(r.joinText(content)), imagesIn(content)
	if text == "" && images == nil && !record.GetBool("isCompactSummary") {
		return
	}
	ev := event.Event{Kind: event.Injected, ID: host.Text(record, "uuid"), Text: text, Images: images}
	origin := host.Text(record, "origin", "kind")
	switch words, typed := typedWords(text); {
	case record.GetBool("isCompactSummary"):
		ev.Kind = event.Summary
	case strings.HasPrefix(text, "[Request interrupted"):
		r.emit(event.Event{Kind: event.Interrupt})
	case results && text == toolLoaded, r.subagent, record.GetBool("isMeta"), origin != "" && origin != "human":
	case typed && (words != "" || images != nil):
		ev.Kind, ev.Text, ev.Bytes = event.Prompt, words, max(0, len(text)-len(words))
		if ev.Aside = results; !ev.Aside { // what is typed when approving a call is stored beside its result
			ev.Branch = host.Text(record, "parentUuid")
		}
	}
	r.emit(ev)
}

func (r *reader) result(record, block *fastjson.Value) {
	content := block.Get("content")
	ev := event.Event{
		Kind: event.Result, ID: host.Text(block, "tool_use_id"),
		Output: r.joinText(content), Images: imagesIn(content), Failed: block.GetBool("is_error"),
	}
	foreign := slices.Contains(r.Foreign, ev.ID)
	r.Foreign = slices.DeleteFunc(r.Foreign, func(id string) bool { return id == ev.ID })
	var reason string
	ev.Denied = ev.Failed && bytes.HasPrefix(ev.Output, []byte(deniedOpening))
	if ev.Denied && !r.subagent && (!foreign || record.Exists("userFeedback")) {
		refusal, words, _ := bytes.Cut(ev.Output, []byte(deniedBecause))
		ev.Output = refusal
		reason, _ = typedWords(string(words))
	}
	r.emit(ev)
	if reason != "" {
		r.emit(event.Event{Kind: event.Prompt, Text: reason, Aside: true})
	}
	r.createTask(record, &ev)
}

func (r *reader) attachment(record *fastjson.Value) {
	attachment := record.Get("attachment")
	ev := event.Event{Kind: event.Injected, ID: host.Text(record, "uuid")}
	for _, part := range record.GetArray("rendered") {
		ev.Bytes += len(r.joinText(part.Get("content")))
	}
	// Older versions do not store what they rendered, so its source stands in.
	var source *fastjson.Value
	switch string(attachment.GetStringBytes("type")) {
	case "queued_command":
		prompt := attachment.Get("prompt")
		ev.Text, ev.Images, ev.Bytes = string(r.joinText(prompt)), imagesIn(prompt), 0
		origin := host.Text(attachment, "origin", "kind")
		if words, typed := typedWords(ev.Text); typed && !r.subagent && host.Text(attachment, "commandMode") == "prompt" && (origin == "" || origin == "human") {
			ev.Kind, ev.Text = event.Prompt, words
		}
	case "model":
		r.choose(attachment.GetStringBytes("identity", "modelId"))
	case "file":
		ev.Path, source = host.Text(attachment, "filename"), attachment.Get("content", "file", "content")
		if data := attachment.GetStringBytes("content", "file", "base64"); data != nil {
			ev.Images = []event.Image{host.InlineImage(data)}
		}
	case "nested_memory":
		ev.Path, source = host.Text(attachment, "path"), attachment.Get("content", "content")
	case "edited_text_file":
		source = attachment.Get("snippet")
	case "skill_listing", "hook_additional_context":
		source = attachment.Get("content")
	case "deferred_tools_delta", "agent_listing_delta":
		source = attachment.Get("addedLines")
	case "mcp_instructions_delta":
		source = attachment.Get("addedBlocks")
	case "diagnostics":
		source = attachment.Get("files")
	}
	if ev.Bytes == 0 {
		ev.Bytes = len(host.JSON(source))
	}
	if ev.Bytes > 0 || ev.Text != "" || ev.Images != nil {
		r.emit(ev)
	}
}
