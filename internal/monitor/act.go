package monitor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/memory"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

// signature opens everything that ctxkeel says to a person.
const signature = "ctxkeel: "

const notPinned = "That could not be pinned; `ctxkeel doctor` says why."

// actor performs the actions decided for one hook call.
type actor struct {
	*Session
	call   *host.Call
	answer session.Answer
	// aside is added to the next thing that the person is told.
	aside string
}

func (a *actor) perform(ctx context.Context, action policy.Action) (err error) {
	r, detail := &a.record, action.Text
	switch action.Verb {
	case policy.Route:
		if a.keepInForce(action.Topic, brief.Mark+action.Text); a.call.Signal.Moment == session.Returned {
			r.ForModel.put(action.Topic, brief.Mark+action.Text) // a tool loop does not wait for the next turn
		}
	case policy.Advise:
		r.ForModel.put(action.Topic, brief.Mark+action.Text)
	case policy.Tell:
		r.ForPerson.put(action.Topic, action.Text+a.aside)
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
		detail = a.welcome()
		if a.keepInForce(string(action.Verb), detail); detail == "" {
			return nil
		}
	case policy.Pin:
		if err = a.pin(ctx, action.Text); err != nil {
			a.lostPin = true
			r.ForPerson.put("pin", notPinned)
		}
	case policy.AskWillow:
		return a.askWillow(ctx)
	default:
		if err = a.loadLedger(ctx); err == nil {
			detail, err = a.write(ctx, action)
		} else if action.Verb == policy.Restore {
			r.Owed = true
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
		written, err := a.summarise(ctx, action.Topic, action.Late)
		if a.record.Unsaved = ""; err != nil && action.Topic != policy.TopicCompaction {
			a.record.Unsaved = action.Topic
		}
		return written.Path, err
	case policy.Steer:
		a.answer.Steer = brief.Steer(a.material())
	case policy.Restore:
		anchor := brief.Anchor(a.Material())
		a.keepInForce(string(action.Verb), anchor)
		a.record.AuditDue = true
		return policy.Count(brief.Length(anchor), "character"), nil
	case policy.Recite:
		a.record.ForModel.put(string(action.Verb), brief.Recital(a.Material()))
	case policy.Checkpoint:
		return a.SaveCheckpoint(ctx)
	case policy.Handoff:
		path, err := a.saveHandoff(ctx, true)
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
	r := &a.record
	if !r.AuditDue || r.Ahead != nil {
		return nil
	}
	r.AuditDue = false
	if err := a.loadLedger(ctx); err != nil {
		return fmt.Errorf("audit the summary: %w", err)
	}
	r.ForPerson.put("audit", auditNotice(brief.AuditSummary(a.material())))
	return nil
}

func auditNotice(audit *brief.Audit) string {
	switch {
	case audit == nil:
		return ""
	case audit.Empty:
		return "The compaction's summary was empty. The task and your instructions have been restored from the session's records."
	case audit.Lost("rule") > 0:
		return "The compaction's summary lost " + policy.Count(audit.Lost("rule"), "instruction") + " of yours, now restored. `ctxkeel explain` lists them."
	}
	return ""
}

// keepInForce gives the model text that must hold for the rest of the cycle.
func (a *actor) keepInForce(topic, text string) {
	if a.Info.Traits.ForgetsInjected {
		a.record.InForce.put(topic, text)
	} else {
		a.record.ForModel.put(topic, text)
	}
}

// deliver puts into the answer whatever is waiting and this hook can carry.
func (a *actor) deliver() {
	signal, r := &a.call.Signal, &a.record
	if signal.Can.Has(session.CanInject) && a.answer.Refuse == "" {
		var due messages
		if signal.Moment == session.Requesting {
			due = slices.Clone(r.InForce)
		}
		for _, waiting := range r.ForModel {
			due.put(waiting.Topic, waiting.Text)
		}
		a.answer.Inject, r.ForModel = strings.Join(due.texts(), "\n\n"), nil
	}
	if a.State.Refusal == nil { // the host got through by itself
		r.ForPerson.drop(policy.TopicStuck)
	}
	if signal.Can.Has(session.CanNotify) && !signal.Unattended && len(r.ForPerson) > 0 {
		a.answer.Notify, r.ForPerson = signature+strings.Join(r.ForPerson.texts(), "\n"), nil
	}
}

func (a *actor) pin(ctx context.Context, rule string) error {
	author := a.call.Signal.Event.Author
	if _, err := a.Remember(ctx, memory.Entry{Kind: memory.KindRule, Text: rule, Author: AuthorName(author), Pinned: true}); err != nil {
		return err
	}
	a.record.ForPerson.put("pin", "Pinned. It comes back after every compaction and in every new session here.")
	return nil
}
