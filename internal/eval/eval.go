// Package eval scores what ctxkeel would have said in recorded sessions against
// what happened next. It covers the estimate, the forecast, what the anchor retains,
// and how often drift is signalled. Each figure stands beside a simple baseline.
//
// Start at [Run]. It only reads, and the same sessions always give the same report.
package eval

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/session"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Session is one session to replay.
type Session struct {
	Adapter host.Adapter
	Ref     host.Ref
	// Fold is where the replay starts: with the rules that the hooks would have adopted.
	Fold session.Fold
}

// Options is what a run knows beyond the sessions.
type Options struct {
	// Labels is the standing instructions that the anchor ought to hold.
	Labels []Label
}

// Run replays the sessions. One that cannot be read is left out of the report and
// named in the error, so both may be of use.
func Run(ctx context.Context, sessions []Session, options Options) (Report, error) {
	var (
		report  = Report{Version: reportVersion, Hosts: []Scores{}, Lost: []Loss{}, Signals: []Signal{}}
		all     samples
		byHost  = map[string]*samples{}
		matched = map[Label]bool{}
		errs    []error
	)
	for _, s := range sessions {
		labels := labelsFor(options.Labels, s.Ref)
		found, err := replay(ctx, s, labels)
		if ctx.Err() != nil {
			return Report{}, ctx.Err()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("read %s: %w", s.Ref.Path, err))
			continue
		}
		for _, label := range labels {
			matched[label] = true
		}
		name := s.Adapter.Info().Name
		if byHost[name] == nil {
			byHost[name] = new(samples)
		}
		byHost[name].add(found)
		all.add(found)
	}
	for _, name := range slices.Sorted(maps.Keys(byHost)) {
		report.Hosts = append(report.Hosts, byHost[name].score(name))
	}
	for _, label := range options.Labels {
		if !matched[label] {
			report.UnmatchedLabels++
		}
	}
	report.Overall = all.score("all")
	report.Lost, report.Signals = append(report.Lost, all.lost...), append(report.Signals, all.signals...)
	return report, errors.Join(errs...)
}

func replay(ctx context.Context, s Session, labels []Label) (*samples, error) {
	var (
		traits    = s.Adapter.Info().Traits
		found     = &samples{sessions: 1}
		fold      = s.Fold
		state     = &fold.State
		history   ledger.Ledger
		estimates = estimator{found: found}
		forecasts = forecaster{found: found, traits: &traits}
		held      []drift.Finding
		reply     string
	)
	err := s.Adapter.Read(ctx, s.Ref, new(host.Cursor), func(ev *event.Event) {
		if ev.Kind == event.Usage && (ev.ID == "" || ev.ID != reply) {
			reply = ev.ID
			estimates.request(state, ev)
			forecasts.request(state, ev)
		}
		forecasts.observe(state, ev)
		if entry, ok := ledger.NewEntry(state, ev, fold.Apply(ev, &traits)); ok {
			history.Add(entry)
		}
		estimates.observe(state, ev)

		now := fold.Drift.Findings()
		for _, finding := range now {
			if !slices.ContainsFunc(held, func(f drift.Finding) bool { return f.Key == finding.Key }) {
				found.signals = append(found.signals, Signal{Path: s.Ref.Path, Call: state.Total.ToolCalls, Finding: finding})
			}
		}
		held = now
	})
	if err != nil {
		return nil, err
	}
	found.requests, found.toolCalls = state.Requests, state.Total.ToolCalls
	found.retain(s.Ref.Path, materialOf(&history, state.Facts), labels)
	return found, nil
}
