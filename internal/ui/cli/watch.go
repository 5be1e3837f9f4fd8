package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

func watchCommand(a *app) *cobra.Command {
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
				return watchOnce(cmd.Context(), a, scheduled)
			case scheduled || a.json:
				return misused("--scheduled and --json go with --once")
			}
			greet := isTerminal(a.err)
			return worker.Watch(cmd.Context(), a.engine, func(round *worker.Round) {
				if greet {
					greet = false
					a.note("Watching %s, and any that start. Ctrl+C stops.", prose.Count(round.Checked, "active session"))
				}
				sayDeeds(a, round)
				sayTroubles(a, round)
			})
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "check every active session, and exit")
	cmd.Flags().BoolVar(&scheduled, "scheduled", false, "with --once: skip sessions checked within their profile's check_every")
	return a.report(gaugeFlags(a, cmd))
}

func watchOnce(ctx context.Context, a *app, scheduled bool) error {
	a.engine.Outbox.Wake = nil // the run does its own jobs
	round, err := worker.WatchOnce(ctx, a.engine, scheduled)
	if errors.Is(err, worker.ErrWatched) { // cron would mail an error, and the work is being done
		round, err = &worker.Round{Acted: []engine.Outcome{}, Problems: []fleet.Problem{}, Warnings: []string{}}, nil
	}
	if err != nil {
		return err
	}
	err = a.emit(round, func() { sayDeeds(a, round) })
	if sayTroubles(a, round); err == nil && len(round.Problems) > 0 {
		return errReported
	}
	return err
}

func sayDeeds(a *app, round *worker.Round) {
	const longestName = 100
	for _, outcome := range round.Acted {
		for _, deed := range outcome.Deeds {
			a.say("%s %s %s: %s", deed.At.Local().Format(time.DateTime), outcome.Session.Host, prose.Line(outcome.Session.Ref.Name(), longestName), deed.Sentence())
		}
	}
}

func sayTroubles(a *app, round *worker.Round) {
	for _, problem := range round.Problems {
		if a.note("ctxkeel: %s: %s", problem.Host, problem.Error); !strings.Contains(problem.Error, problem.Path) {
			a.note("  in %s", problem.Path)
		}
	}
	for _, warning := range round.Warnings {
		a.warn(errors.New(warning))
	}
}
