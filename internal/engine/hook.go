package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// A hook's time, counted from its start. The rest of its two seconds is for acting and saving.
const (
	lockBudget = 1100 * time.Millisecond
	readBudget = 1250 * time.Millisecond
	actBudget  = 1600 * time.Millisecond
)

// Hook handles one call from a host, and gives what to print. Whatever goes wrong is logged for doctor.
func (e *Engine) Hook(ctx context.Context, hostName string, payload []byte) []byte {
	call, err := e.decode(hostName, payload)
	if err != nil || call.Signal.Moment == "" {
		return nil
	}
	var answer event.Answer
	if call.Signal.Moment == event.Crowded && call.Ref.Name() == "" {
		answer, err = makeRoomBlind(e, &call)
	} else {
		answer, _, err = e.signal(ctx, &call)
	}
	if err != nil {
		e.Log(hostName, call.Event, err)
	}
	return call.Encode(answer)
}

// StatusLine reads the session that a status line's payload names. It acts on nothing.
func (e *Engine) StatusLine(ctx context.Context, hostName string, payload []byte) (*Report, error) {
	call, err := e.decode(hostName, payload)
	if err != nil {
		return nil, err
	}
	call.Signal = event.Signal{Facts: call.Signal.Facts}
	_, s, err := e.signal(ctx, &call)
	if err != nil {
		e.Log(hostName, call.Event, err)
	}
	if s == nil {
		return nil, err
	}
	return s.Report(), nil
}

func (e *Engine) decode(hostName string, payload []byte) (call host.Call, err error) {
	adapter, err := e.Hosts.Named(hostName)
	if err == nil {
		call, err = adapter.Hook(payload)
	}
	if err != nil {
		e.Log(hostName, "hook", err)
	} else if call.Event != "" {
		_ = e.Store.MarkFired(hostName, call.Event, e.Now()) // a disk that refuses this is reported by what follows
	}
	for _, other := range e.Hosts {
		if driver, ok := other.(host.Driver); ok && err == nil {
			driver.Adopt(&call)
		}
	}
	return call, err
}

// signal runs the pipeline. It gives the session too, if that could be read to its end.
func (e *Engine) signal(ctx context.Context, call *host.Call) (event.Answer, *Session, error) {
	ctx, cancel := context.WithTimeout(ctx, actBudget)
	defer cancel()
	reading, stopReading := context.WithTimeout(ctx, readBudget)
	defer stopReading()
	signal := &call.Signal
	patience := lockBudget - e.awaitRecords(call)

	s, err := e.open(reading, call.Ref, patience, true)
	if err != nil {
		return event.Answer{}, nil, err
	}
	defer s.close()
	s.record.Memo.Heard.Hear(signal, s.reader.State.Facts)
	started := time.Now()
	whole, readErr := syncForHook(reading, s)
	if whole && time.Since(started) > readBudget/10 {
		_ = s.reader.save() // now, in case acting runs out of time; it is tried again below
	}
	// Nothing is decided on part of a session, except that an anchor from what was read earlier is better than none.
	if !whole && (signal.Moment != event.Compacted || reading.Err() != nil || s.reader.Cursor.Offset == 0) {
		// The next hook carries on from here, and owes the anchor.
		if signal.Moment == event.Compacted {
			s.record.Memo.Restoration.Owe()
		}
		return event.Answer{}, nil, errors.Join(readErr, s.saveRecord(), s.reader.save())
	}
	// A ledger this long comes from hundreds of megabytes, and reading all of it would outlast the hook.
	const longLedger = 16 << 20
	s.outlined = s.reader.Ledger.Size > longLedger
	act := actor{Session: s, call: call}
	if signal.Moment == event.Crowded {
		act.answer, err = makeRoom(ctx, s, signal)
	} else {
		err = act.respond(ctx)
	}
	answer := act.answer
	answer.Waiting = signal.Can.Has(event.CanDefer) && len(s.record.Memo.Mail.ForPerson) > 0
	if e.Decided != nil && answer != (event.Answer{}) {
		e.Decided(call.Encode(answer))
	}
	// The record marks the answer as given, so it is saved last: a kill any earlier loses nothing.
	cacheErr := s.reader.save()
	saveErr := saveAnswered(s, call, answer)
	if saveErr != nil && !policy.MayRepeat(signal.Moment, s.State) {
		answer.Inject, answer.Notify, answer.Compact = "", "", false
		if act.lostPin && signal.Can.Has(event.CanNotify) {
			answer.Notify = policy.Signature + notPinned
		}
	}
	return answer, s, errors.Join(readErr, err, s.lockErr, s.record.fault(), saveErr, cacheErr)
}

// saveAnswered saves the record. Words for the model stay owed in it until they have been printed, so that no kill loses them.
func saveAnswered(s *Session, call *host.Call, answer event.Answer) error {
	if answer.Inject == "" || s.Info.Traits.ForgetsInjected || s.engine.Print == nil {
		return s.saveRecord()
	}
	owed := &s.record.Memo.Mail.ForModel
	owed.Put(string(policy.Restore), answer.Inject)
	if err := s.saveRecord(); err != nil || s.engine.Print(call.Encode(answer)) != nil {
		return err
	}
	owed.Drop(string(policy.Restore))
	return s.saveRecord()
}

// syncForHook reads what is new. It says whether that was all there is, and gives whatever doctor should hear of.
func syncForHook(ctx context.Context, s *Session) (whole bool, fault error) {
	before := s.reader.Cursor
	// The work is handed on the moment that time is up, since the record being read may outlast the hook.
	ref, locked := s.Ref, s.reader.writable
	handOn := sync.OnceFunc(func() {
		if locked {
			_ = s.engine.Outbox.Put(outbox.Job{Read: &ref}) // without it the next hooks carry on
		}
	})
	stop := context.AfterFunc(ctx, handOn)
	err := s.reader.sync(ctx)
	if !stop() {
		handOn()
	}
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && before.Offset == 0: // its host has not stored it yet
		return true, nil
	case err != nil:
		return missing, fmt.Errorf("read the session: %w", err)
	case s.reader.Cursor.Damaged > before.Damaged:
		return true, fmt.Errorf("skipped %s in %s", prose.Count(s.reader.Cursor.Damaged-before.Damaged, "unreadable record"), s.Ref.Path)
	}
	return true, nil
}

// awaitRecords lets a host finish writing at the rare moments when every line matters, and says how long that took.
func (e *Engine) awaitRecords(call *host.Call) time.Duration {
	adapter, _ := e.Hosts.Named(call.Ref.Host)
	if moment := call.Signal.Moment; adapter == nil || moment != event.Compacting && moment != event.Failed {
		return 0
	}
	lag := adapter.Info().Traits.WriteLag
	time.Sleep(lag)
	return lag
}
