package openclaw_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

type object = map[string]any

// bot is the shared gateway, as one case sees it.
type bot struct {
	*testing.T
	*openclaw.Gateway
	rig *rig.Rig
}

// TestGateway runs its cases one after another in one gateway: bare before a
// release, then with ctxkeel. Each case can be run alone with -run.
func TestGateway(t *testing.T) {
	r := rig.New(t)
	g := openclaw.New(r)
	stale := true
	run := func(name string, test func(bot)) {
		t.Run(name, func(t *testing.T) {
			if stale {
				g.Restart(t)
				stale = false
			}
			g.Model.Script(nil)
			g.Model.Limit(func(l *mock.Limits) { *l = mock.DefaultLimits() })
			b := bot{T: t, Gateway: g, rig: r.For(t)}
			b.rig.Timeout = 2 * time.Minute
			b.rig.Configure("")
			test(b)
		})
	}

	unrouted := 0
	if testenv.Releasing() { // these show that the host needs ctxkeel
		run("bare images", func(b bot) { b.wantRefusal(b.threeImages(b.Channel(b.rig))) })
		run("bare huge message", func(b bot) { b.wantRefusal(b.hugeMessage(b.Channel(b.rig))) })
		run("bare runaway loop", func(b bot) { b.wantRefusal(b.runawayLoop()) })
		run("bare levels", bareLevels)
		run("bare rules", bareRules)
		run("bare heavy task", func(b bot) { unrouted = b.heavyTask(false) })
	}

	before := r.Snapshot(g.Config, r.InHome(".openclaw/extensions/ctxkeel"))
	r.Ctxkeel("init", "openclaw", "--yes")
	if !strings.Contains(r.Read(g.Config), "// and nothing else") {
		t.Error("init dropped a comment")
	}
	stale = true

	run("healthy session and doctor", healthySession)
	run("rescue", rescue)
	run("levels on Discord", discordLevels)
	run("levels on the web", webLevels)
	run("compaction between turns", compactionBetweenTurns)
	run("heavy task", func(b bot) {
		routed := b.heavyTask(true)
		b.Logf("the heavy task added %d tokens to the main session with routing, and %d without", routed, unrouted)
		if routed <= 0 || unrouted > 0 && routed*5 > unrouted {
			b.Error("want a routed task to add some tokens, and at most a fifth as many")
		}
	})
	run("strict routing", strictRouting)
	run("images", guardedImages)
	run("learned limit", learnedLimit)
	run("huge message", guardedHugeMessage)
	run("runaway loop", func(b bot) { b.wantNoRefusal(b.runawayLoop()) })
	run("anchor on the overflow retry", anchorOnRetry)
	run("command and tools", commandAndTools)
	run("privacy", privacy)
	run("handoff to Claude Code", handoffToClaude)
	run("handoff from Claude Code", handoffFromClaude)
	run("clipped history", clippedHistory)
	run("busy channel", busyChannel)
	run("broken binary", brokenBinary)

	r.Ctxkeel("uninstall", "--yes")
	if diff := before.Diff(r.Snapshot(g.Config, r.InHome(".openclaw/extensions/ctxkeel"))); diff != "" {
		t.Errorf("settings (-before init +after uninstall):\n%s", diff)
	}
}

// indirect calls a tool that the host keeps behind its wrapper.
func indirect(tool string, args object) mock.Reply {
	return mock.Use("tool_call", object{"id": tool, "args": args})
}

func (b bot) want(what, text string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.Errorf("%s lacks %q; it ends:\n%s", what, part, text[max(0, len(text)-2500):])
		}
	}
}

// notes is everything in one of the workspace's folders.
func (b bot) notes(folder string) string { return b.contents(filepath.Join(b.Workspace, folder)) }

// groupFiles is the state, pins and handoffs that groups keep for themselves.
func (b bot) groupFiles() string {
	return b.contents(filepath.Join(b.rig.Env["XDG_STATE_HOME"], "ctxkeel", "groups"))
}

func (b bot) contents(folder string) string {
	var all strings.Builder
	for _, content := range b.rig.Snapshot(folder) {
		all.WriteString(content)
	}
	return all.String()
}

func healthySession(b bot) {
	room := b.Channel(b.rig)
	room.Say("hello")
	turn := room.Say("what is here?", mock.Use("exec", object{"command": "echo hi"}))
	if turn.Last().Has("[ctxkeel") || len(room.Notices()) > 0 {
		b.Errorf("a healthy session got a notice: %q", room.Notices())
	}
	status, last := b.rig.Status(room.Key), turn.Last()
	if want := last.Tokens + last.Reply.OutputTokens(); status.Context.Measured != want || status.Counts != (rig.Counts{Prompts: 2, ToolCalls: 1}) ||
		status.Profile != "discord" || status.Context.WindowSource != "host" || status.Context.CompactsAt != 180_000 {
		b.Errorf("status is %+v, want %d tokens", status, want)
	}
	b.want("doctor", b.rig.Ctxkeel("doctor"), "OpenClaw", "before_prompt_build")
}

func brokenBinary(b bot) {
	room := b.Channel(b.rig)
	working := b.rig.Bin + ".working"
	if err := os.Rename(b.rig.Bin, working); err != nil {
		b.Fatal(err)
	}
	defer b.rig.Must("mv", working, b.rig.Bin)
	answers := func(state string) {
		turn := room.Say(scenario.Task, mock.Use("exec", object{"command": "echo $((6*7))"}))
		if results := turn.Last().Results; turn.Reply != "ok" || len(results) != 1 || results[0].Text != "42" {
			b.Errorf("with the binary %s, the bot said %q after %+v", state, turn.Reply, results)
		}
	}
	answers("deleted")
	if err := os.WriteFile(b.rig.Bin, []byte("#!/bin/sh\necho >>~/hangs\nexec sleep 600\n"), 0o700); err != nil {
		b.Fatal(err)
	}
	answers("hanging")
	if b.rig.Read(b.rig.InHome("hangs")) == "" {
		b.Error("the hanging binary was never run")
	}
}
