package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	// hookDeadline is when a hook gives up, whatever it is waiting for.
	hookDeadline = 1800 * time.Millisecond
	// maxPayload is the most that a hook reads, in bytes.
	maxPayload = 128 << 20
)

// serveHost runs a hook or the status line. It prints a whole answer or nothing, in time, whatever happens.
func serveHost(a *app, command string, args []string) {
	if command == "hook" && len(args) == 0 {
		a.engine.Log("", command, errors.New("no host was named"))
		return
	}
	logCrashes(a)
	if command == "statusline" {
		wrapped := ""
		if len(args) == 2 && args[0] == "--wrap" {
			wrapped = args[1]
		}
		serveStatusLine(a, wrapped)
		return
	}
	hostName := args[0] // a later release may add flags, and this one must not choke on them
	answerInTime(a, hostName, command, func() []byte {
		payload, ok := readPayload(a, hostName, command)
		if !ok || slices.Contains(args, "--plugin") && hasOwnHooks(a, hostName) {
			return nil
		}
		return a.engine.Hook(context.Background(), hostName, payload)
	})
}

func readPayload(a *app, hostName, command string) ([]byte, bool) {
	payload, err := io.ReadAll(io.LimitReader(a.in, maxPayload+1))
	if err != nil || len(payload) > maxPayload {
		a.engine.Log(hostName, command, unreadInput(err))
		return nil, false
	}
	return payload, true
}

func unreadInput(cause error) error {
	return errors.Join(cause, fmt.Errorf("the input could not be read, or is above %s", prose.Size(maxPayload)))
}

// logCrashes keeps for doctor what no recover can catch.
func logCrashes(a *app) {
	if crashes, err := a.engine.Store.OpenCrashLog(); err == nil {
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
		crashes.Close()
	}
}

// answerInTime prints what work gives. It reports false if work panicked or still runs, or the host took nothing.
func answerInTime(a *app, hostName, command string, work func() []byte) (sound bool) {
	var decided atomic.Pointer[[]byte]
	decided.Store(new([]byte))
	a.engine.Decided = func(out []byte) { decided.Store(&out) }
	var (
		once     sync.Once
		printErr error
	)
	printOnce := func(out []byte) error {
		once.Do(func() { printErr = deliver(a, out) })
		return printErr
	}
	a.engine.Print = printOnce
	answer := make(chan []byte, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				a.engine.Log(hostName, command, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
				close(answer)
			}
		}()
		growStack(0)
		answer <- work()
	}()
	select {
	case out, finished := <-answer:
		err := printOnce(out)
		if err != nil {
			a.engine.Log(hostName, command, fmt.Errorf("the host did not take the answer: %w", err))
		}
		return finished && err == nil
	case <-time.After(hookDeadline):
		_ = printOnce(*decided.Load())
		a.engine.Log(hostName, command, errors.New("gave up at the deadline"))
		return false
	}
}

// growStack gives a new goroutine, in one step, the stack that a hook will need. Doubling it
// again and again from deep inside the JSON decoder costs more. The frame is never touched.
//
//go:noinline
func growStack(at int) byte {
	if at == 0 {
		return 0
	}
	var frame [40 << 10]byte
	frame[at] = 1
	return frame[at/2]
}

// deliver prints an answer to a host that may have stopped listening.
func deliver(a *app, out []byte) error {
	if out = append(out, a.ending...); len(out) == 0 {
		return nil
	}
	signal.Ignore(syscall.SIGPIPE)
	written := make(chan error, 1)
	go func() {
		_, err := a.out.Write(out)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-time.After(hookDeadline):
		return os.ErrDeadlineExceeded
	}
}

// hasOwnHooks reports whether init has given a host hooks that its plugin's would double.
func hasOwnHooks(a *app, hostName string) bool {
	adapter, _ := a.engine.Hosts.Named(hostName)
	pluggable, ok := adapter.(host.Pluggable)
	return ok && pluggable.HasOwnHooks()
}
