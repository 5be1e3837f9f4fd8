// Package eventtest makes events for tests.
package eventtest

import "github.com/ctxkeel/ctxkeel/internal/core/event"

// Call is a call of a tool.
func Call(id string, tool event.Tool) event.Event {
	return event.Event{Kind: event.Call, ID: id, Tool: tool}
}

// Result is what a call gave.
func Result(id, output string) event.Event {
	return event.Event{Kind: event.Result, ID: id, Output: []byte(output)}
}

// Failed is the result of a call that failed.
func Failed(id, output string) event.Event {
	return event.Event{Kind: event.Result, ID: id, Output: []byte(output), Failed: true}
}

// Failure is a provider's error.
func Failure(status int, text string) event.Event {
	return event.Event{Kind: event.Failure, Status: status, Text: text}
}
