package tui

import (
	"context"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// A plan says what an action would do to a session, in a dialog that asks before doing it.
type plan func(context.Context, *engine.Engine, host.Ref) (dialog, error)

func compress(ctx context.Context, e *engine.Engine, ref host.Ref) (dialog, error) {
	return dialog{
		title: "Compress", question: "Write the summary?",
		text: "This appends a summary of the session to today's memory file, and saves its rules, decisions and state.\n\n" +
			"The session itself is not changed. To free its context, compact it in its host.",
		act: func() (string, error) {
			var summary engine.Summary
			err := e.Edit(ctx, ref, func(s *engine.Session) (err error) {
				summary, err = s.Scribe().Compress(ctx)
				return err
			})
			switch {
			case summary.Written:
				return "Wrote the " + summary.Level + " summary to " + summary.Path, err
			case summary.Path != "":
				return "This cycle's " + summary.Level + " summary is already in " + summary.Path, err
			}
			return "The " + summary.Level + " summary was left to summary.command.", err
		},
	}, nil
}

func handOff(ctx context.Context, e *engine.Engine, ref host.Ref) (dialog, error) {
	d := dialog{title: "Handoff from"}
	s, err := e.View(ctx, ref)
	if err != nil {
		return d, err
	}
	d.text, d.question = brief.Handoff(s.Material()), "Save it, for the next session there to resume?"
	d.act = func() (string, error) {
		path, err := s.Scribe().SaveHandoff(ctx)
		return "Saved the handoff to " + path, err
	}
	return d, nil
}

func rescue(ctx context.Context, e *engine.Engine, ref host.Ref) (dialog, error) {
	d := dialog{title: "Rescue", text: "This session is not stuck, so there is nothing to rescue."}
	cure, err := e.PlanRescue(ctx, ref)
	if err != nil || cure.Stuck == nil {
		return d, err
	}
	d.text, d.question = plainLines(cure.Plan()), "Go ahead?"
	if cure.NeedsConsent() {
		d.question = "Have the host " + cure.Method + " this session?"
	}
	d.act = func() (string, error) {
		err := e.Rescue(ctx, cure)
		return strings.Join(cure.Outcome(), "\n"), err
	}
	return d, nil
}

func plainLines(lines []string) string {
	for i, line := range lines {
		lines[i] = line[:len(line)-len(strings.TrimLeft(line, " "))] + plain(strings.TrimLeft(line, " "))
	}
	return strings.Join(lines, "\n")
}
