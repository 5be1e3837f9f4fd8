package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/drift"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// A hook's time, counted from its start. The rest of its two seconds is for acting and saving.
const (
	lockBudget = 1100 * time.Millisecond
	readBudget = 1250 * time.Millisecond
	actBudget  = 1600 * time.Millisecond
)

// Hook handles one call from a host, and gives what to print. Whatever goes wrong is logged for doctor.
func (m *Monitor) Hook(ctx context.Context, hostName string, payload []byte) []byte {
	call, err := m.decode(hostName, payload)
	if err != nil || call.Signal.Moment == "" {
		return nil
	}
	answer, _, err := m.signal(ctx, &call)
	if err != nil {
		m.Log(hostName, call.Event, err)
	}
	return call.Encode(answer)
}

// StatusLine reads the session that a status line's payload names. It acts on nothing.
func (m *Monitor) StatusLine(ctx context.Context, hostName string, payload []byte) (*Report, error) {
	call, err := m.decode(hostName, payload)
	if err != nil {
		return nil, err
	}
	call.Signal = session.Signal{Facts: call.Signal.Facts}
	_, s, err := m.signal(ctx, &call)
	if err != nil {
		m.Log(hostName, call.Event, err)
	}
	if s == nil {
		return nil, err
	}
	return s.Report(), nil
}

// Fired says when a host last called the hook with this name, or gives the zero time.
func (m *Monitor) Fired(hostName, event string) time.Time {
	return store.Touched(m.firedPath(hostName, event))
}

func (m *Monitor) decode(hostName string, payload []byte) (call host.Call, err error) {
	adapter, err := m.Host(hostName)
	if err == nil {
		call, err = adapter.Hook(payload)
	}
	if err != nil {
		m.Log(hostName, "hook", err)
	} else if call.Event != "" {
		_ = store.Touch(m.firedPath(hostName, call.Event), m.Now()) // a disk that refuses this is reported by what follows
	}
	return call, err
}

func (m *Monitor) firedPath(hostName, event string) string {
	return m.Store.InData("fired", hostName, strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || r == ':' {
			return '_'
		}
		return r
	}, event)+".last")
}

// signal runs the pipeline. It gives the session too, if that could be read to its end.
func (m *Monitor) signal(ctx context.Context, call *host.Call) (session.Answer, *Session, error) {
	ctx, cancel := context.WithTimeout(ctx, actBudget)
	defer cancel()
	reading, stopReading := context.WithTimeout(ctx, readBudget)
	defer stopReading()
	signal := &call.Signal
	patience := lockBudget - m.awaitRecords(call)

	s, err := m.open(reading, call.Ref, patience, true)
	if err != nil {
		return session.Answer{}, nil, err
	}
	defer s.close()
	s.record.hear(signal, s.snapshot.State.Facts)
	started := time.Now()
	whole, readErr := s.syncForHook(reading)
	if whole && time.Since(started) > readBudget/10 {
		_ = s.saveSnapshot() // now, in case acting runs out of time; it is tried again below
	}
	// Nothing is decided on part of a session, except that an anchor from what was read earlier is better than none.
	if !whole && (signal.Moment != session.Compacted || reading.Err() != nil || s.snapshot.Cursor.Offset == 0) {
		// The next hook carries on from here, and owes the anchor.
		s.record.Owed = s.record.Owed || signal.Moment == session.Compacted
		return session.Answer{}, nil, errors.Join(readErr, s.saveRecord(), s.saveSnapshot())
	}
	// A ledger this long comes from hundreds of megabytes, and reading all of it would outlast the hook.
	const longLedger = 16 << 20
	s.outlined = s.snapshot.Ledger.Size > longLedger
	var answer session.Answer
	if s.takeIn(signal); signal.Moment != "" {
		answer, err = s.respond(ctx, call)
	}
	if m.Decided != nil && answer != (session.Answer{}) {
		m.Decided(call.Encode(answer))
	}
	// The record marks the answer as given, so it is saved last: a kill any earlier loses nothing.
	cacheErr := s.saveSnapshot()
	saveErr := s.saveRecord()
	if saveErr != nil && !s.mayRepeat(signal.Moment) {
		// What cannot be marked as said would be said again at every step.
		answer.Inject, answer.Notify, answer.Compact = "", "", false
		if s.lostPin && signal.Can.Has(session.CanNotify) {
			answer.Notify = signature + notPinned
		}
	}
	return answer, s, errors.Join(readErr, err, s.lockErr, s.recordErr, saveErr, cacheErr)
}

// syncForHook reads what is new. It says whether that was all there is, and gives whatever doctor should hear of.
func (s *Session) syncForHook(ctx context.Context) (whole bool, fault error) {
	before := s.snapshot.Cursor
	// The work is handed on the moment that time is up, since the record being read may outlast the hook.
	ref, locked := s.Ref, s.locked
	handOn := sync.OnceFunc(func() {
		if locked {
			_ = s.m.enqueue(job{Read: &ref}) // without it the next hooks carry on
		}
	})
	stop := context.AfterFunc(ctx, handOn)
	err := s.sync(ctx)
	if !stop() {
		handOn()
	}
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && before.Offset == 0: // its host has not stored it yet
		return true, nil
	case err != nil:
		return missing, fmt.Errorf("read the session: %w", err)
	case s.snapshot.Cursor.Damaged > before.Damaged:
		return true, fmt.Errorf("skipped %s in %s", policy.Count(s.snapshot.Cursor.Damaged-before.Damaged, "unreadable record"), s.Ref.Path)
	}
	return true, nil
}

