package opencode

import (
	"cmp"
	"context"
	_ "embed" // for plugin.js
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

//go:embed plugin.js
var pluginSource string

// Present implements [host.Installer].
func (a *Adapter) Present() bool { return host.Exists(a.configDir(), a.dataDir()) }

// Setup implements [host.Installer].
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	plugin, err := shim.Bundle(pluginSource, kit)
	if err != nil {
		return host.Setup{}, err
	}
	server := struct {
		Type    string   `json:"type"`
		Command []string `json:"command"`
	}{"local", []string{kit.Exe, "mcp"}}
	return host.Setup{
		Edits: []splice.Edit{
			splice.File(filepath.Join(a.configDir(), "plugins", "ctxkeel.js"), "plugin", plugin),
			splice.Member(a.settingsPath(), "MCP server", server, "mcp", "ctxkeel").AsOptional(),
			kit.SkillEdit(a.configDir()),
		},
		Hooks: []string{"chat.message", "chat.params"},
		Next: []string{
			"Restart OpenCode if it is already running.",
			"Where OpenCode cannot reach npm, set npm_config_offline=true: it waits for npm before it loads any plugin.",
		},
	}, nil
}

// settingsPath gives the file that names our server already, or else the one that outranks the others.
func (a *Adapter) settingsPath() string {
	chosen := filepath.Join(a.configDir(), "opencode.json")
	for _, file := range a.userFiles() {
		if server, _ := splice.Get(readFile(file), "mcp", "ctxkeel"); server != nil {
			return file
		}
		if host.Exists(file) {
			chosen = file
		}
	}
	return chosen
}

// Check implements [host.Installer].
func (a *Adapter) Check(ctx context.Context, _ host.Kit) []host.Problem {
	dir, _ := os.Getwd()
	problems := a.checkSettings(a.layers(dir))
	if a.flag("OPENCODE_PURE") {
		problems = append(problems, host.Problem{What: "OPENCODE_PURE is set, so OpenCode loads no plugin", Fix: "unset it"})
	}
	if a.env.Getenv("OPENCODE_DB") == inMemory {
		problems = append(problems, host.Problem{What: "OPENCODE_DB keeps sessions in memory, where they cannot be measured", Fix: "unset it"})
	}
	stored := false
	for _, root := range a.Roots() {
		if !host.Exists(root) {
			continue
		}
		stored = true
		if err := checkDatabase(ctx, root); err != nil {
			problems = append(problems, host.Problem{What: wrapRead(root, err).Error(), Fix: "update ctxkeel and OpenCode"})
		}
	}
	// The host installs this package before it loads any plugin, and retries at every start until it has.
	if stored && !host.Exists(filepath.Join(a.configDir(), "node_modules", "@opencode-ai", "plugin")) && !a.flag("npm_config_offline") {
		problems = append(problems, host.Problem{
			What: "OpenCode has not fetched its plugin package, so without a network it waits a minute or more at each start",
			Fix:  "start it once where it can reach npm, or set npm_config_offline=true", Warning: true,
		})
	}
	if !stored && host.Exists(filepath.Join(a.dataDir(), "storage", "session")) {
		problems = append(problems, host.Problem{What: "this OpenCode is too old: it keeps no database", Fix: "run: opencode upgrade"})
	}
	return problems
}

func (a *Adapter) checkSettings(layers []settings) (problems []host.Problem) {
	if !a.compacts(layers) {
		problems = append(problems, host.Problem{
			What: "OpenCode's automatic compaction is off, so a full session stops until somebody types /compact",
			Fix:  "remove compaction.auto from its settings, or unset OPENCODE_DISABLE_AUTOCOMPACT", Warning: true,
		})
	}
	var cause string
	for _, layer := range layers {
		if server, _ := layer.MCP["ctxkeel"].(map[string]any); server["enabled"] == false {
			cause = "mcp.ctxkeel.enabled"
		}
		for pattern, on := range layer.Tools {
			if matched, _ := path.Match(pattern, "ctxkeel_any"); matched && !on {
				cause = cmp.Or(cause, "tools."+pattern)
			}
		}
	}
	if cause != "" {
		problems = append(problems, host.Problem{
			What: "OpenCode's settings turn ctxkeel's tools off",
			Fix:  "remove " + cause + " from " + a.settingsPath() + " or this project's opencode.json", Warning: true,
		})
	}
	return problems
}

func checkDatabase(ctx context.Context, file string) error {
	db, err := sqlitero.Open(ctx, file)
	if err != nil {
		return err
	}
	defer db.Close()
	if missing, err := missingColumns(db); err != nil || len(missing) > 0 {
		return cmp.Or(err, fmt.Errorf("it lacks %s", strings.Join(missing, ", ")))
	}
	// The host has tables ready for a newer format.
	if missing, err := db.Missing("session_message", "session_id", "type"); err != nil || len(missing) > 0 {
		return err
	}
	const moved = `SELECT session_id FROM session_message n WHERE type = 'assistant'
		AND NOT EXISTS (SELECT 1 FROM message WHERE session_id = n.session_id) LIMIT 1`
	return db.Query(moved, func(row sqlitero.Row) error {
		return fmt.Errorf("session %s is in a newer format", row.ColumnText(0))
	})
}
