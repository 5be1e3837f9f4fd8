package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/tui"
)

func (a *app) topCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "top", Short: "Show every session live, worst first", Args: cobra.NoArgs,
		Long: "Top shows the sessions of every host as they change, worst first. Press ? for the keys.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !isTerminal(a.in) || !isTerminal(a.out) || a.Env.Getenv("TERM") == "dumb" {
				return errors.New("top needs a terminal; `ctxkeel status` prints the same sessions, and takes --json")
			}
			a.Wake = a.spawnWorker // a backup need not wait until the user quits
			results, err := tui.Run(cmd.Context(), a.Monitor, tui.Options{All: all, Colour: a.coloured(), In: a.in, Out: a.out})
			for _, result := range results {
				a.say("%s", result)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list sessions however old")
	return a.gaugeFlags(cmd)
}
