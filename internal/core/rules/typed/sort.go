package typed

import (
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// The kinds of Statement.
const (
	Rule   = "rule"
	Config = "config"
)

// A Statement is a lasting rule, or a fact about the user's set-up.
type Statement struct {
	Kind string // Rule or Config
	Text string // verbatim, less any bullet; a list item follows its lead-in where it needs it
}

const longestStatement = 25 // words

// Sort gives the sentences of one prompt that are, with high confidence, lasting
// rules or facts. It is for records where a false entry costs more than a missed one.
func Sort(text string) []Statement {
	s := read([]Prompt{{Text: text}}, false)
	var found []Statement
	for i, c := range s.sentences {
		words, quote := s.wordsOf(i), prose.WithoutBullet(s.text(i))
		if !s.isStatement(i) {
			continue
		}
		least := confident
		if c.Lead != none && s.governs(c.Lead) {
			if s.sentences[c.Lead].roles&negates != 0 && s.sentences[c.Lead].to-s.sentences[c.Lead].from <= 2 {
				least = ruleLike // "Never:" leaves little doubt
			}
			words = slices.Concat(s.wordsOf(c.Lead), words)
			quote = prose.WithoutBullet(s.text(c.Lead)) + " " + quote
		} else if len(words) < 2 || c.rating < confident {
			continue
		}
		if s.scorer.RateWhole(words, false) < least || isPassing(quote) {
			continue
		}
		kind := Rule
		if s.scorer.IsFact(words) {
			kind = Config
		}
		found = append(found, Statement{kind, quote})
	}
	return found
}

// isStatement rules out what the scorer alone might pass: a heading, a question,
// pasted output, and English that describes something and asks for nothing.
func (s *reading) isStatement(i int) bool {
	c, text := &s.sentences[i], s.text(i)
	english := c.roles&common != 0 || prose.Length(text) == len(text)
	describes := english && c.roles&(binds|negates) == 0 && (c.Lead == none || !s.governs(c.Lead))
	return !c.filler && !c.repeated && !c.AmidPaste && !describes && c.to-c.from <= longestStatement && !prose.Introduces(text) && !prose.IsQuestion(text)
}

// governs reports whether a lead-in changes what its items mean.
func (s *reading) governs(lead int) bool {
	c := &s.sentences[lead]
	return c.roles&negates != 0 || c.rating > ruleLike && (c.to-c.from <= longestLead || c.rating > confident)
}

// isPassing reports whether a sentence is tied to the moment, or is only a thought.
func isPassing(sentence string) bool {
	return prose.ContainsAny(phrase(sentence), " for now ", " right now ", " this time ", " this once ", " this one ", " the moment ",
		" today ", " tonight ", " tomorrow ", " yet ", " temporarily ", " maybe ", " perhaps ", " i think ", " i guess ", " not sure ")
}
