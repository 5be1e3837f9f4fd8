package notes

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// A tag is the HTML comment that holds our facts about the Markdown around it:
// a version, then JSON, in which "<" and ">" are always escaped.
const (
	tagOpen  = "<!-- ctxkeel v1 "
	tagClose = " -->"
)

func writeTag(facts any) (string, error) {
	data, err := json.Marshal(facts)
	if err != nil {
		return "", fmt.Errorf("encode comment: %w", err)
	}
	return tagOpen + string(data) + tagClose, nil
}

// readTag reports whether line ends in a tag, and decodes that into facts.
func readTag(line string, facts any) bool {
	_, rest, _ := strings.Cut(line, tagOpen)
	data, ok := strings.CutSuffix(strings.TrimSpace(rest), tagClose)
	return ok && json.Unmarshal([]byte(data), facts) == nil
}

// escape keeps text from opening a comment, and so from forging a marker or a
// tag. Markdown shows the result as the original.
func escape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `<\`, `<\\`), "<!--", `<\!--`)
}

func unescape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `<\!--`, "<!--"), `<\\`, `<\`)
}

// clean makes text fit to store. A NUL would turn the file binary for grep and git, and an escape would act on whoever prints it.
func clean(text string) string {
	return strings.TrimSpace(redact.Text(prose.Visible(unixLines(strings.ToValidUTF8(text, "\uFFFD")))))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func unixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// linesLike gives text the line endings of model.
func linesLike(model, text string) string {
	if first, _, _ := strings.Cut(model, "\n"); strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
