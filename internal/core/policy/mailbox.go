package policy

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// Signature opens everything that ctxkeel says to a person.
const Signature = "ctxkeel: "

// Mailbox holds what is to be said, until a hook comes that can carry it.
type Mailbox struct {
	ForModel  Messages `json:"for_model,omitzero"`
	ForPerson Messages `json:"for_person,omitzero"`
	// InForce is repeated to a host that forgets what was injected.
	InForce Messages `json:"in_force,omitzero"`
}

// Message is one thing to say.
type Message struct {
	Topic string `json:"topic"`
	Text  string `json:"text"`
}

// Messages holds at most one message on each topic.
type Messages []Message

// Put adds a message in place of any on its topic.
func (list *Messages) Put(topic, text string) {
	if text != "" {
		list.Drop(topic)
		*list = append(*list, Message{topic, text})
	}
}

// Drop removes the message on a topic.
func (list *Messages) Drop(topic string) {
	*list = slices.DeleteFunc(*list, func(m Message) bool { return m.Topic == topic })
}

func (list *Messages) join(separator string) string {
	texts := make([]string, len(*list))
	for i, m := range *list {
		texts[i] = m.Text
	}
	return strings.Join(texts, separator)
}

// KeepInForce gives the model text that must hold for the rest of the cycle.
func (m *Mailbox) KeepInForce(traits *event.Traits, topic, text string) {
	if traits.ForgetsInjected {
		m.InForce.Put(topic, text)
	} else {
		m.ForModel.Put(topic, text)
	}
}

// Deliver moves into the answer whatever is waiting and the signal's hook can carry.
func (m *Mailbox) Deliver(signal *event.Signal, s *Subject, answer *event.Answer) {
	switch {
	case !signal.Can.Has(event.CanInject) || answer.Refuse != "":
	case s.Traits.ForgetsInjected && signal.Moment != event.Returned:
		// Text that came and went would cost the prompt cache twice, so the rest waits for a result, which is stored.
		answer.Inject = m.InForce.join("\n\n")
	default:
		answer.Inject, m.ForModel = m.ForModel.join("\n\n"), nil
	}
	if signal.Can.Has(event.CanNotify) && !signal.Unattended && len(m.ForPerson) > 0 {
		answer.Notify, m.ForPerson = Signature+ForReaders(s.State.Facts, m.ForPerson.join("\n")), nil
	}
}

// Has reports whether there is a message on a topic.
func (list *Messages) Has(topic string) bool {
	return slices.ContainsFunc(*list, func(m Message) bool { return m.Topic == topic })
}

// Set is [Messages.Put], except that a message keeps its place, and no text drops it.
func (list *Messages) Set(topic, text string) {
	if i := slices.IndexFunc(*list, func(m Message) bool { return m.Topic == topic }); i >= 0 && text != "" {
		(*list)[i].Text = text
		return
	}
	list.Drop(topic)
	list.Put(topic, text)
}
