// Package typed picks out the words of a user that should outlive a
// compaction: constraints, preferences, corrections and facts about their set-up.
// It only ever quotes. The package is pure; start at Choose.
package typed

import (
	"cmp"
	"math"
	"slices"
)

// A Prompt is one message that a person typed.
type Prompt struct {
	Text     string
	Corrects bool // it follows an interrupt or a denied call
}

// A Quote is a verbatim part of a prompt. Adjacent sentences make one quote,
// with their original spacing.
type Quote struct {
	Prompt int // index
	Text   string
}

// Thresholds on a sentence's rating.
const (
	confident = 2.5  // kept wherever there is room
	ruleLike  = 0.0  // likelier a rule than not, among the examples
	evenOdds  = 1.5  // the same among real prompts, where rules are rarer
	plausible = -2.0 // the least that a long session keeps
)

const (
	shortSession    = 60  // prompts; up to here, spare room goes to whatever was said
	doubtfulPrompts = 22  // past that, the prompts quoted for less than a confident sentence taper to this
	sizeOffset      = 40  // added to a sentence's size in ranking, or fragments would win on price
	mostMisfits     = 200 // sentences that may fail to fit before the room counts as full
)

// Choose returns quotes in the order typed, so that a later reversal wins. Each
// costs its length in UTF-16 units plus overhead, and together they cost at most
// budget. left counts the rule-like sentences that did not fit.
func Choose(prompts []Prompt, budget, overhead int) (kept []Quote, left int) {
	p := picker{reading: read(prompts, true), room: budget, overhead: overhead, quoted: map[int]bool{}}
	short := len(prompts) <= shortSession
	if !short || !p.take(p.everything()) {
		p.takeBest(short)
	}
	for i, c := range p.sentences {
		switch {
		case c.chosen && p.joinsPrevious(i):
			q := &kept[len(kept)-1]
			q.Text = prompts[c.prompt].Text[p.sentences[i-1].end-len(q.Text) : c.end]
		case c.chosen:
			kept = append(kept, Quote{c.prompt, p.text(i)})
		case c.rating > ruleLike && p.isCandidate(i):
			left++
		}
	}
	return kept, left
}

// A picker spends the room on sentences.
type picker struct {
	*reading
	room, overhead int
	quoted         map[int]bool // by prompt
	reversals      []reversal
}

// everything lists the sentences of each prompt that says something not said later.
func (p *picker) everything() (all []int) {
	telling := map[int]bool{}
	for _, c := range p.sentences {
		telling[c.prompt] = telling[c.prompt] || !c.filler && !c.repeated
	}
	for i, c := range p.sentences {
		if telling[c.prompt] {
			all = append(all, i)
		}
	}
	return all
}

func (p *picker) isCandidate(i int) bool {
	return !p.sentences[i].filler && !p.sentences[i].repeated && !p.isBareLead(i)
}

// takeBest takes sentences in order of their chance of being a rule for the room they need.
func (p *picker) takeBest(short bool) {
	type ranked struct {
		index int
		worth float64
	}
	var order []ranked
	for i, c := range p.sentences {
		if p.isCandidate(i) && (short || c.rating > plausible) {
			chance := 1 / (1 + math.Exp(evenOdds-c.rating))
			order = append(order, ranked{i, chance / float64(c.size+sizeOffset)})
		}
	}
	p.reversals = p.findReversals()
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.worth, a.worth), b.index-a.index) })
	misfits, doubtful := 0, max(doubtfulPrompts, 2*shortSession-len(p.prompts))
	for _, r := range order {
		c := &p.sentences[r.index]
		doubt := 0
		if !short && c.rating < confident && !p.quoted[c.prompt] {
			doubt = 1 + min(c.copies, doubtfulPrompts/2)
		}
		if c.chosen || doubt > doubtful {
			continue
		}
		if c.size <= p.room && p.take(p.withDependents(r.index)) {
			doubtful -= doubt
		} else if misfits++; misfits == mostMisfits {
			return
		}
	}
}

// withDependents adds to a sentence those without which it would mislead: any
// that reverse it, and the lead-ins of their lists.
func (p *picker) withDependents(i int) []int {
	group := []int{i}
	if p.sentences[i].rating > plausible {
		group = append(group, p.reversalsOf(i, p.reversals)...)
	}
	for _, j := range group {
		if lead := p.sentences[j].lead; lead != none {
			group = append(group, lead)
		}
	}
	return group
}

// take chooses all of a group, or none of it if it does not fit.
func (p *picker) take(group []int) bool {
	var added []int
	cost := 0
	for _, i := range group {
		c := &p.sentences[i]
		if c.chosen {
			continue
		}
		c.chosen, added = true, append(added, i)
		cost += c.size + p.overhead
		if p.joinsPrevious(i) {
			cost += c.gap - p.overhead
		}
		if next := i + 1; next < len(p.sentences) && p.sentences[next].chosen && p.joinsPrevious(next) {
			cost += p.sentences[next].gap - p.overhead
		}
	}
	if cost > p.room {
		for _, i := range added {
			p.sentences[i].chosen = false
		}
		return false
	}
	p.room -= cost
	for _, i := range added {
		p.quoted[p.sentences[i].prompt] = true
	}
	return true
}

func (p *picker) joinsPrevious(i int) bool {
	return p.sentences[i].gap != none && p.sentences[i-1].chosen
}
