package policy

import (
	"cmp"
	"maps"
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
	// Torn is the entries that hold half a character.
	Torn []*ledger.Entry
	// Reasoning says that the model's earlier reasoning has to go.
	Reasoning bool
}

// Found reports whether anything in the session is at fault whose removal would let it go on.
func (c *Cure) Found() bool { return len(c.Spill)+len(c.Orphans)+len(c.Torn) > 0 || c.Reasoning }

// roomToGoOn is the share of a limit that a rescued session may fill.
const roomToGoOn = 0.6

// Prescribe picks the fewest items whose removal lets a stuck session go on. Where no removal would, it picks none.
func Prescribe(s *Subject, h *Health, history *ledger.Ledger) (cure Cure) {
	live, refusal := liveEntries(history, s.Traits), s.State.Refusal
	accepted := live.LastIndex(event.Usage)
	recent := live[accepted+1:]
	tokens, bytes := max(h.Tokens, refusal.Tokens), s.State.RequestBytes()
	switch {
	case refusal.Flaw == gauge.FlawReasoning:
		cure.Reasoning = true
	case refusal.Flaw == gauge.FlawText:
		for i := range recent {
			if e := &recent[i]; s.State.IsTorn(e.Kind, e.ID) {
				cure.Torn = append(cure.Torn, e)
			}
		}
	case h.Stuck == gauge.CauseOrphan:
		// A partner from before the compaction is gone, unless the host kept that exchange.
		if cure.Orphans = live.Orphans(); len(cure.Orphans) == 0 {
			cure.Orphans = history.Conversation().Orphans()
		}
	case h.Stuck == gauge.CauseImage:
		cure.Spill = badImages(live, accepted, h.Limits)
	case h.Stuck == gauge.CauseTokens && h.Limits.Tokens > 0 && tokens > h.Limits.Tokens:
		cure.Spill = fewest(live, tokens, h.Limits.Tokens, inTokens)
	case h.Stuck == gauge.CauseTokens:
		cure.Spill = belowUnknownLimit(live, recent, tokens, inTokens)
	case h.Stuck == gauge.CauseBytes && cmp.Or(s.Known.Limits.Bytes, refusal.Limit) > 0 && bytes > h.Limits.Bytes:
		cure.Spill = fewest(live, bytes, h.Limits.Bytes, inBytes)
	case h.Stuck == gauge.CauseBytes, refusal.Flaw == gauge.FlawSize:
		cure.Spill = belowUnknownLimit(live, recent, bytes, inBytes)
	default: // only what the provider has never accepted can be at fault, and only if it stands out
		const conspicuous = 50_000
		cure.Orphans = live.Orphans()
		maps.DeleteFunc(cure.Orphans, func(id string, _ bool) bool {
			return !slices.ContainsFunc(recent, func(e ledger.Entry) bool { return e.ID == id })
		})
		if cure.Spill = large(recent); sum(cure.Spill, inBytes) < conspicuous {
			cure.Spill = slices.DeleteFunc(cure.Spill, func(e *ledger.Entry) bool { return e.Images == nil })
		}
	}
	return cure
}

func inTokens(e *ledger.Entry) int { return e.Tokens }
func inBytes(e *ledger.Entry) int  { return e.Bytes }

func sum(entries []*ledger.Entry, size func(*ledger.Entry) int) (total int) {
	for _, e := range entries {
		total += size(e)
	}
	return total
}

// belowUnknownLimit takes all that is new, since what came before was accepted. If that would
// leave the session on the edge, it takes older items too; if even they free little, none.
func belowUnknownLimit(live, recent ledger.Span, total int, size func(*ledger.Entry) int) []*ledger.Entry {
	worthwhile := total / 4
	chosen := large(recent)
	if freed := sum(chosen, size); freed < worthwhile {
		chosen = append(chosen, fewest(live[:len(live)-len(recent)], total-freed, total, size)...)
	}
	if sum(chosen, size) < worthwhile {
		return nil
	}
	return chosen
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
	if float64(total) > promptShare*float64(limit) { // the rest is in pieces too small to move
		return nil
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
