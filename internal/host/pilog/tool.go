package pilog

import (
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Tool describes a call to one of pi's or OpenClaw's tools. A call made through
// OpenClaw's tool_call wrapper is described as the tool that it reaches.
func Tool(name string, arguments *fastjson.Value) event.Tool {
	tool := event.Tool{Input: host.JSON(arguments)}
	tool.Name, arguments = unwrapCall(name, arguments)
	tool.Kind = kindOf(tool.Name)
	path := firstText(arguments, "path", "file_path", "filePath", "file")
	switch tool.Kind {
	case event.ToolRead, event.ToolSearch:
		tool.Path = path
	case event.ToolShell:
		tool.Command = firstText(arguments, "command", "cmd")
	case event.ToolEdit:
		if tool.Edits = edits(tool.Name, path, arguments); len(tool.Edits) > 0 {
			tool.Path = tool.Edits[0].Path
		}
	}
	return tool
}

// unwrapCall takes ids both plain and in the catalogue's form, source:owner:name.
func unwrapCall(name string, arguments *fastjson.Value) (string, *fastjson.Value) {
	if id := firstText(arguments, "id", "toolId", "name"); name == "tool_call" && id != "" {
		return id[strings.LastIndexByte(id, ':')+1:], arguments.Get("args")
	}
	return name, arguments
}

func kindOf(name string) event.ToolKind {
	if host.IsOwnTool(name) {
		return event.ToolOwn
	}
	switch strings.ToLower(name) {
	case "read", "memory_get":
		return event.ToolRead
	case "grep", "find", "ls", "memory_search":
		return event.ToolSearch
	case "edit", "write", "apply_patch":
		return event.ToolEdit
	case "bash", "exec", "powershell":
		return event.ToolShell
	case "web_search", "web_fetch", "x_search", "browser":
		return event.ToolWeb
	case "sessions_spawn", "sessions_yield", "subagents", "agents_wait", "agents_list":
		return event.ToolSpawn
	case "progress_card", "update_plan":
		return event.ToolPlan
	case "message", "ask_user", "heartbeat_respond":
		return event.ToolTalk
	case "tool_search", "tool_describe", "tool_call", "tool_search_code":
		return event.ToolLoader
	}
	return ""
}

func edits(name, path string, arguments *fastjson.Value) []event.Edit {
	switch {
	case name == "apply_patch":
		return host.PatchEdits(firstText(arguments, "input", "patch"))
	case path == "":
		return nil
	case strings.EqualFold(name, "write"):
		return []event.Edit{{Path: path, New: host.Text(arguments, "content"), Whole: true}}
	}
	changes := arguments.GetArray("edits")
	if len(changes) == 0 {
		changes = []*fastjson.Value{arguments}
	}
	list := make([]event.Edit, len(changes))
	for i, change := range changes {
		list[i] = event.Edit{Path: path, Old: firstText(change, "oldText", "old_string"), New: firstText(change, "newText", "new_string")}
	}
	return list
}

func tasks(arguments *fastjson.Value) []event.Task {
	var list []event.Task
	for i, step := range arguments.GetArray("plan") {
		list = append(list, event.Task{ID: strconv.Itoa(i + 1), Text: host.Text(step, "step"), Status: host.TaskStatus(host.Text(step, "status"))})
	}
	return list
}

func firstText(v *fastjson.Value, keys ...string) string {
	for _, key := range keys {
		if text := host.Text(v, key); text != "" {
			return text
		}
	}
	return ""
}
