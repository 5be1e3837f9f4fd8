package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A Terminal is a shell command on a screen, inside a tmux server of its own.
type Terminal struct {
	rig    *Rig
	socket string
}

// Terminal runs a shell command on a screen until the test ends. Without tmux the test is skipped.
func (r *Rig) Terminal(command string) Terminal {
	r.T.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		r.T.Skip("needs tmux")
	}
	term := Terminal{r, filepath.Join(r.Env["TMPDIR"], "tmux")}
	r.Start("tmux", "-S", term.socket, "-f", os.DevNull, "-D")
	r.Await("tmux", func() bool { return r.Run("tmux", "-S", term.socket, "-N", "list-sessions").Code == 0 })
	// cat keeps the screen if the command ends.
	term.tmux("new-session", "-d", "-x", "160", "-y", "50", "-c", r.Project, "sh", "-c", command+"\ncat")
	r.T.Cleanup(func() {
		if r.T.Failed() {
			r.T.Logf("the screen:\n%s", term.Screen())
		}
		term.tmux("kill-session")
	})
	return term
}

func (term Terminal) tmux(args ...string) string {
	term.rig.T.Helper()
	return term.rig.Must("tmux", append([]string{"-S", term.socket, "-N"}, args...)...)
}

// Screen returns the text on the screen.
func (term Terminal) Screen() string { return term.tmux("capture-pane", "-p") }

// Title returns the title that the screen was last given.
func (term Terminal) Title() string { return term.tmux("display-message", "-p", "#{pane_title}") }

// Resize changes the size of the screen.
func (term Terminal) Resize(columns, rows int) {
	term.rig.T.Helper()
	term.tmux("resize-window", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows))
}

// Await returns once text is on the screen.
func (term Terminal) Await(text string) {
	term.rig.T.Helper()
	term.rig.Await(text+" on the screen", func() bool { return strings.Contains(term.Screen(), text) })
}

// Press sends keys by their tmux names, such as Enter.
func (term Terminal) Press(keys ...string) {
	term.rig.T.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

// PressUntil repeats a key until text is on the screen, because a new dialogue ignores keys for a moment.
func (term Terminal) PressUntil(key, text string) {
	term.rig.T.Helper()
	term.rig.Await(text+" on the screen", func() bool {
		done := strings.Contains(term.Screen(), text)
		if !done {
			term.Press(key)
			time.Sleep(time.Second)
		}
		return done
	})
}

// Enter types a line.
func (term Terminal) Enter(text string) {
	term.rig.T.Helper()
	term.Press("-l", text)
	term.Await(text)
	// A host takes an Enter that follows at once for part of a paste.
	time.Sleep(500 * time.Millisecond)
	term.Press("Enter")
}
