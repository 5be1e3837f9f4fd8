package monitor

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/drift"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

// Report is one session's health. Its JSON is public, and what is not known is null.
type Report struct {
	Host      string     `json:"host"`
	ID        string     `json:"id"`
	Key       *string    `json:"key"`
	Path      string     `json:"path"`
	Workspace *string    `json:"workspace"`
	Model     *string    `json:"model"`
	Channel   *string    `json:"channel"`
	Profile   string     `json:"profile"`
	Updated   *time.Time `json:"updated"`
	// Role is "subagent", "cron" or "internal", and null for a conversation with a person.
	Role   *session.Role `json:"role"`
	Parent *string       `json:"parent"`

	Context  ContextGauge      `json:"context"`
	Request  RequestGauge      `json:"request"`
	Counts   session.Counts    `json:"counts"`
	Cycle    CycleCounts       `json:"cycle"`
	Level    policy.Level      `json:"level"`
	Zone     policy.Zone       `json:"zone"`
	Sentinel string            `json:"sentinel"`
	Stuck    *session.Cause    `json:"stuck"`
	Forecast *session.Forecast `json:"forecast"`
	Signals  []drift.Finding   `json:"signals"`
	Advice   string            `json:"advice"`
	// AtFault names the item that a stuck session is stuck on.
	AtFault *string `json:"at_fault"`
	// Partial says that part of the history is missing, so that the counts are too low.
	Partial bool `json:"partial"`
	// Guarded counts what was spilled or refused.
	Guarded int `json:"guarded"`
	// Skipped counts the records that were damaged, or of an unknown type.
	Skipped map[string]int `json:"skipped"`

	Ref     host.Ref `json:"-"`
	Project *Project `json:"-"`
	// History is the tokens at each of the latest requests, oldest first, and last the tokens now.
	History []int `json:"-"`
	// SettingsErr names the settings that were skipped for this session.
	SettingsErr error `json:"-"`
}

// ContextGauge is a session's tokens.
type ContextGauge struct {
	Measured     *int           `json:"measured"`
	Stale        bool           `json:"stale"`
	Pending      int            `json:"pending"`
	Tokens       *int           `json:"tokens"`
	Estimated    bool           `json:"estimated"`
	Window       int            `json:"window"`
	WindowSource session.Source `json:"window_source"`
	CompactsAt   *int           `json:"compacts_at"`
	Limit        *int           `json:"limit"`
	// Levels is where warning, critical, emergency and lockdown start.
	Levels [4]int `json:"levels"`
}

// Shown writes the tokens by format, marked if they are an estimate, or "unknown".
func (c *ContextGauge) Shown(format func(int) string) string {
	switch {
	case c.Tokens == nil:
		return "unknown"
	case c.Estimated:
		return "~" + format(*c.Tokens)
	}
	return format(*c.Tokens)
}

// RequestGauge is the size of a session's next request.
type RequestGauge struct {
	Bytes  *int `json:"bytes"`
	Limit  *int `json:"limit"`
	Images int  `json:"images"`
}

// CycleCounts is the counts since the latest compaction.
type CycleCounts struct {
	Prompts   int `json:"prompts"`
	ToolCalls int `json:"tool_calls"`
}

func known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Or gives a report's value, or the zero value if it is not known.
func Or[T any](value *T) (out T) {
	if value != nil {
		out = *value
	}
	return out
}

