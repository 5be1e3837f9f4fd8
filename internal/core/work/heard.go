package work

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// A saying is a person's message, or the words that came with an answer or a refusal.
type saying struct {
	*exchange
	entry *ledger.Entry
	// corrects says that the person had just stopped the agent or refused a call.
	corrects bool
	// after is what followed it in its exchange.
	after ledger.Span
}

// hear turns what people said into instructions, decisions and notes.
func (f *folder) hear() {
	sayings := f.sayings()
	prompts := make([]typed.Prompt, len(sayings))
	for i, s := range sayings {
		prompts[i] = typed.Prompt{Text: s.entry.Text, Corrects: s.corrects}
	}
	sentences := typed.Read(prompts)
	items, reverses := make([]*Item, len(sentences)), map[int]bool{}
	for from, to := 0, 0; from < len(sentences); from = to {
		for to < len(sentences) && sentences[to].Prompt == sentences[from].Prompt {
			to++
		}
		s := sayings[sentences[from].Prompt]
		if s.index >= f.near[0].index || slices.ContainsFunc(sentences[from:to], func(c typed.Sentence) bool { return !c.Idle && c.Rating > 0 }) || reverses[sentences[from].Prompt] {
			f.hearSaying(s, sentences, from, items[from:to])
		}
		for _, sentence := range sentences[from:to] {
			for _, later := range sentence.Reversals {
				reverses[sentences[later].Prompt] = reverses[sentences[later].Prompt] || sentence.Rating > 0
			}
		}
	}
	for i, sentence := range sentences {
		item := items[i]
		if item == nil {
			continue
		}
		lifted := sentence.Lifted
		for _, later := range sentence.Reversals {
			if reversal := items[later]; reversal != nil && reversal.Voice != item.Voice {
				lifted = false // a member lifts none of the owner's rules
			} else if reversal != nil && (lifted || item.rating > 0) {
				item.With = append(item.With, reversal)
			}
		}
		if lifted && (len(sentence.Reversals) > 0 || !anotherSpeaksNext(sayings, sentence.Prompt)) {
			item.Status = Withdrawn
		}
	}
}

func anotherSpeaksNext(sayings []saying, i int) bool {
	return i+1 < len(sayings) && sayings[i+1].entry.Author != sayings[i].entry.Author
}

// sayings lists what has to be read sentence by sentence. Answers, picks and handoffs become items at once.
func (f *folder) sayings() (all []saying) {
	for _, x := range f.exchanges {
		_, _, isCommand := Pinning(x.prompt.Text)
		if carried, isHandoff := readHandoff(x.prompt.Text); isHandoff {
			f.carryOn(x, carried)
		} else if !isCommand || x.prompt.Author.Guest {
			f.hearPick(x)
			all = append(all, saying{exchange: x, entry: x.prompt, corrects: x.previous != nil && x.previous.stopped, after: x.entries})
		}
		denied := false
		for i := range x.entries {
			switch e := &x.entries[i]; {
			case e.Kind == event.Prompt && e.Asked != "":
				voice, name := speaker(e.Author)
				answer := f.add(x, e, Item{Kind: Decision, Text: prose.Line(e.Text, longestGoal), Answers: prose.Line(e.Asked, longestOption), Voice: voice, Name: name})
				answer.cues = answer.with(formAnswer)
			case e.Kind == event.Prompt && !strings.HasPrefix(e.Text, "/"): // a command to the host is nothing to the agent
				all = append(all, saying{exchange: x, entry: e, corrects: denied, after: x.entries[i+1:]})
			case e.Kind == event.Result:
				denied = e.Denied
			}
		}
	}
	return all
}

// hearPick keeps an option that was picked by its mark. One that set work going is over when that work is.
func (f *folder) hearPick(x *exchange) {
	if x.index >= f.inHand || x.edits > 0 || x.own == "" || x.choice() == "" {
		return
	}
	if option := x.previous.option(x.choice()[:1]); option != "" {
		voice, name := speaker(x.prompt.Author)
		pick := f.add(x, x.prompt, Item{Kind: Decision, Text: firstClause(x.own), Answers: x.offer(), Voice: voice, Name: name})
		pick.cues = x.circumstances().with(picks)
	}
}

