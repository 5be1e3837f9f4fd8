package tui

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// pane shows the selected session's detail.
type pane struct {
	tab    tab
	scroll scroll
	detail detail
	// asked is the report whose detail was last sent for. One is read at a time.
	asked   *engine.Report
	reading bool
}

type tab int

const (
	contextTab tab = iota
	anchorTab
	deedsTab
	tabs
)

// detail is what takes a session's ledger to tell.
type detail struct {
	of     identity
	err    error
	fill   engine.Explanation
	anchor string
	deeds  []engine.Deed
}

func (p *pane) press(key string, height int) (handled bool) {
	switch key {
	case "tab", "right":
		p.tab, p.scroll = (p.tab+1)%tabs, 0
	case "shift+tab", "left":
		p.tab, p.scroll = (p.tab+tabs-1)%tabs, 0
	case "up", "down", "j", "k": // these choose another session
		return false
	default:
		by, ok := motion(key, height)
		p.scroll += scroll(by)
		return ok
	}
	return true
}

// expire has the detail read again. The pane may be nil.
func (p *pane) expire() {
	if p != nil {
		p.asked = nil
	}
}

// take keeps a detail that has been read. The pane may be nil.
func (p *pane) take(d detail) {
	if p == nil {
		return
	}
	if d.of != p.detail.of {
		p.scroll = 0
	}
	p.detail, p.reading = d, false
}

// fillPane reads the selected session's detail, if the pane lacks it.
func (m *model) fillPane() tea.Cmd {
	p, r := m.pane, m.list.selected()
	if p == nil || r == nil || p.reading || p.asked == r && p.detail.of == identify(r) {
		return nil
	}
	p.asked, p.reading = r, true
	return func() tea.Msg {
		s, err := m.engine.View(m.ctx, r.Ref)
		if err != nil {
			return detail{of: identify(r), err: err}
		}
		return detail{of: identify(r), fill: s.Explain(), anchor: brief.Anchor(s.Material()), deeds: s.Deeds()}
	}
}

func (p *pane) tabs() string {
	var titles []string
	for i, title := range []string{" Context ", " Anchor ", " What ctxkeel did "} {
		if tab(i) == p.tab {
			title = inverse.on(title)
		}
		titles = append(titles, title)
	}
	return strings.Join(titles, " ")
}

func describe(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "The session's records are gone: " + err.Error()
	}
	return err.Error()
}

func (m *model) paneLines(r *engine.Report) []string {
	width, d := m.width-2, &m.pane.detail
	switch {
	case d.of != identify(r):
		return []string{faint.on("Reading…")}
	case d.err != nil:
		return wrap(describe(d.err), width)
	case m.pane.tab == anchorTab && d.anchor == "":
		return wrap("There is nothing to restore yet.", width)
	case m.pane.tab == anchorTab:
		return append([]string{faint.on("What the model would be given after a compaction now:"), ""}, wrap(d.anchor, width)...)
	case m.pane.tab == deedsTab:
		return m.deedLines(d.deeds, width)
	}
	return slices.Concat(m.gaugeLines(r, width), m.fillLines(&d.fill, width))
}

// labelled wraps text beside a label that has been fitted to its column.
func labelled(label string, column int, text string, width int) []string {
	lines := wrap(plain(text), width-column)
	for i := range lines {
		lines[i], label = faint.on(left(label, column))+lines[i], ""
	}
	return lines
}

func (m *model) gaugeLines(r *engine.Report, width int) (lines []string) {
	const column = 10
	add := func(label, text string) { lines = append(lines, labelled(label, column, text, width)...) }
	c := &r.Context
	add("Session", r.Ref.Name())
	add("", m.about(r))
	add("Tokens", fmt.Sprintf("%s of %s (%s); levels at %s %s %s %s", c.Shown(prose.Grouped), prose.Grouped(c.Window), c.WindowSource,
		prose.Short(c.Levels[0]), prose.Short(c.Levels[1]), prose.Short(c.Levels[2]), prose.Short(c.Levels[3])))
	add("Forecast", compaction(r))
	if r.Request.Bytes != nil {
		limit := "an unknown limit"
		if r.Request.Limit != nil {
			limit = prose.Size(*r.Request.Limit)
		}
		add("Request", "~"+prose.Size(*r.Request.Bytes)+" of "+limit+", "+prose.Count(r.Request.Images, "image"))
	}
	add("Cycle", fmt.Sprintf("%s, %s; %s so far", prose.Count(r.Cycle.Prompts, "prompt"), prose.Count(r.Cycle.ToolCalls, "tool call"),
		prose.Count(r.Counts.Compactions, "compaction")))
	for _, signal := range r.Signals {
		add("Signal", signal.Kind+": "+signal.Evidence)
	}
	if r.AtFault != nil {
		add("At fault", *r.AtFault)
	}
	return lines
}

func (m *model) fillLines(e *engine.Explanation, width int) (lines []string) {
	const barWidth, figureWidth = 12, 8
	total := max(1, engine.Or(e.Session.Context.Tokens))
	for _, group := range e.Lists() {
		if len(group.Parts) > 0 {
			lines = append(lines, "", bold.on(group.Title))
		}
		for _, part := range group.Parts {
			name := plain(part.Name)
			if part.Count > 1 {
				name += faint.on(fmt.Sprintf(" ×%d", part.Count))
			}
			filled := max(0, min(barWidth, (part.Tokens*barWidth+total/2)/total))
			bar := strings.Repeat("━", filled) + faint.on(strings.Repeat("·", barWidth-filled))
			lines = append(lines, right("~"+prose.Grouped(part.Tokens), figureWidth)+"  "+bar+"  "+name)
		}
	}
	if e.Audit != nil && (e.Audit.Empty || len(e.Audit.Items) > 0) {
		lines = append(lines, "", bold.on("The last compaction's summary"))
		if e.Audit.Empty {
			lines = append(lines, "It is empty or a placeholder.")
		}
		for _, item := range e.Audit.Items {
			fate := m.theme.level(policy.Critical).on("lost")
			if item.Kept {
				fate = m.theme.level(policy.OK).on("kept")
			}
			lines = append(lines, right(fate, figureWidth)+"  "+plain(item.Kind+": "+item.Text))
		}
	}
	for _, advice := range e.Advice {
		lines = append(append(lines, ""), wrap(advice, width)...)
	}
	return lines
}

func (m *model) deedLines(deeds []engine.Deed, width int) (lines []string) {
	const column, layout = 20, "Jan _2 15:04"
	for _, deed := range slices.Backward(deeds) {
		label := deed.At.Local().Format(layout) + right(prose.Short(deed.Tokens), column-len(layout)-2)
		lines = append(lines, labelled(label, column, m.short(deed.Sentence()), width)...)
	}
	if len(lines) == 0 {
		return wrap("Nothing so far. ctxkeel acts through its hooks (`ctxkeel init`) or `ctxkeel watch`, and leaves a healthy session alone.", width)
	}
	return lines
}
