// Package cli is the command line. Each command parses its flags, asks package
// engine, and prints.
//
// Results go to standard output, and everything else to standard error. Text from a
// session never reaches a terminal with its control characters. The exit code is 0
// on success, 1 on failure and 2 on misuse; a hook's is always 0.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
)

// version is set when a release is built.
var version string

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return version
}

// app is one run of the program.
type app struct {
	engine   *engine.Engine
	in       io.Reader
	out, err io.Writer
	json     bool
	// ending follows each answer to a host, even an empty one.
	ending string
	// woken says that work has been left in the outbox.
	woken atomic.Bool
}

// newApp does no work. Its error is that of homeFolder.
func newApp() (*app, error) {
	home, err := homeFolder()
	env := host.Env{Home: home, Getenv: os.Getenv}
	dir, _ := os.Getwd()
	a := &app{engine: engine.New(env, registry.All(env), dir), in: os.Stdin, out: os.Stdout, err: os.Stderr}
	a.engine.Outbox.Wake = func() { a.woken.Store(true) }
	return a, err
}

// Main runs the program, and returns its exit code.
func Main() int {
	// Reading leaves little alive, so at the default pace the collector would run every 4 MB.
	debug.SetGCPercent(200)
	a, homeErr := newApp()
	defer startWorker(a)

	args := os.Args[1:]
	if runsAsTracker() {
		args = asStateCommand(args)
	} else if len(args) == 1 && args[0] == "version" {
		args[0] = "--version"
	}
	// A host's calls skip the command tree: it costs time, and its errors exit 2, which blocks the host.
	if len(args) > 0 && (args[0] == "hook" || args[0] == "statusline") && !asksForHelp(args) {
		serveHost(a, args[0], args[1:])
		return 0
	}
	if len(args) > 1 && args[0] == "relay" {
		relay(a, args[1])
		return 0
	}
	if homeErr != nil && !asksForHelp(args) {
		return a.fail(fmt.Errorf("find the home folder: %w", homeErr))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	return a.execute(ctx, args)
}

// homeFolder gives, with any error, a home in which nothing can be read or written. A hook still works with that.
func homeFolder() (string, error) {
	home, err := os.UserHomeDir()
	if err == nil && !filepath.IsAbs(home) {
		err = fmt.Errorf("%q is not a full path", home)
	}
	if err != nil {
		home = os.DevNull
	}
	return home, err
}

func asksForHelp(args []string) bool {
	return len(args) > 0 && (args[len(args)-1] == "--help" || args[len(args)-1] == "-h" || args[0] == "--version")
}

// misuse is an error in how the program was called.
type misuse struct{ error }

func misused(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

func (a *app) execute(ctx context.Context, args []string) int {
	root := rootCommand(a)
	root.SetArgs(args)
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if _, wrong := errors.AsType[misuse](err); err != nil && (wrong || !started) {
		a.fail(err)
		fmt.Fprintf(a.err, "Run `%s --help` for usage.\n", cmd.CommandPath())
		return 2
	}
	return a.fail(err)
}

func (a *app) fail(err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(a.err, "ctxkeel:", printable(err.Error()))
	}
	return 1
}

// Commands gives the command tree, for making the manual. It is not for running.
func Commands() *cobra.Command {
	env := host.Env{Getenv: func(string) string { return "" }}
	return rootCommand(&app{engine: engine.New(env, registry.All(env), "")})
}

func rootCommand(a *app) *cobra.Command {
	root := statusCommand(a)
	root.Use, root.Args, root.RunE = "ctxkeel", nil, orPastSessions(a, root.RunE)
	root.Short = "Keep long AI-agent sessions alive and on course"
	root.Long = `ctxkeel measures an agent's session, saves what matters before a compaction, puts it
back afterwards, and stops the request that would kill the session.

Start with "ctxkeel init". With no command, it shows the status of recent sessions or,
if there are none, where you left off.

` + sessionHelp
	root.Example, root.Version, root.SilenceErrors, root.SilenceUsage = "", Version(), true, true
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up", []*cobra.Command{
			initCommand(a),
			doctorCommand(a),
			uninstallCommand(a),
			configCommand(a),
			tidyCommand(a),
		}},
		{"Look", []*cobra.Command{
			statusCommand(a),
			sessionsCommand(a),
			topCommand(a),
			serveCommand(a),
			watchCommand(a),
			explainCommand(a),
			reportCommand(a),
			replayCommand(a),
			evalCommand(a),
			sentinelCommand(a),
		}},
		{"Carry work over", []*cobra.Command{
			anchorCommand(a), compressCommand(a), checkpointCommand(a), handoffCommand(a), rescueCommand(a),
		}},
		{"Remember", []*cobra.Command{
			stateCommand(a), rememberCommand(a), forgetCommand(a), recallCommand(a), rulesCommand(a), verifyCommand(a),
		}},
		{"Called by hosts", hostCommands(a)},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	guide(root)
	return root
}

// report gives a command the --json flag.
func (a *app) report(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// find gives the session that the optional argument names.
func (a *app) find(ctx context.Context, args []string) (host.Ref, error) {
	return fleet.Find(ctx, a.engine, strings.Join(args, ""))
}

// view reads the session that the optional argument names.
func (a *app) view(ctx context.Context, args []string) (*engine.Session, error) {
	ref, err := a.find(ctx, args)
	if err != nil {
		return nil, err
	}
	s, err := a.engine.View(ctx, ref)
	if err == nil {
		a.warn(s.Project.ConfigErr)
	}
	return s, err
}

// runs binds a command's work to this run of the program.
func (a *app) runs(work func(*app, *cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error { return work(a, cmd, args) }
}
