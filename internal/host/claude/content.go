package claude

import (
	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// joinText gives the text of content, which is a string or a list of blocks. It is valid until the next call.
func (r *reader) joinText(content *fastjson.Value) []byte {
	if text := content.GetStringBytes(); text != nil {
		return text
	}
	r.text = r.text[:0]
	for _, block := range content.GetArray() {
		if text := block.GetStringBytes("text"); len(text) > 0 {
			if len(r.text) > 0 {
				r.text = append(r.text, '\n')
			}
			r.text = append(r.text, text...)
		}
	}
	return r.text
}

func imagesIn(content *fastjson.Value) []event.Image {
	var images []event.Image
	for _, block := range content.GetArray() {
		if data := block.GetStringBytes("source", "data"); data != nil {
			images = append(images, host.InlineImage(data))
		}
	}
	return images
}

func attachmentsIn(content *fastjson.Value) []host.Attachment {
	var attachments []host.Attachment
	for _, block := range content.GetArray() {
		if data := block.GetStringBytes("source", "data"); data != nil {
			attachments = append(attachments, host.InlineAttachment(host.Text(block, "source", "media_type"), data))
		}
	}
	return attachments
}

func describe(name string, input *fastjson.Value) event.Tool {
	tool := event.Tool{Name: name, Input: host.JSON(input)}
	path := host.Text(input, "file_path")
	edit := func(v *fastjson.Value) event.Edit {
		return event.Edit{Path: path, Old: host.Text(v, "old_string"), New: host.Text(v, "new_string")}
	}
	switch name {
	case "Read":
		tool.Kind, tool.Path = event.ToolRead, path
	case "Grep", "Glob", "LS":
		tool.Kind, tool.Path = event.ToolSearch, host.Text(input, "path")
	case "Edit":
		tool.Edits = []event.Edit{edit(input)}
	case "MultiEdit":
		for _, each := range input.GetArray("edits") {
			tool.Edits = append(tool.Edits, edit(each))
		}
	case "Write":
		tool.Edits = []event.Edit{{Path: path, New: host.Text(input, "content"), Whole: true}}
	case "NotebookEdit":
		tool.Edits = []event.Edit{{Path: host.Text(input, "notebook_path"), New: host.Text(input, "new_source")}}
	case "Bash", "PowerShell":
		tool.Kind, tool.Command = event.ToolShell, host.Text(input, "command")
	case "WebFetch", "WebSearch":
		tool.Kind = event.ToolWeb
	case "Agent", "Task", "TaskOutput", "TaskStop", "SendMessage":
		tool.Kind = event.ToolSpawn
	case "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet":
		tool.Kind = event.ToolPlan
	case "AskUserQuestion", "ExitPlanMode":
		tool.Kind = event.ToolTalk
	case "ToolSearch", "Skill":
		tool.Kind = event.ToolLoader
	default:
		if host.IsOwnTool(name) {
			tool.Kind = event.ToolOwn
		}
	}
	if tool.Edits != nil {
		tool.Kind, tool.Path = event.ToolEdit, tool.Edits[0].Path
	}
	return tool
}

// planOf gives a call's change to the task list. A new task gets its id only in the result.
func planOf(name string, input *fastjson.Value) (event.Event, bool) {
	plan := event.Event{Kind: event.Plan}
	switch name {
	case "TodoWrite":
		plan.Whole = true
		for _, todo := range input.GetArray("todos") {
			plan.Tasks = append(plan.Tasks, event.Task{Text: host.Text(todo, "content"), Status: statusOf(todo)})
		}
	case "TaskUpdate":
		plan.Tasks = []event.Task{{ID: host.Text(input, "taskId"), Text: host.Text(input, "subject"), Status: statusOf(input)}}
	default:
		return plan, false
	}
	return plan, true
}

func statusOf(task *fastjson.Value) event.TaskStatus {
	switch host.Text(task, "status") {
	case "pending":
		return event.TaskOpen
	case "in_progress":
		return event.TaskActive
	case "completed":
		return event.TaskDone
	case "deleted":
		return event.TaskDropped
	}
	return ""
}
