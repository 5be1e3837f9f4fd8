package codex

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// responseItem reads one item of the history that is sent to the model.
func (r *reader) responseItem(item *fastjson.Value) {
	switch kind := item.GetStringBytes("type"); string(kind) {
	case "message", "agent_message":
		r.message(item)
	case "function_call", "custom_tool_call", "local_shell_call", "tool_search_call":
		r.call(item)
	case "function_call_output", "custom_tool_call_output", "tool_search_output":
		r.send(r.result(item))
		r.answered(item)
	case "additional_tools":
		r.send(event.Event{Kind: event.Injected, Bytes: len(host.JSON(item.Get("tools")))})
	case "reasoning", "configuration_update", "ghost_snapshot", "compaction", "compaction_summary", "context_compaction":
	default:
		if !bytes.HasSuffix(kind, []byte("_call")) {
			r.unknown("response_item/", kind)
			return
		}
		// The provider ran this tool, and records no result of its own.
		r.call(item)
		done := event.Event{Kind: event.Result, ID: callID(item)}
		if picture := item.GetStringBytes("result"); string(kind) == "image_generation_call" && len(picture) > 0 {
			done.Images = []event.Image{host.InlineImage(picture)}
		}
		r.send(done)
	}
}

func callID(item *fastjson.Value) string {
	return cmp.Or(host.Text(item, "call_id"), host.Text(item, "id"))
}

// message leaves out the assistant's, for the summariser's answer looks the same. Replies come from their events.
func (r *reader) message(item *fastjson.Value) {
	if string(item.GetStringBytes("role")) == "assistant" {
		return
	}
	id, content := r.messageID(item), item.Get("content")
	r.nameParts(id, item)
	if mayBeTyped(item) {
		r.Held = &held{ID: id, Bytes: len(r.text(content)), Images: images(content)}
		return
	}
	ev := event.Event{Kind: event.Injected, ID: id, Text: string(r.text(content)), Images: images(content)}
	if report, ok := (subagents{r}).report(ev.Text); ok {
		ev.Text, ev.Bytes, ev.Tool.Kind = report, len(ev.Text)-len(report), event.ToolSpawn
	} else if _, rest, ok := strings.Cut(ev.Text, rulesHeading+" for "); ok {
		dir, _, _ := strings.Cut(rest, "\n")
		ev.Path = filepath.Join(dir, "AGENTS.md")
	}
	r.send(ev)
}

// messageID names a message, by its content in versions that give it no id.
func (r *reader) messageID(item *fastjson.Value) string {
	if id := host.Text(item, "id"); id != "" {
		return id
	}
	content := item.Get("content")
	return fmt.Sprintf("%x", host.Hash(fmt.Append(nil, host.Hash(r.text(content)), images(content))))
}

const rulesHeading = "# AGENTS.md instructions"

// mayBeTyped tells a person's message from the others that Codex sends under the user's role.
func mayBeTyped(item *fastjson.Value) bool {
	if string(item.GetStringBytes("role")) != "user" {
		return false
	}
	if label := item.GetStringBytes("internal_chat_message_metadata_passthrough", "content_item_kinds", "0"); label != nil {
		return bytes.HasPrefix(label, []byte("user."))
	}
	return !hasAnyPrefix(item.GetStringBytes("content", "0", "text"), rulesHeading, "<environment_context>", "<user_instructions>", "<subagent_notification>")
}

func hasAnyPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(text, []byte(prefix)) {
			return true
		}
	}
	return false
}

// text joins the text of content, which is a string or a list of parts. It is valid until the next call.
func (r *reader) text(content *fastjson.Value) []byte {
	if whole := content.GetStringBytes(); whole != nil {
		return whole
	}
	r.output = r.output[:0]
	for _, part := range content.GetArray() {
		text := part.GetStringBytes("text")
		if n := len(r.output); n > 0 && len(text) > 0 && r.output[n-1] != '\n' {
			r.output = append(r.output, '\n')
		}
		r.output = append(r.output, text...)
	}
	return r.output
}

// imageData gives the picture in a part, as Codex or an MCP server writes it.
func imageData(part *fastjson.Value) []byte {
	if string(part.GetStringBytes("type")) == "image" {
		return part.GetStringBytes("data")
	}
	return part.GetStringBytes("image_url")
}

func images(content *fastjson.Value) []event.Image {
	var found []event.Image
	for _, part := range content.GetArray() {
		if data := imageData(part); len(data) > 0 {
			found = append(found, host.InlineImage(data))
		}
	}
	return found
}

func attachments(content *fastjson.Value) []host.Attachment {
	var found []host.Attachment
	for _, part := range content.GetArray() {
		if data := imageData(part); len(data) > 0 {
			found = append(found, host.InlineAttachment(host.Text(part, "mimeType"), data))
		}
	}
	return found
}

