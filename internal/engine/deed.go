package engine

import (
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// Deed is something that ctxkeel did.
type Deed struct {
	At     time.Time   `json:"at"`
	Verb   policy.Verb `json:"verb"`
	Topic  string      `json:"topic,omitzero"`
	Tokens int         `json:"tokens"`
	Detail string      `json:"detail,omitzero"`
}

// longestTold is the most of a deed that is told as it happens. Less is kept.
const longestTold = 600

// Sentence says what was done, on one line.
func (d Deed) Sentence() string {
	what := string(d.Verb)
	switch d.Verb {
	case policy.Tell:
		return prose.Line(d.Detail, longestTold)
	case policy.Summarise:
		what = "Wrote the " + d.Topic + " summary"
	case policy.Checkpoint, policy.Handoff:
		what = "Saved a " + what
	case policy.Steer:
		what = "Told the host's summariser what to keep"
	case policy.Restore:
		what = "Restored the anchor"
	case policy.Welcome:
		what = "Gave the new session its state and rules"
	case policy.Recite:
		what = "Recited the critical rules"
	case policy.Route, policy.Advise:
		what = "Advised the model"
	case policy.Refuse:
		what = "Refused"
	case policy.Spill:
		what = "Moved a result to disk"
	case policy.Compact:
		what = "Asked the host to compact"
	case policy.Unpin:
		what = "Was asked to withdraw a line"
	case policy.Trim:
		what = "Trimmed the context in place of a summary"
	case policy.Supply:
		what = "Supplied the compaction"
	case policy.Pin:
		what = "Pinned a rule"
	case "rescue":
		what = "Rescued the session by " + d.Topic
	default:
	}
	if d.Detail != "" {
		what += ": " + d.Detail
	}
	return prose.Line(what, longestTold)
}

func (s *Session) did(verb policy.Verb, topic, detail string) {
	const kept, longest = 40, 160
	deed := Deed{At: s.engine.Now().UTC().Truncate(time.Second), Verb: verb, Topic: topic, Tokens: s.State.Tokens(), Detail: redact.Excerpt(detail, longestTold)}
	s.done = append(s.done, deed)
	deed.Detail = redact.Excerpt(detail, longest)
	s.record.Deeds = append(s.record.Deeds[max(0, len(s.record.Deeds)-kept+1):], deed)
}

// Deeds lists what ctxkeel did for the session lately, oldest first.
func (s *Session) Deeds() []Deed { return append([]Deed{}, s.record.Deeds...) }
