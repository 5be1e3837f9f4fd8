package standing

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

// certain is the rating from which a sentence may be recorded for good.
const certain = 3.0

// Sort gives the sentences of one prompt that are, with high confidence, lasting
// rules or facts. It is for records where a false entry costs more than a missed one.
func Sort(text string) []Statement {
	s := read([]Prompt{{Text: text}})
	var found []Statement
	for i, c := range s.sentences {
		words, quote := s.wordsOf(i), withoutBullet(s.text(i))
		if c.filler || c.repeated || introduces(quote) || isQuestion(quote) {
			continue
		}
		if c.lead != none && (s.sentences[c.lead].roles&negates != 0 || s.scorer.RateWhole(words, false) < certain) {
			words = append(append(words[:0:0], s.wordsOf(c.lead)...), words...)
			quote = withoutBullet(s.text(c.lead)) + " " + quote
		}
		if len(words) < 2 || s.scorer.RateWhole(words, false) < certain || isPassing(quote) {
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

// isPassing reports whether a sentence is tied to the moment, or is only a thought.
func isPassing(sentence string) bool {
	return containsAny(phrase(sentence), " for now ", " right now ", " this time ", " this once ", " this one ", " the moment ",
		" today ", " tonight ", " tomorrow ", " yet ", " temporarily ", " maybe ", " perhaps ", " i think ", " i guess ", " not sure ")
}
