package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/willow"
)

func (a *app) sentinelCommand() *cobra.Command {
	return a.report(a.gaugeFlags(&cobra.Command{
		Use: "sentinel [SESSION]", Short: "Print STATUS_OK, COMPACT_NOW, HANDOFF_NOW or POSTGRES_DOWN", Args: cobra.MaximumNArgs(1),
		Long: `Print one word and exit 0. With no SESSION it reads Willow's files and, where there are
none, this session; "current" always names this session.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			reading := a.sentinel(cmd.Context(), args)
			for _, warning := range reading.Warnings {
				a.note("%s", warning)
			}
			return a.emit(map[string]string{"status": reading.Word, "reason": reading.Reason, "next": monitor.NextStep(reading.Word)},
				func() { a.say("%s", reading.Word) })
		},
	}))
}

func (a *app) sentinel(ctx context.Context, args []string) willow.Reading {
	reading := a.Project(a.Dir).Willow(ctx)
	if reading.Word == willow.PostgresDown || len(args) == 0 && willow.Present(a.Env.Home) {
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
