package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// checkSessions reads the sessions of the last day, and gives their reports.
func (e *exam) checkSessions(ctx context.Context) []*engine.Report {
	refs, unlisted := fleet.List(ctx, e.engine)
	refs = slices.DeleteFunc(fleet.Active(e.engine, refs), func(ref host.Ref) bool { return !e.covers(ref.Host) })
	reports, unread := fleet.Reports(ctx, e.engine, refs)
	for _, problem := range slices.Concat(unlisted, unread) {
		if _, connected := e.since[problem.Host]; e.covers(problem.Host) {
			e.add("store", problem.Host, host.Problem{
				What: fmt.Sprintf("%s cannot be read: %s", problem.Path, problem.Error),
				Fix:  "check that it is whole and that you may read it; if so, update ctxkeel", Warning: !connected,
			})
		}
	}
	for _, name := range e.engine.Hosts.Names() {
		own := slices.DeleteFunc(slices.Clone(reports), func(r *engine.Report) bool { return r.Host != name })
		e.checkSilence(ctx, name, own)
		e.checkSkipped(name, own)
	}
	for _, r := range reports {
		if name := r.Ref.Name(); r.Stuck != nil && r.Role == nil {
			e.warn("stuck", r.Host, fmt.Sprintf("session %s is stuck (%s)", name, *r.Stuck), "run: ctxkeel rescue "+host.Quote(name))
		}
		if r.Context.WindowSource == gauge.Assumed && r.Model != nil {
			e.warn("window", r.Host,
				fmt.Sprintf("the window of %s is assumed to be %s tokens, so nothing is blocked or trimmed by it", *r.Model, prose.Grouped(r.Context.Window)),
				fmt.Sprintf("set window under [models.%q] in %s", *r.Model, e.engine.Projects.SettingsPath()))
		}
	}
	return reports
}

// checkSilence looks for a turn that was taken after init, and that no hook heard of.
func (e *exam) checkSilence(ctx context.Context, hostName string, reports []*engine.Report) {
	// A host may call its hook this long before it records the prompt.
	const lead = 10 * time.Second
	setUp, connected := e.since[hostName]
	if !connected {
		return
	}
	var fired time.Time
	for event, at := range e.engine.Store.Firings(hostName) {
		if at.After(fired) && event != host.StatusLineEvent {
			fired = at
		}
	}
	since := setUp
	if heard := fired.Add(lead); !fired.IsZero() && heard.After(since) {
		since = heard
	}
	for _, r := range reports { // newest first, and one is enough to make the point
		start := since
		if fleet.Unheard(e.engine.Store, r.Ref) && !setUp.IsZero() { // the hooks may be firing for other sessions only
			start = setUp
		}
		if r.Role != nil || !r.Ref.Updated.After(start) {
			continue
		}
		if turn := e.lastTurn(ctx, r.Ref); turn.After(start) {
			e.add("silent", hostName, host.Problem{
				What: fmt.Sprintf("session %s took a turn %s, and no hook fired", r.Ref.Name(), Ago(turn, e.engine.Now())),
				Fix:  "restart it so that it loads the hooks, send it a message, and run doctor in its folder, " + r.Project.Dir,
				// Hooks have worked since, or the turn may be older than an installation that init did not make.
				Warning: !turn.After(since) || since.IsZero(),
			})
			return
		}
	}
}

// lastTurn says when the last prompt that the model answered was sent. A
// transcript also grows by slash commands and housekeeping, which fire no hook.
func (e *exam) lastTurn(ctx context.Context, ref host.Ref) (answered time.Time) {
	adapter, err := e.engine.Hosts.Named(ref.Host)
	if err != nil {
		return answered
	}
	var asked time.Time
	_ = adapter.Read(ctx, ref, &host.Cursor{}, func(ev *event.Event) { // what cannot be read has been reported
		switch ev.Kind {
		case event.Prompt:
			asked = ev.At
		case event.Usage:
			answered = asked
		default:
		}
	})
	return answered
}

func (e *exam) checkSkipped(hostName string, reports []*engine.Report) {
	counts, total := map[string]int{}, 0
	for _, r := range reports {
		for kind, n := range r.Skipped {
			counts[kind] += n
			total += n
		}
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	if total > 0 {
		const longest = 300
		e.warn("records", hostName,
			fmt.Sprintf("skipped %s as unknown or damaged: %s", prose.Count(total, "record"), redact.Excerpt(strings.Join(kinds, ", "), longest)),
			"the host's format may have changed; look for a newer ctxkeel")
	}
}
