package monitor

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

const recordVersion = 1

// record is what a session's own records cannot tell: what its hooks said, and what was done for it.
type record struct {
	Ref host.Ref `json:"ref"`
	// Facts is what hooks stated, when the records stated Under.
	Facts session.Facts `json:"facts,omitzero"`
	Under session.Facts `json:"under,omitzero"`
	// ExtraBytes is what the host's exact request size adds to our estimate; ByteLimit is what its refusal taught.
	ExtraBytes int `json:"extra_bytes,omitzero"`
	ByteLimit  int `json:"byte_limit,omitzero"`

	Memo policy.Memo `json:"memo,omitzero"`
	// Compacting is the cycle that a compaction in progress will start. Ahead is one that has finished, unseen in the records.
	Compacting int    `json:"compacting,omitzero"`
	Ahead      *ahead `json:"ahead,omitzero"`
	// Owed says that a compaction ended while the session was still being read.
	Owed bool `json:"owed,omitzero"`
	// AuditDue says that the anchor was given before the records showed the compaction's summary.
	AuditDue bool `json:"audit_due,omitzero"`
	// Rescued lists the cycles that a rescue began by resetting the session. Their work goes on, as after a compaction.
	Rescued []int `json:"rescued,omitzero"`
	// Unsaved is the level whose summary could not be written. It is tried again between turns.
	Unsaved string `json:"unsaved,omitzero"`
	// Summarised is the last ledger entry that a summary covers.
	Summarised int `json:"summarised,omitzero"`
	// Saved is the state that this session last wrote on purpose; Resumed is the one that it started from.
	Saved   *brief.State `json:"saved,omitzero"`
	Resumed *brief.State `json:"resumed,omitzero"`
	// Willow is the sentinel's word that was last passed on.
	Willow string `json:"willow,omitzero"`
	// Scheduled is when a scheduled watch last checked the session.
	Scheduled time.Time `json:"scheduled,omitzero"`

	// ForModel and ForPerson wait for a hook that can deliver them. InForce is repeated to a host that forgets.
	ForModel  messages `json:"for_model,omitzero"`
	ForPerson messages `json:"for_person,omitzero"`
	InForce   messages `json:"in_force,omitzero"`

	Deeds []Deed `json:"deeds,omitzero"`
	// Guarded counts the spills and refusals.
	Guarded int `json:"guarded,omitzero"`
}

type ahead struct {
	Cycle    int `json:"cycle"`
	Requests int `json:"requests"`
}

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
		return brief.Line(d.Detail, longestTold)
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
	case policy.Pin:
		what = "Pinned a rule"
	case "rescue":
		what = "Rescued the session by " + d.Topic
	default:
	}
	if d.Detail != "" {
		what += ": " + d.Detail
	}
	return brief.Line(what, longestTold)
}

type message struct {
	Topic string `json:"topic"`
	Text  string `json:"text"`
}

type messages []message

// put adds a message in place of any on its topic.
func (list *messages) put(topic, text string) {
	if text != "" {
		list.drop(topic)
		*list = append(*list, message{topic, text})
	}
}

func (list *messages) drop(topic string) {
	*list = slices.DeleteFunc(*list, func(m message) bool { return m.Topic == topic })
}

func (list messages) texts() []string {
	texts := make([]string, len(list))
	for i, m := range list {
		texts[i] = m.Text
	}
	return texts
}

func (m *Monitor) recordOf(hostName, id string) store.Document {
	return store.Document{Path: m.Store.InData("sessions", store.Key(hostName, id)+".json"), Version: recordVersion}
}

// loadRecord starts afresh from a damaged record. The daily files still keep a summary from being written twice.
func (s *Session) loadRecord() {
	s.recordFile = s.m.recordOf(s.Ref.Host, s.Ref.ID)
	if err := s.recordFile.Load(&s.record); err != nil {
		if s.record = (record{}); !errors.Is(err, fs.ErrNotExist) {
			s.recordErr = err
		}
	}
}

func (s *Session) saveRecord() error {
	if errors.Is(s.recordErr, store.ErrNewer) {
		return s.recordErr
	}
	if !s.locked {
		return errors.New("the session could not be locked or saved")
	}
	s.record.Ref = s.Ref
	return s.recordFile.Save(&s.record)
}

func (s *Session) did(verb policy.Verb, topic, detail string) {
	const kept, longest = 40, 160
	deed := Deed{At: s.m.Now().UTC().Truncate(time.Second), Verb: verb, Topic: topic, Tokens: s.State.Tokens(), Detail: session.Excerpt(detail, longestTold)}
	s.done = append(s.done, deed)
	deed.Detail = session.Excerpt(detail, longest)
	s.record.Deeds = append(s.record.Deeds[max(0, len(s.record.Deeds)-kept+1):], deed)
}

// Deeds lists what ctxkeel did for the session lately, oldest first.
func (s *Session) Deeds() []Deed { return append([]Deed{}, s.record.Deeds...) }

// hear keeps what a hook says about the session.
func (r *record) hear(signal *session.Signal, recorded session.Facts) {
	stated := signal.Facts
	if r.Facts = r.current(recorded); stated.Model != "" && stated.Model != r.Facts.Model {
		r.Facts.Size = 0
	}
	if signal.Moment == session.Started { // the host has read its settings again
		r.Facts.Window, r.Facts.CompactsAt = 0, 0
	}
	stated.Dir = cmp.Or(r.Facts.Dir, stated.Dir)
	r.Facts, r.Under = r.Facts.With(stated), session.Facts{Model: recorded.Model, Channel: recorded.Channel}
}

// current is what hooks stated, less what the records have since overtaken.
func (r *record) current(recorded session.Facts) session.Facts {
	facts := r.Facts
	if r.Under.Model != "" && recorded.Model != r.Under.Model && recorded.Model != facts.Model {
		facts.Model, facts.Size = "", 0
	}
	if r.Under.Channel != "" && recorded.Channel != r.Under.Channel {
		facts.Channel, facts.Chat = "", ""
	}
	if recorded.Dir != "" {
		facts.Dir = ""
	}
	return facts
}

// route is what refusals have shown about one way to a model.
type route struct {
	Name   string         `json:"name"`
	Limits session.Limits `json:"limits"`
	At     time.Time      `json:"at"`
}

// routeLife is how long a lesson holds. Providers raise their limits, and nothing would tell us.
const routeLife = 30 * 24 * time.Hour

func (s *Session) routeFile() (store.Document, string) {
	facts := s.State.Facts
	return store.Document{Path: s.m.Store.InData("routes", store.Key(s.Ref.Host, facts.Provider, facts.Model)+".json"), Version: 1},
		s.Ref.Host + " " + facts.Provider + "/" + facts.Model
}

func (s *Session) remembered() session.Limits {
	var known route
	if file, _ := s.routeFile(); file.Load(&known) != nil || s.m.Now().Sub(known.At).Abs() > routeLife {
		return session.Limits{}
	}
	return known.Limits
}

// teachRoute passes what a refusal has just shown on to other sessions.
func (s *Session) teachRoute() error {
	if s.State.Refusal == nil {
		return nil
	}
	known := s.remembered()
	if learned := known.With(s.State.Learned); learned != known {
		file, name := s.routeFile()
		return file.Save(route{Name: name, Limits: learned, At: s.m.Now()})
	}
	return nil
}
