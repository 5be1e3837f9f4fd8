package prose

import (
	"iter"
	"strings"
	"unicode"
)

const (
	longestSentence = 360 // bytes; a longer one is cut at a pause, so that part of it can be kept
	wrapWidth       = 60  // a line this long that stops in mid-sentence was wrapped by an editor
	none            = -1
)

// A Span is a sentence's place in its text.
type Span struct {
	Start, End int
	Lead       int  // index of the sentence that introduces its list, or -1
	AmidPaste  bool // there are pasted lines both above and below it
}

type line struct {
	start, end int
	pasted     bool
	unmarked   bool // pasted with no fence or quotation mark to show where the paste ends
	afterBlank bool
}

// A Splitter finds sentences. It holds scratch space; its zero value is ready.
type Splitter struct {
	lines []line
	spans []Span
}

// Split returns the sentences that a person wrote in text, valid until the next
// call. Of a text longer than limit it reads the start and the end, which is
// where people write around what they paste.
func (s *Splitter) Split(text string, limit int) []Span {
	s.findLines(text, limit)
	s.spans = s.spans[:0]
	lead, bulleted := none, false
	firstPaste, lastPaste := len(s.lines), none
	for i, l := range s.lines {
		if l.unmarked {
			firstPaste, lastPaste = min(firstPaste, i), i
		}
	}
	for i := 0; i < len(s.lines); i++ {
		l := s.lines[i]
		if s.pasted(i) {
			continue
		}
		for i+1 < len(s.lines) && wraps(text, s.lines[i], s.lines[i+1]) {
			i++
			l.end = s.lines[i].end
		}
		content := text[l.start:l.end]
		item := WithoutBullet(content) != content
		if !item && (l.afterBlank || bulleted || content[0] == '#') {
			lead = none
		}
		bulleted = item
		s.addSentences(text, Span{l.start, l.end, lead, firstPaste < i && i < lastPaste})
		if Introduces(content) && (!item || lead == none) {
			lead, bulleted = len(s.spans)-1, false
		}
	}
	return s.spans
}

func (s *Splitter) findLines(text string, limit int) {
	s.lines = s.lines[:0]
	if len(text) <= limit {
		s.addLines(text, 0, len(text), false)
		return
	}
	// Cut between lines where there are any, so that no half of a log line passes for prose.
	head, tail := limit*2/3, len(text)-limit/3
	if i := strings.LastIndexByte(text[:head], '\n'); i > head/2 {
		head = i
	}
	if i := strings.IndexByte(text[tail:], '\n'); i >= 0 && i < limit/6 {
		tail += i
	}
	head, tail = RuneStart(text, head), RuneStart(text, tail)
	s.addLines(text, 0, head, false)
	s.addLines(text, tail, len(text), strings.Count(text[:tail], "```")%2 == 1)
}

func (s *Splitter) addLines(text string, at, end int, fenced bool) {
	blank, diff := true, false
	for raw := range strings.Lines(text[at:end]) {
		rest := strings.TrimLeftFunc(raw, isSpace)
		content := strings.TrimRightFunc(rest, isSpace)
		start := at + len(raw) - len(rest)
		at += len(raw)
		if content == "" {
			blank = true
			continue
		}
		diff = strings.HasPrefix(raw, "@@ ") || diff && strings.IndexByte(" +-", raw[0]) >= 0 && (!blank || !strings.HasPrefix(raw, "- "))
		marked := fenced || diff || content[0] == '>'
		switch opens := strings.Index(content, "```"); {
		case strings.HasPrefix(content, "~~~") || opens == 0 && strings.Count(content, "```") == 1:
			fenced, marked = !fenced, true
		case opens > 0 && strings.Count(content, "```") == 1 && (fenced || !strings.Contains(content[opens:], " ")):
			content, fenced = strings.TrimRightFunc(content[:opens], isSpace), !fenced
		}
		alone := len(text) <= lookAhead && content == strings.TrimFunc(text, isSpace)
		unmarked := !marked && isPasted(content, alone)
		s.lines = append(s.lines, line{start, start + len(content), marked || unmarked, unmarked, blank})
		blank = false
	}
}

// pasted also covers a line with pasted ones hard against both sides: output can
// read like an order, and must not become one.
func (s *Splitter) pasted(i int) bool {
	l := s.lines
	return l[i].pasted || i > 0 && i+1 < len(l) && l[i-1].unmarked && l[i+1].unmarked && !l[i].afterBlank && !l[i+1].afterBlank
}

func wraps(text string, l, next line) bool {
	last, first := text[l.end-1], text[next.start]
	return !next.pasted && !next.afterBlank && l.end-l.start >= wrapWidth && l.end-l.start <= 2*wrapWidth &&
		(isLetter(last) || last == ',') && 'a' <= first && first <= 'z'
}

// Introduces reports whether a line leads into what follows, as a heading or with a colon.
func Introduces(line string) bool {
	line = strings.TrimRight(line, "*_")
	return strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：") || HasAnyPrefix(line, "# ", "## ", "### ")
}

func (s *Splitter) addSentences(text string, l Span) {
	for rest := text[l.Start:l.End]; rest != ""; {
		n := SentenceLength(rest)
		start := l.End - len(rest)
		s.spans = append(s.spans, Span{start, start + len(strings.TrimRightFunc(rest[:n], isSpace)), l.Lead, l.AmidPaste})
		rest = strings.TrimLeftFunc(rest[n:], isSpace)
	}
}

// SentenceLength gives the bytes in the first sentence of a line that starts with no space.
func SentenceLength(text string) int { return sentenceLength(text, longestSentence) }

// Sentences yields the sentences of a line, however long, without the space around them.
func Sentences(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := strings.TrimFunc(line, isSpace); rest != ""; {
			n := sentenceLength(rest, len(rest))
			if !yield(strings.TrimRightFunc(rest[:n], isSpace)) {
				return
			}
			rest = strings.TrimLeftFunc(rest[n:], isSpace)
		}
	}
}

func sentenceLength(text string, longest int) int {
	quoted := false
	pause, space := 0, 0
	for i := 0; i < len(text); i++ {
		if i >= longest {
			switch {
			case pause > longest/4:
				return pause
			case space > 0:
				return space
			}
			return RuneStart(text, i)
		}
		switch c := text[i]; c {
		case ' ':
			space = i
			if text[i-1] == ',' || text[i-1] == ';' {
				pause = i
			}
		case '`':
			quoted = !quoted
		case '.', '!', '?':
			end := len(text) - len(strings.TrimLeft(text[i+1:], `"')*_”’`))
			if !quoted && end < len(text) && text[end] <= ' ' && (c != '.' || endsSentence(text[:i])) {
				return end
			}
		case 0xe0, 0xe3, 0xef:
			if HasAnyPrefix(text[i:], "。", "！", "？", "।") {
				return i + len("。")
			}
		}
	}
	return len(text)
}

// endsSentence reports whether a full stop after text is more than an abbreviation's or a list number's.
func endsSentence(text string) bool {
	switch text[strings.LastIndexAny(text, " (")+1:] {
	case "", "e.g", "E.g", "i.e", "eg", "ie", "vs", "cf", "incl", "approx", "Mr", "Mrs", "Ms", "Dr", "z.B":
		return false
	}
	return strings.TrimLeft(text, "*# 0123456789") != ""
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// IsQuestion reports whether a sentence ends in a question mark.
func IsQuestion(sentence string) bool {
	sentence = strings.TrimRight(sentence, "*_)")
	return strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "？")
}
