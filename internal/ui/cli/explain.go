package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

func explainCommand(a *app) *cobra.Command {
	return a.report(gaugeFlags(a, &cobra.Command{
		Use: "explain [SESSION]", Short: "Show what fills the context, and what the last summary lost", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.view(cmd.Context(), args)
			if err != nil {
				return err
			}
			explanation := s.Explain()
			return a.emit(explanation, func() { sayExplanation(a, explanation) })
		},
	}))
}

func sayExplanation(a *app, e engine.Explanation) {
	const barWidth = 12
	gauge := &e.Session.Context
	a.say("%s: %s of %s tokens. The shares below are estimates.", e.Session.Ref.Name(), gauge.Shown(prose.Grouped), prose.Grouped(gauge.Window))
	for _, group := range []struct {
		title string
		parts []brief.Part
	}{{"By kind", e.Kinds}, {"By tool", e.Tools}, {"By file read", e.Files}, {"Read more than once", e.Repeated}, {"Largest items", e.Largest}} {
		var rows [][]string
		for _, part := range group.parts {
			name := printable(part.Name)
			if part.Count > 1 {
				name += fmt.Sprintf(" ×%d", part.Count)
			}
			share := float64(part.Tokens) / float64(max(1, engine.Or(gauge.Tokens)))
			rows = append(rows, []string{fmt.Sprintf("  %8s", "~"+prose.Grouped(part.Tokens)), bar(share, barWidth), name})
		}
		if rows != nil {
			fmt.Fprintln(a.out, "\n"+a.paint(bold, group.title))
			table(a.out, rows)
		}
	}
	if e.Audit != nil {
		sayAudit(a, e.Audit)
	}
	for _, advice := range e.Advice {
		a.say("\n%s", advice)
	}
}

func sayAudit(a *app, audit *brief.Audit) {
	fmt.Fprintln(a.out, "\n"+a.paint(bold, "The last compaction's summary"))
	if audit.Empty {
		a.say("  It is empty or a placeholder.")
	}
	var rows [][]string
	for _, item := range audit.Items {
		fate := a.paint(red, "lost")
		if item.Kept {
			fate = a.paint(green, "kept")
		}
		rows = append(rows, []string{"  " + fate, item.Kind, printable(item.Text)})
	}
	table(a.out, rows)
}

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
	}
	table(a.out, rows)
	a.say("\n%s in all; the overflow guard would have acted %s. Nothing was changed.", prose.Count(actions, "action"), prose.Count(guarded, "time"))
}
