package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// Window and CompactsAt are what a [PluginDriver] sets its host's model to.
const (
	Window     = 200_000
	CompactsAt = 198_000
)

// Ours opens every text that ctxkeel gives the model.
const Ours = "[ctxkeel]"

// A PluginDriver works a host that runs ctxkeel as a plugin and has a tool named bash.
type PluginDriver interface {
	Driver
	// Fresh moves to a new session, and reports to the given rig from now on.
	Fresh(*rig.Rig)
	// Session is the id of the open session.
	Session() string
	// Restart stops the host and opens the same session again.
	Restart()
	// Told lists the notices that the person has been shown in this session.
	Told() []string
	// OwnTool is the model's name for one of ctxkeel's tools.
	OwnTool(name string) string
	// Read is the reply that reads a file.
	Read(path string) mock.Reply
}

// A Plugin is a host with ctxkeel installed, during one test.
type Plugin struct {
	*testing.T
	PluginDriver
	Rig *rig.Rig
}

// A Part is one test of a plugin, under the given ctxkeel settings.
type Part struct {
	Name, Settings string
	Run            func(Plugin)
}

// RunPlugin installs ctxkeel, and runs the tests that every plugin passes and then
// the host's own. They share one running host, since starting it is the slow step.
func RunPlugin(t *testing.T, r *rig.Rig, d PluginDriver, own ...Part) {
	const strict, noCompacting = `mode = "strict"` + "\n", `compact_from_level = "off"` + "\n"
	d.Install()
	parts := append([]Part{
		{"a healthy session is measured and left alone", "", healthy},
		{"each level is told and saved once", noCompacting, levels},
		{"a compaction is saved and restored once", "", restoredOnce},
		{"strict denies a breach", strict, deniesBreach},
		{"strict refuses prompts at lockdown", strict + noCompacting, lockdown},
		{"a prompt that cannot fit is refused", "", hugePrompt},
		{"an image that cannot fit is left out", "request_limit = 200000", heavyImage},
		{"a long tool loop is never refused", noCompacting, longLoop},
		{"tools know their session", "", tools},
	}, own...)
	for _, part := range append(parts, Part{"a broken binary stops nothing", strict, brokenBinary}) {
		t.Run(part.Name, func(t *testing.T) {
			p := Plugin{T: t, PluginDriver: d, Rig: r.For(t)}
			p.Rig.Configure(part.Settings)
			p.Fresh(p.Rig)
			part.Run(p)
		})
	}
	d.Fresh(r)
}

// Ask types a prompt with the model's replies lined up, and returns the turn's requests.
func (p Plugin) Ask(prompt string, replies ...mock.Reply) mock.Log {
	p.Helper()
	p.Model().Queue(replies...)
	return p.Model().During(func() { p.Say(prompt) })
}

// Use has the model make one call, and returns what it gets back.
func (p Plugin) Use(call mock.Reply) mock.Result {
	p.Helper()
	results := p.Ask("go on", call).Of(mock.Main).Last().Results
	if len(results) != 1 {
		p.Fatalf("got %d results", len(results))
	}
	return results[0]
}

// Bash is the reply that runs a command, in a context of at least so many tokens.
func Bash(command string, tokens int) mock.Reply {
	return mock.Use("bash", map[string]any{"command": command, "description": "Run it"}).At(tokens)
}

// summaries counts those written at a level, in every session so far.
func (p Plugin) summaries(level string) (count int) {
	for path, content := range p.Rig.Snapshot(p.Rig.Env["XDG_STATE_HOME"] + "/ctxkeel") {
		if filepath.Base(filepath.Dir(path)) == "memory" {
			count += strings.Count(content, level+" level) -->")
		}
	}
	return count
}

