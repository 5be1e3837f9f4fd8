package typed

import (
	"math"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed/score"
)

// Ratings and what is added to them are log-odds.
const (
	documentDoubt   = 1.2 // for each factor of e by which a prompt exceeds typedSentences
	pasteDoubt      = 2.0
	correctionBonus = 1.5
	repeatBonus     = 1.0
	neighbourBonus  = 0.7  // rules come in runs
	foreignRating   = -1.0 // the least for a language that the scorer may not know
	listDoubt       = 0.5  // an item is a little less sure than the lead-in that vouches for it
)

const (
	readAllowance  = 1 << 20 // bytes read in one call before the longest prompts are abridged
	leastRead      = 600     // bytes read of any prompt
	typedSentences = 3       // as many as a typed prompt usually has
	routine        = 3       // repeats from which a sentence is a habit, such as "commit and push"
	longestFiller  = 6       // words
	longestLead    = 5       // words; a longer lead-in says something of its own
)

// A sentence is a candidate for the anchor.
type sentence struct {
	prose.Span
	prompt   int
	from, to int // its words, in reading.words
	rating   float64
	roles    role
	copies   int // earlier sentences that say the same
	filler   bool
	repeated bool // a later sentence says the same
	foreign  bool // in a language that the scorer may not know
}

// A reading is every sentence that the user typed, rated and in order.
type reading struct {
	prompts   []Prompt
	sentences []sentence
	words     []score.Word
	scorer    score.Scorer
}

// read rates the prompts; whole says that the first of them opens the session.
func read(prompts []Prompt, whole bool) *reading {
	limit, total := readLimit(prompts)
	s := &reading{prompts: prompts, sentences: make([]sentence, 0, len(prompts)+total/64), words: make([]score.Word, 0, total/5)}
	var splitter prose.Splitter
	for i, p := range prompts {
		first := len(s.sentences)
		for _, sp := range splitter.Split(p.Text, limit) {
			s.add(i, first, sp)
		}
		weighContext(s.sentences[first:], p, whole && i == 0)
	}
	s.markRepeats()
	return s
}

// readLimit returns how much of each prompt to read, and the bytes that makes.
func readLimit(prompts []Prompt) (limit, total int) {
	for limit = readAllowance; ; limit = limit * 3 / 4 {
		total = 0
		for _, p := range prompts {
			total += min(len(p.Text), limit)
		}
		if total <= readAllowance || limit*3/4 < leastRead {
			return limit, total
		}
	}
}

// add rates one sentence of a prompt whose sentences start at index first.
func (s *reading) add(prompt, first int, sp prose.Span) {
	whole := s.prompts[prompt].Text
	text := whole[sp.Start:sp.End]
	c := sentence{Span: sp, prompt: prompt, from: len(s.words)}
	s.words = score.Words(s.words, prose.WithoutBullet(text))
	c.to = len(s.words)
	words := s.words[c.from:]
	some, all := rolesOf(words)
	c.roles, c.filler = some, all&filler != 0 && len(words) <= longestFiller
	c.rating = s.scorer.Rate(words, prose.IsQuestion(text))
	c.foreign = some&common == 0 && (len(words) > 3 || text[0] >= utf8.RuneSelf)
	if c.foreign && !prose.IsQuestion(text) {
		c.rating = max(c.rating, foreignRating)
	}
	if c.AmidPaste {
		c.rating -= pasteDoubt
	}
	if c.Lead != none {
		c.Lead += first
		s.follow(&c)
	}
	s.sentences = append(s.sentences, c)
}

// follow lets a list item share in a lead-in such as "Never:", and frees it from
// one that it does not need.
func (s *reading) follow(item *sentence) {
	lead := &s.sentences[item.Lead]
	bare := lead.to-lead.from <= longestLead
	switch {
	case lead.rating > ruleLike && (bare || lead.rating > confident):
		item.rating = max(item.rating, lead.rating-listDoubt)
	case lead.roles&negates == 0 && (!bare || s.text(item.Lead)[0] == '#'):
		item.Lead = none
	}
}

// weighContext adjusts the ratings of one prompt's sentences by what surrounds
// them. A long prompt is most often a document or another agent's report, unless
// it opens the session.
func weighContext(sentences []sentence, p Prompt, opens bool) {
	shift := -documentDoubt * math.Log(max(1, float64(len(sentences))/typedSentences))
	if opens {
		shift /= 4
	}
	if p.Corrects {
		shift += correctionBonus
	}
	before := false
	for i := range sentences {
		c := &sentences[i]
		near := before || i+1 < len(sentences) && sentences[i+1].rating > confident
		before = c.rating > confident
		c.rating += shift
		if near {
			c.rating += neighbourBonus
		}
	}
}

// markRepeats leaves the latest copy of each sentence standing. Saying a request
// twice does not make it a rule, so only a rule-like one gains by it.
func (s *reading) markRepeats() {
	latest := make(map[uint64]int, len(s.sentences))
	for i := range s.sentences {
		c := &s.sentences[i]
		key := s.key(i)
		if j, ok := latest[key]; ok {
			earlier := &s.sentences[j]
			earlier.repeated, c.copies = true, earlier.copies+1
			c.rating = max(c.rating, earlier.rating)
		}
		latest[key] = i
	}
	for i := range s.sentences {
		if c := &s.sentences[i]; c.rating > ruleLike && c.copies > 0 && c.copies < routine {
			c.rating += repeatBonus
		}
	}
}

// key is equal for sentences with the same words under the same lead-in.
func (s *reading) key(i int) uint64 {
	key := uint64(1)
	if lead := s.sentences[i].Lead; lead != none {
		key = s.key(lead)
	}
	for _, w := range s.wordsOf(i) {
		key = (key ^ uint64(w.Hash)) * 1099511628211
	}
	return key
}

func (s *reading) wordsOf(i int) []score.Word { return s.words[s.sentences[i].from:s.sentences[i].to] }

func (s *reading) text(i int) string {
	c := &s.sentences[i]
	return s.prompts[c.prompt].Text[c.Start:c.End]
}

// isBareLead reports whether a sentence does no more than introduce a list.
func (s *reading) isBareLead(i int) bool {
	return i+1 < len(s.sentences) && s.sentences[i+1].Lead == i && len(s.wordsOf(i)) <= longestLead
}
