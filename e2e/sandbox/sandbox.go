//go:build unix

// Package sandbox runs the built ctxkeel in a scratch home, among hosts that are only
// imitated. The environment is cleared. Unlike package rig, it needs nothing but Go.
//
// A test package calls [Main] from TestMain and [New] from each test.
package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// hang is far above every deadline of the product, so that a busy machine fails no test.
const hang = 2 * time.Minute

// scratch holds the binary, the folder that is PATH, and every box.
var scratch string

// Main builds ctxkeel, or takes the one that CTXKEEL_BIN names, runs the tests and exits.
func Main(m *testing.M) {
	code := 1
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func prepare() (err error) {
	if scratch, err = os.MkdirTemp("", "sandbox"); err != nil {
		return err
	}
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	if err := os.Chmod(scratch, 0o755); err != nil { // some tests run as another user
		return err
	}
	if err := os.Mkdir(filepath.Join(scratch, "path"), 0o755); err != nil {
		return err
	}
	// PATH holds these alone, so that no real host can be found.
	for _, name := range []string{"sh", "cat", "cp", "rm", "git", "mount", "unshare", "strace", "touch"} {
		if path, err := exec.LookPath(name); err == nil {
			if err := os.Symlink(path, Program(name)); err != nil {
				return err
			}
		}
	}
	return testenv.Build(Binary())
}

// Binary is the ctxkeel under test.
func Binary() string { return filepath.Join(scratch, "ctxkeel") }

// Program is where one of the few programs on a box's PATH is, if this system has it.
func Program(name string) string { return filepath.Join(scratch, "path", name) }

// A Box is one pretend user's machine. Its methods fail the test on any error.
type Box struct {
	T testing.TB
	// Root holds Home and Project. Data and Cache are ctxkeel's folders in Home.
	Root, Home, Project, Data, Cache string
	Env                              []string
	// Wrap is a command that runs ctxkeel, which is added to its arguments.
	Wrap []string
	// User, if set, is who ctxkeel runs as.
	User *syscall.Credential
}

// New makes an empty home and project.
func New(t testing.TB) *Box {
	t.Helper()
	testenv.DependOnSource(t)
	b := &Box{T: t}
	root := filepath.Join(scratch, "box"+rand.Text()[:10]) // unlike a test's own folder, another user can reach it
	b.Check(os.Mkdir(root, 0o700))
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	b.Root, b.Home, b.Project = root, filepath.Join(root, "home"), filepath.Join(root, "project")
	b.Data, b.Cache = filepath.Join(b.Home, ".local/state/ctxkeel"), filepath.Join(b.Home, ".cache/ctxkeel")
	b.Check(os.Mkdir(b.Home, 0o755))
	b.Check(os.Mkdir(b.Project, 0o755))
	b.Env = []string{"HOME=" + b.Home, "PATH=" + Program(""), "TZ=UTC", "GIT_CONFIG_NOSYSTEM=1"}
	return b
}

// Check fails the test on an error.
func (b *Box) Check(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// Need skips the test unless the command works here.
func (b *Box) Need(program string, args ...string) {
	b.T.Helper()
	if out, err := b.command(b.T.Context(), append([]string{Program(program)}, args...)).CombinedOutput(); err != nil {
		b.T.Skipf("needs %s %s: %v %s", program, strings.Join(args, " "), err, out)
	}
}

// A Result is how a run ended.
type Result struct {
	Stdout, Stderr string
	// Code is -1 after a signal.
	Code      int
	Took, CPU time.Duration
	// Peak is the most memory that it held, in bytes.
	Peak int
}

func (b *Box) command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = b.Project, b.Env, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: b.User}
	return cmd
}

