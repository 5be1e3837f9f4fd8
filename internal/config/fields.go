package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// reach says which files may make a setting.
// The zero reach is any file.
type reach int

const (
	// advisory settings count in any project, but block nothing until it is trusted.
	advisory reach = iota + 1
	trustedProject
	userOnly
)

// field is one setting, bound to its place in a Config. The zero field is no setting.
type field struct {
	reach reach
	set   func(value any) error
	get   func() any
}

func (f field) within(r reach) field {
	f.reach = r
	return f
}

func routeKeys() []string {
	return []string{"window", "token_limit", "request_limit", "image_limit", "image_bytes", "image_side"}
}

func profileKeys() []string {
	return []string{"warning", "critical", "emergency", "lockdown", "block_images", "check_every"}
}

// fixedKeys lists the settings whose names the user does not choose.
func fixedKeys() [][]string {
	var keys [][]string
	for _, key := range slices.Concat([]string{"mode", "git", "compact_from_level", "compactor"}, routeKeys(), []string{
		"rules_files", "private_channels", "alerts", "zones.yellow", "zones.red", "sentinel.compact", "sentinel.handoff", "sentinel.postgres",
		"routing.heavy_keywords", "routing.heavy_tools", "routing.return_words", "signals.off", "signals.exempt",
		"summary.strategy", "summary.command", "keep.spills", "keep.recall", "recall.scope", "queue.command", "queue.mcp", "queue.tool",
	}) {
		keys = append(keys, strings.Split(key, "."))
	}
	return keys
}

func (c *Config) field(key []string) field {
	switch {
	case len(key) == 1 && slices.Contains(routeKeys(), key[0]):
		return routeField(&c.route, key[0])
	case len(key) == 3 && key[0] == "hosts":
		return routeField(entry(c.hosts, key[1], Route{}), key[2])
	case len(key) == 3 && key[0] == "models":
		return routeField(entry(c.models, key[1], Route{}), key[2])
	case len(key) == 3 && key[0] == "profiles":
		fresh := policy.Standard()
		fresh.Name = key[1]
		return profileField(entry(c.profiles, key[1], fresh), key[2])
	case len(key) == 2 && key[0] == "channels":
		return text(entry(c.channels, key[1], "standard")).within(advisory)
	case len(key) == 2 && key[0] == "summary" && slices.Contains([]string{"strategy", "warning", "critical", "emergency", "lockdown", "compaction", "manual"}, key[1]):
		return choice(entry(c.strategies, key[1], c.Strategy("")), StrategySummary, StrategyFull, StrategyNone).within(trustedProject)
	case len(key) == 3 && key[0] == "queue" && key[1] == "arguments":
		return c.queueArgument(key[2])
	}
	switch strings.Join(key, ".") {
	case "mode":
		return choice(&c.Mode, policy.Observe, policy.Protect, policy.Strict)
	case "compactor":
		return choice(&c.Compactor, policy.CompactorFallback, policy.CompactorTrim, policy.CompactorOff).within(trustedProject)
	case "git":
		return choice(&c.Git, GitAuto, GitOff, GitCommit, GitPush)
	case "compact_from_level":
		return level(&c.CompactFrom).within(trustedProject)
	case "rules_files":
		return words(&c.RulesFiles).within(trustedProject)
	case "private_channels":
		return words(&c.PrivateChannels).within(trustedProject)
	case "alerts":
		return c.alerts()
	case "zones.yellow":
		return number(&c.Yellow, 1).within(trustedProject)
	case "zones.red":
		return number(&c.Red, 1).within(trustedProject)
	case "sentinel.compact":
		return number(&c.CompactPrompts, 1)
	case "sentinel.handoff":
		return number(&c.HandoffPrompts, 1)
	case "sentinel.postgres":
		f := text(&c.Postgres).within(userOnly)
		f.get = func() any { return redact.Text(c.Postgres) }
		return f
	case "routing.heavy_keywords":
		return words(&c.HeavyKeywords).within(trustedProject)
	case "routing.heavy_tools":
		return words(&c.HeavyTools).within(trustedProject)
	case "routing.return_words":
		return number(&c.ReturnWords, 10)
	case "signals.off":
		return words(&c.SignalsOff, drift.Kinds()...)
	case "signals.exempt":
		return words(&c.SignalsExempt)
	case "summary.command":
		return command(&c.SummaryCommand)
	case "keep.spills":
		return duration(&c.KeepSpills).within(userOnly)
	case "keep.recall":
		return duration(&c.KeepRecall).within(userOnly)
	case "recall.scope":
		return choice(&c.RecallScope, RecallProject, RecallAll).within(userOnly)
	case "queue.command":
		return command(&c.Queue.Command)
	case "queue.mcp":
		return command(&c.Queue.MCP)
	case "queue.tool":
		return text(&c.Queue.Tool).within(userOnly)
	}
	return field{}
}

func entry[T any](table map[string]*T, name string, fresh T) *T {
	if table[name] == nil {
		table[name] = &fresh
	}
	return table[name]
}

func routeField(route *Route, key string) field {
	const fewestTokens, fewestBytes = 1000, 10_000
	switch key {
	case "window":
		return number(&route.Window, fewestTokens).within(advisory)
	case "token_limit":
		return number(&route.Limits.Tokens, fewestTokens).within(trustedProject)
	case "request_limit":
		return number(&route.Limits.Bytes, fewestBytes).within(trustedProject)
	case "image_limit":
		return number(&route.Limits.Images, 1).within(trustedProject)
	case "image_bytes":
		return number(&route.Limits.ImageBytes, fewestBytes).within(trustedProject)
	case "image_side":
		return number(&route.Limits.ImageSide, 1).within(trustedProject)
	}
	return field{}
}

func profileField(profile *policy.Profile, key string) field {
	switch i := slices.Index(profileKeys(), key); {
	case key == "block_images":
		return threshold(&profile.BlockImages, true).within(trustedProject)
	case key == "check_every":
		return duration(&profile.CheckEvery)
	case i >= 0:
		return threshold(&profile.Levels[i], false).within(advisory)
	}
	return field{}
}

func (c *Config) queueArgument(name string) field {
	return field{
		reach: userOnly,
		get:   func() any { return redact.Text(c.Queue.Arguments[name]) },
		set: func(value any) error {
			if c.Queue.Arguments == nil {
				c.Queue.Arguments = map[string]string{}
			}
			c.Queue.Arguments[name] = fmt.Sprint(value)
			return nil
		},
	}
}

func (c *Config) alerts() field {
	return field{
		reach: userOnly,
		get: func() any {
			kinds := []string{}
			for _, target := range c.Alerts {
				kinds = append(kinds, target.Kind)
			}
			return kinds
		},
		set: func(value any) error {
			tables, ok := value.([]any)
			if !ok {
				return errors.New("write each target as an [[alerts]] table, with kind and url or command")
			}
			var errs []error
			for _, table := range tables {
				target, err := alertTarget(table)
				if errs = append(errs, err); err == nil {
					c.Alerts = append(c.Alerts, target)
				}
			}
			return errors.Join(errs...)
		},
	}
}

func alertTarget(value any) (Target, error) {
	var target Target
	table, _ := value.(map[string]any)
	if err := choice(&target.Kind, "discord", "slack", "json", "command").set(table["kind"]); err != nil {
		return target, fmt.Errorf("kind %w", err)
	}
	if target.Kind == "command" {
		return target, command(&target.Command).set(table["command"])
	}
	target.URL, _ = table["url"].(string)
	if address, err := url.Parse(target.URL); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return target, errors.New("url must be an http or https address")
	}
	return target, nil
}
