package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

func (a *app) explainCommand() *cobra.Command {
	return a.report(a.gaugeFlags(&cobra.Command{
		Use: "explain [SESSION]", Short: "Show what fills the context, and what the last summary lost", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.view(cmd.Context(), args)
			if err != nil {
				return err
			}
			explanation := s.Explain()
			return a.emit(explanation, func() { a.explain(explanation) })
		},
	}))
}

func (a *app) explain(e monitor.Explanation) {
	const barWidth = 12
	gauge := &e.Session.Context
	a.say("%s: %s of %s tokens. The shares below are estimates.", monitor.Name(e.Session.Ref), gauge.Shown(policy.Grouped), policy.Grouped(gauge.Window))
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
			share := float64(part.Tokens) / float64(max(1, monitor.Or(gauge.Tokens)))
			rows = append(rows, []string{fmt.Sprintf("  %8s", "~"+policy.Grouped(part.Tokens)), bar(share, barWidth), name})
		}
		if rows != nil {
			fmt.Fprintln(a.out, "\n"+a.paint(bold, group.title))
			table(a.out, rows)
		}
	}
	if e.Audit != nil {
		a.audit(e.Audit)
	}
	for _, advice := range e.Advice {
		a.say("\n%s", advice)
	}
}

func (a *app) audit(audit *brief.Audit) {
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

func (a *app) replayCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "replay [SESSION]", Short: "Show what ctxkeel would have done in a past session", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, err := a.find(cmd.Context(), args)
			if err != nil {
				return err
			}
			steps := []monitor.Step{}
			if err := a.Replay(cmd.Context(), ref, func(step monitor.Step) { steps = append(steps, step) }); err != nil {
				return err
			}
			return a.emit(map[string]any{"host": ref.Host, "id": ref.ID, "steps": steps}, func() { a.timeline(steps, all) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show every model request too")
	return a.report(a.gaugeFlags(cmd))
}

func (a *app) timeline(steps []monitor.Step, all bool) {
	var rows [][]string
	actions, guarded := 0, 0
	for i, step := range steps {
		if step.Event == session.Usage && len(step.Actions) == 0 && !all && i < len(steps)-1 {
			continue
		}
		clock, tokens := "", policy.Grouped(step.Tokens)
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
			rows = append(rows, []string{"", "", "", a.paint(yellow, "  would "+string(action.Verb)) + " " + brief.Line(cmp.Or(action.Text, action.Topic), 110)})
		}
	}
	table(a.out, rows)
	a.say("\n%s in all; the overflow guard would have acted %s. Nothing was changed.", policy.Count(actions, "action"), policy.Count(guarded, "time"))
}
