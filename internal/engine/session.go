package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Session is one session, read up to now.
type Session struct {
	Ref     host.Ref
	Adapter host.Adapter
	Info    host.Info
	// State is the fold of its records, with what its hooks have added.
	State   *gauge.State
	Project *project.Project
	// Ledger is nil on the hot path until a brief needs it.
	Ledger *ledger.Ledger

	engine  *Engine
	reader  *reader
	record  *record
	unlock  func()
	lockErr error
	// done is the deeds since the session was opened.
	done []Deed
	// outlined says that Ledger is to leave out the detail of earlier cycles.
	outlined bool
}

// open locks a session and loads what is known of it. A session that cannot be
// locked in time, or on a read-only disk, can still be read; nothing is then saved.
func (e *Engine) open(ctx context.Context, ref host.Ref, patience time.Duration, ledgered bool) (*Session, error) {
	adapter, err := e.Hosts.Named(ref.Host)
	if err != nil {
		return nil, err
	}
	s := &Session{Ref: ref, Adapter: adapter, Info: adapter.Info(), engine: e}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.unlock, s.lockErr = e.Store.Lock(ctx, storage.Key(ref.Host, ref.ID))
	s.record, s.reader = loadRecord(RecordFile(e.Store, ref.Host, ref.ID)), loadReader(e.Store, ref, ledgered)
	s.reader.source, s.reader.traits, s.reader.landmark, s.reader.writable = adapter, &s.Info.Traits, s.landmark, s.lockErr == nil
	s.reader.heard = &s.record.Memo.Heard
	return s, nil
}

func (s *Session) close() {
	if s.unlock != nil {
		s.unlock()
	}
	s.reader.writable, s.unlock = false, nil
}

// settle works out State and Project from the snapshot and the record.
func (s *Session) settle() {
	s.State = s.record.Memo.Settle(&s.reader.State, &s.Info.Traits)
	s.Project = s.engine.Projects.Of(s.State.Facts)
}

func (s *Session) landmark(ev *event.Event) {
	switch {
	case ev.Kind == event.Compaction && s.reader.Ledgered && s.reader.State.Total.Prompts > 0 && s.reader.writable:
		noteOrigin(s.engine.Store, s.Ref, ev.ID)
	case moves(ev):
		s.settle()
		s.adoptRules()
	}
}

// moves reports whether an event may put the session under other rules.
func moves(ev *event.Event) bool {
	return ev.Facts.Dir != "" || ev.Facts.Workspace != "" || ev.Facts.Group
}

// loadLedger fills in s.Ledger.
func (s *Session) loadLedger(ctx context.Context) (err error) {
	if s.Ledger != nil {
		return nil
	}
	decode := ledger.DecodeLedger
	if s.outlined {
		decode = ledger.DecodeOutline
	}
	state, project := s.State, s.Project // reading again passes through the session's early states
	s.Ledger, err = s.reader.history(ctx, decode)
	if s.State, s.Project = state, project; err != nil {
		return err
	}
	for i := range s.Ledger.Entries {
		if e := &s.Ledger.Entries[i]; e.Kind == event.Reset && slices.Contains(s.record.Memo.Heard.Rescued, e.Cycle) {
			e.Kind = event.Compaction
		}
	}
	return nil
}

// Places gives the memory files that the session reads and writes.
func (s *Session) Places() project.Places { return s.Project.Places(s.Ref, s.State.Facts) }

func (s *Session) route() storage.Route {
	return storage.Route{Host: s.Ref.Host, Provider: s.State.Facts.Provider, Model: s.State.Facts.Model}
}

// Hear adds what a plugin says of the session at this moment.
func (s *Session) Hear(facts event.Facts) {
	s.record.Memo.Heard.Hear(&event.Signal{Facts: facts}, s.reader.State.Facts)
	s.settle()
}

func (s *Session) dir() string { return cmp.Or(s.State.Facts.Workspace, s.State.Facts.Dir) }

