package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/ui/tools"
)

// These commands keep the printed lines and exit codes of session-state-tracker.

// stateProgram is the name under which the binary is that skill's command.
const stateProgram = "session-state"

func runsAsTracker() bool {
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == stateProgram
}

func asStateCommand(args []string) []string {
	if len(args) == 0 || !slices.Contains([]string{"show", "set", "refresh", "clear"}, args[0]) {
		args = []string{"--help"}
	}
	return append([]string{"state"}, args...)
}

func stateCommand(a *app) *cobra.Command {
	tracker := func(run func(context.Context, *app, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			err := run(cmd.Context(), a, args)
			switch {
			case err == nil, errors.Is(err, errReported):
				return err
			case runsAsTracker():
				a.note("Error: %v", err)
				return errReported
			}
			return errors.New(strings.TrimPrefix(err.Error(), "writeState validation error: State validation failed: "))
		}
	}
	cmd := &cobra.Command{
		Use: "state", Short: "Show or change the saved state of the task", Args: cobra.NoArgs,
		Long: "Show or change the saved state of the task, which a new session here resumes. It is kept in\nSESSION_STATE.md. Through a link named " + stateProgram + ", the binary is this command.",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	set := &cobra.Command{
		Use: "set KEY VALUE...", Short: "Set one field", RunE: tracker(setState),
		Long: "Set one field. KEY is project, task, status, last_action, next_steps, or a name of your own.\nThe status is active, blocked, done or in-progress.",
		Example: `  ctxkeel state set task Port the parser
  ctxkeel state set next_steps '["Write tests", "Update the docs"]'`,
	}
	set.Flags().SetInterspersed(false) // a value may start with a dash
	cmd.AddCommand(
		a.report(&cobra.Command{Use: "show [SESSION]", Short: "Print the state, or that of one session or channel", Args: cobra.MaximumNArgs(1), RunE: tracker(showState)}),
		set,
		&cobra.Command{Use: "refresh [SESSION]", Short: "Work the state out from a session", Args: cobra.MaximumNArgs(1), RunE: tracker(refreshState)},
		&cobra.Command{Use: "clear", Short: "Empty the state, so that nothing resumes", Args: cobra.NoArgs, RunE: tracker(clearState)},
	)
	return cmd
}

// stateFolder is the project whose memory files a command means.
func stateFolder(a *app) *project.Project {
	if dir := a.engine.Env.Getenv("OPENCLAW_WORKSPACE"); dir != "" {
		if absolute, err := filepath.Abs(dir); err == nil {
			return a.engine.Projects.Open(project.Key{Dir: absolute, Hosted: true})
		}
	}
	return a.engine.Here().AsHosted()
}

// showSessionState gives what was saved for a session on purpose, or else what its records say now.
func showSessionState(ctx context.Context, a *app, args []string) error {
	s, err := a.view(ctx, args)
	if err != nil {
		return err
	}
	state, err := s.Places().State.ReadState()
	if err != nil || state.Guessed || state.Notes || state.Empty() || !s.Owns(state) {
		state = notes.Unsaved(s.Scribe().Discover())
	}
	return a.emit(state, func() { a.say("%s", state.Show()) })
}

func showState(ctx context.Context, a *app, args []string) error {
	if len(args) > 0 {
		return showSessionState(ctx, a, args)
	}
	state, err := stateFolder(a).Own().State.ReadState()
	if errors.Is(err, fs.ErrNotExist) {
		return a.emit(nil, func() { a.say("SESSION_STATE.md does not exist or is empty.") })
	}
	if err != nil {
		return err
	}
	return a.emit(state, func() { a.say("%s", state.Show()) })
}

// writeState writes the checkout's SESSION_STATE.md, on behalf of the session that the command runs in, if any.
func writeState(ctx context.Context, a *app, fields func(notes.Folder) ([]notes.Field, error)) (*notes.State, error) {
	ref, _ := fleet.Enclosing(ctx, a.engine)
	here := stateFolder(a)
	kept := here.Own().State
	changes, err := fields(kept)
	if err != nil {
		return nil, err
	}
	state, err := kept.WriteState(ctx, changes, ref.ID, a.engine.Now())
	if err != nil {
		return nil, err
	}
	return state, errors.Join(kept.MoveState(ctx, here.Tree()), here.Choose(ctx))
}

func setState(ctx context.Context, a *app, args []string) error {
	if len(args) < 2 && !runsAsTracker() {
		return errors.New("state set takes KEY VALUE..., such as: ctxkeel state set task Port the parser")
	}
	if len(args) < 2 {
		a.note("Usage: session-state set <key> <value>")
		return errReported
	}
	value := strings.Join(args[1:], " ")
	_, err := writeState(ctx, a, func(notes.Folder) ([]notes.Field, error) {
		return []notes.Field{notes.ParseField(args[0], value)}, nil
	})
	if err == nil {
		a.say("%s", redact.Text("Set "+args[0]+" = "+value))
	}
	return err
}

func refreshState(ctx context.Context, a *app, args []string) error {
	a.engine.Dir = stateFolder(a).Dir
	s, err := a.view(ctx, args)
	if err != nil {
		return err
	}
	state, err := writeState(ctx, a, func(folder notes.Folder) ([]notes.Field, error) { return tools.Discovered(s, folder, "", 0) })
	if err == nil {
		a.say("SESSION_STATE.md refreshed from session transcripts.\nProject: %s\nTask: %s", state.Project, state.Task)
	}
	return err
}

func clearState(ctx context.Context, a *app, _ []string) error {
	places := stateFolder(a).Own()
	err := places.State.ClearState(ctx, a.engine.Now())
	if err == nil && places.Drafts != places.State { // so that its handoffs do not resume
		err = places.Drafts.ClearState(ctx, a.engine.Now())
	}
	if err == nil {
		a.say("SESSION_STATE.md cleared.")
	}
	return err
}
