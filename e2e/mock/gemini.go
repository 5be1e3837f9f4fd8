package mock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// Gemini is Google's Gemini API: streamed, whole, and countTokens.
type Gemini struct{}

type geminiContent struct {
	Role  string
	Parts []geminiPart
}

type geminiPart struct {
	Text         string
	InlineData   *struct{ Data string }
	FunctionCall *struct {
		ID, Name string
		Args     any
	}
	FunctionResponse *struct {
		ID, Name string
		Response struct{ Output, Error string }
		Parts    []geminiPart
	}
}

func (c geminiContent) message() Message {
	m := Message{Role: c.Role}
	if c.Role == "model" {
		m.Role = Assistant
	}
	var texts []string
	for _, part := range c.Parts {
		switch call, result := part.FunctionCall, part.FunctionResponse; {
		case part.InlineData != nil:
			m.Images = append(m.Images, measureImage(part.InlineData.Data))
		case call != nil:
			m.Calls = append(m.Calls, Call{ID: cmp.Or(call.ID, call.Name), Name: call.Name, Input: call.Args})
		case result != nil:
			said := result.Response
			m.Results = append(m.Results, Result{ID: cmp.Or(result.ID, result.Name), Text: said.Output + said.Error, IsError: said.Error != ""})
			m.Images = append(m.Images, geminiContent{Parts: result.Parts}.message().Images...)
		default:
			texts = append(texts, part.Text)
		}
	}
	m.Text = strings.Join(texts, "\n")
	return m
}

// Serves implements [Protocol].
func (Gemini) Serves(path string) bool {
	return strings.Contains(path, "/models/") && strings.Contains(path, ":")
}

// Decode implements [Protocol].
func (Gemini) Decode(r *Request) error {
	var body struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []map[string]any }
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	model, method, _ := strings.Cut(path.Base(r.Path), ":")
	r.Model, r.Stream, r.CountOnly = model, method == "streamGenerateContent", method == "countTokens"
	r.System = body.SystemInstruction.message().Text
	for _, group := range body.Tools {
		for _, tool := range group.FunctionDeclarations {
			r.Tools = append(r.Tools, fmt.Sprint(tool["name"]))
			r.ToolBytes += len(encode(tool))
		}
	}
	for _, content := range body.Contents {
		r.Messages = append(r.Messages, content.message())
	}
	switch {
	case len(r.Tools) > 0:
		r.Kind = Main
	case strings.Contains(r.System, "<state_snapshot>"):
		r.Kind = Summary
	default:
		r.Kind = Side
	}
	return nil
}

// Answer implements [Protocol].
func (Gemini) Answer(w http.ResponseWriter, r Request) {
	if r.CountOnly {
		WriteJSON(w, http.StatusOK, object{"totalTokens": r.Tokens})
		return
	}
	var parts []object
	if r.Reply.Text != "" {
		parts = append(parts, object{"text": r.Reply.Text})
	}
	for _, call := range r.Reply.Calls {
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": call.Input}})
	}
	// Thoughts are counted apart from the rest of the output, so that a reader which forgets them is caught.
	thoughts := r.Reply.OutputTokens() / 2
	answer := object{
		"candidates":   []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"modelVersion": r.Model,
		"usageMetadata": object{
			"promptTokenCount": r.Reply.Tokens, "cachedContentTokenCount": r.Reply.Tokens * 3 / 4,
			"candidatesTokenCount": r.Reply.OutputTokens() - thoughts, "thoughtsTokenCount": thoughts,
			"totalTokenCount": r.Reply.Tokens + r.Reply.OutputTokens(),
		},
	}
	if r.Stream {
		writeEvent(w, "", answer)
	} else {
		WriteJSON(w, http.StatusOK, answer)
	}
}

// Word implements [Protocol].
func (Gemini) Word(r Refusal) (status int, message string, body any) {
	status = http.StatusBadRequest
	switch r.Cause {
	case Scripted:
		status, message = r.Status, r.Message
	case TooManyBytes:
		message = fmt.Sprintf("Request payload size exceeds the limit: %d bytes.", r.Max)
	case TooManyTokens:
		message = fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", r.Got, r.Max)
	case TooManyImages, ImageTooHeavy, ImageTooWide, ImageTooWideAmongMany:
		message = "Unable to process input image."
	case CallWithoutResult, ResultWithoutCall:
		message = "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn."
	}
	return status, message, object{"error": object{"code": status, "message": message, "status": "INVALID_ARGUMENT"}}
}
