package shim

import (
	"encoding/json"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// message is the Message type of bridge.js.
type message struct {
	Role, Text string
	Images     []image
	Author     event.Author
	Calls      []struct {
		ID, Name string
		Input    json.RawMessage
	}
	Results []struct {
		ID, Text       string
		Images         []image
		Failed, Denied bool
	}
}

func (m *message) events(describe func(name string, input *fastjson.Value) event.Tool) (events event.Message) {
	for _, result := range m.Results {
		events = append(events, event.Event{
			Kind: event.Result, ID: result.ID, Output: []byte(result.Text), Images: measureAll(result.Images), Failed: result.Failed, Denied: result.Denied,
		})
	}
	said := event.Event{Kind: event.Injected, Text: m.Text, Images: measureAll(m.Images), Author: m.Author}
	switch {
	case m.Role == "assistant":
		said.Kind = event.Reply
	case m.Role == "summary" || strings.HasPrefix(m.Text, room.Opening):
		said.Kind = event.Summary
	case m.Role == "user":
		said.Kind = event.Prompt
	}
	if said.Text != "" || said.Images != nil || said.Kind == event.Reply {
		events = append(events, said)
	}
	for _, call := range m.Calls {
		input, _ := host.Parse(nil, call.Input) // absent input is nil
		events = append(events, event.Event{Kind: event.Call, ID: call.ID, Tool: describe(call.Name, input)})
	}
	return events
}

func measureAll(images []image) (measured []event.Image) {
	for _, img := range images {
		measured = append(measured, img.measure())
	}
	return measured
}
