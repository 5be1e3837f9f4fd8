package opencode_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/opencode"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestMain(m *testing.M) { rig.Main(m, opencode.Package) }

func TestScenario(t *testing.T) {
	t.Parallel()
	scenario.Run(t, func(r *rig.Rig) scenario.Driver { return opencode.New(r) })
}

func TestPlugin(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	scenario.RunPlugin(t, r, opencode.New(r),
		scenario.Part{Name: "the retry after an overflow has the anchor", Run: anchorInRetry},
		scenario.Part{Name: "the host is asked to compact at emergency", Run: compactsWhenAsked},
		scenario.Part{Name: "strict routes work to a sub-agent", Settings: `mode = "strict"`, Run: routes},
		scenario.Part{Name: "a slash command passes at lockdown", Settings: "mode = 'strict'\ncompact_from_level = 'off'", Run: commandPasses},
	)
}

func anchorInRetry(p scenario.Plugin) {
	p.Say(scenario.Task)
	p.Say(scenario.RuleA)
	log := p.Ask("go on", mock.Reply{Error: &mock.Refusal{Status: 400, Message: "prompt is too long: 200001 tokens > 200000 maximum"}})
	scenario.Want(p, "the summariser's request", log.Of(mock.Summary).Last().Text, scenario.Ours)
	scenario.Want(p, "the retry", log.Of(mock.Main).Last().Text, "[State Anchor]", scenario.Task, scenario.RuleA)
	got, told := p.Rig.Status(p.Session()), strings.Join(p.Told(), "\n")
	if got.Counts != (rig.Counts{Prompts: 3, Compactions: 1, Errors: 1}) || got.Stuck != "" || strings.Contains(told, "stuck") {
		p.Errorf("status = %+v, and the person was told %q", got, told)
	}
}

func compactsWhenAsked(p scenario.Plugin) {
	p.Say(scenario.Task)
	p.Ask(scenario.RuleA, mock.Reply{Tokens: 187_000})
	p.Rig.Await("a compaction", func() bool { return p.Rig.Status(p.Session()).Counts.Compactions == 1 })
	scenario.Want(p, "the next request", p.Ask("go on").Of(mock.Main).Last().Text, "[State Anchor]", scenario.RuleA)
}

func commandPasses(p scenario.Plugin) {
	p.Ask(scenario.Task, mock.Reply{Tokens: 195_500})
	if len(p.Ask("/init").Of(mock.Main)) == 0 {
		p.Error("the command did not reach the model")
	}
}

func routes(p scenario.Plugin) {
	const critical = 171_000
	p.Ask(scenario.Task, mock.Reply{Tokens: critical})
	p.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind == mock.SubAgent && len(request.Results) == 0 {
			return scenario.Bash("touch delegated", 0)
		}
		return mock.Reply{}
	})
	defer p.Model().Script(nil)
	delegate := mock.Use("task", map[string]any{"description": "Do it", "subagent_type": "general", "prompt": mock.SubAgentMark})
	log := p.Ask("go on", scenario.Bash("touch direct", critical), delegate)
	if p.Rig.Exists("direct") || !p.Rig.Exists("delegated") || log.Of(mock.SubAgent).Last().Has(scenario.Ours) {
		p.Errorf("the main session worked: %v; the sub-agent: %v", p.Rig.Exists("direct"), p.Rig.Exists("delegated"))
	}
	scenario.Want(p, "the level's notice", log.Of(mock.Main)[0].LastUser, scenario.Ours, "sub-agent with task")
}

func TestRescue(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	h := opencode.New(r)
	h.Model().Script(scenario.StrictGateway)
	h.Say(scenario.Task)
	h.Say(scenario.RuleA)
	h.Compact() // with no hook to restore the task, the copy has to
	h.Model().Queue(h.ReadLogs(6))
	h.Say("read all the logs")
	h.Say("hello?")
	h.Restart()
	if got := r.Status(h.Session()).Stuck; got != "unknown" || !h.Model().Requests().Last().Refused() {
		t.Fatalf("stuck = %q", got)
	}

	var rescued struct{ ID, Command string }
	r.JSON(&rescued, "rescue", h.Session())
	screen := r.Terminal(rescued.Command)
	screen.Await("hello?")
	resumed := nextRequest(r, h, func() { screen.Enter("where were we?") })
	scenario.Want(t, "the resumed request", resumed.Text, scenario.Task, scenario.RuleA, "read all the logs", "moved out of the conversation", "where were we?")
	r.Await("the copy's answer", func() bool { return r.Status(rescued.ID).Stuck == "" })
	if resumed.Refused() || r.Status(h.Session()).Counts.Prompts != 5 {
		t.Error("the copy is stuck too, or the original changed")
	}
}

func nextRequest(r *rig.Rig, h *opencode.Host, act func()) (request mock.Request) {
	r.T.Helper()
	before := len(h.Model().Requests())
	act()
	r.Await("a request", func() bool {
		request = h.Model().Requests()[before:].Of(mock.Main).Last()
		return request.Status != 0
	})
	return request
}

// The new session runs in the terminal interface, where the plugin's notices must show.
func TestHandoffArrives(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	h := opencode.New(r)
	h.Say(scenario.Task)
	h.Say(scenario.RuleA)
	h.Restart()
	h.Install()
	var handoff struct{ Command string }
	r.JSON(&handoff, "handoff", h.Session(), "--to", "opencode")

	h.Model().Queue(mock.Reply{Tokens: 151_000})
	var screen rig.Terminal
	first := nextRequest(r, h, func() { screen = r.Terminal(handoff.Command) })
	scenario.Want(t, "the first request", first.LastUser, scenario.Task, scenario.RuleA)
	screen.Await("warning level")
}

func TestOneShotRunsAreProtected(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	h := opencode.New(r)
	h.Install()
	h.Model().Queue(scenario.Bash("echo one", 151_000), scenario.Bash("echo two", scenario.CompactsAt+500))
	result := r.Run("opencode", "run", scenario.Task)
	scenario.Want(t, "the error stream", result.Stderr, "warning level")
	scenario.Want(t, "the request after the compaction", h.Model().Requests().Of(mock.Main).Last().Text, "[State Anchor]", scenario.Task)
}
