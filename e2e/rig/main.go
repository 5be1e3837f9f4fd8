// Package rig runs real hosts away from the user's own set-up. They get
// a scratch home, a cleared environment and, where the system allows it,
// no network but loopback.
//
// A test package calls [Main] from TestMain and [New] from each test.
//
//	CTXKEEL_E2E=1        run the tests; they skip without it
//	CTXKEEL_E2E_HOSTS    where hosts are installed (default: ctxkeel-e2e in the user's cache)
//	CTXKEEL_E2E_KEEP=1   keep the scratch folders
//	CTXKEEL_BIN          a ctxkeel to test, in place of one built from this checkout
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// What Main hands to the copy of the test binary that runs the tests.
const (
	envScratch  = "CTXKEEL_E2E_SCRATCH"
	envPath     = "CTXKEEL_E2E_PATH"
	envIsolated = "CTXKEEL_E2E_ISOLATED"
)

func enabled() bool { return os.Getenv("CTXKEEL_E2E") == "1" }

// Main installs the npm packages, each given as name@version, builds ctxkeel,
// runs the tests without a network, and exits.
func Main(m *testing.M, packages ...string) {
	var code int
	var err error
	switch {
	case enabled() && os.Getenv(envScratch) == "":
		code, err = prepareAndRun(packages)
	case os.Getenv(envIsolated) != "":
		if err = raiseLoopback(); err == nil {
			code = m.Run()
		}
	default:
		code = m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		code = 1
	}
	os.Exit(code)
}

func prepareAndRun(packages []string) (int, error) {
	scratch, err := os.MkdirTemp("", "e2e")
	if err != nil {
		return 0, err
	}
	if os.Getenv("CTXKEEL_E2E_KEEP") == "" {
		defer os.RemoveAll(scratch)
	}
	path, err := installAll(scratch, packages)
	if err != nil {
		return 0, err
	}
	if err := testenv.Build(filepath.Join(scratch, "ctxkeel")); err != nil {
		// Tests of the bare hosts can still run; the others fail when they reach for it.
		fmt.Fprintln(os.Stderr, "rig:", err)
	}

	env := append(os.Environ(), envScratch+"="+scratch, envPath+"="+path)
	args := os.Args
	if prefix := isolation(); prefix != nil {
		args, env = append(prefix, args...), append(env, envIsolated+"=1")
	} else {
		fmt.Fprintln(os.Stderr, "rig: unshare is not available, so the hosts can reach the network")
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stdout, os.Stderr
	err = cmd.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return 1, nil
	}
	return 0, err
}

// isolation returns the command prefix that removes the network, if there is one.
func isolation() []string {
	for _, flags := range []string{"-n", "-rn"} {
		if exec.Command("unshare", flags, "true").Run() == nil {
			return []string{"unshare", flags}
		}
	}
	return nil
}
