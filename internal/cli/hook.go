package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/policy"
)

const (
	// hookDeadline is when a hook gives up, whatever it is waiting for.
	hookDeadline = 1800 * time.Millisecond
	// maxPayload is the most that a hook reads, in bytes.
	maxPayload = 128 << 20
	// statusLineHost is the one host that has a status line.
	statusLineHost = "claude-code"
)

// serveHost runs a hook or the status line. It prints a whole answer or nothing, in time, whatever happens.
func (a *app) serveHost(command string, args []string) {
	hostName, wrapped := statusLineHost, ""
	switch {
	case command == "statusline" && len(args) == 2 && args[0] == "--wrap":
		wrapped = args[1]
	case command == "hook" && len(args) == 0:
		a.Log("", command, errors.New("no host was named"))
		return
	case command == "hook": // a later release may add flags, and this one must not choke on them
		hostName = args[0]
	}
	deadline := time.After(hookDeadline)
	if crashes, err := a.Store.OpenCrashLog(); err == nil {
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
		crashes.Close()
	}
	var decided atomic.Pointer[[]byte]
	decided.Store(new([]byte))
	a.Decided = func(out []byte) { decided.Store(&out) }
	answer := make(chan []byte, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				a.Log(hostName, command, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
				answer <- nil
			}
		}()
		payload, err := io.ReadAll(io.LimitReader(a.in, maxPayload+1))
		switch {
		case err != nil || len(payload) > maxPayload:
			a.Log(hostName, command, errors.Join(err, fmt.Errorf("the input could not be read, or is above %s", policy.Size(maxPayload))))
			answer <- nil
		case command == "hook" && slices.Contains(args, "--plugin") && a.hasOwnHooks(hostName):
			answer <- nil
		case command == "hook":
			answer <- a.Hook(context.Background(), hostName, payload)
		default:
			answer <- a.statusLine(payload, wrapped)
		}
	}()
	select {
	case out := <-answer:
		if err := a.deliver(out); err != nil && command == "hook" { // a host drops a status line that it no longer wants
			a.Log(hostName, command, fmt.Errorf("the host did not take the answer: %w", err))
		}
	case <-deadline:
		_ = a.deliver(*decided.Load())
		a.Log(hostName, command, errors.New("gave up at the deadline"))
	}
}

// deliver prints an answer to a host that may have stopped listening.
func (a *app) deliver(out []byte) error {
	if len(out) == 0 {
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
func (a *app) hasOwnHooks(hostName string) bool {
	adapter, _ := a.Host(hostName)
	pluggable, ok := adapter.(host.Pluggable)
	return ok && pluggable.HasOwnHooks()
}

// statusLine gives the user's own line, if one is wrapped, and then ours.
func (a *app) statusLine(payload []byte, wrapped string) []byte {
	const patience = 1600 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	theirs := make(chan []byte, 1)
	if wrapped == "" {
		theirs <- nil
	} else {
		go func() {
			cmd := exec.CommandContext(ctx, "sh", "-c", wrapped)
			cmd.Stdin, cmd.WaitDelay = bytes.NewReader(payload), 50*time.Millisecond
			out, _ := cmd.Output() // whatever it printed is still the user's line
			theirs <- out
		}()
	}
	report, _ := a.StatusLine(ctx, statusLineHost, payload)
	out := bytes.TrimRight(<-theirs, "\n")
	if len(out) > 0 {
		out = append(out, '\n')
	}
	if report == nil {
		return out
	}
	line := statusText(report)
	if colour := levelColour(report); colour != green && a.coloured() { // the host draws it on a terminal
		line = "\x1b[" + colour + "m" + line + "\x1b[0m"
	}
	return append(out, line+"\n"...)
}

func statusText(r *monitor.Report) string {
	const barWidth = 10
	if r.Context.Tokens == nil {
		return "ctxkeel: ready"
	}
	parts := []string{fmt.Sprintf("%s %.0f%% %s/%s", bar(r.Share(), barWidth), r.Share()*100, r.Context.Shown(policy.Short), policy.Short(r.Context.Window))}
	if r.Stuck != nil {
		return parts[0] + " · stuck (" + string(*r.Stuck) + "): run ctxkeel rescue"
	}
	if r.Level > policy.OK {
		parts = append(parts, r.Level.String())
	}
	if r.Context.CompactsAt != nil {
		parts = append(parts, policy.Short(headroom(r))+" to compaction")
	}
	if r.Forecast != nil {
		parts = append(parts, "~"+policy.Count(r.Forecast.Steps, "step"))
	}
	if limit := monitor.Or(r.Request.Limit); limit > 0 && monitor.Or(r.Request.Bytes) > limit/2 {
		parts = append(parts, policy.Size(*r.Request.Bytes)+"/"+policy.Size(limit))
	}
	if r.Sentinel != policy.StatusOK {
		parts = append(parts, r.Sentinel)
	}
	for _, signal := range r.Signals[:min(len(r.Signals), 1)] {
		parts = append(parts, "drift: "+signal.Kind)
	}
	return strings.Join(parts, " · ")
}