// Subject is the session as policy sees it.
func (s *Session) Subject() *policy.Subject {
	facts, settings := s.State.Facts, s.Project.Config
	route := settings.Route(s.Ref.Host, facts.Model)
	return &policy.Subject{
		State: s.State, Traits: &s.Info.Traits, Settings: &settings.Settings, Profile: settings.Profile(facts.Channel),
		Known:    gauge.Overrides{Window: route.Window, Limits: route.Limits, Remembered: s.engine.Store.Learned(s.route(), s.engine.Now())},
		Findings: s.reader.Drift.Findings(),
	}
}

// readerPatience is how long a report waits for a hook, before it reads without the cache's help.
const readerPatience = 3 * time.Second

// look reads a session for a report, writing nothing but the cache.
func (e *Engine) look(ctx context.Context, ref host.Ref, ledgered bool) (*Session, error) {
	s, err := e.open(ctx, ref, readerPatience, ledgered)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.reader.writable = s.reader.writable && !s.record.Erased
	return s, s.catchUp(ctx, ledgered)
}

func (s *Session) catchUp(ctx context.Context, ledgered bool) error {
	err := s.reader.sync(ctx)
	if errors.Is(err, fs.ErrNotExist) && s.Ref.Stamp == "" && s.reader.Cursor.Offset == 0 {
		err = nil // known from a hook, and not stored by its host yet
	}
	if s.settle(); err == nil && ledgered {
		err = s.loadLedger(ctx)
	}
	_ = s.reader.save() // without a cache the next report is slower, no more
	if err != nil {
		return fmt.Errorf("read %s session %s: %w", s.Info.Title, s.Ref.Name(), err)
	}
	return nil
}

// Glance reads a session without its ledger. It writes nothing but the cache.
func (e *Engine) Glance(ctx context.Context, ref host.Ref) (*Session, error) {
	return e.look(ctx, ref, false)
}

// View reads a session with its ledger. It writes nothing but the cache.
func (e *Engine) View(ctx context.Context, ref host.Ref) (*Session, error) {
	return e.look(ctx, ref, true)
}

// Edit runs change on a session with its ledger, under its lock, and saves what that did.
func (e *Engine) Edit(ctx context.Context, ref host.Ref, change func(*Session) error) error {
	return e.edit(ctx, ref, true, change)
}

func (e *Engine) edit(ctx context.Context, ref host.Ref, withLedger bool, change func(*Session) error) error {
	const patience = 30 * time.Second
	s, err := e.open(ctx, ref, patience, true)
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
	return errors.Join(settleProject(ctx, s), change(s), s.saveRecord())
}

// FinishReading reads what was too much for a hook, in turns that are short enough for hooks to wait for.
func (e *Engine) FinishReading(ctx context.Context, ref host.Ref) error {
	const pause = 10 * time.Millisecond // in which a waiting hook takes the lock
	for turn := lockBudget / 2; ctx.Err() == nil; time.Sleep(pause) {
		s, err := e.open(ctx, ref, readerPatience, true)
		if err != nil || !s.reader.writable {
			return err
		}
		before := s.reader.Cursor.Offset
		reading, stop := context.WithTimeout(ctx, turn)
		err = s.reader.sync(reading)
		stop()
		saveErr := s.reader.save()
		stored := s.reader.writable
		if s.close(); saveErr != nil || !stored || !errors.Is(err, context.DeadlineExceeded) {
			return cmp.Or(saveErr, err)
		}
		if s.reader.Cursor.Offset == before { // one record takes longer than a turn
			turn *= 2
		}
	}
	return nil
}

// settleProject records the session's project. The index may know a new one by other paths, so the worker then looks at that.
func settleProject(ctx context.Context, s *Session) error {
	if err := s.Project.Settle(ctx); err != nil || !s.Project.New || storage.Touched(s.engine.Store.Path(storage.Index)).IsZero() {
		return err
	}
	return s.engine.Outbox.Put(outbox.Job{Index: &s.Ref})
}
