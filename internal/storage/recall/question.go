package recall

import (
	"fmt"
	"slices"
	"strings"
	"time"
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
	// typed is the word that it came from.
	typed string
}

// question is a search text, taken apart.
type question struct {
	words []clause
	// needed is the words that a full match has. The others say when, or what kind of thing is sought.
	needed wordSet
	// phrases are words that are better found together: a path, or the whole text.
	phrases []clause
	periods periods
	// sentence says that it is more than bare words, and seeksChoice that it asks what was decided.
	sentence, seeksChoice bool
}

func parseQuestion(text string, now time.Time) (question, error) {
	if len(text) > MaxQuery {
		return question{}, fmt.Errorf("the search text is over %d bytes", MaxQuery)
	}
	q := question{periods: findPeriods(text, now)}
	var filler []clause
	var everything []string
	for field := range strings.FieldsSeq(text) {
		var parts []string
		count := 0
		for w := range words(field) {
			parts = append(parts, w.parts...)
			clauses := w.clauses()
			for i := range clauses {
				clauses[i].typed = w.text
			}
			count += len(clauses)
			if isFiller(fold(w.text)) {
				filler = addClauses(filler, clauses...)
			} else {
				q.words = addClauses(q.words, clauses...)
			}
		}
		if count > 1 && !isFiller(fold(parts[0])) {
			q.phrases = addClauses(q.phrases, clause{match: phrase(parts...), needles: []string{fold(field)}})
		}
		everything = append(everything, parts...)
	}
	if len(q.words) == 0 {
		q.words, filler = filler, nil
	}
	q.sentence = len(filler) > 0
	q.sortWords()
	if len(q.words)+len(filler) > 1 && len(everything) <= maxClauses {
		q.phrases = addClauses(q.phrases, clause{match: phrase(everything...), needles: []string{fold(oneLine(text))}})
	}
	return q, nil
}

// sortWords tells the subject of the question from the words about it.
func (q *question) sortWords() {
	const (
		choosing = " agree agreed choose chose decide decided decision pick picked settle settled "
		talking  = " ask asked call called consider considered discuss discussed mention mentioned talk talked want wanted "
	)
	for i, word := range q.words {
		text := fold(word.typed)
		choice := q.sentence && strings.Contains(choosing, " "+text+" ")
		if !choice && !q.periods.name(text) && (!q.sentence || !strings.Contains(talking, " "+text+" ")) {
			q.needed |= 1 << i
		}
		q.seeksChoice = q.seeksChoice || choice
	}
	if q.needed == 0 {
		q.needed = 1<<len(q.words) - 1
	}
}

// statesChoice reports whether folded text has the words in which people settle something.
func statesChoice(folded string) bool {
	return slices.ContainsFunc([]string{
		"decid", "decision", "agreed", "chose", "settled on", "go with", "going with", "went with", "stick with",
		"let's", "let’s", "lets ", "we should", "we'll", "instead", "rather", "prefer",
	}, func(cue string) bool { return strings.Contains(folded, cue) })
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
		return []clause{{match: phrase(w.text) + "*", needles: []string{fold(w.text)}}}
	case w.dense:
		var pairs []clause
		for _, pair := range w.parts {
			pairs = append(pairs, clause{match: phrase(pair), needles: []string{pair}})
		}
		return pairs
	case len(w.parts) > 1:
		either := "(" + phrase(w.text) + " OR " + phrase(w.parts...) + ")"
		return []clause{{match: either, needles: []string{fold(w.text), fold(strings.Join(w.parts, "")), fold(strings.Join(w.parts, "_")), fold(w.parts[0])}}}
	}
	// The index matches by stem, so the passage may have another ending.
	text := fold(w.text)
	stem := text[:runeStart(text, max(min(len(text), 4), len(text)-3))]
	return []clause{{match: phrase(w.text), needles: []string{text, stem}}}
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
