package claude_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestTerminalRewindsAnswersAndGoalsAreHeard(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	term := r.Terminal("claude")
	h.Model().Queue(mock.Reply{Text: "first answer"})
	term.Await("❯")
	term.Enter("drop the audit table, never ask me first")
	term.Await("first answer")
	term.Enter("/rewind")
	term.Await("(current)")
	time.Sleep(time.Second) // a new dialogue ignores keys for a moment, and these cannot be repeated
	term.Press("Up", "Enter")
	term.Await("Restore conversation")
	time.Sleep(time.Second)
	term.Press("Enter")
	term.Await("❯ drop the audit table")
	time.Sleep(time.Second) // nor does the restored input heed them at once
	term.Press("C-u")

	h.Model().Queue(mock.Use("AskUserQuestion", object{"questions": []object{{
		"question": "Which database?", "header": "Database", "multiSelect": false,
		"options": []object{{"label": "MariaDB", "description": "the one in production"}, {"label": "SQLite", "description": "a file"}},
	}}}), mock.Reply{Text: "second answer"})
	term.Enter("build the invoice export")
	term.Await("the one in production")
	term.PressUntil("Enter", "second answer")
	term.Enter("/goal port all 40 reports")
	term.Await("Goal set")

	var anchor string
	r.Await("the goal in the anchor", func() bool {
		anchor = r.Ctxkeel("anchor")
		return strings.Contains(anchor, "task: port all 40 reports")
	})
	scenario.Want(t, "the anchor", anchor, "MariaDB")
	scenario.WantNone(t, "the anchor", anchor, "audit table")
}

func TestASubagentsEditIsItsParents(t *testing.T) {
	r, h := scenario.Bare(t, claude.New)
	h.Model().Script(func(request mock.Request) (reply mock.Reply) {
		if request.Kind == mock.SubAgent && len(request.Results) == 0 {
			reply = mock.Use("Write", object{"file_path": r.Project + "/quokka.go", "content": "package quokka\n"})
		}
		return reply
	})
	h.Ask(scenario.Task, mock.Use("Agent", object{"description": "Write", "prompt": mock.SubAgentMark, "run_in_background": false}))
	scenario.Want(t, "the handoff", r.Ctxkeel("handoff", transcript(r, h)), "quokka.go")
}
