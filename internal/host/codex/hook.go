package codex

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// The hook events that we use.
const (
	onStart   = "SessionStart"
	onPrompt  = "UserPromptSubmit"
	onCall    = "PreToolUse"
	onResult  = "PostToolUse"
	onCompact = "PreCompact"
	onStop    = "Stop"
)

// Hook implements [host.Hooks].
func (a *Adapter) Hook(payload []byte) (host.Call, error) {
	in, err := host.Parse(nil, payload)
	if err != nil {
		return host.Call{}, fmt.Errorf("parse hook payload: %w", err)
	}
	hook, thread, agent := host.Text(in, "hook_event_name"), host.Text(in, "session_id"), host.Text(in, "agent_id")
	call := host.Call{
		Event:  hook,
		Ref:    host.Ref{Host: name, ID: cmp.Or(agent, thread), Path: host.Text(in, "transcript_path")},
		Encode: func(answer event.Answer) []byte { return encode(hook, answer) },
	}
	if call.Ref.ID == "" {
		return host.Call{}, errors.New("the input names no session")
	}
	if call.Ref.Path == "" { // an ephemeral session has no records
		return call, nil
	}

	signal := &call.Signal
	signal.Facts = event.Facts{Model: host.Text(in, "model"), Dir: host.Text(in, "cwd")}
	if agent != "" {
		signal.Facts.Role, signal.Facts.Parent = event.RoleSubagent, thread
	}
	const speaks = event.CanInject | event.CanNotify
	switch hook {
	case onStart:
		source := host.Text(in, "source")
		signal.Moment, signal.Can, signal.Fresh = event.Started, speaks, source == "startup" || source == "clear"
		if source == "compact" {
			signal.Moment = event.Compacted
		} else {
			signal.Facts.CompactsAt = a.launchedPoint(signal.Facts.Dir, hostArguments())
		}
	case onPrompt:
		prompt := host.Text(in, "prompt")
		words := ownWords(prompt)
		signal.Moment, signal.Can = event.Prompted, speaks|event.CanRefuse
		signal.Event = event.Event{Kind: event.Prompt, Text: words, Bytes: len(prompt) - len(words)}
	case onCall:
		signal.Moment, signal.Can, signal.Event = event.Calling, speaks|event.CanRefuse, toolEvent(event.Call, in)
	case onResult:
		signal.Moment, signal.Can, signal.Event = event.Returned, speaks|event.CanReplace, toolEvent(event.Result, in)
		if strings.HasPrefix(signal.Event.ID, nestedPrefix) {
			// The script will most likely print this, so it does enter the context, but under the script's id.
			signal.Event.ID = ""
		}
		response := in.Get("tool_response")
		content := cmp.Or(response.Get("content"), response)
		if content != nil && content.Type() == fastjson.TypeObject {
			signal.Event.Output = content.MarshalTo(nil)
		} else {
			signal.Event.Output, signal.Event.Images = new(reader).text(content), images(content)
		}
		signal.Event.Failed = response.GetBool("isError")
		call.Original = func() []host.Attachment { return attachments(content) }
	case onCompact:
		signal.Moment, signal.Can = event.Compacting, event.CanNotify
		signal.Event = event.Event{Kind: event.Compaction, Manual: host.Text(in, "trigger") == "manual"}
	case onStop:
		signal.Moment, signal.Can = event.Stopped, event.CanNotify
	}
	return call, nil
}

func toolEvent(kind event.Kind, in *fastjson.Value) event.Event {
	args := in.Get("tool_input")
	return event.Event{Kind: kind, ID: host.Text(in, "tool_use_id"), Tool: describe(host.Text(in, "tool_name"), host.JSON(args), args)}
}

func encode(hook string, answer event.Answer) []byte {
	out := host.Reply{Message: answer.Notify}
	if hook != onCompact && hook != onStop {
		out.Specific.Context = answer.Inject
	}
	switch {
	case hook == onCall && answer.Refuse != "":
		out.Specific.Decision, out.Specific.Reason = "deny", answer.Refuse
	case hook == onPrompt && answer.Refuse != "":
		out.Decision, out.Reason = "block", answer.Refuse
	case hook == onResult && answer.Replace != "":
		out.Decision, out.Reason = "block", answer.Replace
	}
	if out.Specific != (host.Specific{}) {
		out.Specific.Event = hook
	}
	return out.Line()
}
