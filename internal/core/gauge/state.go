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
	// Learned is the limits that refusals have shown.
	Learned Limits `json:"learned,omitzero"`
	// Peak and PeakBytes are the largest request that was accepted.
	Peak      int `json:"peak,omitzero"`
	PeakBytes int `json:"peak_bytes,omitzero"`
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

// Apply folds one event in, and returns the load that it added.
func (s *State) Apply(ev *event.Event, traits *event.Traits) Load {
	if !ev.At.IsZero() {
		if s.Started.IsZero() {
			s.Started = ev.At
		}
		s.Updated = ev.At
	}
	if ev.Nested {
		return Load{}
	}
	switch ev.Kind {
	case event.Prompt:
		return s.prompt(ev, traits)
	case event.Injected, event.Result, event.Summary:
		load := s.add(ev, traits, &s.Live.Pending)
		if ev.Kind == event.Injected && ev.Path != "" && traits.RereadTokens > 0 {
			s.Live.Kept = 0 // this host does record what it reads back
		}
		if ahead := &s.Live.Ahead; *ahead != (Exchange{}) {
			ahead.Results = ahead.Results.Plus(load)
		}
		return load
	case event.Call:
		s.Total.ToolCalls++
		s.Live.ToolCalls++
		if len(s.Calls) < maxCalls {
			s.Calls = append(s.Calls, digest(ev.ID))
		}
		return s.say(ev, traits)
	case event.Reply:
		return s.say(ev, traits)
	case event.Usage:
		s.measure(ev)
	case event.Failure:
		s.fail(ev)
	case event.Compaction:
		s.compact(ev, traits)
	case event.Reset:
		s.Resets++
		s.Live = Live{Input: s.Live.Input, Generated: s.Live.Generated, Reply: s.Live.Reply, Stale: true}
		s.Refusal, s.Pictures, s.Marks, s.Calls, s.Tasks, s.Pace = nil, nil, nil, nil, Progress{}, Pace{}
	case event.Rewind:
		s.rewind(ev.Branch)
	case event.Plan:
		if s.Tasks.update(ev) {
			s.Milestones++
		}
	case event.Described:
		s.describe(ev.Facts)
	case event.Unknown:
		s.countUnknown(ev.Text)
	case event.Interrupt:
	}
	return Load{}
}

// HasCall reports whether the reply that made a call is the latest one in the records.
func (s *State) HasCall(id string) bool { return slices.Contains(s.Calls, digest(id)) }

func (s *State) prompt(ev *event.Event, traits *event.Traits) Load {
	if ev.Aside {
		return s.add(ev, traits, &s.Live.Pending)
	}
	if ev.Branch != "" {
		s.rewind(ev.Branch)
		s.Marks = append(last(s.Marks, maxMarks-1), Mark{Branch: digest(ev.Branch), Prompt: s.Total.Prompts, Live: s.Live})
	}
	if !ev.Again {
		s.Total.Prompts++
	}
	s.Live.Prompts++
	s.Live.Recounted, s.Live.Recounting = s.Live.Recounted+s.Live.Recounting, 0
	s.Live.Ahead = Exchange{} // a reply that was cut short is never counted
	if s.Live.Stated > 0 {    // the host's figure ends here, and what follows adds to it
		s.Live.Kept, s.Live.Stated = max(s.Live.Kept, s.Live.Stated-s.tokens(s.Live.Pending)), 0
	}
	if traits.ImageTurns > 0 {
		s.Pictures = slices.DeleteFunc(s.Pictures, func(p Picture) bool { return s.Total.Prompts-p.Prompt > traits.ImageTurns })
	}
	load := s.add(ev, traits, &s.Live.Pending)
	s.Live.Typed += load.Weight
	return load
}

func (s *State) say(ev *event.Event, traits *event.Traits) Load {
	reads := ev.Kind == event.Call && (ev.Tool.Kind == event.ToolRead || ev.Tool.Kind == event.ToolSearch)
	if !traits.UsageTrails {
		s.Live.Reads = s.Live.Reads || reads
		return s.add(ev, traits, &s.Live.Said)
	}
	load, ahead := s.add(ev, traits, &s.Live.Pending), &s.Live.Ahead
	ahead.Said, ahead.Reads = ahead.Said.Plus(load), ahead.Reads || reads
	if ev.Kind == event.Call {
		ahead.Calls++
	}
	return load
}

func (s *State) add(ev *event.Event, traits *event.Traits, to *Load) Load {
	load := Weigh(ev, s.Facts.Model)
	*to = to.Plus(load)
	s.Live.Bytes += load.Bytes
	for _, image := range ev.Images {
		s.Pictures = append(s.Pictures, Picture{Image: image, Prompt: s.Total.Prompts, Request: s.Requests})
	}
	if len(ev.Images) > 0 {
		s.Pictures = last(s.Pictures, positiveOr(traits.MaxImages, maxPictures))
	}
	return load
}

