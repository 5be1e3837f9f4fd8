package openclaw

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// testedVersion is the release that the plugin is tested in.
const testedVersion = "2026.9.6"

// Check implements [host.Installer].
func (a *Adapter) Check(ctx context.Context, _ host.Kit) []host.Problem {
	file := a.configPath(a.stateDir())
	settings, err := readConfig(file)
	if err != nil {
		return []host.Problem{{What: err.Error(), Fix: "correct the file, or run: openclaw doctor"}}
	}
	version, problems := a.checkStores(ctx)
	if version == "" {
		version = settings.Meta.LastTouchedVersion
	}
	if len(settings.Channels) > 0 && len(settings.Commands.OwnerAllowFrom) == 0 && settings.complete {
		problems = append(problems, host.Problem{
			What: "no chat account is named as the owner, so yours counts as a member's and cannot change anything shared",
			Fix:  `list yours, such as "discord:USER_ID", under commands.ownerAllowFrom in ` + file, Warning: true,
		})
	}
	return slices.Concat(problems, checkVersion(version), settings.checkPlugin(file), settings.checkSummaries(file), settings.checkSpawning(file), a.checkRuntimes(settings))
}

// checkStores also gives the version of the host that last wrote one.
func (a *Adapter) checkStores(ctx context.Context) (version string, problems []host.Problem) {
	agents, _ := os.ReadDir(a.Roots()[0]) // there are none before the first run
	for _, agent := range agents {
		file := filepath.Join(a.Roots()[0], agent.Name(), "agent", databaseName)
		if !host.Exists(file) {
			continue
		}
		if _, _, err := databaseSessions(ctx, file); err != nil {
			problems = append(problems, host.Problem{What: err.Error(), Fix: "update ctxkeel, or run: openclaw doctor"})
		}
		db, err := openDatabase(ctx, file)
		if err != nil {
			continue
		}
		if db.version > newestKnownSchema {
			problems = append(problems, host.Problem{
				What: fmt.Sprintf("%s has schema %d, and this ctxkeel knows up to %d", file, db.version, newestKnownSchema),
				Fix:  "update ctxkeel", Warning: true,
			})
		}
		// Not every schema has this table, and the settings tell too.
		_ = db.Query("SELECT app_version FROM schema_meta ORDER BY updated_at DESC LIMIT 1", func(row sqlitero.Row) error {
			version = row.ColumnText(0)
			return nil
		})
		db.Close()
	}
	return version, problems
}

func checkVersion(version string) []host.Problem {
	month := func(version string) int {
		var year, month int
		if _, err := fmt.Sscanf(version, "%d.%d", &year, &month); err != nil {
			return 0
		}
		return year*100 + month
	}
	const firstWithDatabase = 2026_08
	switch found := month(version); {
	case version == "", found == month(testedVersion):
		return nil
	case found > 0 && found < firstWithDatabase:
		return []host.Problem{{
			What: "OpenClaw " + version + " is too old for the plugin",
			Fix:  "update OpenClaw to " + testedVersion + ", or monitor it with: ctxkeel watch",
		}}
	}
	return []host.Problem{{
		What: "OpenClaw " + version + " is a version that ctxkeel has not been tested with; it knows " + testedVersion,
		Fix:  "check that the hooks fire after the next message, and look for a newer ctxkeel", Warning: true,
	}}
}

func (c config) checkPlugin(file string) []host.Problem {
	var problems []host.Problem
	add := func(found bool, what, fix string) {
		if found {
			problems = append(problems, host.Problem{What: what, Fix: fix})
		}
	}
	const reinstall = "run: ctxkeel init openclaw"
	plugins := c.Plugins
	entry, installed := plugins.Entries[pluginID]
	access := entry.Hooks.AllowConversationAccess
	add(host.IsOff(plugins.Enabled), "plugins are switched off", "remove plugins.enabled from "+file)
	add(slices.Contains(plugins.Deny, pluginID), "plugins.deny lists ctxkeel", "remove it from that list in "+file)
	add(installed && len(plugins.Allow) > 0 && !slices.Contains(plugins.Allow, pluginID), "plugins.allow does not list ctxkeel", reinstall)
	add(host.IsOff(entry.Enabled), "the plugin is disabled", reinstall)
	add(installed && (access == nil || !*access), "the plugin has no conversation access, so it can restore nothing", reinstall)
	add(host.IsOff(entry.Hooks.AllowPromptInjection), "the plugin may not add to prompts, so it can restore nothing",
		"remove plugins.entries.ctxkeel.hooks.allowPromptInjection from "+file)
	return problems
}

func (c config) checkSummaries(file string) []host.Problem {
	compaction := c.Agents.Defaults.Compaction
	if _, installed := c.Plugins.Entries[pluginID]; !installed || compaction.Provider != "" || compaction.Mode == "" || c.mayProvideSummaries() {
		return nil
	}
	return []host.Problem{{
		What: "ctxkeel cannot stand in for a failed summary, since that would change the compaction mode to safeguard",
		Fix:  `to allow it, set agents.defaults.compaction.provider to "ctxkeel" in ` + file, Warning: true,
	}}
}

func (c config) checkSpawning(file string) []host.Problem {
	agents := c.Agents.List
	for _, id := range slices.Sorted(maps.Keys(c.Agents.Entries)) {
		agents = append(agents, agentConfig{ID: id, Tools: c.Agents.Entries[id].Tools})
	}
	if len(agents) == 0 {
		agents = []agentConfig{{ID: "main"}}
	}
	var problems []host.Problem
	for _, agent := range agents {
		if !canSpawn(c.Tools, agent.Tools) {
			problems = append(problems, host.Problem{
				What: fmt.Sprintf("agent %q cannot use sessions_spawn, so it cannot give heavy tasks to a sub-agent", agent.ID),
				Fix:  "allow sessions_spawn under tools in " + file, Warning: true,
			})
		}
	}
	return problems
}

// canSpawn follows the host's order: the profile, then the global lists, then the agent's.
func canSpawn(global, agent toolPolicy) bool {
	covers := func(list []string) bool {
		return slices.ContainsFunc(list, func(pattern string) bool {
			pattern = strings.ToLower(strings.TrimSpace(pattern))
			matched, _ := path.Match(pattern, "sessions_spawn") // a bad pattern matches nothing
			return matched || pattern == "group:sessions" || pattern == "group:openclaw"
		})
	}
	for _, policy := range []toolPolicy{global, agent} {
		if covers(policy.Deny) || len(policy.Allow) > 0 && !covers(policy.Allow) && !covers(policy.AlsoAllow) {
			return false
		}
	}
	minimal := agent.Profile == "minimal" || agent.Profile == "" && global.Profile == "minimal"
	return !minimal || covers(global.AlsoAllow) || covers(agent.AlsoAllow)
}
