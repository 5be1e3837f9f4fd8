package alert

import (
	"strings"
	"unicode/utf16"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// safe runs before any cut, which could leave half a secret unrecognised.
func safe(text string) string { return prose.Defuse(redact.Text(prose.Visible(text))) }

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
