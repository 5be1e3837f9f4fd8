//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ctxkeel/ctxkeel/internal/host/claude"
)

// relay is a running `ctxkeel relay`, as Claude Code's module keeps one.
type relay struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startRelay(program, home string) *relay {
	r := &relay{cmd: exec.Command(program, "relay", claude.Name)}
	r.cmd.Env, r.cmd.Dir = environment(home), home
	var err error
	r.in, err = r.cmd.StdinPipe()
	check(err)
	out, err := r.cmd.StdoutPipe()
	check(err)
	r.out = bufio.NewReader(out)
	check(r.cmd.Start())
	return r
}

func (r *relay) ask(payload string) {
	_, err := fmt.Fprintf(r.in, `{"relayed":true,%s`+"\n", payload[1:])
	check(err)
	_, err = r.out.ReadString('\n')
	check(err)
}

// spent is the CPU time of all its threads so far.
func (r *relay) spent() time.Duration {
	const schedulerClock = 2 // as in clock_getcpuclockid(3)
	var now unix.Timespec
	check(unix.ClockGettime(int32(^r.cmd.Process.Pid<<3|schedulerClock), &now))
	return time.Duration(now.Nano())
}

func (r *relay) stop() {
	check(r.in.Close())
	check(r.cmd.Wait())
}

// calls measures all that ctxkeel adds to one tool call of Claude Code, outside the host's own process.
func (b bench) calls() {
	const call = `"tool_name":"Bash","tool_input":{"command":"go test ./..."}`
	hooks := []string{"PreToolUse", "PostToolUse", "PostToolBatch"}
	response := fmt.Sprintf(`"tool_response":{"stdout":%q,"stderr":""}`, stepOutput())
	home, transcripts := b.home(1, megabyte)
	forget(home)
	session := newSession(transcripts[0])
	defer session.restore()
	warm := startRelay(b.path("ctxkeel"), home)
	defer warm.stop()
	standDown := []string{"CLAUDE_PID=1", fmt.Sprint("CTXKEEL_RELAY=1:", warm.cmd.Process.Pid)}

	// toolCall runs each hook's installed line in a shell, as the host does.
	toolCall := func(relayed bool) (cpu time.Duration) {
		named := strings.TrimSuffix(session.step(call), "}")
		for _, hook := range hooks {
			payload := fmt.Sprintf(`%s,"hook_event_name":%q`, named, hook)
			if hook == "PostToolUse" {
				payload += "," + response
			}
			payload += "}"
			shell := entrant{name: hook, home: home, command: []string{"/bin/sh", "-c", claude.HookCommand(b.path("ctxkeel"), hook)}, before: func() string { return payload }}
			if relayed {
				warm.ask(payload)
				shell.env = standDown
			}
			shell.run()
			cpu += shell.cpu[0]
		}
		return cpu
	}
	var (
		empty                  = &entrant{name: "empty", home: b.work, command: []string{b.path("empty")}}
		cold, whole, relayOnly []time.Duration
	)
	toolCall(false)
	toolCall(true)
	for before := warm.spent(); len(whole) < b.runs; {
		shells := toolCall(true)
		empty.run()
		cold = append(cold, toolCall(false))
		after := warm.spent() // with whatever it did after answering
		whole, relayOnly, before = append(whole, shells+after-before), append(relayOnly, after-before), after
	}
	fmt.Printf("\n| One tool call | CPU ms | Empty programs |\n|---|--:|--:|\n")
	row := func(name string, cpu []time.Duration) {
		fmt.Printf("| %s | %.1f | %.1f |\n", name, median(cpu).Seconds()*1000, float64(median(cpu))/float64(median(empty.cpu)))
	}
	row("empty Go program", empty.cpu)
	row("with the module: three answers from the relay, and three shells that stand down", whole)
	row("the relay's share", relayOnly)
	row("without it: three shells and three starts", cold)
	checkFaults(home)
}

func checkFaults(home string) {
	if faults, err := os.ReadFile(filepath.Join(home, ".local/state/ctxkeel/faults.jsonl")); err == nil {
		check(fmt.Errorf("ctxkeel logged faults: %s", faults))
	}
}
