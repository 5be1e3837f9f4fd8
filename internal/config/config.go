// Package config resolves the settings, keeping where each came from.
//
// A wrong setting is reported and skipped, and the rest still apply, so that a
// typing mistake never turns protection off.
package config

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
)

// ProjectFile is the name of a project's settings.
const ProjectFile = ".ctxkeel.toml"

// The values of the git setting. GitAuto commits in a host's own workspace, and nowhere else.
const (
	GitAuto   = "auto"
	GitOff    = "off"
	GitCommit = "commit"
	GitPush   = "push"
)

// The scopes of the agent's searches.
const (
	RecallProject = "project"
	RecallAll     = "all"
)

// The ways to write a summary.
const (
	StrategySummary = "summary"
	StrategyFull    = "full"
	StrategyNone    = "none"
)

// Config is the settings in force.
type Config struct {
	policy.Settings
	Git string
	// RulesFiles lists rules files to read beside those that the host loads.
	RulesFiles []string
	// PrivateChannels lists the ids or keys of group chats whose words stay out of shared memory.
	PrivateChannels []string
	// SummaryCommand writes a summary's prose from the conversation on its standard input.
	SummaryCommand []string
	Postgres       string
	Queue          Queue
	Alerts         []Target
	// KeepSpills and KeepRecall are how long those are kept; 0 is for ever.
	KeepSpills, KeepRecall time.Duration
	// RecallScope is what the agent's tool searches.
	RecallScope string

	// Ignored lists the project's settings that wait for the project to be trusted.
	Ignored []string

	route         Route
	hosts, models map[string]*Route
	profiles      map[string]*policy.Profile
	channels      map[string]*string
	strategies    map[string]*string
	flags         Flags
	sources       []*source
}

// Route is the user's figures for a way to a model. Zero leaves a figure to be found out.
type Route struct {
	Window int
	Limits gauge.Limits
}

// Flags is the settings given on the command line.
type Flags struct {
	Window  int
	Profile string
}

// Sources is where settings come from.
type Sources struct {
	Flags Flags
	// User is the user's file, and Project the project's folder. Neither has to exist.
	User, Project string
	// Trusted says that the project's blocking settings count.
	Trusted bool
	// Hosts lists the names that may follow "hosts.".
	Hosts []string
}

func defaults() *Config {
	const week = 7 * 24 * time.Hour
	return &Config{
		Settings: policy.Defaults(), Git: GitAuto, KeepSpills: week, RecallScope: RecallProject,
		hosts: map[string]*Route{}, models: map[string]*Route{}, channels: map[string]*string{},
		profiles:   map[string]*policy.Profile{"standard": new(policy.Standard()), "discord": new(policy.Discord())},
		strategies: map[string]*string{"strategy": new(StrategySummary)},
	}
}

// Route gives the figures for a model on a host. The most specific setting wins.
func (c *Config) Route(host, model string) Route {
	route := c.route
	over := func(newer *Route) {
		if newer != nil {
			route = Route{Window: cmp.Or(newer.Window, route.Window), Limits: route.Limits.With(newer.Limits)}
		}
	}
	over(c.hosts[host])
	for _, pattern := range sortedKeys(c.models) {
		if matched, _ := path.Match(pattern, model); matched && pattern != model {
			over(c.models[pattern])
		}
	}
	over(c.models[model])
	over(&Route{Window: c.flags.Window})
	return route
}

// Profile gives the thresholds for a channel: those of the profile assigned to it, or named after it.
func (c *Config) Profile(channel string) policy.Profile {
	name := strings.ToLower(channel)
	if assigned := c.channels[name]; assigned != nil {
		name = *assigned
	}
	return *cmp.Or(c.profiles[cmp.Or(c.flags.Profile, name)], c.profiles["standard"])
}

// Profiles lists the profiles' names.
func (c *Config) Profiles() []string { return sortedKeys(c.profiles) }

// Strategy gives the way to write the summary with this name: a level's, or "compaction".
func (c *Config) Strategy(name string) string {
	return *cmp.Or(c.strategies[name], c.strategies["strategy"])
}

// Private reports whether the user has marked a chat, known by any of these names, as private.
func (c *Config) Private(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name != "" && slices.Contains(c.PrivateChannels, name) })
}

// Value is one setting in force.
type Value struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
	// Source is "default", "flag", or a file and line.
	Source string `json:"source"`
}

// Values lists every setting. Addresses, which can hold a credential, are not shown.
func (c *Config) Values() []Value {
	keys := fixedKeys()
	for _, name := range sortedKeys(c.profiles) {
		for _, key := range profileKeys() {
			keys = append(keys, []string{"profiles", name, key})
		}
	}
	for _, src := range c.sources {
		for _, key := range src.applied {
			if !slices.ContainsFunc(keys, func(known []string) bool { return slices.Equal(known, key) }) {
				keys = append(keys, key)
			}
		}
	}
	var values []Value
	for _, key := range keys {
		value := Value{Key: dotted(key), Value: c.field(key).get(), Source: "default"}
		for _, src := range c.sources {
			if slices.ContainsFunc(src.applied, func(applied []string) bool { return slices.Equal(applied, key) }) {
				value.Source = src.place(key)
			}
		}
		if value.Key == "window" && c.flags.Window > 0 {
			value.Value, value.Source = c.flags.Window, "flag"
		}
		values = append(values, value)
	}
	return values
}

// A Target is where alerts go.
type Target struct {
	Kind    string   `toml:"kind"`              // discord, slack, json or command
	URL     string   `toml:"url,omitempty"`     // of a webhook
	Command []string `toml:"command,omitempty"` // a program and its arguments
}

// A Queue takes the next task. Exactly one of Command and MCP is set; each is a
// program and its arguments, run without a shell.
type Queue struct {
	Command   []string          `toml:"command,omitempty"`   // reads the task on standard input
	MCP       []string          `toml:"mcp,omitempty"`       // a stdio MCP server
	Tool      string            `toml:"tool,omitempty"`      // willow_task_submit by default; takes "task"
	Arguments map[string]string `toml:"arguments,omitempty"` // others for the tool, such as "agent"
}
