package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/policy"
)

func (a *app) watchCommand() *cobra.Command {
	var once, scheduled bool
	cmd := &cobra.Command{
		Use: "watch", Short: "Summarise, back up and alert as sessions fill, with no hooks", Args: cobra.NoArgs,
		Long: `Watch checks each active session whenever it changes. At each level it writes the summary,
commits the memory files where git backup is on, and sends the alert. It prints only what it did.

It cannot stop a request or restore the task after a compaction; the hooks from "ctxkeel init" do that.`,
		Example: "  ctxkeel watch\n  ctxkeel watch --once --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case once:
				return a.watchOnce(cmd.Context(), scheduled)
			case scheduled || a.json:
				return misused("--scheduled and --json go with --once")
			}
			greet := isTerminal(a.err)
			return a.Watch(cmd.Context(), func(round *monitor.Round) {
				if greet {
					greet = false
					a.note("Watching %s, and any that start. Ctrl+C stops.", policy.Count(round.Checked, "active session"))
				}
				a.sayDeeds(round)
				a.sayTroubles(round)
			})
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "check every active session, and exit")
	cmd.Flags().BoolVar(&scheduled, "scheduled", false, "with --once: skip sessions checked within their profile's check_every")
	return a.report(a.gaugeFlags(cmd))
}

func (a *app) watchOnce(ctx context.Context, scheduled bool) error {
	a.Wake = nil // the run does its own jobs
	round, err := a.WatchOnce(ctx, scheduled)
	if errors.Is(err, monitor.ErrWatched) { // cron would mail an error, and the work is being done
		round, err = &monitor.Round{Acted: []monitor.Outcome{}, Problems: []monitor.Problem{}, Warnings: []string{}}, nil
	}
	if err != nil {
		return err
	}
	err = a.emit(round, func() { a.sayDeeds(round) })
	if a.sayTroubles(round); err == nil && len(round.Problems) > 0 {
		return errReported
	}
	return err
}

func (a *app) sayDeeds(round *monitor.Round) {
	const longestName = 100
	for _, outcome := range round.Acted {
		for _, deed := range outcome.Deeds {
			a.say("%s %s %s: %s", deed.At.Local().Format(time.DateTime), outcome.Session.Host, brief.Line(monitor.Name(outcome.Session.Ref), longestName), deed.Sentence())
		}
	}
}

func (a *app) sayTroubles(round *monitor.Round) {
	for _, problem := range round.Problems {
		if a.note("ctxkeel: %s: %s", problem.Host, problem.Error); !strings.Contains(problem.Error, problem.Path) {
			a.note("  in %s", problem.Path)
		}
	}
	for _, warning := range round.Warnings {
		a.warn(errors.New(warning))
	}
}
