package work

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// takeGiven lets pins and a saved state into the work, each at its own time.
func (f *folder) takeGiven() {
	for _, pin := range f.Given.Pins {
		f.Items = append(f.Items, &Item{Kind: Instruction, Status: Live, Text: pin.Text, Voice: Owner, At: pin.At, Pin: cmp.Or(pin.Origin, "pinned"), Need: 1})
	}
	saved := f.Given.Saved
	if saved == nil || saved.Task == "" {
		return
	}
	item := &Item{Kind: Goal, Status: Live, Text: prose.Line(saved.Task, longestGoal), Voice: Agent, At: saved.At, Need: 1}
	overtaken := f.Goal != nil && saved.At.Before(f.Goal.At) && !f.Goal.has(bare) && len(substance(f.Goal.Text)) > 0
	before := len(f.exchanges) > 0 && !saved.At.IsZero() && saved.At.Before(f.exchanges[0].prompt.Time())
	switch {
	case f.isForgotten(item) || (overtaken || before) && saved.Done || overtaken && before:
		return
	case overtaken:
		item.Kind, item.Need, item.Label = Note, sure/2, "saved earlier"
		if len(saved.Next) > 0 {
			item.Text += "; then: " + prose.Line(strings.Join(saved.Next, "; "), longestNote)
		}
	case saved.Done:
		item.Status, f.Goal, f.Before, f.Next = Finished, item, nil, nil
	default:
		if f.Goal != nil && f.Goal.Status == Finished && !slices.ContainsFunc(f.exchanges[f.inHand:], (*exchange).hasReceipt) {
			f.Goal.Status = Live // the user's own words for it stay, since nothing shows it done
		}
		f.Goal, f.Before, f.Next = item, nil, append(slices.Clone(saved.Next), f.Next...)
	}
	f.Items = append(f.Items, item)
}

// A handoff is written with these marks, so that a session that starts from one can tell whose words are whose.
const (
	HandoffTitle  = "# Handoff: "
	HandoffSigned = "Written by ctxkeel from "

	HeadingGoal      = "Goal"
	HeadingRules     = "Rules"
	HeadingDecisions = "Decisions"
	HeadingDone      = "Done"
	HeadingOpen      = "Not done"
)

// handoff is what one of our own handoffs carries into a new session.
type handoff struct {
	goal  string
	items []Item
}

func readHandoff(prompt string) (h handoff, ok bool) {
	const near = 600
	if head := prompt[:min(len(prompt), near)]; !strings.Contains(head, HandoffTitle) || !strings.Contains(head, HandoffSigned) {
		return h, false
	}
	var heading string
	for line := range strings.Lines(prompt) {
		line = strings.TrimSpace(line)
		if title, ok := strings.CutPrefix(line, "## "); ok {
			heading = title
			continue
		}
		label, words, _ := strings.Cut(strings.TrimPrefix(line, "- "), `"`)
		words, _, _ = strings.Cut(words, `" (to: "`)
		if words = strings.TrimSuffix(words, `"`); words == "" {
			continue
		}
		item := Item{Text: words, Voice: Agent, topics: substance(words)}
		if prose.HasAnyPrefix(label, string(Owner), "#") {
			item.Voice = Owner
		}
		switch item.Kind = map[string]Kind{HeadingRules: Instruction, HeadingDecisions: Decision, HeadingDone: Done, HeadingOpen: Open}[heading]; {
		case heading == HeadingGoal && h.goal == "":
			h.goal = words
		case item.Kind != "" && (item.Kind != Instruction || item.Voice == Owner):
			h.items = append(h.items, item)
		}
	}
	return h, true
}

// carryOn keeps a handoff's rules as the user's, and the rest as notes. Sent by a member of a chat, it is nobody's.
func (f *folder) carryOn(x *exchange, h handoff) {
	if x.prompt.Author.Guest {
		return
	}
	for _, item := range h.items {
		item.cues = item.with(handedOver)
		f.add(x, x.prompt, item)
	}
}
