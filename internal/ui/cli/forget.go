package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

func forgetCommand(a *app) *cobra.Command {
	var session string
	cmd := &cobra.Command{
		Use: "forget TEXT...", Short: "Withdraw a pin, a note or a restored line", SuggestFor: []string{"unpin", "retire"},
		Long: `Withdraw a pin, a note or a restored line from anchors, handoffs, the durable state and drift checks.

TEXT is some of its words, or an id from "ctxkeel remember --list". If it means no line, or
several, nothing changes and the candidates are listed. In a chat, send "unpin: TEXT".`,
		Example: "  ctxkeel forget deploy on Fridays", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return forgetLine(cmd.Context(), a, strings.Join(args, " "), session)
		},
	}
	cmd.Flags().StringVar(&session, "session", "", "the `SESSION` whose line it is; left out, the newest here")
	return a.report(cmd)
}

func forgetLine(ctx context.Context, a *app, text, session string) error {
	here := stateFolder(a)
	forgetting := engine.Forgetting{Text: text, Author: "user", At: a.engine.Now(), Record: here.Own().Pins[0], Folders: here.Folders()}
	if _, inside := fleet.Enclosing(ctx, a.engine); inside && !isTerminal(a.in) {
		forgetting.Author, forgetting.ByAgent = "agent", true
	}
	switch s, err := a.view(ctx, []string{session}); {
	case err == nil && (session != "" || !s.State.Facts.Group):
		places := s.Places()
		forgetting.Work, forgetting.Record = s.Work(), places.Pins[0]
		forgetting.Folders = slices.Concat(places.Pins, s.Project.Folders(), forgetting.Folders)
	case session != "":
		return err
	}
	record, err := forgetting.Do(ctx)
	if err != nil {
		return err
	}
	return a.emit(record, func() { a.say("Withdrawn: %s", record.Text) })
}
