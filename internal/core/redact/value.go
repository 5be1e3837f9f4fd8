package redact

import "strings"

// A value is what follows a name, without its quotes.
type value struct {
	span
	text  string // at most reach bytes of it
	quote string
	stops string // what ends it, besides white space, if it has no quotes
}

// openingQuote returns the quote at i with the backslashes that escape it.
func openingQuote(s string, i int) string {
	end := skip(near(s, i), i, func(c byte) bool { return c == '\\' })
	if isQuote(byteAt(s, end)) {
		return s[i : end+1]
	}
	for _, curly := range [...]string{"“", "‘"} {
		if strings.HasPrefix(s[i:], curly) {
			return curly
		}
	}
	return ""
}

func readValue(s string, i int, stops string) value {
	v := value{quote: openingQuote(s, i), stops: stops}
	v.start = i + len(v.quote)
	v.span = v.whole(near(s, v.start))
	v.text = s[v.start:v.end]
	return v
}

// whole spans the value however long it is.
func (v value) whole(s string) span {
	i := v.start
	if v.quote == "" {
		i = skip(s, i, func(c byte) bool { return c > ' ' && c != '\\' && !isQuote(c) && !in(c, v.stops) })
		return span{v.start, v.start + len(trimPunctuation(s[v.start:i]))}
	}
	closing := v.quote
	switch closing {
	case "“":
		closing = "”"
	case "‘":
		closing = "’"
	}
	for ; !endsLine(s, i) && !strings.HasPrefix(s[i:], closing); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
	}
	return span{v.start, i}
}

// trimPunctuation drops what belongs to the sentence or code around a value.
func trimPunctuation(v string) string {
	if !in(byteAt(v, len(v)-1), ".,;:)]}") {
		return v
	}
	if strings.IndexByte(v, '(') >= 0 || strings.IndexByte(v, '[') >= 0 || strings.IndexByte(v, '{') >= 0 {
		return strings.TrimRight(v, ".,;")
	}
	return strings.TrimRight(v, ".,;:)]}")
}

// placeholder reports whether v stands in for a secret.
func placeholder(v string) bool {
	if v == "" || strings.HasPrefix(v, mark) || filler(v) || strings.HasPrefix(v, "…") {
		return true
	}
	switch second := byteAt(v, 1); v[0] {
	case '$':
		return in(second, "{(") || len(v) == 2 || !isDigit(second) && only(v[1:], isDotted) && (wordy(v) || !has(v, isLower))
	case '%':
		return len(v) == 2 || in(second, "({") || v[len(v)-1] == '%'
	case '<', '{', '[':
		return second == '{' || len(v) == 1 || strings.ContainsAny(v, ">}]") || wordy(v)
	}
	return strings.Contains(v, "${") || strings.Contains(v, "{{") || strings.Contains(v, "#{") ||
		oneOf(v, "null nil none true false undefined redacted password pass secret token") ||
		anyOf(v, hasPrefixFold, "your_ your- env: env( op://")
}

// filler reports whether v is masked or cut short, as in xxxx or sk-….
func filler(v string) bool {
	if len(v) > 1 && only(v, func(c byte) bool { return in(c, "xX*.-_#?") }) {
		return true
	}
	return len(v) < 48 && (containsFold(v, "xxxxxxxx") || hasSuffixFold(v, "xxxx") || strings.HasSuffix(v, "...") || strings.HasSuffix(v, "…"))
}

// wordy reports whether v reads as words, as names in code do. Generated text
// keeps changing between digits, capitals and small letters; words seldom do.
func wordy(v string) bool {
	var changes, length, run int
	for i := range len(v) {
		c, before := v[i], byteAt(v, i-1)
		if !isAlnum(c) {
			run = 0
			continue
		}
		length++
		run++
		switch {
		case !isAlnum(before):
		case isDigit(c) != isDigit(before):
			changes += 2
			run = 1
		case isUpper(c) && isLower(before):
			// The hump of a camel-cased name is followed by a word.
			if !isLower(byteAt(v, i+1)) || !isLower(byteAt(v, i+2)) {
				changes += 2
			}
			run = 1
		case isLower(c) && isUpper(before) && isUpper(byteAt(v, i-2)):
			changes++
		case run > 20:
			return false
		}
	}
	return changes < 4 || changes*5 < length
}

// random reports whether v is long and looks generated.
func random(v string) bool {
	return len(v) >= 16 && only(v, isToken) && has(v, isLetter) && !wordy(v) && !filler(v)
}

// identifier reports whether v has the form of a UUID or a commit id.
func identifier(v string) bool {
	if len(v) == 36 {
		return v[8] == '-' && only(v, func(c byte) bool { return isHex(c) || c == '-' })
	}
	return len(v) == 40 && only(v, isHex)
}

// code reports whether v, which had no quotes, is an expression or a path.
func code(v string) bool {
	name := strings.TrimLeft(v, "&*!@(")
	end := skip(name, 0, func(c byte) bool { return isDotted(c) || c == '?' })
	switch {
	case isPath(v):
		return true
	case strings.HasPrefix(strings.TrimPrefix(v, "-"), "0x"):
		return len(v) <= len("-0x00000000")
	case end >= 16 && byteAt(name, end) == '(' && isLetter(name[0]):
		return true
	case !wordy(name[:end]) || isDigit(byteAt(name, 0)):
		return false
	case end < len(name):
		return in(name[end], "([{<") || strings.HasPrefix(name[end:], "::") || strings.HasPrefix(name[end:], ">")
	}
	if name != v && oneOf(name, "uint8 uint16 int8") {
		return true
	}
	return !has(name, isDigit) && (name != v || strings.Contains(name, "."))
}

func isPath(v string) bool {
	if isLetter(byteAt(v, 0)) && byteAt(v, 1) == ':' {
		v = v[2:]
	}
	return anyOf(v, strings.HasPrefix, `/ ./ ../ ~/ \`) && (wordy(v) || strings.Count(v, "/") > len(v)/5)
}
