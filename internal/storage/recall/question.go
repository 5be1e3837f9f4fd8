package recall

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// MaxQuery is the length of the longest search text, in bytes.
	MaxQuery = 4000
	// maxClauses bounds the work of one search. Later words are not looked for.
	maxClauses = 32
)

// clause is something to look for. Its FTS5 expression is built from terms alone,
// which hold no quote, so no search text is ever syntax.
type clause struct {
	match string
	// needles are what to find in a passage's folded text, best first.
	needles []string
}

// question is a search text, taken apart.
type question struct {
	words []clause
	// phrases are words that are better found together: a path, or the whole text.
	phrases []clause
}

func parseQuestion(text string) (question, error) {
	if len(text) > MaxQuery {
		return question{}, fmt.Errorf("the search text is over %d bytes", MaxQuery)
	}
	var q question
	var filler []clause
	var everything []string
	for field := range strings.FieldsSeq(text) {
		var parts []string
		count := 0
		for w := range words(field) {
			parts = append(parts, w.parts...)
			clauses := w.clauses()
			count += len(clauses)
			if isFiller(fold(w.text)) {
				filler = addClauses(filler, clauses...)
			} else {
				q.words = addClauses(q.words, clauses...)
			}
		}
		if count > 1 && !isFiller(fold(parts[0])) {
			q.phrases = addClauses(q.phrases, clause{phrase(parts...), []string{fold(field)}})
		}
		everything = append(everything, parts...)
	}
	if len(q.words) == 0 {
		q.words, filler = filler, nil
	}
	if len(q.words)+len(filler) > 1 && len(everything) <= maxClauses {
		q.phrases = addClauses(q.phrases, clause{phrase(everything...), []string{fold(oneLine(text))}})
	}
	return q, nil
}

func addClauses(list []clause, more ...clause) []clause {
	for _, c := range more {
		if len(list) < maxClauses && !slices.ContainsFunc(list, func(old clause) bool { return old.match == c.match }) {
			list = append(list, c)
		}
	}
	return list
}

func (w word) clauses() []clause {
	switch {
	case w.dense && utf8.RuneCountInString(w.text) == 1, isHash(w.text):
		return []clause{{phrase(w.text) + "*", []string{fold(w.text)}}}
	case w.dense:
		var pairs []clause
		for _, pair := range w.parts {
			pairs = append(pairs, clause{phrase(pair), []string{pair}})
		}
		return pairs
	case len(w.parts) > 1:
		either := "(" + phrase(w.text) + " OR " + phrase(w.parts...) + ")"
		return []clause{{either, []string{fold(w.text), fold(strings.Join(w.parts, "")), fold(strings.Join(w.parts, "_")), fold(w.parts[0])}}}
	}
	// The index matches by stem, so the passage may have another ending.
	text := fold(w.text)
	stem := text[:runeStart(text, max(min(len(text), 4), len(text)-3))]
	return []clause{{phrase(w.text), []string{text, stem}}}
}

func phrase(parts ...string) string {
	var terms []byte
	for _, part := range parts {
		terms = appendTerm(terms, part)
	}
	return `"` + string(terms) + `"`
}

// isHash reports whether text could be the start of a commit id.
func isHash(text string) bool {
	return len(text) >= 7 && strings.Trim(text, "0123456789abcdef") == "" && strings.ContainsAny(text, "0123456789") && strings.ContainsAny(text, "abcdef")
}

// isFiller reports the words of an English question that say nothing of its subject.
func isFiller(text string) bool {
	const filler = " a about again an and any are as at be been but by can could did didn do does doesn don earlier for from " +
		"had has have how i if in into is isn it its me my of on or our s said say should so t tell that the their them then there " +
		"these they this those to told us was we were what when where which who why will with would you your "
	return strings.Contains(filler, " "+text+" ")
}

// find gives the place of the clause's best needle in folded text, and how often it occurs.
func (c clause) find(folded string) (at, count int) {
	for _, needle := range c.needles {
		if at := strings.Index(folded, needle); at >= 0 {
			return at, strings.Count(folded[at:], needle)
		}
	}
	return 0, 0
}

const excerptSize = 320

// excerpt gives, as one line, the stretch of text that shows most of the question.
func (q question) excerpt(text string) string {
	if text = oneLine(text); len(text) <= excerptSize {
		return text
	}
	const lead = excerptSize / 4
	folded, clauses := fold(text), slices.Concat(q.phrases, q.words)
	start, best := 0, 0
	for _, anchor := range clauses {
		at, _ := anchor.find(folded)
		from := max(0, min(at-lead, len(text)-excerptSize))
		shown := 0
		for _, c := range clauses {
			if _, count := c.find(folded[from : from+excerptSize]); count > 0 {
				shown += len(c.needles[0])
			}
		}
		if shown > best {
			start, best = from, shown
		}
	}
	var before, after string
	if start > 0 {
		start, before = runeStart(text, start+1+strings.IndexByte(text[start:start+lead/4], ' ')), "…"
	}
	end := runeStart(text, min(len(text), start+excerptSize))
	if end < len(text) {
		after = "…"
	}
	return before + text[start:end] + after
}
