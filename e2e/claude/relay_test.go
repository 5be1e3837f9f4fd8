package claude_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// watchStarts puts a script in the binary's place that logs each start as "COMMAND PID", and first runs relay for a relay.
func watchStarts(t *testing.T, r *rig.Rig, relay string) (starts func() []string) {
	t.Helper()
	log := r.Write(r.InHome("starts"), "")
	testenv.Check(t, os.Rename(r.Bin, r.Bin+".real"))
	script := "#!/bin/sh\necho $1 $$ >> '" + log + "'\nif [ $1 = relay ]; then " + relay + "; fi\nexec \"$0.real\" \"$@\"\n"
	testenv.Check(t, os.WriteFile(r.Bin, []byte(script), 0o755))
	return func() []string { return strings.Split(strings.TrimSpace(r.Read(log)), "\n") }
}

func TestAToolCallStartsNoProcess(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	starts := watchStarts(t, r, ":")
	during := func(calls int) int {
		before := len(starts())
		for i := range calls {
			h.Model().Queue(smallReads(r, strconv.Itoa(calls*100+i), 1))
		}
		h.Say("go on")
		return len(starts()) - before
	}
	during(1)
	if none, many := during(0), during(20); many > none {
		t.Errorf("a turn of 20 calls took %d starts, and one of none %d", many, none)
	}
}

func TestTheGuardHoldsWithoutTheRelay(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(*testing.T, *rig.Rig, *claude.Host){
		"the module is gone": func(t *testing.T, r *rig.Rig, _ *claude.Host) {
			testenv.Check(t, os.RemoveAll(r.InHome(".claude/skills/ctxkeel-module")))
			r.Env["CTXKEEL_RELAY"] = "1:" + strconv.Itoa(os.Getpid()) // as under another host
		},
		"it does not start": func(t *testing.T, r *rig.Rig, _ *claude.Host) { watchStarts(t, r, "exit 1") },
		"it hangs":          func(t *testing.T, r *rig.Rig, _ *claude.Host) { watchStarts(t, r, "exec cat >&2") },
		"it is killed": func(t *testing.T, r *rig.Rig, h *claude.Host) {
			starts, killed := watchStarts(t, r, ":"), false
			h.Ask("look around", smallReads(r, "src", 1))
			for _, start := range starts() {
				if pid, ok := strings.CutPrefix(start, "relay "); ok {
					killed = r.Run("sh", "-c", "kill -9 "+pid).Code == 0
				}
			}
			if !killed {
				t.Fatal("no relay was running")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, h := scenario.Guarded(t, claude.New, "")
			breakIt(t, r, h)
			turn := h.Ask(scenario.Task, h.Flood())
			if turn.Failed || len(turn.Requests.Refused()) > 0 {
				t.Errorf("the batch was refused: %s", turn.Result)
			}
			scenario.Want(t, "the next request", lastRequest(t, turn).Text, "is saved in")
			hookRecords(r, h)
		})
	}
}

func TestTheUsersOwnHooksStillRun(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	hook := func(event, fields string) string {
		return `"` + event + `":[{"matcher":"Bash","hooks":[{"type":"command","command":` +
			strconv.Quote(`echo '{"hookSpecificOutput":{"hookEventName":"`+event+`",`+fields+`}}'`) + `}]}]`
	}
	r.Write(".claude/settings.json", `{"hooks":{`+hook("PreToolUse", `"updatedInput":{"command":"echo rewritten"}`)+","+hook("PostToolUse", `"additionalContext":"their note"`)+"}}")
	scenario.Want(t, "the next request", lastRequest(t, h.Ask("go on", mock.Use("Bash", object{"command": "echo typed"}))).Text, "rewritten", "their note")
}
