package recall

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const (
	// MaxQuery is the length of the longest search text, in bytes.
	MaxQuery = 4000
	// maxClauses bounds the work of one search. Later words are not looked for.
	maxClauses = 32
	maxPhrases = 12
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

// phrase is words that are better found together.
type phrase struct {
	clause
	words wordSet
	// bonus is the share of its words' weight that finding it adds.
	bonus float64
}

// question is a search text, taken apart.
type question struct {
	words []clause
	// needed is the words that a full match has. The others are slight, or say when.
	needed, slight wordSet
	// phrases are each path or compound, each two words in a row, and the whole text.
	phrases []phrase
	// verbatim is the whole text, in place of its phrase, if it opens like a question. Looking that up
	// would read every "the" in the index, and seldom find it, so only the best matches are checked for it.
	verbatim string
	periods  periods
	// sentence says that it is more than bare words, and seeksChoice that it asks what was decided.
	sentence, seeksChoice bool
}

// The bonuses of a phrase that was typed as one, and of two words that merely came in a row.
const wholeBonus, pairBonus = 0.5, 0.25

func parseQuestion(text string, now time.Time) (question, error) {
	if len(text) > MaxQuery {
		return question{}, fmt.Errorf("the search text is over %d bytes", MaxQuery)
	}
	q := question{periods: findPeriods(text, now)}
	onlyFiller := true
	for w := range words(text) {
		q.sentence, onlyFiller = q.sentence || isFiller(prose.LowerASCII(w.text)), onlyFiller && isFiller(prose.LowerASCII(w.text))
	}
	var everything, before []string
	var beforeWords wordSet
	for field := range strings.FieldsSeq(text) {
		var parts []string
		var its wordSet
		for w := range words(field) {
			if parts = append(parts, w.parts...); onlyFiller || !isFiller(prose.LowerASCII(w.text)) {
				its |= q.add(w)
			}
		}
		if bits.OnesCount32(uint32(its)) > 1 {
			q.addPhrase(parts, field, its, wholeBonus)
		}
		if its &= q.needed; its != 0 && beforeWords != 0 {
			pair := slices.Concat(before, parts)
			q.addPhrase(pair, strings.Join(pair, " "), its|beforeWords, pairBonus)
		}
		everything, before, beforeWords = append(everything, parts...), parts, its
	}
	if q.needed == 0 {
		q.needed, q.slight = 1<<len(q.words)-1, 0
	}
	if len(q.words) > 1 && !onlyFiller && isFiller(prose.LowerASCII(everything[0])) {
		q.verbatim = prose.LowerASCII(oneLine(text))
	} else if len(everything) <= maxClauses && (len(q.words) > 1 || q.sentence) {
		q.addPhrase(everything, oneLine(text), q.needed, wholeBonus)
	}
	return q, nil
}

// add takes in a word, and gives the bits of its clauses.
func (q *question) add(w word) (added wordSet) {
	for _, c := range w.clauses() {
		i := slices.IndexFunc(q.words, func(old clause) bool { return old.match == c.match })
		if c.typed = w.text; i < 0 {
			i, q.words = len(q.words), append(q.words, c)[:min(len(q.words)+1, maxClauses)]
		}
		added |= 1 << i
	}
	switch text := prose.LowerASCII(w.text); {
	case q.sentence && isChoosing(text):
		q.slight, q.seeksChoice = q.slight|added, true
	case q.sentence && isSlight(text):
		q.slight |= added
	case !q.periods.name(text):
		q.needed |= added
	}
	return added
}

func (q *question) addPhrase(parts []string, text string, its wordSet, bonus float64) {
	p := phrase{clause{match: quoted(parts...), needles: []string{prose.LowerASCII(text)}}, its, bonus}
	if i := slices.IndexFunc(q.phrases, func(old phrase) bool { return old.match == p.match }); i >= 0 {
		q.phrases[i].bonus = max(q.phrases[i].bonus, bonus)
	} else if len(q.phrases) < maxPhrases {
		q.phrases = append(q.phrases, p)
	}
}

func (w word) clauses() []clause {
	switch {
	case w.dense && utf8.RuneCountInString(w.text) == 1, isHash(w.text):
		return []clause{{match: quoted(w.text) + "*", needles: []string{prose.LowerASCII(w.text)}}}
	case w.dense:
		var pairs []clause
		for _, pair := range w.parts {
			pairs = append(pairs, clause{match: quoted(pair), needles: []string{pair}})
		}
		return pairs
	case len(w.parts) > 1:
		either := "(" + quoted(w.text) + " OR " + quoted(w.parts...) + ")"
		return []clause{{match: either, needles: []string{prose.LowerASCII(w.text), prose.LowerASCII(strings.Join(w.parts, "")), prose.LowerASCII(strings.Join(w.parts, "_")), prose.LowerASCII(w.parts[0])}}}
	}
	// The index matches by stem, so the passage may have another ending.
	text := prose.LowerASCII(w.text)
	stem := text[:prose.RuneStart(text, max(min(len(text), 4), len(text)-3))]
	return []clause{{match: quoted(w.text), needles: []string{text, stem}}}
}

func quoted(parts ...string) string {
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

// needle gives the best of the clause's needles that folded text has, or "".
func (c clause) needle(folded string) string {
	for _, needle := range c.needles {
		if strings.Contains(folded, needle) {
			return needle
		}
	}
	return ""
}
