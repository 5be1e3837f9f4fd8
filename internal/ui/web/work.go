package web

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// standing is the part of a session's work that fits on its page.
type standing struct {
	// Goal is null if none has been stated.
	Goal    *work.Item `json:"goal"`
	Waiting bool       `json:"waiting"`
	// Items are the most needed of each kind, in the order in which they arose.
	Items []*work.Item `json:"items"`
}

// standingOf takes from what the anchor would restore, and from what is likely to be needed besides.
func standingOf(w *work.Work, restored []*work.Item) standing {
	const mostOfAKind, leastNeed = 8, 0.15
	s := standing{Goal: w.Goal, Waiting: w.Waiting, Items: []*work.Item{}}
	chosen := map[*work.Item]bool{}
	for _, kind := range []work.Kind{work.Open, work.Plan, work.Error, work.Done, work.Decision, work.Instruction, work.Note} {
		items := slices.DeleteFunc(w.Live(kind), func(item *work.Item) bool { return item.Need < leastNeed && !slices.Contains(restored, item) })
		slices.SortStableFunc(items, func(a, b *work.Item) int { return cmp.Or(cmp.Compare(b.Need, a.Need), b.Seq-a.Seq) })
		for _, item := range items[:min(len(items), mostOfAKind)] {
			chosen[item] = true
			for _, needed := range item.With {
				chosen[needed] = true
			}
		}
	}
	for _, item := range w.Live() {
		if chosen[item] && item.Kind != work.Goal {
			s.Items = append(s.Items, item)
		}
	}
	return s
}
