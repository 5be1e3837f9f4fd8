package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// server is a machine whose agent has no hooks, a workspace in git, and a webhook for alerts.
type server struct {
	*fleettest.Fleet
	t    *testing.T
	home string

	mu     sync.Mutex
	alerts []string
}

func newServer(t *testing.T) *server {
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs git and signals")
	}
	t.Parallel()
	s := &server{t: t, home: t.TempDir()}
	s.Fleet = fleettest.New(t, s.home)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.alerts = append(s.alerts, string(body))
	}))
	t.Cleanup(webhook.Close)
	hosttest.Put(t, filepath.Join(s.home, ".config", "ctxkeel", "config.toml"), fmt.Appendf(nil, "[[alerts]]\nkind = \"json\"\nurl = %q\n", webhook.URL))
	hosttest.Put(t, filepath.Join(s.home, ".gitconfig"), []byte("[user]\nname = Owner\nemail = owner@example.com\n"))
	s.run("git", "init", "-q", s.Workspace())
	return s
}

func (s *server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir, cmd.Env = s.home, []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (s *server) run(name string, args ...string) string {
	s.t.Helper()
	out, err := s.command(name, args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

func (s *server) alerted() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.alerts, "\n")
}

func (s *server) await(what string, done func() bool) {
	s.t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 45*time.Second {
			s.t.Fatalf("still waiting for %s", what)
		}
	}
}

// committed gives every change in the workspace's history.
func (s *server) committed() string { return s.run("git", "-C", s.Workspace(), "log", "--all", "-p") }

func (s *server) actedOnce(level string) {
	s.t.Helper()
	if history := s.committed(); strings.Count(history, level+" level) -->") != 1 || !strings.Contains(history, "Plan the spring meetup") {
		s.t.Errorf("want one %s summary in:\n%s", level, history)
	}
	if alerts := s.alerted(); strings.Count(alerts, `"level":"`+level+`"`) != 1 {
		s.t.Errorf("want one %s alert in:\n%s", level, alerts)
	}
}

func TestWatchActsOnceAsAChannelCrossesEachLevel(t *testing.T) {
	s := newServer(t)
	channel := s.Discord("help").Turn("Plan the spring meetup.", 50_000)
	s.Claude("shop", "shop").Prompt("Fix the cart.").Reply(125_000) // the standard profile leaves this size alone
	var out bytes.Buffer
	watch := s.command("ctxkeel", "watch")
	watch.Stdout, watch.Stderr = &out, &out
	testenv.Check(t, watch.Start())
	s.await("the first check", func() bool {
		_, err := os.Stat(filepath.Join(s.home, ".local", "state", "ctxkeel", "watch.last"))
		return err == nil
	})
	if said, err := s.command("ctxkeel", "watch").CombinedOutput(); err == nil || !strings.Contains(string(said), "is running") {
		t.Errorf("a second watcher gave %v: %s", err, said)
	}
	if said := s.run("ctxkeel", "watch", "--once", "--scheduled", "--json"); !strings.Contains(said, `"checked": 0`) {
		t.Errorf("beside a watcher, a scheduled run gave %s", said)
	}

	channel.Turn("Book the hall.", 125_000)
	s.await("the warning's commit", func() bool { return strings.Contains(s.committed(), "warning level") })
	channel.Turn("Order the food.", 126_000)
	time.Sleep(time.Second)
	channel.Turn("Send the invitations.", 155_000)
	s.await("the critical commit", func() bool { return strings.Contains(s.committed(), "critical level") })
	s.await("the critical alert", func() bool { return strings.Contains(s.alerted(), `"level":"critical"`) })

	testenv.Check(t, watch.Process.Signal(os.Interrupt))
	if err := watch.Wait(); err != nil || strings.Count(out.String(), "\n") != 4 || strings.Count(out.String(), channel.Key) != 4 {
		t.Errorf("want a summary and a notice for each level; got %v:\n%s", err, &out)
	}
	s.actedOnce("warning")
	s.actedOnce("critical")
	if strings.Contains(s.alerted(), "sub-agents") {
		t.Errorf("an alert claims what only a hook can do:\n%s", s.alerted())
	}
}

func TestWatchOnceCarriesOnPastAFailureAndRepeatsNothing(t *testing.T) {
	s := newServer(t)
	s.Discord("help").Turn("Plan the spring meetup.", 125_000)
	broken := filepath.Join(s.home, ".local", "share", "opencode", "opencode.db")
	hosttest.Put(t, broken, []byte("SQLite format 3\x00 and no more"))
	said, err := s.command("ctxkeel", "watch", "--once").CombinedOutput()
	if err == nil || !strings.Contains(string(said), broken) || !strings.Contains(string(said), "Wrote the warning summary") {
		t.Errorf("got %v:\n%s", err, said)
	}
	testenv.Check(t, os.Remove(broken))
	if said := s.run("ctxkeel", "watch", "--once"); said != "" {
		t.Errorf("with nothing to do, it said %q", said)
	}
	s.actedOnce("warning")

	var round struct{ Checked, Skipped int }
	for _, want := range []int{1, 0} {
		err := json.Unmarshal([]byte(s.run("ctxkeel", "watch", "--once", "--scheduled", "--json")), &round)
		if err != nil || round.Checked != want || round.Skipped != 1-want {
			t.Errorf("got %+v and %v, want %d checked", round, err, want)
		}
	}
}
