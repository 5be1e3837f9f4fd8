package prose

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Defuse returns text that looks the same in a chat but cannot mention a crowd,
// a role or a member by id, or hide a link behind a label. A zero-width space
// breaks each such form. Defusing twice changes nothing.
func Defuse(text string) string {
	text = Visible(text)
	var b strings.Builder
	for i, r := range text {
		b.WriteRune(r)
		switch {
		case r == '@' && begins(text[i+1:], "everyone", "here", "channel", "group", "all", "room"),
			r == '<' && begins(text[i+1:], "@", "!", "#", "http", "mailto:"),
			r == ']' && begins(text[i+1:], "("):
			b.WriteRune('\u200b')
		}
	}
	return b.String()
}

func begins(s string, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(s) >= len(p) && strings.EqualFold(s[:len(p)], p) {
			return true
		}
	}
	return false
}

// Visible drops control characters and terminal escapes. A service that strips them itself
// would join up the mention or secret that they had split.
func Visible(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, unescaped(text))
}

// unescaped drops terminal escapes. One that is left open takes no more than its line.
func unescaped(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = ansi.Strip(line)
	}
	return strings.Join(lines, "\n")
}
