package host

import (
	"iter"
	"strings"
)

// Listed goes through a list in which each item starts a line with "- NAME" or "- NAME: ", giving its name and size.
// What comes before the first has no name.
func Listed(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		name, size := "", 0
		for line := range strings.Lines(text) {
			item, bulleted := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "- ")
			if next, _, _ := strings.Cut(item, ": "); bulleted && next == strings.ToLower(next) && !strings.Contains(next, " ") {
				if size > 0 && !yield(name, size) {
					return
				}
				name, size = next, 0
			}
			size += len(line)
		}
		if size > 0 {
			yield(name, size)
		}
	}
}
