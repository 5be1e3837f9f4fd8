package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
)

// relay answers a plugin's hooks, a line for each line, until its input ends. A host as large
// as OpenClaw's gateway takes longer to start a process than a hook takes to run.
//
// It also ends after a panic or a missed deadline, and without an answer once the binary
// has been replaced. The plugin then starts another.
func relay(a *app, hostName string) {
	if slices.Contains(os.Args, "--plugin") && hasOwnHooks(a, hostName) {
		return
	}
	logCrashes(a)
	started := calledBinary()
	limited := &io.LimitedReader{R: a.in}
	lines := bufio.NewReaderSize(limited, 64<<10) // what a pipe holds
	for sound, first := true, true; sound; first = false {
		limited.N = maxPayload + 1
		payload, err := lines.ReadBytes('\n')
		if err != nil && len(payload) > 0 {
			a.engine.Log(hostName, "hook", unreadInput(err))
		}
		if err != nil || !first && !unchanged(started, calledBinary()) {
			return
		}
		step, _ := newApp() // like a new process, it sees the settings as they are now
		step.ending = "\n"
		sound = answerInTime(step, hostName, "hook", func() []byte { return step.engine.Hook(context.Background(), hostName, payload) })
		startWorker(step)
	}
}

// calledBinary describes the file that this command would start now, or is nil if there is none.
func calledBinary() os.FileInfo {
	path, _ := exec.LookPath(os.Args[0])
	info, _ := os.Stat(path)
	return info
}

func unchanged(before, now os.FileInfo) bool {
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime())
}
