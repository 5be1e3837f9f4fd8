package policy

import "github.com/ctxkeel/ctxkeel/internal/core/gauge"

// Restoration follows a compaction, from its first hook to the audit of its summary.
//
//	Settled ──Owe──▶ Owed ──Give──▶ Given ──Audit, once the records show the compaction──▶ Settled
//
// Hooks tell of a compaction before the host's records do, and either may be missing.
type Restoration struct {
	Phase Phase `json:"phase,omitzero"`
	// Underway is the cycle that a compaction in progress will start.
	Underway int `json:"underway,omitzero"`
	// Ahead is a compaction that has ended, and that the records do not show yet.
	Ahead Ahead `json:"ahead,omitzero"`
	// Left is the tokens of the messages that remain, if the compaction is ours.
	Left int `json:"left,omitzero"`
	// Supplied says that the compaction's summary is ours, and holds the anchor already.
	Supplied bool     `json:"supplied,omitzero"`
	Attempts Attempts `json:"attempts,omitzero"`
}

// Phase is where a session stands with its anchor.
type Phase string

// The phases.
const (
	Settled Phase = ""
	Owed    Phase = "owed"
	Given   Phase = "given"
)

// Ahead names the cycle that a compaction began, and how many requests the records held then.
type Ahead struct {
	Cycle    int `json:"cycle"`
	Requests int `json:"requests"`
}

// Begin notes that the host is about to compact the given cycle.
func (r *Restoration) Begin(cycle int) { r.Underway, r.Left, r.Supplied = cycle+1, 0, false }

// End notes that the host has compacted.
func (r *Restoration) End(recorded *gauge.State) {
	if r.Underway == 0 && !recorded.Live.Stale { // we missed its start
		r.Begin(recorded.Cycle())
	}
	if r.Underway > recorded.Cycle() {
		r.Ahead = Ahead{Cycle: r.Underway, Requests: recorded.Requests}
	}
	r.Underway = 0
}

// Unrecorded counts the compactions that hooks have told of and the records still lack.
func (r *Restoration) Unrecorded(recorded *gauge.State) int {
	// The reply before the compaction may still be on its way to the records, but not two more.
	const inFlight = 2
	if recorded.Cycle() >= r.Ahead.Cycle || recorded.Requests > r.Ahead.Requests+inFlight {
		r.Ahead = Ahead{}
		return 0
	}
	return r.Ahead.Cycle - recorded.Cycle()
}

// Owe notes that the model has lost its context, or that an anchor could not be made.
func (r *Restoration) Owe() { r.Phase = Owed }

// Cancel notes a reset, after which there is nothing to restore.
func (r *Restoration) Cancel() { r.Phase = Settled }

// Give reports whether an anchor is owed, and takes it as given.
func (r *Restoration) Give() bool {
	if r.Supplied && r.advance(Owed, Settled) {
		r.Supplied = false
	}
	return r.advance(Owed, Given)
}

// Audit reports whether the summary behind a given anchor can be read now, and takes it as audited.
func (r *Restoration) Audit() bool { return r.Ahead == (Ahead{}) && r.advance(Given, Settled) }

func (r *Restoration) advance(from, to Phase) bool {
	if r.Phase != from {
		return false
	}
	r.Phase = to
	return true
}