// Report gives the session's health.
func (s *Session) Report() *Report {
	subject, state := s.Subject(), s.State
	h, facts := policy.Assess(subject), state.Facts
	r := &Report{
		SettingsErr: s.Project.ConfigErr,
		Ref:         s.Ref, Host: s.Ref.Host, ID: s.Ref.ID, Key: known(s.Ref.Key), Path: s.Ref.Path, Workspace: known(s.Project.Dir),
		Model: known(facts.Model), Channel: known(facts.Channel), Profile: subject.Profile.Name,
		Updated: known(cmp.Or(state.Updated, s.Ref.Updated).UTC().Truncate(time.Second)), Role: known(facts.Role), Parent: known(facts.Parent),
		Context: ContextGauge{
			Measured: known(state.Measured()), Stale: state.Live.Stale, Pending: state.Pending(), Tokens: known(h.Tokens),
			Estimated: !state.Exact() || state.Pending() > 0,
			Window:    h.Window, WindowSource: h.Source, CompactsAt: known(h.CompactsAt), Limit: known(h.Limits.Tokens), Levels: h.Starts,
		},
		Request: RequestGauge{Limit: known(h.Limits.Bytes), Images: len(state.Pictures)},
		Counts:  s.snapshot.State.Total, Cycle: CycleCounts{Prompts: state.Live.Prompts, ToolCalls: state.Live.ToolCalls},
		Level: h.Level, Zone: h.Zone, Sentinel: h.Sentinel, Stuck: known(h.Stuck), Forecast: h.Forecast,
		Signals: append([]drift.Finding{}, h.Signals...), Advice: policy.Advice(subject, &h),
		Partial: facts.Partial, Guarded: s.record.Guarded, Skipped: state.Unknown, Project: s.Project,
	}
	if h.Tokens > 0 {
		r.Request.Bytes = new(state.RequestBytes())
		r.History = append(slices.Clone(s.snapshot.Recent), h.Tokens)
	}
	if r.Skipped == nil {
		r.Skipped = map[string]int{}
	}
	if damaged := s.snapshot.Cursor.Damaged; damaged > 0 {
		r.Skipped["damaged"] = damaged
	}
	if h.Stuck != "" && s.Ledger != nil {
		r.AtFault = known(s.atFault(policy.Prescribe(subject, &h, s.Ledger)))
	}
	return r
}

func (s *Session) atFault(cure policy.Cure) string {
	if len(cure.Spill) > 0 {
		return brief.Describe(s.material(), cure.Spill[0]) + " (" + policy.Size(cure.Spill[0].Bytes) + ")"
	}
	for _, e := range slices.Backward(s.Ledger.Entries) {
		if cure.Orphans[e.ID] {
			return brief.Describe(s.material(), &e) + " (" + brief.Line(e.ID, 60) + ")"
		}
	}
	return ""
}

// Reports reads sessions on all cores, keeping their order. One that has vanished is left out.
func (m *Monitor) Reports(ctx context.Context, refs []host.Ref) ([]*Report, []Problem) {
	reports, errs := m.readAll(ctx, refs)
	var problems []Problem
	for i, err := range errs {
		if problem := problemWith(refs[i].Host, refs[i].Path, err); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return slices.DeleteFunc(reports, func(r *Report) bool { return r == nil }), problems
}

// readAll gives a report or an error for each session.
func (m *Monitor) readAll(ctx context.Context, refs []host.Ref) ([]*Report, []error) {
	reports, errs := make([]*Report, len(refs)), make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, ref := range refs {
		group.Go(func() error {
			s, err := m.look(ctx, ref, false)
			if err == nil && s.State.Refusal != nil {
				s, err = m.look(ctx, ref, true)
			}
			if errs[i] = err; err == nil {
				reports[i] = s.Report()
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return reports, errs
}

// Active keeps the sessions that changed within the last day.
func (m *Monitor) Active(refs []host.Ref) []host.Ref {
	return slices.DeleteFunc(refs, func(ref host.Ref) bool { return !m.isActive(ref) })
}

func (m *Monitor) isActive(ref host.Ref) bool { return m.Now().Sub(ref.Updated) <= 24*time.Hour }

// Share is how much of its window the session fills, from 0.
func (r *Report) Share() float64 { return float64(Or(r.Context.Tokens)) / float64(r.Context.Window) }

// WorstFirst orders reports by how much they need attention.
func WorstFirst(a, b *Report) int {
	trouble := func(r *Report) int {
		if r.Stuck != nil {
			return int(policy.Off) * 2
		}
		return int(r.Level)*2 + min(len(r.Signals), 1)
	}
	return cmp.Or(cmp.Compare(trouble(b), trouble(a)), cmp.Compare(b.Share(), a.Share()))
}
