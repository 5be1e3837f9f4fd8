package written

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// maxClaim is the longest text that Verify takes, in words.
const maxClaim = 2000

// Verdict says whether a file says something.
type Verdict struct {
	Holds bool
	// Line and Excerpt give the passage that says it, or else the nearest one. They
	// are zero if no passage shares a word with it.
	Line    int
	Excerpt string
}

// Verify reports whether source says text, whatever the case, spacing, line wraps and
// emphasis. Words that it negates do not hold: "push to main" is not what "Never push to main" says.
func Verify(source, text string) (Verdict, error) {
	claim := words(strings.TrimSuffix(prose.Decode(text), "…"))
	if len(claim) == 0 {
		return Verdict{}, errors.New("no words to look for")
	}
	if len(claim) > maxClaim {
		return Verdict{}, fmt.Errorf("more than %d words to look for", maxClaim)
	}
	d := newDocument(source)
	var negated Verdict
	for i := range d.words {
		if !matchesAt(d.words, i, claim) {
			continue
		}
		p := d.passageAt(d.lineOf(i))
		ban := p.ban(p.text)
		if speaksForItself(source[d.words[i].at:d.words[min(i+3, len(d.words)-1)].at]) && d.words[max(i-1, 0)].pause == fullStop {
			ban = ""
		}
		if holds := ban == "" && affirmed(d.words, i, i+len(claim)); holds || negated.Line == 0 {
			if negated = d.quote(i, i+len(claim), ban); holds {
				negated.Holds = true
				return negated, nil
			}
		}
	}
	// An item also says what it and its lead say together.
	for _, s := range statements([]File{{Text: source}}) {
		forms := []string{s.Text}
		if len(s.headings) > 0 {
			forms = append(forms, introduce(s.headings[len(s.headings)-1], s.Text))
		}
		for _, form := range forms {
			if said := words(form); matchesAt(said, 0, claim) && affirmed(said, 0, len(claim)) && (s.joined || form != s.Text) {
				return Verdict{true, s.Line, form}, nil
			}
		}
	}
	if negated.Line > 0 {
		return negated, nil
	}
	return d.nearest(claim), nil
}

// matchesAt does not let a claim run two sentences into one.
func matchesAt(said []word, at int, claim []word) bool {
	if at+len(claim) > len(said) {
		return false
	}
	for i, w := range claim {
		if got := said[at+i]; got.text != w.text || got.pause == fullStop && w.pause == noPause && i < len(claim)-1 && isNegation(said, at+i) {
			return false
		}
	}
	return true
}

func isNegation(said []word, i int) bool {
	w, next := said[i].text, wordAt(said, i+1)
	if prose.Among(next, "forget hesitate") || w == "not" && next == "only" {
		return false
	}
	return prose.Among(w, "never not no nor neither cannot dont avoid nothing nobody") || strings.HasSuffix(w, "n't") ||
		prose.Among(w, banned) || w == "instead" && next == "of" || w == "rather" && next == "than" || w == "refrain" || isForeignNegation(said, i)
}

func isForeignNegation(said []word, i int) bool {
	if prose.Among(said[i].text, foreignNo) {
		return true
	}
	run := said[i].text + wordAt(said, i+1) + wordAt(said, i+2) + wordAt(said, i+3)
	return slices.ContainsFunc(strings.Fields(foreignNoPart), func(part string) bool { return strings.HasPrefix(run, part) })
}

