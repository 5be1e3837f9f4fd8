package codex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/session"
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
func (*Adapter) Hook(payload []byte) (host.Call, error) {
	in, err := host.Parse(nil, payload)
	if err != nil {
		return host.Call{}, fmt.Errorf("parse hook payload: %w", err)
	}
	event, thread, agent := host.Text(in, "hook_event_name"), host.Text(in, "session_id"), host.Text(in, "agent_id")
	call := host.Call{
		Event:  event,
		Ref:    host.Ref{Host: name, ID: cmp.Or(agent, thread), Path: host.Text(in, "transcript_path")},
		Encode: func(answer session.Answer) []byte { return encode(event, answer) },
	}
	if call.Ref.ID == "" {
		return host.Call{}, errors.New("the input names no session")
	}
	if call.Ref.Path == "" { // an ephemeral session has no records
		return call, nil
	}

	signal := &call.Signal
	signal.Facts = session.Facts{Model: host.Text(in, "model"), Dir: host.Text(in, "cwd")}
	if agent != "" {
		signal.Facts.Role, signal.Facts.Parent = session.RoleSubagent, thread
	}
	const speaks = session.CanInject | session.CanNotify
	switch event {
	case onStart:
		source := host.Text(in, "source")
		signal.Moment, signal.Can, signal.Fresh = session.Started, speaks, source == "startup" || source == "clear"
		if source == "compact" {
			signal.Moment = session.Compacted
		}
	case onPrompt:
		prompt := host.Text(in, "prompt")
		words := ownWords(prompt)
		signal.Moment, signal.Can = session.Prompted, speaks|session.CanRefuse
		signal.Event = session.Event{Kind: session.Prompt, Text: words, Bytes: len(prompt) - len(words)}
	case onCall:
		signal.Moment, signal.Can, signal.Event = session.Calling, speaks|session.CanRefuse, toolEvent(session.Call, in)
	case onResult:
		signal.Moment, signal.Can, signal.Event = session.Returned, speaks|session.CanReplace, toolEvent(session.Result, in)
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
		signal.Moment, signal.Can = session.Compacting, session.CanNotify
		signal.Event = session.Event{Kind: session.Compaction, Manual: host.Text(in, "trigger") == "manual"}
	case onStop:
		signal.Moment, signal.Can = session.Stopped, session.CanNotify
	}
	return call, nil
}

func toolEvent(kind session.Kind, in *fastjson.Value) session.Event {
	args := in.Get("tool_input")
	return session.Event{Kind: kind, ID: host.Text(in, "tool_use_id"), Tool: describe(host.Text(in, "tool_name"), host.JSON(args), args)}
}

// reply holds only keys that Codex knows: one other would void the whole answer.
type reply struct {
	Decision string   `json:"decision,omitzero"`
	Reason   string   `json:"reason,omitzero"`
	Message  string   `json:"systemMessage,omitzero"`
	Specific specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitzero"`
	Decision string `json:"permissionDecision,omitzero"`
	Reason   string `json:"permissionDecisionReason,omitzero"`
}

func encode(event string, answer session.Answer) []byte {
	out := reply{Message: answer.Notify}
	if event != onCompact && event != onStop {
		out.Specific.Context = answer.Inject
	}
	switch {
	case event == onCall && answer.Refuse != "":
		out.Specific.Decision, out.Specific.Reason = "deny", answer.Refuse
	case event == onPrompt && answer.Refuse != "":
		out.Decision, out.Reason = "block", answer.Refuse
	case event == onResult && answer.Replace != "":
		out.Decision, out.Reason = "block", answer.Replace
	}
	if out.Specific != (specific{}) {
		out.Specific.Event = event
	}
	var line bytes.Buffer
	if out == (reply{}) || host.EncodeRecord(&line, out) != nil {
		return nil
	}
	return line.Bytes()
}
