package monitor

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/drift"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// snapshotVersion rises with any change to what a fold or an adapter keeps. An older snapshot is read again.
const snapshotVersion = 2

// snapshot is a session as far as it has been read. It is a cache.
type snapshot struct {
	Cursor host.Cursor   `json:"cursor"`
	Stamp  string        `json:"stamp,omitzero"`
	State  session.State `json:"state"`
	Drift  drift.Tracker `json:"drift"`
	// Recent is the size of the latest requests, oldest first.
	Recent []int `json:"recent,omitzero"`
	// RulesStamp names the rules files and pins that Drift has adopted.
	RulesStamp string `json:"rules,omitzero"`
	// Ledgered says that the ledger is being kept. A listing does without.
	Ledgered bool         `json:"ledgered,omitzero"`
	Ledger   store.Extent `json:"ledger,omitzero"`
	Seen     store.Extent `json:"seen,omitzero"`

	Tally policy.Tally `json:"tally,omitzero"`
	// Unwritten is the prompt that a hook saw and the records do not show yet.
	Unwritten *unwritten `json:"unwritten,omitzero"`
}

type unwritten struct {
	Text   string         `json:"text"`
	Author session.Author `json:"author,omitzero"`
}

func (u *unwritten) event() *session.Event {
	return &session.Event{Kind: session.Prompt, Text: u.Text, Author: u.Author}
}

// cache is a session's files in the cache.
type cache struct {
	document     store.Document
	ledger, seen store.Journal
}

func (m *Monitor) cachePath(ref host.Ref) string {
	return m.Store.InCache("sessions", store.Key(ref.Host, ref.ID, ref.Path))
}

func (s *Session) loadSnapshot(ledgered bool) {
	path := s.m.cachePath(s.Ref)
	s.cache = cache{
		document: store.Document{Path: path + ".json", Version: snapshotVersion},
		ledger:   store.Journal{Path: path + ".ledger", Extent: &s.snapshot.Ledger},
		seen:     store.Journal{Path: path + ".seen", Extent: &s.snapshot.Seen},
	}
	if s.cache.document.Load(&s.snapshot) != nil {
		s.snapshot = snapshot{Ledgered: ledgered}
	}
	if ledgered && !s.snapshot.Ledgered {
		s.restart(true)
	}
}

// restart forgets what was read, but not what hooks have said.
func (s *Session) restart(ledgered bool) {
	s.snapshot = snapshot{Ledgered: ledgered, Tally: s.snapshot.Tally, Unwritten: s.snapshot.Unwritten}
	s.cache.ledger.Unwritten, s.cache.seen.Unwritten = nil, nil
}

// sync folds in what is new. When ctx ends it keeps what it has read.
func (s *Session) sync(ctx context.Context) error {
	if s.Ref.Stamp != "" && s.Ref.Stamp == s.snapshot.Stamp {
		return nil
	}
	err := s.read(ctx)
	if errors.Is(err, host.ErrRewritten) {
		s.restart(s.snapshot.Ledgered)
		err = s.read(ctx)
	}
	if s.snapshot.Stamp = ""; err == nil {
		s.snapshot.Stamp = s.Ref.Stamp
	}
	return err
}

func (s *Session) read(ctx context.Context) error {
	var seenErr error
	cursor := &s.snapshot.Cursor
	cursor.Seen = host.Seen{Load: func() []byte {
		var seen string
		seen, seenErr = s.cache.seen.Read()
		return []byte(seen)
	}}
	err := s.Adapter.Read(ctx, s.Ref, cursor, s.fold)
	s.cache.seen.Unwritten = append(s.cache.seen.Unwritten, cursor.Seen.Added...)
	if cursor.Seen = (host.Seen{}); seenErr != nil {
		return host.ErrRewritten
	}
	return err
}

