package opencode_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/opencode"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) { rig.Main(m, opencode.Package, opencode.PackageV2) }

func forVersions(t *testing.T, run func(t *testing.T, pkg string)) {
	for name, pkg := range map[string]string{"v1": opencode.Package, "v2": opencode.PackageV2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, pkg)
		})
	}
}

func inBoth(t *testing.T, run func(*testing.T, *rig.Rig, *opencode.Host)) {
	forVersions(t, func(t *testing.T, pkg string) {
		if pkg == opencode.Package { // the older version's scenario still runs
			testenv.BeforeRelease(t)
		}
		r := rig.New(t)
		run(t, r, opencode.New(r, pkg))
	})
}

func TestScenario(t *testing.T) {
	forVersions(t, func(t *testing.T, pkg string) {
		scenario.Run(t, func(r *rig.Rig) scenario.Driver { return opencode.New(r, pkg) })
	})
}

func TestPlugin(t *testing.T) {
	inBoth(t, func(t *testing.T, r *rig.Rig, h *opencode.Host) {
		parts := []scenario.Part{
			{Name: "the retry after an overflow has the anchor", Run: anchorInRetry},
			{Name: "the host is asked to compact at emergency", Run: compactsWhenAsked},
			{Name: "strict routes work to a sub-agent", Settings: `mode = "strict"`, Run: routes},
			{Name: "a slash command passes at lockdown", Settings: "mode = 'strict'\ncompact_from_level = 'off'", Run: commandPasses},
			{Name: "all that the person says is heard", Run: hearsAll},
			{Name: "a tool answers for its own session", Run: ownSession},
			{Name: "a failed summary is supplied", Run: supplies},
			{Name: "a failed summary is left when the compactor is off", Settings: `compactor = "off"`, Run: suppliesNothing},
		}
		if h.V2 {
			parts = append(parts,
				scenario.Part{Name: "two windows are read with no summary to be had", Run: outlastsRefusals},
				scenario.Part{Name: "trim spares the summary", Settings: `compactor = "trim"`, Run: trims})
		}
		scenario.RunPlugin(t, r, h, parts...)
	})
}

func hostOf(p scenario.Plugin) *opencode.Host { return p.PluginDriver.(*opencode.Host) }

func hearsAll(p scenario.Plugin) {
	const answer, reason = "quokka", "never write to the secrets folder"
	h := hostOf(p)
	p.Say(scenario.Task)
	p.Say("/fix the rounding of totals")
	p.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind == mock.SubAgent && len(request.Results) == 0 {
			return h.OnFile("write", p.Rig.Project+"/by-the-helper.go", map[string]any{"content": "package helper"})
		}
		return mock.Reply{}
	})
	defer p.Model().Script(nil)
	options := []map[string]string{{"label": answer, "description": "The new one"}, {"label": "nightly", "description": "The old one"}}
	p.Model().Queue(
		mock.Use("question", map[string]any{"questions": []any{map[string]any{"question": "Which queue takes refunds?", "header": "Queue", "options": options}}}),
		h.OnFile("write", p.Rig.Project+"/secrets/key.txt", map[string]any{"content": "x"}),
		h.Delegate(), mock.Reply{Text: "All is in place."})
	h.Converse("now move the refunds as well", answer, reason)
	p.Rig.Await("the turn's end", func() bool { return lastRequest(p).Reply.Text == "All is in place." })

	handoff := p.Rig.Ctxkeel("handoff", p.Session())
	scenario.Want(p, "the handoff", handoff, reason, "Which queue takes refunds?", "by-the-helper.go")
	if strings.Contains(handoff, "never touch the tests") || p.Rig.Status(p.Session()).Counts != (rig.Counts{Prompts: 3, ToolCalls: 3}) {
		p.Errorf("counted %+v, and a command's template may have been taken for the person's:\n%s", p.Rig.Status(p.Session()).Counts, handoff)
	}
}

// ownSession has a second session of the project call a tool while the first's call is on its way.
func ownSession(p scenario.Plugin) {
	tasks := []string{"Rename the billing package.", "Port the ledger to Postgres."}
	var arrived sync.WaitGroup
	arrived.Add(len(tasks))
	p.Model().Script(func(request mock.Request) mock.Reply {
		if request.Kind != mock.Main || len(request.Results) > 0 {
			return mock.Reply{}
		}
		arrived.Done()
		arrived.Wait()
		return mock.Use("ctxkeel_handoff", nil)
	})
	defer p.Model().Script(nil)
	answered := func(request mock.Request) bool { return len(request.Results) > 0 }
	before := len(p.Model().Requests())
	for _, task := range tasks {
		p.Fresh(p.Rig)
		hostOf(p).Begin(task)
	}
	p.Rig.Await("both results", func() bool { return len(p.Model().Requests()[before:].Where(answered)) == len(tasks) })
	for _, request := range p.Model().Requests()[before:].Where(answered) {
		if request.Has(tasks[0]) == request.Has(tasks[1]) || !strings.Contains(request.Results[0].Text, strings.TrimSpace(request.Messages[0].Text)[:20]) {
			p.Errorf("the session of %q was given:\n%s", request.Messages[0].Text, request.Results[0].Text)
		}
	}
}

