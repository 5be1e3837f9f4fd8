package opencode

import (
	"cmp"
	"context"
	_ "embed" // for plugin.js
	"errors"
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

var (
	//go:embed plugin.js
	pluginSource string
	//go:embed v2_server.js
	v2Server string
	//go:embed v2_tui.js
	v2Terminal []byte
)

// Present implements [host.Installer].
func (a *Adapter) Present() bool { return host.Exists(a.configDir(), a.dataDir()) }

// Setup implements [host.Installer]. It serves both versions, so that an upgrade needs
// no second init: OpenCode 1 looks into no folder, and 2 finds nothing to do in the file.
func (a *Adapter) Setup(kit host.Kit) (host.Setup, error) {
	plugin, err := shim.Bundle(pluginSource, kit)
	server, v2Err := shim.Bundle(v2Server, kit)
	if err = cmp.Or(err, v2Err); err != nil {
		return host.Setup{}, err
	}
	dir := filepath.Join(a.configDir(), "plugins")
	edits := []splice.Edit{
		splice.File(filepath.Join(dir, "ctxkeel.js"), "plugin for OpenCode 1", plugin),
		splice.File(filepath.Join(dir, "ctxkeel", "server.js"), "plugin for OpenCode 2", server),
		splice.File(filepath.Join(dir, "ctxkeel", "tui.js"), "notices in OpenCode 2", v2Terminal),
		kit.SkillEdit(a.configDir()),
	}
	// An MCP call does not say which session makes it, so the plugin's own tools take that server's place.
	for _, file := range a.userFiles() {
		if server, _ := splice.Get(readFile(file), "mcp", "ctxkeel"); server != nil {
			drop := splice.Member(file, "MCP server, which the plugin replaces", nil, "mcp", "ctxkeel").AsOptional()
			drop.Add = drop.Remove
			edits = append(edits, drop)
		}
	}
	return host.Setup{
		Edits: edits,
		Hooks: []string{"chat.message", "chat.params"},
		Next: []string{
			"Restart OpenCode if it is already running.",
			"Where OpenCode 1 cannot reach npm, set npm_config_offline=true: it waits for npm before it loads any plugin.",
		},
	}, nil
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
	stored, v2 := false, false
	for _, root := range a.Roots() {
		if !host.Exists(root) {
			continue
		}
		stored = true
		upgraded, err := checkDatabase(ctx, root)
		if v2 = v2 || upgraded; err != nil {
			problems = append(problems, host.Problem{What: wrapRead(root, err).Error(), Fix: "update ctxkeel and OpenCode"})
		}
	}
	// OpenCode 1 installs this package before it loads any plugin, and retries at every start until it has.
	if stored && !v2 && !host.Exists(filepath.Join(a.configDir(), "node_modules", "@opencode-ai", "plugin")) && !a.flag("npm_config_offline") {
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
		for pattern, on := range layer.Tools {
			if matched, _ := path.Match(pattern, "ctxkeel_any"); matched && !on {
				cause = cmp.Or(cause, "tools."+pattern)
			}
		}
	}
	if cause != "" {
		problems = append(problems, host.Problem{
			What: "OpenCode's settings turn ctxkeel's tools off",
			Fix:  "remove " + cause + " from your opencode.json or this project's", Warning: true,
		})
	}
	return problems
}

// checkDatabase also reports whether OpenCode 2 has used the database.
func checkDatabase(ctx context.Context, file string) (v2 bool, err error) {
	db, err := sqlitero.Open(ctx, file)
	if err != nil {
		return false, err
	}
	defer db.Close()
	present, err := layoutsIn(db)
	if len(present) == 0 {
		return false, cmp.Or(err, errors.New("it has no table of sessions"))
	}
	// OpenCode 2 may leave the older tables half dismantled.
	newest := present[len(present)-1]
	if missing, err := newest.missing(db); err != nil || len(missing) > 0 {
		return newest.v2, cmp.Or(err, fmt.Errorf("it lacks %s", strings.Join(missing, ", ")))
	}
	return newest.v2, nil
}
