package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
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
	Role   *event.Role `json:"role"`
	Parent *string     `json:"parent"`

	Context  ContextGauge    `json:"context"`
	Request  RequestGauge    `json:"request"`
	Counts   gauge.Counts    `json:"counts"`
	Cycle    CycleCounts     `json:"cycle"`
	Level    policy.Level    `json:"level"`
	Zone     policy.Zone     `json:"zone"`
	Sentinel string          `json:"sentinel"`
	Stuck    *gauge.Cause    `json:"stuck"`
	Forecast *gauge.Forecast `json:"forecast"`
	Signals  []drift.Finding `json:"signals"`
	Advice   string          `json:"advice"`
	// AtFault names the item that a stuck session is stuck on.
	AtFault *string `json:"at_fault"`
	// RescuedTo is the copy's id or the handoff's path, for a session that has been left since its rescue.
	RescuedTo *string `json:"rescued_to"`
	// Partial says that part of the history is missing, so that the counts are too low.
	Partial bool `json:"partial"`
	// Guarded counts what was spilled or refused.
	Guarded int `json:"guarded"`
	// Skipped counts the records that were damaged, or of an unknown type.
	Skipped map[string]int `json:"skipped"`

	Ref     host.Ref         `json:"-"`
	Project *project.Project `json:"-"`
	// History is the tokens at each of the latest requests, oldest first, and last the tokens now.
	History []int `json:"-"`
	// SettingsErr names the settings that were skipped for this session.
	SettingsErr error `json:"-"`
}

// ContextGauge is a session's tokens.
type ContextGauge struct {
	Measured     *int         `json:"measured"`
	Stale        bool         `json:"stale"`
	Pending      int          `json:"pending"`
	Tokens       *int         `json:"tokens"`
	Estimated    bool         `json:"estimated"`
	Window       int          `json:"window"`
	WindowSource gauge.Source `json:"window_source"`
	CompactsAt   *int         `json:"compacts_at"`
	Limit        *int         `json:"limit"`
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

// Shown puts the gauge in words. Bytes must be known.
func (g RequestGauge) Shown() string {
	limit := "an unknown limit"
	if g.Limit != nil {
		limit = prose.Size(*g.Limit)
	}
	return "~" + prose.Size(*g.Bytes) + " of " + limit + ", " + prose.Count(g.Images, "image")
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
	subject.RescuedTo = s.rescuedTo()
	h, facts := policy.Assess(subject), state.Facts
	r := &Report{
		SettingsErr: s.Project.ConfigErr,
		Ref:         s.Ref, Host: s.Ref.Host, ID: s.Ref.ID, Key: known(s.Ref.Key), Path: s.Ref.Path, Workspace: known(s.Project.Dir),
		Model: known(facts.Model), Channel: known(facts.Channel), Profile: subject.Profile.Name,
		Updated: known(cmp.Or(state.Updated, s.Ref.Updated).UTC().Truncate(time.Second)), Role: known(facts.Role), Parent: known(facts.Parent),
		Context: ContextGauge{
			Measured: known(state.Measured()), Stale: state.Live.Stale, Pending: state.Pending(), Tokens: known(h.Tokens),
			Estimated: !state.Exact() || state.Pending() > 0 || state.Live.Withdrawn > 0,
			Window:    h.Window, WindowSource: h.Source, CompactsAt: known(h.CompactsAt), Limit: known(h.Limits.Tokens), Levels: h.Starts,
		},
		Request: RequestGauge{Limit: known(h.Limits.Bytes), Images: len(state.Pictures)},
		Counts:  s.reader.State.Total, Cycle: CycleCounts{Prompts: state.Live.Prompts, ToolCalls: state.Live.ToolCalls},
		Level: h.Level, Zone: h.Zone, Sentinel: h.Sentinel, Stuck: known(h.Stuck), Forecast: h.Forecast,
		Signals: append([]drift.Finding{}, h.Signals...), Advice: policy.Advice(subject, &h),
		RescuedTo: known(subject.RescuedTo), Partial: facts.Partial, Guarded: s.record.Guarded, Skipped: state.Unknown, Project: s.Project,
	}
	if h.Tokens > 0 {
		r.Request.Bytes = new(state.RequestBytes())
		r.History = append(slices.Clone(s.reader.Recent), h.Tokens)
	}
	if r.Skipped == nil {
		r.Skipped = map[string]int{}
	}
	if damaged := s.reader.Cursor.Damaged; damaged > 0 {
		r.Skipped["damaged"] = damaged
	}
	if h.Stuck != "" && s.Ledger != nil {
		r.AtFault = known(atFault(s, policy.Prescribe(subject, &h, s.Ledger)))
	}
	return r
}

func atFault(s *Session, cure policy.Cure) string {
	switch {
	case cure.Reasoning:
		return "the model's earlier reasoning"
	case len(cure.Torn) > 0:
		return Footprint(s).Describe(cure.Torn[0])
	case len(cure.Spill) > 0:
		return Footprint(s).Describe(cure.Spill[0]) + " (" + prose.Size(cure.Spill[0].Bytes) + ")"
	}
	for _, e := range slices.Backward(s.Ledger.Entries) {
		if cure.Orphans[e.ID] {
			return Footprint(s).Describe(&e) + " (" + prose.Line(e.ID, 60) + ")"
		}
	}
	return ""
}

// Share is how much of its window the session fills, from 0.
func (r *Report) Share() float64 { return float64(Or(r.Context.Tokens)) / float64(r.Context.Window) }
