package pi

import (
	"context"
	_ "embed" // for extension.js
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
)

//go:embed extension.js
var extensionSource string

const extensionFile = "extensions/ctxkeel.js"

// Present implements [host.Installer].
func (a *Adapter) Present() bool { return host.Exists(a.agentDir()) }

// Setup implements [host.Installer]. The extension registers the tools itself,
// because older versions have no MCP, and because it knows their session.
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	extension, err := shim.Bundle(extensionSource, kit)
	if err != nil {
		return host.Setup{}, err
	}
	return host.Setup{
		Edits: []splice.Edit{
			splice.File(filepath.Join(a.agentDir(), extensionFile), "extension", extension),
			kit.SkillEdit(a.agentDir()),
		},
		Hooks: []string{"input", "before_agent_start", "agent_end"},
		Next:  []string{"Type /reload in pi sessions that are already running."},
	}, nil
}

// Check implements [host.Installer].
func (a *Adapter) Check(context.Context, host.Kit) []host.Problem {
	var s settings
	if err := host.DecodeFile(a.settingsPath(), &s); err != nil {
		return []host.Problem{{What: "the settings cannot be read: " + err.Error(), Fix: "correct the file", Warning: true}}
	}
	var problems []host.Problem
	if entry := a.excludedBy(s.Extensions); entry != "" {
		problems = append(problems, host.Problem{
			What: "pi's settings turn the extension off, with " + entry,
			Fix:  "enable it in `pi config`, or remove that entry from extensions in " + a.settingsPath(),
		})
	}
	if host.IsOff(s.Compaction.Enabled) {
		problems = append(problems, host.Problem{
			What: "pi's automatic compaction is off, so a full session stops until somebody types /compact",
			Fix:  "remove compaction.enabled from " + a.settingsPath(), Warning: true,
		})
	}
	return problems
}

// excludedBy gives the entry that keeps the extension from loading, if any.
// A -path outranks a +path, which outranks a !pattern.
func (a *Adapter) excludedBy(entries []string) string {
	names := []string{extensionFile, filepath.ToSlash(filepath.Join(a.agentDir(), extensionFile))}
	find := func(mark string, matches func(string) bool) string {
		for _, entry := range entries {
			if rest, ok := strings.CutPrefix(entry, mark); ok && matches(path.Clean(filepath.ToSlash(a.expand(rest)))) {
				return entry
			}
		}
		return ""
	}
	exact := func(name string) bool { return slices.Contains(names, name) }
	if entry := find("-", exact); entry != "" || find("+", exact) != "" {
		return entry
	}
	return find("!", func(pattern string) bool {
		return slices.ContainsFunc(append(names, path.Base(extensionFile)), func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
	})
}
