// Package gauge measures a session against its limits. Start at [State].
package gauge

import (
	"maps"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// State is the fold of a session's events. It stays small however long the
// session runs, holds none of its text, and is stored as JSON between hooks.
type State struct {
	Facts   event.Facts `json:"facts"`
	Started time.Time   `json:"started,omitzero"`
	Updated time.Time   `json:"updated,omitzero"`

	// Total covers the whole session, branches that were rewound included.
	Total    Counts `json:"total"`
	Resets   int    `json:"resets,omitzero"`
	Requests int    `json:"requests,omitzero"`
	// Milestones counts the task lists that were finished.
	Milestones int `json:"milestones,omitzero"`
	// Unknown counts records by the type that the adapter did not know.
	Unknown map[string]int `json:"unknown,omitzero"`

	Live    Live     `json:"live"`
	Refusal *Refusal `json:"refusal,omitzero"`
	// Failing says that the latest request failed, whatever the reason.
	Failing bool `json:"failing,omitzero"`
	// Torn lists the events since the last accepted request that may hold half a character.
	Torn []uint32 `json:"torn,omitzero"`
	// Learned is the limits that refusals have shown.
	Learned Limits `json:"learned,omitzero"`
	// Peak and PeakBytes are the largest request that was accepted.
	Peak      int `json:"peak,omitzero"`
	PeakBytes int `json:"peak_bytes,omitzero"`
	// Proven is the largest request that the present model has accepted.
	Proven int `json:"proven,omitzero"`
	// Base is the tokens of the system prompt and tools, once a request has shown them.
	Base  int   `json:"base,omitzero"`
	Scale Scale `json:"scale,omitzero"`
	Pace  Pace  `json:"pace,omitzero"`

	// Pictures is the images in the live context, oldest first.
	Pictures []Picture `json:"pictures,omitzero"`
	// Calls is the latest reply's tool calls.
	Calls []uint32 `json:"calls,omitzero"`
	Tasks Progress `json:"tasks,omitzero"`
	Marks []Mark   `json:"marks,omitzero"`
}

// Counts is how often each thing happened.
type Counts struct {
	Prompts     int `json:"prompts"`
	ToolCalls   int `json:"tool_calls"`
	Compactions int `json:"compactions"`
	Errors      int `json:"errors"`
}

// Live describes the context that the next request will carry. A rewind restores an earlier one.
type Live struct {
	Prompts   int `json:"p,omitzero"`
	ToolCalls int `json:"t,omitzero"`
	// Input and Generated are the provider's figures for the reply named by Reply.
	Input     int    `json:"i,omitzero"`
	Generated int    `json:"g,omitzero"`
	Reply     uint32 `json:"r,omitzero"`
	// Stale says that a compaction or reset has come since that reply.
	Stale bool `json:"s,omitzero"`
	// Compacted says that this cycle began with a compaction.
	Compacted bool `json:"c,omitzero"`
	// Said is that reply's visible content, and Pending what has been added since.
	Said    Load `json:"a,omitzero"`
	Pending Load `json:"n,omitzero"`
	// Ahead is the part of Pending that belongs to a reply whose Usage is still to come.
	Ahead Exchange `json:"x,omitzero"`
	// Typed is the part of Pending's weight that came from prompts.
	Typed int `json:"y,omitzero"`
	// Kept is the tokens of history that outlived the compaction; Stated is the host's figure for all that did.
	Kept   int `json:"k,omitzero"`
	Stated int `json:"h,omitzero"`
	// Opening is the size of the cycle's first request.
	Opening int `json:"o,omitzero"`
	// Reads says that the latest reply read or searched files.
	Reads bool `json:"f,omitzero"`
	// Recounted sums Event.Recounted over the cycle's earlier turns, and Recounting over this one.
	Recounted  int `json:"e,omitzero"`
	Recounting int `json:"u,omitzero"`
	// Withdrawn is the tokens that the host has taken out since that reply.
	Withdrawn int `json:"w,omitzero"`
	// Bytes is the size of the conversation's text.
	Bytes int `json:"b,omitzero"`
}

// Exchange is one reply, with the results of its calls.
type Exchange struct {
	Said    Load `json:"a,omitzero"`
	Results Load `json:"n,omitzero"`
	Calls   int  `json:"t,omitzero"`
	Reads   bool `json:"f,omitzero"`
}

// Picture is an image in the live context.
type Picture struct {
	event.Image
	// Prompt and Request are the session's totals when the image entered.
	Prompt  int `json:"p,omitzero"`
	Request int `json:"r,omitzero"`
}

// Mark is the live context just before a recent prompt, kept so that a rewind can return to it.
type Mark struct {
	Branch uint32 `json:"at"`
	Prompt int    `json:"prompt"`
	Live   Live   `json:"live"`
}

const (
	maxMarks    = 12
	maxPictures = 4000
	maxCalls    = 256
	maxUnknown  = 16

	// usualBase stands in for a system prompt and tools that no request has shown.
	usualBase = 18_000
	// A larger unexplained first request holds history that the records lack.
	largestBase = 60_000
	// baseBytesPerToken converts what we know only in tokens.
	baseBytesPerToken = 4
)

// Cycle numbers the stretches between compactions and resets, from 0.
func (s *State) Cycle() int { return s.Total.Compactions + s.Resets }

// HasCall reports whether the reply that made a call is the latest one in the records.
func (s *State) HasCall(id string) bool { return slices.Contains(s.Calls, digest(id)) }

// IsTorn reports whether the event with this id is new to the provider, and may hold half a character.
func (s *State) IsTorn(kind event.Kind, id string) bool {
	return slices.Contains(s.Torn, digest(string(kind)+id))
}

// LearnBytes takes in that a request of this size was refused as too large.
func (s *State) LearnBytes(refused int) {
	s.Learned.Bytes = byteLimitBetween(s.PeakBytes, refused)
	if s.Refusal != nil && s.Refusal.Cause == CauseBytes && s.Refusal.Limit > 0 {
		s.Learned.Bytes = s.Refusal.Limit
	}
}

// Clone returns a copy that can be changed freely.
func (s *State) Clone() *State {
	c := *s
	c.Pictures, c.Calls, c.Marks = slices.Clone(s.Pictures), slices.Clone(s.Calls), slices.Clone(s.Marks)
	c.Torn = slices.Clone(s.Torn)
	c.Tasks.Open, c.Unknown = slices.Clone(s.Tasks.Open), maps.Clone(s.Unknown)
	return &c
}

func digest(id string) uint32 {
	sum := uint32(2166136261) // FNV-1a, written out because hash/fnv would copy the string
	for i := range len(id) {
		sum = (sum ^ uint32(id[i])) * 16777619
	}
	return sum
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

func positiveOr(n, fallback int) int {
	if n > 0 {
		return n
	}
	return fallback
}
