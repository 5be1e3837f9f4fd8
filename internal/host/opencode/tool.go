package opencode

import (
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

func describeTool(name string, input *fastjson.Value) session.Tool {
	tool := session.Tool{Name: name, Input: host.JSON(input)}
	switch file := host.Text(input, "filePath"); name {
	case "read":
		tool.Kind, tool.Path = session.ToolRead, file
	case "glob", "grep", "list":
		tool.Kind, tool.Path = session.ToolSearch, host.Text(input, "path")
	case "edit", "multiedit", "write", "patch", "apply_patch":
		tool.Kind = session.ToolEdit
		if tool.Edits = edits(name, file, input); len(tool.Edits) > 0 {
			tool.Path = tool.Edits[0].Path
		}
	case "bash":
		tool.Kind, tool.Command = session.ToolShell, host.Text(input, "command")
	case "webfetch", "websearch", "codesearch":
		tool.Kind = session.ToolWeb
	case "task":
		tool.Kind = session.ToolSpawn
	case "todowrite", "todoread":
		tool.Kind = session.ToolPlan
	case "question":
		tool.Kind = session.ToolTalk
	case "skill":
		tool.Kind = session.ToolLoader
	default:
		if host.IsOwnTool(name) {
			tool.Kind = session.ToolOwn
		}
	}
	return tool
}

func edits(name, file string, input *fastjson.Value) []session.Edit {
	switch {
	case file == "":
		return host.PatchEdits(host.Text(input, "patchText"))
	case name == "write":
		return []session.Edit{{Path: file, New: host.Text(input, "content"), Whole: true}}
	}
	changes := input.GetArray("edits")
	if len(changes) == 0 {
		changes = []*fastjson.Value{input}
	}
	list := make([]session.Edit, len(changes))
	for i, change := range changes {
		list[i] = session.Edit{Path: file, Old: host.Text(change, "oldString"), New: host.Text(change, "newString")}
	}
	return list
}

func tasks(todos []*fastjson.Value) []session.Task {
	list := make([]session.Task, len(todos))
	for i, todo := range todos {
		list[i] = session.Task{ID: strconv.Itoa(i + 1), Text: host.Text(todo, "content"), Status: host.TaskStatus(host.Text(todo, "status"))}
	}
	return list
}
