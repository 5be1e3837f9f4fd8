package policy

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Zone is how many tool calls a cycle has seen.
type Zone string

// The zones.
const (
	Green  Zone = "green"
	Yellow Zone = "yellow"
	Red    Zone = "red"
)

// The sentinel's words for a session.
const (
	StatusOK   = "STATUS_OK"
	CompactNow = "COMPACT_NOW"
	HandoffNow = "HANDOFF_NOW"
)

// Subject is a session with all that is known about it.
type Subject struct {
	State    *gauge.State
	Traits   *event.Traits
	Known    gauge.Overrides
	Profile  Profile
	Settings *Settings
	Findings []drift.Finding
	// Unseen is the tokens that hooks have let in and the records do not show yet.
	Unseen int
	// RescuedTo is where the work went on, if nothing has happened in the session since it was rescued.
	RescuedTo string
}

// Health is the verdict on a session.
type Health struct {
	gauge.Capacity
	Tokens int
	Level  Level
	// ByBytes says that the level comes from the size of the request, not from its tokens.
	ByBytes bool
	// Starts is the tokens at which warning, critical, emergency and lockdown start.
	Starts [4]int
	Zone   Zone
	// Sentinel weighs prompts and tokens; ByPrompts weighs prompts alone.
	Sentinel, SentinelReason, ByPrompts string
	Stuck                               gauge.Cause
	Forecast                            *gauge.Forecast
	// Signals is the findings that the user has not turned off.
	Signals []drift.Finding
	// firm says that the window is known well enough to block things by level.
	firm         bool
	blocksImages bool
}

// Assess gives the verdict on a session.
func Assess(s *Subject) Health {
	h := Health{Capacity: s.State.Capacity(s.Traits, s.Known), Tokens: s.State.Tokens() + s.Unseen, Stuck: s.State.Stuck(s.Traits)}
	h.Forecast = s.State.Forecast(h.CompactsAt)
	h.firm = h.Source != gauge.Assumed && !s.Settings.Advisory
	for i, threshold := range s.Profile.Levels {
		h.Starts[i] = threshold.in(h.Window)
	}
	if h.CompactsAt > 0 {
		h.Starts[0] = min(h.Starts[0], h.CompactsAt*9/10)
	}
	for i, start := range h.Starts {
		if h.Tokens >= start {
			h.Level = Level(i + 1)
		}
	}
	if level := bytesLevel(s.State, h.Limits.Bytes); level > h.Level {
		h.Level, h.ByBytes = level, true
	}
	if s.RescuedTo != "" { // nobody is left in it to warn
		h.Level, h.ByBytes, h.Stuck, h.Forecast = OK, false, "", nil
	}
	if from := s.Profile.BlockImages; from.Level != OK {
		h.blocksImages = h.firm && h.Level >= from.Level
	} else {
		h.blocksImages = h.firm && h.Tokens >= from.in(h.Window)
	}

	switch calls := s.State.Live.ToolCalls; {
	case calls > s.Settings.Red:
		h.Zone = Red
	case calls >= s.Settings.Yellow:
		h.Zone = Yellow
	default:
		h.Zone = Green
	}
	h.sentinel(s)
	for _, finding := range s.Findings {
		if s.Settings.heeds(finding) && s.RescuedTo == "" {
			h.Signals = append(h.Signals, finding)
		}
	}
	return h
}

// bytesLevel has shares of its own, for no host compacts by bytes, and the guard stops at [bytesShare].
func bytesLevel(state *gauge.State, limit int) (level Level) {
	if limit <= 0 || state.PeakBytes > limit || state.Refusal != nil { // a limit that was passed is none, and a refusal has its own notice
		return OK
	}
	share := float64(state.RequestBytes()) / float64(limit)
	for _, start := range []float64{0.75, 0.85, 0.92, 0.97} {
		if share >= start {
			level++
		}
	}
	return level
}

func (h *Health) sentinel(s *Subject) {
	live := s.State.Live
	switch {
	case live.Prompts > s.Settings.HandoffPrompts:
		h.ByPrompts = HandoffNow
	case live.Prompts >= s.Settings.CompactPrompts:
		h.ByPrompts = CompactNow
	default:
		h.ByPrompts = StatusOK
	}
	h.Sentinel, h.SentinelReason = h.ByPrompts, prose.Count(live.Prompts, "prompt")+" in this cycle"
	switch {
	case h.Stuck != "":
		h.Sentinel, h.SentinelReason = HandoffNow, "the provider refuses its requests"
	case h.Level >= Emergency:
		h.Sentinel, h.SentinelReason = HandoffNow, "the context is at the "+h.Level.String()+" level"
	case h.Level >= Warning && s.State.AfterCompaction() >= h.Starts[0]:
		h.Sentinel, h.SentinelReason = HandoffNow, "a compaction left the context at the "+h.Level.String()+" level"
	case h.Level >= Warning && h.ByPrompts != HandoffNow:
		h.Sentinel, h.SentinelReason = CompactNow, "the context is at the "+h.Level.String()+" level"
	}
}

// heeds reports whether the user wants to hear of a finding.
func (s *Settings) heeds(finding drift.Finding) bool {
	return !slices.Contains(s.SignalsOff, finding.Kind) &&
		!slices.ContainsFunc(s.SignalsExempt, func(text string) bool { return text != "" && strings.Contains(finding.Evidence, text) })
}
