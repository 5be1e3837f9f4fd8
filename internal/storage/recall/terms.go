package recall

import (
	"iter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxTerm bounds a term in bytes. Longer runs are encoded data, and are cut.
const maxTerm = 64

// class is what a character is to the splitter.
type class uint8

const (
	gap class = iota
	lower
	upper
	digit
	joiner
	// dense is a letter of a script that does not set its words apart by spaces.
	dense
)

func classAt(text string, i int) (class, int) {
	switch b := text[i]; {
	case 'a' <= b && b <= 'z':
		return lower, 1
	case 'A' <= b && b <= 'Z':
		return upper, 1
	case '0' <= b && b <= '9':
		return digit, 1
	case b == '_':
		return joiner, 1
	case b < utf8.RuneSelf:
		return gap, 1
	}
	switch r, size := utf8.DecodeRuneInString(text[i:]); {
	case !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mn, unicode.Mc) || unicode.Is(unicode.Variation_Selector, r):
		return gap, size
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return dense, size
	case unicode.IsUpper(r):
		return upper, size
	default:
		return lower, size
	}
}

// word is an identifier or plain word, or a run of dense script.
type word struct {
	text string
	// parts are the humps and segments of an identifier, or each two neighbours of
	// a dense run. They are valid until the next word.
	parts []string
	dense bool
}

func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		text := norm.NFKC.String(text)
		var parts []string
		for i := 0; i < len(text); {
			first, size := classAt(text, i)
			start := i
			switch first {
			case gap, joiner:
				i += size
				continue
			case dense:
				parts, i = denseParts(parts[:0], text, i)
			default:
				parts, i = identifierParts(parts[:0], text, i)
			}
			if !yield(word{text[start:i], parts, first == dense}) {
				return
			}
		}
	}
}

func denseParts(parts []string, text string, start int) (_ []string, end int) {
	previous := start
	for end = start; end < len(text); {
		c, size := classAt(text, end)
		if c != dense {
			break
		}
		if end > start {
			parts = append(parts, text[previous:end+size])
		}
		previous, end = end, end+size
	}
	if len(parts) == 0 {
		parts = append(parts, text[start:end])
	}
	return parts, end
}

// identifierParts splits parseHTTPRequest and parse_http_request alike.
func identifierParts(parts []string, text string, start int) (_ []string, end int) {
	previous := gap
	for end = start; end < len(text); {
		c, size := classAt(text, end)
		if c == gap || c == dense {
			break
		}
		if c == joiner || c == upper && (previous == lower || previous != gap && startsWord(text[end+size:])) {
			if start < end {
				parts = append(parts, text[start:end])
			}
			if start = end; c == joiner {
				start += size
			}
		}
		previous, end = c, end+size
	}
	if start < end {
		parts = append(parts, text[start:end])
	}
	return parts, end
}

// startsWord reports whether the capital before rest begins a word. The plural in "URLs" does not.
func startsWord(rest string) bool {
	isLower := func(i int) bool { return i < len(rest) && 'a' <= rest[i] && rest[i] <= 'z' }
	return isLower(0) && (rest[0] != 's' || isLower(1))
}

// appendTerm adds text as one term and a space, without case, joiners or Latin accents.
func appendTerm(terms []byte, text string) []byte {
	limit := len(terms) + maxTerm
	for _, r := range text {
		switch {
		case len(terms) >= limit:
		case 'A' <= r && r <= 'Z':
			terms = append(terms, byte(r)+'a'-'A')
		case r >= utf8.RuneSelf:
			if base := norm.NFD.PropertiesString(string(r)).Decomposition(); len(base) > 0 && base[0] < utf8.RuneSelf {
				r = rune(base[0])
			}
			terms = utf8.AppendRune(terms, unicode.ToLower(unicode.ToUpper(r)))
		case r != '_':
			terms = append(terms, byte(r))
		}
	}
	return append(terms, ' ')
}

// termWriter prepares text for SQLite, which then only splits it at spaces and stems it.
type termWriter struct{ inOrder, extra []byte }

// document gives the parts of every word in order, so that phrases match. After
// them come identifiers as wholes, and the one character of each dense run that starts no pair.
func (t *termWriter) document(text string) string {
	t.inOrder, t.extra = t.inOrder[:0], t.extra[:0]
	for w := range words(text) {
		for _, part := range w.parts {
			t.inOrder = appendTerm(t.inOrder, part)
		}
		if w.dense {
			_, size := utf8.DecodeLastRuneInString(w.text)
			t.extra = appendTerm(t.extra, w.text[len(w.text)-size:])
		} else if len(w.parts) > 1 {
			t.extra = appendTerm(t.extra, w.text)
		}
	}
	return string(t.inOrder) + string(t.extra)
}

func oneLine(text string) string {
	line, spaced := make([]byte, 0, len(text)), false
	for _, r := range text {
		if r <= ' ' || r >= '\x7f' && (unicode.IsSpace(r) || unicode.IsControl(r)) {
			spaced = len(line) > 0
			continue
		}
		if spaced {
			line, spaced = append(line, ' '), false
		}
		line = utf8.AppendRune(line, r)
	}
	return string(line)
}
