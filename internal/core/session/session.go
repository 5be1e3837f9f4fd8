// Package session is the one fold of a session's events.
package session

import (
	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// Fold is what is known of a session so far. It stays small, however long the session.
type Fold struct {
	State gauge.State   `json:"state"`
	Drift drift.Tracker `json:"drift"`
	// Recent is the size of the latest requests, oldest first.
	Recent []int `json:"recent,omitzero"`
	// Secrets is those that the session has named, and may repeat without a name.
	Secrets redact.Known `json:"secrets,omitzero"`
	// Unwatched leaves Drift empty, for a reader that shows no signals.
	Unwatched bool `json:"unwatched,omitzero"`
}

// Apply takes in the next event, and gives what it added to the context. Once ev
// is weighed, the known secrets are taken out of it, for the caller too.
func (f *Fold) Apply(ev *event.Event, traits *event.Traits) gauge.Load {
	const kept = 31
	requests := f.State.Requests
	load := f.State.Apply(ev, traits)
	if f.State.Requests > requests {
		f.Recent = append(f.Recent[max(0, len(f.Recent)-kept+1):], ev.Input)
	}
	f.Secrets.Screen(ev)
	if !f.Unwatched {
		f.Drift.Observe(ev, f.State.Facts.Dir)
	}
	return load
}
