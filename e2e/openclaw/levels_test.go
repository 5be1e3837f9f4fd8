package openclaw_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// routing is in the notice that asks the model to use sub-agents.
const routing = "to a sub-agent with sessions_spawn"

type step struct {
	tokens       int
	discord, web string
}

func steps() []step {
	return []step{{121_000, "warning", "ok"}, {151_000, "critical", "warning"}, {171_000, "emergency", "critical"}, {186_000, "lockdown", "emergency"}}
}

func bareLevels(b bot) {
	room := b.Channel(b.rig)
	for _, step := range steps() {
		room.Say("go on", mock.Reply{Tokens: step.tokens})
	}
	if len(room.Notices()) > 0 || strings.Contains(b.notes("memory"), "COMPRESSED") {
		b.Errorf("the bare host acted: %q", room.Notices())
	}
}

func (b bot) summaries(folder string, step step, level string) int {
	return strings.Count(b.notes(folder), fmt.Sprintf("(%d,001 tokens, %s level) -->", step.tokens/1000, level))
}

func discordLevels(b bot) {
	b.rig.Configure(`compact_from_level = "off"`)
	room := b.Channel(b.rig)
	room.Say(scenario.Task)
	room.Say("Never deploy on a Friday.")
	for i, step := range steps() {
		room.Say("go on", mock.Reply{Tokens: step.tokens})
		b.rig.Await("the "+step.discord+" notice", func() bool { return len(room.Notices()) > i })
		b.want("the notice", room.Notices()[i], "ctxkeel", step.discord+" level", "saved")
		if step.discord == "lockdown" {
			break // the host compacts before another turn
		}
		turn := room.Send(picture("see this", 20), mock.Reply{Tokens: step.tokens})
		if step.discord == "emergency" {
			b.want("the answer to an image", turn.Reply, "ctxkeel", "link", "sub-agent", "/new", "has not read your words")
			turn = room.Say("go on") // with the reply that is still queued
		} else if len(turn.Last().Images) == 0 {
			b.Errorf("at %s an image got %q", step.discord, turn.Reply)
		}
		if n := strings.Count(turn.Last().Text, routing); n != 1 {
			b.Errorf("at %s the model has %d routing notices", step.discord, n)
		}
	}
	for _, step := range steps() {
		if n := b.summaries("memory", step, step.discord); n != 1 {
			b.Errorf("%d summaries at %s", n, step.discord)
		}
	}
	if notices := room.Notices(); len(notices) != 4 {
		b.Errorf("the notices were %q", notices)
	}
	b.want("memory", b.notes("memory"), scenario.Task, "Never deploy on a Friday.")
	b.want("the handoff", b.groupFiles(), scenario.Task)
	b.rig.Await("the backup", func() bool {
		return strings.Contains(b.rig.Run("git", "-C", b.Workspace, "log", "--name-only").Stdout, "memory/")
	})
}

func webLevels(b bot) {
	b.rig.Configure(`compact_from_level = "off"`)
	web := b.Web(b.rig)
	for _, step := range steps() {
		turn := web.Say("go on", mock.Reply{Tokens: step.tokens})
		if turn.Last().Has("Context is at") {
			b.Error("a notice for the person reached the model")
		}
		if status := b.rig.Status(web.Key); status.Level != step.web || status.Profile != "standard" || status.Channel != "web" {
			b.Errorf("at %d tokens: %+v", step.tokens, status)
		}
		if step.web != "ok" {
			b.rig.Await("the "+step.web+" notice", func() bool { return strings.Contains(web.History(), step.web+" level") })
			if n := b.summaries("private", step, step.web); n != 1 {
				b.Errorf("%d summaries at %s", n, step.web)
			}
		}
	}
}

func compactionBetweenTurns(b bot) {
	room := b.Channel(b.rig)
	b.bury(room)
	room.Say("go on", mock.Reply{Tokens: 171_000})
	b.rig.Await("the compaction", func() bool { return b.rig.Status(room.Key).Counts.Compactions == 1 })
}

// heavyTask asks, at the warning level, a model that follows routing notices to
// study three logs. It returns the tokens that this added to the main session.
func (b bot) heavyTask(routed bool) int {
	const finding = "FINDING: worker two stalls"
	reads := []mock.Reply{b.readLog("one"), b.readLog("two"), b.readLog("three")}
	room := b.Channel(b.rig)
	before := historyTokens(room.Say("hello", mock.Reply{Tokens: 121_000}))
	b.Model.Script(func(r mock.Request) mock.Reply {
		made := 0
		for _, message := range r.Messages {
			made += len(message.Calls)
		}
		switch {
		case r.Kind == mock.Main && r.Has(finding):
			return mock.Reply{Text: finding}
		case r.Kind == mock.Main && made == 0 && r.Has(routing):
			return indirect("sessions_spawn", object{"task": mock.SubAgentMark + " study the logs"})
		case r.Kind == mock.Main && r.Has(mock.SubAgentMark):
			return mock.Reply{Text: "on it"}
		case made < len(reads):
			return reads[made]
		case r.Kind == mock.SubAgent:
			return mock.Reply{Text: finding, Tokens: 196_000}
		}
		return mock.Reply{Text: finding}
	})
	log := b.Model.During(func() {
		turn := room.Say("research why the workers are slow")
		told := func(text string) bool { return strings.Contains(text, finding) }
		b.rig.Await("the finding", func() bool { return told(turn.Reply) || slices.ContainsFunc(room.Notices(), told) })
	})
	if spawned := log.Of(mock.SubAgent).Last().Has("three entry 00001"); spawned != routed {
		b.Errorf("a sub-agent read the logs: %v\n%v", spawned, log)
	}
	after := historyTokens(room.Say("thanks"))
	if strings.Contains(strings.Join(room.Notices(), "\n"), "lockdown") {
		b.Error("the channel was told of the sub-agent's level")
	}
	return after - before
}

// historyTokens leaves out the system prompt, which shrinks when the host ends a
// new workspace's onboarding.
func historyTokens(turn openclaw.Turn) int {
	last := turn.Last()
	return (len(last.Text) - len(last.System)) / mock.BytesPerToken
}

func strictRouting(b bot) {
	b.rig.Configure(`mode = "strict"`)
	room := b.Channel(b.rig)
	room.Say("hello", mock.Reply{Tokens: 151_000})
	calls := []mock.Reply{mock.Use("exec", object{"command": "echo hi"}), indirect("memory_search", object{"query": "x"}), indirect("subagents", object{"action": "list"}), {}}
	for i := range calls {
		calls[i].Tokens = 151_000
	}
	requests := room.Send(openclaw.Message{From: openclaw.Owner, Text: "carry on"}, calls...).Requests
	for i, refused := range []bool{true, true, false} {
		if result := requests[i+1].Results[0].Text; strings.Contains(result, routing) != refused {
			b.Errorf("call %d gave %s", i+1, result)
		}
	}
}
