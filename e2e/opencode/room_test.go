package opencode_test

import (
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

const supplied = "could not be summarised"

// refuseSummaries refuses all of OpenCode 2's. OpenCode 1 cannot skip the request, so only one that holds history is refused.
func refuseSummaries(p scenario.Plugin) (restore func()) {
	p.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind == mock.Summary && (hostOf(p).V2 || request.Has(scenario.Task)) {
			return mock.Reply{Error: &mock.Refusal{Status: 400, Message: "the gateway takes no summaries"}}
		}
		return mock.Reply{}
	})
	return func() { p.Model().Script(nil) }
}

func lastRequest(p scenario.Plugin) mock.Request { return p.Model().Requests().Of(mock.Main).Last() }

func supplies(p scenario.Plugin) {
	defer refuseSummaries(p)()
	p.Say(scenario.Task)
	p.Say(scenario.RuleA)
	p.Compact()
	p.Rig.Await("the turn to go on", func() bool { return lastRequest(p).Has(supplied) })
	last := p.Ask("what comes next?").Of(mock.Main).Last()
	scenario.Want(p, "the next request", last.Text, supplied, scenario.Task, scenario.RuleA, "what comes next?")
	got, told := p.Rig.Status(p.Session()), strings.Join(p.Told(), "\n")
	if got.Counts.Compactions != 1 || got.Stuck != "" || strings.Count(last.Text, "[State Anchor]") != 1 || strings.Count(told, "summary failed") != 1 {
		p.Errorf("status = %+v, the person was told %q, and the request has %d anchors", got, told, strings.Count(last.Text, "[State Anchor]"))
	}
}

func suppliesNothing(p scenario.Plugin) {
	defer refuseSummaries(p)()
	p.Say(scenario.Task)
	p.Say(scenario.RuleA)
	p.Compact()
	p.Say("what comes next?")
	if got := p.Rig.Status(p.Session()).Counts; got.Compactions > 0 || got.Errors == 0 || lastRequest(p).Has(supplied) {
		p.Errorf("counted %+v", got)
	}
}

// readOn has the agent read about 22,000 tokens in each turn, and waits for every turn's answer.
func readOn(p scenario.Plugin, turns int) mock.Log {
	return p.Model().During(func() {
		for turn := range turns {
			var reads mock.Reply
			for half := range 2 {
				name := fmt.Sprintf("part-%02d-%d.log", turn, half)
				reads.Calls = append(reads.Calls, p.Read(p.Rig.Write(name, scenario.Filler(name, 43_000))).Calls...)
			}
			answer := fmt.Sprintf("Part %02d is read.", turn)
			p.Ask(fmt.Sprintf("read part %02d", turn), reads, mock.Reply{Text: answer})
			p.Rig.Await(answer, func() bool { return lastRequest(p).Reply.Text == answer })
		}
	})
}

// roomy has the host compact at its usual point, before ctxkeel would spill a result or ask it to.
func roomy(p scenario.Plugin) (restore func()) {
	h := hostOf(p)
	reopen := func(kept int) {
		h.Reserve(kept)
		h.Restart()
	}
	reopen(30_000)
	return func() { reopen(scenario.Window - scenario.CompactsAt) }
}

func outlastsRefusals(p scenario.Plugin) {
	defer roomy(p)()
	defer refuseSummaries(p)()
	p.Say(scenario.Task)
	p.Say(scenario.RuleA)
	log := readOn(p, 19)
	scenario.Want(p, "the last request", log.Of(mock.Main).Last().Text, supplied, scenario.RuleA)
	if got, told := p.Rig.Status(p.Session()), strings.Join(p.Told(), "\n"); got.Counts.Compactions < 2 || got.Stuck != "" ||
		len(log.Of(mock.Main).Refused()) > 0 || strings.Count(told, "summary failed") != 1 {
		p.Errorf("status = %+v, and the person was told %q", got, told)
	}
}

func trims(p scenario.Plugin) {
	const turns = 13
	defer roomy(p)()
	p.Say(scenario.Task)
	log := readOn(p, turns)
	p.Restart()
	last := p.Ask("and then?").Of(mock.Main).Last()
	for turn := range turns {
		scenario.Want(p, "the last request", last.Text, fmt.Sprintf("read part %02d", turn), fmt.Sprintf("Part %02d is read.", turn))
	}
	got := p.Rig.Status(p.Session())
	if len(log.Of(mock.Summary))+len(log.Refused()) > 0 || got.Counts.Compactions != 1 || got.Counts.Prompts != turns+2 || got.Counts.ToolCalls != 2*turns {
		p.Errorf("status = %+v", got)
	}
	_, pointer, _ := strings.Cut(last.Text, `ctxkeel_recall {"call":"`)
	id, _, _ := strings.Cut(pointer, `"`)
	scenario.Want(p, "the result opened again", p.Use(mock.Use("ctxkeel_recall", map[string]any{"call": id})).Text, "part-00-0.log entry 00001")

	// What the person asks for is a summary.
	if log := p.Model().During(func() { p.Say("/compact") }); len(log.Of(mock.Summary)) == 0 {
		p.Error("/compact made no summary")
	}
	scenario.Want(p, "the request after it", p.Ask("go on").Of(mock.Main).Last().Text, "[State Anchor]")
}
