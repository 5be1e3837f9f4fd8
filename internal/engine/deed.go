package engine

import (
	"cmp"
	"strings"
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
	if d.Verb == policy.Tell {
		return prose.Line(d.Detail, longestTold)
	}
	wordings := map[policy.Verb]string{
		policy.Summarise:  "Wrote the {topic} summary",
		policy.Checkpoint: "Saved a checkpoint",
		policy.Handoff:    "Saved a handoff",
		policy.Steer:      "Told the host's summariser what to keep",
		policy.Restore:    "Restored the anchor",
		policy.Welcome:    "Gave the new session its state and rules",
		policy.Recite:     "Recited the critical rules",
		policy.Route:      "Advised the model",
		policy.Advise:     "Advised the model",
		policy.Refuse:     "Refused",
		policy.Spill:      "Moved a result to disk",
		policy.Compact:    "Asked the host to compact",
		policy.Unpin:      "Was asked to withdraw a line",
		policy.Trim:       "Trimmed the context in place of a summary",
		policy.Supply:     "Supplied the compaction",
		policy.Pin:        "Pinned a rule",
		"rescue":          "Rescued the session by {topic}",
	}
	what := cmp.Or(strings.Replace(wordings[d.Verb], "{topic}", d.Topic, 1), string(d.Verb))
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
