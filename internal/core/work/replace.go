package work

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// closeAnswered ends the requests, promises and loose ends that the agent has since come back to.
func (f *folder) closeAnswered() {
	said := slices.DeleteFunc(slices.Clone(f.Items), func(item *Item) bool { return item.Voice != Agent || !item.has(closes) || item.has(asks) })
	for _, open := range f.Live(Open, Done) {
		if open.any(tasked, asks) || open.Kind == Done && (!open.has(leaves) || !open.has(closes)) {
			continue
		}
		topics := slices.Clone(open.topics)
		for _, item := range said { // a promise is about what was asked, too
			shared := countShared(topics, item.topics)
			switch {
			case item.Message == open.Message && open.has(promises) && open.Voice == Agent && item != open:
				topics = append(topics, item.topics...)
			case item.Message > open.Message && (shared >= 2 && (f.Chat || 3*shared >= len(topics)) || shared >= 1 && len(topics) <= 2):
				open.Status = Finished
			}
		}
	}
}

// replaceValues ends the items whose figures a later exchange has changed or cancelled, as with "move it to the 27th".
func (f *folder) replaceValues() {
	latest := map[string]*Item{} // by name, for the like of "limit: 20" and "limit is now 100"
	for _, item := range f.Items {
		name, rest, _ := strings.Cut(item.Text, " ")
		if item.Voice == Agent && hasDigit(rest) && len(rest) <= shortPrompt && (strings.HasSuffix(name, ":") || strings.HasPrefix(rest, "is now ")) {
			name = strings.TrimSuffix(name, ":")
			if old := latest[name]; old != nil && old.Message < item.Message && !prose.ContainsAny(strings.ToLower(name), "commit", "created", "pr") {
				old.Status = Replaced
			}
			latest[name] = item
		}
	}
	for _, x := range f.near {
		if x.final == nil || len(x.own) > longestNote {
			continue
		}
		answer := x.final.Text[:min(len(x.final.Text), longestNote)]
		c := scan(x.own) | scan(answer)
		if !c.has(cancels) && (!c.has(revises) || !hasFigure(x.own)) {
			continue
		}
		answered := substance(withoutFigures(answer))
		subject := slices.DeleteFunc(substance(withoutFigures(x.own)), func(topic uint32) bool { return !slices.Contains(answered, topic) })
		replaced := 0
		for _, item := range slices.Backward(f.Items) {
			if item.Message >= x.number || item.Message == 0 || item.Voice == Tool || item.has(constrains) && item.rating > 2 {
				continue
			}
			sameSubject := len(subject) > 0 && (f.Chat || len(subject) > 1) && share(subject, item.topics) >= 0.5 && hasFigure(item.Text)
			if sameSubject || c.has(cancels) && f.Chat && len(answered) > 1 && share(answered, item.topics) >= sameTopic {
				item.Status, replaced = Replaced, item.Message
			} else if item.Message == replaced && item.Voice != Agent && hasDigit(item.Text) {
				item.Status = Replaced // the words that asked for the old figure
			}
		}
		if replaced > 0 && f.Chat {
			if at := slices.IndexFunc(f.Items, func(item *Item) bool { return item.Seq == x.final.Seq }); at >= 0 {
				f.Items[at].Kind, f.Items[at].cues = Decision, f.Items[at].with(decides)
			}
		}
	}
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// hasFigure also knows the small numbers that people write out.
func hasFigure(text string) bool {
	return hasDigit(text) || prose.ContainsAny(" "+strings.ToLower(text)+" ", " one ", " two ", " three ", " four ", " five ", " six ", " ten ")
}

func withoutFigures(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(text), hasDigit), " ")
}

// expireStatus ends what the agent said of a passing state: how things stood before it went on, and a stumble that blocks nothing now.
func (f *folder) expireStatus() {
	worked := 0 // the last message that set the agent to work
	for _, x := range f.near {
		if x.calls > 0 {
			worked = x.number
		}
	}
	blocked := len(f.Live(Error)) > 0
	for _, item := range f.Live(Done, Open) {
		switch {
		case item.Voice != Agent || item.has(tasked):
		case item.has(stumbles) && !item.any(closes, finds) && !blocked, item.Message < worked && !f.Chat && (item.has(objects) || isPassingState(item.Text)):
			item.Status = Finished
		}
	}
}
