package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/ui/tui"
)

func topCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "top", Short: "Show every session live, worst first", Args: cobra.NoArgs,
		Long: "Top shows the sessions of every host as they change, worst first. Press ? for the keys.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !isTerminal(a.in) || !isTerminal(a.out) || a.engine.Env.Getenv("TERM") == "dumb" {
				return errors.New("top needs a terminal; `ctxkeel status` prints the same sessions, and takes --json")
			}
			a.engine.Outbox.Wake = func() { spawnWorker(a) } // a backup need not wait until the user quits
			results, err := tui.Run(cmd.Context(), a.engine, tui.Options{All: all, Colour: a.coloured(), In: a.in, Out: a.out})
			for _, result := range results {
				a.say("%s", result)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list sessions however old")
	return gaugeFlags(a, cmd)
}
