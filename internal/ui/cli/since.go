package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/config"
)

// sinceFlag gives a command --since. With no usual value, start stays zero unless the flag is given.
func sinceFlag(a *app, cmd *cobra.Command, start *time.Time, usual string) {
	value := &since{start: start, now: a.engine.Now}
	if usual != "" {
		_ = value.Set(usual) // it is a constant
	}
	cmd.Flags().Var(value, "since", "leave out what is older than this `time`, such as 7d, yesterday or 2026-02-14")
}

type since struct {
	text  string
	start *time.Time
	now   func() time.Time
}

func (s *since) String() string { return s.text }
func (*since) Type() string     { return "time" }

func (s *since) Set(text string) (err error) {
	s.text = text
	*s.start, err = config.ParseSince(text, s.now())
	return err
}
