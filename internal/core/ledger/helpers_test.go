package ledger

import (
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

func fold(events ...event.Event) *Ledger {
	var (
		state gauge.State
		l     Ledger
	)
	for _, ev := range events {
		if entry, ok := NewEntry(&state, &ev, state.Apply(&ev, &event.Traits{})); ok {
			l.Add(entry)
		}
	}
	return &l
}

func prompt(text string) event.Event { return event.Event{Kind: event.Prompt, Text: text} }
func branch(at, text string) event.Event {
	return event.Event{Kind: event.Prompt, Branch: at, Text: text}
}
