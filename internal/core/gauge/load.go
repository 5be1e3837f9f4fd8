package gauge

import (
	"math"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// Load is an amount of context that no provider has counted yet.
type Load struct {
	// Weight is the text's size in tokens, before any correction by [Scale].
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
	framingTokens = 25
	framingBytes  = 90
)

// Weigh measures what ev adds to the context of the given model.
func Weigh(ev *event.Event, model string) Load {
	t := tokenizerFor(model)
	load := weighText(t, ev.Text).Plus(weighText(t, ev.Output))
	if ev.Kind == event.Call {
		load = load.Plus(weighText(t, ev.Tool.Input))
	}
	load.Weight += ev.Bytes * t.opaque / 1000
	load.Bytes += ev.Bytes + framingBytes
	load.Fixed = framingTokens
	for _, image := range ev.Images {
		load.Fixed += imageTokens(model, image)
	}
	return load
}

// Scale learns how far a session's real charges lie from the weights.
type Scale struct {
	// Tokens is what the provider charged for text of this Weight.
	Tokens float64 `json:"tokens,omitzero"`
	Weight float64 `json:"weight,omitzero"`
}

const (
	// priorWeight is how much evidence the fitted prices count for. More would suit
	// the models that they were fitted on, and less would suit the others.
	priorWeight = 10_000
	// In a smaller step, the notes that a host adds unrecorded outweigh the tokenizer.
	minLesson = 1000
	// A step that is further off than this holds something that we cannot see.
	maxSurprise = 1.8
)

func (s Scale) factor() float64 { return (s.Tokens + priorWeight) / (s.Weight + priorWeight) }

func (s Scale) tokens(load Load) int {
	return load.Fixed + int(math.Round(float64(load.Weight)*s.factor()))
}

// learn takes in that load turned out to cost so many tokens.
func (s *Scale) learn(load Load, tokens int) {
	if load.Weight < minLesson || load.Fixed > load.Weight/2 {
		return
	}
	charged := float64(tokens - load.Fixed)
	if surprise := charged / float64(load.Weight) / s.factor(); surprise < maxSurprise && surprise > 1/maxSurprise {
		s.Tokens += charged
		s.Weight += float64(load.Weight)
	}
}
