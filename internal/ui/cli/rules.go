package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/project/rulebook"
)

func rulesCommand(a *app) *cobra.Command {
	return a.report(&cobra.Command{
		Use: "rules [SESSION]", Short: "Quote the 3 to 5 critical rules, with file and line", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			project := a.engine.Here()
			files, err := project.RulesFiles(a.engine.Dir)
			places := project.Own()
			if _, inside := fleet.Enclosing(cmd.Context(), a.engine); inside || len(args) > 0 {
				s, viewErr := a.view(cmd.Context(), args)
				if viewErr != nil {
					return viewErr
				}
				project, places = s.Project, s.Places()
				files, err = s.RulesFiles()
			}
			a.warn(err)
			noteUntrusted(a, project)

			type quoted struct {
				Text string `json:"text"`
				File string `json:"file"`
				Line int    `json:"line"`
			}
			rules, pinned := []quoted{}, []string{}
			for _, rule := range written.Critical(files) {
				rules = append(rules, quoted{redact.Text(rule.Text), rule.Path, rule.Line})
			}
			for _, pin := range places.Pinned() {
				pinned = append(pinned, pin.Text)
			}
			return a.emit(map[string]any{"rules": rules, "pinned": pinned}, func() {
				if len(rules)+len(pinned) == 0 {
					a.say("No rules found. Write some in AGENTS.md or CLAUDE.md, or pin one with `ctxkeel remember`.")
					return
				}
				a.say("Active rules:")
				for _, rule := range rules {
					a.say("- %s (%s:%d)", rule.Text, a.short(project.Shown(rule.File)), rule.Line)
				}
				for _, text := range pinned {
					a.say("- %s (pinned)", text)
				}
			})
		},
	})
}

func verifyCommand(a *app) *cobra.Command {
	return a.report(&cobra.Command{
		Use: "verify FILE TEXT...", Short: "Check whether a file says something today", Args: cobra.MinimumNArgs(2),
		Long:    "Read FILE again, and print the passage that says TEXT, or the nearest one. The exit code is 1 if it does not hold.",
		Example: `  ctxkeel verify AGENTS.md "never push to main"`,
		RunE: func(_ *cobra.Command, args []string) error {
			verdict, err := rulebook.Verify(args[0], strings.Join(args[1:], " "))
			if err != nil {
				return err
			}
			excerpt := redact.Text(verdict.Excerpt)
			err = a.emit(map[string]any{"holds": verdict.Holds, "file": args[0], "line": verdict.Line, "excerpt": excerpt}, func() {
				switch {
				case verdict.Holds:
					a.say("Holds. %s:%d says:\n  %s", args[0], verdict.Line, excerpt)
				case excerpt != "":
					a.say("Does not hold. The nearest passage, at %s:%d, says:\n  %s", args[0], verdict.Line, excerpt)
				default:
					a.say("Does not hold. %s says nothing like it.", args[0])
				}
			})
			if err == nil && !verdict.Holds {
				return errReported
			}
			return err
		},
	})
}
