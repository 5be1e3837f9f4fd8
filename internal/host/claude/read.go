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
	Branch  string `json:"branch,omitzero"`
	Placed  bool   `json:"placed,omitzero"`
	// Foreign lists the unanswered calls to MCP tools, whose errors can imitate the user's refusal.
	Foreign []string `json:"foreign,omitzero"`
	// Talking lists the unanswered calls that put a question or a plan to the person.
	Talking []string `json:"talking,omitzero"`
	// Creating gives the subject of each unanswered call that creates a task.
	Creating map[string]string `json:"creating,omitzero"`

	Copies    copies         `json:"copies,omitzero"`
	Turns     turns          `json:"turns,omitzero"`
	Queue     queue          `json:"queue,omitzero"`
	Delegated host.Delegated `json:"delegated,omitzero"`
}

type reader struct {
	*position
	subagent bool
	path     string
	cursor   *host.Cursor
	out      func(*event.Event)

	at    time.Time
	event event.Event
	text  []byte
}

// Read implements [host.Source].
func (*Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(p *position) error {
		r := reader{position: p, subagent: strings.HasPrefix(ref.ID, subagentPrefix), path: ref.Path, cursor: cur, out: emit}
		if cur.Sparse {
			return readSparsely(ctx, &r)
		}
		return host.ReadPrunedJSONL(ctx, ref.Path, cur, r.record, r.prune)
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
		if r.admit(record) && !r.Copies.carried(r, record) {
			r.assistant(record)
		}
	case "user":
		if r.admit(record) && !r.Copies.carried(r, record) {
			r.user(record)
			r.nameParts(record)
		}
	case "attachment":
		if r.admit(record) && !r.Copies.carried(r, record) {
			r.attachment(record)
			r.nameParts(record)
		}
	case "system":
		r.system(record)
	case "queue-operation":
		r.queued(record)
	case "last-prompt":
		r.restart(record)
	case "progress":
		subagents{r}.progress(record)
	case "api-request-route":
		r.at = time.Time{}
		r.emit(event.Event{Kind: event.Described, Facts: event.Facts{Provider: host.Text(record, "provider")}})
	case "summary", "api-request", "api-request-shape", "api-request-blob",
		"ai-title", "custom-title", "agent-name", "tag", "pr-link", "mode", "permission-mode", "file-history-snapshot",
		"file-history-delta", "call-started", "declined-call", "tools-used", "cost-state", "atis-latch":
	default:
		r.at = time.Time{}
		r.emit(event.Event{Kind: event.Unknown, Text: string(kind)})
	}
	if id := record.GetStringBytes("uuid"); len(id) > 0 {
		r.Turns.Tip = host.Hash(id)
	}
}

func (r *reader) system(record *fastjson.Value) {
	before := r.Latest
	switch subtype := string(record.GetStringBytes("subtype")); {
	case subtype == "compact_boundary" && r.admit(record):
		r.Turns.Compacted, r.Turns.Unanswered = true, 0
		r.Copies.boundary(r, record, before)
	case subtype == "local_command":
		if _, args := command(host.Text(record, "content")); args != "" && r.admit(record) {
			r.hear(r.message(record, record.Get("content")), r.byPerson(record))
		}
	}
}

// admit reports whether a record is new and belongs to this thread, and notes what it says about the session.
func (r *reader) admit(record *fastjson.Value) bool {
	if record.GetBool("isSidechain") != r.subagent {
		return false
	}
	r.at = host.Time(record, "timestamp")
	if id := record.GetStringBytes("uuid"); len(id) > 0 {
		if !r.at.After(r.Latest) && r.cursor.Seen.Has(id) {
			return false
		}
		r.cursor.Seen.Add(id)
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
	if branch := record.GetStringBytes("gitBranch"); len(branch) > 0 && string(branch) != r.Branch {
		r.Branch = string(branch)
		facts.Branch = r.Branch
	}
	if facts != (event.Facts{}) {
		r.emit(event.Event{Kind: event.Described, Facts: facts})
	}
	return true
}

// versionNumber makes 2.1.20 into 2_001_020, and what is no version into 0.
func versionNumber(version string) int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return 0
	}
	return major*1_000_000 + minor*1000 + patch
}

// olderReserve gives the reserve of the versions that treated every model alike, and -1 for later ones.
func olderReserve(version string) int {
	switch number := versionNumber(version); {
	case number == 0:
		return 0
	case number <= 2_001_020:
		return 45_000
	case number <= 2_001_219:
		return reserve
	}
	return -1
}

func (r *reader) assistant(record *fastjson.Value) {
	message := record.Get("message")
	r.Turns.Unanswered = 0
	if record.GetBool("isApiErrorMessage") {
		ev := failure(host.Text(record, "errorDetails"), string(r.joinText(message.Get("content"))), record.GetInt("apiErrorStatus"))
		ev.Shed = ev.Shed || host.Text(record, "apiError") == "media_removed"
		r.emit(ev)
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
			r.emit(event.Event{Kind: event.Reply, Text: host.Text(block, "text"), Midway: string(message.GetStringBytes("stop_reason")) == "tool_use"})
		case "thinking":
			r.emit(event.Event{Kind: event.Reply, Bytes: len(block.GetStringBytes("thinking"))})
		case "tool_use":
			name, input := host.Text(block, "name"), block.Get("input")
			id := host.Text(block, "id")
			if strings.HasPrefix(name, "mcp__") {
				r.Foreign = append(r.Foreign, id)
			}
			tool := describe(name, input)
			if tool.Kind == event.ToolTalk {
				r.Talking = append(r.Talking, id)
			}
			r.emit(event.Event{Kind: event.Call, ID: id, Tool: tool})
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
	return event.Event{Kind: event.Failure, Text: cmp.Or(details, shown), Status: status, Shed: strings.Contains(shown, "could not be processed and was removed")}
}

func (r *reader) result(record, block *fastjson.Value) {
	content := block.Get("content")
	ev := event.Event{
		Kind: event.Result, ID: host.Text(block, "tool_use_id"),
		Output: r.joinText(content), Images: imagesIn(content), Failed: block.GetBool("is_error"),
	}
	foreign, talking := strike(&r.Foreign, ev.ID), strike(&r.Talking, ev.ID)
	details := record.Get("toolUseResult")
	if !foreign && !details.GetBool("isAsync") {
		subagents{r}.gather(cmp.Or(host.Text(details, "agentId"), host.Text(details, "task", "task_id")))
	}
	var said []byte
	ev.Denied = ev.Failed && bytes.HasPrefix(ev.Output, []byte(deniedOpening))
	if ev.Denied && !r.subagent && (!foreign || record.Exists("userFeedback")) {
		ev.Output, said, _ = bytes.Cut(ev.Output, []byte(deniedBecause))
	}
	r.emit(ev)
	if said != nil {
		r.refusal(string(said))
	} else if talking && !ev.Failed && !r.subagent {
		r.talked(details, string(ev.Output))
	}
	r.createTask(record, &ev)
}

// strike takes id off a list, and reports whether it was there.
func strike(ids *[]string, id string) bool {
	before := len(*ids)
	*ids = slices.DeleteFunc(*ids, func(listed string) bool { return listed == id })
	return len(*ids) < before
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
		r.delivered(record, attachment)
		return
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
	if ev.Bytes > 0 || ev.Images != nil {
		r.emit(ev)
	}
}
