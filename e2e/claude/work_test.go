package claude_test

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestTheAnchorSaysWhereTheWorkStands(t *testing.T) {
	const first, second, question, answer = "Write the invoice export", "Now add refunds to the shop", "Where should a refund go?", "To store credit"
	r, h := scenario.Guarded(t, claude.New, "")
	h.Answer = answer
	h.Start()
	h.Ask(first,
		mock.Use("Write", object{"file_path": r.Project + "/export.go", "content": "package shop\n"}),
		mock.Use("Bash", object{"command": "git init -q && git add export.go && git -c user.name=Owner -c user.email=owner@example.com commit -m 'Export invoices as CSV'"}),
		mock.Reply{Text: "Done."})
	h.Ask(second, mock.Use("AskUserQuestion", object{"questions": []object{{
		"question": question, "header": "Refunds", "multiSelect": false,
		"options": []object{{"label": "To the card", "description": "as paid"}, {"label": answer, "description": "for a later order"}},
	}}}))
	h.Say("/compact")

	_, anchor, _ := strings.Cut(lastRequest(t, h.Ask("go on")).Text, "[State Anchor]")
	line, _, _ := strings.Cut(anchor, "\n")
	scenario.Want(t, "the anchor's first line", line, "task: "+second)
	scenario.Want(t, "the anchor", anchor, question, answer, "Export invoices as CSV", "export.go")
	scenario.WantNone(t, "the anchor", anchor, first, "To the card")
}
