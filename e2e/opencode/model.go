package opencode

import (
	"net/http"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
)

// model speaks Anthropic's protocol. OpenCode 2 asks for a summary as a turn of
// the conversation, and rejects one that lacks its headings.
type model struct{ mock.Anthropic }

const heading = "## Objective\n"

func wantsHeadings(r *mock.Request) bool {
	return slices.ContainsFunc(r.Messages, func(m mock.Message) bool { return strings.Contains(m.Text, "<template>\n"+heading) })
}

func (m model) Decode(r *mock.Request) error {
	err := m.Anthropic.Decode(r)
	if wantsHeadings(r) {
		r.Kind = mock.Summary
	}
	return err
}

func (m model) Answer(w http.ResponseWriter, r mock.Request) {
	if wantsHeadings(&r) {
		r.Reply.Text = heading + r.Reply.Text
	}
	m.Anthropic.Answer(w, r)
}
