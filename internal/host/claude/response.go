package claude

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// A hook sees a tool's response in the tool's own shape, before the host renders
// it for the model, and a replacement is only taken in that same shape.

// Above these sizes the host saves a result itself, and the model gets a preview.
const (
	inlineShell = 30_000
	inlineOther = 60_000
	previewSize = 2500
)

// textFields are where the built-in tools put the bulk of a response.
func textFields() []string { return []string{"stdout", "content", "result", "output"} }

// measureResponse fills in what the model will get, and reports whether that can be replaced.
func measureResponse(response *fastjson.Value, ev *event.Event) bool {
	if ev.Tool.Kind == event.ToolEdit { // it echoes the file, but the model gets one line
		return false
	}
	var joiner reader
	inline := inlineOther
	switch file := response.Get("file"); {
	case file.Exists("base64"):
		ev.Images = []event.Image{host.InlineImage(file.GetStringBytes("base64"))}
		return true
	case file.Exists("content"):
		const lineNumberBytes = 4 // up to three digits, as a rule, and a tab
		ev.Output = file.GetStringBytes("content")
		ev.Bytes = bytes.Count(ev.Output, []byte("\n")) * lineNumberBytes
		return true
	case response.Exists("stdout"):
		inline = inlineShell
		ev.Output = append(bytes.Clone(response.GetStringBytes("stdout")), response.GetStringBytes("stderr")...)
	case response.GetObject() == nil:
		ev.Output, ev.Images = joiner.joinText(response), imagesIn(response)
	default:
		for _, field := range textFields() {
			if content := response.Get(field); content != nil && ev.Output == nil {
				ev.Output, ev.Images = joiner.joinText(content), imagesIn(content)
			}
		}
		if len(ev.Output) == 0 && ev.Images == nil {
			ev.Bytes = min(len(host.JSON(response)), inline)
			return false
		}
		if ev.Tool.Kind == event.ToolSpawn {
			return true
		}
	}
	if response.Exists("persistedOutputPath") || len(ev.Output) > inline && len(bytes.Runes(ev.Output)) > inline {
		ev.Output, ev.Bytes = nil, previewSize
		return ev.Images != nil
	}
	return true
}

func responseAttachments(response *fastjson.Value) []host.Attachment {
	if data := response.GetStringBytes("file", "base64"); data != nil {
		mediaType := host.Text(response, "file", "type")
		if host.Text(response, "type") == "pdf" {
			mediaType = "application/pdf"
		}
		return []host.Attachment{host.InlineAttachment(mediaType, data)}
	}
	return append(attachmentsIn(response), attachmentsIn(response.Get("content"))...)
}

// replaceResponse gives the payload's response with text in place of its content.
func replaceResponse(payload []byte, text string) any {
	var in struct {
		Input struct {
			Path string `json:"file_path"`
		} `json:"tool_input"`
		Response any `json:"tool_response"`
	}
	_ = json.Unmarshal(payload, &in) // a field of another type is left empty, which is all that we need
	blocks := []map[string]string{{"type": "text", "text": text}}
	response, ok := in.Response.(map[string]any)
	if !ok {
		return blocks
	}
	if _, ok := response["file"]; ok {
		lines := strings.Count(text, "\n") + 1
		file := map[string]any{"filePath": in.Input.Path, "content": text, "numLines": lines, "startLine": 1, "totalLines": lines}
		return map[string]any{"type": "text", "file": file}
	}
	if _, ok := response["stderr"]; ok {
		response["stderr"], response["isImage"] = "", false
	}
	for _, field := range textFields() {
		switch response[field].(type) {
		case string:
			response[field] = text
			return response
		case []any:
			response[field] = blocks
			return response
		}
	}
	return response
}
