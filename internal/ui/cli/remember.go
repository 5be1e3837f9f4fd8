package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

func rememberCommand(a *app) *cobra.Command {
	var (
		kind         string
		retire, list bool
	)
	kinds := []string{notes.KindRule, notes.KindDecision, notes.KindTask, notes.KindConfig}
	cmd := &cobra.Command{
		Use: "remember TEXT...", Short: "Pin a rule, or keep a decision, task or setting",
		Example: "  ctxkeel remember Never deploy on Fridays\n  ctxkeel remember --kind decision We use SQLite, because there is one writer",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch text := strings.TrimSpace(strings.Join(args, " ")); {
			case list:
				return listEntries(a)
			case text == "":
				return misused("say what to remember")
			case !slices.Contains(kinds, kind):
				return misused("--kind must be one of %s", strings.Join(kinds, ", "))
			case retire:
				return forgetLine(cmd.Context(), a, text, "")
			default:
				return runRemember(cmd.Context(), a, notes.Entry{Kind: kind, Text: text})
			}
		},
	}
	cmd.Flags().StringVar(&kind, "kind", notes.KindRule, "one of "+strings.Join(kinds, ", "))
	cmd.Flags().BoolVar(&retire, "retire", false, "the same as the forget command")
	cmd.Flags().BoolVar(&list, "list", false, "list the entries in force")
	return a.report(cmd)
}

func runRemember(ctx context.Context, a *app, entry notes.Entry) error {
	entry.Author, entry.Origin, entry.At, entry.Pinned = "user", "command line", a.engine.Now(), entry.Kind == notes.KindRule
	// What an agent writes comes back as a note, even through the user's shell.
	if ref, inside := fleet.Enclosing(ctx, a.engine); inside && !isTerminal(a.in) {
		entry.Author, entry.ByAgent, entry.Pinned, entry.Session = "agent", true, false, ref.ID
	}
	if err := stateFolder(a).Choose(ctx); err != nil {
		return err
	}
	folder := stateFolder(a).TerminalFolder()
	added, err := folder.Remember(ctx, entry)
	if err != nil {
		return err
	}
	path := folder.DurablePath()
	if entry.ByAgent && entry.Kind == notes.KindRule {
		a.note("Run by an agent, this is kept as its note. A person pins a rule by sending a message that starts with `pin:`.")
	}
	return a.emit(map[string]any{"added": len(added) > 0, "path": path}, func() {
		if len(added) == 0 {
			a.say("Already in %s", path)
		} else {
			a.say("Kept in %s", path)
		}
	})
}

func listEntries(a *app) error {
	project := stateFolder(a)
	folders := project.Folders()
	slices.Reverse(folders)
	entries, err := notes.InForce(folders...)
	if err != nil {
		return err
	}
	noteUntrusted(a, project)
	var rows [][]string
	for i, entry := range entries {
		if entries[i].Text = redact.Text(entry.Text); entry.Pinned {
			entry.Kind = "pinned " + entry.Kind
		}
		rows = append(rows, []string{printable(entry.ID), printable(entry.Kind), printable(entry.Author), prose.Line(entries[i].Text, 300)})
	}
	return a.emit(map[string]any{"entries": append([]notes.Entry{}, entries...)}, func() {
		if table(a.out, rows); len(rows) == 0 {
			a.say("Nothing is remembered here yet.")
		}
	})
}

// noteUntrusted says why a project's pinned rules are not in force, if it has any such.
func noteUntrusted(a *app, project *project.Project) {
	if len(project.UntrustedPins()) > 0 {
		a.note("This project's memory files came from elsewhere, so its pinned rules count only after `ctxkeel init --project`.")
	}
}