func (s *Session) fold(ev *session.Event) {
	snap := &s.snapshot
	requests := snap.State.Requests
	load := snap.State.Apply(ev, &s.Info.Traits)
	if snap.State.Requests > requests {
		const kept = 31
		snap.Recent = append(snap.Recent[max(0, len(snap.Recent)-kept+1):], ev.Input)
	}
	switch ev.Kind {
	case session.Prompt, session.Reset:
		snap.Unwritten = nil
	case session.Compaction:
		if snap.Ledgered && snap.State.Total.Prompts > 0 {
			s.noteOrigin(ev.ID)
		}
	case session.Described:
		if ev.Facts.Dir != "" || ev.Facts.Workspace != "" || ev.Facts.Group {
			s.settle()
			s.adoptRules()
		}
	default:
	}
	snap.Tally.Settle(ev)
	snap.Drift.Observe(ev, snap.State.Facts.Dir)
	if !snap.Ledgered {
		return
	}
	if entry, ok := Entry(&snap.State, ev, load); ok {
		const flushAt = 1 << 20
		if s.cache.ledger.Unwritten = entry.Append(s.cache.ledger.Unwritten); len(s.cache.ledger.Unwritten) > flushAt && s.locked {
			s.locked = s.cache.ledger.Flush() == nil // with a full disk, carry on in memory
		}
	}
}

// Entry is the ledger's record of an event, with the files that a shell command plainly writes.
func Entry(state *session.State, ev *session.Event, load session.Load) (session.Entry, bool) {
	entry, ok := state.NewEntry(ev, load)
	if ev.Kind == session.Call && ev.Tool.Command != "" {
		for _, path := range drift.Writes(ev.Tool.Command) {
			if inside, err := filepath.Rel(state.Facts.Dir, path); err == nil && filepath.IsAbs(path) {
				path = inside
			}
			if filepath.IsLocal(path) { // the rest is scratch files, more often than not
				entry.Edited = append(entry.Edited, session.Excerpt(filepath.Join(state.Facts.Dir, path), 1<<10))
			}
		}
	}
	return entry, ok
}

// loadLedger fills in s.Ledger, reading the session again if the cache is damaged.
func (s *Session) loadLedger(ctx context.Context) error {
	if s.Ledger != nil {
		return nil
	}
	decode := func() (err error) {
		stored, err := s.cache.ledger.Read()
		if err == nil && s.outlined {
			s.Ledger, err = session.DecodeOutline(stored)
		} else if err == nil {
			s.Ledger, err = session.DecodeLedger(stored)
		}
		return err
	}
	if decode() != nil {
		// Folding passes through the session's early states, and takes old prompts for the one that is awaited.
		state, project, tally, prompt := s.State, s.Project, s.snapshot.Tally, s.snapshot.Unwritten
		s.restart(true)
		s.snapshot.Tally = policy.Tally{}
		err := s.sync(ctx)
		s.State, s.Project, s.snapshot.Tally, s.snapshot.Unwritten = state, project, tally, prompt
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := decode(); err != nil {
			return err
		}
	}
	for i := range s.Ledger.Entries {
		if e := &s.Ledger.Entries[i]; e.Kind == session.Reset && slices.Contains(s.record.Rescued, e.Cycle) {
			e.Kind = session.Compaction
		}
	}
	entries := session.Span(s.Ledger.Entries)
	if last := entries.LastIndex(session.Prompt); last >= 0 && s.snapshot.Unwritten != nil && entries[last].Text == s.snapshot.Unwritten.Text {
		s.snapshot.Unwritten = nil // the host had stored it before it called the hook
	}
	if prompt := s.snapshot.Unwritten; prompt != nil {
		s.Ledger.Entries = append(s.Ledger.Entries, session.Entry{
			Kind: session.Prompt, Text: prompt.Text, Author: prompt.Author, Seq: s.Ledger.Added + 1, Cycle: s.snapshot.State.Cycle(),
		})
	}
	return nil
}

func (s *Session) saveSnapshot() error {
	if !s.locked {
		return nil
	}
	if err := errors.Join(s.cache.ledger.Flush(), s.cache.seen.Flush()); err != nil {
		return err
	}
	return s.cache.document.Save(&s.snapshot)
}
