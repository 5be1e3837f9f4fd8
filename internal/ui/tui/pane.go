package tui

import (
	"errors"
	"io/fs"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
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
