package claude

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
	"github.com/ctxkeel/ctxkeel/plugin"
)

const (
	// compactEvent is the module's own event.
	compactEvent = "session.compact"
	// asInPlugin is how the module is set up in the marketplace's plugin.
	asInPlugin = `{ exe: "ctxkeel", flags: ["--plugin"], relays: true }`
	manifest   = `{
  "name": "ctxkeel-module",
  "version": "1.0.0",
  "description": "Lets ctxkeel stand in for a failed summary, and keeps its hooks fast. Written by ctxkeel init.",
  "author": { "name": "The ctxkeel authors" }
}
`
	// standDown ends a command hook that the module has answered. A host started from within this
	// one has another process id, and a module that is lost takes its relay with it.
	standDown = `[ "${CTXKEEL_RELAY%:*}" = "$CLAUDE_PID" ] && kill -0 "${CTXKEEL_RELAY#*:}" 2>/dev/null && exit; `
	// relays is false where a hook's line is not for a POSIX shell, and so cannot stand down.
	relays = runtime.GOOS != "windows"
)

// HookCommand is the shell line of one event's hook.
func HookCommand(exe, hook string) string {
	if relays && isRelayed(hook) {
		return standDown + host.HookCommand(exe, Name)
	}
	return host.HookCommand(exe, Name)
}

func isRelayed(hook string) bool {
	return hook == "PreToolUse" || hook == "PostToolUse" || hook == "PostToolBatch"
}

// moduleEdits installs the module as a plugin in the skills folder, which the host loads unasked.
func (a *Adapter) moduleEdits(exe string) []splice.Edit {
	settings, _ := json.Marshal(map[string]any{"exe": exe, "flags": []string{}, "relays": relays}) // plain values always encode
	file := func(path, about, content string) splice.Edit {
		return splice.File(filepath.Join(a.configDir(), "skills", "ctxkeel-module", path), about, []byte(content)).AsOptional()
	}
	return []splice.Edit{
		file("hooks/module.js", "module", strings.Replace(plugin.Module, asInPlugin, string(settings), 1)),
		file("hooks/hooks.json", "module's hooks", `{ "description": "ctxkeel", "modules": ["./module.js"] }`+"\n"),
		file(".claude-plugin/plugin.json", "module's manifest", manifest),
	}
}

// crowded completes a call from the module's compaction, which speaks as the other hosts' plugins do.
func crowded(call *host.Call, payload []byte) error {
	decoded, err := shim.Decode(Name, payload, describe)
	if err != nil {
		return err
	}
	decoded.Signal.Facts = call.Signal.Facts
	call.Signal, call.Encode = decoded.Signal, decoded.Encode
	for _, message := range call.Signal.Context {
		for i := range message {
			switch ev := &message[i]; ev.Kind {
			case event.Result:
				ev.Denied = ev.Failed && strings.HasPrefix(string(ev.Output), deniedOpening)
				for j := range ev.Images {
					ev.Images[j].Bytes = min(ev.Images[j].Bytes, shrunkImage)
				}
			case event.Prompt:
				sortUserText(ev)
			default:
			}
		}
	}
	return nil
}

func sortUserText(ev *event.Event) {
	switch words, typed := typedWords(ev.Text); {
	case strings.HasPrefix(ev.Text, "This session is being continued from a previous conversation"):
		ev.Kind = event.Summary
	case typed && words != "":
		ev.Text, ev.Bytes = words, max(0, len(ev.Text)-len(words))
	default:
		ev.Kind = event.Injected
	}
}

// encodeRelayed gives the Relayed type of [plugin.Module].
func encodeRelayed(answer event.Answer, payload []byte) []byte {
	if answer == (event.Answer{}) {
		return nil
	}
	out := struct {
		Deny    string   `json:"deny,omitzero"`
		Output  any      `json:"updatedToolOutput,omitzero"`
		Context []string `json:"additionalContext,omitzero"`
		Waiting bool     `json:"waiting,omitzero"`
	}{Deny: answer.Refuse, Waiting: answer.Waiting}
	if answer.Replace != "" {
		out.Output = replaceResponse(payload, answer.Replace)
	}
	if answer.Inject != "" {
		out.Context = []string{answer.Inject}
	}
	encoded, _ := json.Marshal(out) // it holds only strings, and what was decoded from JSON
	return encoded
}
