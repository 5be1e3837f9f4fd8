package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"
)

// dialog is a text that takes the screen: the help, a plan to agree to, or its result.
type dialog struct {
	title, text string
	scroll      scroll
	// act carries the plan out once the user has said yes to question, and says what came of it.
	question string
	act      func() (string, error)
	// waiting says that the plan is being made or, if acting is set too, carried out.
	waiting, acting bool
}

// answer replaces the dialog that was waiting for it.
type answer struct {
	to   *dialog
	next dialog
	// result marks the outcome of an action.
	result bool
}

func (m *model) dialogHeight() int { return m.height - frameHeight + 1 }

func (d *dialog) view(width, height int) (lines []string, position string) {
	if d.text == help { // it is ours, and its columns must stay
		return d.scroll.view(strings.Split(help, "\n"), height)
	}
	return d.scroll.view(wrap(d.text, width), height)
}

// propose makes a plan for the session that is selected now, wherever the list moves meanwhile.
func (m *model) propose(prepare plan) tea.Cmd {
	r := m.list.selected()
	if r == nil {
		m.notice = "No session is selected."
		return nil
	}
	m.list.move(0)
	waiting := &dialog{title: title(r), waiting: true}
	m.dialog = waiting
	return func() tea.Msg {
		next, err := prepare(m.ctx, m.engine, r.Ref)
		if err != nil {
			next.text = describe(err)
		}
		next.title += " " + title(r)
		return answer{to: waiting, next: next}
	}
}

func (m *model) hear(a answer) {
	if a.result {
		m.results = append(m.results, a.next.text)
		m.pane.expire()
		a.next.text += "\n\nThis is printed again when you quit, for copying."
	}
	if m.dialog == a.to {
		m.dialog = &a.next
	}
}

func (m *model) pressInDialog(key string) tea.Cmd {
	d := m.dialog
	by, moves := motion(key, m.dialogHeight())
	switch {
	case d.acting:
	case moves:
		d.scroll += scroll(by)
	case d.act != nil && (key == "y" || key == "Y"):
		d.waiting, d.acting = true, true
		return func() tea.Msg {
			text, err := d.act()
			if err != nil {
				text = "That did not work: " + describe(err)
			}
			return answer{to: d, next: dialog{title: d.title, text: text}, result: err == nil}
		}
	case key == "esc" || key == "enter" || key == "q" || key == "n" || key == "N" || key == "?":
		if m.dialog = nil; d.act != nil {
			m.notice = "Nothing was changed."
		}
	}
	return nil
}
