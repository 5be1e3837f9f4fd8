package work

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

const (
	longestNote = 210
	longestLead = 48
	// replyAllowance is how many bytes of replies are read, from the newest back.
	replyAllowance = 160 << 10
	// recentExchanges is how far back every reply is read, and not only an exchange's first and last.
	recentExchanges = 12
)

// readReplies turns what the agent said, and the plans that the user approved, into items.
func (f *folder) readReplies() {
	var splitter prose.Splitter
	allowance, planned := replyAllowance, false
	for _, x := range slices.Backward(f.near) {
		if allowance <= 0 {
			break
		}
		context := x.circumstances().withIf(current, x.index >= f.inHand).withIf(agreed, agrees(x.entries)).withIf(corrects, x.previous != nil && x.previous.stopped)
		asked := typed.Topics(x.own)
		replies := x.replies()
		for i, reply := range slices.Backward(replies) {
			after := len(replies) - 1 - i
			if i > 0 && after > 0 && len(f.exchanges)-x.index > recentExchanges {
				continue
			}
			allowance -= len(reply.Text)
			c := context.withIf(closes, reply == x.final).withIf(ended, x.over && reply != x.final).withIf(opensTurn, i == 0 && reply != x.final).withIf(latest, x.next == nil && after < 3)
			for _, item := range f.readText(&splitter, x, reply, c) {
				item.echo = share(item.topics, asked)
			}
		}
		if at := x.entries.LastIndex(event.Approval); at >= 0 && !planned {
			planned = true // a later plan replaces an earlier one
			for _, item := range f.readText(&splitter, x, &x.entries[at], context.with(approved)) {
				item.Kind = Plan
			}
		}
	}
}

func (f *folder) readText(splitter *prose.Splitter, x *exchange, entry *ledger.Entry, context cues) (items []*Item) {
	const mostSentences, announcement = 40, 72
	text := asProse(entry.Text)
	spans := splitter.Split(text, len(text))
	last := -2
	for i, span := range spans {
		raw := text[span.Start:span.End]
		quote := plain(raw)
		topics := substance(quote)
		isLead := i+1 < len(spans) && spans[i+1].Lead == i && len(quote) <= longestLead
		// However little the last answers say, their first words tell how things stand.
		isVerdict := i == 0 && (context.has(closes) && len(f.exchanges)-x.index <= 2 || context.has(latest)) && len(topics) > 0
		if len(topics) < 2 && !isVerdict || isLead && (!context.has(approved) || i != 0) || len(items) == mostSentences {
			continue
		}
		item := Item{Kind: Done, Text: prose.Line(quote, longestNote), Voice: Agent, Adjoins: last == i-1, topics: topics}
		item.cues = (context|scan(quote)).withIf(listed, prose.WithoutBullet(raw) != raw).withIf(leadsOn, prose.Introduces(raw)).
			withIf(stressed, strings.Contains(raw, "**")).withIf(nearEnd, len(spans)-i <= 2 && i > 2).withIf(slight, len(topics) < 3)
		item.place, item.cues = len(items), item.withIf(promises, f.Chat && item.has(closes) && isPromise(quote))
		if span.Lead >= 0 {
			if lead := plain(text[spans[span.Lead].Start:spans[span.Lead].End]); len(lead) <= longestLead {
				if item.cues |= scan(lead).only(leaves, supposes, finds, stumbles); len(substance(lead)) > 0 || scan(lead).any(leaves, forbids, supposes) || turnsMeaning(lead) {
					item.Under = lead
				}
			}
		}
		switch {
		case item.has(asks) && !item.has(closes), item.has(asks) && !x.stillWaits():
			continue
		case item.has(closes) && x.next != nil && isOption(raw) && x.next.choice() != "":
			item.Status = Replaced // by the pick
		case f.Chat && item.has(stumbles):
			if !item.has(closes) && x.over || slices.ContainsFunc(f.exchanges[x.index+1:], func(later *exchange) bool { return later.calls > 0 }) {
				item.Status = Finished
			}
		case item.has(stumbles) && !item.any(latest, finds, reports, approved, leaves) && (x.over && x.next != nil || !item.has(closes)), item.has(stumbles) && !item.any(latest, closes, finds):
			item.Status = Finished // the work has moved on
		case item.has(leadsOn) && (item.any(presents, intends, proposes, alters, errand) && len(quote) < announcement || len(topics) < 3):
			continue // it only announces what follows
		case item.has(intends) && x.over && !item.any(closes, finds, approved) && (!item.has(agreed) || !item.has(opensTurn)):
			continue // the turn's end says what came of it
		case item.has(supposes) && item.has(ended) && !item.has(approved):
			item.Status = Finished // it was a guess on the way
		case item.has(asks) || item.has(closes) && (item.has(promises) && !item.has(concedes) || item.any(leaves, follows) && (f.Chat || len(f.exchanges)-x.index <= recentChecks)):
			item.Kind = Open
		case len(typed.Decisions(quote)) > 0:
			item.Kind, item.cues = Decision, item.with(decides)
		case item.has(agreed) && item.place == 0 && item.has(talked) && !item.has(slight):
			item.Kind = Decision
		}
		items, last = append(items, f.add(x, entry, item)), i
	}
	return items
}

// stillWaits reports whether the question that closed an exchange has had no answer: nobody has spoken since, or only of something else.
func (x *exchange) stillWaits() bool {
	next := x.next
	return next == nil || next.next == nil && !next.opening.any(assents, objects, bare, proposes) && next.choice() == "" && (next.opening.has(asks) && next.edits == 0 || next.final != nil)
}

func isOption(line string) bool {
	mark, _ := asOption(line)
	return mark != ""
}
