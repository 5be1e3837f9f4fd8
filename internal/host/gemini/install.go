package gemini

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const (
	// ownName is what the CLI's settings and commands call our hooks and server.
	ownName       = "ctxkeel"
	timeoutMillis = 10_000
)

type handler struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

type server struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// Present implements [host.Installer].
func (a *Adapter) Present() bool { return host.Exists(a.path(settingsFile), a.path("tmp")) }

// Setup implements [host.Installer].
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	h := handler{Name: ownName, Type: "command", Command: host.PowerShellHookCommand(kit.Exe, name), Timeout: timeoutMillis}
	groups := []splice.HookGroup{
		{Event: onStart, Handler: h},
		{Event: onPrompt, Handler: h},
		{Event: onCall, Handler: h},
		{Event: onResult, Handler: h},
		{Event: onCompress, Matcher: "manual", Handler: h},
		{Event: onStop, Handler: h},
	}
	path := a.path(settingsFile)
	var mcp server
	mcp.Command, mcp.Args = host.ServerCommand(kit.Exe)
	return host.Setup{
		Edits: []splice.Edit{
			splice.Hooks(path, groups, func(command string) bool { return host.IsCommand(command, "hook", name) }),
			splice.Member(path, "MCP server", mcp, "mcpServers", ownName).AsOptional(),
			splice.File(a.path("policies", ownName+".toml"), "permission for the read-only tools", allowRules(kit.ReadOnly)).AsOptional(),
			kit.SkillEdit(a.path()),
		},
		Hooks: []string{onPrompt, onStop},
		Next:  []string{"Gemini CLI runs hooks only in folders that you trust: answer its question, or use /permissions."},
	}, nil
}

// allowRules has the lowest priority, so that any rule of the user's own overrides it.
func allowRules(tools []string) []byte {
	rules := []byte("# ctxkeel's read-only tools run without a question. \"ctxkeel uninstall\" removes this file.\n")
	for _, tool := range tools {
		rules = fmt.Appendf(rules, "\n[[rule]]\nmcpName = %q\ntoolName = %q\ndecision = \"allow\"\npriority = 0\n", ownName, tool)
	}
	return rules
}

// Check implements [host.Installer]. It speaks for sessions in the working folder.
func (a *Adapter) Check(context.Context, host.Kit) []host.Problem {
	dir, _ := os.Getwd()
	s, err := a.settings(dir)
	if err != nil {
		return []host.Problem{{What: "the settings cannot be read: " + err.Error(), Fix: "correct the file"}}
	}
	var problems []host.Problem
	if host.IsOff(s.HooksConfig.Enabled) {
		problems = append(problems, host.Problem{What: "hooks are turned off", Fix: "remove hooksConfig.enabled from Gemini CLI's settings"})
	}
	if slices.Contains(s.HooksConfig.Disabled, ownName) {
		problems = append(problems, host.Problem{What: "ctxkeel's hooks are disabled", Fix: "run /hooks enable ctxkeel in gemini"})
	}
	if !a.trusts(&s, dir) {
		problems = append(problems, host.Problem{
			What: "Gemini CLI does not trust " + dir + ", so no hook runs there", Fix: "start gemini there and trust the folder, or use /permissions",
			Warning: true,
		})
	}
	var servers map[string]struct{ Enabled *bool }
	_ = host.DecodeFile(a.path("mcp-server-enablement.json"), &servers) // the CLI ignores a damaged one too
	if host.IsOff(servers[ownName].Enabled) || slices.Contains(s.MCP.Excluded, ownName) || len(s.MCP.Allowed) > 0 && !slices.Contains(s.MCP.Allowed, ownName) {
		problems = append(problems, host.Problem{
			What: "ctxkeel's MCP server is disabled", Fix: "run gemini mcp enable ctxkeel, and check mcp.allowed and mcp.excluded in the settings",
			Warning: true,
		})
	}
	return problems
}

// trusts follows the CLI: of the rules that cover dir, the longest decides.
func (a *Adapter) trusts(s *settings, dir string) bool {
	switch told := a.env.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case told == "false" || a.env.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false
	case told == "true" || host.IsOff(s.Security.FolderTrust.Enabled):
		return true
	}
	var rules map[string]string
	if host.DecodeFile(cmp.Or(a.env.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), a.path("trustedFolders.json")), &rules) != nil {
		return false
	}
	longest, trusted := -1, false
	for rule, level := range rules {
		covered := rule
		if level == "TRUST_PARENT" {
			covered = filepath.Dir(rule)
		}
		if disk.Inside(disk.Resolved(covered), disk.Resolved(dir)) && len(rule) > longest {
			longest, trusted = len(rule), level != "DO_NOT_TRUST"
		}
	}
	return trusted
}
