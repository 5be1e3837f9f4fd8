package prose

import "strings"

// WithoutLinks leaves each Markdown link as its words alone.
func WithoutLinks(text string) string {
	var out strings.Builder
	for {
		words, rest, isLink := strings.Cut(text, "](")
		start, end := strings.LastIndexByte(words, '['), strings.IndexAny(rest, ")\n")
		if !isLink || start < 0 || end < 0 {
			return out.String() + text
		}
		out.WriteString(words[:start] + words[start+1:])
		text = rest[end+1:]
	}
}
