package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Outcome is what a check did for one session.
type Outcome struct {
	Session *Report `json:"session"`
	Deeds   []Deed  `json:"deeds"`
}

// Check does for a session what a hook would, as far as that can be done from outside it. It takes as long as it needs.
// It gives no report for a session whose turn has not come in the run scheduled at that time, if one is given.
func (e *Engine) Check(ctx context.Context, ref host.Ref, scheduled time.Time) (outcome Outcome, err error) {
	err = e.edit(ctx, ref, false, func(s *Session) error {
		if !scheduled.IsZero() {
			if !isDue(scheduled.Sub(s.record.Scheduled).Abs(), s.Subject().Profile.CheckEvery) {
				return nil
			}
			s.record.Scheduled = scheduled.UTC()
		}
		act := actor{Session: s, call: &host.Call{Ref: ref, Signal: event.Signal{Moment: event.Polled}}}
		err := act.respond(ctx)
		if s.State.Refusal != nil { // the report names the item at fault
			err = errors.Join(err, s.loadLedger(ctx))
		}
		// What is meant for the model waits for a hook, and may never get one.
		outcome = Outcome{Session: s.Report(), Deeds: slices.DeleteFunc(s.done, func(d Deed) bool {
			return !slices.Contains([]policy.Verb{policy.Summarise, policy.Handoff, policy.Checkpoint, policy.Tell}, d.Verb)
		})}
		return err
	})
	return outcome, err
}

// isDue allows for a scheduler that started the last run later in its period than this one.
func isDue(since, every time.Duration) bool {
	const leastJitter, jitterShare = 30 * time.Second, 10
	return since >= every-max(leastJitter, every/jitterShare)
}
