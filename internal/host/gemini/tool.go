package gemini

import (
	"cmp"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const shellTool = "run_shell_command"

func describe(toolName string, args *fastjson.Value) event.Tool {
	tool := event.Tool{Name: toolName, Input: host.JSON(args)}
	file := cmp.Or(host.Text(args, "file_path"), host.Text(args, "absolute_path"))
	switch toolName {
	case shellTool:
		tool.Kind, tool.Command = event.ToolShell, host.Text(args, "command")
	case "read_file", "read_many_files":
		tool.Kind, tool.Path = event.ToolRead, file
	case "write_file":
		tool.Kind, tool.Path = event.ToolEdit, file
		tool.Edits = []event.Edit{{Path: file, New: host.Text(args, "content"), Whole: true}}
	case "replace":
		tool.Kind, tool.Path = event.ToolEdit, file
		tool.Edits = []event.Edit{{Path: file, Old: host.Text(args, "old_string"), New: host.Text(args, "new_string")}}
	case "glob", "grep_search", "search_file_content", "list_directory":
		tool.Kind, tool.Path = event.ToolSearch, host.Text(args, "dir_path")
	case "google_web_search", "web_fetch":
		tool.Kind = event.ToolWeb
	case "invoke_agent":
		tool.Kind = event.ToolSpawn
	case "write_todos", "enter_plan_mode", "exit_plan_mode":
		tool.Kind = event.ToolPlan
	case "ask_user", "update_topic", "complete_task":
		tool.Kind = event.ToolTalk
	case "activate_skill":
		tool.Kind = event.ToolLoader
	default:
		if host.IsOwnTool(toolName) {
			tool.Kind = event.ToolOwn
		} else if strings.HasPrefix(toolName, "tracker_") {
			tool.Kind = event.ToolPlan
		}
	}
	return tool
}

func todos(args *fastjson.Value) []event.Task {
	var tasks []event.Task
	for _, todo := range args.GetArray("todos") {
		tasks = append(tasks, event.Task{Text: host.Text(todo, "description"), Status: host.TaskStatus(host.Text(todo, "status"))})
	}
	return tasks
}
