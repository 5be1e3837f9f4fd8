package codex

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// scriptTool is code mode's one tool, whose JavaScript calls the others.
const scriptTool = "exec"

// describe translates a call, as a record or a hook names it. args is the parsed input, and may be nil.
func describe(toolName, input string, args *fastjson.Value) event.Tool {
	tool := event.Tool{Name: toolName, Input: input}
	// Hooks join a tool's name to its group's with nothing between.
	switch strings.TrimPrefix(strings.TrimPrefix(toolName, "collaboration"), "multi_agent_v1") {
	case "Bash", "exec_command", "shell", "shell_command", "local_shell", "write_stdin":
		tool.Kind, tool.Command = event.ToolShell, commandLine(cmp.Or(args.Get("cmd"), args.Get("command")))
		if strings.HasPrefix(tool.Command, "apply_patch") {
			tool.Edits = host.PatchEdits(tool.Command)
		}
	case "apply_patch":
		return patchTool(input, host.PatchEdits(cmp.Or(host.Text(args, "command"), host.Text(args, "input"), input)))
	case "view_image", "read_file":
		tool.Kind, tool.Path = event.ToolRead, cmp.Or(host.Text(args, "path"), host.Text(args, "file_path"))
	case "grep_files", "list_dir":
		tool.Kind, tool.Path = event.ToolSearch, cmp.Or(host.Text(args, "path"), host.Text(args, "dir_path"))
	case "web_search":
		tool.Kind = event.ToolWeb
	case "update_plan", "create_goal", "get_goal", "update_goal":
		tool.Kind = event.ToolPlan
	case "spawn_agent", "wait_agent", "send_input", "send_message", "followup_task", "interrupt_agent",
		"resume_agent", "close_agent", "list_agents", "list_agent_models":
		tool.Kind = event.ToolSpawn
	case "request_user_input", "request_user_input_async", "send_message_to_user_async", "request_permissions":
		tool.Kind = event.ToolTalk
	case scriptTool, "wait", "tool_search":
		tool.Kind = event.ToolLoader
	default:
		if host.IsOwnTool(toolName) {
			tool.Kind = event.ToolOwn
		}
	}
	return tool
}

// commandLine gives a command that is a string, or a list of words that may start a shell.
func commandLine(command *fastjson.Value) string {
	words := command.GetArray()
	if len(words) == 3 {
		switch host.Text(words[1]) {
		case "-c", "-lc", "-Command":
			return host.Text(words[2])
		}
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = host.Quote(host.Text(word))
	}
	return cmp.Or(host.Text(command), strings.Join(quoted, " "))
}

// plan gives the task list that a call sets. A script's update leaves no record, so it is
// read from the script, provided that it is written out as a literal.
func plan(tool event.Tool) ([]event.Task, bool) {
	literal := tool.Input
	if tool.Name == scriptTool {
		const opening = "tools.update_plan("
		at := strings.LastIndex(literal, opening)
		if at < 0 {
			return nil, false
		}
		literal = literal[at+len(opening):]
	} else if tool.Name != "update_plan" {
		return nil, false
	}
	var update struct {
		Plan []struct{ Step, Status string }
	}
	if splice.DecodeFirst([]byte(literal), &update) != nil || update.Plan == nil {
		return nil, false
	}
	tasks := make([]event.Task, len(update.Plan))
	for i, step := range update.Plan {
		tasks[i] = event.Task{Text: step.Step, Status: host.TaskStatus(step.Status)}
	}
	return tasks, true
}

// localPath gives the path in a file URL.
func localPath(location string) string {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != "file" {
		return location
	}
	if drive := strings.TrimPrefix(parsed.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.FromSlash(drive)
	}
	return parsed.Path
}

func patchTool(input string, edits []event.Edit) event.Tool {
	tool := event.Tool{Name: "apply_patch", Kind: event.ToolEdit, Input: input, Edits: edits}
	if len(edits) > 0 {
		tool.Path = edits[0].Path
	}
	return tool
}

// changedFiles reads the record of a patch that was applied.
func changedFiles(changes *fastjson.Object) (edits []event.Edit) {
	changes.Visit(func(key []byte, change *fastjson.Value) {
		switch path := cmp.Or(host.Text(change, "move_path"), string(key)); host.Text(change, "type") {
		case "update":
			edits = append(edits, host.DiffEdits(path, host.Text(change, "unified_diff"))...)
		case "add":
			edits = append(edits, event.Edit{Path: path, New: host.Text(change, "content"), Whole: true})
		default:
			edits = append(edits, event.Edit{Path: path, Whole: true})
		}
	})
	return edits
}
