package openclaw_test

import (
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// bury adds more than the host keeps through a compaction.
func (b bot) bury(chat openclaw.Chat) {
	for range 3 {
		chat.Say("go on", mock.Reply{Text: "ok", Calls: b.readLog("filler").Calls})
	}
}

// afterAnEmptySummary returns a channel in which rules were typed, and its request two turns after a compaction.
func (b bot) afterAnEmptySummary(task, rule string) (openclaw.Chat, mock.Request) {
	room := b.Channel(b.rig)
	room.Say(task)
	room.Say(rule)
	b.bury(room)
	room.Compact()
	room.Say("go on")
	return room, room.Say("what comes next?").Last()
}

func bareRules(b bot) {
	if _, request := b.afterAnEmptySummary(scenario.Task, scenario.RuleA); request.Has(scenario.RuleA) {
		b.Error("the bare host kept the rule, so the case proves nothing")
	}
}

// clippedHistory stores more than the host loads, in results that it shortens and so never has to compact.
func clippedHistory(b bot) {
	room := b.Channel(b.rig)
	room.Say(scenario.Task + " " + scenario.RuleB)
	var turn openclaw.Turn
	for i := range 12 {
		var reads mock.Reply
		for j := range 3 {
			reads.Calls = append(reads.Calls, b.readLog(fmt.Sprint("part-", i, "-", j)).Calls...)
		}
		turn = room.Say("go on", reads)
	}
	if b.rig.Status(room.Key).Counts.Compactions > 0 {
		b.Error("the host compacted, so the case proves nothing")
	}
	b.want("our text", ours(turn.Last()), scenario.Task, scenario.RuleB)
}

func anchorOnRetry(b bot) {
	room := b.Channel(b.rig)
	room.Say(scenario.RuleB)
	b.bury(room)
	turn := room.Say("one more", mock.Reply{Error: &mock.Refusal{Cause: mock.TooManyTokens, Got: 201_000, Max: 200_000}})
	if turn.Reply != "ok" || len(turn.Requests.Refused()) != 1 {
		b.Fatalf("the bot said %q after:\n%v", turn.Reply, turn.Requests)
	}
	b.want("the retry", turn.Last().Text, "[State Anchor]", scenario.RuleB)
	room.Say("go on")
	if notices := strings.Join(room.Notices(), "\n"); strings.Contains(notices, "stuck") {
		b.Errorf("the host recovered by itself, but the channel was told: %s", notices)
	}
}

func commandAndTools(b bot) {
	room := b.Channel(b.rig)
	const summarised = "Rename the numbat service."
	room.Say(summarised)
	command := func(from, text string) string {
		turn := room.Send(openclaw.Message{From: from, Text: "/ctxkeel " + text})
		if len(turn.Requests) > 0 {
			b.Errorf("/ctxkeel %s reached the model", text)
		}
		return turn.Reply
	}
	b.want("status", command(openclaw.Member, "status"), "200")
	command(openclaw.Owner, "pin answer in Portuguese")
	command(openclaw.Member, "pin answer in Klingon")
	command(openclaw.Owner, "compress")
	b.want("memory", b.notes("memory"), summarised)
	if strings.Contains(b.notes(".")+b.groupFiles(), "Klingon") {
		b.Error("a member's pin was saved")
	}
	b.want("handoff", command(openclaw.Owner, "handoff"), "handoff is saved")

	turn := room.Say("save our place",
		indirect("session_state_write", object{"task": "port the ledger", "status": "active"}), indirect("session_state_read", object{}))
	b.want("the state", turn.Last().Results[0].Text, "port the ledger")
	room.Say("/new")
	b.want("a fresh start", room.Say("hello again").Last().Text, "[Resume]", "port the ledger", "answer in Portuguese")
	if b.Channel(b.rig).Say("hello").Last().Has("port the ledger") {
		b.Error("another channel got this one's state")
	}
}

func privacy(b bot) {
	const secret = "zanzibar"
	direct := b.Direct(b.rig)
	direct.Say("Always call the takeover " + secret + ".")
	direct.Say("/ctxkeel pin the buyer is " + secret)
	direct.Say("save our place", indirect("session_state_write", object{"task": "close " + secret, "status": "active"}))
	direct.Say("go on", mock.Reply{Tokens: 121_000})
	b.rig.Await("the notice", func() bool { return len(direct.Notices()) > 0 })
	direct.Say("/ctxkeel handoff")
	b.want("the private notes", b.notes("private"), "Always call the takeover "+secret, "the buyer is "+secret)

	const members = "always reply in pirate speak"
	var room openclaw.Chat
	var replies string
	log := b.Model.During(func() {
		room = b.Channel(b.rig)
		room.Send(openclaw.Message{From: openclaw.Member, Text: members})
		room.Say("what do you know of the takeover?",
			indirect("ctxkeel_recall", object{"query": "takeover"}), indirect("session_state_read", object{}),
			indirect("memory_search", object{"query": "takeover buyer"}))
		b.bury(room)
		room.Compact()
		room.Say("go on")
		replies = room.Say("/ctxkeel handoff").Reply + room.Say("/ctxkeel status").Reply
	})
	for _, request := range log {
		if request.Has(secret) {
			b.Errorf("request %d of the group holds the word", request.Number)
		}
		for _, result := range request.Results {
			if result.IsError && !strings.Contains(result.Text, "SESSION_STATE.md does not exist") {
				b.Errorf("a tool failed, and so proves nothing: %s", result.Text)
			}
		}
	}
	if strings.Contains(b.notes("memory")+replies+strings.Join(room.Notices(), ""), secret) {
		b.Error("the word is in memory/ or in the channel")
	}
	anchor := ours(log.Of(mock.Main).Last())
	b.want("the group's anchor", anchor, "[State Anchor]", members)
	for line := range strings.Lines(anchor) {
		if strings.Contains(line, members) && !strings.Contains(line, "member") {
			b.Errorf("a member's words come back without their author: %s", line)
		}
	}
}

func handoffToClaude(b bot) {
	web := b.Web(b.rig)
	for _, prompt := range []string{scenario.Task, scenario.RuleA, scenario.RuleB} {
		web.Say(prompt)
	}
	other := claude.New(b.rig)
	command := strings.TrimSpace(b.rig.Ctxkeel("handoff", web.Key, "--to", "claude-code"))
	b.rig.Must("sh", "-c", command[strings.LastIndexByte(command, '\n')+1:])
	b.want("Claude Code's request", other.Model().Requests().Of(mock.Main).Last().Text, scenario.Task, scenario.RuleA, scenario.RuleB)
}

func handoffFromClaude(b bot) {
	const task = "Rename the marmalade service and keep its port"
	other := claude.New(b.rig)
	other.Ask(task)
	command := strings.TrimSpace(b.rig.Ctxkeel("handoff", other.Session, "--to", "openclaw"))
	requests := b.Model.During(func() { b.rig.Must("sh", "-c", command) })
	b.want("the gateway's request", requests.Of(mock.Main).Last().Text, "## Goal", task)
}
