package codex

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// offers is what the agent has put to the person, as offsets in the file being read.
type offers struct {
	// Question is the unanswered call of the question form, and Plan the latest plan proposed.
	Question int64 `json:"question,omitzero"`
	Plan     int64 `json:"plan,omitzero"`
}

// approvalWords is what Codex sends when a plan is approved.
const approvalWords = "Implement the plan."

func isPrompt(payload *fastjson.Value) bool {
	return string(payload.GetStringBytes("type")) == "user_message" || string(payload.GetStringBytes("item", "type")) == "UserMessage"
}

func (r *reader) prompt(text string) {
	words, plan := r.approved(ownWords(text))
	ev := event.Event{Kind: event.Prompt, Text: words, Branch: strconv.Itoa(r.Depth)}
	size := len(text)
	if r.Held != nil {
		ev.ID, ev.Images, size = r.Held.ID, r.Held.Images, r.Held.Bytes
	}
	if r.Held != nil || plan != "" {
		ev.Bytes = max(0, size-len(words))
	}
	r.Depth, r.Held = r.Depth+1, nil
	if replies := element(&r.arguments, words, "send_user_message_question_reply").GetArray(); replies != nil {
		r.send(event.Event{Kind: event.Injected, ID: ev.ID, Bytes: size, Images: ev.Images})
		for _, reply := range replies {
			r.answer(host.Text(reply, "question"), host.Choice(host.Text(reply, "answer"), ""))
		}
		return
	}
	r.send(ev)
	if plan != "" {
		r.send(event.Event{Kind: event.Approval, Text: plan})
	}
}

// ownWords drops what the editor extension and the app put before a prompt.
func ownWords(prompt string) string {
	if _, words, ok := strings.Cut(prompt, "\n## My request for Codex:"); ok && strings.HasPrefix(strings.TrimSpace(prompt), "# ") {
		return strings.TrimSpace(words)
	}
	return prompt
}

// approved parts a prompt from the plan that it approves, if any.
func (r *reader) approved(prompt string) (words, plan string) {
	opening, rest, _ := strings.Cut(prompt, "\n")
	if opening == "PLEASE IMPLEMENT THIS PLAN:" || strings.HasPrefix(opening, "A previous agent produced the plan below") {
		return approvalWords, strings.TrimSpace(rest)
	}
	if prompt == approvalWords && r.Offers.Plan > 0 {
		host.Revisit(r.path, r.Offers.Plan, func(record *fastjson.Value) { plan = host.Text(record, "payload", "item", "text") })
		r.Offers.Plan = 0
	}
	return prompt, plan
}

// element gives the JSON in a text that is one tagged element, or nil.
func element(parser *fastjson.Parser, text, tag string) *fastjson.Value {
	inner, tagged := strings.CutPrefix(strings.TrimSpace(text), "<"+tag+">")
	if !tagged {
		return nil
	}
	value, _ := host.Parse(parser, []byte(strings.TrimSuffix(inner, "</"+tag+">")))
	return value
}

// answered reads a result that may be the question form's.
func (r *reader) answered(result *fastjson.Value) {
	if r.Offers.Question == 0 {
		return
	}
	host.Revisit(r.path, r.Offers.Question, func(record *fastjson.Value) {
		if callID(record.Get("payload")) != callID(result) {
			return
		}
		r.Offers.Question = 0
		form, _ := host.Parse(new(fastjson.Parser), record.GetStringBytes("payload", "arguments"))
		filled, _ := host.Parse(new(fastjson.Parser), r.text(result.Get("output")))
		for _, question := range form.GetArray("questions") {
			var parts []string
			for _, given := range filled.GetArray("answers", host.Text(question, "id"), "answers") {
				if note, typed := strings.CutPrefix(host.Text(given), "user_note: "); typed {
					parts = append(parts, note)
				} else {
					parts = append(parts, host.Chosen(note, question.GetArray("options")))
				}
			}
			if len(parts) > 1 && parts[0] == "None of the above" {
				parts = parts[1:]
			}
			if !question.GetBool("isSecret") {
				r.answer(host.Text(question, "question"), parts...)
			}
		}
	})
}

func (r *reader) answer(question string, parts ...string) {
	if ev, given := host.Answer(question, parts...); given {
		r.send(ev)
	}
}

// goal reads an update of the thread's goal, which comes with every change of its status or budget too.
func (r *reader) goal(update *fastjson.Value) {
	objective := host.Text(update, "goal", "objective")
	digest := host.Hash([]byte(objective))
	byAgent := cmp.Or(host.Text(update, "turnId"), host.Text(update, "turn_id")) != ""
	if objective != "" && digest != r.Goal && !byAgent {
		r.send(event.Event{Kind: event.Prompt, Text: objective, Goal: true})
	}
	r.Goal = digest
}
