package gauge

import (
	"math"
	"sync"
)

// prices is what each feature of text costs in one tokenizer, in thousandths of a token.
type prices struct {
	// A letter costs more if it starts a word, more again if no space precedes that
	// word, and a hump is a capital that follows a small letter.
	letter, word, glued, capital, hump int
	// A number is a run of digits, and a cluster a run of symbols.
	digit, number, symbol, cluster int
	// An indent is a space that starts a line.
	line, space, indent int
	// A sign is an arrow, dash or box-drawing character, a wide character any other
	// of three bytes or more, and an accented one has two.
	sign, wide, accented int
	// floor is the least that a byte costs on average, so that padding never looks
	// free. Opaque is the cost of a byte that we cannot see.
	floor, opaque int
}

type tokenizer struct {
	prices
	classes [256]class
	// pairs is the cost of a byte, by the class of the one before and its own.
	pairs [classRoom][classRoom]uint16
	// escapes is what JSON adds to each byte.
	escapes [256]uint8
}

// The prices up to sign are a robust least-squares fit to what providers charged for
// real tool output. That held too little of other scripts, whose prices are rules of thumb.
func claudePrices() prices {
	return prices{
		letter: 60, word: 600, glued: 580, capital: 20, hump: 1340, digit: 430, number: 1000, symbol: 80, cluster: 670,
		line: 1050, space: 190, indent: 20, sign: 1010, wide: 1150, accented: 500, floor: 250, opaque: 290,
	}
}

// finerClaudePrices is for the tokenizer that came with version 4.7.
func finerClaudePrices() prices {
	return prices{
		letter: 190, word: 550, glued: 560, capital: 530, hump: 1380, digit: 270, number: 990, symbol: 500, cluster: 420,
		line: 980, space: 90, indent: 500, sign: 1190, wide: 1300, accented: 600, floor: 250, opaque: 370,
	}
}

func gptPrices() prices {
	return prices{
		word: 1010, capital: 150, hump: 690, digit: 280, number: 1270, symbol: 40, cluster: 540,
		line: 910, space: 120, indent: 90, sign: 80, wide: 800, accented: 300, floor: 226, opaque: 255,
	}
}

var (
	claudeTokenizer      = sync.OnceValue(func() *tokenizer { return newTokenizer(claudePrices()) })
	finerClaudeTokenizer = sync.OnceValue(func() *tokenizer { return newTokenizer(finerClaudePrices()) })
	gptTokenizer         = sync.OnceValue(func() *tokenizer { return newTokenizer(gptPrices()) })
)

// tokenizerFor gives a model's tokenizer. One that has not been measured gets the middle of the three.
func tokenizerFor(model string) *tokenizer {
	switch kind, v := identify(model); {
	case kind == claudeFamily && v >= 4.7:
		return finerClaudeTokenizer()
	case kind == gptFamily:
		return gptTokenizer()
	}
	return claudeTokenizer()
}

type class uint8

const (
	small class = iota
	capital
	digit
	space
	newline
	symbol
	sign
	wide
	accented
	// continuation is any byte of a character but its first.
	continuation

	// classRoom is a power of two, so that a mask can stand in for a bounds check.
	classRoom = 16
)

func classOf(c byte) class {
	switch {
	case 'a' <= c && c <= 'z':
		return small
	case 'A' <= c && c <= 'Z':
		return capital
	case '0' <= c && c <= '9':
		return digit
	case c == ' ' || c == '\t':
		return space
	case c == '\n':
		return newline
	case c < 0x80:
		return symbol
	case c < 0xC0:
		return continuation
	case c < 0xE0:
		return accented
	case c == 0xE2:
		return sign
	}
	return wide
}

func newTokenizer(p prices) *tokenizer {
	t := &tokenizer{prices: p}
	for c := range len(t.classes) {
		t.classes[c] = classOf(byte(c))
		switch {
		case c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t':
			t.escapes[c] = 1
		case c < ' ':
			t.escapes[c] = uint8(len(`\u0000`) - 1)
		}
	}
	for before := range continuation + 1 {
		for this := range continuation + 1 {
			t.pairs[before][this] = uint16(p.of(before, this))
		}
	}
	return t
}

func (p *prices) of(before, this class) int {
	when := func(condition bool, cost int) int {
		if condition {
			return cost
		}
		return 0
	}
	switch this {
	case small, capital:
		starts := before != small && before != capital
		return p.letter + when(starts, p.word) + when(starts && before != space, p.glued) +
			when(this == capital, p.capital+when(before == small, p.hump))
	case digit:
		return p.digit + when(before != digit, p.number)
	case symbol:
		return p.symbol + when(before != symbol, p.cluster)
	case space:
		return p.space + when(before == newline, p.indent)
	case newline:
		return p.line
	}
	return when(this == sign, p.sign) + when(this == wide, p.wide) + when(this == accented, p.accented)
}

// Long text is weighed from evenly spaced samples.
const (
	samples    = 48
	sampleSize = 32
)

func weighText[T string | []byte](t *tokenizer, text T) Load {
	if len(text) == 0 {
		return Load{}
	}
	var cost, escapes int
	seen := min(len(text), samples*sampleSize)
	if seen == len(text) {
		cost, escapes = scan(t, space, text)
	} else {
		for i := range samples {
			start := 1 + i*((len(text)-1-sampleSize)/(samples-1))
			c, e := scan(t, t.classes[text[start-1]], text[start:start+sampleSize])
			cost, escapes = cost+c, escapes+e
		}
	}
	cost = min(max(cost, seen*t.floor), seen*1000) // no token is shorter than a byte
	scale := float64(len(text)) / float64(seen)
	return Load{
		Weight: int(math.Ceil(float64(cost) * scale / 1000)),
		Bytes:  len(text) + int(float64(escapes)*scale),
	}
}

// scan prices text, and counts the bytes that JSON escapes add to it.
func scan[T string | []byte](t *tokenizer, before class, text T) (cost, escapes int) {
	for i := range len(text) {
		this := t.classes[text[i]]
		cost += int(t.pairs[before%classRoom][this%classRoom])
		escapes += int(t.escapes[text[i]])
		before = this
	}
	return cost, escapes
}
