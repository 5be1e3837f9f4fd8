package codex

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// state is what a reader carries from one record to the next.
type state struct {
	// Links counts the inherited files that are done, and Link is the place in the next.
	Links int         `json:"links,omitzero"`
	Link  host.Cursor `json:"link,omitzero"`
	// Start is the first ordinal that is a sub-agent's own.
	Start int `json:"start,omitzero"`

	// Counted is the running total in the latest token_count, which is often repeated.
	Counted int `json:"counted,omitzero"`
	// Recorded says that the next token_count repeats a token_usage_record.
	Recorded bool `json:"recorded,omitzero"`
	Window   int  `json:"window,omitzero"`
	// Dir is where the project's settings are.
	Dir string `json:"dir,omitzero"`
	// Failed says that this turn's error has been emitted.
	Failed bool `json:"failed,omitzero"`
	// Depth counts the prompts that have not been rolled back.
	Depth int `json:"depth,omitzero"`
	// Held is the latest record, if it is a user message. The next one tells whether a person sent it.
	Held *held `json:"held,omitzero"`
	// Goal is the digest of the thread's goal.
	Goal      uint64         `json:"goal,omitzero"`
	Offers    offers         `json:"offers,omitzero"`
	Delegated host.Delegated `json:"delegated,omitzero"`
}

type held struct {
	ID     string        `json:"id,omitzero"`
	Bytes  int           `json:"bytes,omitzero"`
	Images []event.Image `json:"images,omitzero"`
}

type reader struct {
	*state
	emit func(*event.Event)
	// own has the settings that can move the compaction point, if the session is this user's.
	own *Adapter
	// path and cursor are those of the file being read, which may be an inherited one.
	path   string
	cursor *host.Cursor
	seen   *host.Seen

	event     event.Event
	at        time.Time
	output    []byte
	arguments fastjson.Parser
}

// Read implements [host.Source]. A fork or revert starts with the history that it inherits.
func (a *Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(s *state) error {
		r := &reader{state: s, emit: emit, seen: &cur.Seen}
		if strings.HasPrefix(ref.Path, a.path()) {
			r.own = a
		}
		whole := true
		if cur.Offset == 0 {
			var (
				links []link
				err   error
			)
			if links, whole, err = a.ancestry(ctx, ref.Path); err != nil {
				return err
			}
			if err := r.inherit(ctx, links); err != nil {
				return err
			}
		}
		r.path, r.cursor = ref.Path, cur
		return host.ReadJSONL(ctx, ref.Path, cur, func(record *fastjson.Value) {
			r.record(record, cur.Offset == 0)
			if !whole {
				r.send(event.Event{Kind: event.Described, Facts: event.Facts{Partial: true}})
				whole = true
			}
		})
	})
}

