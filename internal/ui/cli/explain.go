package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/footprint"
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
	gauge := &e.Session.Context
	a.say("%s: %s of %s tokens. The shares below are estimates.", e.Session.Ref.Name(), gauge.Shown(prose.Grouped), prose.Grouped(gauge.Window))
	sayShares(a, e.Lists(), engine.Or(gauge.Tokens))
	if e.Audit != nil && (e.Audit.Empty || len(e.Audit.Items) > 0) {
		sayAudit(a, e.Audit)
	}
	for _, advice := range e.Advice {
		a.say("\n%s", advice)
	}
}

func sayShares(a *app, lists []footprint.List, total int) {
	const barWidth = 12
	for _, list := range lists {
		var rows [][]string
		for _, part := range list.Parts {
			name := printable(part.Name)
			if part.Count > 1 {
				name += " ×" + prose.Grouped(part.Count)
			}
			rows = append(rows, []string{figure(part.Tokens), bar(float64(part.Tokens)/float64(max(1, total)), barWidth), name})
		}
		if rows != nil {
			fmt.Fprintln(a.out, "\n"+a.paint(bold, list.Title))
			table(a.out, rows)
		}
	}
}

func figure(tokens int) string { return fmt.Sprintf("%12s", "~"+prose.Grouped(tokens)) }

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
