package work

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// A chat has topics, not one task. Several requests can be open at once, and much of it is small talk.

// isBanter reports whether a message in a chat neither asks for anything nor tells anything.
func (x *exchange) isBanter() bool {
	const substantial = 4 // topics
	if x.entries.LastIndex(event.Call) >= 0 || x.opening.has(bare) && x.offer() != "" {
		return false
	}
	c, topics := scan(x.own), len(substance(x.own))
	return x.opening.has(bare) || c.has(jests) && !c.any(requests, constrains) || topics == 0 ||
		topics < substantial && !c.any(asks, requests, alters, errand, proposes, constrains, wishes, forbids) && !strings.HasPrefix(strings.ToLower(x.own), "now ") && !hasDigit(x.own) && !agrees(x.entries) && !x.promised()
}

func (x *exchange) promised() bool {
	return x.final != nil && isPromise(x.final.Text[:min(len(x.final.Text), longestGoal)])
}

// isPromise reports whether the words that end a turn in a chat leave something for the agent to do.
func isPromise(words string) bool {
	c := scan(words)
	return (c.has(promises) || prose.ContainsAny(words, "I'll ", "I’ll ")) && !c.any(concedes, refuses)
}

// followChat drops the small talk and what the agent refused, and keeps each request that still waits.
func (f *folder) followChat() {
	byMessage := map[int][]*Item{}
	for _, item := range f.Items {
		byMessage[item.Message] = append(byMessage[item.Message], item)
	}
	for _, x := range f.near {
		banter := x.isBanter()
		refused := x.final != nil && x.calls == 0 && scan(x.final.Text[:min(len(x.final.Text), shortPrompt)]).has(refuses)
		for _, item := range byMessage[x.number] {
			if item.Kind != Goal && (banter && item.rating < 2 || refused && item.Voice == Member) {
				item.Status = Finished
			}
			item.cues = item.with(chatted)
		}
		asked := x.opening.any(requests, alters, errand, asks) || scan(x.own).any(requests, errand)
		if waits := x.final == nil && x.calls == 0 && !x.stopped || x.promised(); asked && waits && !banter && !refused && (!x.requested || x.promised()) && !x.isUndone() {
			voice, name := speaker(x.prompt.Author)
			request := f.add(x, x.prompt, Item{Kind: Open, Text: prose.Line(x.own, longestNote), Voice: voice, Name: name, Need: sure, topics: substance(x.own)})
			request.cues = request.withIf(promises, x.promised())
		}
	}
}

// leadsUp reports whether an exchange in a chat is part of asking for what follows: the agent did nothing yet, or only asked back.
func (x *exchange) leadsUp() bool {
	return x.entries.LastIndex(event.Call) < 0 && (x.final == nil && !x.prompt.Author.Guest || x.final == nil && x.isBanter() || x.question() != "" && !x.next.opening.has(asks))
}
