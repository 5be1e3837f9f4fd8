// Package typed finds the words of a user that should outlive a compaction. They are
// constraints, preferences, corrections and facts about their set-up. It only ever quotes. Start at [Read].
package typed

import "github.com/ctxkeel/ctxkeel/internal/core/prose"

// A Prompt is one message that a person typed.
type Prompt struct {
	Text     string
	Corrects bool // it follows an interrupt or a denied call
}

// Thresholds on a sentence's rating.
const (
	confident = 2.5  // sure enough for a lasting record
	ruleLike  = 0.0  // likelier a rule than not, among the examples
	plausible = -2.0 // worth checking for a reversal
)

const none = -1

// A Sentence is a verbatim part of a prompt.
type Sentence struct {
	prose.Span
	Prompt int // index
	// Rating is the log-odds that it is a lasting instruction.
	Rating float64
	// Idle marks filler, a bare lead-in, and what is said again later. Foreign marks a language other than English.
	Idle, Foreign bool
	// Lifted says that later words plainly took it back.
	Lifted bool
	// Reversals are the later sentences that may lift or change it.
	Reversals []int
}

// Read rates every sentence that was typed, and not pasted, in a session's prompts.
func Read(prompts []Prompt) []Sentence {
	r := read(prompts, true)
	reversals := r.findReversals()
	sentences := make([]Sentence, len(r.sentences))
	for i, c := range r.sentences {
		s := Sentence{Span: c.Span, Prompt: c.prompt, Rating: c.rating, Idle: c.filler || c.repeated || r.isBareLead(i), Foreign: c.foreign}
		if !s.Idle && c.rating > plausible {
			s.Reversals, s.Lifted = r.reversalsOf(i, reversals)
		}
		sentences[i] = s
	}
	return sentences
}
