//go:build unix

package backup

import (
	"os/exec"
	"syscall"
)

// detach leaves ssh no terminal to ask on. When time is up, git and its helpers
// get a signal that lets them remove their locks.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
