package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

func rescueCommand(a *app) *cobra.Command {
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use: "rescue [SESSION]", Short: "Get a stuck session going again", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, err := a.find(cmd.Context(), args)
			if err != nil {
				return err
			}
			debug.SetGCPercent(25) // the host may be running beside us, and short of memory
			rescue, err := a.engine.PlanRescue(cmd.Context(), ref)
			if err != nil {
				return err
			}
			if !a.json {
				sayLines(a, rescue.Plan())
			}
			if rescue.Stuck == nil || dryRun {
				return a.emit(rescue, func() { a.say("Nothing was changed.") })
			}
			if rescue.NeedsConsent() && !yes {
				if err := a.confirm("Have the host " + rescue.Method + " this session?"); err != nil {
					return err
				}
			}
			if err := a.engine.Rescue(cmd.Context(), rescue); err != nil {
				return err
			}
			return a.emit(rescue, func() { sayLines(a, rescue.Outcome()) })
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the plan and change nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "let the host compact or reset the session without asking")
	return a.report(cmd)
}

func sayLines(a *app, lines []string) {
	for _, line := range lines {
		a.say("%s", line)
	}
}
