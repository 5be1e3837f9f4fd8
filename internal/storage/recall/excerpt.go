package recall

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const excerptSize = 400

// excerpt gives, as one line, the stretch of about size bytes that shows most of the question. weights are its words'.
func (q question) excerpt(text string, size int, weights []float64) string {
	if text = oneLine(text); len(text) <= size {
		return text
	}
	start := q.densest(prose.LowerASCII(text), size, weights)
	var before, after string
	if start > 0 {
		start, before = wordStart(text, start), "…"
	}
	end := prose.RuneStart(text, min(len(text), start+size))
	if end < len(text) {
		after = "…"
	}
	return before + text[start:end] + after
}

// densest gives the start of the best stretch. A message's opening wins a tie, as it tends to hold the verdict.
func (q question) densest(folded string, size int, weights []float64) int {
	const mostPlaces = 8
	type place struct{ at, clause int }
	var places []place
	clauses := slices.Clone(q.words)
	for _, p := range q.phrases {
		clauses = append(clauses, p.clause)
	}
	for i, c := range clauses {
		needle := c.needle(folded)
		for from, n := 0, 0; needle != "" && n < mostPlaces; n++ {
			at := strings.Index(folded[from:], needle)
			if at < 0 {
				break
			}
			places, from = append(places, place{from + at, i}), from+at+len(needle)
		}
	}
	slices.SortFunc(places, func(a, b place) int { return a.at - b.at })
	worth := func(from int) (sum float64) {
		var seen uint64
		for _, p := range places {
			if p.at < from || p.at+len(clauses[p.clause].needles[0]) > from+size || seen&(1<<p.clause) != 0 {
				continue
			}
			if seen |= 1 << p.clause; p.clause < len(weights) {
				sum += weights[p.clause]
			} else {
				sum += slices.Max(weights) * q.phrases[p.clause-len(weights)].bonus
			}
		}
		return sum
	}
	start, best := 0, worth(0)
	for _, p := range places {
		from := max(0, min(p.at-size/4, len(folded)-size))
		if sum := worth(from); sum > best {
			start, best = from, sum
		}
	}
	return start
}

// ending gives about the last size bytes of text, as one line.
func ending(text string, size int) string {
	if text = oneLine(text); len(text) <= size {
		return text
	}
	return "…" + text[wordStart(text, len(text)-size):]
}

// wordStart moves i on to the next word, if that is near.
func wordStart(text string, i int) int {
	const near = 20
	return prose.RuneStart(text, i+1+strings.IndexByte(text[i:min(len(text), i+near)], ' '))
}
