package gauge

import "github.com/ctxkeel/ctxkeel/internal/core/event"

// Measured is the provider's count for the latest accepted reply, input and output. It is 0 if there is none.
func (s *State) Measured() int { return s.Live.Input + s.Live.Generated }

// Exact reports whether Measured still describes the live context.
func (s *State) Exact() bool { return s.Live.Input > 0 && !s.Live.Stale }

// Pending estimates the tokens added since the latest reply.
func (s *State) Pending() int { return s.tokens(s.Live.Pending) + s.unreported() }

// Tokens is the size of the next request. It is 0 for a session with nothing in it.
func (s *State) Tokens() int {
	switch {
	case s.Exact():
		return s.Measured() + s.Pending() - s.Live.Withdrawn
	case s.Live == Live{}:
		return 0
	case s.Refusal != nil && s.Refusal.Tokens > 0:
		return s.Refusal.Tokens
	}
	return s.base() + max(s.Live.Stated, s.Live.Kept+s.tokens(s.Live.Pending.Plus(s.Live.Said))) - s.Live.Withdrawn
}

// AfterCompaction is the size at which the latest compaction left the context, or 0 if the cycle began without one.
func (s *State) AfterCompaction() int {
	if !s.Live.Compacted {
		return 0
	}
	return positiveOr(s.Live.Opening, s.Tokens())
}

// RequestBytes estimates the size of the next request.
func (s *State) RequestBytes() int {
	bytes := (s.base()+s.Live.Kept)*baseBytesPerToken + s.Live.Bytes
	for _, picture := range s.Pictures {
		bytes += picture.Bytes
	}
	return bytes
}

// Cost estimates the tokens that load would add to this session.
func (s *State) Cost(load Load) int { return s.tokens(load) }

// Floor estimates the tokens and bytes that a compaction could not remove, the latest exchange aside.
func (s *State) Floor(traits *event.Traits) (tokens, bytes int) {
	const usualSummary = 3000
	tokens = min(s.base()+usualSummary+traits.KeptTokens, max(s.base(), s.Tokens()))
	return tokens, tokens * baseBytesPerToken
}

// Tail is the latest exchange: the reply, and what has been added since.
func (s *State) Tail() Load { return s.Live.Said.Plus(s.Live.Pending) }

func (s *State) tokens(load Load) int { return s.Scale.tokens(load) }

func (s *State) base() int {
	if s.Base > 0 {
		return s.Base
	}
	if s.Peak > 0 {
		return min(usualBase, s.Peak)
	}
	return usualBase
}

// unreported is the part of the latest reply that its output figure leaves out,
// for some hosts log a placeholder.
func (s *State) unreported() int {
	const smallest = 100
	said := s.tokens(Load{Weight: s.Live.Said.Weight})
	if said < smallest || s.Live.Generated > said/3 {
		return 0
	}
	return s.tokens(s.Live.Said) - s.Live.Generated
}

// Stuck gives the reason why the next request will be refused too, or "".
func (s *State) Stuck(traits *event.Traits) Cause {
	r := s.Refusal
	if r == nil {
		return ""
	}
	// A host that keeps only the latest exchange sheds an oversized prompt with the next one,
	// unless it compacts within the same turn, when that prompt is still the latest.
	sheds := traits.KeepsTail && !traits.RetriesOverflow && s.Live.Typed*2 > s.Live.Pending.Weight && s.Live.Typed*2 > s.Learned.Tokens && s.Learned.Tokens > 0
	if r.Times == 1 && r.Cause == CauseTokens && (traits.Recovers || sheds) {
		return ""
	}
	return r.Cause
}
