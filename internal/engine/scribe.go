package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// Scribe writes a session into the memory files.
type Scribe struct{ *Session }

// Scribe needs the session's ledger, and its lock for whatever it writes.
func (s *Session) Scribe() Scribe { return Scribe{s} }

// Summary is the outcome of a compression.
type Summary struct {
	Session string `json:"session"`
	Level   string `json:"level"`
	Cycle   int    `json:"cycle"`
	Path    string `json:"path"`
	// Written is false if this summary was there already, or is left to the user's command.
	Written bool `json:"written"`
}

// Compress writes the summary that is due now: its level's, or a manual one below warning.
func (s Scribe) Compress(ctx context.Context) (Summary, error) {
	name := "manual"
	if level := policy.Assess(s.Subject()).Level; level > policy.OK {
		name = level.String()
	}
	summary, err := s.summarise(ctx, name, false)
	if summary.Written {
		s.did(policy.Summarise, name, summary.Path)
	}
	return summary, err
}

// summarise appends what no summary covers yet to the daily file, once for each
// name in a cycle; a late one belongs to the cycle before. It saves the durable facts and the state too.
func (s Scribe) summarise(ctx context.Context, name string, late bool) (Summary, error) {
	material := s.material()
	summary := notes.Summary{At: s.engine.Now(), Tokens: s.State.Tokens(), Level: name, Session: s.Ref.ID, Cycle: s.State.Cycle()}
	if late {
		all := ledger.Span(s.Ledger.Entries)
		before := all[:max(0, all.LastIndex(event.Compaction), all.LastIndex(event.Reset))]
		if summary.Cycle--; before.LastIndex(event.Usage) >= 0 {
			summary.Tokens = before[before.LastIndex(event.Usage)].Tokens
		}
	}
	folder := place(s.Session, &summary)
	from := summary.From - 1
	span := s.Ledger.After(from)
	if s.reader.Unwritten != nil { // the next summary covers it, from the records
		span = span[:len(span)-1]
	}
	level := policy.Assess(s.Subject()).Level
	if name == policy.TopicCompaction || name == policy.TopicReset {
		level = policy.Lockdown
	}
	strategy := s.Project.Config.Strategy(name)
	switch strategy {
	case config.StrategySummary:
		summary.Body = brief.Summary(material, span, level.Depth())
	case config.StrategyFull:
		summary.Body = brief.Transcript(material, span)
	}

	// The facts go first: once the summary is written, no later one looks at this span.
	factsErr := s.keepFacts(ctx, material.Work().Facts(), from)
	out := Summary{Session: s.Ref.ID, Level: name, Cycle: summary.Cycle}
	var err error
	if command := s.Project.Config.SummaryCommand; len(command) > 0 && strategy == config.StrategySummary {
		if from < s.Ledger.Added {
			s.record.Covered = summary
			err = s.engine.Outbox.Put(outbox.Job{Prose: &outbox.Prose{Folder: folder, Summary: summary, Fallback: summary.Body, Conversation: brief.Transcript(material, span)}, Project: s.Project.Key()})
		}
	} else if out.Path, out.Written, err = folder.Summarise(ctx, summary); out.Written {
		s.record.Covered = summary
	}
	if err != nil {
		return out, err
	}
	return out, errors.Join(factsErr, s.guessState(ctx, material), s.backUp(), s.engine.Outbox.Put(outbox.Job{Index: &s.Ref}))
}

// AuthorName is how the durable state names a person.
func AuthorName(author event.Author) string {
	const longest = 60
	if author.Guest {
		return "member " + prose.Line(cmp.Or(author.Name, author.ID), longest)
	}
	return cmp.Or(prose.Line(author.Name, longest), "user")
}

func (s Scribe) origin() string {
	return s.Ref.Host + " " + prose.Line(cmp.Or(s.State.Facts.Channel, "session"), 40)
}

// Remember adds an entry to the durable state that this session may write.
func (s Scribe) Remember(ctx context.Context, entry notes.Entry) (added bool, err error) {
	entry.Origin, entry.Session, entry.At = s.origin(), s.Ref.ID, s.engine.Now()
	entries, err := s.Places().Pins[0].Remember(ctx, entry)
	return len(entries) > 0, errors.Join(err, s.backUp())
}

// SaveHandoff saves a handoff on purpose, so that a fresh session resumes from it.
func (s Scribe) SaveHandoff(ctx context.Context) (string, error) { return s.saveHandoff(ctx, false) }

