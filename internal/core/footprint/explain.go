package footprint

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
)

// Breakdown is what fills one context.
type Breakdown struct {
	Shares
	// Repeated is the files that were read more than once.
	Repeated []Part   `json:"repeated_reads"`
	Largest  []Part   `json:"largest"`
	Advice   []string `json:"advice"`
}

// Lists gives all of the breakdown's lists in the order to show them in.
func (b *Breakdown) Lists() []List {
	lists := slices.Insert(b.Shares.Lists(), 1, List{"Largest items", b.Largest})
	return append(lists, List{"Read more than once", b.Repeated})
}

// Explain breaks down a session's live context, which has total tokens.
func Explain(s Session, total int) Breakdown {
	items, survey := newSizer(s).fill(s.Ledger.Context(), total), NewSurvey()
	survey.noteUses(s)
	survey.addContext("", items)
	b := Breakdown{Shares: survey.tallies.shares(), Largest: largest(s, items), Advice: []string{}}
	b.Repeated = slices.DeleteFunc(survey.tallies.files.top(len(items)), func(p Part) bool { return p.Count < 2 })
	b.Repeated = b.Repeated[:min(len(b.Repeated), rows)]

	const advised, heavyImages, heavyResults = 3, 4_000_000, 40_000
	for _, change := range survey.changes(advised) {
		b.Advice = append(b.Advice, change.Sentence())
	}
	if survey.tallies.kinds[kindResults].Tokens >= heavyResults {
		b.Advice = append(b.Advice, "Tool results are large. A sub-agent can do the reading and bring back only its findings.")
	}
	if survey.tallies.kinds[kindImages].Bytes >= heavyImages {
		b.Advice = append(b.Advice, "Images are sent again with every request, and count against its byte limit. A compaction drops them.")
	}
	return b
}

func largest(s Session, items []item) []Part {
	type whole struct {
		entry *ledger.Entry
		// main is the largest of its parts.
		main   item
		tokens int
	}
	var wholes []whole
	for _, it := range items {
		if it.entry == nil {
			continue
		}
		if len(wholes) == 0 || wholes[len(wholes)-1].entry != it.entry {
			wholes = append(wholes, whole{entry: it.entry})
		}
		w := &wholes[len(wholes)-1]
		if w.tokens += it.tokens; it.tokens > w.main.tokens {
			w.main = it
		}
	}
	slices.SortStableFunc(wholes, func(a, b whole) int { return cmp.Compare(b.tokens, a.tokens) })
	parts := []Part{}
	for _, w := range wholes[:min(len(wholes), rows)] {
		name := s.Describe(w.entry)
		if w.entry.Kind == event.Injected && w.entry.Path == "" {
			name = cmp.Or(w.main.kind, name)
			if own := cmp.Or(w.main.skill, w.main.rules, w.main.file, w.main.server, w.main.hook); own != "" && w.main.tokens == w.tokens {
				name += ": " + own
			}
		}
		parts = append(parts, Part{Name: name, Tokens: w.tokens, Bytes: w.entry.Bytes, Count: 1})
	}
	return parts
}