func firstClause(text string) string {
	const least = 8 // bytes, so that "yes, do 1" stays whole
	text = text[:prose.SentenceLength(text)]
	if at := strings.IndexAny(text[min(least, len(text)):], ",(;"); at >= 0 {
		text = text[:least+at]
	}
	return prose.Line(text, longestOption)
}

// agrees reports whether the first thing that the agent says takes the person's point.
func agrees(entries ledger.Span) bool {
	for i := range entries {
		if e := &entries[i]; e.Kind == event.Reply && strings.TrimSpace(e.Text) != "" {
			return scan(e.Text[:min(len(e.Text), 40)]).has(concedes)
		}
	}
	return false
}

// hearSaying fills in items, one for each of the saying's sentences, which start at sentences[from].
func (f *folder) hearSaying(s saying, sentences []typed.Sentence, from int, items []*Item) {
	const document = 900 // bytes, past which a message is more often pasted than typed
	text := s.entry.Text
	voice, name := speaker(s.entry.Author)
	context := s.circumstances().withIf(corrects, s.corrects).withIf(agreed, agrees(s.after)).withIf(aside, s.entry.Aside).
		withIf(answers, !s.entry.Aside && s.previous != nil && s.previous.final != nil && strings.Contains(lastOf(s.previous.final.Text, 400), "?")).
		withIf(lengthy, len(text) > document).withIf(current, s.index >= f.inHand && !s.over)
	typedBytes, inGoal := 0, 0
	for _, sentence := range sentences[from : from+len(items)] {
		typedBytes += sentence.End - sentence.Start
	}
	context = context.withIf(withPaste, len(text)-typedBytes > max(200, len(text)/4) || firstFault(text) != "")
	for i := range items {
		sentence := sentences[from+i]
		quote := text[sentence.Start:sentence.End]
		if inGoal += len(quote); sentence.Idle || shell.IsFault(quote) || strings.HasPrefix(quote, "# ") {
			continue
		}
		item := Item{Kind: Instruction, Text: quote, Voice: voice, Name: name, topics: typed.Topics(quote)}
		item.cues = (context|scan(prose.WithoutBullet(quote))).withIf(amidPaste, sentence.AmidPaste).withIf(slight, len(item.topics) < 2)
		item.cues = item.withIf(foreign, sentence.Foreign && !item.any(errand, alters, requests, proposes))
		item.rating, item.place = sentence.Rating, i
		if i > 0 && items[i-1] != nil {
			item.Adjoins = strings.TrimSpace(text[sentences[from+i-1].End:sentence.Start]) == ""
		}
		if lead := sentence.Lead; lead >= 0 {
			item.Under = text[sentences[lead].Start:sentences[lead].End]
			item.cues |= scan(item.Under).only(constrains, forbids)
		}
		switch {
		case s.requested && s.entry == s.prompt && inGoal <= longestGoal && item.rating < 2 && !item.has(constrains), s.entry == s.prompt && s.choice() != "" && quote == firstClause(s.own):
			item.cues = item.with(quoted)
		case item.has(current) && s.entry == s.prompt && item.rating <= 0:
			item.Kind = Goal
		}
		if item.cues = item.withIf(decides, len(typed.Decisions(quote)) > 0); voice == Member {
			item.Kind = Note
		} else if item.Kind == Instruction && (item.has(decides) || item.has(answers) && item.rating <= 0 && item.any(proposes, assents)) {
			item.Kind = Decision
		}
		items[i] = f.add(s.exchange, s.entry, item)
		if item.Adjoins && item.has(constrains) && !item.has(asks) {
			const fewWords = 24 // bytes
			switch before := items[i-1]; {
			case item.Under != "" && before.Under == item.Under && scan(item.Under).has(constrains): // a rule's list is one rule
				items[i].With, before.With = append(slices.Clone(before.With), before), append(before.With, items[i])
			case len(before.Text) <= fewWords && !before.any(errand, alters, asks, assents) && !strings.Contains(text[sentences[from+i-1].End:sentence.Start], "\n"):
				items[i].With = append(items[i].With, before)
			}
		}
	}
}

func lastOf(text string, n int) string { return text[max(0, len(text)-n):] }
