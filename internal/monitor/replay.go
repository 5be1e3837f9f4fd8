package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/drift"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

// Step is one moment of a replay.
type Step struct {
	At *time.Time `json:"at"`
	// Event is "prompt", "usage", "call", "result", "compaction", "reset" or "failure".
	Event session.Kind `json:"event"`
	About string       `json:"about,omitzero"`
	// Tokens is the size of the context after the event.
	Tokens    int             `json:"tokens"`
	Estimated bool            `json:"estimated"`
	Level     policy.Level    `json:"level"`
	Actions   []policy.Action `json:"actions"`
}

// Replay goes through a past session, deciding at each step as a hook would. It
// does nothing, so what follows an action is still what really happened.
func (m *Monitor) Replay(ctx context.Context, ref host.Ref, each func(Step)) error {
	s, err := m.look(ctx, ref, false)
	if err != nil {
		return err
	}
	subject := s.Subject()
	settings := *subject.Settings
	if settings.Mode == policy.Observe {
		settings.Mode = policy.Protect
	}
	// A hook would have been told the window; here the largest request stands in for that.
	subject.Settings, subject.State, subject.Known.Remembered = &settings, &session.State{Peak: s.State.Peak}, session.Limits{}
	p := player{Subject: subject, stated: s.record.Facts, each: each}
	return s.Adapter.Read(ctx, ref, new(host.Cursor), p.play)
}

type player struct {
	*policy.Subject
	stated  session.Facts
	each    func(Step)
	tracker drift.Tracker
	memo    policy.Memo
	actions []policy.Action
}

func (p *player) play(ev *session.Event) {
	const longest = 70
	p.actions = []policy.Action{}
	step := Step{At: known(ev.At), Event: ev.Kind}
	switch ev.Kind {
	case session.Prompt:
		p.decide(session.Prompted, session.CanRefuse|session.CanInject, ev)
		step.About = ev.Text
	case session.Call:
		p.decide(session.Calling, session.CanRefuse, ev)
		step.About = ev.Tool.Name + " " + cmp.Or(ev.Tool.Command, ev.Tool.Path)
	case session.Result:
		if !ev.Nested {
			p.decide(session.Returned, session.CanReplace|session.CanInject, ev)
		}
	case session.Compaction:
		p.decide(session.Compacting, 0, ev)
	case session.Failure:
		step.About = ev.Text
	default:
	}
	requests := p.State.Requests
	p.State.Apply(ev, p.Traits)
	p.State.Facts.Size = cmp.Or(p.State.Facts.Size, p.stated.Size)
	p.tracker.Observe(ev, p.State.Facts.Dir)
	switch ev.Kind {
	case session.Compaction:
		p.decide(session.Compacted, session.CanInject, ev)
	case session.Usage, session.Failure:
		p.decide(session.Polled, 0, ev)
	default:
	}

	landmark := slices.Contains([]session.Kind{session.Prompt, session.Compaction, session.Reset, session.Failure}, ev.Kind)
	if landmark || p.State.Requests > requests || len(p.actions) > 0 {
		step.About, step.Actions = brief.Line(session.Excerpt(step.About, 8*longest), longest), p.actions
		step.Tokens, step.Level = p.State.Tokens(), policy.Assess(p.Subject).Level
		step.Estimated = step.Tokens != p.State.Measured()
		p.each(step)
	}
}

func (p *player) decide(moment session.Moment, can session.Ability, ev *session.Event) {
	p.Findings = p.tracker.Findings()
	situation := policy.Situation{Subject: p.Subject, Signal: &session.Signal{Moment: moment, Can: can, Event: *ev}, Tally: new(policy.Tally), Now: ev.At}
	if finding, breaks := p.tracker.Check(ev.Tool, p.State.Facts.Dir); breaks && moment == session.Calling {
		situation.Breach = &finding
	}
	for _, action := range policy.Decide(&situation, &p.memo) {
		if action.Verb != policy.AskWillow && action.Verb != policy.Alert && action.Verb != policy.Welcome {
			p.actions = append(p.actions, action)
		}
	}
}
