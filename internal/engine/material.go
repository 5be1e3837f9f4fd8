package engine

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// material is what the session itself supplies to a brief.
func (s *Session) material() *brief.Material {
	return &brief.Material{
		Ledger: s.Ledger, Project: s.Project.Name, Dir: s.dir(), Saved: s.record.Saved,
		Origin: s.Info.Title + " session " + prose.Line(s.Ref.Name(), 100),
	}
}

// Material adds the state, the pins and the rules, read from disk now. The ledger must be loaded.
func (s *Session) Material() *brief.Material {
	m, places := s.material(), s.Places()
	m.Ledger = withAncestry(s.engine.Store, s.Ref.Host, s.Ledger)
	m.Pins = places.Pinned()
	if !s.State.Facts.Group {
		m.Memory = s.Project.Shown(filepath.Join(places.Notes.Root, places.Notes.Sub, "memory"))
	}
	switch state, err := places.State.ReadState(); {
	case err != nil || state.Guessed:
	case state.Notes:
		m.Notes = redact.Text(state.Body)
	case state.Empty():
		m.Saved = nil
	case state.Session == "" || state.Session == s.Ref.ID || state.Session == s.Ref.Key:
		m.Saved = briefState(state)
	}
	// A session that was only told to carry on has no task but the one that it resumed.
	const carryOn = 32
	if m.Saved == nil && len(brief.Discover(m).Task) < carryOn {
		m.Saved = s.record.Resumed
	}

	files, _ := s.RulesFiles()
	dropped := slices.DeleteFunc(slices.Clone(files), func(f written.File) bool { return !f.Dropped })
	m.Rules = s.Project.Quoted(written.Critical(slices.DeleteFunc(files, func(f written.File) bool { return f.Dropped })))
	m.Dropped = s.Project.Quoted(written.Critical(dropped))
	return m
}

// briefState redacts, because people write this file too.
func briefState(state *notes.State) *brief.State {
	out := &brief.State{
		Project: redact.Text(state.Project), Task: redact.Text(state.Task),
		Status: redact.Text(state.Status), LastAction: redact.Text(state.LastAction),
	}
	for _, step := range state.NextSteps {
		out.Next = append(out.Next, redact.Text(step))
	}
	return out
}

// resumeWithin is how long saved work is offered to a fresh session.
const resumeWithin = 24 * time.Hour

// welcome gives a fresh session the newer of the state and the handoff that were saved on purpose, and the pins.
func (s Scribe) welcome() string {
	var (
		places      = s.Places()
		resume      *brief.State
		saved       time.Time
		handoffPath string
	)
	if state, err := places.State.ReadState(); err == nil && !state.Guessed && !state.Notes && !state.Empty() {
		saved = state.Updated
		if state.Status != "done" && (saved.IsZero() || s.engine.Now().Sub(saved).Abs() <= resumeWithin) {
			resume = briefState(state)
		}
	}
	if handoff, path, err := places.Drafts.LatestHandoff(""); err == nil && !handoff.At.Before(saved) && s.engine.Now().Sub(handoff.At).Abs() <= resumeWithin {
		resume = &brief.State{Project: s.Project.Name, Task: redact.Text(handoff.Task), Status: "in-progress", Next: []string{redact.Text(handoff.Next)}}
		handoffPath = path
	}
	s.record.Resumed, s.record.Saved = resume, nil
	return brief.Welcome(resume, handoffPath, places.Pinned())
}