func (s Scribe) saveHandoff(ctx context.Context, draft bool) (string, error) {
	material := s.Material()
	path, err := s.Places().Drafts.SaveHandoff(ctx, notes.Handoff{
		Session: s.Ref.ID, Text: brief.Handoff(material), Task: material.Work().Task(), Next: brief.NextStep(material), At: s.engine.Now(), Draft: draft,
	})
	if err != nil {
		return "", fmt.Errorf("save the handoff: %w", err)
	}
	return path, s.backUp()
}

// SaveCheckpoint saves a checkpoint among the context files.
func (s Scribe) SaveCheckpoint(ctx context.Context) (string, error) {
	return s.Places().Drafts.SaveCheckpoint(ctx, s.Ref.ID, brief.Checkpoint(s.Material()), s.engine.Now())
}

func (s Scribe) backUp() error {
	if s.Project.GitMode() == config.GitOff {
		return nil
	}
	return s.engine.Outbox.Put(outbox.Job{Backup: true, Project: s.Project.Key()})
}

// keepFacts adds the facts that arose after the ledger's entry from, and retires those that have been taken back since.
func (s Scribe) keepFacts(ctx context.Context, facts []work.Fact, from int) error {
	var (
		entries []notes.Entry
		gone    []string
	)
	for _, fact := range facts {
		item := fact.Item
		entry := notes.Entry{
			Kind: fact.Kind, Text: fact.Text, Origin: s.origin(), Session: s.Ref.ID, At: cmp.Or(item.At, s.engine.Now()),
			Author: AuthorName(event.Author{Name: item.Name, Guest: item.Voice == work.Member}),
		}
		if item.Voice == work.Agent {
			entry.Author, entry.ByAgent = "agent", true
		}
		if item.Status == work.Withdrawn || item.Status == work.Replaced {
			gone = append(gone, fact.Text)
		} else if item.Seq > from {
			entries = append(entries, entry)
		}
	}
	_, err := s.Places().Notes.Remember(ctx, entries...)
	return errors.Join(err, s.retire(ctx, gone...))
}

// retire ends the durable entries that this session's summaries drew from these words.
func (s Scribe) retire(ctx context.Context, texts ...string) error {
	if len(texts) == 0 {
		return nil
	}
	folder := s.Places().Notes
	entries, err := folder.Entries()
	for _, entry := range entries {
		if entry.Session == s.Ref.ID && !entry.Pinned && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(work.Plain(entry.Text), work.Plain(text)) }) {
			entry.Author, entry.At = project.Keeper, s.engine.Now()
			_, retireErr := folder.Withdraw(ctx, entry)
			err = errors.Join(err, retireErr)
		}
	}
	return err
}

// Discover gives the session's work as a state, whatever has been saved.
func (s Scribe) Discover() notes.State {
	material := s.material()
	material.Saved = nil
	return s.stateOf(brief.Discover(material))
}

func (s Scribe) stateOf(found brief.State) notes.State {
	return notes.State{Project: found.Project, Task: found.Task, Status: found.Status, LastAction: found.LastAction, NextSteps: found.Next, Session: s.Ref.ID}
}

func (s Scribe) guessState(ctx context.Context, material *brief.Material) error {
	guess := s.stateOf(brief.Discover(material))
	if guess.Task == "" || s.State.Facts.Role != "" {
		return nil
	}
	_, err := s.Places().Drafts.GuessState(ctx, guess, s.engine.Now())
	return err
}

// OwnFields gives the session's own task as the fields of a state, for when the file holds another's.
func (s Scribe) OwnFields() []notes.Field {
	own := s.stateOf(brief.Discover(s.material()))
	return []notes.Field{
		{Key: "project", Value: own.Project}, {Key: "task", Value: cmp.Or(own.Task, "None stated")}, {Key: "status", Value: own.Status},
		{Key: "last_action", Value: own.LastAction}, {Key: "next_steps", Value: append([]string{}, own.NextSteps...)},
	}
}

// WriteState saves the state on purpose. The session keeps a copy, since another may write the same file.
func (s Scribe) WriteState(ctx context.Context, fields []notes.Field) (*notes.State, error) {
	folder := s.Places().State
	if old, err := folder.ReadState(); err == nil && old.Session != "" && !s.Owns(old) {
		given := fields
		fields = append(slices.DeleteFunc(s.OwnFields()[1:], func(own notes.Field) bool {
			return slices.ContainsFunc(given, func(field notes.Field) bool { return field.Key == own.Key })
		}), given...)
	}
	state, err := folder.WriteState(ctx, fields, s.Ref.ID, s.engine.Now())
	if err == nil {
		s.record.Saved = briefState(state)
	}
	return state, err
}
