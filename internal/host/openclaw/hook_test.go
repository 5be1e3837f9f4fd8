package openclaw_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func signal(moment, key, fields string) []byte {
	return fmt.Appendf(nil, `{"version":1,"event":"hook","moment":%q,"key":%q%s}`, moment, key, fields)
}

func TestHookTellsSessionsApart(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:discord:channel:3:thread:5", "{}")
	hook := func(key string) host.Call {
		call, err := s.adapter.Hook(signal("prompted", key, `,"can":["notify"],"facts":{"channel":"webchat"}`))
		testenv.Check(t, err)
		return call
	}
	thread := hook("agent:main:discord:channel:3:thread:5")
	listed := hosttest.Find(t, s.adapter, s.adapter.Roots()[0], "s")
	if thread.Ref.ID != listed.ID || thread.Ref.Path != listed.Path || thread.Signal.Facts != (event.Facts{Channel: "discord", Chat: "5", Group: true}) {
		t.Errorf("a thread gave %+v, %+v", thread.Ref, thread.Signal.Facts)
	}
	if first := hook("agent:main:new"); first.Ref.ID == "" || first.Signal.Facts.Channel != "web" || !first.Signal.Facts.SharedMemory {
		t.Errorf("a first message gave %+v, %+v", first.Ref, first.Signal.Facts)
	}
	for _, key := range []string{"agent:main:subagent:1", "agent:main:cron:1"} {
		if got := hook(key).Signal; got.Facts.Role == "" || got.Can.Has(event.CanNotify) {
			t.Errorf("%s gave %+v", key, got)
		}
	}
	if got := hook("agent:main:internal-session-effects:1").Signal; got.Moment != "" {
		t.Errorf("an internal session gave %+v", got)
	}
}

func TestRevive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("stands in for the host with a shell script")
	}
	s := newStore(t)
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	reviver, ref := s.adapter.(host.Reviver), s.ref("s")
	ref.Key = "agent:main:web"
	answer := func(reply string) {
		write(t, filepath.Join(bin, "openclaw"), "#!/bin/sh\necho \"$@\" >\"$0.args\"\necho '"+reply+"'\n")
	}

	answer(`{"ok":true}`)
	err := reviver.Revive(t.Context(), ref, true)
	args, _ := os.ReadFile(filepath.Join(bin, "openclaw.args"))
	if err != nil || !strings.HasPrefix(string(args), `gateway call sessions.reset --params {"key":"agent:main:web"}`) {
		t.Errorf("a reset ran %q and gave %v", args, err)
	}
	answer(`{"ok":true,"compacted":false,"reason":"nothing to compact"}`)
	if err := reviver.Revive(t.Context(), ref, false); err == nil || !strings.Contains(err.Error(), "nothing to compact") {
		t.Errorf("a compaction that did not happen gave %v", err)
	}
	ref.Path = channels
	if err := reviver.Revive(t.Context(), ref, true); err == nil {
		t.Error("a copy of a database reset the live session")
	}
}
