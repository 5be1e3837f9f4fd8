package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// unknown stands where a figure is not known.
const unknown = "-"

type column struct {
	title string
	// It is shown on a screen of at least from, and grows from width to widest as room allows.
	from, width, widest int
	align               func(text string, width int) string
	cell                func(r row, width int) string
}

// columns fits the table to the screen. The first column takes the room that is left.
func (m *model) columns() (columns []column, gap string) {
	const roomy = 140
	t, now := m.theme, m.engine.Now()
	columns = slices.DeleteFunc([]column{
		{"SESSION", 0, 8, 8, left, sessionCell},
		{"HOST", 110, 11, 11, left, func(r row, _ int) string { return faint.on(plain(r.Host)) }},
		{"MODEL", 180, 18, 24, left, func(r row, _ int) string { return faint.on(plain(engine.Or(r.Model))) }},
		{"CONTEXT", 44, 11, 40, left, func(r row, width int) string { return t.bar(r.Report, width) }},
		{"", 0, 5, 5, right, func(r row, _ int) string { return percent(r.Report) }},
		{"TOKENS", 98, 11, 11, right, func(r row, _ int) string {
			return r.Context.Shown(prose.Short) + faint.on("/"+prose.Short(r.Context.Window))
		}},
		{"LEVEL", 0, 9, 9, left, func(r row, _ int) string { return t.verdict(r.Report) }},
		{"TREND", 66, 6, 16, left, func(r row, width int) string { return sparkline(r.History, r.Context.Window, width) }},
		{"BYTES", 73, 6, 6, right, func(r row, _ int) string { return t.bytes(r.Report) }},
		{"CALLS", 80, 6, 6, right, func(r row, _ int) string { return strconv.Itoa(r.Cycle.ToolCalls) }},
		{"LEFT", 58, 4, 4, right, func(r row, _ int) string { return stepsLeft(r.Report) }},
		{"SIGNALS", 52, 7, 12, left, func(r row, width int) string { return t.level(policy.Warning).on(signals(r.Report, width)) }},
		{"AGE", 86, 4, 4, right, func(r row, _ int) string { return faint.on(age(r.Updated, now)) }},
	}, func(c column) bool { return m.width < c.from })
	if gap = " "; m.width >= roomy {
		gap = "  "
	}
	spare := m.width - len(" ") - len(gap)*(len(columns)-1)
	for _, c := range columns {
		spare -= c.width
	}
	// Names come first, up to a length that tells most apart. Then every column that can grow takes turns.
	const usualName, longestName = 20, 44
	name := &columns[0]
	for _, r := range m.list.rows {
		name.widest = max(name.widest, min(longestName, ansi.StringWidth(sessionCell(r, longestName))))
	}
	first := max(0, min(spare, min(usualName, name.widest)-name.width))
	name.width, spare = name.width+first, spare-first
	for grew := true; grew; {
		grew = false
		for i := range columns {
			if c := &columns[i]; spare > 0 && c.width < c.widest {
				c.width, spare, grew = c.width+1, spare-1, true
			}
		}
	}
	return columns, gap
}

// table draws the heading, and as many rows as fit.
func (m *model) table(height int) []string {
	columns, gap := m.columns()
	draw := func(cell func(column) string) string {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = c.align(cell(c), c.width)
		}
		return strings.Join(cells, gap)
	}
	lines := []string{" " + faint.on(draw(func(c column) string { return c.title }))}
	for i, r := range m.list.window(height) {
		line := draw(func(c column) string { return c.cell(r, c.width) })
		if m.list.top+i == m.list.cursor {
			name := columns[0].align(sessionCell(r, columns[0].width), columns[0].width)
			line = m.theme.highlight(left(bold.on("▸"+name)+strings.TrimPrefix(line, name), m.width))
		} else {
			line = " " + line
		}
		lines = append(lines, line)
	}
	return lines
}

