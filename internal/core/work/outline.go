package work

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// outline gives each message with the start of its answer, and says what comes next.
func (f *folder) outline() {
	said := map[int][]*Item{} // by reply
	for _, item := range f.Items {
		if item.has(closes) {
			said[item.Seq] = append(said[item.Seq], item)
		}
	}
	for _, x := range f.near {
		if _, _, isCommand := Pinning(x.prompt.Text); x.number == 0 || isCommand {
			continue
		}
		voice, name := speaker(x.prompt.Author)
		request := &Item{Kind: Goal, Status: Live, Text: prose.Line(cmp.Or(x.own, firstFault(x.prompt.Text)), longestGoal), Voice: voice, Name: name, Message: x.number, Seq: x.prompt.Seq, At: x.prompt.Time()}
		if carried, isHandoff := readHandoff(x.prompt.Text); isHandoff {
			request.Text = carried.goal
		}
		if x.over && (x.final != nil || x.calls > 0 || !f.Group) {
			request.Status = Finished
		}
		if x.opening.has(bare) && x.calls > 0 {
			request.Answers = x.offer()
		}
		if !f.isForgotten(request) {
			f.Turns = append(f.Turns, Turn{Request: request, Answer: x.answer(said), Idle: request.Text == "" || x.opening.has(bare) && request.Answers == "" && (x.final == nil || len(said[x.final.Seq]) == 0 || x.calls == 0) || f.Chat && x.isBanter()})
		}
	}
	f.findNext()
}

// findNext adds to the open tasks what the agent last said that it would do, or what it waits to hear.
func (f *folder) findNext() {
	if len(f.exchanges) == 0 {
		return
	}
	x := f.exchanges[len(f.exchanges)-1]
	replies := x.replies()
	var said string
	switch {
	case len(replies) == 0 || x.stopped:
	case x.final == nil:
		said = plain(lastWords(replies[len(replies)-1].Text))
	default:
		for _, item := range f.Items {
			if item.Seq == x.final.Seq && item.Kind == Open && item.Status == Live && (item.any(asks, follows) || said == "" && item.has(promises)) {
				said = item.Text
			}
		}
	}
	if said != "" && !f.isForgotten(&Item{Text: said, Voice: Agent, At: replies[len(replies)-1].Time()}) {
		f.Next = slices.Insert(f.Next, min(1, len(f.Next)), said)
	}
}

// lastWords gives as many of a reply's closing sentences as make one note, without the like of "Perfect!".
func lastWords(reply string) string {
	spans := new(prose.Splitter).Split(reply, len(reply))
	words := ""
	for _, span := range slices.Backward(spans) {
		if words != "" && (len(words)+span.End-span.Start > longestNote || len(substance(reply[span.Start:span.End])) == 0) {
			break
		}
		words = strings.TrimSpace(reply[span.Start:span.End] + " " + words)
	}
	return strings.TrimRight(words, ":")
}

// answer joins the first sentences of substance with which the agent ended its turn.
func (x *exchange) answer(said map[int][]*Item) (text string) {
	const enough = 120
	if x.final == nil {
		return ""
	}
	items := said[x.final.Seq]
	if len(items) == 0 && len(x.final.Text) < shortPrompt {
		return plain(x.final.Text)
	}
	for i, item := range items {
		if item.Status == Withdrawn || len(text) > enough && !strings.HasSuffix(text, ":") || i > 0 && !item.Adjoins && text != "" && !strings.HasSuffix(text, ":") {
			break
		}
		if text != "" && !strings.ContainsAny(text[len(text)-1:], ".!?:") {
			text += ";"
		}
		if item.Under != "" && !strings.Contains(text, item.Under) {
			text += " " + item.Under
		}
		text = strings.TrimSpace(text + " " + item.Text)
	}
	return strings.TrimSuffix(text, ":")
}
