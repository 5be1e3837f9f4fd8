package work

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

const (
	longestGoal   = 420
	longestOption = 140
	// shortPrompt is the most characters in a message that leans on what came before it.
	shortPrompt = 64
	// mostInHand is how many unanswered messages can be part of one goal.
	mostInHand = 3
	// longestStretch is the most messages without a receipt that can still be one piece of work.
	longestStretch = 100
)

// findGoal takes the latest message that asked for something. A bare "yes" or "2" asks for what the agent offered.
func (f *folder) findGoal() {
	var splitter prose.Splitter
	for _, x := range f.near {
		x.readPrompt(&splitter)
	}
	f.inHand = len(f.exchanges)
	if len(f.exchanges) == 0 {
		return
	}
	last := f.exchanges[len(f.exchanges)-1]
	f.Waiting = last.final != nil
	for _, fussy := range []bool{true, false} {
		for x := last; x != nil && f.Goal == nil; x = x.previous {
			if fussy && (x.isWindUp() || x.onlyInstructs()) {
				continue
			}
			if f.Goal = f.request(x); f.Goal != nil {
				f.inHand = x.index
			}
		}
	}
	if f.Goal == nil {
		return
	}
	if f.exchanges[f.inHand].over && (f.Waiting || last.calls == 0) {
		f.Goal.Status = Finished
	}
	f.Goal.Need = 1
}

// widenGoal adds the earlier messages that the goal leans on, or that still stand beside it.
func (f *folder) widenGoal() {
	if f.Goal == nil {
		return
	}
	f.findUnanswered()
	f.findDeclared()
	f.findUnreceipted()
	if x := f.exchanges[f.inHand]; f.Chat && len(f.Before) == 0 && x.previous != nil && len(substance(x.own)) < 2 {
		if topic := f.request(x.previous); topic != nil { // "and on Friday?" goes on with the topic before
			topic.Need, f.Before = sure, []*Item{topic}
		}
	}
}

// request gives what an exchange's message asked for, or nil if it asked for nothing.
func (f *folder) request(x *exchange) *Item {
	text, answers := x.own, ""
	carried, isHandoff := readHandoff(x.prompt.Text)
	_, _, isCommand := Pinning(x.prompt.Text)
	switch offer := x.offer(); {
	case isHandoff:
		text = carried.goal
	case isCommand:
		return nil
	case x.opening.has(bare):
		if answers = offer; offer == "" || !x.opening.has(assents) && x.choice() == "" {
			return nil
		}
	case text == "":
		text = cmp.Or(firstFault(x.prompt.Text), x.prompt.Text)
	case f.Chat && x.isBanter():
		return nil
	case len(text) <= shortPrompt && !x.opening.has(asks) && (len(substance(text)) < 2 || x.opening.any(assents, objects, proposes, alters)) || x.choice() != "":
		answers = offer
	}
	if text == "" {
		return nil
	}
	voice, name := speaker(x.prompt.Author)
	item := f.add(x, x.prompt, Item{Kind: Goal, Text: prose.Line(text, longestGoal), Answers: answers, Voice: voice, Name: name})
	item.cues, x.requested = x.opening, true
	return item
}

// findUnanswered adds the messages before the goal that the agent never got to answer, unless the next one overturned them.
func (f *folder) findUnanswered() {
	for x, found := f.exchanges[f.inHand].previous, 0; x != nil && (!x.over && (!f.Chat || x.calls == 0) || x.awaitsAnswer() || f.Chat && x.leadsUp()) && found < mostInHand; x = x.previous {
		if x.next.opening.has(objects) && x.stopped {
			return
		}
		if f.inHand = x.index; x.onlyInstructs() || f.Chat && x.isUndone() {
			continue
		}
		if item := f.request(x); item != nil {
			item.Need, f.Before = sure/float64(1+found), append(f.Before, item)
			found++
		}
	}
}

// findDeclared keeps a goal that was set with the host's own command, since it stands for the whole session.
func (f *folder) findDeclared() {
	for _, x := range slices.Backward(f.exchanges) {
		if x.clearsGoal {
			return
		}
		if x.prompt.Goal {
			if x.index < f.inHand {
				if item := f.request(x); item != nil {
					item.Need, item.Label = sure, "the session's goal"
				}
			}
			return
		}
	}
}

// offer gives what the message answers: the option that it picks, or else the agent's closing question.
func (x *exchange) offer() string {
	var options []string
	for mark := range strings.FieldsSeq(x.choice()) {
		if option := x.previous.option(mark); option != "" {
			options = append(options, option)
		}
	}
	if len(options) > 0 {
		return strings.Join(options, "; ")
	}
	return prose.Line(x.previous.question(), 2*longestOption)
}

// choice gives the marks, between spaces, of the options that the message starts by picking.
func (x *exchange) choice() string {
	const within = 7 // words
	var marks []string
	if x.previous == nil || x.previous.final == nil {
		return ""
	}
	words := strings.FieldsFunc(x.own[:min(len(x.own), shortPrompt)], func(r rune) bool { return strings.ContainsRune(" +&", r) })
	for i, word := range words[:min(len(words), within)] {
		mark := strings.Trim(word, "#.,:)(")
		isMark := len(mark) == 1 && (mark >= "1" && mark <= "9" || mark >= "A" && mark <= "F" || mark >= "a" && mark <= "f" && (len(word) > 1 || len(words) == 1))
		// "A test is missing" and "add 2 columns" pick nothing.
		alone := len(word) > 1 || i == len(words)-1 || i > 0 || mark != "A"
		switch {
		case isMark && alone:
			marks = append(marks, strings.ToLower(mark))
		case len(marks) > 0 && word != "and", !leadsToChoice(word):
			return strings.Join(marks, " ")
		}
	}
	return strings.Join(marks, " ")
}

