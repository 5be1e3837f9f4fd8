package redact

import (
	"strings"
	"unicode/utf8"
)

// A label is a word that says that a secret of its kind may be near.
type label struct {
	span
	kind kind
	// foreign says that the sentence is not in English.
	foreign bool
	// qualified says that the label can mean nothing else, as "API key" and "secret" cannot.
	qualified bool
}

// A tie is how a word is joined to the label, by what stands just before it.
type tie int

const (
	apart  tie = iota // "in X", "id: X": it is something else
	loose             // only its place at the end of the clause, or its quotes, can speak for it
	paired            // "bob / X", "as bob with X"
	linked            // "is X", ": X", or X follows the label at once
)

// nearby finds the secret that a label speaks of where no grammar ties the two:
// later in the sentence, on the next line, in its column, or before it. The value's own looks decide.
func (l label) nearby(s string) span {
	if l.kind == account && byteAt(s, l.end) == '/' && in(byteAt(s, l.start-1), "/:") { // part of a path
		return span{}
	}
	if p := l.after(s); !p.empty() {
		return p
	}
	if p := l.column(s); !p.empty() {
		return p
	}
	return l.before(s)
}

// fits reports whether v, tied so, is a secret of the label's kind.
func (l label) fits(v string, t tie) bool {
	switch {
	case len(v) < 6, strings.Contains(v, `\`):
		return false
	case identifier(v):
		return t >= paired && l.kind >= variable || t == loose && l.kind >= variable && l.qualified
	case l.kind == account:
		return t != loose && generated(v) && (len(v) >= 16 || !only(v, isHex)) || t == paired && chosen(v, false)
	case l.kind < verb:
		return (len(v) >= 20 || len(v) >= 16 && l.kind >= variable) && generated(v) || l.qualified && t == linked && (generated(v) || chosen(v, false))
	case only(v, isHex) && t != linked && len(v) < 16: // a commit
		return false
	}
	return generated(v) || chosen(v, t == linked) || t == linked && l.foreign && only(v, isDigit)
}

// after reads on to the end of the label's sentence, and a little further.
func (l label) after(s string) span {
	const maxWords = 12
	s = near(s, l.end)
	i, assigned := l.end+len(openingQuote(s, l.end)), false
	// Few words are long enough to be a secret, so what ties one is worked out only when it is.
	var previous, previousText string
	first, stop := true, maxWords
	tied := func() tie { return l.tieAfter(previous, previousText, first) }
	for n := range maxWords {
		if i = skip(s, i, isBlank); endsLine(s, i) {
			return l.below(s, i, tied)
		}
		if s[i] >= utf8.RuneSelf {
			end := skip(s, i, func(c byte) bool { return c >= utf8.RuneSelf })
			if strings.Contains(s[i:end], "。") {
				break
			}
			previous, i = s[i:end], end
			continue
		}
		w, end := word(s, i)
		text, quoted, last := s[w.start:w.end], w.start > i, s[end-1]
		if quoted && byteAt(s, end) == ':' && !oneOf(text, valueFields) && previousText != "for" {
			break // the next field
		}
		if l.kind == password && len(text) >= 4 {
			if end := grouped(s, w.start); end > 0 && tied() == linked && endsClause(s, end) {
				return span{w.start, end}
			}
		}
		if len(text) >= l.shortest(quoted) && promising(text) {
			if p, t := l.within(s, w, tied(), quoted); !p.empty() && l.stands(s, t, n, quoted || assigned, end) {
				return p
			}
		}
		switch {
		case assigned && !quoted && (last == ';' || last == ',' && (l.kind != account || text != "") || last == ':' && text != ""),
			n >= stop, text == "&&", text == "!=", text == "==",
			l.kind == doubtful && n >= 4,
			l.kind == verb && has(text, isAlnum) && text != "is",
			strings.Contains(s[i:end], mark):
			return span{}
		case text == "" && isQuote(last), text == "just", text == "still", text == "actually":
		default:
			previous, previousText, first = s[i:end], text, n == 0
		}
		if !quoted && in(last, ".?!") { // the next sentence may begin with it
			stop = min(stop, n+5)
		}
		assigned, i = assigned || n == 0 && in(s[i], ":="), end
	}
	return span{}
}

// shortest is the least length of a secret of the label's kind.
func (l label) shortest(quoted bool) int {
	if l.kind >= account || l.qualified || quoted {
		return 6
	}
	return 16
}

// valueFields name the place where a command or a record puts the value of what it has just named.
const valueFields = "value default data body string secret-string b"

// stands reports whether the nth word after the label, which ends at end, stands where a value would.
func (l label) stands(s string, t tie, n int, setOff bool, end int) bool {
	if l.kind == verb && n == 0 {
		return endsClause(s, end)
	}
	return t >= paired || t == loose && (setOff || endsClause(s, end))
}

// tieAfter says how a word ties the next. whole is the word with its punctuation, and empty for the label itself.
func (l label) tieAfter(whole, text string, first bool) tie {
	if whole == "" {
		return linked
	}
	bare := strings.TrimLeft(text, "-(")
	switch last := whole[len(whole)-1]; {
	case l.kind == account && (whole == "/" || !first && (whole == "," || oneOf(bare, "and with using und y et e"))):
		return paired
	case last >= utf8.RuneSelf, whole == "'s", last == ':' && text == "":
		return linked
	case oneOf(bare, "id ids commit sha hash digest checksum fingerprint session request user branch version"), last == ':' && oneOf(bare, "username name account host file"):
		return apart
	case !has(whole, isAlnum) && !in(last, ",;)"), in(last, ":="), strings.HasSuffix(whole, ":**"):
		return linked
	case oneOf(bare, "is was be to now it's its use try type enter ist es est lautet sera blir adalah "+valueFields), l.foreign && len(bare) <= 3, l.kind == account && oneOf(bare, "are with using"):
		return linked
	case oneOf(bare, "in on at from since of via uses see like than into inside under after before named called not"):
		return apart
	}
	return loose
}

// word reads the word or the quotation at i. It gives what that holds, and where it ends.
func word(s string, i int) (inner span, end int) {
	if quote := openingQuote(s, i); quote != "" {
		v := readValue(s, i, "")
		if isAlnum(byteAt(s, i-1)) || !strings.HasPrefix(s[v.end:], quote) || v.text == "" {
			end = skip(s, i+len(quote), func(c byte) bool { return c == 's' })
			return span{i, i}, end // an apostrophe, or the end of a quotation
		}
		return v.span, v.end + len(quote)
	}
	end = skip(s, i+1, isBare)
	return span{i, i + len(trimPunctuation(s[i:end]))}, end
}

func isBare(c byte) bool { return c > ' ' && c < utf8.RuneSelf && c != '\\' && !isQuote(c) }

// within finds the secret in a word: all of it, or what follows a user's name, a field or a tag.
func (l label) within(s string, w span, t tie, quoted bool) (span, tie) {
	text := s[w.start:w.end]
	if len(text) < 6 {
		return span{}, t
	}
	if tag := strings.Index(text, "</"); tag > 0 {
		text = text[:tag]
		w, t = span{w.start + strings.IndexByte(text, '>') + 1, w.start + tag}, linked
	} else if cut := strings.IndexAny(text, ":/=,"); cut >= 0 && (cut == 0 || cut > 2) && wordy(text[:cut]) {
		head, rest := strings.TrimLeft(text[:cut], "-"), span{w.start + cut + 1, w.end}
		switch {
		case cut == 0 && in(text[0], ":=") && !quoted && l.kind == account && !in(text[1], ":="):
			return l.within(s, rest, linked, false)
		case text[cut] == '=' && oneOf(head, valueFields), cut == 0 && in(text[0], ":=") && !quoted:
			return l.only(s, rest, linked)
		case text[cut] == '=' && only(head, isDotted) && (inWords(head)*3 >= len(head)*2 || !has(head, isLower)):
			return span{}, t
		case l.kind >= account && text[cut] != '=' && (text[cut] != '/' || t >= paired) && (address(head) || only(head, isDotted)) && (inWords(head)*2 > len(head) || !has(head, isUpper) && len(head) < 8) && !oneOf(head, "http https src"):
			if p, _ := l.only(s, rest, paired); !p.empty() && t != apart {
				return p, paired
			}
		}
	}
	if frame := len(text) - len(strings.Trim(text, "*()")); frame == 4 && text[0] == '*' || frame == 2 && text[0] == '(' { // bold, or an aside
		w, t = span{w.start + frame/2, w.end - frame/2}, max(t, paired)
	}
	if quoted && l.kind == account && t == loose {
		t = paired
	}
	return l.only(s, w, t)
}

func (l label) only(s string, w span, t tie) (span, tie) {
	if w.empty() || !l.fits(s[w.start:w.end], t) {
		return span{}, t
	}
	return w, t
}

// endsClause reports whether the clause ends with the word that ends at i.
func endsClause(s string, i int) bool {
	next := skip(s, i, isBlank)
	return endsLine(s, next) || in(byteAt(s, i-1), ".,;") || in(s[next], ".,;)(\"'`?!-/#&|") || s[next] >= utf8.RuneSelf ||
		anyOf(s[next:], startsWithWord, "and but so if when to please")
}

// below finds a value that has a line to itself after the line that ends at i, perhaps in a code fence.
func (l label) below(s string, i int, tied func() tie) span {
	if l.kind == verb || in(byteAt(s, skipBack(s, i, isBlank)-1), ".,;?){") && byteAt(s, l.end) != '"' || strings.HasSuffix(s[:i], rim) {
		return span{}
	}
	for i < len(s) {
		switch {
		case s[i] <= ' ', in(s[i], "->*") && byteAt(s, i+1) == ' ':
			i++
		case endsLine(s, i):
			i += 2
		case strings.HasPrefix(s[i:], "```"), strings.HasPrefix(s[i:], "~~~"):
			i = skip(s, i+3, isAlnum)
		default:
			w, end := word(s, i)
			if oneOf(s[w.start:w.end], valueFields) { // default = "…"
				if start, op := operator(s, w.end); op != "" && start < len(s) {
					w, end = word(s, start)
				}
			}
			if !endsLine(s, skip(s, end, isBlank)) && byteAt(s, end) != '"' || s[end-1] == ':' {
				return span{}
			}
			t := tied()
			if l.kind == doubtful && t != linked || l.kind == account && t == linked && !strings.ContainsAny(s[w.start:w.end], ":/") && !generated(s[w.start:w.end]) {
				return span{}
			}
			p, _ := l.within(s, w, max(t, paired), false)
			return p
		}
	}
	return span{}
}

// column finds the first secret under a table's heading. Those further down are found by later passes.
func (l label) column(s string) span {
	const maxRows = 24
	left, right := byteAt(s, skipBack(s, l.start, func(c byte) bool { return c == ' ' })-1), byteAt(s, skip(near(s, l.end), l.end, func(c byte) bool { return c == ' ' }))
	bar := right
	if !in(bar, ",|\t") {
		if bar = left; !in(left, ",|\t") || !in(right, "\r\n") {
			return span{}
		}
	}
	if l.kind < token || left != bar && l.start > 0 && s[l.start-1] != '\n' {
		return span{}
	}
	start := skipBack(s, l.start, func(c byte) bool { return c != '\n' })
	s = s[:min(len(s), l.end+8*reach)]
	separator := ",|\t"[strings.IndexByte(",|\t", bar):][:1]
	place := strings.Count(s[start:l.start], separator)
	heading, rows, _ := strings.Cut(s[start:], "\n")
	for range maxRows {
		start = len(s) - len(rows)
		var row string
		if row, rows, _ = strings.Cut(rows, "\n"); strings.Count(row, separator) != strings.Count(heading, separator) {
			break
		}
		for range place {
			cut := strings.IndexByte(row, bar) + 1
			start, row = start+cut, row[cut:]
		}
		cell, _, _ := strings.Cut(row, separator)
		if v := strings.Trim(cell, " \r`\""); l.fits(v, paired) {
			start += strings.Index(cell, v)
			return span{start, start + len(v)}
		}
	}
	return span{}
}

// before finds the value in "use X as the password", "X is my key" and "f('X') // the secret".
func (l label) before(s string) span {
	const maxWords = 9
	if l.kind == verb || l.kind == doubtful && !endsClause(s, l.end) || !l.foreign && byteAt(s, l.start-1) != ' ' {
		return span{}
	}
	if !promising(s[skipBack(s, l.start, func(c byte) bool { return c != '\n' }):l.start]) {
		return span{}
	}
	i, joined, comment := l.start, false, false
	for range maxWords {
		end := skipBack(s, i, func(c byte) bool { return isBlank(c) || isQuote(c) || c >= utf8.RuneSelf })
		joined = joined || l.foreign && has(s[end:i], func(c byte) bool { return c >= utf8.RuneSelf })
		if i = skipBack(s, end, isBare); i == end || l.foreign && strings.Contains(s[end:l.start], "。") {
			break
		}
		if byteAt(s, i-1) == '\\' {
			i++ // the letter of an escape
		}
		text := s[i:end]
		if len(text) >= l.shortest(false) && promising(text) && (joined || comment && isQuote(s[end]) || oneOf(wordBefore(s, i), "use try enter type paste put make")) {
			t := loose
			if l.kind == account && byteAt(s, i-2) == '/' || l.kind != account && anyOf(strings.TrimLeft(s[end:l.start], "\"'` "), startsWithWord, "is as <- =") {
				t = paired
			}
			if p, _ := l.within(s, span{i, end}, t, false); !p.empty() {
				return p
			}
		}
		if strings.Contains(text, mark) || in(s[end-1], ".?!") {
			break
		}
		comment = comment || text == "//" || text == "#"
		joined = len(text) <= len("sebagai") && oneOf(text, "as is are for in into <- <-- = - that's als ist como es comme est come jako som olarak sebagai")
	}
	return span{}
}

func wordBefore(s string, i int) string {
	end := skipBack(s, max(i, 0), isBlank)
	return s[skipBack(s, end, isWord):end]
}
