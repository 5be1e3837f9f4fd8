package claude_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestTerminalShowsBothStatusLines(t *testing.T) {
	r, h := scenario.Bare(t, claude.New)
	// The user's own line reads the host's input, and has quoting to get wrong.
	settings := r.InHome(".claude/settings.json")
	r.Write(settings, strings.Replace(r.Read(settings), "{",
		`{"statusLine": {"type": "command", "command": "grep -q session_id && echo \"it's $((6*7)) o'clock\""},`, 1))
	const theirs = "it's 42 o'clock"
	h.Install()

	term := r.Terminal("claude")
	term.Await(theirs)
	h.Model().Queue(mock.Reply{Text: "first answer", Tokens: 152_000})
	term.Enter(scenario.Task)
	term.Await("first answer")
	term.Await("152K/200K")
	term.Enter(scenario.RuleA)
	term.Await("Context is at the warning level")
	scenario.Want(t, "the screen", term.Screen(), theirs)

	term.Enter("/compact")
	term.Await("Compacted")
	h.Model().Queue(mock.Reply{Text: "last answer"})
	term.Enter("what comes next?")
	term.Await("last answer")
	scenario.Want(t, "the request after /compact", h.Model().Requests().Of(mock.Main).Last().Text, scenario.Task, scenario.RuleA)
}

func TestTerminalSaysWhenTheSessionIsStuck(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `compactor = "off"`)
	o := overflows()[1]
	o.route(h.Model())
	term := r.Terminal("claude")
	term.Await("ctxkeel: ready")
	h.Model().Queue(h.ReadLogs(o.logs, logSize))
	term.Enter(scenario.Task)
	term.Await("Request too large")
	term.Await("ctxkeel rescue")
}

func TestWordsTypedAtAPermissionPromptAreKept(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	settings := r.InHome(".claude/settings.json")
	r.Write(settings, strings.Replace(r.Read(settings), `"Bash", `, "", 1))
	term := r.Terminal("claude --permission-mode default")
	term.Await("ctxkeel: ready")
	h.Model().Queue(mock.Use("Bash", object{"command": "touch one"}), mock.Use("Bash", object{"command": "touch two"}), mock.Reply{Text: "all done"})
	term.Enter(scenario.Task)

	term.Await("tab to amend")
	term.PressUntil("Tab", "tell Claude")
	term.Enter(scenario.RuleA)
	term.Await("touch two")
	term.Await("tab to amend")
	term.PressUntil("Up", "❯ 4. No")
	term.PressUntil("Tab", "tell Claude")
	term.Enter(scenario.RuleB)
	term.Await("all done")

	term.Enter("/compact")
	term.Await("Compacted")
	h.Model().Queue(mock.Reply{Text: "last answer"})
	term.Enter("what comes next?")
	term.Await("last answer")
	_, anchor, _ := strings.Cut(h.Model().Requests().Of(mock.Main).Last().Text, "[State Anchor]")
	scenario.Want(t, "the anchor", anchor, scenario.RuleA, scenario.RuleB)
}
