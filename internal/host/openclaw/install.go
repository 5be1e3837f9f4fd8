package openclaw

import (
	_ "embed" // for plugin.js
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
)

//go:embed plugin.js
var pluginSource string

//go:embed compaction.js
var compactionSource []byte

const pluginID = "ctxkeel"

const pluginPackage = `{
  "name": "ctxkeel",
  "version": "1.0.0",
  "private": true,
  "type": "module",
  "openclaw": { "extensions": ["./index.js"] }
}
`

// Present implements [host.Installer].
func (a *Adapter) Present() bool { return host.Exists(a.configPath(a.stateDir()), a.Roots()[0]) }

// Setup implements [host.Installer]. The host's own install command is not used,
// because it drops the comments in openclaw.json.
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	plugin, err := shim.Bundle(pluginSource, kit)
	if err != nil {
		return host.Setup{}, err
	}
	manifest, err := manifestFor(kit)
	if err != nil {
		return host.Setup{}, err
	}
	dir := filepath.Join(a.stateDir(), "extensions", pluginID)
	return host.Setup{
		Edits: []splice.Edit{
			splice.File(filepath.Join(dir, "index.js"), "plugin", plugin),
			splice.File(filepath.Join(dir, "compaction.js"), "plugin's stand-in for a failed summary", compactionSource),
			splice.File(filepath.Join(dir, "package.json"), "plugin package", []byte(pluginPackage)),
			splice.File(filepath.Join(dir, "openclaw.plugin.json"), "plugin manifest", manifest),
			splice.File(filepath.Join(dir, "skills", pluginID, "SKILL.md"), "skill", []byte(forModelOnly(kit.Skill))).AsOptional(),
			{Path: a.configPath(a.stateDir()), About: "enable the plugin, with conversation access", Add: enablePlugin, Remove: removePlugin},
		},
		Hooks: []string{"before_prompt_build", "agent_end"},
		Next:  []string{"Restart the gateway to load the plugin: openclaw gateway restart"},
	}, nil
}

// forModelOnly keeps the skill from taking over /ctxkeel, as the host makes a command of every skill.
func forModelOnly(skill string) string {
	return strings.Replace(skill, "---\n", "---\nuser-invocable: false\n", 1)
}

func manifestFor(kit host.Kit) ([]byte, error) {
	type object = map[string]any
	var tools []struct{ Name string }
	if len(kit.Tools) > 0 {
		if err := json.Unmarshal(kit.Tools, &tools); err != nil {
			return nil, fmt.Errorf("read the list of tools: %w", err)
		}
	}
	names, metadata := []string{}, object{}
	for _, tool := range tools {
		names = append(names, tool.Name)
		metadata[tool.Name] = object{"profiles": []string{"coding", "messaging", "full"}}
	}
	manifest, err := json.MarshalIndent(object{
		"id":           pluginID,
		"name":         "ctxkeel",
		"description":  "Keeps long sessions from overflowing or forgetting the task.",
		"activation":   object{"onStartup": true},
		"skills":       []string{"./skills"},
		"configSchema": object{"type": "object", "additionalProperties": false},
		"contracts":    object{"tools": names, "agentToolResultMiddleware": []string{"openclaw", "codex"}},
		"toolMetadata": metadata,
	}, "", "  ")
	return append(manifest, '\n'), err
}

// enablePlugin joins an allow list only if there is one: a new list would shut out every other plugin.
func enablePlugin(doc []byte) ([]byte, error) {
	settings, err := decodeConfig(doc)
	if err == nil && settings.mayProvideSummaries() {
		doc, err = splice.Set(doc, pluginID, "agents", "defaults", "compaction", "provider")
	}
	if err == nil {
		doc, err = splice.Set(doc, true, "plugins", "entries", pluginID, "enabled")
	}
	if err != nil {
		return nil, err
	}
	doc, err = splice.Set(doc, true, "plugins", "entries", pluginID, "hooks", "allowConversationAccess")
	if allow := settings.Plugins.Allow; err == nil && len(allow) > 0 && !slices.Contains(allow, pluginID) {
		return splice.Append(doc, pluginID, "plugins", "allow")
	}
	return doc, err
}

func removePlugin(doc []byte) ([]byte, error) {
	settings, err := decodeConfig(doc)
	if err == nil && settings.Agents.Defaults.Compaction.Provider == pluginID {
		doc, err = splice.Delete(doc, "agents", "defaults", "compaction", "provider")
	}
	if err == nil {
		doc, err = splice.Delete(doc, "plugins", "entries", pluginID)
	}
	if err != nil {
		return nil, err
	}
	return splice.Filter(doc, func(id json.RawMessage) bool { return string(id) == `"`+pluginID+`"` }, "plugins", "allow")
}
