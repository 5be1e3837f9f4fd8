package claude

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// hookEvents lists the events that ctxkeel listens to.
func hookEvents() []string {
	return []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", subagentStop, "PreCompact", "Stop", "StopFailure"}
}

func isOurHook(command string) bool { return host.IsCommand(command, "hook", Name) }

// Present implements [host.Installer].
func (a *Adapter) Present() bool { return host.Exists(a.configDir()) }

// Setup implements [host.Installer].
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	type handler struct {
		Type    string `json:"type"`
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
	}
	var groups []splice.HookGroup
	for _, event := range hookEvents() {
		group := splice.HookGroup{Event: event, Handler: handler{"command", HookCommand(kit.Exe, event), 10}}
		if event == "PreCompact" {
			// After /compact the host prints each of these hooks' shell lines. SessionStart saves the summary then.
			group.Matcher = "auto"
		}
		groups = append(groups, group)
	}
	server := struct {
		Type    string   `json:"type"`
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}{Type: "stdio"}
	server.Command, server.Args = host.ServerCommand(kit.Exe)
	var allowed []string
	for _, tool := range kit.ReadOnly {
		allowed = append(allowed, "mcp__ctxkeel__"+tool)
	}
	return host.Setup{
		Edits: append([]splice.Edit{
			splice.Hooks(a.settingsPath(), groups, isOurHook),
			statusLineEdit(a.settingsPath(), kit.Exe),
			splice.Items(a.settingsPath(), "permission for the read-only tools", allowed, "permissions", "allow").AsOptional(),
			splice.Member(filepath.Join(a.env.Dir("CLAUDE_CONFIG_DIR"), ".claude.json"), "MCP server", server, "mcpServers", "ctxkeel").AsOptional(),
			kit.SkillEdit(a.configDir()),
		}, a.moduleEdits(kit.Exe)...),
		Hooks: []string{"SessionStart", "UserPromptSubmit", "Stop"},
		Next:  []string{"Restart Claude Code sessions that are already running."},
	}, nil
}

const wrapFlag = " --wrap "

// statusLineEdit sets the one status line that the host allows. The user's own goes on running inside ours.
func statusLineEdit(path, exe string) splice.Edit {
	// theirs gives the user's own command, and whether ours is in place.
	theirs := func(doc []byte) (command string, installed bool, err error) {
		raw, err := splice.Get(doc, "statusLine", "command")
		if raw == nil || json.Unmarshal(raw, &command) != nil || !host.IsCommand(command, "statusline") {
			return command, false, err
		}
		_, quoted, _ := strings.Cut(command, wrapFlag)
		command, err = unquote(quoted)
		return command, true, err
	}
	return splice.Edit{
		Path: path, About: "status line", Optional: true,
		Add: func(doc []byte) ([]byte, error) {
			wrapped, _, err := theirs(doc)
			if err != nil {
				return nil, err
			}
			command := host.Command(exe, "statusline")
			if wrapped != "" {
				command += wrapFlag + host.Quote(wrapped)
			}
			if doc, err = splice.Set(doc, "command", "statusLine", "type"); err != nil {
				return nil, err
			}
			return splice.Set(doc, command, "statusLine", "command")
		},
		Remove: func(doc []byte) ([]byte, error) {
			switch wrapped, installed, err := theirs(doc); {
			case err != nil || !installed:
				return doc, err
			case wrapped != "":
				return splice.Set(doc, wrapped, "statusLine", "command")
			}
			return splice.Delete(doc, "statusLine")
		},
	}
}

// unquote undoes [host.Quote]. Variables that the user has since typed in stay unexpanded.
func unquote(quoted string) (string, error) {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(quoted)) {
		if err != nil {
			return "", err
		}
		var text strings.Builder
		for _, part := range word.Parts {
			switch written := quoted[part.Pos().Offset():part.End().Offset()]; part := part.(type) {
			case *syntax.SglQuoted:
				text.WriteString(part.Value)
			case *syntax.DblQuoted:
				text.WriteString(strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`").Replace(written[1 : len(written)-1]))
			default:
				text.WriteString(strings.ReplaceAll(written, `\'`, `'`))
			}
		}
		words = append(words, text.String())
	}
	return strings.Join(words, " "), nil
}

// Check implements [host.Installer].
func (a *Adapter) Check(context.Context, host.Kit) []host.Problem {
	dir, _ := os.Getwd()
	if a.settingsFor(dir).DisableAllHooks {
		return []host.Problem{{
			What: "disableAllHooks is set, so Claude Code runs no hook",
			Fix:  "remove it from " + a.settingsPath() + " or this project's .claude/settings*.json",
		}}
	}
	return nil
}
