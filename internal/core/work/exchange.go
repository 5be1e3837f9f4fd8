package work

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// An exchange is a person's message and all that the agent did about it.
type exchange struct {
	index, number int
	prompt        *ledger.Entry
	// entries follow the prompt, up to the next.
	entries ledger.Span
	// final is the reply with which the agent ended its turn, if it did.
	final *ledger.Entry
	// calls counts the agent's tool calls, and edits those that changed files.
	calls, edits int
	// stopped says that the person interrupted the agent or refused a call, and it did nothing more.
	stopped bool
	// over says that the agent has ended this turn or a later one.
	over bool
	// receipted says that a call showed a commit or a link, and clearsGoal that the person cleared the session's goal.
	receipted, clearsGoal bool
	// requested says that the message is the goal, or part of it.
	requested bool
	// opening is the cues at the start of the message.
	opening cues
	// own is the sentences that the person typed, without what they pasted.
	own string

	previous, next *exchange
}

// exchangesOf starts with an exchange that has an empty prompt, if the agent acted before anybody spoke.
func exchangesOf(span ledger.Span) []*exchange {
	var (
		all          []*exchange
		number, from int
	)
	for i := range span {
		e := &span[i]
		if opens := e.Kind == event.Prompt && !e.Aside; opens || i == 0 {
			x := &exchange{index: len(all), prompt: &ledger.Entry{Seq: e.Seq}}
			if from = i; opens {
				number, from, x.prompt = number+1, i+1, e
			}
			if x.number = number; len(all) > 0 {
				x.previous = all[len(all)-1]
				x.previous.next = x
			}
			all = append(all, x)
		}
		x := all[len(all)-1]
		x.entries = span[from : i+1]
		x.take(e)
	}
	if n := len(all); n > 0 && all[n-1].final != nil && announcesAction(all[n-1].final.Text) {
		all[n-1].final = nil // its call is yet to be recorded
	}
	for _, x := range slices.Backward(all) {
		if x.final != nil && x.final.Midway && x.entries.LastIndex(event.Call) < x.entries.LastIndex(event.Reply) {
			x.final = nil // a later call would be a question to the person, which does end the turn
		}
		x.over = x.final != nil || x.next != nil && x.next.over
	}
	return all
}

func (x *exchange) take(e *ledger.Entry) {
	x.receipted, x.clearsGoal = x.receipted || e.Receipt != "", x.clearsGoal || e.Goal && e.Aside
	switch {
	case e.Kind == event.Reply && strings.TrimSpace(e.Text) != "":
		x.final, x.stopped = e, false
	case e.Kind == event.Call && e.ToolKind != event.ToolTalk && e.ToolKind != event.ToolOwn:
		x.final, x.stopped = nil, false
		x.calls++
		x.edits += min(1, len(e.Edited))
	case e.Kind == event.Interrupt || e.Denied:
		x.stopped = true
		if x.final != nil && announcesAction(x.final.Text) {
			x.final = nil
		}
	}
}

// announcesAction reports whether a reply is only the lead-in to a call.
func announcesAction(reply string) bool {
	reply = strings.TrimSpace(reply)
	return strings.HasSuffix(reply, ":") || len(reply) < 400 && scan(lastSentence(reply)).has(intends) && !prose.IsQuestion(reply)
}

func lastSentence(text string) (last string) {
	for sentence := range prose.Sentences(text[strings.LastIndexByte(text, '\n')+1:]) {
		last = sentence
	}
	return last
}

// replies yields what the agent said.
func (x *exchange) replies() (replies []*ledger.Entry) {
	for i := range x.entries {
		if e := &x.entries[i]; e.Kind == event.Reply && strings.TrimSpace(e.Text) != "" {
			replies = append(replies, e)
		}
	}
	return replies
}

// question gives the last thing that the agent asked near the end of its turn.
func (x *exchange) question() string {
	const near = 900
	if x == nil || x.final == nil {
		return ""
	}
	text := x.final.Text
	spans := new(prose.Splitter).Split(text, len(text))
	for i, span := range slices.Backward(spans) {
		sentence := text[span.Start:span.End]
		if len(text)-span.End > near {
			break
		}
		if isOption := prose.WithoutBullet(sentence) != sentence; prose.IsQuestion(sentence) && !isOption {
			// "Want me to do that?" needs the sentence before it.
			if question := plain(sentence); len(substance(question)) < 2 && i > 0 && !prose.Introduces(text[spans[i-1].Start:spans[i-1].End]) {
				return prose.Line(plain(text[spans[i-1].Start:spans[i-1].End]), longestNote) + " " + question
			}
			return plain(sentence)
		}
	}
	return ""
}

// option gives the line of the agent's last reply that offered the option with this mark, such as "2" or "b".
func (x *exchange) option(mark string) (found string) {
	if x == nil || x.final == nil {
		return ""
	}
	for line := range strings.Lines(x.final.Text) {
		if offered, text := asOption(line); offered == mark && !prose.IsQuestion(text) {
			found = text
		}
	}
	return prose.Line(found, longestOption)
}

// asOption reads a line such as "2. Move it" or "| **B. Keep it** | why |".
func asOption(line string) (mark, text string) {
	line = strings.TrimSpace(strings.ReplaceAll(strings.ReplaceAll(strings.TrimLeft(line, " -|#"), "**", ""), "`", ""))
	start := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(line[:min(len(line), 12)]), "("), "option ")
	if len(start) < 2 || !strings.ContainsAny(start[1:2], ".):") || !strings.ContainsAny(start[:1], "123456789abcdef") {
		return "", ""
	}
	return start[:1], strings.Trim(strings.ReplaceAll(line, " | ", ": "), " |")
}

func speaker(author event.Author) (Voice, string) {
	const longest = 32
	if author.Guest {
		return Member, prose.Line(cmp.Or(author.Name, author.ID, "unknown"), longest)
	}
	return Owner, prose.Line(author.Name, longest)
}

// SpeakerOf is [Item.Speaker] for the author of a message.
func SpeakerOf(author event.Author) string {
	voice, name := speaker(author)
	return (&Item{Voice: voice, Name: name}).Speaker()
}

// circumstances gives the cues that all that was said in an exchange shares.
func (x *exchange) circumstances() (c cues) {
	return c.withIf(edited, x.edits > 0).withIf(talked, x.calls == 0).
		withIf(overturned, x.next != nil && (x.next.opening.has(objects) && x.next.prompt.Author == x.prompt.Author || x.next.recants())).withIf(opensSession, x.number == 1).
		withIf(undone, x.isUndone())
}

// isUndone reports whether the next message of the same person, or of the owner, took back what this one asked for.
func (x *exchange) isUndone() bool {
	const talkBetween = 2 // messages of others
	next := x.next
	for range talkBetween {
		if next != nil && next.prompt.Author.Guest && next.prompt.Author != x.prompt.Author && x.final == nil && next.final == nil {
			next = next.next
		}
	}
	if next == nil || next.prompt.Author != x.prompt.Author && next.prompt.Author.Guest {
		return false
	}
	untouched := x.final == nil && x.calls == 0 || x.stopped
	return next.opening.has(undoes) && (!next.opening.has(forbids) || untouched) ||
		untouched && (x.opening.any(errand, alters, requests) || x.prompt.Author != next.prompt.Author) && (next.opening.has(objects) || scan(next.own).has(undoes))
}

// recants reports whether the agent began its answer by taking back what it had said.
func (x *exchange) recants() bool {
	return x.final != nil && scan(x.final.Text[:min(len(x.final.Text), 160)]).has(recants)
}
