package mock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Responses is OpenAI's Responses API, streamed. A Call's name may be
// "namespace.tool", and one whose Input is a string goes to a free-form tool.
type Responses struct{}

type responsesPart struct {
	Text     string
	ImageURL string `json:"image_url"`
}

// responsesContent is a list of parts, or a string that stands for one.
type responsesContent []responsesPart

func (c *responsesContent) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(asList(data), (*[]responsesPart)(c))
}

func (c responsesContent) message(role string) Message {
	m := Message{Role: role}
	var texts []string
	for _, part := range c {
		if _, data, ok := strings.Cut(part.ImageURL, ";base64,"); ok {
			m.Images = append(m.Images, measureImage(data))
		} else {
			texts = append(texts, part.Text)
		}
	}
	m.Text = strings.Join(texts, "\n")
	return m
}

// Serves implements [Protocol].
func (Responses) Serves(path string) bool { return strings.HasSuffix(path, "/responses") }

// Decode implements [Protocol].
func (Responses) Decode(r *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Tools               []map[string]any
		Input               []struct {
			Type, Role, Name string
			CallID           string `json:"call_id"`
			Arguments, Input any
			Content, Output  responsesContent
			Tools            []map[string]any
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.System = body.Model, body.Stream, body.Instructions
	tools := body.Tools
	for _, item := range body.Input {
		tools = append(tools, item.Tools...)
		switch {
		case strings.HasSuffix(item.Type, "_call"):
			call := Call{ID: item.CallID, Name: item.Name, Input: cmp.Or(item.Input, item.Arguments)}
			r.Messages = append(r.Messages, Message{Role: Assistant, Calls: []Call{call}})
		case strings.HasSuffix(item.Type, "_output"):
			output := item.Output.message("tool")
			r.Messages = append(r.Messages, Message{Role: "tool", Results: []Result{{ID: item.CallID, Text: output.Text}}, Images: output.Images})
		case len(item.Content) > 0:
			r.Messages = append(r.Messages, item.Content.message(cmp.Or(item.Role, "user")))
		}
	}
	for _, tool := range tools {
		r.Tools = append(r.Tools, fmt.Sprint(cmp.Or(tool["name"], tool["type"])))
		r.ToolBytes += len(encode(tool))
	}

	var turn struct {
		Kind string `json:"request_kind"`
	}
	_ = json.Unmarshal([]byte(r.Header.Get("X-Codex-Turn-Metadata")), &turn) // only Codex sends it
	switch {
	case turn.Kind == "compaction":
		r.Kind = Summary
	case r.Header.Get("X-Openai-Subagent") != "":
		r.Kind = SubAgent
	case len(tools) > 0:
		r.Kind = Main
	default:
		r.Kind = Side
	}
	return nil
}

// Answer implements [Protocol].
func (Responses) Answer(w http.ResponseWriter, r Request) {
	send := typedEvents(w)
	id := fmt.Sprintf("resp_%d", r.Number)
	send("response.created", object{"response": object{"id": id}})
	if bytes.Contains(r.Body, []byte(`"type":"compaction_trigger"`)) { // the provider's own compaction, which no client can read
		send("response.output_item.done", object{"item": object{"type": "compaction", "id": "cmp_" + id, "encrypted_content": "sealed"}})
	} else if r.Reply.Text != "" {
		send("response.output_item.done", object{"item": object{
			"type": "message", "id": fmt.Sprintf("msg_%d", r.Number), "role": Assistant,
			"content": []object{{"type": "output_text", "text": r.Reply.Text}},
		}})
	}
	for _, call := range r.Reply.Calls {
		item := object{"type": "function_call", "id": "fc_" + call.ID, "arguments": string(encode(call.Input))}
		if text, ok := call.Input.(string); ok {
			item = object{"type": "custom_tool_call", "id": "ctc_" + call.ID, "input": text}
		}
		item["call_id"], item["name"] = call.ID, call.Name
		if space, tool, ok := strings.Cut(call.Name, "."); ok {
			item["namespace"], item["name"] = space, tool
		}
		send("response.output_item.done", object{"item": item})
	}
	// Most of the input is cached, as in real use, so that a reader which adds the two is caught.
	send("response.completed", object{"response": object{"id": id, "usage": object{
		"input_tokens": r.Reply.Tokens, "input_tokens_details": object{"cached_tokens": r.Reply.Tokens * 3 / 4},
		"output_tokens": r.Reply.OutputTokens(), "total_tokens": r.Reply.Tokens + r.Reply.OutputTokens(),
	}}})
}

// Word implements [Protocol].
func (Responses) Word(r Refusal) (status int, message string, body any) {
	status, code := http.StatusBadRequest, "invalid_value"
	switch r.Cause {
	case Scripted:
		status, message = r.Status, r.Message
	case TooManyBytes: // a gateway's answer
		status, message = http.StatusRequestEntityTooLarge, "Request Entity Too Large"
	case TooManyTokens:
		code, message = "context_length_exceeded", "Your input exceeds the context window of this model. Please adjust your input and try again."
	case TooManyImages:
		message = fmt.Sprintf("Too many images in request: %d, maximum allowed: %d.", r.Got, r.Max)
	case ImageTooHeavy, ImageTooWide, ImageTooWideAmongMany:
		message = "Invalid image."
	case CallWithoutResult:
		message = fmt.Sprintf("No tool output found for function call %s.", r.ID)
	case ResultWithoutCall:
		message = fmt.Sprintf("No tool call found for function call output with call_id %s.", r.ID)
	}
	return status, message, object{"error": map[string]string{"message": message, "type": "invalid_request_error", "code": code}}
}
