//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// entrant is one command to measure.
type entrant struct {
	name, home   string
	command, env []string
	// before prepares each run, and gives its standard input.
	before func() string
	// want is text that its output must hold, so that a failure is never timed.
	want string

	cpu, wall []time.Duration
	peakKB    []int64
}

func environment(home string) []string { return []string{"HOME=" + home, "PATH=/usr/bin:/bin"} }

func (e *entrant) run() {
	var out bytes.Buffer
	cmd := exec.Command(e.command[0], e.command[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout = append(environment(e.home), e.env...), e.home, &out
	if e.before != nil {
		cmd.Stdin = strings.NewReader(e.before())
	}
	start := time.Now()
	if err := cmd.Run(); err != nil || !strings.Contains(out.String(), e.want) {
		check(fmt.Errorf("%s printed %.200q: %w", e.name, out.String(), err))
	}
	e.wall = append(e.wall, time.Since(start))
	e.cpu = append(e.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	e.peakKB = append(e.peakKB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}

// race warms each entrant up, runs them in turn, and prints a table.
func race(title string, runs int, entrants ...*entrant) {
	const warmUps = 3
	for i := range runs + warmUps {
		for _, e := range entrants {
			if e.run(); i < warmUps {
				e.cpu, e.wall, e.peakKB = nil, nil, nil
			}
		}
	}
	fmt.Printf("\n| %s | CPU ms | Against the first | Wall ms | Peak MB |\n|---|--:|--:|--:|--:|\n", title)
	for _, e := range entrants {
		fmt.Printf("| %s | %.1f | %.2f | %.1f | %.0f |\n", e.name, median(e.cpu).Seconds()*1000, float64(median(e.cpu))/float64(median(entrants[0].cpu)),
			median(e.wall).Seconds()*1000, float64(median(e.peakKB))*1024/megabyte)
		checkFaults(e.home)
	}
}

func median[T time.Duration | int64](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

func forget(home string) string {
	check(os.RemoveAll(filepath.Join(home, ".cache")))
	check(os.RemoveAll(filepath.Join(home, ".local")))
	return ""
}

// readFirst fills the cache, which on a busy machine would take a hook longer than it has.
func readFirst(program, home, transcript string) {
	(&entrant{name: "first read", home: home, command: []string{program, "anchor", transcript}}).run()
}

// steps measures one call after one new step of a session.
func (b bench) steps() {
	entrants := []*entrant{{name: "empty Go program", home: b.work, command: []string{b.path("empty")}}}
	for _, size := range []int{1, 100} {
		home, transcripts := b.home(1, size*megabyte)
		forget(home)
		readFirst(b.path("ctxkeel"), home, transcripts[0])
		session := newSession(transcripts[0])
		defer session.restore()
		at := fmt.Sprintf(", %d MB", size)
		statusLine := func() string { return session.step(`"model":{"id":"claude-sonnet-4-6","display_name":"Sonnet 4.6"}`) }
		hook := func() string {
			return session.step(`"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"go test ./..."},"tool_response":{"stdout":"ok","stderr":""}`)
		}
		entrants = append(entrants,
			&entrant{name: "ctxkeel hook" + at, home: home, command: []string{b.path("ctxkeel"), "hook", "claude-code"}, before: hook},
			&entrant{name: "ctxkeel statusline" + at, home: home, command: []string{b.path("ctxkeel"), "statusline"}, before: statusLine, want: "%"},
			&entrant{name: "ccusage statusline" + at, home: home, command: []string{b.ccusage(), "statusline", "--offline", "--no-cache"}, before: statusLine, want: "%"},
			&entrant{name: "CCometixLine" + at, home: home, command: []string{b.ccline()}, before: statusLine, want: "%"},
		)
	}
	race("After one new step", b.runs, entrants...)
}

// scans measures a listing of every session, with nothing cached.
func (b bench) scans(tenfold bool) {
	const files, size = 400, 100_000
	scan := func(name string, files, size int) *entrant {
		home, _ := b.home(files, size)
		return &entrant{name: name, home: home, command: []string{b.path("ctxkeel"), "status", "--all"}, before: func() string { return forget(home) }, want: "claude-code"}
	}
	cold := scan("ctxkeel status --all", files, size)
	entrants := []*entrant{
		{name: "ccusage session", home: cold.home, command: []string{b.ccusage(), "session", "--offline"}, want: "Total"},
		cold,
		{name: "the same, cached", home: cold.home, command: cold.command, want: cold.want},
		{name: "ctxkeel status --all --json", home: cold.home, command: append(slices.Clone(cold.command), "--json"), before: cold.before, want: cold.want},
		{name: "ctxkeel sessions --all", home: cold.home, command: []string{b.path("ctxkeel"), "sessions", "--all"}, before: cold.before, want: "project0"},
	}
	if tenfold {
		entrants = append(entrants, scan("status, ten times the bytes", files, 10*size), scan("status, ten times the sessions", 10*files, size))
	}
	race(fmt.Sprint(files, " sessions"), max(3, b.runs/20), entrants...)
}
