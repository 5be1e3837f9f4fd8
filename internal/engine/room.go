package engine

import (
	"context"
	"fmt"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// makeRoom answers a Crowded signal.
func makeRoom(ctx context.Context, s *Session, signal *event.Signal) (event.Answer, error) {
	s.settle()
	memo, subject := &s.record.Memo, s.Subject()
	subject.Unseen = s.reader.Tally.Tokens()
	tried := &memo.Restoration.Attempts
	made, err := policy.MakeRoom(subject, signal, tried, func() (string, error) {
		if s.State.Facts.Role == event.RoleSubagent {
			return room.Assignment(signal.Context), nil
		}
		if err := s.loadLedger(ctx); err != nil {
			return "", fmt.Errorf("supply the compaction: %w", err)
		}
		return brief.Anchor(s.Material()), nil
	})
	answer := event.Answer{Room: made}
	if made == nil || signal.Tentative {
		return answer, err
	}
	memo.Restoration.Begin(s.State.Cycle())
	if memo.Restoration.Left = made.Tokens; made.Summary == "" {
		s.did(policy.Trim, "", prose.Count(len(made.Pointers), "result"))
		return answer, nil
	}
	made.Summary = s.reader.Secrets.Hide(made.Summary)
	memo.Restoration.Supplied = !s.Info.Traits.ForgetsInjected
	s.did(policy.Supply, "", "the host's summary failed")
	if tried.Supplied = true; signal.Can.Has(event.CanNotify) && s.State.Facts.Role == "" {
		memo.Mail.ForPerson.Put(policy.TopicCompaction, tried.Notice())
	}
	memo.Mail.Deliver(signal, subject, &answer)
	return answer, nil
}

// makeRoomBlind answers a Crowded signal that names no session. It reads and writes none, so that no channel gets another's words.
func makeRoomBlind(e *Engine, call *host.Call) (event.Answer, error) {
	adapter, err := e.Hosts.Named(call.Ref.Host)
	if err != nil {
		return event.Answer{}, err
	}
	signal, traits := &call.Signal, adapter.Info().Traits
	state, settings := &gauge.State{Facts: signal.Facts}, e.Projects.Of(signal.Facts).Config
	subject := &policy.Subject{State: state, Traits: &traits, Settings: &settings.Settings}
	var secrets redact.Known
	made, err := policy.MakeRoom(subject, signal, new(policy.Attempts), func() (string, error) {
		return brief.Anchor(&brief.Material{Ledger: room.Ledger(state, signal.Context, &secrets)}), nil
	})
	if made != nil {
		made.Summary = secrets.Hide(made.Summary)
	}
	return event.Answer{Room: made}, err
}
