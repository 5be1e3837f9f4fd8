package mock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Anthropic is the Messages API: streamed, whole, and count_tokens.
type Anthropic struct{}

type anthropicBlock struct {
	Type      string
	Text      string
	ID        string
	Name      string
	Input     any
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   anthropicContent
	Source    struct{ Data string }
	Cached    any `json:"cache_control"`
}

// anthropicContent is a list of blocks, or a string that stands for one.
type anthropicContent []anthropicBlock

func (c *anthropicContent) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(asList(data), (*[]anthropicBlock)(c))
}

func (c anthropicContent) message(role string) Message {
	m := Message{Role: role}
	var texts []string
	for _, block := range c {
		switch block.Type {
		case "text":
			texts = append(texts, block.Text)
		case "image":
			m.Images = append(m.Images, measureImage(block.Source.Data))
		case "tool_use":
			m.Calls = append(m.Calls, Call{ID: block.ID, Name: block.Name, Input: block.Input})
		case "tool_result":
			inner := block.Content.message(role)
			m.Results = append(m.Results, Result{ID: block.ToolUseID, Text: inner.Text, IsError: block.IsError})
			m.Images = append(m.Images, inner.Images...)
		}
	}
	m.Text = strings.Join(texts, "\n")
	return m
}

// Serves implements [Protocol].
func (Anthropic) Serves(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, "/count_tokens"), "/messages")
}

// Decode implements [Protocol].
func (Anthropic) Decode(r *Request) error {
	var body struct {
		Model    string
		Stream   bool
		System   anthropicContent
		Tools    []map[string]any
		Messages []struct {
			Role    string
			Content anthropicContent
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream = body.Model, body.Stream
	r.CountOnly = strings.HasSuffix(r.Path, "/count_tokens")
	r.System = body.System.message("system").Text
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, fmt.Sprint(tool["name"]))
		r.ToolBytes += len(encode(tool))
	}
	for _, m := range body.Messages {
		for i, block := range m.Content {
			if block.Cached != nil {
				r.Marked = append(slices.Clip(r.Messages), m.Content[:i+1].message(m.Role))
			}
		}
		r.Messages = append(r.Messages, m.Content.message(m.Role))
	}
	r.Kind = anthropicKind(*r)
	return nil
}

func anthropicKind(r Request) Kind {
	switch {
	case wantsSummaryTags(r):
		return Summary
	case len(r.Tools) > 0 && r.Header.Get("X-Claude-Code-Agent-Id") != "":
		return SubAgent
	case len(r.Tools) > 0:
		return Main
	}
	// Other hosts ask for titles and summaries alike without tools, and
	// introduce the job in the system prompt's opening.
	opening := strings.ToLower(r.System[:min(len(r.System), 300)])
	if strings.Contains(opening, "summar") && !strings.Contains(opening, "title") {
		return Summary
	}
	return Side
}

// wantsSummaryTags recognises Claude Code's summary request.
func wantsSummaryTags(r Request) bool {
	for i := len(r.Messages) - 1; i >= 0 && r.Messages[i].Role != Assistant; i-- {
		if text := r.Messages[i].Text; strings.Contains(text, "TEXT ONLY") && strings.Contains(text, "<summary>") {
			return true
		}
	}
	return false
}

// Answer implements [Protocol].
func (Anthropic) Answer(w http.ResponseWriter, r Request) {
	if r.CountOnly {
		WriteJSON(w, http.StatusOK, object{"input_tokens": r.Tokens})
		return
	}

	var blocks []object
	if text := r.Reply.Text; text != "" {
		if wantsSummaryTags(r) {
			text = "<summary>\n" + text + "\n</summary>"
		}
		blocks = append(blocks, object{"type": "text", "text": text})
	}
	stop := "end_turn"
	for _, call := range r.Reply.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Input})
		stop = "tool_use"
	}
	// Spread over the cache fields, as in real use, so that a reader which forgets one is caught.
	fresh, written := min(3, r.Reply.Tokens), r.Reply.Tokens/4
	usage := object{
		"input_tokens":                fresh,
		"cache_creation_input_tokens": written,
		"cache_read_input_tokens":     r.Reply.Tokens - fresh - written,
		"output_tokens":               r.Reply.OutputTokens(),
	}
	message := object{
		"id": fmt.Sprintf("msg_%d", r.Number), "type": "message", "role": Assistant, "model": r.Model,
		"content": blocks, "stop_reason": stop, "stop_sequence": nil, "usage": usage,
	}
	w.Header().Set("Request-Id", fmt.Sprintf("req_%d", r.Number))
	if !r.Stream {
		WriteJSON(w, http.StatusOK, message)
		return
	}

	send := typedEvents(w)
	message["content"], message["stop_reason"] = []object{}, nil
	send("message_start", object{"message": message})
	for i, block := range blocks {
		delta := object{"type": "text_delta", "text": block["text"]}
		if block["type"] == "text" {
			block["text"] = ""
		} else {
			delta = object{"type": "input_json_delta", "partial_json": string(encode(block["input"]))}
			block["input"] = object{}
		}
		send("content_block_start", object{"index": i, "content_block": block})
		send("content_block_delta", object{"index": i, "delta": delta})
		send("content_block_stop", object{"index": i})
	}
	send("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": usage})
	send("message_stop", object{})
}

// Word implements [Protocol].
func (Anthropic) Word(r Refusal) (status int, message string, body any) {
	status, kind := http.StatusBadRequest, "invalid_request_error"
	image := fmt.Sprintf("messages.%d.content.0.image.source.base64", r.Index)
	switch r.Cause {
	case Scripted:
		status, message = r.Status, r.Message
	case TooManyBytes:
		status, message = http.StatusRequestEntityTooLarge, "Request exceeds the maximum size"
	case TooManyTokens:
		message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", r.Got, r.Max)
	case TooManyImages:
		message = fmt.Sprintf("too much media: 0 document pages + %d images > %d", r.Got, r.Max)
	case ImageTooHeavy:
		message = fmt.Sprintf("%s: image exceeds %d MB maximum: %d bytes > %d bytes", image, r.Max>>20, r.Got, r.Max)
	case ImageTooWide:
		message = fmt.Sprintf("%s.data: At least one of the image dimensions exceed max allowed size: %d pixels", image, r.Max)
	case ImageTooWideAmongMany:
		message = fmt.Sprintf("%s.data: At least one of the image dimensions exceed max allowed size for many-image requests: %d pixels", image, r.Max)
	case CallWithoutResult:
		message = fmt.Sprintf("messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
			"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", r.Index, r.ID)
	case ResultWithoutCall:
		message = fmt.Sprintf("messages.%d.content.0: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
			"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", r.Index, r.ID)
	}
	switch {
	case status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	return status, message, struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{kind, message}}
}
