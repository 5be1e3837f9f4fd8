package engine

import (
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// material is what a brief needs that says nothing of rules.
func (s *Session) material() *brief.Material {
	facts := s.State.Facts
	m := &brief.Material{
		Ledger: s.Ledger, Project: s.Project.Name, Dir: s.dir(), Chat: facts.Group || facts.Workspace != "", Channel: redact.Text(facts.Title), Saved: s.record.Saved, Forgotten: s.Places().Forgotten(),
		Origin: s.Info.Title + " session " + prose.Line(s.Ref.Name(), 100),
	}
	if facts.Workspace != "" { // a chat goes on across its resets
		m.Span = s.Ledger.Entries
	}
	return m
}

// Material adds the state, the pins and the rules, read from disk now. The ledger must be loaded.
func (s *Session) Material() *brief.Material {
	m, places := s.material(), s.Places()
	m.Ledger = withAncestry(s.engine.Store, s.Ref.Host, s.Ledger)
	m.Pins = places.Pinned()
	if !s.State.Facts.Group {
		m.Memory = s.Project.Shown(filepath.Join(places.Notes.Root, places.Notes.Sub, "memory"))
	}
	m.Saved, m.Notes = savedFor(s)
	files, _ := s.RulesFiles()
	files = withoutStock(s.Adapter, files)
	dropped := slices.DeleteFunc(slices.Clone(files), func(f written.File) bool { return !f.Dropped })
	m.Rules = s.Project.Quoted(written.Critical(slices.DeleteFunc(files, func(f written.File) bool { return f.Dropped })))
	m.Dropped = s.Project.Quoted(written.Critical(dropped))
	return m
}

// Work gives where the session stands. The ledger must be loaded.
func (s *Session) Work() *work.Work {
	m := s.material()
	m.Pins = s.Places().Pinned()
	m.Saved, _ = savedFor(s)
	return m.Work()
}