func anchorInRetry(p scenario.Plugin) {
	p.Say(scenario.Task)
	p.Say(scenario.RuleA)
	log := p.Ask("go on", mock.Reply{Error: &mock.Refusal{Status: 400, Message: "prompt is too long: 200001 tokens > 200000 maximum"}})
	if !hostOf(p).V2 {
		scenario.Want(p, "the summariser's request", log.Of(mock.Summary).Last().Text, scenario.Ours)
	}
	scenario.Want(p, "the retry", log.Of(mock.Main).Last().Text, "[State Anchor]", scenario.Task, scenario.RuleA)
	got, told := p.Rig.Status(p.Session()), strings.Join(p.Told(), "\n")
	want := rig.Counts{Prompts: 3, Compactions: 1, Errors: 1}
	if hostOf(p).V2 { // it keeps no trace of the refusal
		want.Errors = 0
	}
	if got.Counts != want || got.Stuck != "" || strings.Contains(told, "stuck") {
		p.Errorf("status = %+v, and the person was told %q", got, told)
	}
}

func compactsWhenAsked(p scenario.Plugin) {
	p.Say(scenario.Task)
	p.Ask(scenario.RuleA, mock.Reply{Tokens: 187_000})
	p.Rig.Await("a compaction", func() bool { return p.Rig.Status(p.Session()).Counts.Compactions == 1 })
	scenario.Want(p, "the summariser's request", p.Model().Requests().Of(mock.Summary).Last().Text, scenario.Ours)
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
	log := p.Ask("go on", scenario.Bash("touch direct", critical), hostOf(p).Delegate())
	if p.Rig.Exists("direct") || !p.Rig.Exists("delegated") || log.Of(mock.SubAgent).Last().Has(scenario.Ours) {
		p.Errorf("the main session worked: %v; the sub-agent: %v", p.Rig.Exists("direct"), p.Rig.Exists("delegated"))
	}
	scenario.Want(p, "the level's notice", log.Of(mock.Main)[0].LastUser, scenario.Ours, "sub-agent with task")
}

func TestRescue(t *testing.T) { inBoth(t, rescue) }

func rescue(t *testing.T, r *rig.Rig, h *opencode.Host) {
	scenario.StickAtGateway(r, h, h.ReadLogs)

	var rescued struct{ ID, Command string }
	r.JSON(&rescued, "rescue", h.Session())
	screen := r.Terminal(h.Command(rescued.Command))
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
func TestHandoffArrives(t *testing.T) { inBoth(t, handoffArrives) }

func handoffArrives(t *testing.T, r *rig.Rig, h *opencode.Host) {
	h.Say(scenario.Task)
	h.Say(scenario.RuleA)
	h.Restart()
	h.Install()
	var handoff struct{ Command string }
	r.JSON(&handoff, "handoff", h.Session(), "--to", "opencode")

	h.Model().Queue(mock.Reply{Tokens: 151_000})
	var screen rig.Terminal
	first := nextRequest(r, h, func() { screen = r.Terminal(h.Command(handoff.Command)) })
	scenario.Want(t, "the first request", first.LastUser, scenario.Task, scenario.RuleA)
	screen.Await("warning level")
}

func TestOneShotRunsAreProtected(t *testing.T) {
	inBoth(t, func(t *testing.T, r *rig.Rig, h *opencode.Host) {
		h.Install()
		h.Model().Queue(scenario.Bash("echo one", 151_000), scenario.Bash("echo two", scenario.CompactsAt+500))
		if h.V2 {
			r.Run("opencode", "run", "--standalone", scenario.Task)
		} else {
			scenario.Want(t, "the error stream", r.Run("opencode", "run", scenario.Task).Stderr, "warning level")
		}
		scenario.Want(t, "the request after the compaction", h.Model().Requests().Of(mock.Main).Last().Text, "[State Anchor]", scenario.Task)
	})
}

func TestAnUpgradeKeepsTheSessionProtected(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	h := opencode.New(r, opencode.Package)
	h.Install()
	h.Say(scenario.Task)
	h.Say(scenario.RuleA)
	h.Restart()
	h.Upgrade(opencode.PackageV2)
	h.Import()
	h.Compact()
	scenario.Want(t, "the request after the compaction", h.Model().Requests().Of(mock.Main).Last().Text, "[State Anchor]", scenario.RuleA)
	if got := r.Status(h.Session()).Counts; got != (rig.Counts{Prompts: 3, ToolCalls: 1, Compactions: 1}) {
		t.Errorf("counted %+v", got)
	}
	if report := r.Run(r.Bin, "doctor"); report.Code != 0 {
		t.Errorf("doctor says:\n%s", report.Stdout)
	}
}