// Exec runs a command, and then waits for whatever it left running in the background.
// Its input may be nil, and so may its output, which then goes to the result. It may be called from any goroutine.
func (b *Box) Exec(in io.Reader, out io.Writer, argv ...string) Result {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	defer cancel()
	// Every descendant inherits this pipe, so it ends when the last of them does.
	ended, running, err := os.Pipe()
	if err != nil {
		b.T.Error(err)
		return Result{Code: -1}
	}
	defer ended.Close()
	var stdout, stderr bytes.Buffer
	if out == nil {
		out = &stdout
	}
	cmd := b.command(ctx, argv)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = in, out, &stderr, []*os.File{running}
	started := time.Now()
	err = cmd.Run()
	running.Close()
	state := cmd.ProcessState
	if state == nil {
		b.T.Error(err)
		return Result{Code: -1}
	}
	result := Result{
		Stdout: stdout.String(), Stderr: stderr.String(), Code: state.ExitCode(),
		Took: time.Since(started), CPU: state.UserTime() + state.SystemTime(), Peak: int(state.SysUsage().(*syscall.Rusage).Maxrss),
	}
	if runtime.GOOS != "darwin" {
		result.Peak <<= 10
	}
	_ = ended.SetReadDeadline(started.Add(hang))
	if _, err := io.Copy(io.Discard, ended); err != nil {
		b.T.Errorf("%q, or what it started, hangs", argv)
	}
	return result
}

// Argv is the command line that runs ctxkeel with args.
func (b *Box) Argv(args ...string) []string { return slices.Concat(b.Wrap, []string{Binary()}, args) }

// Run runs ctxkeel.
func (b *Box) Run(args ...string) Result {
	b.T.Helper()
	return b.Exec(nil, nil, b.Argv(args...)...)
}

// Must runs a ctxkeel command that has to succeed, and gives what it printed.
func (b *Box) Must(args ...string) string {
	b.T.Helper()
	result := b.Run(args...)
	if result.Code != 0 {
		b.T.Fatalf("ctxkeel %q: exit %d\n%s%s", args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Hook calls a host's hook, and fails the test unless it is [Box.Harmless].
func (b *Box) Hook(host, payload string) string {
	b.T.Helper()
	return b.Harmless(b.Exec(strings.NewReader(payload), nil, b.Argv("hook", host)...))
}

// Harmless fails the test unless a hook ended soon, with 0, and printed nothing or an answer that blocks nothing. It gives the answer.
func (b *Box) Harmless(result Result) string {
	b.T.Helper()
	const generous = 20 * time.Second
	if result.Code != 0 || result.Stderr != "" || result.Took > generous {
		b.T.Errorf("a hook exited with %d after %v: %.600s", result.Code, result.Took, result.Stderr)
	}
	if strings.HasPrefix(result.Stdout, "{") {
		var answer struct {
			Decision, Refuse   string
			HookSpecificOutput struct{ PermissionDecision string }
		}
		if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil || answer.Decision+answer.Refuse+answer.HookSpecificOutput.PermissionDecision != "" {
			b.T.Errorf("a hook's answer is invalid or blocks: %v %.600s", err, result.Stdout)
		}
	} else if result.Stdout != "" && !strings.HasPrefix(result.Stdout, "[ctxkeel") { // words for Claude Code's summariser
		b.T.Errorf("a hook printed %.600q", result.Stdout)
	}
	return result.Stdout
}

// Write makes a file and its folders. Here and in Read, a relative path is in the project.
func (b *Box) Write(path, content string) {
	b.T.Helper()
	b.Check(os.MkdirAll(filepath.Dir(b.abs(path)), 0o755))
	b.Check(os.WriteFile(b.abs(path), []byte(content), 0o644))
}

// Read gives a file's content, or "" if it is not a regular file.
func (b *Box) Read(path string) string {
	if info, err := os.Lstat(b.abs(path)); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(b.abs(path))
	return string(content)
}

func (b *Box) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.Project, path)
}

// Configure writes the user's settings.
func (b *Box) Configure(toml string) {
	b.T.Helper()
	b.Write(filepath.Join(b.Home, ".config/ctxkeel/config.toml"), toml)
}

// Files gives the content of every regular file below the folders, by its full path.
func (b *Box) Files(dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(b.abs(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				files[path] = b.Read(path)
			}
			return nil
		})
	}
	return files
}

// Faults is the text of the fault log.
func (b *Box) Faults() string { return b.Read(filepath.Join(b.Data, "faults.jsonl")) }

// HookLine gives the shell line that init put in a host's settings, a file in the home.
func (b *Box) HookLine(settings string) string {
	b.T.Helper()
	var installed struct {
		Hooks struct {
			SessionStart []struct{ Hooks []struct{ Command string } }
		}
	}
	b.Check(json.Unmarshal([]byte(b.Read(filepath.Join(b.Home, settings))), &installed))
	return installed.Hooks.SessionStart[0].Hooks[0].Command
}
