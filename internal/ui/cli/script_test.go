package cli_test

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
	"github.com/ctxkeel/ctxkeel/internal/ui/cli"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

// TestScripts runs the terminal sessions in testdata/script, each with a home of its own.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("TZ", "UTC")
			env.Setenv("ROOT", testenv.Root(t))
			env.Setenv("RECORDINGS", filepath.Join(testenv.Root(t), "internal", "host", "claude", "testdata"))
			env.Cd = filepath.Join(env.WorkDir, "shop")
			if err := os.MkdirAll(env.Cd, 0o700); err != nil {
				return err
			}
			return os.MkdirAll(filepath.Join(home, ".claude", "projects", "-shop"), 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "expand": expand},
	})
}

// exits runs a program, and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if failure, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		code = failure.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d", code)
	}
}

// expand copies a file, filling in the script's variables.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

func TestMain(m *testing.M) {
	program := func() {
		if len(os.Args) > 1 && os.Args[1] == "work" { // a detached worker would outlive its script's folder
			return
		}
		os.Exit(cli.Main())
	}
	testscript.Main(m, map[string]func(){"ctxkeel": program, "session-state": program})
}
