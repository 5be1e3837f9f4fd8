package rig

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) { Main(m) }

func TestCommandsSeeNothingOfTheUser(t *testing.T) {
	t.Setenv("OUTSIDE", "leaked")
	r := New(t)
	if got, want := r.Must("sh", "-c", `echo "$OUTSIDE|$HOME|$(pwd)"`), "|"+r.Home+"|"+r.Project+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyLoopbackIsUp(t *testing.T) {
	New(t)
	if os.Getenv(envIsolated) == "" {
		t.Skip("unshare is not available")
	}
	interfaces, err := net.Interfaces()
	testenv.Check(t, err)
	for _, i := range interfaces {
		if up, loopback := i.Flags&net.FlagUp != 0, i.Flags&net.FlagLoopback != 0; up != loopback {
			t.Errorf("%s: %v", i.Name, i.Flags)
		}
	}
}

func TestKillEndsChildrenToo(t *testing.T) {
	r := New(t)
	p := r.Start("sh", "-c", "sleep 600 & echo $!; wait")
	r.Await("the child's id", func() bool { return strings.HasSuffix(p.Stdout(), "\n") })
	child := strings.TrimSpace(p.Stdout())
	p.Kill()
	r.Await("the child to end", func() bool {
		state := strings.TrimSpace(r.Run("ps", "-o", "stat=", "-p", child).Stdout)
		return state == "" || state[0] == 'Z'
	})
}

func TestSnapshotSeesEveryChange(t *testing.T) {
	r := New(t)
	r.Write("folder/kept", "same")
	r.Write("folder/edited", "before")
	before := r.Snapshot("folder", "absent")
	if diff := before.Diff(r.Snapshot("folder", "absent")); diff != "" {
		t.Errorf("nothing changed, but:\n%s", diff)
	}
	r.Write("folder/edited", "after")
	r.Write("absent", "")
	diff := before.Diff(r.Snapshot("folder", "absent"))
	if !strings.Contains(diff, "after") || !strings.Contains(diff, "absent") {
		t.Errorf("want the edit and the new file in:\n%s", diff)
	}
}
