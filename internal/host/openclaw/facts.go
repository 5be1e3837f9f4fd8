package openclaw

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// keyFacts gives what a key such as agent:main:discord:channel:3 says. The key of
// a direct chat often says nothing, since several channels share it.
func keyFacts(key string) event.Facts {
	parts := strings.Split(key, ":")
	if len(parts) > 2 && parts[0] == "agent" {
		parts = parts[2:]
	}
	var facts event.Facts
	switch parts[0] {
	case "subagent":
		facts.Role = event.RoleSubagent
	case "cron", "hook":
		facts.Role = event.RoleCron
	case "internal-session-effects":
		facts.Role = event.RoleInternal
	default:
		for i := 1; i < len(parts)-1 && !facts.Group; i++ {
			if isGroup(parts[i]) {
				chat, thread, _ := strings.Cut(strings.Join(parts[i+1:], ":"), ":thread:")
				facts = event.Facts{Channel: channelName(parts[0]), Chat: cmp.Or(thread, chat), Group: true}
			}
		}
	}
	return facts
}

// entryFacts gives what a session's key and its row in the host's index say. The entry may be nil.
func entryFacts(key string, entry *fastjson.Value) event.Facts {
	facts := keyFacts(key)
	route := cmp.Or(entry.Get("delivery", "context"), entry.Get("deliveryContext"))
	origin := cmp.Or(entry.Get("delivery", "origin"), entry.Get("origin"))

	channel := cmp.Or(host.Text(route, "channel"), host.Text(entry, "channel"), host.Text(entry, "lastChannel"))
	switch kind := host.Text(entry, "delivery", "kind"); {
	case kind == "internal":
		channel = "web"
	case kind == "none" && facts.Role == "":
		channel = "cli"
	}
	facts.Channel = cmp.Or(facts.Channel, channelName(channel))
	facts.Chat = cmp.Or(facts.Chat, host.Text(origin, "nativeChannelId"), host.Text(entry, "groupId"))
	facts.Title = cmp.Or(host.Text(entry, "groupChannel"), host.Text(entry, "subject"))
	facts.Parent = host.Text(entry, "spawnedBy")
	if facts.Parent != "" && facts.Role == "" {
		facts.Role = event.RoleSubagent
	}
	// What a group's sub-agent learns goes back to the group.
	facts.Group = facts.Group || isGroup(host.Text(entry, "chatType")) || host.Text(entry, "groupId") != "" || keyFacts(facts.Parent).Group
	facts.Model, facts.Provider = host.Text(entry, "model"), host.Text(entry, "modelProvider")
	facts.Size = max(entry.GetInt("contextTokens"), 0)
	facts.Workspace = cmp.Or(host.Text(entry, "spawnedWorkspaceDir"), host.Text(entry, "systemPromptReport", "workspaceDir"))
	return facts
}

func isGroup(chatType string) bool { return chatType == "group" || chatType == "channel" }

func channelName(channel string) string {
	if channel == "webchat" {
		return "web"
	}
	return strings.ToLower(channel)
}

// settingsFacts gives what the gateway's settings say about the sessions in a
// store. hasGroups is asked only if they rule groups out, since a token in the
// environment is enough to open a channel.
func (a *Adapter) settingsFacts(store string, hasGroups func() bool) event.Facts {
	stateDir := stateDirOf(store)
	if stateDir == "" {
		return event.Facts{SharedMemory: true}
	}
	settings, _ := readConfig(a.configPath(stateDir)) // settings that cannot be read rule nothing out
	facts := event.Facts{SharedMemory: settings.mayServeGroups() || hasGroups()}
	if host.IsOff(settings.Agents.Defaults.Compaction.Enabled) {
		facts.CompactsAt = event.Never
	}
	return facts
}

// SharesMemory implements [host.Sharer].
func (a *Adapter) SharesMemory() bool {
	store := filepath.Join(a.Roots()[0], "main", "agent", databaseName)
	return a.settingsFacts(store, func() bool {
		refs, _ := a.Sessions(context.Background(), a.Roots()[0])
		return slices.ContainsFunc(refs, func(ref host.Ref) bool { return keyFacts(ref.Key).Group })
	}).SharedMemory
}
