package redact

import (
	"strings"
	"unicode/utf8"
)

// reach bounds how far a rule reads before it has decided.
const reach = 256

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isWord(c byte) bool   { return isAlnum(c) || c == '_' || c == '-' }
func isDotted(c byte) bool { return isWord(c) || c == '.' }
func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }
func isToken(c byte) bool  { return isDotted(c) || isBase64(c) || c == '~' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }

func in(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// byteAt returns s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// skip returns the end of the run of bytes in class that begins at i.
func skip(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the run that ends at i, within reach.
func skipBack(s string, i int, class func(byte) bool) int {
	for stop := max(0, i-reach); i > stop && class(s[i-1]); {
		i--
	}
	return i
}

// near cuts s off where a rule that stands at i must stop reading.
func near(s string, i int) string { return s[:min(len(s), i+reach)] }

func only(s string, class func(byte) bool) bool { return skip(s, 0, class) == len(s) }

func has(s string, class func(byte) bool) bool {
	for i := range len(s) {
		if class(s[i]) {
			return true
		}
	}
	return false
}

func count(s string, class func(byte) bool) (n int) {
	for i := range len(s) {
		if class(s[i]) {
			n++
		}
	}
	return n
}

func hasPrefixFold(s, prefix string) bool {
	if len(s) < len(prefix) {
		return false
	}
	return s[:len(prefix)] == prefix || mayFold(s[len(prefix)-1], prefix[len(prefix)-1]) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && hasPrefixFold(s[len(s)-len(suffix):], suffix)
}

func mayFold(a, b byte) bool { return a|0x20 == b|0x20 || a >= utf8.RuneSelf }

func containsFold(s, part string) bool {
	for i := range len(s) {
		if s[i]|0x20 == part[0]|0x20 && hasPrefixFold(s[i:], part) {
			return true
		}
	}
	return false
}

// anyOf reports whether test(s, word) holds for a word of the spaced list.
func anyOf(s string, test func(s, word string) bool, list string) bool {
	for list != "" {
		var word string
		word, list, _ = strings.Cut(list, " ")
		if test(s, word) {
			return true
		}
	}
	return false
}

// room holds the longest word that a rule compares.
type room [24]byte

// small gives s in small letters, or nothing if it is too long to be a word.
func (r *room) small(s string) []byte {
	if len(s) > len(r) {
		return nil
	}
	for i := range len(s) {
		if r[i] = s[i]; isUpper(s[i]) {
			r[i] |= 0x20
		}
	}
	return r[:len(s)]
}

// oneOf reports whether s, in any case, is a word of the spaced list.
func oneOf(s, list string) bool {
	if s == "" || len(s) > len(list) {
		return false
	}
	word := string(new(room).small(s))
	for from := 0; word != ""; from++ {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		if from += i; byteAt(list, from-1) <= ' ' && byteAt(list, from+len(s)) <= ' ' {
			return true
		}
	}
	return false
}

// startsWord reports whether a word begins at i. An escape such as \n, %3D or
// a terminal colour ends in a letter or digit, yet is no part of the word.
func startsWord(s string, i int) bool {
	switch c := byteAt(s, i-1); {
	case !isAlnum(c), byteAt(s, i-2) == '\\', byteAt(s, i-3) == '%', byteAt(s, i-6) == '\\' && s[i-5] == 'u':
		return true
	case c == 'm':
		return byteAt(s, skipBack(s, i-1, func(c byte) bool { return isDigit(c) || c == ';' })-1) == '['
	}
	return false
}

// endsLine reports whether a line, real or escaped, ends at i.
func endsLine(s string, i int) bool {
	return i >= len(s) || s[i] == '\n' || s[i] == '\r' || s[i] == '\\' && in(byteAt(s, i+1), "nr")
}
