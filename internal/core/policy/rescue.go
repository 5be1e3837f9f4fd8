package policy

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
)

// Cure is what has to leave a stuck session for it to go on.
type Cure struct {
	// Spill is the entries to move to disk, the one most at fault first.
	Spill []*ledger.Entry
	// Orphans is the ids of calls and results that have lost their partner.
	Orphans map[string]bool
}

// roomToGoOn is the share of a limit that a rescued session may fill.
const roomToGoOn = 0.6

// Prescribe picks the fewest items whose removal lets a stuck session go on.
func Prescribe(s *Subject, h *Health, history *ledger.Ledger) Cure {
	live := liveEntries(history, s.Traits)
	cure := Cure{}
	if h.Stuck == gauge.CauseOrphan || h.Stuck == gauge.CauseUnknown {
		cure.Orphans = live.Orphans()
		// A partner from before the compaction is gone, unless the host kept that exchange.
		if len(cure.Orphans) == 0 && h.Stuck == gauge.CauseOrphan {
			cure.Orphans = history.Conversation().Orphans()
		}
	}
	accepted := live.LastIndex(event.Usage)
	switch refusal := s.State.Refusal; {
	case h.Stuck == gauge.CauseOrphan:
	case h.Stuck == gauge.CauseImage:
		cure.Spill = badImages(live, accepted, h.Limits)
	case h.Stuck == gauge.CauseTokens && h.Limits.Tokens > 0 && max(h.Tokens, refusal.Tokens) > h.Limits.Tokens:
		cure.Spill = fewest(live, max(h.Tokens, refusal.Tokens), h.Limits.Tokens, func(e *ledger.Entry) int { return e.Tokens })
	case h.Stuck == gauge.CauseBytes && cmp.Or(s.Known.Limits.Bytes, refusal.Limit) > 0 && s.State.RequestBytes() > h.Limits.Bytes:
		cure.Spill = fewest(live, s.State.RequestBytes(), h.Limits.Bytes, func(e *ledger.Entry) int { return e.Bytes })
	default: // the limit is unknown, but what the provider last accepted must fit
		if cure.Spill = large(live[accepted+1:]); len(cure.Spill) == 0 && len(cure.Orphans) == 0 {
			cure.Spill = large(live)
		}
	}
	return cure
}

// liveEntries is the context, with the exchange that the host carried over each recent compaction.
func liveEntries(history *ledger.Ledger, traits *event.Traits) ledger.Span {
	all, context := history.Conversation(), history.Context()
	before := all[:len(all)-len(context)]
	if !traits.KeepsTail || len(before) == 0 {
		return context
	}
	return all[max(0, before.LastIndex(event.Usage)):]
}

// large lists the entries that are worth spilling, largest first.
func large(span ledger.Span) []*ledger.Entry {
	const smallest = 2000
	var entries []*ledger.Entry
	for i := range span {
		e := &span[i]
		movable := e.Kind == event.Result || e.Kind == event.Injected || e.Kind == event.Prompt
		if movable && e.ID != "" && (e.Bytes >= smallest || len(e.Images) > 0) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b *ledger.Entry) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return entries
}

// fewest takes the largest entries until there is room. The user's words go only if nothing else makes it fit.
func fewest(span ledger.Span, total, limit int, size func(*ledger.Entry) int) []*ledger.Entry {
	entries := large(span)
	slices.SortStableFunc(entries, func(a, b *ledger.Entry) int { return cmp.Compare(size(b), size(a)) })
	words := func(e *ledger.Entry) bool { return e.Kind == event.Prompt && len(e.Images) == 0 }
	var chosen []*ledger.Entry
	unavoidable := total
	for _, e := range entries {
		if !words(e) {
			unavoidable -= size(e)
		}
	}
	for _, e := range entries {
		if words(e) && float64(unavoidable) > batchShare*float64(limit) {
			chosen, unavoidable, total = append(chosen, e), unavoidable-size(e), total-size(e)
		}
	}
	for _, e := range entries {
		if !words(e) && float64(total) > roomToGoOn*float64(limit) {
			chosen, total = append(chosen, e), total-size(e)
		}
	}
	return chosen
}

// badImages picks the images that break a known limit, else the new ones, else all.
func badImages(span ledger.Span, accepted int, limits gauge.Limits) []*ledger.Entry {
	with := func(span ledger.Span, match func(event.Image) bool) []*ledger.Entry {
		return slices.DeleteFunc(large(span), func(e *ledger.Entry) bool { return !slices.ContainsFunc(e.Images, match) })
	}
	anyImage := func(event.Image) bool { return true }
	side, count := limits.ImageSide, 0
	for i := range span {
		count += len(span[i].Images)
	}
	if count > gauge.Crowd {
		side = limits.CrowdedSide
	}
	broken := with(span, func(image event.Image) bool {
		return side > 0 && max(image.Width, image.Height) > side || limits.ImageBytes > 0 && image.Bytes > limits.ImageBytes
	})
	if len(broken) > 0 {
		return broken
	}
	if recent := with(span[accepted+1:], anyImage); len(recent) > 0 {
		return recent
	}
	return with(span, anyImage)
}
