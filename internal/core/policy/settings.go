// Package policy decides what to do about a session.
//
// [Assess] turns a session's state into a verdict, and [Decide] turns a verdict and
// a hook's signal into actions for the caller to perform. The package is pure.
package policy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// Mode is how far ctxkeel goes.
type Mode string

// The modes.
const (
	Observe Mode = "observe"
	Protect Mode = "protect"
	Strict  Mode = "strict"
)

// Level is how full a session is.
type Level int

// The levels. Off is above them all, for a setting that should never apply.
const (
	OK Level = iota
	Warning
	Critical
	Emergency
	Lockdown
	Off
)

func levelNames() []string {
	return []string{"ok", "warning", "critical", "emergency", "lockdown", "off"}
}

func (l Level) String() string { return levelNames()[l] }

// MarshalText gives the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a level's name.
func (l *Level) UnmarshalText(name []byte) error {
	i := slices.Index(levelNames(), string(name))
	if i < 0 {
		return fmt.Errorf("unknown level %q", name)
	}
	*l = Level(i)
	return nil
}

// Depth is how many messages a summary made at this level covers in detail.
func (l Level) Depth() int { return 50 * int(min(max(l, Warning), Emergency)) }

// Threshold is a point in a window: a share of it, a number of tokens, or the start of a level.
type Threshold struct {
	Share  float64
	Tokens int
	Level  Level
}

func (t Threshold) String() string {
	switch {
	case t.Level != OK:
		return t.Level.String()
	case t.Tokens > 0:
		return strconv.Itoa(t.Tokens)
	}
	return strconv.FormatFloat(t.Share*100, 'g', 6, 64) + "%"
}

func (t Threshold) in(window int) int {
	if t.Tokens > 0 {
		return t.Tokens
	}
	return int(math.Round(t.Share * float64(window)))
}

// Profile is the thresholds for one kind of channel.
type Profile struct {
	Name string
	// Levels is where warning, critical, emergency and lockdown start.
	Levels      [4]Threshold
	BlockImages Threshold
	// CheckEvery is how often a scheduled watch looks at these sessions.
	CheckEvery time.Duration
}

// Standard is the profile for a channel that has no other.
func Standard() Profile {
	return Profile{
		Name: "standard", Levels: [4]Threshold{{Share: 0.75}, {Share: 0.85}, {Share: 0.925}, {Share: 0.975}},
		BlockImages: Threshold{Level: Lockdown}, CheckEvery: 2 * time.Hour,
	}
}

// Discord is the profile for channels that fill quickly with chat and images.
func Discord() Profile {
	return Profile{
		Name: "discord", Levels: [4]Threshold{{Share: 0.6}, {Share: 0.75}, {Share: 0.85}, {Share: 0.925}},
		BlockImages: Threshold{Level: Emergency}, CheckEvery: 30 * time.Minute,
	}
}

// Settings is the user's choices that bear on a decision.
type Settings struct {
	Mode      Mode
	Compactor Compactor
	// CompactFrom is the level from which a host is asked to compact between turns.
	CompactFrom Level
	// The zones, by tool calls in a cycle: yellow from Yellow, red above Red.
	Yellow, Red int
	// The sentinel, by prompts in a cycle: compact from CompactPrompts, hand off above HandoffPrompts.
	CompactPrompts, HandoffPrompts int
	// HeavyKeywords in a prompt, and HeavyTools by name or kind, mark work for a sub-agent.
	HeavyKeywords, HeavyTools []string
	// ReturnWords caps what a sub-agent is asked to bring back.
	ReturnWords int
	// SignalsOff lists kinds of drift signal to ignore. SignalsExempt ignores those whose evidence holds one of these texts.
	SignalsOff, SignalsExempt []string
	// Advisory says that figures came from a project that is not trusted, so that no level may block anything.
	Advisory bool
}

// Defaults gives the settings in force when the user has chosen none.
func Defaults() Settings {
	return Settings{
		Mode: Protect, Compactor: CompactorFallback, CompactFrom: Emergency, Yellow: 40, Red: 60, CompactPrompts: 15, HandoffPrompts: 25, ReturnWords: 300,
		HeavyKeywords: []string{"analysis", "report", "research", "audit", "deep dive", "analyze", "analyse", "investigate", "scrape"},
		HeavyTools:    []string{"web", "search", "browser", "image", "pdf"},
	}
}
