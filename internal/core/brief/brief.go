// Package brief renders the work as the texts that carry it over, from the anchor to a handoff.
//
// It judges nothing: package work says what is live, and how much it is needed. Every
// quote is put on one line, so that nothing in it can pass for a heading of ours.
package brief

import (
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// Mark opens everything that ctxkeel says to a model.
const Mark = "[ctxkeel] "

// Material is what a brief is written from. It must not change once one has been.
type Material struct {
	Ledger *ledger.Ledger
	// Project is the project's name, and Dir the folder that paths are shown relative to.
	Project, Dir string
	// Origin names the host and session, for a reader who is in neither. Channel names its chat, if it has one.
	Origin, Channel string
	// Chat says that the session is a running conversation, with topics in place of one task.
	Chat bool
	// Span, if set, is the part of the ledger to go by, in place of all since the latest reset.
	Span ledger.Span
	// Saved is the state that was written on purpose for this session, if any.
	Saved *State
	// Notes is a state file that holds somebody's free-form notes.
	Notes string
	// Pins are the pinned rules. Rules are the critical ones of the rules files, and
	// Dropped those of files that the host does not load again after a compaction.
	Pins, Rules, Dropped []Rule
	// Forgotten is what the user has withdrawn.
	Forgotten []work.Quote
	// Memory is the folder that holds the summaries, if the reader may know it.
	Memory string

	work *work.Work
}

// Rule is a quoted rule, and where it is from.
type Rule = work.Quote

func (m *Material) span() ledger.Span {
	if m.Span != nil {
		return m.Span
	}
	return m.Ledger.Conversation()
}

// Work folds the material, once.
func (m *Material) Work() *work.Work {
	if m.work == nil {
		m.work = m.fold(m.span())
	}
	return m.work
}

func (m *Material) fold(span ledger.Span) *work.Work {
	given := work.Given{Dir: m.Dir, Chat: m.Chat, Pins: m.Pins, Forgotten: m.Forgotten}
	if s := m.Saved; s != nil {
		given.Saved = &work.Saved{Task: s.Task, Next: s.Next, Done: s.Done(), At: s.At}
	}
	return work.Fold(span, given)
}

func (m *Material) describe(call *ledger.Entry) string { return work.Describe(call, m.Dir) }

func (m *Material) relative(file string) string { return work.Relative(file, m.Dir) }
