package tui

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
)

const help = `Keys
  ↑ ↓  j k        choose a session; PgUp PgDn, Home End or g G jump
  Enter           open or close its detail; PgUp PgDn then scroll that
  Tab  ← →        in the detail: context, anchor, what ctxkeel did
  Space           show or fold its quiet sub-agents, counted as in +3
  /               filter by name, host, model, level or signal
  s               sort: worst, newest, most tokens, largest request, name
  c  h  r         compress, draft a handoff, rescue; each asks first
  !               list what could not be read
  Esc             close the detail, or clear the filter
  q               quit

Columns
  CONTEXT  the share of the window in use; ~ marks an estimate. ┊ is where a
           level starts, and ╋ a level that has been reached
  TREND    the tokens of the latest requests
  BYTES    the estimated size of the next request; ! is near its limit
  CALLS    the tool calls since the last compaction
  LEFT     the model requests expected before the host compacts
  SIGNALS  signs of drift, such as a loop or a broken rule`

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	m.notice = ""
	switch key := msg.String(); {
	case key == "ctrl+c":
		return tea.Quit
	case key == "ctrl+z":
		return tea.Suspend
	case key == "ctrl+l":
		return tea.ClearScreen
	case m.dialog != nil:
		return m.pressInDialog(key)
	case m.typing:
		m.pressInFilter(msg)
	case m.pane != nil && m.pane.press(key, m.paneHeight()):
	default:
		return m.pressInList(key)
	}
	return nil
}

func (m *model) pressInList(key string) tea.Cmd {
	if by, ok := motion(key, m.listHeight()); ok {
		m.list.move(by)
		return nil
	}
	switch key {
	case "q":
		return tea.Quit
	case "enter":
		if m.list.move(0); m.pane == nil {
			m.pane = &pane{}
		} else {
			m.pane = nil
		}
	case "esc":
		if m.pane == nil {
			m.list.filter = ""
		}
		m.pane = nil
	case "space":
		m.list.toggle()
	case "/":
		m.typing = true
	case "s":
		m.list.order = (m.list.order + 1) % orders
	case "?":
		m.dialog = &dialog{title: "Help", text: help}
	case "!":
		m.dialog = &dialog{title: "Problems", text: cmp.Or(strings.Join(m.problems, "\n\n"), "Every session and setting could be read.")}
	case "c":
		return m.propose(compress)
	case "h":
		return m.propose(handOff)
	case "r":
		return m.propose(rescue)
	}
	return nil
}

// motion gives the lines by which a key moves.
func motion(key string, page int) (by int, ok bool) {
	const allTheWay = 1 << 24
	switch key {
	case "up", "k":
		by = -1
	case "down", "j":
		by = 1
	case "pgup", "ctrl+u", "ctrl+b":
		by = -max(1, page-1)
	case "pgdown", "ctrl+d", "ctrl+f":
		by = max(1, page-1)
	case "home", "g":
		by = -allTheWay
	case "end", "G":
		by = allTheWay
	}
	return by, by != 0
}

func (m *model) pressInFilter(msg tea.KeyPressMsg) {
	switch key := msg.String(); key {
	case "enter":
		m.typing = false
	case "esc":
		m.typing, m.list.filter = false, ""
	case "ctrl+u":
		m.list.filter = ""
	case "backspace", "ctrl+h":
		_, last := utf8.DecodeLastRuneInString(m.list.filter)
		m.list.filter = m.list.filter[:len(m.list.filter)-last]
	case "up", "down":
		by, _ := motion(key, 0)
		m.list.move(by)
	default:
		m.typeIn(msg.Text)
	}
}

func (m *model) typeIn(text string) {
	const longest = 200
	for _, r := range text {
		if unicode.IsSpace(r) {
			r = ' '
		}
		if unicode.IsPrint(r) && len(m.list.filter) < longest {
			m.list.filter += string(r)
		}
	}
}
