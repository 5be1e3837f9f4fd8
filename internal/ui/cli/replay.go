package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

func replayCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "replay [SESSION]", Short: "Show what ctxkeel would have done in a past session", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, err := a.find(cmd.Context(), args)
			if err != nil {
				return err
			}
			steps := []engine.Step{}
			if err := a.engine.Replay(cmd.Context(), ref, func(step engine.Step) { steps = append(steps, step) }); err != nil {
				return err
			}
			return a.emit(map[string]any{"host": ref.Host, "id": ref.ID, "steps": steps}, func() { sayTimeline(a, steps, all) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show every model request too")
	return a.report(gaugeFlags(a, cmd))
}

func sayTimeline(a *app, steps []engine.Step, all bool) {
	var rows [][]string
	actions, guarded := 0, 0
	for i, step := range steps {
		if step.Event == event.Usage && len(step.Actions) == 0 && !all && i < len(steps)-1 {
			continue
		}
		clock, tokens := "", prose.Grouped(step.Tokens)
		if step.At != nil {
			clock = step.At.Local().Format(time.TimeOnly)
		}
		if step.Estimated {
			tokens = "~" + tokens
		}
		rows = append(rows, []string{a.paint(faint, clock), fmt.Sprintf("%8s", tokens), step.Level.String(), string(step.Event) + " " + printable(step.About)})
		for _, action := range step.Actions {
			if actions++; action.Topic == policy.TopicGuard && action.Verb != policy.Tell {
				guarded++
			}
			rows = append(rows, []string{"", "", "", a.paint(yellow, "  would "+string(action.Verb)) + " " + prose.Line(cmp.Or(action.Text, action.Topic), 110)})
		}
		if trim := step.Trim; trim != nil {
			verdict := "too little to spare the summary"
			if trim.Enough {
				verdict = "enough to spare the summary"
			}
			rows = append(rows, []string{"", "", "", fmt.Sprintf("  trim would free ~%s of %s tokens in %s, %s",
				prose.Grouped(trim.Freed), prose.Grouped(trim.Before), prose.Count(trim.Results, "result"), verdict)})
		}
	}
	table(a.out, rows)
	a.say("\n%s in all; the overflow guard would have acted %s. Nothing was changed.", prose.Count(actions, "action"), prose.Count(guarded, "time"))
}
