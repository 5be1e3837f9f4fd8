package policy

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

// Hearsay is what hooks have said of a session, and its records do not tell.
type Hearsay struct {
	// Facts is what hooks stated, when the records stated Under.
	Facts event.Facts `json:"facts,omitzero"`
	Under event.Facts `json:"under,omitzero"`
	// ExtraBytes is what the host's exact request size adds to our estimate; ByteLimit is what its refusal taught.
	ExtraBytes int `json:"extra_bytes,omitzero"`
	ByteLimit  int `json:"byte_limit,omitzero"`
	// Rescued lists the cycles that a rescue began by resetting the session. Their work goes on, as after a compaction.
	Rescued []int `json:"rescued,omitzero"`
	// Unsaid holds a digest of each text that the records take for a person's words, and a hook knew for somebody else's.
	Unsaid []uint32 `json:"unsaid,omitzero"`
	// Compacted holds, for each compaction that the records may never show, how many requests they held then.
	Compacted []int `json:"compacted,omitzero"`
}

// Hear keeps what a hook says about the session.
func (h *Hearsay) Hear(signal *event.Signal, recorded event.Facts) {
	if signal.Unsaid != "" {
		const kept = 500
		h.Unsaid = append(h.Unsaid[max(0, len(h.Unsaid)-kept):], crc32.ChecksumIEEE([]byte(signal.Unsaid)))
	}
	stated := signal.Facts
	if h.Facts = h.current(recorded); stated.Model != "" && stated.Model != h.Facts.Model {
		h.Facts.Size = 0
	}
	if signal.Moment == event.Started { // the host has read its settings again
		h.Facts.Window, h.Facts.CompactsAt = 0, 0
	}
	stated.Dir = cmp.Or(h.Facts.Dir, stated.Dir)
	h.Facts, h.Under = h.Facts.With(stated), event.Facts{Model: recorded.Model, Channel: recorded.Channel}
}

// Correct takes out of a recorded prompt the words that its sender did not say.
func (h *Hearsay) Correct(ev *event.Event) {
	if ev.Kind == event.Prompt && len(h.Unsaid) > 0 && slices.Contains(h.Unsaid, crc32.ChecksumIEEE([]byte(ev.Text))) {
		ev.Text, ev.Bytes = "", ev.Bytes+len(ev.Text)
	}
}

// Missed reports whether a compaction that the records do not show came before ev.
func (h *Hearsay) Missed(ev *event.Event, recorded *gauge.State) bool {
	return ev.Kind == event.Usage && !recorded.Live.Stale && slices.Contains(h.Compacted, recorded.Requests)
}

// current is what hooks stated, less what the records have since overtaken.
func (h *Hearsay) current(recorded event.Facts) event.Facts {
	facts := h.Facts
	if h.Under.Model != "" && recorded.Model != h.Under.Model && recorded.Model != facts.Model {
		facts.Model, facts.Size = "", 0
	}
	if h.Under.Channel != "" && recorded.Channel != h.Under.Channel {
		facts.Channel, facts.Chat = "", ""
	}
	if recorded.Dir != "" {
		facts.Dir = ""
	}
	return facts
}

// Settle gives the session as it really stands: its records, and what hooks have added.
func (m *Memo) Settle(recorded *gauge.State, traits *event.Traits) *gauge.State {
	state, heard := recorded.Clone(), &m.Heard
	state.Apply(&event.Event{Kind: event.Described, Facts: heard.current(recorded.Facts)}, traits)
	if missing := m.Restoration.Unrecorded(recorded); missing > 0 {
		state.Apply(&event.Event{Kind: event.Compaction, Input: m.Restoration.Left, Whole: m.Restoration.Left > 0}, traits)
		state.Total.Compactions += missing - 1
	}
	state.Live.Compacted = state.Live.Compacted || slices.Contains(heard.Rescued, state.Cycle())
	state.Live.Bytes = max(0, state.Live.Bytes+heard.ExtraBytes)
	state.Learned.Bytes = cmp.Or(heard.ByteLimit, state.Learned.Bytes)
	return state
}

// TakeIn is [Memo.Settle] with what the signal shows, which the records may not yet.
func (m *Memo) TakeIn(signal *event.Signal, recorded *gauge.State, traits *event.Traits) *gauge.State {
	switch signal.Moment {
	case event.Compacting:
		m.Restoration.Begin(recorded.Cycle() + m.Restoration.Unrecorded(recorded))
	case event.Compacted:
		if m.Restoration.End(recorded); signal.Unrecorded && !recorded.Live.Stale {
			m.Heard.Compacted = append(m.Heard.Compacted, recorded.Requests)
		}
	default:
	}
	state := m.Settle(recorded, traits)
	if signal.Moment == event.Failed && state.Refusal == nil {
		state.Apply(&signal.Event, traits)
	}
	switch exact := signal.RequestBytes; {
	case exact == 0:
	case state.Refusal != nil && state.Refusal.Cause == gauge.CauseBytes:
		state.LearnBytes(exact)
		m.Heard.ByteLimit = state.Learned.Bytes
	case len(state.Pictures) == 0 && state.Exact(): // images come and go, so only the text's error is lasting
		m.Heard.ExtraBytes += exact - (state.RequestBytes() - state.Tail().Bytes)
	}
	return state
}

// MayRepeat reports whether the records alone limit how often an anchor is given at this moment: to the
// first steps after a compaction. Anything else that cannot be marked as said would be said at every step.
func MayRepeat(moment event.Moment, state *gauge.State) bool {
	live := state.Live
	return moment == event.Compacted ||
		(moment == event.Prompted || moment == event.Requesting) && live.Compacted && live.Prompts <= 1 && live.ToolCalls <= 1
}
