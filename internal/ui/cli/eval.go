package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/eval"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

func evalCommand(a *app) *cobra.Command {
	var labels, cuts string
	cmd := &cobra.Command{
		Use: "eval PATH...", Short: "Score ctxkeel's estimates, forecasts and anchors on past sessions",
		Example: "  ctxkeel eval ~/.claude/projects ~/.codex/sessions\n  ctxkeel eval transcripts --labels instructions.jsonl --json\n  ctxkeel eval --cuts cuts.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (cuts == "") == (len(args) == 0):
				return misused("name either the sessions to score, or a file of --cuts")
			case cuts != "":
				return evaluateCuts(cmd.Context(), a, cuts)
			}
			return evaluate(cmd.Context(), a, args, labels)
		},
	}
	cmd.Flags().StringVar(&labels, "labels", "", "check the anchor against the instructions in this JSON Lines `file`")
	cmd.Flags().StringVar(&cuts, "cuts", "", "score the anchor at the labelled moments in this JSON Lines `file`")
	return a.report(cmd)
}

func evaluate(ctx context.Context, a *app, paths []string, labelsFile string) error {
	var options eval.Options
	if labelsFile != "" {
		data, err := os.ReadFile(labelsFile)
		if err != nil {
			return fmt.Errorf("read the labels: %w", err)
		}
		if options.Labels, err = eval.ParseLabels(data); err != nil {
			return fmt.Errorf("read %s: %w", labelsFile, err)
		}
	}

	refs, problems := chosenSessions(ctx, a, paths)
	for _, problem := range problems {
		a.note("ctxkeel: %s: %s", problem.Path, problem.Error)
	}
	var sessions []eval.Session
	seen := map[host.Ref]bool{}
	for _, ref := range refs {
		if key := (host.Ref{Host: ref.Host, ID: ref.ID, Path: ref.Path}); !seen[key] {
			seen[key] = true
			s, err := a.engine.Glance(ctx, ref)
			if err != nil {
				return err
			}
			sessions = append(sessions, eval.Session{Adapter: s.Adapter, Ref: ref, Fold: *s.Unread()})
		}
	}
	if len(sessions) == 0 {
		return fmt.Errorf("no sessions in %s", strings.Join(paths, ", "))
	}

	report, unreadable := eval.Run(ctx, sessions, options)
	if report.Overall.Sessions == 0 {
		return unreadable
	}
	var textErr error
	err := a.emit(report, func() { textErr = report.WriteText(a.out) })
	// Figures that leave a session out must not pass for the whole.
	if err = errors.Join(err, textErr, unreadable); err == nil && len(problems) > 0 {
		return errReported
	}
	return err
}

func evaluateCuts(ctx context.Context, a *app, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("read the cuts: %w", err)
	}
	cuts, err := eval.ParseCuts(data)
	if err != nil {
		return fmt.Errorf("read %s: %w", file, err)
	}
	report, err := eval.ScoreCuts(ctx, a.engine.Hosts, filepath.Dir(file), cuts)
	if err != nil {
		return err
	}
	var textErr error
	err = a.emit(report, func() { textErr = report.WriteText(a.out) })
	return errors.Join(err, textErr)
}
