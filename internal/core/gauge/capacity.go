package gauge

import (
	"cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// Source says where a window's figure came from.
type Source string

// The sources, most trusted first.
const (
	FromConfig  Source = "config"
	FromHost    Source = "host"
	FromCatalog Source = "catalog"
	Assumed     Source = "assumed"
)

// Capacity is how much a session can hold.
type Capacity struct {
	// Window is what the levels are measured against.
	Window int
	Source Source
	// CompactsAt is where the host will compact, or 0 if it never will.
	CompactsAt int
	// Doubted says that the host has made up a size for a model that it does not know.
	Doubted bool
	// Limits is where the provider refuses.
	Limits Limits
}

// Overrides is what is known about a session's capacity from outside its records.
type Overrides struct {
	// Window and Limits are the user's settings.
	Window int
	Limits Limits
	// Remembered is what refusals have shown about this route, in any session.
	Remembered Limits
}

// Capacity works out the window, the compaction point and the limits.
func (s *State) Capacity(traits *event.Traits, known Overrides) Capacity {
	facts := s.Facts
	guessed := 0
	if traits.Guess != nil && facts.Reserve <= 0 {
		guessed = traits.Guess(facts.Model)
	}
	doubted := guessed > 0 && (facts.Size == guessed || facts.Size == 0)
	size, source := s.size(traits, doubted)
	c := Capacity{Window: size, Source: source, Doubted: doubted}
	switch {
	case known.Window > 0:
		c.Window, c.Source = known.Window, FromConfig
		if source == Assumed {
			size = known.Window
		}
	case facts.Window > 0:
		c.Window, c.Source = min(facts.Window, size), FromHost
	case facts.Reserve <= 0 && traits.Window != nil && traits.Window(facts.Model, size) >= s.Peak:
		c.Window = traits.Window(facts.Model, size)
	}

	c.Limits = catalogLimits(facts.Provider, facts.Model, size)
	if source != Assumed || c.Source == FromConfig {
		c.Limits.Tokens = max(size, c.Window)
	}
	if c.Limits.Tokens > 0 && s.Proven > c.Limits.Tokens && c.Source != FromConfig {
		c.Limits.Tokens = max(catalogSize(facts.Model), sizeAbove(facts.Model, s.Proven))
	}
	// A remembered limit that this session has passed belongs to another route, or is out of date.
	if known.Remembered.Tokens >= s.Peak {
		c.Limits = c.Limits.With(Limits{Tokens: known.Remembered.Tokens})
	}
	if known.Remembered.Bytes >= s.PeakBytes {
		c.Limits = c.Limits.With(Limits{Bytes: known.Remembered.Bytes})
	}
	c.Limits = c.Limits.With(s.Learned).With(known.Limits)
	if s.Learned.Tokens > 0 {
		c.Limits.Tokens = min(c.Limits.Tokens, s.Learned.Tokens)
	}

	switch {
	case facts.CompactsAt == event.Never:
	case doubted && known.Window == 0: // the host goes by its own figure, so a refusal may come first
		c.CompactsAt = min(c.Window, cmp.Or(facts.CompactsAt, traits.CompactsAt(facts.Model, cmp.Or(facts.Window, guessed))))
	case facts.CompactsAt > 0:
		c.CompactsAt = facts.CompactsAt
	case facts.Reserve > 0:
		c.CompactsAt = c.Window - min(facts.Reserve, c.Window/4)
	case traits.CompactsAt != nil:
		c.CompactsAt = positiveOr(traits.CompactsAt(facts.Model, c.Window), c.Window)
	default:
		c.CompactsAt = c.Window
	}
	return c
}

// size gives the model's whole context. A request that was accepted outranks a guess.
func (s *State) size(traits *event.Traits, doubted bool) (int, Source) {
	// A size that the user set is still where the host will compact, so it is given up only while the context is far past it.
	passed := 0
	if traits.Guess != nil {
		passed = s.Proven
	} else if s.Exact() && s.Facts.CompactsAt <= 0 {
		passed = min(s.Proven, s.Live.Input)
	}
	if stated := s.Facts.Size; stated > 0 && !doubted && passed <= stated+stated/10 {
		return stated, FromHost
	}
	size, source := 0, FromCatalog
	if traits.Size != nil {
		size = traits.Size(s.Facts.Model)
	}
	switch size = cmp.Or(size, catalogSize(s.Facts.Model)); {
	case size > 0:
	case s.Facts.Window > 0 && !doubted:
		size, source = s.Facts.Window, FromHost
	default:
		size, source = AssumedWindow, Assumed
	}
	if s.Peak > size {
		size = sizeAbove(s.Facts.Model, s.Peak)
	}
	return size, source
}

// With returns l updated by whatever newer states.
func (l Limits) With(newer Limits) Limits {
	return Limits{
		Tokens:      cmp.Or(newer.Tokens, l.Tokens),
		Bytes:       cmp.Or(newer.Bytes, l.Bytes),
		Images:      cmp.Or(newer.Images, l.Images),
		ImageBytes:  cmp.Or(newer.ImageBytes, l.ImageBytes),
		ImageSide:   cmp.Or(newer.ImageSide, l.ImageSide),
		CrowdedSide: cmp.Or(newer.CrowdedSide, newer.ImageSide, l.CrowdedSide),
	}
}
