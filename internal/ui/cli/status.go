package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// gaugeFlags gives a command --window and --profile.
func gaugeFlags(a *app, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Func("window", "take the window to be this many `tokens`", func(text string) error {
		const fewest = 1000
		window, ok := config.ParseAmount(text)
		if a.engine.Projects.Flags.Window = window; !ok || window < fewest {
			return fmt.Errorf("must be a number of tokens from %d, such as 200000 or 200K", fewest)
		}
		return nil
	})
	cmd.Flags().StringVar(&a.engine.Projects.Flags.Profile, "profile", "", "use the levels of the profile with this `name`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if a.engine.Projects.Flags.Profile == "" {
			return nil
		}
		if known := a.engine.Here().Config.Profiles(); !slices.Contains(known, a.engine.Projects.Flags.Profile) {
			return misused("unknown profile %q; there are %s", a.engine.Projects.Flags.Profile, strings.Join(known, ", "))
		}
		return nil
	}
	return cmd
}

func statusCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "status [SESSION|PATH...]", Short: "Show the health of recent sessions, or of those named",
		Example: "  ctxkeel status\n  ctxkeel status 3f2a --json\n  ctxkeel status ~/old-transcripts --window 200K",
		RunE:    func(cmd *cobra.Command, args []string) error { return runStatus(cmd.Context(), a, args, all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "list sessions however old")
	return a.report(gaugeFlags(a, cmd))
}

// chosenSessions lists what args name, or else every host's sessions.
func chosenSessions(ctx context.Context, a *app, args []string) (refs []host.Ref, problems []fleet.Problem) {
	if len(args) == 0 {
		return fleet.List(ctx, a.engine)
	}
	for _, name := range args {
		if info, err := os.Stat(name); err == nil {
			found, unreadable := fleet.ListAt(ctx, a.engine, name)
			if refs, problems = append(refs, found...), append(problems, unreadable...); len(found)+len(unreadable) > 0 || info.IsDir() {
				continue
			}
		}
		if ref, err := fleet.Find(ctx, a.engine, name); err != nil {
			problems = append(problems, fleet.Problem{Path: name, Error: err.Error()})
		} else {
			refs = append(refs, ref)
		}
	}
	return refs, problems
}

func runStatus(ctx context.Context, a *app, args []string, all bool) error {
	refs, problems := chosenSessions(ctx, a, args)
	listed := slices.Clone(refs)
	if len(args) == 0 && !all {
		refs = fleet.Active(a.engine, refs)
	}
	var (
		overview   = fleet.NewOverview(a.engine)
		reports    []*engine.Report
		unreadable []fleet.Problem
	)
	if len(args) == 0 && len(refs) > 1 {
		finish := func() {}
		if overview.Brief = !a.json; overview.Brief {
			overview.Progress, finish = a.progressBar("Reading")
		}
		reports, unreadable = overview.Reports(ctx, refs, listed)
		finish()
	} else {
		reports, unreadable = fleet.Reports(ctx, a.engine, refs)
	}
	problems = append([]fleet.Problem{}, slices.Concat(problems, unreadable)...)
	if err := ctx.Err(); err != nil {
		return err
	}

	live, ended := slices.SortedStableFunc(slices.Values(reports), fleet.WorstFirst), []*engine.Report(nil)
	if len(args) == 0 {
		live, ended = fleet.Triage(a.engine, reports)
		reports = slices.SortedStableFunc(slices.Values(slices.Concat(live, ended)), func(a, b *engine.Report) int { return b.Ref.Updated.Compare(a.Ref.Updated) })
	}

	warned := map[string]bool{}
	for _, r := range append([]*engine.Report{{SettingsErr: a.engine.Projects.At("").ConfigErr}}, reports...) {
		if r.SettingsErr != nil && !warned[r.SettingsErr.Error()] {
			warned[r.SettingsErr.Error()] = true
			a.warn(r.SettingsErr)
		}
	}
	err := a.emit(struct {
		Sessions []*engine.Report `json:"sessions"`
		Problems []fleet.Problem  `json:"problems"`
	}{append([]*engine.Report{}, reports...), append([]fleet.Problem{}, problems...)}, func() {
		switch {
		case len(reports) == 1 && !overview.Brief:
			sayCard(a, reports[0])
		case len(reports) > 0:
			sayOverview(a, overview, live, ended)
		case len(problems) == 0:
			sayNothingFound(a, args, len(listed)-len(refs))
		}
	})
	sayProblems(a, problems)
	if err == nil && len(problems) > 0 && (len(reports) == 0 || len(args) > 1) {
		return errReported
	}
	return err
}

func sayProblems(a *app, problems []fleet.Problem) {
	for _, problem := range problems {
		if a.note("ctxkeel: %s", strings.TrimPrefix(problem.Host+": ", ": ")+problem.Error); !strings.Contains(problem.Error, problem.Path) {
			a.note("  in %s", problem.Path)
		}
	}
}