func (s *State) measure(ev *event.Event) {
	if ev.Input <= 0 { // error records and some gateways report zeros
		return
	}
	live, reply := &s.Live, digest(ev.ID)
	if ev.ID != "" && reply == live.Reply {
		live.Input, live.Generated = ev.Input, ev.Generated
		return
	}
	ahead := live.Ahead
	unsent := ahead.Said.Plus(ahead.Results)
	live.Pending = live.Pending.minus(unsent)
	switch {
	case live.Input == 0 || live.Stale:
		s.learnBase(ev.Input - s.tokens(live.Pending) - live.Kept)
		s.Pace.restart(ev.At)
		live.Opening = ev.Input
	default:
		if s.unreported() == 0 {
			s.Scale.learn(live.Pending, ev.Input-live.Input-live.Generated)
		}
		s.Pace.step(ev.Input-live.Input, live.Reads, ev.At)
	}
	if r := s.Refusal; r != nil && (r.Cause == CauseBytes || r.Cause == CauseImage) {
		// Nothing was compacted, so the host got through by leaving the refused images out.
		s.Pictures = slices.DeleteFunc(s.Pictures, func(p Picture) bool { return p.Request == s.Requests })
	}
	s.Requests++
	s.Refusal, s.Calls = nil, last(s.Calls, ahead.Calls)
	*live = Live{
		Prompts: live.Prompts, ToolCalls: live.ToolCalls, Compacted: live.Compacted, Opening: live.Opening,
		Bytes: live.Bytes + live.Kept*baseBytesPerToken,
		Input: ev.Input, Generated: ev.Generated, Reply: reply,
		Said: ahead.Said, Pending: ahead.Results, Reads: ahead.Reads,
		Recounted: live.Recounted, Recounting: live.Recounting + ev.Recounted,
	}
	s.Peak, s.PeakBytes = max(s.Peak, ev.Input), max(s.PeakBytes, s.RequestBytes()-unsent.Bytes)
	if ev.Input > s.Learned.Tokens {
		s.Learned.Tokens = 0
	}
}

func (s *State) learnBase(unexplained int) {
	if unexplained > 0 && unexplained <= largestBase && (s.Base == 0 || !s.Live.Compacted) {
		s.Base = unexplained
	}
}

func (s *State) fail(ev *event.Event) {
	s.Total.Errors++
	refusal := classify(ev.Text, ev.Status)
	if refusal.Cause == "" {
		return
	}
	if s.Refusal != nil {
		refusal.Times = s.Refusal.Times
		if refusal.Cause == s.Refusal.Cause {
			refusal.Tokens = positiveOr(refusal.Tokens, s.Refusal.Tokens)
			refusal.Limit = positiveOr(refusal.Limit, s.Refusal.Limit)
		}
	}
	refusal.Times++
	s.Refusal = &refusal
	switch refusal.Cause {
	case CauseTokens:
		s.Learned.Tokens = positiveOr(refusal.Limit, s.Learned.Tokens)
	case CauseBytes:
		s.LearnBytes(s.RequestBytes())
	case CauseImage:
		s.Learned.ImageBytes = positiveOr(refusal.Limit, s.Learned.ImageBytes)
	}
}

// LearnBytes takes in that a request of this size was refused as too large.
func (s *State) LearnBytes(refused int) {
	s.Learned.Bytes = byteLimitBetween(s.PeakBytes, refused)
	if s.Refusal != nil && s.Refusal.Cause == CauseBytes && s.Refusal.Limit > 0 {
		s.Learned.Bytes = s.Refusal.Limit
	}
}

func (s *State) compact(ev *event.Event, traits *event.Traits) {
	before := s.Live
	history := max(0, s.Tokens()-s.base())
	s.Total.Compactions++
	s.Live = Live{
		Input: before.Input, Generated: before.Generated, Reply: before.Reply,
		Stale: true, Compacted: true, Kept: min(traits.KeptTokens, history), Stated: ev.Input,
	}
	const rereadShare = 8 // a short history has few files behind it
	s.Live.Kept += min(traits.RereadTokens, history/rereadShare)
	if ev.Input > 0 {
		s.Live.Kept = 0
	}
	keepsTail := traits.KeepsTail && !ev.Whole
	if keepsTail {
		s.Live.Pending, s.Live.Typed = before.Said.Plus(before.Pending), before.Typed
		s.Live.Bytes = s.Live.Pending.Bytes
	}
	s.Pictures = slices.DeleteFunc(s.Pictures, func(p Picture) bool { return !keepsTail || p.Request < s.Requests })
	s.Refusal, s.Marks = nil, nil
}

func (s *State) rewind(branch string) {
	at := digest(branch)
	i := slices.IndexFunc(s.Marks, func(m Mark) bool { return m.Branch == at })
	if i < 0 {
		return
	}
	mark := s.Marks[i]
	s.Pictures = slices.DeleteFunc(s.Pictures, func(p Picture) bool { return p.Prompt > mark.Prompt })
	s.Live, s.Marks, s.Refusal, s.Calls = mark.Live, s.Marks[:i], nil, nil
}

func (s *State) describe(facts event.Facts) {
	if facts.Model != "" && s.Facts.Model != "" && facts.Model != s.Facts.Model {
		// What was learned belongs to the earlier model.
		if s.Facts.Size > 0 && s.Facts.CompactsAt != event.Never {
			s.Facts.CompactsAt = 0
		}
		s.Facts.Size, s.Learned.Tokens = 0, 0
		if tokenizerFor(facts.Model) != tokenizerFor(s.Facts.Model) {
			s.Scale = Scale{}
		}
	}
	s.Facts = s.Facts.With(facts)
}

func (s *State) countUnknown(name string) {
	const longestName = 48
	name = name[:min(len(name), longestName)]
	if s.Unknown == nil {
		s.Unknown = map[string]int{}
	}
	if _, known := s.Unknown[name]; known || len(s.Unknown) < maxUnknown {
		s.Unknown[name]++
	}
}

// Clone returns a copy that can be changed freely.
func (s *State) Clone() *State {
	c := *s
	c.Pictures, c.Calls, c.Marks = slices.Clone(s.Pictures), slices.Clone(s.Calls), slices.Clone(s.Marks)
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
