package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

// Summary covers span: its last depth messages in detail, and any older ones in brief.
func Summary(m *Material, span ledger.Span, depth int) string {
	older, recent := splitMessages(span, depth)
	var asked, ran []string
	for _, w := range recent.Prompts() {
		if w.Text != "" {
			asked = append(asked, speaker(w.Author)+": "+quote(w.Author, prose.Line(w.Text, 400)))
		}
	}
	steps := recent.Steps()
	for _, step := range steps {
		if line := m.describe(step.Call); step.Call.ToolKind == event.ToolShell && !slices.Contains(ran, line) {
			ran = append(ran, line)
		}
	}
	failed := m.failures(slices.DeleteFunc(steps, func(s ledger.Step) bool { return !s.Failed() }))
	for i := range recent {
		if recent[i].Kind == event.Failure {
			failed = append(failed, `A model request gave "`+prose.Line(recent[i].Text, 140)+`"`)
		}
	}
	open, _ := tasksOf(m.Ledger.Conversation())

	text := bullets("### Asked", asked) + bullets("### Decided", decisions(recent))
	if files := recent.Edited(); len(files) > 0 {
		text += bullets("### Edited", []string{m.fileList(files, 4000, 8000)})
	}
	text += bullets("### Ran", lastOf(ran, 20)) + bullets("### Failed", lastOf(failed, 10)) + bullets("### Open", open)
	if reply := lastReply(recent); reply != "" {
		text += bullets("### The agent's last word", []string{reply})
	}
	if text += m.inBrief(older); text == "" {
		return "Nothing new since the previous summary."
	}
	return strings.TrimSpace(text)
}

func splitMessages(span ledger.Span, depth int) (older, recent ledger.Span) {
	for i, e := range slices.Backward(span) {
		if e.Kind == event.Prompt || e.Kind == event.Call || e.Kind == event.Reply && e.Text != "" {
			if depth--; depth == 0 {
				return span[:i], span[i:]
			}
		}
	}
	return nil, span
}

func (m *Material) inBrief(span ledger.Span) string {
	prompts, steps := span.Prompts(), span.Steps()
	if len(prompts)+len(steps) == 0 {
		return ""
	}
	asked, words := requests(prompts, 300)
	said, _ := instructions(prompts, words, 2000)
	lines := []string{fmt.Sprintf("Prompts: %d. Tool calls: %d.", len(prompts), len(steps))}
	if asked+said != "" {
		lines = append(lines, prose.Line(asked+said, 4000))
	}
	lines = append(lines, lastOf(decisions(span), 8)...)
	if files := span.Edited(); len(files) > 0 {
		lines = append(lines, "Edited: "+m.fileList(files, 2000, 6000))
	}
	return bullets("### Earlier, in brief", lines)
}

// Transcript is the conversation in span, without tool output.
func Transcript(m *Material, span ledger.Span) string {
	var out strings.Builder
	said := func(who, text string) {
		fmt.Fprintf(&out, "\n**%s:**\n> %s\n", who, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n> "))
	}
	for i := range span {
		switch e := &span[i]; {
		case e.Kind == event.Prompt:
			said(speaker(e.Author), e.Text)
		case e.Kind == event.Reply && e.Text != "":
			said("agent", e.Text)
		case e.Kind == event.Call:
			fmt.Fprintf(&out, "\n- called %s\n", m.describe(e))
		}
	}
	return strings.TrimSpace(out.String())
}

// Fact is something from a session that is worth keeping for good.
type Fact struct {
	// Kind is "rule", "config", "decision" or "task".
	Kind, Text string
	// From is the entry that said it. Unless that is a prompt, the agent did.
	From *ledger.Entry
}

// Facts lists the rules, settings, decisions and new open tasks in span.
func Facts(m *Material, span ledger.Span) []Fact {
	var facts []Fact
	open, _ := tasksOf(m.Ledger.Conversation())
	for i := range span {
		e := &span[i]
		if e.Kind == event.Prompt {
			for _, statement := range typed.Sort(e.Text) {
				facts = append(facts, Fact{Kind: statement.Kind, Text: statement.Text, From: e})
			}
		}
		for _, text := range decided(e) {
			facts = append(facts, Fact{Kind: "decision", Text: text, From: e})
		}
		for _, task := range e.Tasks {
			if at := slices.Index(open, task.Text); at >= 0 {
				facts, open = append(facts, Fact{Kind: "task", Text: task.Text, From: e}), slices.Delete(open, at, at+1)
			}
		}
	}
	return facts
}

func decided(e *ledger.Entry) []string {
	if e.Kind != event.Prompt && e.Kind != event.Reply {
		return nil
	}
	return typed.Decisions(e.Text)
}

func decisions(span ledger.Span) []string {
	var lines []string
	for i := range span {
		who := "agent"
		if span[i].Kind == event.Prompt {
			who = speaker(span[i].Author)
		}
		for _, text := range decided(&span[i]) {
			if line := who + ": " + quote(span[i].Author, prose.Line(text, 300)); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func lastReply(span ledger.Span) string {
	for _, e := range slices.Backward(span) {
		if e.Kind == event.Reply && e.Text != "" {
			return `"` + prose.Line(e.Text, 500) + `"`
		}
	}
	return ""
}

func bullets(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n- " + strings.Join(items, "\n- ") + "\n\n"
}
