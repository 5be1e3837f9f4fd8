package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/worker/alert"
)

const notPinned = "That could not be pinned; `ctxkeel doctor` says why."

// actor performs the actions decided for one hook call.
type actor struct {
	*Session
	call   *host.Call
	answer event.Answer
	// aside is added to the next thing that the person is told.
	aside string
	// lostPin says that a pin could not be saved, which the person must hear even if nothing else is said.
	lostPin bool
}

// respond takes the signal in, has the policy decide, and performs what it decided.
func (a *actor) respond(ctx context.Context) error {
	signal, memo, store := &a.call.Signal, &a.record.Memo, a.engine.Store
	a.State = memo.TakeIn(signal, &a.reader.State, &a.Info.Traits)
	a.Project = a.engine.Projects.Of(a.State.Facts)
	if signal.Moment == event.Started || signal.Moment == event.Prompted || a.reader.RulesStamp == "" {
		a.adoptRules()
	}
	if signal.Moment == "" {
		return nil
	}
	situation := a.situation()
	if signal.Moment == event.Calling && signal.Event.Tool.Kind == event.ToolOwn {
		noteCaller(a.Session, signal.Event.ID)
	}
	if situation.Settings.Mode == policy.Observe {
		return nil
	}
	errs := []error{settleProject(ctx, a.Session)}
	if a.State.Refusal != nil {
		errs = append(errs, store.Teach(a.route(), a.State.Learned, a.engine.Now()))
	}
	for _, action := range policy.Decide(situation, memo) {
		errs = append(errs, a.perform(ctx, action))
	}
	if signal.Moment == event.Started || signal.Moment == event.Prompted || signal.Moment == event.Requesting {
		errs = append(errs, a.passOnChanges(ctx))
	}
	errs = append(errs, a.audit(ctx))
	memo.Mail.Deliver(signal, situation.Subject, &a.answer)
	if prompt := &signal.Event; signal.Moment == event.Prompted && a.answer.Refuse == "" && !signal.Unattended {
		const longest = 8 << 10
		a.reader.Secrets.Screen(prompt)
		a.reader.Unwritten = &unwritten{Text: redact.Excerpt(prompt.Text, longest), Author: prompt.Author}
	}
	if signal.Moment == event.Started || signal.Moment == event.Stopped {
		errs = append(errs, a.Project.ConfigErr, a.engine.Outbox.ScheduleUpkeep())
	}
	return errors.Join(errs...)
}

func (a *actor) situation() *policy.Situation {
	signal, subject := &a.call.Signal, a.Subject()
	subject.Unseen = a.reader.Tally.Tokens()
	tool := &signal.Event.Tool
	situation := &policy.Situation{
		Subject: subject, Signal: signal, Tally: &a.reader.Tally, Now: a.engine.Now(),
		ReadsSpill: strings.Contains(tool.Path+tool.Command, a.engine.Store.Path(storage.Spills)) ||
			tool.Kind == event.ToolOwn && strings.Contains(tool.Input, `"spill"`),
	}
	if signal.Moment == event.Calling && subject.Settings.Mode == policy.Strict {
		situation.Breach = breach(a.Session, tool)
	}
	return situation
}

func (a *actor) perform(ctx context.Context, action policy.Action) (err error) {
	action.Text = a.reader.Secrets.Text(action.Text) // it may quote the signal, which no fold has screened
	r, detail := a.record, action.Text
	switch action.Verb {
	case policy.Route:
		if a.record.Memo.Mail.KeepInForce(&a.Info.Traits, action.Topic, brief.Mark+action.Text); a.call.Signal.Moment == event.Returned {
			r.Memo.Mail.ForModel.Put(action.Topic, brief.Mark+action.Text) // a tool loop does not wait for the next turn
		}
	case policy.Advise:
		r.Memo.Mail.ForModel.Put(action.Topic, brief.Mark+action.Text)
	case policy.Tell:
		r.Memo.Mail.ForPerson.Put(action.Topic, action.Text+a.aside)
		a.aside = ""
	case policy.Alert:
		return a.alert(action)
	case policy.Refuse:
		a.refuse(action)
	case policy.Spill:
		detail, err = a.spillResult(action)
	case policy.Compact:
		a.answer.Compact = true
	case policy.Welcome:
		detail = welcome(a.Session, action.Anchored)
		if a.record.Memo.Mail.KeepInForce(&a.Info.Traits, string(action.Verb), detail); detail == "" {
			return nil
		}
	case policy.Pin:
		if err = a.pin(ctx, action.Text); err != nil {
			a.lostPin = true
			r.Memo.Mail.ForPerson.Put("pin", notPinned)
		}
	case policy.AskWillow:
		return a.askWillow(ctx)
	default:
		if err = a.loadLedger(ctx); err == nil {
			detail, err = a.write(ctx, action)
		} else if action.Verb == policy.Restore {
			r.Memo.Restoration.Owe()
		}
	}
	if err != nil {
		a.aside = " Saving failed, though; `ctxkeel doctor` says why."
		return fmt.Errorf("%s: %w", action.Verb, err)
	}
	a.did(action.Verb, action.Topic, detail)
	return nil
}

