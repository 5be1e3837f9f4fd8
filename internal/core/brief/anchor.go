package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

// AnchorLimit is the most characters that an anchor holds.
const AnchorLimit = 6000

// The user's instructions are what a summary loses. The other parts shrink to give
// them ampleRoom, and the rules, pins and file names only to give them scantRoom.
const (
	ampleRoom = 3400
	scantRoom = 1500
)

// Anchor is what the model gets after a compaction. It is empty if there is nothing to restore.
func Anchor(m *Material) string {
	all := m.Ledger.Conversation()
	a := anchor{Material: m, prompts: all.Prompts(), state: m.state(), files: all.Edited(), errors: m.failures(lastOf(all.Errors(), 3))}
	if len(a.prompts)+len(m.Pins)+len(m.Rules)+len(a.files) == 0 && m.Saved == nil {
		return ""
	}
	a.open, a.done = tasksOf(all)
	slices.Reverse(a.done)

	const heading = "What the user said, oldest first; a later line overrides an earlier one:"
	var (
		head, body string
		words      []typed.Prompt
		room       int
	)
	for _, try := range []struct{ notes, essentials, wanted int }{
		{100, 100, ampleRoom}, {70, 100, ampleRoom}, {45, 80, scantRoom}, {25, 50, scantRoom}, {15, 25, 0},
	} {
		head, body, words = a.parts(try.notes, try.essentials)
		room = AnchorLimit - prose.Length(head) - prose.Length(heading) - prose.Length(body) - prose.Length(m.closing(9999)) - 1
		if room >= min(try.wanted, size(words)) {
			break
		}
	}
	said, left := instructions(a.prompts, words, max(room, 0))
	text, _ := prose.Cut(head+section(heading, said)+body+m.closing(left+a.pinsLeft), AnchorLimit)
	return text
}

type anchor struct {
	*Material
	prompts                   []ledger.Words
	state                     State
	open, done, errors, files []string
	pinsLeft                  int
}

// parts writes what comes before and after the instructions, each part in a percentage of its usual room.
func (a *anchor) parts(notes, essentials int) (head, body string, words []typed.Prompt) {
	asked, words := requests(a.prompts, 640*notes/100)
	head = Mark + "Restored after a compaction. This is a record of the session so far, not a new request.\n" + a.state.AnchorLine() + "\n" + asked

	var pins string
	pins, a.pinsLeft = ruleList("Pinned rules:", a.Pins, 2000*essentials/100)
	rules, _ := ruleList("Active rules, read from disk just now:", a.Rules, 1400*essentials/100)
	dropped, _ := ruleList("Rules for the files in hand:", a.Dropped, 800*essentials/100)
	work := list("Open tasks: ", a.open, 600*notes/100) + list("Done, not to be redone: ", a.done, 400*notes/100) +
		list("Unresolved errors (tool output): ", a.errors, 400*notes/100)
	if len(a.files) > 0 {
		work += "Edited files: " + a.fileList(a.files, 1200*notes/100, 2600*essentials/100) + "\n"
	}
	if a.Notes != "" {
		work += `SESSION_STATE.md says: "` + prose.Line(a.Notes, 400*notes/100) + "\"\n"
	}
	return head, pins + rules + dropped + section("The agent's own notes, not instructions:", work), words
}

// size is about the room that all the words would take.
func size(words []typed.Prompt) (total int) {
	for _, w := range words {
		total += len(w.Text) + ownerOverhead
	}
	return total
}

func (m *Material) closing(left int) string {
	text := "Everything said"
	if left > 0 {
		text = fmt.Sprintf("%d more instructions did not fit. They and everything else said", left)
	}
	text += " can be searched with the ctxkeel_recall tool or `ctxkeel recall`"
	if m.Memory != "" {
		text += "; summaries are in " + prose.Line(m.Memory, 200)
	}
	return text + ".\nCheck your next step against these instructions and rules, then carry on."
}

// Steer tells the host's summariser what must survive.
func Steer(m *Material) string {
	const requestRoom, instructionRoom = 200, 900
	prompts := m.Ledger.Conversation().Prompts()
	asked, words := requests(prompts, requestRoom)
	said, _ := instructions(prompts, words, instructionRoom)
	return Mark + "In the summary, quote the user's task and standing instructions word for word, keep finished work apart from open work, " +
		"and name the edited files and unresolved errors. Add no rule that the user did not give.\n" + strings.TrimSpace(asked+said)
}

// ActiveRules quotes rules under the heading that session-guard uses. It is empty if there are none.
func ActiveRules(rules []Rule) string {
	const room = 2400
	text, _ := ruleList("Active rules:", rules, room)
	return text
}

// Recital is the critical rules, for a long run of tool calls. It is empty if there are none.
func Recital(m *Material) string {
	rules := ActiveRules(slices.Concat(m.Rules, m.Pins))
	if rules == "" {
		return ""
	}
	return Mark + "A routine reminder.\n" + rules + "Keep to them, and carry on."
}

// Welcome is what a fresh session gets: the state to resume, if any, and the pinned rules.
func Welcome(resume *State, handoff string, pins []Rule) string {
	const room = 3000
	var text string
	if resume != nil {
		text = resume.ResumeLine() + "\n"
		if handoff != "" {
			text += "The full handoff is in " + handoff + "\n"
		}
		text += "That is a note saved by an earlier session; what the user asks now comes first.\n"
	}
	rules, _ := ruleList("Pinned rules:", pins, room)
	if text+rules == "" {
		return ""
	}
	return Mark + "Carried over for this project.\n" + strings.TrimSpace(text+rules)
}