// mayRepeat reports whether the records alone limit how often an anchor is given at this moment: to the first steps after a compaction.
func (s *Session) mayRepeat(moment session.Moment) bool {
	live := s.State.Live
	return moment == session.Compacted ||
		(moment == session.Prompted || moment == session.Requesting) && live.Compacted && live.Prompts <= 1 && live.ToolCalls <= 1
}

// awaitRecords lets a host finish writing at the rare moments when every line matters, and says how long that took.
func (m *Monitor) awaitRecords(call *host.Call) time.Duration {
	adapter, _ := m.Host(call.Ref.Host)
	if moment := call.Signal.Moment; adapter == nil || moment != session.Compacting && moment != session.Failed {
		return 0
	}
	lag := adapter.Info().Traits.WriteLag
	time.Sleep(lag)
	return lag
}

// takeIn adds what the signal shows, and the records may not, to the session.
func (s *Session) takeIn(signal *session.Signal) {
	recorded, r := &s.snapshot.State, &s.record
	switch signal.Moment {
	case session.Compacting:
		s.settle()
		r.Compacting = s.State.Cycle() + 1
	case session.Compacted:
		if r.Compacting == 0 && !recorded.Live.Stale { // we missed its start
			r.Compacting = recorded.Cycle() + 1
		}
		if r.Compacting > recorded.Cycle() {
			r.Ahead = &ahead{Cycle: r.Compacting, Requests: recorded.Requests}
		}
		r.Compacting = 0
	default:
	}
	s.settle()
	state := s.State
	if signal.Moment == session.Failed && state.Refusal == nil {
		state.Apply(&signal.Event, &s.Info.Traits)
	}
	switch exact := signal.RequestBytes; {
	case exact == 0:
	case state.Refusal != nil && state.Refusal.Cause == session.CauseBytes:
		state.LearnBytes(exact)
		r.ByteLimit = state.Learned.Bytes
	case len(state.Pictures) == 0 && state.Exact(): // images come and go, so only the text's error is lasting
		r.ExtraBytes += exact - (state.RequestBytes() - state.Tail().Bytes)
	}
	if signal.Moment == session.Started || signal.Moment == session.Prompted || s.snapshot.RulesStamp == "" {
		s.adoptRules()
	}
}

func (s *Session) respond(ctx context.Context, call *host.Call) (session.Answer, error) {
	signal, r := &call.Signal, &s.record
	subject := s.Subject()
	subject.Unseen = s.snapshot.Tally.Tokens()
	tool := &signal.Event.Tool
	situation := policy.Situation{
		Subject: subject, Signal: signal, Tally: &s.snapshot.Tally, Now: s.m.Now(),
		ReadsSpill: strings.Contains(tool.Path+tool.Command, s.m.spillDir()),
	}
	if signal.Moment == session.Calling && subject.Settings.Mode == policy.Strict {
		situation.Breach = s.breach(tool)
	}
	if signal.Moment == session.Calling && tool.Kind == session.ToolOwn {
		s.noteCaller(signal.Event.ID)
	}
	if cycle := s.State.Cycle(); r.Memo.Begun && cycle > r.Memo.Cycle {
		r.ForModel, r.ForPerson, r.InForce, r.ExtraBytes, r.Unsaved = nil, nil, nil, 0, ""
	}
	actions := policy.Decide(&situation, &r.Memo)
	if r.Owed {
		r.Owed, r.Memo.AnchorDue = false, !policy.Includes(actions, policy.Restore)
	}
	if subject.Settings.Mode == policy.Observe {
		return session.Answer{}, nil
	}

	if between := signal.Moment == session.Stopped || signal.Moment == session.Polled; between && r.Unsaved != "" && !policy.Includes(actions, policy.Summarise) {
		actions = append(actions, policy.Action{Verb: policy.Summarise, Topic: r.Unsaved})
	}

	act := actor{Session: s, call: call}
	errs := []error{s.teachRoute()}
	for _, action := range actions {
		errs = append(errs, act.perform(ctx, action))
	}
	errs = append(errs, act.audit(ctx))
	act.deliver()
	if prompt := &signal.Event; signal.Moment == session.Prompted && act.answer.Refuse == "" && !signal.Unattended {
		const longest = 8 << 10
		s.snapshot.Unwritten = &unwritten{Text: session.Excerpt(prompt.Text, longest), Author: prompt.Author}
	}
	if signal.Moment == session.Started || signal.Moment == session.Stopped {
		errs = append(errs, s.Project.ConfigErr, s.m.scheduleUpkeep())
	}
	return act.answer, errors.Join(errs...)
}

// breach checks a call against the rules. A sub-agent is bound by its parent's.
func (s *Session) breach(tool *session.Tool) *drift.Finding {
	bound := s
	if facts := s.State.Facts; facts.Role == session.RoleSubagent {
		if parent, ok := s.m.recorded(s.Ref.Host, facts.Parent); ok {
			bound = &Session{Ref: parent, m: s.m}
			bound.loadSnapshot(false)
		}
	}
	tracker := &bound.snapshot.Drift
	if prompt := bound.snapshot.Unwritten; prompt != nil {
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

// recorded finds a session that hooks have reported, wherever its host keeps it.
func (m *Monitor) recorded(hostName, id string) (host.Ref, bool) {
	var r record
	file := m.recordOf(hostName, id)
	err := file.Load(&r)
	return r.Ref, err == nil
}
