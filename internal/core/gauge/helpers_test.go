package gauge

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

const (
	sonnet = "claude-sonnet-4-5-20250929"
	opus   = "claude-opus-5"
	gpt    = "gpt-5.5"
)

// run is a session that a test writes event by event, ten seconds apart.
type run struct {
	State
	traits event.Traits
	events int
}

func start(model string, traits event.Traits, events ...event.Event) *run {
	r := &run{traits: traits}
	return r.then(described(event.Facts{Model: model})).then(events...)
}

func (r *run) then(events ...event.Event) *run {
	for _, ev := range events {
		r.events++
		ev.At = time.Unix(1_800_000_000+10*int64(r.events), 0)
		r.Apply(&ev, &r.traits)
	}
	return r
}

// grow adds requests that are each so many tokens larger than the one before.
func (r *run) grow(requests, tokens int, each ...event.Event) *run {
	for range requests {
		r.then(each...).then(usage(r.Live.Input+tokens, 50))
	}
	return r
}

func described(facts event.Facts) event.Event {
	return event.Event{Kind: event.Described, Facts: facts}
}
func prompt(text string) event.Event { return event.Event{Kind: event.Prompt, Text: text} }
func branch(at, text string) event.Event {
	return event.Event{Kind: event.Prompt, Branch: at, Text: text}
}

func usage(input, generated int) event.Event {
	return event.Event{Kind: event.Usage, ID: strconv.Itoa(input), Input: input, Generated: generated}
}

func picture(bytes int) event.Event {
	return event.Event{Kind: event.Result, Images: []event.Image{{Bytes: bytes, Width: 1000, Height: 1000}}}
}

func filled(line string, size int) string { return strings.Repeat(line, size/len(line)+1)[:size] }

// output is what a build or a test run prints.
func output(size int) string {
	return filled("ok   example.com/shop/internal/orders: the handler returned status 200 for request \"checkout\"\n", size)
}

func between(t *testing.T, what string, got, least, most int) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s = %d, want %d to %d", what, got, least, most)
	}
}
