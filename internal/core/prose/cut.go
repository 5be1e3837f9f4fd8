package prose

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line puts text on one line, without control characters, and cuts it to about limit characters.
func Line(text string, limit int) string {
	const longestRune = 4
	cut := len(text) > (limit+1)*longestRune*2
	if cut {
		text = strings.ToValidUTF8(text[:(limit+1)*longestRune*2], "")
	}
	text = strings.Join(strings.FieldsFunc(unescaped(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
	if head, rest := Cut(text, limit); rest != "" || cut {
		return head + "…"
	}
	return text
}

// Cut cuts text within limit characters, at the end of a line, sentence or word if one is near.
func Cut(text string, limit int) (head, rest string) {
	length := 0
	for end, r := range text {
		if length += utf16.RuneLen(r); length <= limit {
			continue
		}
		for _, boundary := range []string{"\n", ". ", " "} {
			if i := strings.LastIndex(text[:end], boundary); i > end*2/3 {
				end = i + len(boundary)
				break
			}
		}
		return strings.TrimRightFunc(text[:end], unicode.IsSpace), text[end:]
	}
	return text, ""
}

// Length counts characters as JavaScript hosts do.
func Length(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}

// Abridge keeps about limit bytes of text, three quarters from the start and the rest from the end.
func Abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := limit*3/4, len(text)-limit/4
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + " […] " + text[tail:]
}

// RuneStart moves an offset in text back to the start of its character.
func RuneStart(text string, i int) int {
	for n := 1; n < utf8.UTFMax && i > 0 && i < len(text) && !utf8.RuneStart(text[i]); n++ {
		i--
	}
	return i
}
