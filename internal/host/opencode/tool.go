package opencode

import (
	"cmp"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

func describeTool(name string, input *fastjson.Value) event.Tool {
	tool := event.Tool{Name: name, Input: host.JSON(input)}
	switch file := cmp.Or(host.Text(input, "filePath"), host.Text(input, "path")); name {
	case "read":
		tool.Kind, tool.Path = event.ToolRead, file
	case "glob", "grep", "list":
		tool.Kind, tool.Path = event.ToolSearch, file
	case "edit", "multiedit", "write", "patch", "apply_patch":
		tool.Kind = event.ToolEdit
		if tool.Edits = edits(name, file, input); len(tool.Edits) > 0 {
			tool.Path = tool.Edits[0].Path
		}
	case "bash", "shell":
		tool.Kind, tool.Command = event.ToolShell, host.Text(input, "command")
	case "webfetch", "websearch", "codesearch":
		tool.Kind = event.ToolWeb
	case "task", "subagent":
		tool.Kind = event.ToolSpawn
	case "todowrite", "todoread":
		tool.Kind = event.ToolPlan
	case "question", "plan_exit":
		tool.Kind = event.ToolTalk
	case "skill":
		tool.Kind = event.ToolLoader
	default:
		if host.IsOwnTool(name) {
			tool.Kind = event.ToolOwn
		}
	}
	return tool
}

func edits(name, file string, input *fastjson.Value) []event.Edit {
	switch {
	case file == "":
		return host.PatchEdits(host.Text(input, "patchText"))
	case name == "write":
		return []event.Edit{{Path: file, New: host.Text(input, "content"), Whole: true}}
	}
	changes := input.GetArray("edits")
	if len(changes) == 0 {
		changes = []*fastjson.Value{input}
	}
	list := make([]event.Edit, len(changes))
	for i, change := range changes {
		list[i] = event.Edit{Path: file, Old: host.Text(change, "oldString"), New: host.Text(change, "newString")}
	}
	return list
}

func tasks(todos []*fastjson.Value) []event.Task {
	list := make([]event.Task, len(todos))
	for i, todo := range todos {
		list[i] = event.Task{ID: strconv.Itoa(i + 1), Text: host.Text(todo, "content"), Status: host.TaskStatus(host.Text(todo, "status"))}
	}
	return list
}
