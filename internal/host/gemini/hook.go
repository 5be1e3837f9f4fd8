package gemini

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// The hook events that we use.
const (
	onStart    = "SessionStart"
	onPrompt   = "BeforeAgent"
	onCall     = "BeforeTool"
	onResult   = "AfterTool"
	onCompress = "PreCompress"
	onStop     = "AfterAgent"
)

// Hook implements [host.Hooks].
func (*Adapter) Hook(payload []byte) (host.Call, error) {
	in, err := host.Parse(nil, payload)
	if err != nil {
		return host.Call{}, fmt.Errorf("parse hook payload: %w", err)
	}
	hook := host.Text(in, "hook_event_name")
	call := host.Call{
		Event:  hook,
		Ref:    host.Ref{Host: name, ID: host.Text(in, "session_id"), Path: host.Text(in, "transcript_path")},
		Encode: func(answer event.Answer) []byte { return encode(hook, answer) },
	}
	if call.Ref.ID == "" {
		return host.Call{}, errors.New("the input names no session")
	}
	if call.Ref.Path == "" {
		return call, nil
	}

	signal := &call.Signal
	signal.Facts.Dir = host.Text(in, "cwd")
	switch hook {
	case onStart:
		// Context given here can erase the first prompt, and a resume names a file that does not last.
		if host.Text(in, "source") != "resume" {
			signal.Moment, signal.Can, signal.Fresh = event.Started, event.CanNotify, true
		}
	case onPrompt:
		prompt := host.Text(in, "prompt")
		words := ownWords(prompt)
		signal.Moment, signal.Can = event.Prompted, event.CanInject|event.CanNotify|event.CanRefuse
		signal.Event = event.Event{Kind: event.Prompt, Text: words, Bytes: len(prompt) - len(words)}
	case onCall:
		signal.Moment, signal.Can = event.Calling, event.CanNotify|event.CanRefuse
		signal.Event = event.Event{Kind: event.Call, Tool: describe(host.Text(in, "tool_name"), in.Get("tool_input"))}
	case onResult:
		signal.Moment, signal.Can = event.Returned, event.CanInject|event.CanNotify|event.CanReplace
		content := in.Get("tool_response", "llmContent")
		signal.Event = event.Event{
			Kind: event.Result, Tool: describe(host.Text(in, "tool_name"), in.Get("tool_input")),
			Output: []byte(textOf(content)), Images: images(parts(content)),
		}
		signal.Event.Failed = in.GetObject("tool_response", "error") != nil || signal.Event.Tool.Name == shellTool && commandFailed(signal.Event.Output)
		call.Original = func() []host.Attachment { return attachments(parts(content)) }
	case onCompress:
		// The automatic trigger fires before every request, whether or not anything is compressed.
		if host.Text(in, "trigger") == "manual" {
			signal.Moment, signal.Event = event.Compacting, event.Event{Kind: event.Compaction, Manual: true}
		}
	case onStop:
		signal.Moment, signal.Can = event.Stopped, event.CanNotify
	}
	return call, nil
}

func encode(hook string, answer event.Answer) []byte {
	out := host.Reply{Message: answer.Notify}
	switch {
	case (hook == onPrompt || hook == onCall) && answer.Refuse != "":
		out.Decision, out.Reason = "deny", answer.Refuse
	case hook == onResult && answer.Replace != "":
		// Denying a result replaces it, and drops any context given beside it.
		out.Decision, out.Reason = "deny", strings.TrimSuffix(answer.Replace+"\n\n"+answer.Inject, "\n\n")
	case (hook == onPrompt || hook == onResult) && answer.Inject != "":
		out.Specific = host.Specific{Event: hook, Context: answer.Inject}
	}
	return out.Line()
}
