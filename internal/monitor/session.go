package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// Session is one session, read up to now.
type Session struct {
	Ref     host.Ref
	Adapter host.Adapter
	Info    host.Info
	// State is the fold of its records, with what its hooks have added.
	State   *session.State
	Project *Project
	// Ledger is nil on the hot path until a brief needs it.
	Ledger *session.Ledger

	m          *Monitor
	locked     bool
	unlock     func()
	lockErr    error
	snapshot   snapshot
	cache      cache
	record     record
	recordFile store.Document
	recordErr  error
	// done is the deeds since the session was opened.
	done []Deed
	// outlined says that Ledger is to leave out the detail of earlier cycles.
	outlined bool
	// lostPin says that this hook could not save a pin, which the person must hear even if nothing else is said.
	lostPin bool
}

// open locks a session and loads what is known of it. A session that cannot be
// locked in time, or on a read-only disk, can still be read; nothing is then saved.
func (m *Monitor) open(ctx context.Context, ref host.Ref, patience time.Duration, ledgered bool) (*Session, error) {
	adapter, err := m.Host(ref.Host)
	if err != nil {
		return nil, err
	}
	s := &Session{Ref: ref, Adapter: adapter, Info: adapter.Info(), m: m}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.unlock, s.lockErr = m.Store.Lock(ctx, store.Key(ref.Host, ref.ID))
	s.locked = s.lockErr == nil
	s.loadRecord()
	s.loadSnapshot(ledgered)
	return s, nil
}

func (s *Session) close() {
	if s.unlock != nil {
		s.unlock()
	}
	s.locked, s.unlock = false, nil
}

// settle works out State and Project from the snapshot and the record.
func (s *Session) settle() {
	s.State = s.snapshot.State.Clone()
	state, stated := s.State, s.record.current(s.State.Facts)
	state.Apply(&session.Event{Kind: session.Described, Facts: stated}, &s.Info.Traits)
	// The reply before the compaction may still be on its way to the records, but not two more.
	const inFlight = 2
	if next := s.record.Ahead; next != nil && state.Cycle() < next.Cycle && state.Requests <= next.Requests+inFlight {
		state.Apply(&session.Event{Kind: session.Compaction}, &s.Info.Traits)
		state.Total.Compactions += next.Cycle - state.Cycle()
	} else {
		s.record.Ahead = nil
	}
	state.Live.Compacted = state.Live.Compacted || slices.Contains(s.record.Rescued, state.Cycle())
	state.Live.Bytes = max(0, state.Live.Bytes+s.record.ExtraBytes)
	state.Learned.Bytes = cmp.Or(s.record.ByteLimit, state.Learned.Bytes)
	s.Project = s.m.project(s.dir(), state.Facts.Workspace != "")
}

func (s *Session) dir() string { return cmp.Or(s.State.Facts.Workspace, s.State.Facts.Dir) }

// Subject is the session as policy sees it.
func (s *Session) Subject() *policy.Subject {
	facts, settings := s.State.Facts, s.Project.Config
	route := settings.Route(s.Ref.Host, facts.Model)
	return &policy.Subject{
		State: s.State, Traits: &s.Info.Traits, Settings: &settings.Settings, Profile: settings.Profile(facts.Channel),
		Known:    session.Overrides{Window: route.Window, Limits: route.Limits, Remembered: s.remembered()},
		Findings: s.snapshot.Drift.Findings(),
	}
}

// readerPatience is how long a report waits for a hook, before it reads without the cache's help.
const readerPatience = 3 * time.Second

// look reads a session for a report, writing nothing but the cache.
func (m *Monitor) look(ctx context.Context, ref host.Ref, ledgered bool) (*Session, error) {
	s, err := m.open(ctx, ref, readerPatience, ledgered)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s, s.catchUp(ctx, ledgered)
}

func (s *Session) catchUp(ctx context.Context, ledgered bool) error {
	err := s.sync(ctx)
	if errors.Is(err, fs.ErrNotExist) && s.Ref.Stamp == "" && s.snapshot.Cursor.Offset == 0 {
		err = nil // known from a hook, and not stored by its host yet
	}
	if s.settle(); err == nil && ledgered {
		err = s.loadLedger(ctx)
	}
	_ = s.saveSnapshot() // without a cache the next report is slower, no more
	if err != nil {
		return fmt.Errorf("read %s session %s: %w", s.Info.Title, Name(s.Ref), err)
	}
	return nil
}

// View reads a session with its ledger. It writes nothing but the cache.
func (m *Monitor) View(ctx context.Context, ref host.Ref) (*Session, error) {
	return m.look(ctx, ref, true)
}

// Edit runs change on a session with its ledger, under its lock, and saves what that did.
func (m *Monitor) Edit(ctx context.Context, ref host.Ref, change func(*Session) error) error {
	return m.edit(ctx, ref, true, change)
}

func (m *Monitor) edit(ctx context.Context, ref host.Ref, withLedger bool, change func(*Session) error) error {
	const patience = 30 * time.Second
	s, err := m.open(ctx, ref, patience, true)
	if err != nil {
		return err
	}
	defer s.close()
	if s.lockErr != nil {
		return fmt.Errorf("lock the session: %w", s.lockErr)
	}
	if err := s.catchUp(ctx, withLedger); err != nil {
		return err
	}
	return errors.Join(change(s), s.saveRecord())
}

// finishReading reads what was too much for a hook, in turns that are short enough for hooks to wait for.
func (m *Monitor) finishReading(ctx context.Context, ref host.Ref) error {
	const pause = 10 * time.Millisecond // in which a waiting hook takes the lock
	for turn := lockBudget / 2; ctx.Err() == nil; time.Sleep(pause) {
		s, err := m.open(ctx, ref, readerPatience, true)
		if err != nil || !s.locked {
			return err
		}
		before := s.snapshot.Cursor.Offset
		reading, stop := context.WithTimeout(ctx, turn)
		err = s.sync(reading)
		stop()
		saveErr := s.saveSnapshot()
		stored := s.locked
		if s.close(); saveErr != nil || !stored || !errors.Is(err, context.DeadlineExceeded) {
			return cmp.Or(saveErr, err)
		}
		if s.snapshot.Cursor.Offset == before { // one record takes longer than a turn
			turn *= 2
		}
	}
	return nil
}
