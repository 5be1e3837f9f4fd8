package claude_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func reading(r *rig.Rig, h *claude.Host) *scenario.Reading {
	return &scenario.Reading{Rig: r, Driver: h, Read: func(path string) mock.Reply { return mock.Use("Read", object{"file_path": path}) }}
}

func TestASessionOutlastsRefusedSummaries(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	h.Model().Script(scenario.RefuseSummaries)
	s := reading(r, h)
	s.Until(t, 400_000)
	for _, when := range []string{"live", "resumed"} {
		request := s.Say(t, "what comes next?")
		scenario.Want(t, "the request, "+when, request.Text, scenario.Task, scenario.RuleA, scenario.RuleB, "volume-35 entry 00400")
		if anchors := strings.Count(request.Text, "[State Anchor]"); anchors != 1 {
			t.Errorf("%s: %d anchors", when, anchors)
		}
		h.Resume(h.Session)
	}
	if told := strings.Join(hookRecords(r, h)["hook_system_message"], ""); strings.Count(told, "summary failed") != 1 {
		t.Errorf("the person was told: %s", told)
	}
	s.WantCounted(t, r.Status(h.Session))
}

func TestTrimSavesTheSummary(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `compactor = "trim"`)
	s := reading(r, h)
	s.Until(t, 270_000)
	live := s.Say(t, "what comes next?")
	scenario.Want(t, "the request", live.Text, s.Prompts...)
	h.Resume(h.Session)
	resumed := s.Say(t, "and then?")
	if scenario.Want(t, "the resumed request", resumed.Text, s.Prompts...); resumed.Tokens > live.Tokens+2000 {
		t.Errorf("%d tokens became %d on resuming", live.Tokens, resumed.Tokens)
	}
	if log := h.Model().Requests(); len(log.Of(mock.Summary))+len(log.Refused()) > 0 {
		t.Error("there was a summary or a refusal")
	}
	hookRecords(r, h)
	s.WantCounted(t, r.Status(h.Session))

	call := scenario.FirstPointer(t, resumed)
	scenario.Want(t, "the result", r.Ctxkeel("recall", "--call", call), strings.Split(strings.TrimSpace(scenario.Filler("volume-00", scenario.LogSize)), "\n")...)
	h.Resume(h.Session)
	scenario.Want(t, "the agent's first page", useOurs(t, h, "ctxkeel_recall", object{"call": call}), "volume-00 entry 00001")
}

// The host's copies of kept results name their old parents, and a fork has only the copies.
func TestASessionTrimmedAgainAndAgainResumesAndForks(t *testing.T) {
	testenv.BeforeRelease(t)
	r, h := scenario.Guarded(t, claude.New, `compactor = "trim"`)
	s := reading(r, h)
	s.Until(t, 470_000)
	live := s.Say(t, "what comes next?")
	for _, reopen := range []func(){func() { h.Resume(h.Session) }, h.Fork} {
		reopen()
		request := s.Say(t, "and then?")
		if scenario.Want(t, "the request", request.Text, s.Prompts...); request.Tokens > live.Tokens+4000 {
			t.Errorf("%d tokens became %d", live.Tokens, request.Tokens)
		}
	}
	h.Close()
	scenario.Want(t, "the fork's anchor", r.Ctxkeel("anchor", h.Session), scenario.Task, scenario.RuleA)
	if got := r.Status(h.Session).Counts; got.Prompts != len(s.Prompts) || got.ToolCalls != s.Logs {
		t.Errorf("the fork counts %+v, want %d prompts and %d calls", got, len(s.Prompts), s.Logs)
	}
}

// The limit is one that ctxkeel could not know, and the batch is too large to summarise around.
func TestABatchThatWasRefusedIsHealedInPlace(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	overflows()[1].run(h)
	turn := h.Ask("hello?")
	if turn.Failed {
		t.Fatalf("the turn failed: %s", turn.Result)
	}
	scenario.Want(t, "the next request", lastRequest(t, turn).Text, scenario.Task, scenario.RuleA, "read all the logs", "Result trimmed")
}

func TestWithTheCompactorOffAFailureIsTheHostsOwn(t *testing.T) {
	t.Parallel()
	run := func(install bool) (int, string) {
		r := rig.New(t)
		h := claude.New(r)
		if r.Configure(`compactor = "off"`); install {
			h.Install()
		}
		h.Model().Script(scenario.RefuseSummaries)
		h.Say(scenario.Task)
		h.Say(scenario.RuleA)
		turn := h.Ask("/compact")
		return len(turn.Requests.Of(mock.Summary)), turn.Result
	}
	tries, shown := run(false)
	if got, text := run(true); got != tries || text != shown {
		t.Errorf("%d tries ended in %q; the bare host's %d in %q", got, text, tries, shown)
	}
}

func TestASubAgentKeepsItsTaskWhenItsSummaryFails(t *testing.T) {
	const task = "Survey the ledger package. " + mock.SubAgentMark
	r, h := scenario.Guarded(t, claude.New, "")
	steps := []mock.Reply{h.ReadLogs(1, 40_000), smallReads(r, "src", 1).At(claude.CompactsAt + 1000)}
	h.Model().Script(func(request mock.Request) (reply mock.Reply) {
		if request.Kind != mock.SubAgent || len(steps) == 0 {
			return scenario.RefuseSummaries(request)
		}
		reply, steps = steps[0], steps[1:]
		return reply
	})
	log := h.Ask(scenario.Task, delegate(task)).Requests
	scenario.Want(t, "the sub-agent's last request", log.Of(mock.SubAgent).Last().Text, "could not be summarised", task)
}
