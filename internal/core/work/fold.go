package work

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
)

// horizon is how many exchanges back the talk is followed. Beyond it only instructions, answers, tasks and receipts are looked for.
const horizon = 400

// Fold works out where a conversation stands at its end.
func Fold(span ledger.Span, given Given) *Work {
	f := begin(span, given)
	f.widenGoal()
	f.hear()
	f.readReplies()
	f.readTasks()
	f.readReceipts()
	f.findErrors()
	findChecks(f)
	f.Files = EditedFiles(span, given.Dir)
	if f.Chat {
		f.followChat()
	}
	f.takeGiven()
	slices.SortStableFunc(f.Items, func(a, b *Item) int { return cmp.Compare(a.Seq, b.Seq) })
	f.closeAnswered()
	f.replaceValues()
	f.expireStatus()
	f.dropDeleted()
	f.revise(freshSummary(span))
	f.outline()
	return f.Work
}

// Title is [Work.Title] for a list of many sessions. It takes only those steps of a [Fold] that bear on the goal.
// The span may be the end of a conversation: settled says that nothing before it could change the title.
func Title(span ledger.Span, given Given) (title string, settled bool) {
	if len(given.Forgotten) > 0 {
		return Fold(span, given).Title(), false
	}
	f := begin(span, given)
	if goal := f.Goal; goal != nil && !f.Chat && given.Saved == nil && !goal.has(bare) && len(substance(goal.Text)) >= 2 {
		// The first exchange may be a wind-up of what came before it.
		if x := f.exchanges[f.inHand]; !x.onlyInstructs() && !x.isWindUp() && (x.previous != nil || len(x.own) > shortPrompt) {
			return f.Title(), true
		}
	}
	f.widenGoal()
	f.takeGiven()
	f.outline()
	return f.Title(), false
}

func begin(span ledger.Span, given Given) *folder {
	f := &folder{Given: given, Work: new(Work), exchanges: exchangesOf(span)}
	if f.near = f.exchanges[max(0, len(f.exchanges)-horizon):]; len(f.near) > 0 {
		f.near[0].previous = nil
	}
	f.Group = slices.ContainsFunc(f.exchanges, func(x *exchange) bool { return x.prompt.Author.Guest })
	f.Chat = given.Chat || f.Group
	f.findGoal()
	return f
}

// folder holds what the steps of one fold share.
type folder struct {
	*Work
	Given     Given
	exchanges []*exchange
	// near is the exchanges within the horizon.
	near []*exchange
	// inHand is the index of the first exchange that belongs to the goal.
	inHand int
}

// add records an item that entry gave rise to, in exchange x.
func (f *folder) add(x *exchange, entry *ledger.Entry, item Item) *Item {
	item.Status, item.Message, item.Seq, item.At = cmp.Or(item.Status, Live), x.number, entry.Seq, entry.Time()
	item.age = len(f.exchanges) - 1 - x.index
	f.Items = append(f.Items, &item)
	return &item
}
