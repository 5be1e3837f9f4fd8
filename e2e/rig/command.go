package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs a command to its end, with nothing on its input.
func (r *Rig) Run(name string, args ...string) Result {
	r.T.Helper()
	return r.Start(name, args...).Wait()
}

// Must is Run for a command that has to succeed. It returns the standard output.
func (r *Rig) Must(name string, args ...string) string {
	r.T.Helper()
	result := r.Run(name, args...)
	if result.Code != 0 {
		r.T.Fatalf("%s %q: exit %d\n%s%s", name, args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Ctxkeel is Must for ctxkeel. Where it may fail, use Run with r.Bin.
func (r *Rig) Ctxkeel(args ...string) string {
	r.T.Helper()
	return r.Must(r.Bin, args...)
}

// JSON runs ctxkeel with --json added, and decodes what it prints.
func (r *Rig) JSON(into any, args ...string) {
	r.T.Helper()
	out := r.Ctxkeel(append(args[:len(args):len(args)], "--json")...)
	if err := json.Unmarshal([]byte(out), into); err != nil {
		r.T.Fatalf("ctxkeel %q: %v\n%s", args, err, out)
	}
}

// A Process is a running command, in a process group of its own.
type Process struct {
	Stdin io.WriteCloser

	rig            *Rig
	cmd            *exec.Cmd
	cancel         context.CancelFunc
	done           chan struct{}
	stdout, stderr output
	taken          int // how much of stdout AwaitLine has passed on
}

// Start starts a command in the project, finding it on the rig's PATH. It is
// killed, with its children, when the test ends.
func (r *Rig) Start(name string, args ...string) *Process {
	r.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, r.lookPath(name), args...)
	p := &Process{rig: r, cmd: cmd, cancel: cancel, done: make(chan struct{})}
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Project, &p.stdout, &p.stderr
	cmd.Env = []string{"PWD=" + r.Project}
	for key, value := range r.Env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.WaitDelay = 2 * time.Second // a detached child may hold the pipes
	ownGroup(cmd)
	var err error
	p.Stdin, err = cmd.StdinPipe()
	r.must(err)
	r.must(cmd.Start())
	go func() {
		_ = cmd.Wait() // the exit code says it
		close(p.done)
	}()
	r.T.Cleanup(p.Kill)
	return p
}

func (r *Rig) lookPath(name string) string {
	r.T.Helper()
	if filepath.IsAbs(name) {
		return name
	}
	for _, dir := range filepath.SplitList(r.Env["PATH"]) {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	r.T.Fatalf("%s is not in %s", name, r.Env["PATH"])
	return ""
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has printed to its error stream so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait closes the process's input and waits for it to end.
func (p *Process) Wait() Result {
	p.rig.T.Helper()
	_ = p.Stdin.Close()
	select {
	case <-p.done:
	case <-time.After(p.rig.Timeout):
		p.Kill()
		p.rig.T.Fatalf("%s: still running after %v\n%s%s", strings.Join(p.cmd.Args, " "), p.rig.Timeout, p.Stdout(), p.Stderr())
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode()}
}

// Kill ends the process and its group, if it still runs.
func (p *Process) Kill() {
	p.cancel()
	<-p.done
}

// Send writes a message to a process's input, as a line of JSON.
func (r *Rig) Send(p *Process, message any) {
	r.T.Helper()
	if err := json.NewEncoder(p.Stdin).Encode(message); err != nil {
		r.T.Fatalf("send %.200s: %v\n%s", fmt.Sprint(message), err, p.Stderr())
	}
}

// AwaitLine passes each new whole line that a process prints to take, until that has had enough.
// The process must not end before then.
func (r *Rig) AwaitLine(p *Process, what string, take func(line string) (enough bool)) {
	r.T.Helper()
	from := p.taken
	r.Await(what, func() bool {
		exited := p.Exited()
		for line := range strings.Lines(p.Stdout()[p.taken:]) {
			if !strings.HasSuffix(line, "\n") {
				break
			}
			if p.taken += len(line); take(line) {
				return true
			}
		}
		if exited {
			r.T.Fatalf("%s exited before %s:\n%s%s", filepath.Base(p.cmd.Path), what, p.Stdout()[from:], p.Stderr())
		}
		return false
	})
}

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
