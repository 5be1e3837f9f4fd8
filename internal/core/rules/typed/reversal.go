package typed

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed/score"
)

const (
	longestReversal = 25   // words
	mostReversals   = 2    // kept with one rule
	plainOverlap    = 0.7  // of its topics, with which a sentence that relents leaves no doubt
	leastOverlap    = 0.45 // of its topics, that a sentence which only shifts must share with the rule
)

// A reversal is a short sentence that may lift or change an earlier one.
type reversal struct {
	index  int
	topics []uint32
	roles  role
}

func (s *reading) findReversals() (found []reversal) {
	for i, c := range s.sentences {
		if c.roles&(relents|shifts|retracts) == 0 || c.filler || c.repeated || c.to-c.from > longestReversal || prose.IsQuestion(s.text(i)) {
			continue
		}
		words := s.wordsOf(i)
		if roles()[words[0].Hash]&filler != 0 { // the "ok" of "ok, next" concedes nothing
			words = words[1:]
		}
		if some, _ := rolesOf(words); some&(relents|shifts|retracts) != 0 {
			found = append(found, reversal{i, Topics(s.text(i)), some})
		}
	}
	return found
}

// reversalsOf returns the later sentences likeliest to reverse a rule: those most
// about its topic. It reports whether one plainly lifts it, as does a bare "scratch that" straight after it.
func (s *reading) reversalsOf(rule int, all []reversal) (indexes []int, lifted bool) {
	type match struct {
		index   int
		overlap float64
	}
	var matches []match
	subject := Topics(s.text(rule))
	for _, r := range slices.Backward(all) {
		if r.index <= rule {
			break
		}
		shared := 0
		for _, topic := range r.topics {
			if slices.Contains(subject, topic) {
				shared++
			}
		}
		overlap := float64(shared) / float64(max(1, len(r.topics)))
		switch {
		case r.roles&retracts != 0 && len(r.topics) <= 1 && s.sentences[r.index].prompt-s.sentences[rule].prompt <= 1:
			return nil, true
		case r.roles&relents != 0 && r.roles&negates == 0 && overlap >= plainOverlap && 2*shared >= len(subject):
			return []int{r.index}, true
		case shared > 0 && r.roles&relents != 0, overlap >= leastOverlap:
			matches = append(matches, match{r.index, overlap})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.overlap, a.overlap) })
	for _, m := range matches[:min(len(matches), mostReversals)] {
		indexes = append(indexes, m.index)
	}
	return indexes, false
}

// Topics hashes the words of a sentence that say what it is about.
func Topics(sentence string) (hashes []uint32) {
	var scratch [8]score.Word
	for field := range strings.FieldsSeq(sentence) {
		field = strings.Trim(field, ".,;:!()`\"*")
		if words := score.Words(scratch[:0], field); len(words) == 1 && roles()[words[0].Hash] != 0 {
			continue
		}
		for _, w := range score.Words(scratch[:0], stem(strings.ToLower(field))) {
			if roles()[w.Hash]&(common|relents) == 0 {
				hashes = append(hashes, w.Hash)
			}
		}
	}
	return hashes
}

// stem makes "commit", "commits" and "committing" one word.
func stem(word string) string {
	for _, ending := range []string{"s", "ing", "ed", "e"} {
		if len(word) > len(ending)+2 {
			word = strings.TrimSuffix(word, ending)
		}
	}
	if n := len(word); n > 3 && word[n-1] >= 'a' && word[n-1] <= 'z' && word[n-1] == word[n-2] {
		return word[:n-1]
	}
	return word
}
