package gemini

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

func hasPrefix(text []byte, prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }

// parts gives content as a list. It may also be written as one part, and a part as a string.
func parts(content *fastjson.Value) []*fastjson.Value {
	if content == nil || content.Type() == fastjson.TypeArray {
		return content.GetArray()
	}
	return []*fastjson.Value{content}
}

func textOf(content *fastjson.Value) string {
	var text strings.Builder
	for _, part := range parts(content) {
		if !part.GetBool("thought") {
			text.Write(cmp.Or(part.Get("text"), part).GetStringBytes())
		}
	}
	return text.String()
}

// inline lists the files in parts. Newer models get a result's files inside its response.
func inline(list []*fastjson.Value) []*fastjson.Value {
	var files []*fastjson.Value
	for _, part := range list {
		if file := part.Get("inlineData"); file != nil {
			files = append(files, file)
		}
		files = append(files, inline(part.GetArray("functionResponse", "parts"))...)
	}
	return files
}

func images(list []*fastjson.Value) []event.Image {
	var found []event.Image
	for _, file := range inline(list) {
		found = append(found, host.InlineImage(file.GetStringBytes("data")))
	}
	return found
}

func attachments(list []*fastjson.Value) []host.Attachment {
	var found []host.Attachment
	for _, file := range inline(list) {
		found = append(found, host.InlineAttachment(host.Text(file, "mimeType"), file.GetStringBytes("data")))
	}
	return found
}

// userEvent reads a user message that holds no results.
func userEvent(message *fastjson.Value) event.Event {
	id, content := host.Text(message, "id"), message.Get("content")
	sent := textOf(content)
	ev := event.Event{Kind: event.Injected, ID: id, Text: sent, Images: images(parts(content))}
	// What was shown is what was typed, before files and commands were expanded into it.
	words := ownWords(cmp.Or(textOf(message.Get("displayContent")), sent))
	if typed, ok := hint(words); ok {
		words = typed
	}
	if (words != "" || len(ev.Images) > 0) && !isAutomatic(words) {
		ev.Kind, ev.Branch, ev.Text, ev.Bytes = event.Prompt, id, words, max(0, len(sent)-len(words))
	}
	return ev
}

// ownWords takes out of a prompt what hooks, rules files and @ references have added.
func ownWords(text string) string {
	text, _, _ = strings.Cut(text, "--- Content from referenced files ---")
	for _, tag := range []string{"hook_context>", "loaded_context>"} {
		var kept strings.Builder
		for {
			before, rest, _ := strings.Cut(text, "<"+tag)
			_, after, closed := strings.Cut(rest, "</"+tag)
			if !closed {
				break
			}
			kept.WriteString(before)
			text = after
		}
		text = kept.String() + text
	}
	return strings.TrimSpace(text)
}

// isAutomatic knows by their wording the messages that the CLI sends in the user's name.
func isAutomatic(text string) bool {
	return slices.ContainsFunc([]string{
		"<session_context>", "System: Potential loop detected", "System: Please continue", "I ran the following shell command:",
		"Here is the user's editor context", "Here is a summary of changes in the user's editor context",
	}, func(opening string) bool { return strings.HasPrefix(text, opening) })
}

func isResult(part *fastjson.Value) bool { return part.Exists("functionResponse") }

func hasResults(content *fastjson.Value) bool { return slices.ContainsFunc(parts(content), isResult) }

// resultGroups splits parts into results, each with the files that follow it.
func resultGroups(list []*fastjson.Value) [][]*fastjson.Value {
	var groups [][]*fastjson.Value
	for _, part := range list {
		if isResult(part) {
			groups = append(groups, nil)
		}
		if last := len(groups) - 1; last >= 0 {
			groups[last] = append(groups[last], part)
		}
	}
	return groups
}

func resultEvent(id string, group []*fastjson.Value) event.Event {
	response := group[0].Get("functionResponse", "response")
	ev := event.Event{Kind: event.Result, ID: id, Images: images(group), Output: response.GetStringBytes("output")}
	if fault := response.GetStringBytes("error"); fault != nil {
		ev.Output, ev.Bytes = fault, len(ev.Output)
		ev.Denied = hasPrefix(fault, "[Operation Cancelled]")
		// A result that a hook stood in for is recorded as an error, though the tool did its work.
		ev.Failed = !ev.Denied && !hasPrefix(fault, "Tool result blocked: ")
	} else if host.Text(group[0], "functionResponse", "name") == shellTool {
		ev.Failed = commandFailed(ev.Output)
	} else if host.Text(group[0], "functionResponse", "name") == planTool {
		ev.Denied = !hasPrefix(ev.Output, "Plan approved.")
	}
	return ev
}

// commandFailed looks for the exit code, which closes a command's output unless it is 0.
func commandFailed(output []byte) bool {
	const trailer = 200
	if end := bytes.LastIndex(output, []byte("\nProcess Group PGID:")); end >= 0 {
		output = output[:end]
	}
	_, code, _ := bytes.Cut(output[max(0, len(output)-trailer):], []byte("\nExit Code: "))
	return len(code) > 0 && code[0] != '0'
}
