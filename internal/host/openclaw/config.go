package openclaw

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// config is the part of openclaw.json that matters here.
type config struct {
	Meta   struct{ LastTouchedVersion string }
	Agents struct {
		Defaults struct {
			agentConfig
			Compaction struct {
				Enabled        *bool
				Mode, Provider string
			}
		}
		Entries map[string]agentConfig
		List    []agentConfig
	}
	Models   struct{ Providers map[string]runtimeChoice }
	Channels map[string]json.RawMessage
	Commands struct{ OwnerAllowFrom []json.RawMessage }
	Tools    toolPolicy
	Plugins  struct {
		Enabled     *bool
		Allow, Deny []string
		Entries     map[string]struct {
			Enabled *bool
			Hooks   struct{ AllowConversationAccess, AllowPromptInjection *bool }
		}
	}

	// complete says that the file was read, and includes no others.
	complete bool
}

type agentConfig struct {
	ID    string
	Tools toolPolicy
	// Model is a name, or an object with the primary one and its fallbacks.
	Model  json.RawMessage
	Models map[string]runtimeChoice
}

// runtimeChoice is the settings of a model or a provider.
type runtimeChoice struct {
	AgentRuntime struct{ ID string }
	BaseURL      string
}

type toolPolicy struct {
	Profile                string
	Allow, AlsoAllow, Deny []string
}

func readConfig(path string) (config, error) {
	var c config
	doc, err := disk.Read(path)
	if errors.Is(err, os.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		c, err = decodeConfig(doc)
	}
	if err != nil {
		return config{}, fmt.Errorf("read %s: %w", path, err)
	}
	return c, nil
}

func decodeConfig(doc []byte) (config, error) {
	c := config{complete: !bytes.Contains(doc, []byte("$include"))}
	err := splice.Decode(doc, &c)
	return c, err
}

// mayProvideSummaries says that the slot for a compaction provider is free, and that taking it keeps
// the host's mode: a provider forces safeguard mode, which an agent with any defaults has already.
func (c config) mayProvideSummaries() bool {
	defaults := c.Agents.Defaults
	return c.complete && defaults.Compaction.Provider == "" &&
		(defaults.Compaction.Mode == "safeguard" || defaults.Compaction.Mode == "" && defaults.Model != nil)
}

// isOwner follows the hosts that wrote JSONL files: without a list of owners, whoever a channel allows by name is one.
func (c config) isOwner(channel, sender string) bool {
	owners := c.Commands.OwnerAllowFrom
	if len(owners) == 0 {
		var settings struct {
			AllowFrom []json.RawMessage
			DM        struct{ AllowFrom []json.RawMessage }
		}
		_ = json.Unmarshal(c.Channels[channel], &settings) // a channel without settings allows nobody by name
		owners = slices.Concat(settings.AllowFrom, settings.DM.AllowFrom)
	}
	return slices.ContainsFunc(owners, func(owner json.RawMessage) bool {
		id := strings.TrimPrefix(strings.ToLower(strings.Trim(string(owner), `" `)), channel+":")
		return strings.TrimPrefix(id, "user:") == strings.ToLower(sender)
	})
}

// mayServeGroups is false only if the settings rule groups out.
func (c config) mayServeGroups() bool {
	for channel, raw := range c.Channels {
		var settings struct {
			Enabled     *bool
			GroupPolicy string
			Accounts    map[string]json.RawMessage
			DM          struct{ GroupEnabled bool }
		}
		if channel == "defaults" || channel == "modelByChannel" {
			continue
		}
		if json.Unmarshal(raw, &settings) != nil {
			return true
		}
		closed := settings.GroupPolicy == "disabled" && len(settings.Accounts) == 0 && !settings.DM.GroupEnabled
		if !closed && !host.IsOff(settings.Enabled) {
			return true
		}
	}
	return !c.complete
}