func sessionCell(r row, width int) string {
	name, folded := title(r.Report), ""
	if r.branch != "" {
		name = "agent " + shortID(r.Report)
	}
	if r.folded > 0 {
		folded = " +" + strconv.Itoa(r.folded)
	}
	return faint.on(r.branch) + squeeze(plain(name), width-ansi.StringWidth(r.branch+folded)) + faint.on(folded)
}

// bar draws the window, with a mark in each cell where a level starts.
func (t theme) bar(r *engine.Report, width int) string {
	c := &r.Context
	if c.Tokens == nil {
		return ""
	}
	cellOf := func(tokens int) int { return min(width-1, tokens*width/c.Window) }
	cells := slices.Repeat([]rune{'·'}, width)
	filled := max(1, min(width, (*c.Tokens*width+c.Window/2)/c.Window))
	for i := range filled {
		cells[i] = '━'
	}
	for _, start := range slices.Backward(c.Levels[:]) { // of two in one cell, the lower shows
		switch {
		case start <= 0 || start > c.Window:
		case *c.Tokens >= start:
			cells[cellOf(start)], filled = '╋', max(filled, cellOf(start)+1)
		default:
			cells[cellOf(start)] = '┊'
		}
	}
	if cells[filled-1] == '┊' {
		filled--
	}
	return t.health(r).on(string(cells[:filled])) + faint.on(string(cells[filled:]))
}

// percent rounds down, so that a level's figure shows only once it is reached.
func percent(r *engine.Report) string {
	if r.Context.Tokens == nil {
		return unknown
	}
	return r.Context.Shown(func(tokens int) string { return fmt.Sprintf("%d%%", tokens*100/r.Context.Window) })
}

func (t theme) verdict(r *engine.Report) string {
	switch {
	case r.Stuck != nil:
		return t.health(r).on(inverse.on(" STUCK "))
	case r.Context.Tokens == nil:
		return faint.on("new")
	case r.Level >= policy.Emergency:
		return t.health(r).on(bold.on(verdict(r)))
	}
	return t.health(r).on(verdict(r))
}

// sparkline spans the figures' own range, but at least a tenth of the window, so that a small change looks small.
func sparkline(history []int, window, width int) string {
	if len(history) < 2 {
		return ""
	}
	blocks := []rune("▁▂▃▄▅▆▇")
	lowest := slices.Min(history)
	span := max(slices.Max(history)-lowest, window/10, 1)
	line := make([]rune, min(width, len(history)))
	for i := range line {
		tokens := history[i*(len(history)-1)/max(1, len(line)-1)]
		line[i] = blocks[((tokens-lowest)*(len(blocks)-1)+span/2)/span]
	}
	return faint.on(string(line))
}

func (t theme) bytes(r *engine.Report) string {
	if r.Request.Bytes == nil {
		return unknown
	}
	text := strings.TrimSuffix(strings.ReplaceAll(prose.Size(*r.Request.Bytes), " ", ""), "B")
	if limit := engine.Or(r.Request.Limit); limit > 0 && *r.Request.Bytes > limit*3/4 {
		return t.level(policy.Critical).on("!" + text)
	}
	return text
}

func stepsLeft(r *engine.Report) string {
	const most = 999
	switch {
	case r.Forecast == nil || r.Stuck != nil:
		return faint.on(unknown)
	case r.Forecast.Steps == 0:
		return "due"
	case r.Forecast.Steps > most:
		return ">" + strconv.Itoa(most)
	}
	return "~" + strconv.Itoa(r.Forecast.Steps)
}

// signals names the kinds that fit, and counts the rest.
func signals(r *engine.Report, width int) string {
	var kinds []string
	for _, signal := range r.Signals {
		if kind := plain(signal.Kind); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	text := strings.Join(kinds, " ")
	for shown := len(kinds) - 1; len(text) > width && shown > 0; shown-- {
		text = strings.Join(kinds[:shown], " ") + "+" + strconv.Itoa(len(kinds)-shown)
	}
	return text
}