func healthy(p Plugin) {
	p.Ask(Task, Bash("echo one", 0), Bash("ls missing", 0))
	last := p.Ask(RuleA, mock.Reply{Tokens: 90_000}).Of(mock.Main).Last()
	if last.Has(Ours) || len(p.Told()) > 0 {
		p.Errorf("ctxkeel spoke: %q", p.Told())
	}
	got := p.Rig.Status(p.Session())
	if c := got.Context; c.Measured != last.Reply.Tokens+last.Reply.OutputTokens() || c.Window != Window || c.WindowSource != "host" ||
		c.CompactsAt != CompactsAt || got.Counts != (rig.Counts{Prompts: 2, ToolCalls: 2}) {
		p.Errorf("status = %+v", got)
	}
	Want(p, "the anchor, from the agent's shell", p.Use(Bash("ctxkeel anchor", 0)).Text, Task)
}

func levels(p Plugin) {
	p.Say(Task)
	for _, step := range []struct {
		level  string
		tokens int
	}{{"warning", 151_000}, {"critical", 171_000}, {"emergency", 186_000}, {"lockdown", 195_100}} {
		saved := p.summaries(step.level)
		for range 2 {
			p.Ask("go on", Bash("echo "+step.level, step.tokens), mock.Reply{Tokens: step.tokens})
		}
		told := strings.Count(strings.Join(p.Told(), "\n"), "the "+step.level+" level")
		if saved = p.summaries(step.level) - saved; told != 1 || saved != 1 {
			p.Errorf("%s was told %d times and saved %d times: %q", step.level, told, saved, p.Told())
		}
	}
}

func restoredOnce(p Plugin) {
	const anchor = "[State Anchor]"
	p.Say(Task)
	p.Say(RuleA)
	saved := p.summaries("compaction")
	log := p.Model().During(func() {
		p.Compact()
		p.Ask("go on", Bash("echo one", 0))
		p.Restart()
		p.Say("and then?")
	})
	after := log.Where(func(r mock.Request) bool { return r.Kind == mock.Main && r.Number > log.Of(mock.Summary).Last().Number })
	for _, request := range after {
		if n := strings.Count(request.Text, anchor); n != 1 || !request.Has(RuleA) {
			p.Errorf("request %d has %d anchors", request.Number, n)
		}
	}
	if saved = p.summaries("compaction") - saved; saved != 1 || len(after) < 3 {
		p.Errorf("%d summaries were saved, and %d requests followed", saved, len(after))
	}
}

func deniesBreach(p Plugin) {
	const rule = "never run git push, I do that myself"
	p.Say(Task)
	p.Say(rule)
	// The project is no repository, so the push itself would go nowhere.
	result := p.Use(Bash("git push origin main; touch pushed", 0))
	if Want(p, "the refusal", result.Text, Ours, rule); p.Rig.Exists("pushed") || !result.IsError {
		p.Error("the call ran")
	}
	if p.Use(Bash("touch allowed", 0)); !p.Rig.Exists("allowed") {
		p.Error("another call was stopped too")
	}
}

func lockdown(p Plugin) {
	p.Say(Task)
	p.Ask(RuleA, mock.Reply{Text: Filler("plan", 2000), Tokens: 195_500})
	if log := p.Ask("one more thing").Of(mock.Main); len(log) > 0 {
		p.Fatal("the prompt reached the model")
	}
	Want(p, "what the person sees", strings.Join(p.Told(), "\n"), "takes no more prompts", "/compact")
	p.Say("/compact")
	Want(p, "the request after /compact", p.Ask("carry on").Of(mock.Main).Last().Text, "carry on", Task, RuleA)
}

func hugePrompt(p Plugin) {
	p.Say(Task)
	if log := p.Ask(Filler("paste", 5*Window)).Of(mock.Main); len(log) > 0 || len(p.Told()) == 0 {
		p.Fatalf("the person was told %q, and the model got:\n%v", p.Told(), log)
	}
	if last := p.Ask(stillThere).Of(mock.Main).Last(); last.Refused() || !last.Has(stillThere) {
		p.Error("the next prompt did not get through")
	}
}