// write performs the actions that need the ledger, and gives a detail for the log.
func (a *actor) write(ctx context.Context, action policy.Action) (string, error) {
	switch action.Verb {
	case policy.Summarise:
		written, err := a.Scribe().summarise(ctx, action.Topic, action.Late)
		if a.record.Memo.Unsaved = ""; err != nil && action.Topic != policy.TopicCompaction && !action.Late {
			a.record.Memo.Unsaved = action.Topic
		}
		return written.Path, err
	case policy.Steer:
		a.answer.Steer = brief.Steer(a.material())
	case policy.Restore:
		anchor := brief.Anchor(a.Material())
		a.record.Memo.Mail.KeepInForce(&a.Info.Traits, string(action.Verb), anchor)
		return prose.Count(prose.Length(anchor), "character"), nil
	case policy.Unpin:
		return a.unpin(ctx, action.Text)
	case policy.Recite:
		a.record.Memo.Mail.ForModel.Put(string(action.Verb), brief.Recital(a.Material()))
	case policy.Checkpoint:
		return a.Scribe().SaveCheckpoint(ctx)
	case policy.Handoff:
		path, err := a.Scribe().saveHandoff(ctx, true)
		if !a.State.Facts.Group {
			a.aside = " The handoff is in " + path
		}
		return path, err
	default:
	}
	return "", nil
}

// audit tells the person what the host's summary lost, once the records show it.
func (a *actor) audit(ctx context.Context) error {
	r := a.record
	if !r.Memo.Restoration.Audit() || a.Info.Traits.OutlastsReset && !a.State.Live.Compacted { // a reset has no summary
		return nil
	}
	if err := a.loadLedger(ctx); err != nil {
		return fmt.Errorf("audit the summary: %w", err)
	}
	notice := auditNotice(brief.AuditSummary(a.material()))
	// A host may have asked for our summary without saying whose it was, so that nobody has been told.
	all, tried := ledger.Span(a.Ledger.Entries), &r.Memo.Restoration.Attempts
	if at := all.LastIndex(event.Summary); at >= 0 && !tried.Told && strings.Contains(all[at].Text, room.Opening) {
		notice, tried.Told = policy.SuppliedNotice, true
	}
	r.Memo.Mail.ForPerson.Put("audit", notice)
	return nil
}

func auditNotice(audit *brief.Audit) string {
	switch {
	case audit == nil:
		return ""
	case audit.Empty:
		return "The compaction's summary was empty. The task and your instructions have been restored from the session's records."
	case audit.Lost("rule") > 0:
		return "The compaction's summary lost " + prose.Count(audit.Lost("rule"), "instruction") + " of yours, now restored. `ctxkeel explain` lists them."
	}
	return ""
}

func (a *actor) pin(ctx context.Context, rule string) error {
	author := a.call.Signal.Event.Author
	if _, err := a.Scribe().Remember(ctx, notes.Entry{Kind: notes.KindRule, Text: rule, Author: AuthorName(author), Pinned: true}); err != nil {
		return err
	}
	a.adoptRules()
	a.record.Memo.Mail.ForPerson.Put("pin", "Pinned. It comes back after every compaction and in every new session here.")
	return nil
}

func (a *actor) alert(action policy.Action) error {
	var errs []error
	facts := a.State.Facts
	note := alert.Alert{
		ID: storage.Key(action.Topic, a.Ref.ID, fmt.Sprint(a.State.Cycle()), action.Text), Host: a.Ref.Host, Session: a.Ref.Name(), Channel: facts.Channel,
		Level: a.record.Memo.Level.String(), Kind: action.Topic, Text: redact.Text(action.Text), At: a.engine.Now(),
	}
	for _, target := range a.Project.Config.Alerts {
		errs = append(errs, a.engine.Outbox.Put(outbox.Job{Alert: &outbox.Alert{Alert: note, Target: outbox.TargetKey(target)}, Project: a.Project.Key()}))
	}
	return errors.Join(errs...)
}

func (a *actor) unpin(ctx context.Context, text string) (string, error) {
	gone, err := a.Scribe().Forget(ctx, text, a.call.Signal.Event.Author)
	told := `Withdrawn: "` + prose.Line(gone.Text, 200) + `"`
	if unclear, ok := errors.AsType[*UnclearError](err); ok {
		told, err = "Nothing was withdrawn: "+unclear.Error(), nil
	} else if err != nil {
		told = "That could not be withdrawn; `ctxkeel doctor` says why."
	}
	a.adoptRules()
	a.record.Memo.Mail.ForPerson.Put("pin", told)
	return gone.Text, err
}