// isBare reports whether a message says no more than yes, go on, thanks, or which option.
func isBare(text string) bool {
	if text == "" || len(text) > shortPrompt {
		return false
	}
	return typed.Filler(text) || !strings.ContainsFunc(text, unicode.IsLetter) && len(text) < 8 ||
		!slices.ContainsFunc(strings.Fields(text), func(word string) bool { return len(strings.Trim(word, "#.,:)(")) > 1 && !leadsToChoice(word) })
}

// ownWords joins the sentences that a person typed, up to a little more than a goal holds.
func ownWords(splitter *prose.Splitter, text string) string {
	const read = 8 << 10
	var words []string
	size := 0
	for _, span := range splitter.Split(text, read) {
		if size > 2*longestGoal {
			break
		}
		if !span.AmidPaste && !shell.IsFault(text[span.Start:span.End]) {
			words, size = append(words, text[span.Start:span.End]), size+span.End-span.Start
		}
	}
	return strings.Join(words, " ")
}

// Pinning reads a message such as "pin: never deploy on Fridays", or "unpin: Fridays", which is then withdrawn.
func Pinning(prompt string) (text string, withdrawn, ok bool) {
	prompt = strings.TrimSpace(prompt)
	for i, prefix := range [...]string{"pin:", "#pin ", "ctxkeel pin ", "unpin:", "#unpin ", "ctxkeel unpin "} {
		if len(prompt) > len(prefix) && strings.EqualFold(prompt[:len(prefix)], prefix) {
			text = strings.TrimSpace(prompt[len(prefix):])
			return text, i >= 3, strings.Trim(text, "0123456789") != "" // digits alone are somebody's PIN
		}
	}
	return "", false, false
}

// isWindUp reports whether an exchange only put earlier work away, with the like of "commit and push" or "/simplify".
func (x *exchange) isWindUp() bool {
	if !x.over || x.previous == nil {
		return false
	}
	isCommand := strings.HasPrefix(x.own, "/") && !strings.ContainsAny(x.own[1:], " /")
	return isCommand && x.next != nil || x.edits == 0 && len(x.own) <= shortPrompt && len(substance(x.own)) <= 3 && x.opening.has(errand) &&
		slices.ContainsFunc(wordsOf(strings.ToLower(x.own)), func(word string) bool { return prose.Among(word, "commit commits push pr prs pull merge") })
}

// awaitsAnswer reports whether the agent met an order for a change with a question, and has only now been answered.
func (x *exchange) awaitsAnswer() bool {
	if x.final == nil || x.edits > 0 || x.next.next != nil || x.question() == "" || x.next.opening.any(asks, objects) {
		return false
	}
	for _, span := range new(prose.Splitter).Split(x.own, len(x.own)) {
		if c := scan(x.own[span.Start:span.End]); c.has(alters) || c.has(requests) && (!c.has(errand) || x.next.opening.has(bare)) {
			return true
		}
	}
	return false
}

// onlyInstructs reports whether a message says how to work, or how things are set up, and asks for nothing.
func (x *exchange) onlyInstructs() bool {
	if x.prompt.Goal || len(x.own) > longestNote || x.opening.any(asks, alters, errand, requests, bare) {
		return false
	}
	sentences := new(prose.Splitter).Split(x.own, len(x.own))
	return len(sentences) > 0 && len(typed.Sort(x.own)) >= len(sentences)
}

// findUnreceipted keeps the order that began the present stretch of work, if nothing since shows it done.
func (f *folder) findUnreceipted() {
	var first *exchange
	if slices.ContainsFunc(f.exchanges[f.inHand:], (*exchange).hasReceipt) {
		return
	}
	for x := f.exchanges[f.inHand].previous; x != nil && !x.hasReceipt(); x = x.previous {
		if !f.Chat && f.inHand-x.index > longestStretch {
			return
		}
		answered := x.final != nil && len(substance(x.gist())) > 2
		isOrder := x.opening.has(alters) || !x.opening.any(asks, bare) && !answered
		if isOrder && !x.requested && !x.prompt.Goal && !x.prompt.Author.Guest && len(substance(x.own)) > 1 && !x.isUndone() && !x.onlyInstructs() && (!f.Chat || !answered) {
			first = x
		}
	}
	if first == nil {
		return
	}
	if item := f.request(first); item != nil {
		if item.Need, item.Label, f.Topic = sure, "not reported done", item; len(f.Before) == 0 && len(substance(f.Goal.Text)) < 2 {
			f.Before = []*Item{item}
		}
	}
}

// hasReceipt reports whether an exchange shows finished work: a commit, a link, or the agent's word for it.
func (x *exchange) hasReceipt() bool {
	return x.receipted || x.final != nil && (scan(x.gist()).has(reports) || x.edits > 0 && len(substance(x.gist())) > 2)
}

// gist is the start of the reply that ended the turn.
func (x *exchange) gist() string { return x.final.Text[:min(len(x.final.Text), longestGoal)] }

func (x *exchange) readPrompt(splitter *prose.Splitter) {
	x.own = ownWords(splitter, x.prompt.Text)
	x.opening = scan(x.own[:prose.SentenceLength(x.own)]).withIf(bare, isBare(x.own))
}
