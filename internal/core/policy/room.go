package policy

import (
	"cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
)

// Compactor is what ctxkeel does where a host lets it supply the compaction.
type Compactor string

// The compactors.
const (
	// CompactorFallback steps in when the host's summary fails.
	CompactorFallback Compactor = "fallback"
	// CompactorTrim also tries pointers in place of old results, before any summary.
	CompactorTrim Compactor = "trim"
	CompactorOff  Compactor = "off"
)

// The verbs of a compaction that ctxkeel makes.
const (
	Trim   Verb = "trim"
	Supply Verb = "supply"
)

// Attempts is what has been tried to make room. Each figure is 1 more than the count that it marks.
type Attempts struct {
	// Failed marks the cycle whose summary the host could not make.
	Failed int `json:"failed,omitzero"`
	// Trimmed marks the requests accepted before the latest trim.
	Trimmed int `json:"trimmed,omitzero"`
	// Supplied says that a summary has been supplied in this session, and Told that the person knows.
	Supplied bool `json:"supplied,omitzero"`
	Told     bool `json:"told,omitzero"`
}

// SuppliedNotice is what the person is told of the first supplied compaction.
const SuppliedNotice = "The host's summary failed, so the session goes on from your task, your instructions and the latest exchanges. " +
	"`ctxkeel recall` finds the rest."

// Notice gives [SuppliedNotice] once, when it is due.
func (a *Attempts) Notice() string {
	if !a.Supplied || a.Told {
		return ""
	}
	a.Told = true
	return SuppliedNotice
}

// MakeRoom answers a Crowded signal, or gives nil to leave the compaction to the host. It calls work only to supply a summary.
func MakeRoom(s *Subject, signal *event.Signal, tried *Attempts, work func() (string, error)) (*event.Room, error) {
	if s.Settings.Mode == Observe || s.Settings.Compactor == CompactorOff || s.State.Facts.Role == event.RoleInternal {
		return nil, nil
	}
	cycle := s.State.Cycle() + 1
	if signal.Event.Failed && !signal.Tentative {
		tried.Failed = cycle
	}
	handed := room.Total(s.State, signal.Context)
	now := Crowding(s, handed)
	// A second call with no request accepted in between means that the trim was not enough.
	if s.Settings.Compactor == CompactorTrim && signal.Can.Has(event.CanTrim) && !signal.Event.Manual && !signal.Event.Failed && tried.Trimmed != s.State.Requests+1 {
		if pointers, freed := room.ResultsIn(s.State, signal.Context).Trim(now.ResultBudget()); now.RelievedBy(freed) {
			if !signal.Tentative {
				tried.Trimmed = s.State.Requests + 1
			}
			return &event.Room{Pointers: pointers, Tokens: handed.Tokens - freed.Tokens}, nil
		}
	}
	if tried.Failed != cycle || !signal.Can.Has(event.CanSupply) || signal.Tentative {
		return nil, nil
	}
	text, err := work()
	if err != nil {
		return nil, err
	}
	made := room.Supply(s.State, signal, text, now.ResultBudget())
	// A summary also fails when there is too little to summarise, which needs no remedy.
	if signal.Event.Manual && made.Tokens >= handed.Tokens {
		return nil, nil
	}
	return made, nil
}

// Crowd is a context that its host is about to compact.
type Crowd struct {
	room.Size
	// CompactsAt is where the host compacts for want of tokens.
	CompactsAt int
}

// Crowding measures a session, whose messages are known to come to at least handed.
func Crowding(s *Subject, handed room.Size) Crowd {
	h := Assess(s)
	return Crowd{room.Size{Tokens: max(h.Tokens, handed.Tokens), Bytes: max(s.State.RequestBytes(), handed.Bytes)}, cmp.Or(max(h.CompactsAt, 0), h.Window)}
}

// ResultBudget is the tokens of the newest results that a trim spares.
func (c Crowd) ResultBudget() int {
	const most, share = 40_000, 8
	return min(most, c.CompactsAt/share)
}

// RelievedBy reports whether freeing this much is worth the loss of the prompt cache.
func (c Crowd) RelievedBy(freed room.Size) bool {
	const left = 0.75
	tokens := float64(c.Tokens-freed.Tokens) <= left*float64(min(c.Tokens, c.CompactsAt))
	// Well short of its point, a host compacts because a request was refused, perhaps for its bytes.
	forTokens := c.Tokens*10 >= c.CompactsAt*9
	return tokens && freed.Tokens > 0 && (forTokens || float64(c.Bytes-freed.Bytes) <= left*float64(c.Bytes))
}
