package work

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const (
	// mostCompared is how many of the most needed items are compared with each other.
	mostCompared = 300
	// sameTopic is the share of an item's topics that another must have to say much the same.
	sameTopic = 0.6
)

// revise weighs every item, and ends the lives of those that later words have overtaken.
// Summary is the host's, in lower case, if it has just written one.
func (f *folder) revise(summary string) {
	var weighed []*Item
	later := map[uint32]int{}  // the last message in which each topic came up
	agents := map[string]int{} // where the agent first began a sentence so; a person who repeats one is only quoting it
	for _, item := range f.Items {
		if item.Voice == Agent {
			if words := start(item.Text); words != "" && agents[words] == 0 {
				agents[words] = item.Seq
			}
		}
		for _, topic := range item.topics {
			later[topic] = max(later[topic], item.Message)
		}
	}
	for _, item := range f.Items {
		if f.isForgotten(item) {
			item.Status = Withdrawn
		}
		if item.Need == 0 {
			item.recurs = recurrence(item, later)
			item.Need, weighed = item.need(), append(weighed, item)
		}
	}
	slices.SortStableFunc(weighed, func(a, b *Item) int { return cmp.Compare(b.Need, a.Need) })
	compared := weighed[:min(len(weighed), mostCompared)]
	for i, item := range compared {
		for j, other := range compared {
			if i != j && other.Status == Live {
				item.compare(other, j < i)
			}
		}
	}
	f.findReversals(compared)
	pinned := map[string]bool{}
	for _, pin := range f.Given.Pins {
		pinned[Plain(pin.Text)] = true
	}
	for i, item := range weighed {
		if i < mostCompared && summary != "" && Conveys(summary, item.Text) {
			item.cues = item.with(summarised)
		}
		item.Need = item.need()
		if item.Status != Live {
			continue
		}
		switch byPerson := item.Voice == Owner || item.Voice == Member; {
		case item.has(undone) && (!item.has(constrains) || item.Voice == Member) && item.Voice != Tool, !f.Chat && item.isOvertaken():
			item.Status = Replaced
		case byPerson && (!item.has(current) && !item.outlasts() || cmp.Or(agents[start(item.Text)], item.Seq) < item.Seq):
			item.Status = Finished
		case len(pinned) > 0 && pinned[Plain(item.Text)]:
			item.Status = Replaced
		}
	}
	for _, item := range weighed {
		for _, companion := range item.With {
			if companion.Status == Finished && (item.Status == Withdrawn || item.Status == Live && (item.rating > 2 || companion.Seq == item.Seq || companion.corrects(item))) {
				companion.Status, companion.Need = Live, max(companion.Need, item.Need)
			}
		}
	}
	if f.Goal != nil && f.Goal.Status == Withdrawn {
		f.Goal = nil
	}
	f.Before = slices.DeleteFunc(f.Before, func(item *Item) bool { return item.Status != Live })
}

// start gives a sentence's first words in their plain form, or nothing for a short one.
func start(sentence string) string {
	const length = 32
	if words := Plain(sentence[:min(len(sentence), 2*length)]); len(words) >= length {
		return words[:length]
	}
	return ""
}

func recurrence(item *Item, later map[uint32]int) float64 {
	again := 0
	for _, topic := range item.topics {
		if later[topic] > item.Message {
			again++
		}
	}
	return float64(again) / float64(max(1, len(item.topics)))
}

// compare notes how another item bears on this one. Ahead says that the other is the more needed.
func (item *Item) compare(other *Item, ahead bool) {
	if len(item.topics) < 2 || share(item.topics, other.topics) < sameTopic {
		return
	}
	if other.Message > item.Message && (other.Voice == item.Voice || other.Voice == Owner) {
		item.cues = item.with(restated)
	}
	if ahead && !other.has(repeats) && (item.Voice != Owner || other.Voice == Owner) {
		item.cues = item.with(repeats)
	}
}

// share gives the part of these topics that are among the others.
func share(topics, others []uint32) float64 {
	return float64(countShared(topics, others)) / float64(max(1, len(topics)))
}

func countShared(topics, others []uint32) (shared int) {
	for _, topic := range topics {
		if slices.Contains(others, topic) {
			shared++
		}
	}
	return shared
}

// isForgotten reports whether the user withdrew an item after it arose.
func (f *folder) isForgotten(item *Item) bool {
	if len(f.Given.Forgotten) == 0 || item.Pin != "" {
		return false
	}
	text := Plain(item.Text)
	return slices.ContainsFunc(f.Given.Forgotten, func(gone Quote) bool {
		const distinct = 12 // bytes; shorter words withdraw only a line that has no others
		words := Plain(gone.Text)
		return (gone.At.IsZero() || !item.At.After(gone.At)) && (text == words || len(words) >= distinct && strings.Contains(text, words))
	})
}

// Plain is the form in which two texts count as the same words.
func Plain(text string) string {
	text = strings.Map(func(r rune) rune {
		if strings.ContainsRune("`*\"\\“”", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, prose.WithoutBullet(strings.TrimSpace(text)))
	return strings.TrimRight(strings.Join(strings.Fields(text), " "), ".!…")
}

// freshSummary gives the host's summary in lower case, if nothing has happened since it was written.
func freshSummary(span ledger.Span) string {
	for _, e := range slices.Backward(span) {
		switch e.Kind {
		case event.Summary:
			return strings.ToLower(e.Text)
		case event.Compaction, event.Call, event.Reply:
			return ""
		default:
		}
	}
	return ""
}

// Conveys reports whether one passage of a summary, in lower case, holds most of text's words, and its negation if it has one.
func Conveys(summary, text string) bool {
	const enough = 0.7
	text = strings.ToLower(text)
	const filler = " were youre this that these those with from have your they them please just also should always only when what make sure remember "
	words := slices.DeleteFunc(wordsOf(text), func(word string) bool {
		return len(word) < 4 || strings.Contains(filler, " "+word+" ") || negates([]string{word})
	})
	if len(words) == 0 {
		return strings.Contains(summary, text)
	}
	for passage := range strings.Lines(summary) {
		found := 0
		for _, word := range words {
			if stem, _ := prose.Cut(word, 6); strings.Contains(passage, stem) {
				found++
			}
		}
		if float64(found) >= enough*float64(len(words)) && (!negates(wordsOf(text)) || negates(wordsOf(passage))) {
			return true
		}
	}
	return false
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(withoutApostrophes(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func negates(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"no", "not", "never", "dont", "avoid", "without", "stop", "shouldnt", "forbidden"}, word)
	})
}
