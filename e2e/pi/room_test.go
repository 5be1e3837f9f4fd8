package pi_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/pi"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

// reading is a session under the host's usual compaction settings.
func reading(t *testing.T, pkg, settings string) (*rig.Rig, *pi.Host, *scenario.Reading) {
	t.Helper()
	r := rig.New(t)
	h := pi.New(r, pkg)
	r.Write(r.InHome(".pi/agent/settings.json"), `{"defaultProvider":"mock","defaultModel":"mock-1"}`)
	r.Configure(settings)
	h.Install()
	return r, h, &scenario.Reading{Rig: r, Driver: h, Read: h.Read}
}

func TestASessionOutlastsRefusedSummaries(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		r, h, s := reading(t, pkg, "")
		h.Model().Script(scenario.RefuseSummaries)
		s.Until(t, 2*scenario.Window)
		h.Restart()
		request := s.Say(t, "what comes next?")
		scenario.Want(t, "the request", request.Text, scenario.Task, scenario.RuleA, scenario.RuleB)
		if anchors := strings.Count(request.Text, "[State Anchor]"); anchors != 1 {
			t.Errorf("%d anchors", anchors)
		}
		if told := strings.Join(h.Told(), "\n"); strings.Count(told, "summary failed") != 1 {
			t.Errorf("the person was told: %s", told)
		}
		s.WantCounted(t, r.Status(h.Session()))
	})
}

func TestTrimSavesTheSummary(t *testing.T) {
	t.Parallel()
	r, h, s := reading(t, pi.Package, `compactor = "trim"`)
	s.Until(t, 270_000)
	h.Restart()
	request := s.Say(t, "what comes next?")
	scenario.Want(t, "the request", request.Text, s.Prompts...)
	if log := h.Model().Requests(); len(log.Of(mock.Summary))+len(log.Refused()) > 0 {
		t.Error("there was a summary or a refusal")
	}
	s.WantCounted(t, r.Status(h.Session()))

	call := scenario.FirstPointer(t, request)
	scenario.Want(t, "the result", r.Ctxkeel("recall", "--call", call), scenario.Filler("volume-00", scenario.LogSize))
	h.Model().Queue(mock.Use("ctxkeel_recall", map[string]any{"call": call}))
	scenario.Want(t, "the agent's first page", s.Say(t, "look at the first volume").Results[0].Text, "volume-00 entry 00001")
}
