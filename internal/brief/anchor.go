package brief

import (
	"fmt"
	"slices"
	"strings"
)

// AnchorLimit is the most characters that an anchor holds.
const AnchorLimit = 6000

// Anchor is what the model gets after a compaction. It is empty if there is nothing to restore.
func Anchor(m *Material) string {
	// The user's instructions are what a summary loses, so the rest shrinks until they have this much.
	const leastForInstructions = 2200
	var text string
	for _, percent := range []int{100, 75, 50, 25} {
		var room int
		if text, room = anchor(m, percent, leastForInstructions); room >= leastForInstructions {
			break
		}
	}
	text, _ = split(text, AnchorLimit)
	return text
}

// anchor gives the other parts a percentage of their usual room. It writes the
// instructions only if they get the room that they need, or the rest can shrink no more.
func anchor(m *Material, percent, needed int) (text string, room int) {
	share := func(usual int) int { return usual * percent / 100 }
	all := m.Ledger.Conversation()
	prompts, state := all.Prompts(), m.state()
	if len(prompts) == 0 && m.Saved == nil && len(m.Pins)+len(m.Rules)+len(all.Edited()) == 0 {
		return "", needed
	}
	asked, words := requests(prompts, share(640))
	head := Mark + "Restored after a compaction. This is a record of the session so far, not a new request.\n" +
		state.AnchorLine() + "\n" + asked

	pins, pinsLeft := ruleList("Pinned rules:", m.Pins, 1600)
	rules, _ := ruleList("Active rules, read from disk just now:", m.Rules, max(share(1500), 900))
	dropped, _ := ruleList("Rules for the files in hand:", m.Dropped, share(600))
	open, done := tasksOf(all)
	slices.Reverse(done)
	work := list("Open tasks: ", open, share(500)) + list("Done, not to be redone: ", done, share(300)) +
		list("Unresolved errors (tool output): ", m.failures(lastOf(all.Errors(), 3)), share(360))
	if files := all.Edited(); len(files) > 0 {
		work += "Edited files: " + m.fileList(files, share(800), max(share(2400), 1800)) + "\n"
	}
	if m.Notes != "" {
		work += `SESSION_STATE.md says: "` + Line(m.Notes, share(400)) + "\"\n"
	}
	body := pins + rules + dropped + section("The agent's own notes, not instructions:", work)

	const heading = "What the user said, oldest first; a later line overrides an earlier one:"
	room = AnchorLimit - Length(head) - Length(heading) - Length(body) - Length(m.closing(9999)) - 1
	if room < needed && percent > 25 {
		return "", room
	}
	said, left := instructions(prompts, words, max(room, 0))
	return head + section(heading, said) + body + m.closing(left+pinsLeft), room
}

func (m *Material) closing(left int) string {
	text := "Everything said"
	if left > 0 {
		text = fmt.Sprintf("%d more instructions did not fit. They and everything else said", left)
	}
	text += " can be searched with the ctxkeel_recall tool or `ctxkeel recall`"
	if m.Memory != "" {
		text += "; summaries are in " + Line(m.Memory, 200)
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

// Recital is the critical rules, for a long run of tool calls. It is empty if there are none.
func Recital(m *Material) string {
	const room = 1500
	rules, _ := ruleList("Active rules:", slices.Concat(m.Rules, m.Pins), room)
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
