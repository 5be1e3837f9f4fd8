package cli

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/memory"
	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/redact"
	"github.com/ctxkeel/ctxkeel/internal/tools"
)

// These commands keep the printed lines and exit codes of session-state-tracker.

// stateProgram is the name under which the binary is that skill's command.
const stateProgram = "session-state"

func asStateCommand(args []string) []string {
	if len(args) == 0 || !slices.Contains([]string{"show", "set", "refresh", "clear"}, args[0]) {
		args = []string{"--help"}
	}
	return append([]string{"state"}, args...)
}

func (a *app) stateCommand() *cobra.Command {
	tracker := func(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			err := run(cmd.Context(), args)
			if err != nil && !errors.Is(err, errReported) {
				a.note("Error: %v", err)
				return errReported
			}
			return err
		}
	}
	cmd := &cobra.Command{
		Use: "state", Short: "Show or change SESSION_STATE.md", Args: cobra.NoArgs,
		Long: "Show or change SESSION_STATE.md. Through a link named " + stateProgram + ", the binary is this command.",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	set := &cobra.Command{
		Use: "set KEY VALUE...", Short: "Set one field", RunE: tracker(a.setState),
		Example: `  ctxkeel state set task Port the parser
  ctxkeel state set next_steps '["Write tests", "Update the docs"]'`,
	}
	set.Flags().SetInterspersed(false) // a value may start with a dash
	cmd.AddCommand(
		a.report(&cobra.Command{Use: "show", Short: "Print the state", Args: cobra.NoArgs, RunE: tracker(a.showState)}),
		set,
		&cobra.Command{Use: "refresh [SESSION]", Short: "Work the state out from a session", Args: cobra.MaximumNArgs(1), RunE: tracker(a.refreshState)},
		&cobra.Command{Use: "clear", Short: "Empty the state, so that nothing resumes", Args: cobra.NoArgs, RunE: tracker(a.clearState)},
	)
	return cmd
}

// workspace is the project whose memory files a command means.
func (a *app) workspace() *monitor.Project {
	if dir := a.Env.Getenv("OPENCLAW_WORKSPACE"); dir != "" {
		if absolute, err := filepath.Abs(dir); err == nil {
			return a.HostedProject(absolute)
		}
	}
	return a.Project(a.Dir)
}

func (a *app) showState(context.Context, []string) error {
	state, err := a.workspace().Folder().ReadState()
	if errors.Is(err, fs.ErrNotExist) {
		return a.emit(nil, func() { a.say("SESSION_STATE.md does not exist or is empty.") })
	}
	if err != nil {
		return err
	}
	return a.emit(state, func() { a.say("%s", state.Show()) })
}

// writeState writes on behalf of the session that the command runs in, if any.
func (a *app) writeState(ctx context.Context, fields func(memory.Folder) ([]memory.Field, error)) (state *memory.State, err error) {
	ref, _ := a.Enclosing(ctx)
	err = a.workspace().Write(func(folder memory.Folder) error {
		changes, err := fields(folder)
		if err == nil {
			state, err = folder.WriteState(ctx, changes, ref.ID, a.Now())
		}
		return err
	})
	return state, err
}

func (a *app) setState(ctx context.Context, args []string) error {
	if len(args) < 2 {
		a.note("Usage: session-state set <key> <value>")
		return errReported
	}
	value := strings.Join(args[1:], " ")
	_, err := a.writeState(ctx, func(memory.Folder) ([]memory.Field, error) {
		return []memory.Field{memory.ParseField(args[0], value)}, nil
	})
	if err == nil {
		a.say("%s", redact.Text("Set "+args[0]+" = "+value))
	}
	return err
}

func (a *app) refreshState(ctx context.Context, args []string) error {
	a.Dir = a.workspace().Dir
	s, err := a.view(ctx, args)
	if err != nil {
		return err
	}
	state, err := a.writeState(ctx, func(folder memory.Folder) ([]memory.Field, error) { return tools.Discovered(s, folder, "", 0) })
	if err == nil {
		a.say("SESSION_STATE.md refreshed from session transcripts.\nProject: %s\nTask: %s", state.Project, state.Task)
	}
	return err
}

func (a *app) clearState(ctx context.Context, _ []string) error {
	err := a.workspace().Folder().ClearState(ctx, a.Now())
	if err == nil {
		a.say("SESSION_STATE.md cleared.")
	}
	return err
}
