package engine

import (
	"encoding/json"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/project/rulebook"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// RulesFiles reads the rules files that the session's host loads. One that cannot be read is left out.
func (s *Session) RulesFiles() ([]written.File, error) {
	var touched []string
	if s.Ledger != nil {
		touched = s.Ledger.Conversation().Touched()
	}
	return rulebook.Load(s.Project.RulesQuery(s.Adapter, s.dir(), touched))
}

// adoptRules gives the drift tracker the pinned rules and those of the rules files, if they have changed.
func (s *Session) adoptRules() {
	places, query := s.Places(), s.Project.RulesQuery(s.Adapter, s.dir(), nil)
	files := rulebook.Stamp(query)
	stamps := []string{"rules", files}
	for _, folder := range places.Pins {
		stamps = append(stamps, storage.Touched(folder.DurablePath()).String())
	}
	if stamp := storage.Key(stamps...); stamp != s.reader.RulesStamp {
		s.reader.RulesStamp = stamp
		s.reader.Drift.Adopt(checkable(s.Project, places, query, files), places.Forgotten()...)
	}
}

func checkable(p *project.Project, places project.Places, query rulebook.Query, stamp string) []drift.Rule {
	rules := p.Checkable(query, stamp)
	for _, pin := range places.Pinned() {
		rules = append(rules, drift.Compile(pin.Text, pin.Origin)...)
	}
	return rules
}

// breach checks a call against the rules. A sub-agent is bound by its parent's.
func breach(s *Session, tool *event.Tool) *drift.Finding {
	bound := s.reader
	if facts := s.State.Facts; facts.Role == event.RoleSubagent {
		if parent, ok := Recorded(s.engine.Store, s.Ref.Host, facts.Parent); ok {
			bound = loadReader(s.engine.Store, parent, false)
		}
	}
	tracker := &bound.Drift
	if prompt := bound.Unwritten; prompt != nil {
		tracker = cloneTracker(tracker)
		tracker.Observe(prompt.event(), s.State.Facts.Dir)
	}
	if finding, breaks := tracker.Check(*tool, s.State.Facts.Dir); breaks {
		return &finding
	}
	return nil
}

func cloneTracker(tracker *drift.Tracker) *drift.Tracker {
	var clone drift.Tracker
	if stored, err := json.Marshal(tracker); err == nil {
		_ = json.Unmarshal(stored, &clone)
	}
	return &clone
}
