package work

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

// The kinds of [Fact], besides [typed.Rule] and [typed.Config].
const (
	FactDecision = "decision"
	FactTask     = "task"
)

// A Fact is an item that is worth keeping beyond its session.
type Fact struct {
	Kind, Text string
	Item       *Item
}

// Facts lists what is, with high confidence, a lasting rule, setting or decision, or an open task.
// Those whose item is not live have been taken back. A member's wish is never among them.
func (w *Work) Facts() (facts []Fact) {
	const confident = 2.5 // the rating
	for _, item := range w.Items {
		switch {
		case item.Pin != "" || item.Message == 0 || item.has(handedOver) || item.Kind == Goal:
		case item.has(tasked):
			if item.Kind == Open {
				facts = append(facts, Fact{FactTask, item.Text, item})
			}
		case item.has(formAnswer):
			facts = append(facts, Fact{FactDecision, item.Answers + " " + item.Text, item})
		case item.has(picks):
			facts = append(facts, Fact{FactDecision, "Chose " + item.Answers, item})
		case item.has(decides):
			facts = append(facts, Fact{FactDecision, item.withReason(w), item})
		case item.Voice == Owner && item.isBan():
			facts = append(facts, Fact{typed.Rule, item.Text, item})
		case item.Voice == Owner && (item.rating >= confident || item.Under != ""):
			for _, statement := range typed.Sort(strings.TrimSpace(item.Under + "\n" + item.Text)) {
				facts = append(facts, Fact{statement.Kind, statement.Text, item})
			}
		}
	}
	return facts
}

// withReason adds to a decision the next sentence, if that says why.
func (item *Item) withReason(w *Work) string {
	if i := slices.Index(w.Items, item) + 1; i < len(w.Items) && w.Items[i].Adjoins {
		if both := typed.Decisions(item.Text + " " + w.Items[i].Text); len(both) > 0 {
			return both[0]
		}
	}
	return item.Text
}

// Decides reports whether an item states a choice, whoever made it.
func (item *Item) Decides() bool { return item.has(decides) }

// isBan reports whether a typed sentence opens with "never" or "always", which needs no second opinion.
func (item *Item) isBan() bool {
	return item.Under == "" && item.rating > 0 && !item.any(asks, withPaste, lengthy) && prose.HasAnyPrefix(strings.ToLower(item.Text), "never ", "always ") && len(item.topics) > 1
}