// affirmed reports whether the words from..to are free of a negation outside them.
func affirmed(said []word, from, to int) bool {
	const reach = 60 // words; bounds the work in text with no punctuation
	start := from
	for start > max(0, from-reach) && said[start-1].pause < semicolon {
		start--
	}
	negated, condition := false, false
	for i := start; i < from; i++ {
		w, next := said[i], said[i+1].text
		switch {
		case isNegation(said, i):
			negated = true
		case w.text == "without":
			negated = !negated
		case prose.Among(w.text, "if when unless because since") && !negated:
			condition = true
		}
		if w.pause != noPause && (condition || prose.Among(next, "use prefer instead just only so")) || prose.Among(next, "but always") || w.pause == comma && w.text[0] >= 0xe2 {
			negated, condition = false, false
		}
	}
	// "Do not stash, and never push" does say "never push".
	ownNegation := isNegation(said, from) || said[from].text == "do" && wordAt(said, from+1) == "not"
	if negated && !ownNegation {
		return false
	}
	if said[to-1].pause == colon && prose.Among(wordAt(said, to), "never no "+banned) && said[to].pause == fullStop {
		return false
	}
	for i := to; i < min(len(said), to+reach) && said[i-1].pause == noPause; i++ {
		verb := prose.Among(said[i-1].text, "is are be strictly must should do")
		if isForeignNegation(said, i) || verb && prose.Among(said[i].text, "not never discouraged "+banned) || prose.Among(said[i].text, "isn't aren't") {
			return slices.ContainsFunc(said[from:to], func(w word) bool { return prose.Among(w.text, "never not don't") })
		}
		if prose.Among(said[i].text, "and but because if when unless that which so") {
			break
		}
	}
	return true
}

// document is a file as words, each of which knows its line and passage.
type document struct {
	source   string
	words    []word
	newlines []int
	passages []passage
}

func newDocument(source string) document {
	d := document{source: source, passages: passages(source)}
	for i := range len(source) {
		if source[i] == '\n' {
			d.newlines = append(d.newlines, i)
		}
	}
	// What is commented or struck out is no longer said.
	d.words = words(regexp.MustCompile(`(?ms)^ *<!--.*?-->|~~[^~\n]+~~`).ReplaceAllStringFunc(source, func(s string) string {
		return strings.Repeat(" ", len(s))
	}))
	for i := 1; i < len(d.words); i++ {
		previous, line := d.lineOf(i-1), d.lineOf(i)
		if line == previous {
			continue
		}
		p := d.passageAt(line)
		if p.line > previous || p.kind == code || d.words[i-1].pause != colon && startsOrder(source[d.words[i].at:]) {
			if d.words[i-1].pause != colon || p.ban(p.text) == "" {
				d.words[i-1].pause = fullStop
			}
		}
	}
	return d
}

func (d document) lineOf(word int) int { return sort.SearchInts(d.newlines, d.words[word].at) + 1 }

func (d document) passageAt(line int) passage {
	if i := sort.Search(len(d.passages), func(i int) bool { return d.passages[i].line > line }); i > 0 {
		return d.passages[i-1]
	}
	return passage{}
}

// quote returns the sentences that hold the words from..to.
func (d document) quote(from, to int, lead string) Verdict {
	const margin = 30 // words
	line, start, end := d.lineOf(from), from, to
	for start > max(0, from-margin) && d.words[start-1].pause < fullStop && (lead == "" || d.lineOf(start-1) >= d.passageAt(line).line) {
		start--
	}
	for end < min(len(d.words), to+margin) && d.words[end-1].pause < fullStop {
		end++
	}
	last := d.words[end-1].at
	excerpt := strings.Join(strings.Fields(d.source[d.words[start].at:last+len(nextField(d.source[last:]))]), " ")
	if lead != "" {
		excerpt = introduce(lead, excerpt)
	}
	return Verdict{Line: line, Excerpt: excerpt}
}

// nearest returns the sentence that has most in common with the claim.
func (d document) nearest(claim []word) Verdict {
	var verdict Verdict
	wanted, best, start := terms(claim), 0.0, 0
	for i, w := range d.words {
		if w.pause < fullStop && i < len(d.words)-1 && i-start < 60 {
			continue
		}
		if score := overlap(terms(d.words[start:i+1]), wanted); score > best {
			p := d.passageAt(d.lineOf(start))
			best, verdict = score, d.quote(start, i+1, "")
			if ban := p.ban(p.text); ban != "" {
				verdict.Excerpt = introduce(ban, verdict.Excerpt)
			}
		}
		start = i + 1
	}
	return verdict
}
