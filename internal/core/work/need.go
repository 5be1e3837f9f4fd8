package work

import (
	"math"
	"math/bits"
)

// sure is the need of what is restored whenever there is room: live errors, and requests not yet answered.
const sure = 0.9

// A scale turns evidence into log-odds.
type scale struct {
	base, age, place, rating, echo, recurs, length float64
	cues                                           [cueCount]float64
}

// The scales for a person's words, for the reply that ends a turn, and for what the agent says on the way.
// They are logistic regressions on labelled moments, rounded; docs/dev/evaluation.md has the method.
var (
	personScale = scale{
		base: -0.9, age: -0.2, place: -0.3, rating: 0.3,
		cues: [cueCount]float64{
			current: 1.1, aside: 0.8, answers: 0.2, agreed: 0.5, talked: -0.4, overturned: -0.6, withPaste: -0.9, amidPaste: -0.9,
			picks: 0.5, decides: 1, asks: -0.8, slight: -1.1, foreign: -0.8, identifies: -0.2, assents: 0.3, objects: 0.3,
			proposes: 0.2, errand: -1, alters: 0.8, constrains: 1.8, wishes: 0.5, defers: -0.2, supposes: 0.3, revises: -0.3,
			undoes: 0.5, qualifies: 0.6, quoted: -8, restated: -0.3, repeats: -0.9, summarised: -0.3,
		},
	}
	closingScale = scale{
		base: -0.3, age: -0.9, place: -1, echo: 0.6, recurs: -0.5,
		cues: [cueCount]float64{
			current: 0.2, latest: 0.2, opensSession: -0.3, talked: -0.3, overturned: -0.7, decides: 0.8, asks: 0.3, slight: -0.4,
			leadsOn: -0.2, stressed: 0.4, nearEnd: 1.4, identifies: 0.4, concedes: 0.7, alters: -0.2, intends: -0.7, reports: 0.7,
			follows: 0.7, leaves: 0.7, supposes: -0.3, promises: 1.5, revises: 0.2, qualifies: 0.2, repeats: -0.4, summarised: -2,
		},
	}
	passingScale = scale{
		base: -1.2, age: -0.7, place: -0.8, echo: 1.5, recurs: -0.3, length: 0.4,
		cues: [cueCount]float64{
			current: -0.2, latest: 1, opensSession: -0.4, corrects: 0.3, agreed: 0.4, edited: -0.3, overturned: -0.4, ended: -1,
			opensTurn: 0.5, approved: 1.2, decides: 1, slight: -0.5, leadsOn: -0.2, stressed: 0.3, nearEnd: 0.9, identifies: 0.8,
			proposes: -0.2, concedes: 0.3, errand: -0.4, constrains: 0.2, intends: -0.5, reports: 0.2, follows: 0.8, wishes: 0.3,
			supposes: -0.5, promises: 1.3, stumbles: -0.5, revises: 0.2, qualifies: 0.3, repeats: -0.4, summarised: -2,
		},
	}
)

func (item *Item) need() float64 {
	const longLived = 12 // exchanges
	decay := 1 / (1 + float64(item.age)/longLived)
	switch {
	case item.has(formAnswer), item.has(handedOver) && item.Voice == Owner:
		return sure
	case item.has(handedOver):
		return 0.3 * decay
	case item.has(tasked) && item.Kind == Open:
		return 0.5 * decay
	case item.has(tasked):
		return 0.12 * decay * decay
	case item.Voice == Tool:
		return 0.45 * decay
	case item.Voice == Agent && !item.has(closes):
		return passingScale.weigh(item)
	case item.Voice == Agent && item.has(chatted) && item.has(closes) && item.place < 2 && !item.has(summarised):
		return max(closingScale.weigh(item), 0.2*decay/float64(1+item.place)) // in a chat the answers are the work
	case item.Voice == Agent:
		// What a turn achieved, and all of the last answers, are worth their lines while there is room.
		if (item.has(edited) && item.place == 0 || item.age <= 2 && !item.has(supposes)) && !item.any(overturned, restated, summarised) {
			return max(closingScale.weigh(item), 0.04)
		}
		return closingScale.weigh(item)
	}
	// A rule does not fade with age, as the rest of what was said does.
	const evenOdds = 2.0 // the rating of a sentence that is as likely a rule as not
	asRule := 0.0
	if item.Kind == Instruction && !item.any(quoted, repeats, asks, withPaste, errand) {
		asRule = 1 / (1 + math.Exp(evenOdds-item.rating))
	}
	return max(personScale.weigh(item), asRule)
}

func (s *scale) weigh(item *Item) float64 {
	odds := s.base + s.age*math.Log1p(float64(item.age)) + s.place*math.Log1p(float64(item.place)) + s.rating*max(-4, min(item.rating, 4)) +
		s.echo*item.echo + s.recurs*item.recurs + s.length*math.Log(float64(min(len(item.Text), 200)+10)/80)
	for c := uint64(item.cues); c != 0; c &= c - 1 {
		odds += s.cues[bits.TrailingZeros64(c)]
	}
	return 1 / (1 + math.Exp(-odds))
}

// outlasts reports whether a person's sentence still holds once the agent has answered it.
// An order is over with its receipt, and a question with its answer, unless they also say how to work.
func (item *Item) outlasts() bool {
	const likely, confident = 1.5, 3.0 // ratings
	rating := item.rating
	if item.has(corrects) && item.has(edited) && !item.any(forbids, objects, agreed) {
		rating -= likely // where the agent is stopped at every turn, that says little
	}
	byPlace := item.any(agreed, corrects, aside)
	standing := item.any(constrains, qualifies)
	switch {
	case item.any(picks, decides, formAnswer, handedOver), item.has(constrains) && !item.has(foreign) && (!item.has(asks) || item.has(requests)):
		return true
	case item.has(foreign):
		return rating > -1 || item.any(corrects, aside)
	case item.has(withPaste):
		return rating >= confident || standing && item.any(forbids, wishes) && !item.has(amidPaste)
	case item.has(opensSession) && item.place == 0 && item.age >= 2 && item.any(errand, alters, requests) && !item.any(talked, chatted):
		return rating >= 2.5 // the order that set a session going
	case item.has(errand):
		return standing && rating > 0.5 || rating >= confident && !item.has(corrects)
	case item.any(alters, requests):
		return standing || rating >= confident || item.has(wishes) && (item.has(corrects) || !item.has(asks) && item.any(answers, forbids))
	case item.has(asks):
		return item.has(agreed) && (item.any(corrects, aside) || item.has(forbids) && item.has(edited)) || standing && rating > 0
	case rating >= likely, item.has(chatted) && !item.has(slight) && (byPlace || item.any(wishes, forbids, answers) || hasDigit(item.Text)):
		return true
	case item.has(edited) && item.has(agreed) && !item.any(corrects, aside, wishes, proposes, defers):
		return rating > 0.5 // a fault was pointed out, and mended
	case item.has(edited) && !byPlace: // what the agent then did is its receipt
		return rating > 0.5 || item.has(forbids) && rating > -1 || standing || item.has(answers) && item.has(assents) && item.any(wishes, proposes)
	}
	return rating > 0 || standing || item.any(wishes, forbids, defers, proposes) && (byPlace || item.has(answers)) || item.has(agreed) && item.any(corrects, aside)
}
