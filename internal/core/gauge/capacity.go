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
	size, source := s.size(traits)
	c := Capacity{Window: size, Source: source}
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
func (s *State) size(traits *event.Traits) (int, Source) {
	if s.Facts.Size > 0 {
		return s.Facts.Size, FromHost
	}
	size, source := 0, FromCatalog
	if traits.Size != nil {
		size = traits.Size(s.Facts.Model)
	}
	switch size = cmp.Or(size, catalogSize(s.Facts.Model)); {
	case size > 0:
	case s.Facts.Window > 0:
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
