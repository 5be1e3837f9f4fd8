package alert

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/ctxkeel/ctxkeel/internal/redact"
)

// Defuse returns text that looks the same in a chat but cannot mention a crowd,
// a role or a member by id, or hide a link behind a label. A zero-width space
// breaks each such form. Defusing twice changes nothing.
func Defuse(text string) string {
	text = visible(text)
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

// visible drops control characters. A service that strips them itself would
// join up the mention or secret that they had split.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// safe runs before any cut, which could leave half a secret unrecognised.
func safe(text string) string { return Defuse(redact.Text(visible(text))) }

// fit escapes text and cuts it to limit UTF-16 units, the strictest way to
// count characters, never inside an escape.
func fit(text string, limit int, escape func(rune) string) string {
	var b strings.Builder
	units, cut := 0, 0
	for _, r := range text {
		piece := escape(r)
		for _, r := range piece {
			units += utf16.RuneLen(r)
		}
		if units > limit {
			return b.String()[:cut] + "…"
		}
		b.WriteString(piece)
		if units < limit {
			cut = b.Len()
		}
	}
	return b.String()
}

func escapeDiscord(r rune) string {
	if strings.ContainsRune("\\*_~|`#>", r) {
		return `\` + string(r)
	}
	return string(r)
}

func escapeSlack(r rune) string {
	switch r {
	case '&':
		return "&amp;"
	case '<':
		return "&lt;"
	case '>':
		return "&gt;"
	}
	return string(r)
}