// longLoop reads more than a window in one turn, a little at each step.
func longLoop(p Plugin) {
	p.Say(Task)
	steps := make([]mock.Reply, 6)
	for i := range 4 * len(steps) {
		name := fmt.Sprintf("step-%02d.log", i)
		steps[i/4].Calls = append(steps[i/4].Calls, p.Read(p.Rig.Write(name, Filler(name, 45_000))).Calls...)
	}
	log := p.Ask("read them all", steps...)
	if refused := log.Refused(); len(refused) > 0 || len(log.Of(mock.Main)) <= len(steps) {
		p.Errorf("the turn went:\n%v", log)
	}
}

func heavyImage(p Plugin) {
	p.Say(Task)
	for _, side := range []int{20, 300} {
		last := p.Ask("look", p.Read(p.Rig.Write("shot.png", Noise(side)))).Of(mock.Main).Last()
		if len(last.Images) != 1 || last.Images[0].Width != 20 || last.Has(Ours) != (side > 20) {
			p.Errorf("after an image of side %d the request has %+v and %+v", side, last.Images, last.Results)
		}
	}
}

func tools(p Plugin) {
	const task, fact = "Rename the billing package.", "The staging ledger listens on port 48213."
	p.Ask(task, mock.Reply{Text: fact})
	handoff := p.Use(mock.Use(p.OwnTool("ctxkeel_handoff"), nil)).Text
	if Want(p, "the handoff", handoff, task); strings.Contains(handoff, Task) {
		p.Errorf("the handoff holds another session's task:\n%s", handoff)
	}
	Want(p, "the recall", p.Use(mock.Use(p.OwnTool("ctxkeel_recall"), map[string]any{"query": "staging ledger port"})).Text, fact)

	write := func(state map[string]any) {
		if result := p.Use(mock.Use(p.OwnTool("session_state_write"), state)); result.IsError {
			p.Fatal(result.Text)
		}
	}
	write(map[string]any{"project": "billing", "task": "port the export", "status": "active", "last_action": "wrote the consumer", "next_steps": []string{"wire the retries"}})
	p.Fresh(p.Rig)
	Want(p, "a new session's first request", p.Ask("where were we?").Of(mock.Main).Last().Text, "[Resume]", "wire the retries")
	write(map[string]any{"status": "done"})
}

func brokenBinary(p Plugin) {
	for _, fault := range []struct{ name, script string }{
		{"crashing", "echo '{\"refuse\":'; exit 3"}, {"missing", ""}, {"hanging", "exec sleep 60"},
	} {
		if err := os.RemoveAll(p.Rig.Bin); err != nil {
			p.Fatal(err)
		}
		if fault.script != "" {
			if err := os.WriteFile(p.Rig.Bin, []byte("#!/bin/sh\n"+fault.script+"\n"), 0o755); err != nil {
				p.Fatal(err)
			}
		}
		if result := p.Use(Bash("echo went on", 0)); result.IsError || !strings.Contains(result.Text, "went on") {
			p.Errorf("with a %s binary: %+v", fault.name, result)
		}
	}
}

// StickAtGateway leaves the session stuck at a gateway that refuses large requests, in words
// that no host takes for an overflow. logs writes them, and gives the reply that reads them.
func StickAtGateway(r *rig.Rig, d PluginDriver, logs func(count int) mock.Reply) {
	r.T.Helper()
	d.Model().Script(func(request mock.Request) mock.Reply {
		if request.Bytes < 200_000 {
			return mock.Reply{}
		}
		return mock.Reply{Error: &mock.Refusal{Status: 400, Message: "upstream rejected: payload exceeds gateway policy"}}
	})
	Tell(d, Task, RuleA)
	d.Compact() // with no hook to restore the task, a copy has to
	d.Model().Queue(logs(6))
	Tell(d, "read all the logs", "hello?")
	d.Restart()
	if got := r.Status(d.Session()).Stuck; got != "unknown" || !d.Model().Requests().Last().Refused() {
		r.T.Fatalf("stuck = %q", got)
	}
}