func (r *reader) inherit(ctx context.Context, links []link) error {
	for ; r.Links < len(links); r.Links, r.Link, r.Offers = r.Links+1, (host.Cursor{}), (offers{}) {
		from := links[r.Links]
		r.path, r.cursor = from.path, &r.Link
		err := host.ReadJSONL(ctx, from.path, &r.Link, func(record *fastjson.Value) {
			if record.GetInt("ordinal") < from.end {
				r.record(record, false)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) send(ev event.Event) {
	r.event = ev
	r.event.At = r.at
	r.emit(&r.event)
}

func (r *reader) unknown(kind string, subtype []byte) {
	r.send(event.Event{Kind: event.Unknown, Text: kind + string(subtype)})
}

func (r *reader) record(record *fastjson.Value, first bool) {
	if r.Start > 0 && record.Exists("ordinal") && record.GetInt("ordinal") < r.Start {
		return
	}
	r.at = host.Time(record, "timestamp")
	kind, payload := record.GetStringBytes("type"), record.Get("payload")
	if r.Held != nil && !isPrompt(payload) {
		r.send(event.Event{Kind: event.Injected, ID: r.Held.ID, Bytes: r.Held.Bytes, Images: r.Held.Images})
		r.Held = nil
	}
	switch string(kind) {
	case "response_item":
		r.responseItem(payload)
	case "event_msg":
		r.eventMessage(payload)
	case "token_usage_record":
		r.Recorded = r.usage(host.Text(payload, "response_id"), payload.Get("usage"))
	case "turn_context":
		r.send(event.Event{Kind: event.Described, Facts: event.Facts{Model: host.Text(payload, "model"), Dir: host.Text(payload, "cwd")}})
	case "compacted":
		r.compacted(payload)
	case "session_meta":
		if first { // any other is a parent's
			r.meta(payload)
		}
	case "world_state", "inter_agent_communication", "inter_agent_communication_metadata":
	default:
		r.unknown("", kind)
	}
}

func (r *reader) meta(meta *fastjson.Value) {
	r.Dir = host.Text(meta, "cwd")
	facts := event.Facts{Dir: r.Dir, Branch: host.Text(meta, "git", "branch"), Provider: host.Text(meta, "model_provider"), Channel: "cli"}
	switch source := meta.Get("source"); {
	case source.Exists("subagent"):
		facts.Role = event.RoleSubagent
		facts.Parent = cmp.Or(host.Text(meta, "parent_thread_id"), host.Text(source, "subagent", "thread_spawn", "parent_thread_id"))
	case source.Exists("internal"):
		facts.Role = event.RoleInternal
	}
	r.Start = meta.GetInt("subagent_history_start_ordinal")
	r.send(event.Event{Kind: event.Described, Facts: facts})
}

func (r *reader) eventMessage(msg *fastjson.Value) {
	switch kind := msg.GetStringBytes("type"); string(kind) {
	case "token_count":
		r.tokenCount(msg.Get("info"))
	case "item_completed":
		r.item(msg.Get("item"))
	case "user_message":
		r.prompt(host.Text(msg, "message"))
	case "agent_message":
		r.reply(msg, host.Text(msg, "message"))
	case "task_started", "turn_started":
		r.Failed = false
		r.window(msg.GetInt("model_context_window"))
	case "task_complete", "turn_complete":
		r.failure(msg.Get("error"))
	case "error":
		r.failure(msg)
	case "turn_aborted":
		if host.Text(msg, "reason") == "interrupted" {
			r.send(event.Event{Kind: event.Interrupt})
		}
	case "thread_rolled_back":
		r.Depth = max(0, r.Depth-msg.GetInt("num_turns"))
		r.send(event.Event{Kind: event.Rewind, Branch: strconv.Itoa(r.Depth)})
	case "exec_command_end", "patch_apply_end", "mcp_tool_call_end":
		r.nested(msg.GetStringBytes("call_id"), msg)
	case "thread_goal_updated":
		r.goal(msg)
	case "sub_agent_activity", "collab_waiting_end":
		subagents{r}.activity(msg)
	case "agent_reasoning", "agent_reasoning_raw_content", "context_compacted", "thread_settings_applied",
		"thread_name_updated", "entered_review_mode", "exited_review_mode", "undo_completed",
		"web_search_end", "image_generation_end", "view_image_tool_call", "guardian_assessment",
		"dynamic_tool_call_request", "dynamic_tool_call_response", "collab_agent_spawn_end",
		"collab_agent_interaction_end", "collab_close_end", "collab_resume_end":
	default:
		r.unknown("event_msg/", kind)
	}
}

func (r *reader) reply(message *fastjson.Value, text string) {
	r.send(event.Event{Kind: event.Reply, Text: text, Midway: string(message.GetStringBytes("phase")) == "commentary"})
}

func (r *reader) item(item *fastjson.Value) {
	switch kind := item.GetStringBytes("type"); string(kind) {
	case "UserMessage":
		r.prompt(string(r.text(item.Get("content"))))
	case "AgentMessage":
		r.reply(item, string(r.text(item.Get("content"))))
	case "CommandExecution", "FileChange", "McpToolCall", "ImageView":
		r.nested(item.GetStringBytes("id"), item)
	case "Plan":
		r.Offers.Plan = r.cursor.Offset
	case "SubAgentActivity", "CollabAgentToolCall":
		subagents{r}.activity(item)
	case "Reasoning", "HookPrompt", "ContextCompaction", "WebSearch",
		"ImageGeneration", "DynamicToolCall", "Extension", "EnteredReviewMode", "ExitedReviewMode":
	default:
		r.unknown("item/", kind)
	}
}

func (r *reader) tokenCount(info *fastjson.Value) {
	if window := info.GetInt("model_context_window"); window != r.Window {
		r.window(window)
	}
	last, total := info.Get("last_token_usage"), info.GetInt("total_token_usage", "total_tokens")
	if last.GetInt("input_tokens") == 0 || total == r.Counted {
		return
	}
	if !r.Recorded {
		r.usage(strconv.Itoa(total), last)
	}
	r.Counted, r.Recorded = total, false
}

// usage reports whether there was a measurement. Figures with no input are Codex's estimates and filler.
func (r *reader) usage(id string, usage *fastjson.Value) bool {
	input := usage.GetInt("input_tokens")
	if input > 0 {
		r.send(event.Event{
			Kind: event.Usage, ID: id, Input: input, Generated: usage.GetInt("output_tokens"),
			Recounted: usage.GetInt("reasoning_output_tokens"),
		})
	}
	return input > 0
}

func (r *reader) window(window int) {
	if window <= 0 {
		return
	}
	r.Window = window
	facts := event.Facts{Window: window, CompactsAt: compactsAt(window)}
	if r.own != nil {
		if limit := r.own.limitsFor(r.Dir, "").CompactLimit; limit > 0 {
			facts.CompactsAt = min(facts.CompactsAt, limit)
		}
	}
	r.send(event.Event{Kind: event.Described, Facts: facts})
}

func (r *reader) failure(fault *fastjson.Value) {
	ev := event.Event{Kind: event.Failure, Text: host.Text(fault, "message")}
	if ev.Text == "" || r.Failed {
		return
	}
	if info := fault.GetObject("codex_error_info"); info != nil {
		info.Visit(func(_ []byte, detail *fastjson.Value) { ev.Status = detail.GetInt("http_status_code") })
	}
	if host.Text(fault, "codex_error_info") == "other" && strings.HasPrefix(ev.Text, "{") {
		ev.Status = 400 // the only answer that Codex records as the bare body
	}
	r.Failed = true
	r.send(ev)
}

func (r *reader) compacted(payload *fastjson.Value) {
	r.send(event.Event{Kind: event.Compaction, ID: host.Text(payload, "window_id")})
	stored := host.Text(payload, "message") // empty if the server made the summary, and encrypted it
	if summary := stored; summary != "" {
		if strings.HasPrefix(summary, "Another language model started") {
			_, summary, _ = strings.Cut(summary, "\n")
		}
		r.send(event.Event{Kind: event.Summary, Text: summary})
	}
	for _, item := range payload.GetArray("replacement_history") {
		content := item.Get("content")
		if text := r.text(content); stored == "" || string(text) != stored {
			size := len(text) + len(item.GetStringBytes("encrypted_content"))*3/4 + len(host.JSON(item.Get("tools")))
			r.send(event.Event{Kind: event.Injected, Bytes: size, Images: images(content), ID: r.messageID(item)})
		}
	}
}
