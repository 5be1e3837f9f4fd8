package session

import "math"

// Load is an amount of context that no provider has counted yet.
type Load struct {
	// Weight is the text's size in tokens of the reference tokenizer.
	Weight int `json:"w,omitzero"`
	// Bytes is the text's size in a request, escapes and framing included.
	Bytes int `json:"b,omitzero"`
	// Fixed is tokens that do not depend on the tokenizer: framing and images.
	Fixed int `json:"f,omitzero"`
}

// Plus returns the sum of two loads.
func (l Load) Plus(m Load) Load {
	return Load{Weight: l.Weight + m.Weight, Bytes: l.Bytes + m.Bytes, Fixed: l.Fixed + m.Fixed}
}

func (l Load) minus(m Load) Load {
	return Load{Weight: l.Weight - m.Weight, Bytes: l.Bytes - m.Bytes, Fixed: l.Fixed - m.Fixed}
}

// What a message costs beyond its text.
const (
	framingTokens = 20
	framingBytes  = 90
	// opaqueBytesPerToken prices text that we know only by its size.
	opaqueBytesPerToken = 3.5
)

// Weigh measures what ev adds to the context of the given model.
func Weigh(ev *Event, model string) Load {
	load := weighText(ev.Text).Plus(weighText(ev.Output))
	if ev.Kind == Call {
		load = load.Plus(weighText(ev.Tool.Input))
	}
	load.Weight += int(float64(ev.Bytes) / opaqueBytesPerToken)
	load.Bytes += ev.Bytes + framingBytes
	load.Fixed = framingTokens
	for _, image := range ev.Images {
		load.Fixed += imageTokens(model, image)
	}
	return load
}

// Long text is weighed from evenly spaced samples.
const (
	samples    = 16
	sampleSize = 128
)

// The cost of each feature of text, in thousandths of a token, by least squares
// on real tool output.
const (
	costLetter    = 110
	costWord      = 620
	costCapital   = 300
	costDigit     = 700
	costSymbol    = 600
	costLine      = 1500
	costSpace     = 50
	costMultibyte = 400
	// costFloor keeps padding and repeated characters from looking free.
	costFloor = 250
)

func weighText[T string | []byte](text T) Load {
	var cost, escapes int
	seen := len(text)
	if len(text) <= samples*sampleSize {
		cost, escapes = scan(text)
	} else {
		seen = samples * sampleSize
		for i := range samples {
			start := i * (len(text) - sampleSize) / (samples - 1)
			c, e := scan(text[start : start+sampleSize])
			cost, escapes = cost+c, escapes+e
		}
	}
	if seen == 0 {
		return Load{}
	}
	scale := float64(len(text)) / float64(seen)
	return Load{
		Weight: int(math.Ceil(float64(max(cost, seen*costFloor)) * scale / 1000)),
		Bytes:  len(text) + int(float64(escapes)*scale),
	}
}

// scan prices text, and counts the bytes that JSON escapes add to it.
func scan[T string | []byte](text T) (cost, escapes int) {
	inWord := true
	for i := range len(text) {
		c := text[i]
		letter := (c|0x20)-'a' < 26
		switch {
		case letter:
			cost += costLetter
			if !inWord {
				cost += costWord
			}
			if c < 'a' {
				cost += costCapital
			}
		case c == ' ':
			cost += costSpace
		case c-'0' < 10:
			cost += costDigit
		case c == '\n':
			cost += costLine
			escapes++
		case c >= 0x80:
			cost += costMultibyte
		default:
			cost += costSymbol
			if c == '"' || c == '\\' || c < ' ' {
				escapes++
			}
		}
		inWord = letter
	}
	return cost, escapes
}

// Scale learns how a session's tokenizer compares with the reference one.
type Scale struct {
	// Tokens is what the provider charged for text of this Weight.
	Tokens float64 `json:"tokens,omitzero"`
	Weight float64 `json:"weight,omitzero"`
}

const (
	// priorWeight is how much evidence the model family's usual scale counts for.
	priorWeight = 4000
	// A smaller step is mostly framing, and says little about the tokenizer.
	minLesson = 400
	// A step that is further off than this holds something that we cannot see.
	maxSurprise = 1.8
)

func (s Scale) factor(model string) float64 {
	return (s.Tokens + familyScale(model)*priorWeight) / (s.Weight + priorWeight)
}

func (s Scale) tokens(load Load, model string) int {
	return load.Fixed + int(math.Round(float64(load.Weight)*s.factor(model)))
}

// learn takes in that load turned out to cost so many tokens.
func (s *Scale) learn(load Load, tokens int, model string) {
	if load.Weight < minLesson || load.Fixed > load.Weight/2 {
		return
	}
	charged := float64(tokens - load.Fixed)
	if surprise := charged / float64(load.Weight) / s.factor(model); surprise < maxSurprise && surprise > 1/maxSurprise {
		s.Tokens += charged
		s.Weight += float64(load.Weight)
	}
}
