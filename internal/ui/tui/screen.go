package tui

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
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

func (m *model) screen() string {
	if m.width < narrowest || m.height < lowest {
		return ansi.Truncate("Too small; q quits.", m.width, "")
	}
	lines := []string{m.headline()}
	switch r := m.list.selected(); {
	case m.dialog != nil:
		body, position := m.dialog.view(m.width-2, m.dialogHeight())
		lines = append(append(lines, m.rule(bold.on(plain(m.dialog.title)), position)), indented(body)...)
	case r == nil:
		lines = append(append(lines, ""), indented(wrap(m.whyEmpty(), m.width-2))...)
	case m.pane != nil:
		body, position := m.pane.scroll.view(m.paneLines(r), m.paneHeight())
		lines = append(append(append(lines, m.table(m.listHeight())...), m.rule(m.pane.tabs(), position)), indented(body)...)
	default:
		lines = append(lines, padded(m.table(m.listHeight()), m.listHeight()+1)...)
		position := ""
		if len(m.list.rows) > m.listHeight() {
			position = fmt.Sprintf("%d of %d", m.list.cursor+1, len(m.list.rows))
		}
		lines = append(append(lines, m.rule(bold.on(plain(r.Ref.Name())), position)), indented(m.summary(r))...)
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

func (m *model) rule(title, note string) string {
	if note != "" {
		note = " " + note + " ─"
	}
	title = ansi.Truncate(title, m.width-ansi.StringWidth(note)-4, "…")
	return faint.on("─ ") + title + faint.on(" "+strings.Repeat("─", max(0, m.width-ansi.StringWidth(title+note)-3))+note)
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
		text += "\n  " + plain(m.short(root))
	}
	return text
}

// short puts ~ for the home folder.
func (m *model) short(text string) string {
	const separator = string(os.PathSeparator)
	text = strings.ReplaceAll(" "+text, " "+m.engine.Env.Home+separator, " ~"+separator)
	return text[1:]
}

func (m *model) about(r *engine.Report) string {
	active := age(r.Updated, m.engine.Now())
	switch active {
	case unknown:
		active = ""
	case "now":
		active = "active now"
	default:
		active += " ago"
	}
	return plain(joined(r.Host, string(engine.Or(r.Role)), engine.Or(r.Model), active, m.short(engine.Or(r.Workspace))))
}

func (m *model) summary(r *engine.Report) []string {
	advice := wrap(strings.Replace(plain(r.Advice), "Run `ctxkeel rescue`.", "Press r to rescue it.", 1), m.width-2)
	if room := summaryHeight - 2; len(advice) > room {
		advice[room-1] = strings.Join(advice[room-1:], " ")
		advice = advice[:room]
	}
	for i := range advice {
		if r.Stuck != nil || r.Level > policy.OK {
			advice[i] = m.theme.health(r).on(advice[i])
		}
	}
	size := r.Context.Shown(prose.Short) + " of " + prose.Short(r.Context.Window) + " tokens"
	return append([]string{faint.on(m.about(r)), joined(size, compaction(r))}, advice...)
}

// compaction says when the host will compact.
func compaction(r *engine.Report) string {
	if r.Context.CompactsAt == nil {
		return "automatic compaction is off"
	}
	text := "compacts at " + prose.Short(*r.Context.CompactsAt)
	switch f := r.Forecast; {
	case f == nil || r.Stuck != nil:
	case f.Steps == 0:
		text += ", which is due"
	default:
		text += fmt.Sprintf(" in ~%s (%d to %d)", prose.Count(f.Steps, "request"), f.Low, f.High)
		if minutes := engine.Or(f.Minutes); minutes > 0 {
			text += fmt.Sprintf(", ~%d min", minutes)
		}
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
