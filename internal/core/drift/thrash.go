package drift

import (
	"fmt"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

const (
	// closeSteps is the most model requests between compactions that are close together.
	closeSteps = 15
	// littleFreed is the share of the context, in percent, below which a compaction frees little.
	littleFreed = 35
)

// thrash follows what compactions achieve.
type thrash struct {
	// Tokens is the latest request's size, and Usage a hash of its id.
	Tokens int    `json:"tokens,omitzero"`
	Usage  uint32 `json:"usage,omitzero"`
	// Before and After are the sizes round the latest compaction, and Steps the requests since.
	Before int `json:"before,omitzero"`
	After  int `json:"after,omitzero"`
	Steps  int `json:"steps,omitzero"`
	// Run counts the compactions in a row that came close after another.
	Run int `json:"run,omitzero"`
}

func (t *Tracker) usage(ev *event.Event) {
	s := &t.Thrash
	if id := hash(ev.ID); id != s.Usage || ev.ID == "" {
		s.Usage = id
		s.Steps++
	}
	s.Tokens = ev.Input + ev.Generated
	if s.Steps == 1 {
		s.After = ev.Input
		if s.Run > 0 && !s.freedLittle() && s.Run < 3 {
			t.clear(kindThrash)
		} else {
			t.checkThrash()
		}
	}
	if s.Steps == 2*closeSteps {
		t.clear(kindThrash)
	}
}

func (s *thrash) freedLittle() bool {
	return s.Before > 0 && s.After*100 > s.Before*(100-littleFreed)
}

func (t *Tracker) compaction(ev *event.Event) {
	s := &t.Thrash
	// With no request in between, it is one compaction recorded twice, or a retry.
	if s.Steps == 0 {
		return
	}
	if s.Before > 0 && s.Steps <= closeSteps && !ev.Manual {
		s.Run++
	} else {
		s.Run = 0
	}
	t.checkThrash()
	s.Before, s.After, s.Steps = s.Tokens, 0, 0
}

func (t *Tracker) checkThrash() {
	if s := &t.Thrash; s.Run > 0 && s.freedLittle() || s.Run >= 3 {
		t.raise(kindThrash, 0, fmt.Sprintf("%d compactions came within %d requests of each other; one took the context from %d to %d tokens", s.Run+1, closeSteps, s.Before, s.After))
	}
}
