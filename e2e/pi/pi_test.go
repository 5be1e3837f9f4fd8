package pi_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/pi"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) {
	if testenv.Releasing() {
		rig.Main(m, pi.Package, pi.OldPackage)
	}
	rig.Main(m, pi.Package)
}

func inBothVersions(t *testing.T, test func(t *testing.T, pkg string)) {
	t.Parallel()
	for name, pkg := range map[string]string{"current": pi.Package, "old": pi.OldPackage} {
		t.Run(name, func(t *testing.T) {
			if pkg == pi.OldPackage {
				testenv.BeforeRelease(t)
			}
			t.Parallel()
			test(t, pkg)
		})
	}
}

func TestScenario(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		scenario.Run(t, func(r *rig.Rig) scenario.Driver { return pi.New(r, pkg) })
	})
}

func TestPlugin(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		parts := []scenario.Part{
			{Name: "restoring causes no request of its own", Run: noExtraRequest},
			{Name: "the retry after an overflow has the anchor", Run: anchorInRetry},
		}
		if pkg == pi.Package {
			parts = append(parts,
				scenario.Part{Name: "a compaction inside a tool loop is restored", Run: anchorMidTurn},
				scenario.Part{Name: "the host is asked to compact at emergency", Run: compactsWhenAsked})
		}
		r := rig.New(t)
		scenario.RunPlugin(t, r, pi.New(r, pkg), parts...)
	})
}

func noExtraRequest(p scenario.Plugin) {
	p.Say(scenario.Task)
	if log := p.Model().During(p.Compact); len(log.Of(mock.Main)) != 1 || len(log.Of(mock.Summary)) == 0 {
		p.Errorf("want one request and its summary, got:\n%v", log)
	}
}

// wantAnchor runs a turn that the host compacts in the middle of.
func wantAnchor(p scenario.Plugin, replies ...mock.Reply) {
	p.Say(scenario.Task)
	p.Ask(scenario.RuleA, mock.Reply{Text: scenario.Filler("plan", 2000)})
	log := p.Ask("go on", replies...)
	if len(log.Of(mock.Summary)) == 0 || len(log.Of(mock.Main)) != len(replies)+1 || log.Last().Kind != mock.Main {
		p.Fatalf("want a summary and then one more request, got:\n%v", log)
	}
	scenario.Want(p, "the request after the compaction", log.Last().Text, "[State Anchor]", scenario.Task, scenario.RuleA)
}

func anchorInRetry(p scenario.Plugin) {
	wantAnchor(p, mock.Reply{Error: &mock.Refusal{Status: 400, Message: "prompt is too long: 200001 tokens > 200000 maximum"}})
}

func anchorMidTurn(p scenario.Plugin) {
	wantAnchor(p, scenario.Bash("echo one", scenario.CompactsAt+500))
}

func compactsWhenAsked(p scenario.Plugin) {
	p.Say(scenario.Task)
	p.Ask(scenario.RuleA, mock.Reply{Text: scenario.Filler("plan", 2000), Tokens: 187_000})
	p.Rig.Await("a compaction", func() bool { return p.Rig.Status(p.Session()).Counts.Compactions == 1 })
	scenario.Want(p, "the next request", p.Ask("go on").Last().Text, "[State Anchor]", scenario.RuleA)
}

func TestRescue(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		r := rig.New(t)
		h := pi.New(r, pkg)
		scenario.StickAtGateway(r, h, h.ReadLogs)

		before := r.Read(h.File)
		var rescued struct{ ID, Path string }
		if r.JSON(&rescued, "rescue", h.Session()); r.Read(h.File) != before {
			t.Error("the original changed")
		}
		h.File = rescued.Path
		log := h.Model().During(func() { h.Say("where were we?") })
		if len(log.Refused()) > 0 || h.Session() != rescued.ID || r.Status(rescued.ID).Stuck != "" {
			t.Fatalf("the copy, %s, is stuck too", h.Session())
		}
		scenario.Want(t, "the resumed request", log.Last().Text, scenario.Task, scenario.RuleA, "read all the logs", "moved out of the conversation", "where were we?")
	})
}

func TestHandoffArrives(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		r := rig.New(t)
		h := pi.New(r, pkg)
		h.Say(scenario.Task)
		h.Say(scenario.RuleA)
		h.Restart()
		var handoff struct{ Command string }
		r.JSON(&handoff, "handoff", h.Session(), "--to", "pi")
		first := h.Model().During(func() { r.Must("sh", "-c", strings.TrimSpace(handoff.Command)+" --print") }).Last()
		scenario.Want(t, "the first request", first.LastUser, scenario.Task, scenario.RuleA)
	})
}

func TestEveryKindOfCopyResumes(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		scenario.RunRescues(t, func(r *rig.Rig) scenario.Patient {
			h := pi.New(r, pkg)
			return scenario.Patient{
				Driver: h, Read: h.Read, View: h.Read,
				Leave: func() string { h.Restart(); return h.File }, Open: func(_, path string) { h.File = path },
				Reasoning: `\{"type":"text","text":"` + scenario.Thought + `"\}`, Signed: `{"type":"thinking","thinking":"hm","thinkingSignature":"BADSIG"}`,
			}
		})
	})
}