func sayNothingFound(a *app, looked []string, older int) {
	if older > 0 {
		a.say("No session was active in the last day. `ctxkeel sessions --all` lists those from before.")
		return
	}
	if len(looked) == 0 {
		looked = a.engine.Hosts.Roots()
	}
	a.say("No sessions found. Looked in:")
	for _, root := range looked {
		a.say("  %s", root)
	}
	a.say("For a transcript kept elsewhere, run `ctxkeel status PATH`.")
}

func bar(share float64, width int) string {
	filled := min(width, int(share*float64(width)+0.5))
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

func levelColour(r *engine.Report) string {
	switch {
	case r.Stuck != nil || r.Level >= policy.Critical:
		return red
	case r.Level == policy.Warning:
		return yellow
	}
	return green
}

func headroom(r *engine.Report) int {
	return max(0, engine.Or(r.Context.CompactsAt)-engine.Or(r.Context.Tokens))
}

func verdict(r *engine.Report) string {
	if r.Stuck != nil {
		return "stuck: " + string(*r.Stuck)
	}
	return r.Level.String()
}

func (a *app) ago(at *time.Time) string {
	if at == nil || at.IsZero() {
		return "never"
	}
	switch age := a.engine.Now().Sub(*at); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", int(age.Minutes()))
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(age.Hours()))
	}
	return at.Local().Format(time.DateOnly)
}

func troubled(r *engine.Report) bool {
	return r.Stuck != nil || r.Level > policy.OK || len(r.Signals) > 0
}

func sayCard(a *app, r *engine.Report) {
	const barWidth, longest = 30, 200
	c := &r.Context
	fmt.Fprintln(a.out, a.paint(bold, prose.Line(r.Ref.Name(), longest)))
	about := slices.DeleteFunc([]string{r.Host, string(engine.Or(r.Role)), engine.Or(r.Model), a.short(engine.Or(r.Workspace)), a.ago(r.Updated)},
		func(part string) bool { return part == "" })
	fmt.Fprintln(a.out, a.paint(faint, prose.Line(strings.Join(about, " · "), longest))+"\n")

	var rows [][]string
	row := func(label, format string, args ...any) {
		rows = append(rows, []string{a.paint(faint, label), prose.Line(fmt.Sprintf(format, args...), 2*longest)})
	}
	if c.Tokens != nil {
		rows = append(rows, []string{a.paint(faint, "Context"), a.paint(levelColour(r), fmt.Sprintf("%s %.0f%% %s", bar(r.Share(), barWidth), r.Share()*100, verdict(r)))})
	}
	row("Tokens", "%s of %s (%s)%s", c.Shown(prose.Grouped), prose.Grouped(c.Window), windowOrigin(c.WindowSource), measuredNote(c))
	switch {
	case c.CompactsAt == nil:
		row("Compacts", "never; the host's automatic compaction is off")
	case c.Tokens != nil && headroom(r) <= 0:
		row("Compacts", "at %s, which it has reached", prose.Grouped(*c.CompactsAt))
	case c.Tokens != nil:
		row("Compacts", "at %s, in %s tokens%s", prose.Grouped(*c.CompactsAt), prose.Grouped(headroom(r)), forecastNote(r.Forecast))
	}
	if r.Request.Bytes != nil {
		row("Request", "%s", r.Request.Shown())
	}
	acts := ""
	if r.Project.Config.Mode == policy.Strict { // elsewhere they would be a second verdict, on which nothing acts
		acts = fmt.Sprintf(": %s zone, %s", r.Zone, r.Sentinel)
	}
	row("Cycle", "%s, %s%s", prose.Count(r.Cycle.Prompts, "prompt"), prose.Count(r.Cycle.ToolCalls, "tool call"), acts)
	row("In all", "%s, %s, %s, %s", prose.Count(r.Counts.Prompts, "prompt"), prose.Count(r.Counts.ToolCalls, "tool call"),
		prose.Count(r.Counts.Compactions, "compaction"), prose.Count(r.Counts.Errors, "error"))
	if r.Partial {
		row("Partial", "an earlier file of this session is missing, so the counts are too low")
	}
	if len(r.Skipped) > 0 {
		row("Skipped", "records that are %s", strings.Join(slices.Sorted(maps.Keys(r.Skipped)), ", "))
	}
	for _, signal := range r.Signals {
		row("Signal", "%s: %s", signal.Kind, signal.Evidence)
	}
	if r.AtFault != nil {
		row("At fault", "%s", *r.AtFault)
	}
	table(a.out, rows)
	a.say("\n%s", r.Advice)
}

func windowOrigin(source gauge.Source) string {
	if source == gauge.Assumed {
		return "an assumed window; set `window` if it is wrong"
	}
	return "window from the " + string(source)
}

func measuredNote(c *engine.ContextGauge) string {
	if c.Measured == nil || c.Stale || c.Pending == 0 {
		return ""
	}
	return "; " + prose.Grouped(*c.Measured) + " measured"
}

func forecastNote(f *gauge.Forecast) string {
	if f == nil {
		return ""
	}
	text := fmt.Sprintf(": about %s (%d to %d)", prose.Count(f.Steps, "request"), f.Low, f.High)
	if f.Minutes != nil && *f.Minutes > 0 {
		text += fmt.Sprintf(", %d min", *f.Minutes)
	}
	return text
}
