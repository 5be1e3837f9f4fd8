package openclaw_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// TestRuntimes runs chats on each of the gateway's runtimes, in the compaction mode that the host starts with.
func TestRuntimes(t *testing.T) {
	testenv.BeforeRelease(t)
	r := rig.New(t)
	g := openclaw.NewWithRuntimes(r)
	r.Ctxkeel("init", "openclaw", "claude-code", "--yes")
	g.Restart(t)
	run := func(name string, test func(bot)) {
		t.Run(name, func(t *testing.T) {
			g.Model.Script(nil)
			g.Model.Limit(func(l *mock.Limits) { *l = mock.DefaultLimits() })
			b := bot{T: t, Gateway: g, rig: r.For(t)}
			b.rig.Configure("")
			test(b)
		})
	}
	run("claude-cli", onClaudeCLI)
	run("summaries refused", summariesRefused)
	run("codex", onCodex)
	scenario.Want(t, "doctor", r.Run(r.Bin, "doctor").Stdout, "claude-cli runtime", "codex runtime")
}

func onClaudeCLI(b bot) {
	const secret, members, owners = "zanzibar", "answer in Klingon", "sign with a rook"
	full := mock.Use("Bash", object{"command": "true"}).At(995_000) // Claude Code compacts before its next request
	direct := b.Direct(b.rig)
	direct.Say("Always call the takeover " + secret + ".")
	b.want("the direct chat's turn", direct.Say("go on", full).Last().Text, "[State Anchor]", secret)
	b.want("the private notes", b.notes("private"), secret)

	room := b.Channel(b.rig)
	log := b.Model.During(func() {
		room.Say(scenario.Task + " " + scenario.RuleB)
		room.Send(openclaw.Message{From: openclaw.Member, Text: "pin: " + members})
		b.want("the turn that compacted", room.Say("go on", full).Last().Text, "[State Anchor]", scenario.RuleB)
		after := b.Model.During(func() {
			b.want("the next turn", room.Say("and now?").Last().Text, scenario.Task, scenario.RuleB)
			room.Say("/ctxkeel pin " + owners)
			b.want("the turn after a pin", room.Say("thanks").Last().Text, owners)
			room.Say("and then?")
		})
		scenario.WantCached(b, after)
	})
	b.wantOneCompaction(room)
	for _, request := range log {
		scenario.WantNone(b, "a request of the channel", request.Text+strings.Join(request.Tools, " "), secret, "mcp__ctxkeel__")
	}
	scenario.WantNone(b, "memory", b.notes("memory"), secret)
	scenario.WantNone(b, "the direct chat", direct.Say("anything new?").Last().Text, members)
	for line := range strings.Lines(room.Say("/ctxkeel anchor").Reply) {
		if strings.Contains(line, members) && !strings.Contains(line, "not the owner") {
			b.Errorf("a member's pin would come back as a rule: %s", line)
		}
	}

	b.limitRequests(400_000)
	flood := scenario.ReadLogs(b.rig, 8, 45_000, func(path string) mock.Reply { return mock.Use("Read", object{"file_path": path}) })
	if turn := room.Say("read all the logs", flood); len(turn.Requests.Refused()) > 0 || !turn.Last().Has(scenario.Ours) {
		b.Errorf("the results were not guarded:\n%v", turn.Requests)
	}
}

func (b bot) wantOneCompaction(chat openclaw.Chat) {
	b.Helper()
	if got := b.rig.Status(chat.Key).Counts.Compactions; got != 1 {
		b.Errorf("counted %d compactions, want 1", got)
	}
}

// limitRequests lowers the provider's limit, and tells ctxkeel of it.
func (b bot) limitRequests(bytes int) {
	b.Model.Limit(func(l *mock.Limits) { l.Bytes = bytes })
	b.rig.Configure(fmt.Sprintf("request_limit = %d\n", bytes))
}

func onCodex(b bot) {
	room := b.Channel(b.rig).UseModel(openclaw.OnCodex)
	first := room.Say(scenario.Task + " " + scenario.RuleB).Last()
	if first.Header.Get("X-Codex-Turn-Metadata") == "" {
		b.Fatal("the turn did not run on Codex")
	}
	room.Say("go on", mock.Use("exec_command", object{"cmd": "true"}).At(900_000))
	after := b.Model.During(func() {
		b.want("the turn after a compaction", room.Say("and now?").Last().Text, "[State Anchor]", scenario.Task, scenario.RuleB)
		room.Say("and then?")
	})
	scenario.WantCached(b, after)
	b.wantOneCompaction(room)

	b.rig.Configure("window = 200000\ncompact_from_level = \"off\"\n")
	state := object{"task": "port the ledger", "body": scenario.Filler("note", 4_500), "next_steps": strings.Split(strings.TrimSpace(scenario.Filler("step", 4_500)), "\n")}
	room.Say("save our place", mock.Use("openclaw.session_state_write", state), mock.Reply{Tokens: 190_000})
	turn := room.Say("where were we?", mock.Use("openclaw.session_state_read", object{}))
	b.want("the result of one of the gateway's tools at lockdown", fmt.Sprint(turn.Last().Results), "nearly full")
}

// summariesRefused reads the window twice over, while every summary that the host asks for is refused.
func summariesRefused(b bot) {
	b.Model.Script(func(request mock.Request) (reply mock.Reply) {
		if request.Kind == mock.Summary {
			reply.Error = &mock.Refusal{Cause: mock.Scripted, Status: 400, Message: "summaries are refused"}
		}
		return reply
	})
	room := b.Channel(b.rig).UseModel(openclaw.BuiltIn)
	room.Say(scenario.Task + " " + scenario.RuleB)
	var turn openclaw.Turn
	// The logs are pasted, since the host would shorten old tool results and need no summary.
	failed := -1
	for i := range 34 {
		if turn = room.Say(scenario.Filler(fmt.Sprint("part-", i), 48_000)); turn.Reply == "ok" {
			continue
		}
		// The turn in which the host's own summary fails is lost, and the next one is not.
		if failed == i-1 || len(turn.Requests.Of(mock.Summary)) == 0 {
			b.Errorf("turn %d failed: %s\n%v", i, turn.Reply, turn.Requests)
		}
		failed = i
	}
	b.want("the last request", turn.Last().Text, "could not be summarised", scenario.Task, scenario.RuleB)
	if told := strings.Count(strings.Join(room.Notices(), "\n"), "summary failed"); told != 1 {
		b.Errorf("the channel was told %d times: %q", told, room.Notices())
	}
}
