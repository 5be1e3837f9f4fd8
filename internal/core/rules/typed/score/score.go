// Package score rates how much a sentence reads like a lasting instruction. It
// is a linear model over hashed words, word pairs and the classes in cues.txt;
// the program in ../train makes its weights.
package score

import (
	_ "embed"
	"iter"
	"math"
	"math/bits"
)

//go:generate go run ../train weights.bin

// weights is Header, then a table of signed bytes for each of Rate and IsFact.
// It is used where it lies, so there is nothing to parse.
//
//go:embed weights.bin
var weights string

// The layout of weights.bin.
const (
	Header    = "ctxkeel standing weights 1\n"
	TableSize = 1 << tableBits
	Scale     = 32 // stored units in one unit of log-odds
	tableBits = 16
)

const (
	shortestClause = 3
	explicitBonus  = 2.0
	clauseDoubt    = 1.0 // the best of several clauses is partly the luckiest
)

// A Scorer holds scratch space. Its zero value is ready for one goroutine's use.
type Scorer struct{ features []uint16 }

// Rate returns the log-odds that a sentence holds a lasting rule or fact. A rule
// is often tacked on to a request, so each clause is also rated alone.
func (s *Scorer) Rate(words []Word, question bool) float64 {
	best := s.RateWhole(words, question)
	for clause := range Clauses(words) {
		best = max(best, s.RateWhole(clause, question)-clauseDoubt)
	}
	return best
}

// Clauses yields the clauses of a sentence that has more than one.
func Clauses(words []Word) iter.Seq[[]Word] {
	return func(yield func([]Word) bool) {
		start := 0
		for i := 1; i <= len(words); i++ {
			if i < len(words) && (i-start < shortestClause || !startsClause(words[i])) {
				continue
			}
			if n := i - start; n >= shortestClause && n < len(words) && !yield(words[start:i]) {
				return
			}
			start = i
		}
	}
}

// RateWhole is Rate without the benefit of the doubt for single clauses.
func (s *Scorer) RateWhole(words []Word, question bool) float64 {
	if !question && isExplicit(words) {
		return s.sum(0, words, false) + explicitBonus
	}
	return s.sum(0, words, question)
}

// isExplicit finds "from now on", and orders that open with "never" or "always".
// The examples are rich in look-alikes, which leaves the weights too shy of these.
func isExplicit(words []Word) bool {
	for i := 2; i < len(words); i++ {
		if words[i-1].is("now") && words[i-2].is("from") && words[i].is("on") {
			return true
		}
	}
	for len(words) > 0 && (words[0].class == opener || words[0].class == conjunction || words[0].class == aside) {
		words = words[1:]
	}
	if len(words) < 2 || words[0].class != never && words[0].class != always {
		return false
	}
	switch words[1].class {
	case pastTense, article, endsEd, endsIng, endsS:
		return false
	}
	return !words[1].is("mind")
}

// IsFact tells a fact about the user's set-up from a rule, given that it is one or the other.
func (s *Scorer) IsFact(words []Word) bool { return s.sum(1, words, false) > 0 }

func startsClause(w Word) bool { return w.pause || w.class == conjunction || w.class == aside }

func (s *Scorer) sum(table int, words []Word, question bool) float64 {
	s.features = Features(s.features[:0], words, question)
	row := weights[len(Header)+table*TableSize:][:TableSize]
	total := 0
	for _, f := range s.features {
		total += int(int8(row[f]))
	}
	return float64(total) / Scale * Strength(len(s.features))
}

// Strength is the value of each of n features. It falls as they grow in number,
// or a long sentence would gather certainty from its length alone.
func Strength(n int) float64 { return 5 / math.Sqrt(float64(n)) }

// Kinds of feature.
const (
	bias = iota
	length
	asks
	word
	wordPair
	firstWord
	lastWord
	hasClass
	eachClass
	classPair
	classTriple
	opening
	openingPair
	openingWith
	closing
)

func feature(kind, a, b uint32) uint16 {
	x := (uint64(a)<<32 | uint64(b)) + uint64(kind+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	return uint16((x ^ x>>29) * 0x94d049bb133111eb >> (64 - tableBits))
}

// Features appends to dst the table positions whose weights add up to a rating.
// A word with no Hash counts by its class alone, which is how training hides it.
func Features(dst []uint16, words []Word, question bool) []uint16 {
	for len(words) > 2 && (words[0].class == opener || words[0].class == conjunction) {
		words = words[1:]
	}
	dst = append(dst, feature(bias, 0, 0), feature(length, uint32(bits.Len(uint(len(words)))), 0))
	if len(words) == 0 {
		return dst
	}
	first, last := words[0], words[len(words)-1]
	lead := uint32(first.class)
	dst = append(dst, feature(opening, lead, 0), feature(closing, uint32(last.class), 0))
	if first.Hash != 0 {
		dst = append(dst, feature(firstWord, first.Hash, 0))
	}
	if last.Hash != 0 {
		dst = append(dst, feature(lastWord, last.Hash, 0))
	}
	if len(words) > 1 {
		dst = append(dst, feature(openingPair, lead, uint32(words[1].class)))
	}
	if question {
		dst = append(dst, feature(asks, 0, 0), feature(asks, lead, 1))
	}
	var seen [256]bool
	var previous Word
	var history uint32 // the classes of the last two words
	for _, w := range words {
		class := uint32(w.class)
		if w.Hash != 0 {
			// Two weights let a word hold its own against the many features of its class.
			dst = append(dst, feature(word, w.Hash, 0), feature(word, w.Hash, 1))
			if previous.Hash != 0 {
				dst = append(dst, feature(wordPair, previous.Hash, w.Hash))
			}
		}
		if class != plain {
			dst = append(dst, feature(eachClass, class, 0))
		}
		if class != plain && !seen[class] {
			seen[class] = true
			dst = append(dst, feature(hasClass, class, 0), feature(openingWith, lead, class))
		}
		if class != plain || previous.class != plain {
			dst = append(dst, feature(classPair, uint32(previous.class), class), feature(classTriple, history, class))
		}
		previous, history = w, history&0xff<<8|class
	}
	return dst
}
