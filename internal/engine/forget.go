package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// Forgetting is a request to withdraw a pin, a note or a restored line.
type Forgetting struct {
	// Text is an entry's id, or some of its words.
	Text string
	// Author is who asks. An agent may withdraw only what an agent wrote.
	Author  string
	ByAgent bool
	At      time.Time
	// Work is that of the session in question, or nil.
	Work *work.Work
	// Record is where the withdrawal is kept for sessions to find. Folders is wherever the words may be an entry.
	Record  notes.Folder
	Folders []notes.Folder
}

// UnclearError reports text that means no line, or several. Nothing has been changed.
type UnclearError struct {
	Text string
	// Several says that all of Candidates match. Otherwise they are what might have been meant.
	Several    bool
	Candidates []string
}

func (e *UnclearError) Error() string {
	const most, longest = 8, 160
	text := fmt.Sprintf("nothing that is kept or restored holds %q", prose.Line(e.Text, longest))
	if e.Several {
		text = fmt.Sprintf("%d lines hold %q; give more of the one that you mean:", len(e.Candidates), prose.Line(e.Text, longest))
	} else if len(e.Candidates) > 0 {
		text += "; there are:"
	}
	for _, candidate := range e.Candidates[max(0, len(e.Candidates)-most):] {
		text += "\n- " + prose.Line(redact.Text(candidate), longest)
	}
	return text
}

// errNotAgents reports an agent's attempt to withdraw a person's words.
var errNotAgents = errors.New("only the user can withdraw their own words, by sending a message that starts with `unpin:`")

// Do withdraws the one line that is meant, and gives the record of that.
func (f Forgetting) Do(ctx context.Context) (notes.Entry, error) {
	var (
		known   []notes.Entry
		holders = map[string][]notes.Folder{}
	)
	for i, folder := range f.Folders {
		if slices.Contains(f.Folders[:i], folder) {
			continue
		}
		entries, err := folder.Entries()
		if err != nil {
			return notes.Entry{}, err
		}
		for _, entry := range entries {
			known, holders[work.Plain(entry.Text)] = append(known, entry), append(holders[work.Plain(entry.Text)], folder)
		}
	}
	if f.Work != nil {
		for _, item := range f.Work.Items {
			if item.Status == work.Live || item == f.Work.Goal {
				known = append(known, entryOf(item))
			}
		}
	}
	gone, err := f.pick(known)
	if err != nil {
		return notes.Entry{}, err
	}
	gone.Author, gone.ByAgent, gone.At = f.Author, f.ByAgent, f.At
	record, err := f.Record.Withdraw(ctx, gone)
	for _, folder := range holders[work.Plain(gone.Text)] {
		if err == nil && folder.DurablePath() != f.Record.DurablePath() {
			_, err = folder.Withdraw(ctx, gone)
		}
	}
	return record, err
}

func entryOf(item *work.Item) notes.Entry {
	entry := notes.Entry{Kind: notes.KindTask, Text: item.Text, ByAgent: item.Voice == work.Agent || item.Voice == work.Tool}
	switch item.Kind {
	case work.Instruction:
		entry.Kind = notes.KindRule
	case work.Decision:
		entry.Kind = notes.KindDecision
	default:
	}
	return entry
}

// pick prefers the very words to a part of them, and a person's line to the agent's repetition of it.
func (f Forgetting) pick(known []notes.Entry) (notes.Entry, error) {
	wanted := work.Plain(redact.Text(f.Text))
	var exact, persons, agents, rules []notes.Entry
	add := func(list *[]notes.Entry, entry notes.Entry) {
		if !slices.ContainsFunc(*list, func(other notes.Entry) bool { return work.Plain(other.Text) == work.Plain(entry.Text) }) {
			*list = append(*list, entry)
		}
	}
	for _, entry := range known {
		switch words := work.Plain(entry.Text); {
		case wanted != "" && (wanted == words || wanted == entry.ID):
			add(&exact, entry)
		case wanted != "" && strings.Contains(words, wanted) && entry.ByAgent:
			add(&agents, entry)
		case wanted != "" && strings.Contains(words, wanted):
			add(&persons, entry)
		case entry.Kind == notes.KindRule && !entry.ByAgent:
			add(&rules, entry)
		}
	}
	texts := func(entries []notes.Entry) (all []string) {
		for _, entry := range entries {
			all = append(all, entry.Text)
		}
		return all
	}
	for _, matches := range [][]notes.Entry{exact, persons, agents} {
		switch {
		case len(matches) > 1:
			return notes.Entry{}, &UnclearError{Text: f.Text, Several: true, Candidates: texts(matches)}
		case len(matches) == 0:
		case f.ByAgent && slices.ContainsFunc(known, func(entry notes.Entry) bool {
			return !entry.ByAgent && strings.Contains(work.Plain(entry.Text), work.Plain(matches[0].Text))
		}):
			return notes.Entry{}, errNotAgents
		default:
			return matches[0], nil
		}
	}
	return notes.Entry{}, &UnclearError{Text: f.Text, Candidates: texts(rules)}
}

// Forget withdraws a line on behalf of the session's owner.
func (s Scribe) Forget(ctx context.Context, text string, author event.Author) (notes.Entry, error) {
	if author.Guest {
		return notes.Entry{}, errors.New("only the owner can withdraw a line")
	}
	places := s.Places()
	forgetting := Forgetting{Text: text, Author: AuthorName(author), At: s.engine.Now(), Work: s.Material().Work(), Record: places.Pins[0], Folders: places.Pins}
	if !s.State.Facts.Group { // a group is never shown what other sessions noted
		forgetting.Folders = append(slices.Clone(places.Pins), places.Notes)
	}
	record, err := forgetting.Do(ctx)
	if err != nil {
		return record, err
	}
	return record, errors.Join(s.retire(ctx, record.Text), s.backUp())
}