func (r *reader) call(item *fastjson.Value) {
	toolName := cmp.Or(host.Text(item, "name"), strings.TrimSuffix(host.Text(item, "type"), "_call"))
	if space := host.Text(item, "namespace"); strings.HasPrefix(space, "mcp__") {
		toolName = strings.TrimSuffix(space, "__") + "__" + toolName
	}
	var input string
	args := cmp.Or(item.Get("arguments"), item.Get("action"))
	switch {
	case args == nil:
		input = host.Text(item, "input")
	case args.Type() == fastjson.TypeString:
		input = host.Text(args)
		args, _ = host.Parse(&r.arguments, args.GetStringBytes()) // a model may write arguments that do not parse
	default:
		input = host.JSON(args)
	}
	switch toolName {
	case "request_user_input":
		r.Offers.Question = r.cursor.Offset
	case "create_goal": // the update that follows is not the person's
		r.Goal = host.Hash(args.GetStringBytes("objective"))
	}
	tool := describe(toolName, input, args)
	r.send(event.Event{Kind: event.Call, ID: callID(item), Tool: tool})
	if tasks, ok := plan(tool); ok {
		r.send(event.Event{Kind: event.Plan, Tasks: tasks, Whole: true})
	}
}

func (r *reader) result(item *fastjson.Value) event.Event {
	output := item.Get("output")
	ev := event.Event{Kind: event.Result, ID: callID(item), Images: images(output), Bytes: len(host.JSON(item.Get("tools")))}
	ev.Output = r.text(output)
	judge(&ev)
	return ev
}

// judge reads the outcome from a result's wording, and sets aside the header of timings that makes every result unique.
func judge(ev *event.Event) {
	switch text := ev.Output; {
	case hasAnyPrefix(text, "Chunk ID: ", "Exit code: ", "Wall time", "Script "):
		const longestHeader = 400
		header, _, found := bytes.Cut(text[:min(len(text), longestHeader)], []byte("Output:\n"))
		if !found {
			return
		}
		for line := range bytes.Lines(header) {
			ended := hasAnyPrefix(line, "Process exited with code ", "Exit code: ")
			ev.Failed = ev.Failed || ended && !bytes.HasSuffix(line, []byte(" 0\n")) || hasAnyPrefix(line, "Script failed")
		}
		if skip := len(header) + len("Output:\n"); skip < len(text) {
			ev.Output, ev.Bytes = text[skip:], ev.Bytes+skip
		}
	case hasAnyPrefix(text, `{"output":`):
		ev.Failed = fastjson.GetInt(text, "metadata", "exit_code") != 0
	case hasAnyPrefix(text, "exec command rejected by user", "patch rejected by user", "user rejected MCP tool call"):
		ev.Denied = true
	case hasAnyPrefix(text, "exec_command failed"):
		ev.Denied = bytes.Contains(text, []byte("rejected by user"))
		ev.Failed = !ev.Denied
	default:
		ev.Failed = hasAnyPrefix(text, "apply_patch verification failed", "patch rejected", "write_stdin failed",
			"failed to parse function arguments", "unsupported call", "unable to locate image", "execution error",
			"Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook")
	}
}

// nestedPrefix begins the id of a call made by a script in code mode.
const nestedPrefix = "exec-"

// nested reads the record of a finished tool. It is the only trace of a script's call, and a twin of any other.
func (r *reader) nested(id []byte, done *fastjson.Value) {
	if !hasAnyPrefix(id, nestedPrefix) {
		return
	}
	status := host.Text(done, "status")
	result := event.Event{
		Kind: event.Result, ID: string(id), Nested: true,
		Failed: status == "failed" || done.GetInt("exit_code") != 0 || done.Exists("result", "Err"),
		Denied: status == "declined",
	}
	var tool event.Tool
	switch invocation := cmp.Or(done.Get("invocation"), done); {
	case done.Exists("command"):
		command := commandLine(done.Get("command"))
		tool = event.Tool{Name: "exec_command", Kind: event.ToolShell, Input: command, Command: command}
		result.Output = done.GetStringBytes("aggregated_output")
	case done.Exists("changes"):
		tool = patchTool(host.JSON(done.Get("changes")), changedFiles(done.GetObject("changes")))
		result.Output = done.GetStringBytes("stderr")
	case done.Exists("path"):
		path := localPath(host.Text(done, "path"))
		tool = event.Tool{Name: "view_image", Kind: event.ToolRead, Input: path, Path: path}
	default:
		tool = describe("mcp__"+host.Text(invocation, "server")+"__"+host.Text(invocation, "tool"), host.JSON(invocation.Get("arguments")), nil)
		result.Output = r.text(cmp.Or(done.Get("result", "content"), done.Get("result", "Ok", "content"), done.Get("result", "Err"), done.Get("error", "message")))
	}
	r.send(event.Event{Kind: event.Call, ID: result.ID, Tool: tool, Nested: true})
	r.send(result)
}
