package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/willow"
)

func sentinelCommand(a *app) *cobra.Command {
	return a.report(gaugeFlags(a, &cobra.Command{
		Use: "sentinel [SESSION]", Short: "Print STATUS_OK, COMPACT_NOW, HANDOFF_NOW or POSTGRES_DOWN", Args: cobra.MaximumNArgs(1),
		Long: `Print one word and exit 0. With no SESSION it reads Willow's files and, where there are
none, this session; "current" always names this session.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			reading := runSentinel(cmd.Context(), a, args)
			for _, warning := range reading.Warnings {
				a.note("%s", warning)
			}
			return a.emit(map[string]string{"status": reading.Word, "reason": reading.Reason, "next": willow.NextStep(reading.Word)},
				func() { a.say("%s", reading.Word) })
		},
	}))
}

func runSentinel(ctx context.Context, a *app, args []string) willow.Reading {
	reading := willow.Read(ctx, a.engine.Env.Home, a.engine.Here().Config.Postgres)
	if reading.Word == willow.PostgresDown || len(args) == 0 && willow.Present(a.engine.Env.Home) {
		return reading
	}
	s, err := a.view(ctx, args)
	switch {
	case err != nil && len(args) == 0:
		return reading
	case err != nil:
		return willow.Reading{Word: willow.StatusOK, Reason: err.Error(), Warnings: []string{"WARNING: " + err.Error() + " — defaulting to STATUS_OK"}}
	}
	health := policy.Assess(s.Subject())
	return willow.Reading{Word: health.Sentinel, Reason: health.SentinelReason}
}
