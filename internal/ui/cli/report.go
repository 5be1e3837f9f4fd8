package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

func reportCommand(a *app) *cobra.Command {
	var since time.Time
	cmd := &cobra.Command{
		Use: "report [SESSION|PATH...]", Short: "Show what fills your sessions, what to change, and what ctxkeel did",
		Example: "  ctxkeel report\n  ctxkeel report --since 30d",
		RunE: func(cmd *cobra.Command, args []string) error {
			refs, problems := chosenSessions(cmd.Context(), a, args)
			if len(args) > 0 && !cmd.Flags().Changed("since") { // what is named counts however old
				since = time.Time{}
			}
			if len(args) > 0 && len(refs) == 0 && len(problems) > 0 {
				return errors.New(problems[0].Error)
			}
			progress, done := a.progressBar("Reading")
			report, err := fleet.Survey(cmd.Context(), a.engine, refs, since, progress)
			if done(); err != nil {
				return err
			}
			report.Problems = append(report.Problems, problems...)
			for _, problem := range report.Problems {
				a.note("ctxkeel: warning: %s is left out: %s", a.short(problem.Path), problem.Error)
			}
			return a.emit(report, func() { sayReport(a, report) })
		},
	}
	sinceFlag(a, cmd, &since, "7d")
	return a.report(cmd)
}

func sayReport(a *app, r *fleet.Surveyed) {
	period := ""
	if r.Since != nil {
		period = " since " + r.Since.Local().Format(time.DateOnly)
	}
	if r.Sessions == 0 {
		a.say("No session has made a request%s. --since looks further back.", period)
		return
	}
	a.say("%s%s filled %s with ~%s tokens. The shares below are estimates.",
		prose.Count(r.Sessions, "session"), period, prose.Count(r.Contexts, "context"), prose.Grouped(r.Tokens))

	fmt.Fprintln(a.out, "\n"+a.paint(bold, "What would have freed most"))
	var rows [][]string
	for _, change := range r.Changes {
		rows = append(rows, []string{figure(change.Tokens), a.paint(faint, "in "+prose.Count(change.Contexts, "context")), printable(change.What)})
	}
	if table(a.out, rows); rows == nil {
		a.say("  Nothing stands out.")
	}

	sayShares(a, r.Lists(), r.Tokens)

	fmt.Fprintln(a.out, "\n"+a.paint(bold, "What ctxkeel did"))
	for _, did := range r.Did {
		a.say("  %10s  %s", "×"+prose.Grouped(did.Count), did.What)
	}
	if len(r.Did) == 0 {
		a.say("  Nothing.")
	}
}
