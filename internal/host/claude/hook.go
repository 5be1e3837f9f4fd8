package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const subagentStop = "SubagentStop"

// Hook implements [host.Hooks].
func (a *Adapter) Hook(payload []byte) (host.Call, error) {
	in, err := host.Parse(nil, payload)
	if err != nil {
		return host.Call{}, fmt.Errorf("parse hook payload: %w", err)
	}
	call := host.Call{
		Event: cmp.Or(host.Text(in, "hook_event_name"), host.StatusLineEvent),
		Ref:   host.Ref{Host: Name, ID: host.Text(in, "session_id"), Path: host.Text(in, "transcript_path")},
	}
	if call.Ref.ID == "" || call.Ref.Path == "" {
		return host.Call{}, errors.New("the input names no session")
	}
	signal := &call.Signal
	signal.Facts = event.Facts{
		Dir:  cmp.Or(a.env.Getenv("CLAUDE_PROJECT_DIR"), host.Text(in, "workspace", "project_dir"), host.Text(in, "cwd")),
		Size: in.GetInt("context_window", "context_window_size"), Channel: "cli",
		Model: cmp.Or(host.Text(in, "model"), host.Text(in, "model", "id")),
	}
	if agent := host.Text(in, "agent_id"); agent != "" && call.Event != subagentStop {
		if host.Text(in, "agent_type") == "" { // the summariser
			return call, nil
		}
		signal.Facts.Role, signal.Facts.Parent = event.RoleSubagent, call.Ref.ID
		call.Ref.ID = subagentPrefix + agent
		call.Ref.Path = filepath.Join(strings.TrimSuffix(call.Ref.Path, ".jsonl"), "subagents", filepath.Base(call.Ref.ID)+".jsonl")
	}

	const speak = event.CanInject | event.CanNotify
	var response *fastjson.Value
	switch call.Event {
	case "SessionStart":
		source := host.Text(in, "source")
		signal.Moment, signal.Can, signal.Fresh = event.Started, speak, source == "startup" || source == "clear"
		if source == "compact" {
			signal.Moment = event.Compacted
		}
	case "UserPromptSubmit":
		prompted(in, signal)
	case "PreToolUse":
		signal.Moment, signal.Can = event.Calling, event.CanRefuse
		signal.Event = toolEvent(event.Call, in)
	case "PostToolUse":
		response = in.Get("tool_response")
		signal.Moment, signal.Event = event.Returned, toolEvent(event.Result, in)
		if measureResponse(response, &signal.Event) {
			signal.Can = event.CanReplace | event.CanNotify
		}
		call.Original = func() []host.Attachment { return responseAttachments(response) }
	case subagentStop:
		reported(in, signal)
	case "PostToolBatch":
		signal.Moment, signal.Can = event.Requesting, speak
	case "PreCompact":
		if signal.Moment = event.Compacting; host.Text(in, "trigger") != "manual" { // or the host would print it all
			signal.Can = event.CanSteer
		}
	case "Stop":
		signal.Moment, signal.Can = event.Stopped, event.CanNotify
	case "StopFailure":
		signal.Moment = event.Failed
		signal.Event = failure(host.Text(in, "error_details"), host.Text(in, "last_assistant_message"), 0)
	case host.StatusLineEvent:
		signal.Moment = event.Polled
	}
	a.placeCompaction(&call, host.Text(in, "session_id"))
	call.Encode = func(answer event.Answer) []byte { return encode(call.Event, answer, payload) }
	switch {
	case call.Event == compactEvent:
		err = crowded(&call, payload)
	case in.GetBool("relayed"):
		if signal.Can &^= event.CanNotify; signal.Moment == event.Requesting {
			signal.Can |= event.CanDefer
		}
		call.Encode = func(answer event.Answer) []byte { return encodeRelayed(answer, payload) }
	}
	return call, err
}

func prompted(in *fastjson.Value, signal *event.Signal) {
	words, typed := typedWords(host.Text(in, "prompt"))
	if !typed { // a notification, which must not be blocked
		signal.Moment, signal.Can = event.Requesting, event.CanInject|event.CanNotify
		return
	}
	signal.Moment, signal.Can = event.Prompted, event.CanInject|event.CanNotify|event.CanRefuse
	signal.Event = event.Event{Kind: event.Prompt, Text: words}
	for _, attachment := range in.GetArray("attachments") {
		if image := host.FileImage(host.Text(attachment, "file_path")); image.Bytes > 0 {
			image.Bytes = min(image.Bytes, shrunkImage)
			signal.Event.Images = append(signal.Event.Images, image)
		}
	}
}

// reported makes a background sub-agent's last message a result in its parent. The host hands
// it over with no tool hook, so the only way to replace it is to have the sub-agent go on.
func reported(in *fastjson.Value, signal *event.Signal) {
	agent := host.Text(in, "agent_id")
	background := slices.ContainsFunc(in.GetArray("background_tasks"), func(task *fastjson.Value) bool { return host.Text(task, "id") == agent })
	if !background || in.GetBool("stop_hook_active") {
		return
	}
	signal.Moment, signal.Can = event.Returned, event.CanReplace
	signal.Facts.Model, signal.Facts.Size = "", 0 // they are the sub-agent's
	signal.Event = event.Event{Kind: event.Result, Tool: describe("Agent", nil), Output: in.GetStringBytes("last_assistant_message")}
}

func toolEvent(kind event.Kind, in *fastjson.Value) event.Event {
	return event.Event{Kind: kind, ID: host.Text(in, "tool_use_id"), Tool: describe(host.Text(in, "tool_name"), in.Get("tool_input"))}
}

const resendOpening = "[ctxkeel] Your report is saved, but is too long to hand back. Reply with only the text below, unchanged.\n\n"

func encode(hook string, answer event.Answer, payload []byte) []byte {
	if answer == (event.Answer{}) {
		return nil
	}
	out := host.Reply{Message: answer.Notify}
	switch {
	case answer.Steer != "":
		return fmt.Appendln(nil, answer.Steer)
	case answer.Refuse != "" && hook == "PreToolUse":
		out.Specific = host.Specific{Event: hook, Decision: "deny", Reason: answer.Refuse}
	case answer.Refuse != "":
		out.Decision, out.Reason = "block", answer.Refuse
	case answer.Replace != "" && hook == subagentStop:
		out.Decision, out.Reason = "block", resendOpening+answer.Replace
	case answer.Replace != "":
		out.Specific = host.Specific{Event: hook, Output: replaceResponse(payload, answer.Replace)}
	case answer.Inject != "":
		out.Specific = host.Specific{Event: hook, Context: answer.Inject}
	}
	encoded, err := json.Marshal(out)
	if err != nil {
		return nil
	}
	return append(encoded, '\n')
}
