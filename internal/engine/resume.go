package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// resumeWithin is how long saved work is offered to a fresh session.
const resumeWithin = 24 * time.Hour

// briefState redacts, because people write this file too.
func briefState(state *notes.State) *brief.State {
	out := &brief.State{
		Project: redact.Text(state.Project), Task: redact.Text(state.Task),
		Status: redact.Text(state.Status), LastAction: redact.Text(state.LastAction), At: state.Updated,
	}
	for _, step := range state.NextSteps {
		out.Next = append(out.Next, redact.Text(step))
	}
	return out
}

// savedFor gives the latest state that was saved for a session, and the state file's text if that is somebody's notes.
func savedFor(s *Session) (saved *brief.State, freeForm string) {
	// A state that is dated in the future would overrule every request until then.
	ahead := func(at time.Time) bool { return at.Sub(s.engine.Now()) > time.Minute }
	saved = cmp.Or(s.record.Saved, s.record.Resumed)
	folder := s.Places().State
	switch state, err := folder.ReadState(); {
	case err != nil || state.Guessed:
	case state.Notes:
		return saved, redact.Text(state.Body)
	case state.Empty():
		return nil, ""
	case s.Owns(state):
		saved = briefState(state)
		if state.Session == "" && saved.At.IsZero() || ahead(saved.At) {
			saved.At = storage.Touched(folder.StatePath())
		}
	}
	if saved != nil && ahead(saved.At) {
		undated := *saved
		undated.At, saved = time.Time{}, &undated
	}
	return saved, ""
}

// Owns reports whether a state is about this session: the session wrote it, or a person did while it ran, or it is fresh enough to resume.
func (s *Session) Owns(state *notes.State) bool {
	switch started, resumed := s.State.Started, s.record.Resumed; {
	case state.Session == s.Ref.ID || state.Session != "" && state.Session == s.Ref.Key:
		return true
	case state.Guessed:
		return false
	case state.Session != "":
		return s.record.Saved == nil && resumed != nil && resumed.At.Equal(state.Updated)
	case state.Updated.IsZero():
		return !storage.Touched(s.Places().State.StatePath()).Before(started)
	default:
		return state.Updated.After(started.Add(-resumeWithin))
	}
}

// welcome gives a fresh session the newer of the state and the handoff that were saved on purpose, and
// the pins, unless it gets an anchor too.
func welcome(s *Session, anchored bool) string {
	var (
		places      = s.Places()
		resume      *brief.State
		saved       time.Time
		handoffPath string
	)
	fresh := func(at time.Time) bool { return s.engine.Now().Sub(at).Abs() <= resumeWithin }
	if state, err := places.State.ReadState(); err == nil && !state.Guessed && !state.Notes && !state.Empty() {
		if saved = state.Updated; fresh(saved) && !briefState(state).Done() {
			resume = briefState(state)
		}
	}
	if handoff, path, err := places.LatestHandoff(); err == nil && !handoff.At.Before(saved) && fresh(handoff.At) {
		resume = &brief.State{Project: s.Project.Name, Task: redact.Text(handoff.Task), Status: "in-progress", Next: []string{redact.Text(handoff.Next)}, At: handoff.At}
		handoffPath = path
	}
	s.record.Resumed, s.record.Saved = resume, nil
	if anchored {
		return brief.Welcome(resume, handoffPath, nil)
	}
	return brief.Welcome(resume, handoffPath, places.Pinned())
}

// heardOf is the pins, withdrawals and saved state that a running session has been told of.
type heardOf struct {
	// Stamp changes with their files.
	Stamp string `json:"stamp"`
	// Lines holds a digest of each pin and withdrawal.
	Lines []string `json:"lines,omitzero"`
	// Saved is a digest of the saved state.
	Saved string `json:"saved,omitzero"`
}

// passOnChanges tells a running session of what was pinned, withdrawn or saved since it last heard.
func (a *actor) passOnChanges(ctx context.Context) error {
	places, mail, was := a.Places(), &a.record.Memo.Mail, a.record.Known
	stamps := []string{"known", storage.Touched(places.State.StatePath()).String()}
	for _, folder := range places.Pins {
		stamps = append(stamps, storage.Touched(folder.DurablePath()).String())
	}
	now := heardOf{Stamp: storage.Key(stamps...)}
	if now.Stamp == was.Stamp {
		return nil
	}
	news := func(mark string, quotes []work.Quote) []work.Quote {
		return slices.DeleteFunc(quotes, func(q work.Quote) bool {
			now.Lines = append(now.Lines, storage.Key(mark, work.Plain(q.Text)))
			return slices.Contains(was.Lines, now.Lines[len(now.Lines)-1])
		})
	}
	pinned, withdrawn := news("p", places.Pinned()), news("w", places.Forgotten())
	saved, freeForm := savedFor(a.Session)
	now.Saved = storage.Key(fmt.Sprint(saved), freeForm)
	if a.record.Known = now; was.Stamp == "" {
		return nil // its welcome or anchor is, or will be, as of now
	}
	if now.Saved == was.Saved && slices.Equal(now.Lines, was.Lines) {
		return nil // somebody's summary touched the files, which is not worth this session's prompt cache
	}
	if !a.Info.Traits.ForgetsInjected {
		if _, _, typedHere := work.Pinning(a.call.Signal.Event.Text); !typedHere {
			mail.ForModel.Put("pins", brief.Changes(pinned, withdrawn))
		}
		return nil
	}
	if a.record.Resumed == nil || saved == nil || saved.Done() {
		saved = nil
	}
	if !mail.InForce.Has(string(policy.Restore)) {
		mail.InForce.Set(string(policy.Welcome), brief.Welcome(saved, "", places.Pinned()))
		return nil
	}
	if mail.InForce.Has(string(policy.Welcome)) {
		mail.InForce.Set(string(policy.Welcome), brief.Welcome(saved, "", nil))
	}
	if err := a.loadLedger(ctx); err != nil {
		return err
	}
	mail.InForce.Set(string(policy.Restore), brief.Anchor(a.Material().AsOfCompaction()))
	return nil
}
