package work

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// plain takes the Markdown out of a sentence of the agent's, which saves a tenth of its room.
func plain(sentence string) string {
	sentence = prose.WithoutLinks(strings.TrimLeft(prose.WithoutBullet(strings.TrimSpace(sentence)), "# "))
	return strings.TrimSpace(strings.ReplaceAll(strings.ReplaceAll(sentence, "**", ""), "`", ""))
}

// asProse turns the rows of a reply's tables into list items, which the sentence splitter would take for a paste.
func asProse(reply string) string {
	if reply = prose.WithoutLinks(reply); !strings.Contains(reply, "\n|") {
		return reply
	}
	var out strings.Builder
	inBody := false
	for line := range strings.Lines(reply) {
		switch row := strings.TrimSpace(line); {
		case !strings.HasPrefix(row, "|"):
			out.WriteString(line)
			inBody = false
		case inBody:
			out.WriteString("- " + strings.ReplaceAll(strings.Trim(row, "| "), " | ", ", ") + "\n")
		default:
			inBody = strings.Trim(row, "|-: ") == ""
		}
	}
	return out.String()
}
