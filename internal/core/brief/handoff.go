package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// NextStep is what whoever takes over should do first.
func NextStep(m *Material) string {
	if next := m.state().Next; len(next) > 0 {
		return prose.Line(next[0], 300)
	}
	prompts := m.Ledger.Conversation().Prompts()
	for i, w := range slices.Backward(prompts) {
		if substantial(w) || i == 0 {
			return "Finish the latest request, if it is not done (" + speaker(w.Author) + "): " + quote(w.Author, prose.Line(w.Text, 300))
		}
	}
	return "Ask the user what to do next."
}

// Handoff is a document from which another agent can carry on with nothing else.
func Handoff(m *Material) string {
	all, state := m.Ledger.Conversation(), m.state()
	prompts := all.Prompts()
	asked, words := requests(prompts, 2000)
	said, _ := instructions(prompts, words, 5000)
	pins, _ := ruleList("Pinned:", m.Pins, 3000)
	rules, _ := ruleList("From the rules files:", slices.Concat(m.Dropped, m.Rules), 2500)
	open, done := tasksOf(all)
	if m.Saved != nil {
		asked = `Saved task (a note): "` + prose.Line(state.Task, 600) + "\"\n" + asked
		for _, step := range state.Next {
			if step = prose.Line(step, 300); !slices.Contains(open, step) {
				open = append(open, step)
			}
		}
	}
	for _, failure := range m.failures(lastOf(all.Errors(), 5)) {
		open = append(open, "Unresolved (tool output): "+failure)
	}
	if reply := lastReply(all); reply != "" {
		done = append(done, "The agent last said: "+reply)
	}
	var files []string
	if edited := all.Edited(); len(edited) > 0 {
		files = []string{m.fileList(edited, 4000, 8000)}
	}

	var out strings.Builder
	fmt.Fprintf(&out, "# Handoff: %s\n\nWritten by ctxkeel from %s", prose.Line(m.Project, 100), m.Origin)
	if m.Dir != "" {
		fmt.Fprintf(&out, ", in %s", prose.Line(m.Dir, 300))
	}
	out.WriteString(". The user's words and the rules are quoted; the rest is the previous agent's notes.\n")
	for _, part := range [][2]string{
		{"Goal", asked},
		{"Rules", section("What the user said, oldest first; a later line overrides an earlier one:", said) + pins + rules},
		{"Decisions", bullets("", lastOf(decisions(all), 12))},
		{"Done", bullets("", lastOf(done, 30))},
		{"Not done", bullets("", open[:min(len(open), 30)])},
		{"Files edited", bullets("", files)},
		{"Next step", NextStep(m)},
	} {
		body := strings.TrimSpace(part[1])
		if body == "" {
			body = "None recorded."
		}
		fmt.Fprintf(&out, "\n## %s\n%s\n", part[0], body)
	}
	return out.String()
}

// Checkpoint says in one paragraph where the work stands. Each claim comes from
// the ledger: an edit that failed is not done, whatever the agent said.
func Checkpoint(m *Material) string {
	all := m.Ledger.Conversation()
	open, done := tasksOf(all)
	text := `Task: "` + prose.Line(m.state().Task, 200) + "\"\n" +
		fmt.Sprintf("Prompts so far: %d; tool calls: %d\n", len(all.Prompts()), len(all.Steps())) + list("Done: ", done, 300)
	if files := all.Edited(); len(files) > 0 {
		text += "Edited: " + m.fileList(files, 400, 600) + "\n"
	}
	text += list("Decided, ", lastOf(decisions(all), 2), 400) + list("Still failing: ", m.failures(lastOf(all.Errors(), 2)), 300) +
		list("Open: ", open, 300) + "Next: " + NextStep(m)
	return strings.TrimSuffix(strings.ReplaceAll(text, "\n", ". "), ".") + "."
}

// Describe names an entry for a person: the call that a result answers, or what kind of message it is.
func Describe(m *Material, e *ledger.Entry) string {
	switch {
	case e.Kind == event.Result:
		for _, call := range slices.Backward(m.Ledger.Entries[:len(m.Ledger.Entries)-len(m.Ledger.After(e.Seq))]) {
			if call.Kind == event.Call && call.ID == e.ID {
				return "result of " + m.describe(&call)
			}
		}
		return "tool result"
	case e.Kind == event.Call:
		return "call to " + m.describe(e)
	case e.Path != "":
		return "attached " + m.relative(e.Path)
	case e.Kind == event.Injected:
		return "host context"
	case e.Text == "" && e.Kind == event.Reply:
		return "reasoning"
	}
	return string(e.Kind) + ` "` + prose.Line(e.Text, 50) + `"`
}
