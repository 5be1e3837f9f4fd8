package brief

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// ActiveRules quotes rules under the heading that session-guard uses. It is empty if there are none.
func ActiveRules(rules []Rule) string {
	const room = 2400
	return pinList("Active rules:", rules, room)
}

// Recital is the critical rules, for a long run of tool calls. It is empty if there are none.
func Recital(m *Material) string {
	rules := ActiveRules(slices.Concat(m.Rules, m.Pins))
	if rules == "" {
		return ""
	}
	return Mark + "A routine reminder.\n" + rules + "Keep to them, and carry on."
}

// Changes tells a running session what the user has pinned and withdrawn elsewhere. It is empty if that is nothing.
func Changes(pinned, withdrawn []Rule) string {
	const room = 1500
	gone, _ := ruleList("The user has withdrawn these; they no longer hold:", withdrawn, room)
	text := pinList("The user has pinned these rules:", pinned, room) + gone
	if text == "" {
		return ""
	}
	return Mark + strings.TrimSpace(text)
}

// pinList is [ruleList] for rules that the user chose one by one, of which none may go unmentioned.
func pinList(heading string, pins []Rule, room int) string {
	text, left := ruleList(heading, pins, room)
	if left > 0 {
		text = cmp.Or(text, heading+"\n") + "- and " + prose.Count(left, "more rule") + " that did not fit; `ctxkeel remember --list` shows the pins\n"
	}
	return text
}

// ruleList quotes as many rules as fit in room, preferring the last, and counts the rest.
func ruleList(heading string, rules []Rule, room int) (text string, left int) {
	for i, rule := range slices.Backward(rules) {
		line := `- "` + prose.Line(rule.Text, room/2) + `" (` + prose.Line(rule.Origin, room/4) + ")\n"
		if prose.Length(text)+prose.Length(line) > room {
			left = i + 1
			break
		}
		text = line + text
	}
	return section(heading, text), left
}

func section(heading, body string) string {
	if body == "" {
		return ""
	}
	return heading + "\n" + body
}
