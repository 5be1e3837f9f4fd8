package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
	"github.com/ctxkeel/ctxkeel/internal/core/session"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Step is one moment of a replay.
type Step struct {
	At *time.Time `json:"at"`
	// Event is "prompt", "usage", "call", "result", "compaction", "reset" or "failure".
	Event event.Kind `json:"event"`
	About string     `json:"about,omitzero"`
	// Tokens is the size of the context after the event.
	Tokens    int             `json:"tokens"`
	Estimated bool            `json:"estimated"`
	Level     policy.Level    `json:"level"`
	Actions   []policy.Action `json:"actions"`
	// Trim is what the compactor of that name would have freed at a compaction.
	Trim *TrimEstimate `json:"trim,omitzero"`
}

// TrimEstimate is a trim that was not made.
type TrimEstimate struct {
	Results int `json:"results"`
	// Freed is tokens, out of Before.
	Freed  int `json:"freed"`
	Before int `json:"before"`
	// Enough says that no summary would have been needed.
	Enough bool `json:"enough"`
}

// Replay goes through a past session, deciding at each step as a hook would. It
// does nothing, so what follows an action is still what really happened.
func (e *Engine) Replay(ctx context.Context, ref host.Ref, each func(Step)) error {
	s, err := e.look(ctx, ref, false)
	if err != nil {
		return err
	}
	subject := s.Subject()
	settings := *subject.Settings
	if settings.Mode == policy.Observe {
		settings.Mode = policy.Protect
	}
	// A hook would have been told the window; here the largest request stands in for that.
	p := player{Subject: subject, fold: s.Unread(), stated: s.record.Memo.Heard.Facts, each: each}
	p.fold.State.Peak = s.State.Peak
	subject.Settings, subject.State, subject.Known.Remembered = &settings, &p.fold.State, gauge.Limits{}
	return s.Adapter.Read(ctx, ref, new(host.Cursor), p.play)
}

// Unread gives the fold as a hook would begin it: with no events, but with the rules files and pins.
func (s *Session) Unread() *session.Fold {
	blank := *s
	blank.reader = new(reader)
	blank.adoptRules()
	return &blank.reader.Fold
}

type player struct {
	*policy.Subject
	stated  event.Facts
	each    func(Step)
	fold    *session.Fold
	memo    policy.Memo
	actions []policy.Action
	results room.Results
}

func (p *player) play(ev *event.Event) {
	const longest = 70
	p.actions = []policy.Action{}
	step := Step{At: known(ev.At), Event: ev.Kind}
	switch ev.Kind {
	case event.Prompt:
		p.decide(event.Prompted, event.CanRefuse|event.CanInject, ev)
		step.About = ev.Text
	case event.Call:
		p.decide(event.Calling, event.CanRefuse, ev)
		step.About = ev.Tool.Name + " " + cmp.Or(ev.Tool.Command, ev.Tool.Path)
	case event.Result:
		if !ev.Nested {
			p.decide(event.Returned, event.CanReplace|event.CanInject, ev)
		}
	case event.Compaction:
		p.decide(event.Compacting, 0, ev)
		step.Trim = p.trim(ev)
		p.results = room.Results{}
	case event.Reset:
		p.results = room.Results{}
	case event.Failure:
		step.About = ev.Text
	default:
	}
	requests := p.State.Requests
	p.results.Add(p.State, ev)
	p.fold.Apply(ev, p.Traits)
	p.State.Facts.Size = cmp.Or(p.State.Facts.Size, p.stated.Size)
	switch ev.Kind {
	case event.Compaction:
		p.decide(event.Compacted, event.CanInject, ev)
	case event.Usage, event.Failure:
		p.decide(event.Polled, 0, ev)
	default:
	}

	landmark := slices.Contains([]event.Kind{event.Prompt, event.Compaction, event.Reset, event.Failure}, ev.Kind)
	if landmark || p.State.Requests > requests || len(p.actions) > 0 {
		step.About, step.Actions = prose.Line(redact.Excerpt(p.fold.Secrets.Hide(step.About), 8*longest), longest), p.actions
		step.Tokens, step.Level = p.State.Tokens(), policy.Assess(p.Subject).Level
		step.Estimated = step.Tokens != p.State.Measured()
		p.each(step)
	}
}

func (p *player) trim(compaction *event.Event) *TrimEstimate {
	crowd := policy.Crowding(p.Subject, room.Size{})
	pointers, freed := p.results.Trim(crowd.ResultBudget())
	if compaction.Manual || len(pointers) == 0 {
		return nil
	}
	return &TrimEstimate{Results: len(pointers), Freed: min(freed.Tokens, crowd.Tokens), Before: crowd.Tokens, Enough: crowd.RelievedBy(freed)}
}

func (p *player) decide(moment event.Moment, can event.Ability, ev *event.Event) {
	p.Findings = p.fold.Drift.Findings()
	situation := policy.Situation{Subject: p.Subject, Signal: &event.Signal{Moment: moment, Can: can, Event: *ev}, Tally: new(policy.Tally), Now: ev.At}
	if finding, breaks := p.fold.Drift.Check(ev.Tool, p.State.Facts.Dir); breaks && moment == event.Calling {
		situation.Breach = &finding
	}
	for _, action := range policy.Decide(&situation, &p.memo) {
		if action.Verb != policy.AskWillow && action.Verb != policy.Alert && action.Verb != policy.Welcome {
			action.Text = p.fold.Secrets.Text(action.Text)
			p.actions = append(p.actions, action)
		}
	}
}
