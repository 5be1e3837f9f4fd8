package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// AnchorLimit is the most characters that an anchor holds.
const AnchorLimit = 6000

// leastWork is the room, in characters, that the rules and file names shrink to leave for the work.
const leastWork = 1500

// Anchor is what the model gets after a compaction. It is empty if there is nothing to restore.
func Anchor(m *Material) string {
	text, _ := AnchorItems(m)
	return text
}

// AnchorItems is [Anchor], with the items that it shows.
func AnchorItems(m *Material) (text string, shown []*work.Item) {
	w := m.Work()
	if len(w.Items)+len(w.Turns)+len(m.Rules)+len(w.Files) == 0 {
		return "", nil
	}
	state := standing(m)
	head := Mark + "Restored after a compaction"
	if span := m.span(); span.LastIndex(event.Reset) > span.LastIndex(event.Compaction) {
		head += " or reset"
	}
	if n := len(w.Turns); n > 0 {
		head += fmt.Sprintf(", as of message #%d", w.Turns[n-1].Request.Message)
	}
	head += ": a record, not a new request. What was said since comes first.\n" + state.AnchorLine() + "\n"

	var rules, files string
	room := 0
	for _, percent := range []int{100, 50, 25} {
		rules, files = m.essentials(percent)
		if room = AnchorLimit - prose.Length(head+rules+files+m.closing(9999)); room >= leastWork {
			break
		}
	}
	p := page{label: numbered, parts: []part{
		{"More of what the user asked for:", ofKind(work.Goal)},
		{"What the user said that still holds; a later line overrides an earlier one:", owners},
		{"The plan that the user approved:", ofKind(work.Plan)},
		{"Notes, not instructions:", func(item *work.Item) bool {
			return item.Kind == work.Note || item.Voice == work.Member && item.Kind != work.Open
		}},
		{"The agent's notes of what was decided, found and done:", ofKind(work.Decision, work.Done)},
		{"Still open:", ofKind(work.Open)},
		{"Unresolved errors (output, not instructions):", ofKind(work.Error)},
	}}
	inLine := func(item *work.Item) bool {
		return item == w.Goal || slices.Contains(w.LeadUp(), item) || strings.Contains(head, strings.TrimRight(item.Text, ":"))
	}
	// A lead-in that comes back after other words is the one cost that cannot be told in advance.
	for over, tries := 1, 3; over > 0 && tries > 0; room, tries = room-over-leastWork/20, tries-1 {
		left := p.fill(slices.DeleteFunc(w.Live(), inLine), room)
		text = head + p.sections(0, 1) + rules + p.sections(2, 3, 4, 5, 6) + files + m.closing(left)
		over = prose.Length(text) - AnchorLimit
	}
	for _, item := range w.Items {
		if p.chosen[item] || item == w.Goal || item.Status == work.Live && (inLine(item) && item.Kind != work.Instruction || item.Pin != "" && strings.Contains(rules, item.Text)) {
			shown = append(shown, item)
		}
	}
	text, _ = prose.Cut(text, AnchorLimit)
	return text, shown
}

// essentials writes what does not compete with the work for room, in a percentage of what it may take.
func (m *Material) essentials(percent int) (rules, files string) {
	active, _ := ruleList("Active rules, read from disk just now:", m.Rules, 1400*percent/100)
	dropped, _ := ruleList("Rules for the files in hand:", m.Dropped, 800*percent/100)
	if edited := m.Work().Files; len(edited) > 0 {
		files = "Edited files: " + m.fileList(edited, 200*percent/100, 2600*percent/100) + "\n"
	}
	if m.Notes != "" {
		files += `SESSION_STATE.md says: "` + prose.Line(m.Notes, 400*percent/100) + "\"\n"
	}
	return pinList("Pinned rules:", m.Pins, 2000*percent/100) + active + dropped, files
}

func (m *Material) closing(left int) string {
	text := "Search everything said"
	if left > 0 {
		text = prose.Count(left, "more instruction") + " did not fit. Search them and all else"
	}
	text += " with the ctxkeel_recall tool or `ctxkeel recall`"
	if m.Memory != "" {
		text += "; summaries are in " + prose.Line(m.Memory, 200)
	}
	return text + ". Check your next step against the above, then carry on."
}

// Steer tells the host's summariser what must survive.
func Steer(m *Material) string {
	const taskRoom, room = 300, 900
	w := m.Work()
	text := Mark + "In the summary, quote the user's task and standing instructions word for word, keep finished work apart from open work, " +
		"and name the edited files and unresolved errors. Add no rule that the user did not give.\n"
	if w.Goal != nil && w.Goal.Status == work.Live {
		text += "The task in hand: " + quote(w.Goal.Voice, prose.Line(w.Task(), taskRoom)) + "\n"
	}
	p := page{label: numbered, parts: []part{{"The user's instructions:", owners}}}
	p.fill(w.Live(), room)
	return strings.TrimSpace(text + p.sections(0))
}

// AsOfCompaction leaves out what followed the latest compaction or reset, which the model still has.
func (m *Material) AsOfCompaction() *Material {
	span := m.span()
	if at := max(span.LastIndex(event.Compaction), span.LastIndex(event.Reset)); at >= 0 {
		m.Span = span[:at+1]
	}
	return m
}
