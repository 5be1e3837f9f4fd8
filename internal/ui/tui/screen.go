package tui

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const (
	// frameHeight is the top line, the table's heading, the rule and the foot.
	frameHeight = 4
	// summaryHeight is the lines about the selected session while the pane is closed.
	summaryHeight = 4

	narrowest, lowest = 26, 9
)

func (m *model) listHeight() int {
	if m.pane == nil {
		return max(1, m.height-frameHeight-summaryHeight)
	}
	return max(1, min(len(m.list.rows), (m.height-frameHeight)/4))
}

func (m *model) paneHeight() int { return max(1, m.height-frameHeight-m.listHeight()) }

// View implements [tea.Model].
func (m *model) View() tea.View {
	view := tea.NewView(m.screen())
	view.AltScreen = true
	return view
}

func (m *model) painter() painter { return painter{m.engine, m.theme, m.width} }

func (m *model) screen() string {
	paint := m.painter()
	if m.width < narrowest || m.height < lowest {
		return ansi.Truncate("Too small; q quits.", m.width, "")
	}
	lines := []string{m.headline()}
	switch r := m.list.selected(); {
	case m.dialog != nil:
		body, position := m.dialog.view(m.width-2, m.dialogHeight())
		lines = append(append(lines, paint.rule(bold.on(plain(m.dialog.title)), position)), indented(body)...)
	case r == nil:
		lines = append(append(lines, ""), indented(wrap(m.whyEmpty(), m.width-2))...)
	case m.pane != nil:
		body, position := m.pane.scroll.view(paint.paneLines(m.pane, r), m.paneHeight())
		lines = append(append(append(lines, m.table(m.listHeight())...), paint.rule(m.pane.tabs(), position)), indented(body)...)
	default:
		lines = append(lines, padded(m.table(m.listHeight()), m.listHeight()+1)...)
		position := ""
		if len(m.list.rows) > m.listHeight() {
			position = fmt.Sprintf("%d of %d", m.list.cursor+1, len(m.list.rows))
		}
		lines = append(append(lines, paint.rule(bold.on(plain(r.Ref.Name())), position)), indented(paint.summary(r))...)
	}
	lines = append(padded(lines, m.height-1), " "+m.foot())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return strings.Join(lines, "\n")
}

func padded(lines []string, height int) []string {
	return append(lines, make([]string, max(0, height-len(lines)))...)[:height]
}

func indented(lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = " " + line
	}
	return out
}

func (m *model) headline() string {
	line := " " + bold.on("ctxkeel")
	if !m.loaded {
		return line
	}
	var stuck, drifting int
	var at [policy.Lockdown + 1]int
	for _, r := range m.list.reports {
		if drifting += min(1, len(r.Signals)); r.Stuck != nil {
			stuck++
		} else {
			at[r.Level]++
		}
	}
	parts := []string{prose.Count(len(m.list.reports), "session")}
	count := func(n int, what string, level policy.Level) {
		if n > 0 {
			parts = append(parts, m.theme.level(level).on(strconv.Itoa(n)+" "+what))
		}
	}
	if len(m.problems) > 0 {
		parts = append(parts, m.theme.level(policy.Warning).on(prose.Count(len(m.problems), "problem")+" (press !)"))
	}
	count(stuck, "stuck", policy.Lockdown)
	for level := policy.Lockdown; level > policy.OK; level-- {
		count(at[level], level.String(), level)
	}
	count(drifting, "drifting", policy.Warning)

	note := faint.on(m.list.order.String())
	if m.list.filter != "" {
		note = bold.on("/"+ansi.Truncate(m.list.filter, m.width/4, "…")) + " " + note
	}
	room := m.width - ansi.StringWidth(line+note) - 4
	for len(parts) > 1 && ansi.StringWidth(joined(parts...)) > room {
		parts = parts[:len(parts)-1]
	}
	return line + "  " + left(joined(parts...), max(0, room)) + " " + note
}

func (m *model) whyEmpty() string {
	switch {
	case !m.loaded:
		return "Reading sessions…"
	case len(m.list.reports) > 0:
		return "No session matches the filter. Esc clears it."
	}
	text := "No session was active in the last day; `ctxkeel top --all` shows older ones."
	if m.all {
		text = "No sessions found."
	}
	text += "\nA session appears here as soon as it starts.\n\nLooking in:"
	for _, root := range m.engine.Hosts.Roots() {
		text += "\n  " + plain(m.painter().short(root))
	}
	return text
}

func (m *model) foot() string {
	switch d := m.dialog; {
	case d != nil && d.waiting:
		return "Working…"
	case d != nil && d.act != nil:
		return bold.on(d.question) + "  " + hints(m.width, "y yes", "n no")
	case d != nil:
		return hints(m.width, "esc close")
	case m.typing:
		return "/" + m.list.filter + inverse.on(" ") + "  " + hints(m.width, "enter keep", "esc clear")
	case m.pane != nil && m.notice == "":
		return hints(m.width-1, "tab next", "pgdn scroll", "c compress", "h handoff", "r rescue", "esc close", "? help")
	}
	return cmp.Or(m.notice, hints(m.width-1, "enter detail", "/ filter", "s sort", "c compress", "h handoff", "r rescue", "q quit", "? help"))
}

// hints lists keys and what they do. It drops those before the last until they fit.
func hints(width int, keys ...string) string {
	gap := "  "
	for len(keys) > 1 && len(strings.Join(keys, gap)) > width {
		keys = append(keys[:len(keys)-2], keys[len(keys)-1])
	}
	for i, hint := range keys {
		key, does, _ := strings.Cut(hint, " ")
		keys[i] = bold.on(key) + " " + faint.on(does)
	}
	return strings.Join(keys, gap)
}

// scroll is the first line shown of a text that may be too long.
type scroll int

// view keeps the position within the lines, and gives those that show and a note of where they are.
func (s *scroll) view(lines []string, height int) (shown []string, position string) {
	from := max(0, min(int(*s), len(lines)-height))
	to := min(len(lines), from+height)
	if *s = scroll(from); len(lines) > height {
		position = fmt.Sprintf("%d-%d of %d", from+1, to, len(lines))
	}
	return lines[from:to], position
}
