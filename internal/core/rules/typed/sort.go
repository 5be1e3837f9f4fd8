package typed

import "slices"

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
		words, quote := s.wordsOf(i), withoutBullet(s.text(i))
		if !s.isStatement(i) {
			continue
		}
		least := confident
		if c.lead != none && s.governs(c.lead) {
			if s.sentences[c.lead].roles&negates != 0 && s.sentences[c.lead].to-s.sentences[c.lead].from <= 2 {
				least = ruleLike // "Never:" leaves little doubt
			}
			words = slices.Concat(s.wordsOf(c.lead), words)
			quote = withoutBullet(s.text(c.lead)) + " " + quote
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
	english := c.roles&common != 0 || c.size == len(text)
	describes := english && c.roles&(binds|negates) == 0 && (c.lead == none || !s.governs(c.lead))
	return !c.filler && !c.repeated && !c.amidPaste && !describes && c.to-c.from <= longestStatement && !introduces(text) && !isQuestion(text)
}

// governs reports whether a lead-in changes what its items mean.
func (s *reading) governs(lead int) bool {
	c := &s.sentences[lead]
	return c.roles&negates != 0 || c.rating > ruleLike && (c.to-c.from <= longestLead || c.rating > confident)
}

// isPassing reports whether a sentence is tied to the moment, or is only a thought.
func isPassing(sentence string) bool {
	return containsAny(phrase(sentence), " for now ", " right now ", " this time ", " this once ", " this one ", " the moment ",
		" today ", " tonight ", " tomorrow ", " yet ", " temporarily ", " maybe ", " perhaps ", " i think ", " i guess ", " not sure ")
}
