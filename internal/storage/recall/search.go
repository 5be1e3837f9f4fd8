package recall

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

// The origins of a hit, besides a guest's name and a note's path.
const (
	OriginUser    = "user"
	OriginAgent   = "agent"
	OriginSummary = "summary"
	OriginTool    = "tool"
)

// maxHits is the most that one call returns.
const maxHits = 100

// Query is a search and its scope.
type Query struct {
	// Text is only ever words. No character or keyword in it is an operator.
	Text string
	// Project is as it was given to Sync; "" is every project.
	Project string
	// Session, if set, allows only that session, and no notes.
	Session string
	// Since leaves out what is older, and Mine all but the user's own words.
	Since time.Time
	Mine  bool
	// Limit is 10 unless given.
	Limit int
}

// Hit is a passage of a session or, with no Host and Session, of a note.
type Hit struct {
	ID      int64  `json:"id"`
	Project string `json:"project,omitzero"`
	Host    string `json:"host,omitzero"`
	Session string `json:"session,omitzero"`
	// Title is the request that opened the session.
	Title   string    `json:"title,omitzero"`
	Origin  string    `json:"origin"`
	Excerpt string    `json:"excerpt"`
	At      time.Time `json:"at"`
	// Call is the id of the tool call that the passage is part of, or of whose result.
	Call string `json:"call,omitzero"`
	// Before and After are what led to the passage, and what came of it.
	Before *Turn `json:"before,omitzero"`
	After  *Turn `json:"after,omitzero"`
	// Missing lists the words of the query that the passage lacks.
	Missing []string `json:"missing,omitzero"`
	// Similar counts the other hits that say much the same, and were left out.
	Similar int `json:"similar,omitzero"`
}

// FullMatches gives the position after the last hit that has every word.
func FullMatches(hits []Hit) int {
	n := len(hits)
	for n > 0 && hits[n-1].Missing != nil {
		n--
	}
	return n
}

// Search gives the best passages, each with its exchange.
func (x *Index) Search(ctx context.Context, q Query) (hits []Hit, err error) {
	asked, err := parseQuestion(q.Text, time.Now())
	if err != nil || len(asked.words) == 0 {
		return nil, err
	}
	limit := min(cmp.Or(max(q.Limit, 0), 10), maxHits)
	g := &gathering{db: x.db, query: q, asked: asked, matches: map[int64]*match{}}
	err = x.db.read(ctx, func() error {
		if err := g.gather(); err != nil {
			return err
		}
		ranked, err := rank(g, limit)
		if err == nil {
			hits, err = choose(g, ranked, limit)
		}
		return err
	})
	return hits, err
}

// candidate is a passage that has been read. Its Excerpt is what a hit would show of text.
type candidate struct {
	Hit
	key  key
	text string
	// passing says that the agent said it on the way to its final reply.
	passing bool
	// leads puts it before all that do not.
	leads bool
	score float64
	terms map[string]bool
}

func better(a, b *candidate) int {
	if a.leads != b.leads {
		if a.leads {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.score, a.score), b.At.Compare(a.At), cmp.Compare(b.ID, a.ID))
}

// weight is what a passage counts for, by who spoke and its size.
func (v voice) weight(size int) float64 {
	// Beyond this, a message is more often pasted than typed.
	const longestTyped = 700
	if v.isPerson() && size > longestTyped {
		v = voiceAgent
	}
	return (1 - float64(size)/(4*passageSize)) * [...]float64{
		voiceAnswer: 1.4, voiceUser: 1.25, voiceGuest: 1.25, voiceAgent: 1, voiceNote: 1, voiceSummary: 0.8, voiceCall: 0.6, voiceResult: 0.6,
	}[v]
}

// rank reads the best matches, and orders them.
func rank(g *gathering, limit int) ([]*candidate, error) {
	var ranked []*candidate
	for _, m := range g.shortlist([2]int{laneSaid: 100 + limit, laneTool: 20 + 2*limit}) {
		c, err := load(g.db, g.query, `key = ?3`, int64(m.key))
		if err != nil {
			return nil, err
		}
		if c == nil || c.At.Before(g.query.Since) {
			continue
		}
		if err := situate(g, c, m); err != nil {
			return nil, err
		}
		judge(g, c, m)
		ranked = append(ranked, c)
	}
	slices.SortFunc(ranked, better)
	return ranked, nil
}

// judge scores a passage by who spoke, and by how much of its text is to the point.
func judge(g *gathering, c *candidate, m *match) {
	const (
		// In a long passage, a word that stands far from the others is hardly better than one in the next.
		apartCredit   = 0.6
		fullBonus     = 1.15
		choiceBonus   = 1.2
		passingWeight = 0.8
	)
	c.Excerpt = g.asked.excerpt(c.text, excerptSize, g.weights)
	folded, shown := prose.LowerASCII(c.text), prose.LowerASCII(c.Excerpt)
	var apart wordSet
	repeats := 0.0
	for i, word := range g.asked.words {
		count := 0
		if needle := word.needle(folded); needle != "" {
			count = strings.Count(folded, needle)
		}
		if count > 0 && g.sampled&(1<<i) != 0 {
			m.words |= 1 << i
		}
		if count > 0 && word.needle(shown) == "" {
			apart |= 1 << i
		}
		if g.asked.needed&^m.words&(1<<i) != 0 && !slices.Contains(c.Missing, word.typed) {
			c.Missing = append(c.Missing, word.typed)
		}
		repeats += float64(min(count, 4)) / float64(4*len(g.asked.words))
	}
	v, at := c.key.voice(), c.At.UnixMilli()
	c.score = g.credit(m) - (1-apartCredit)*g.weigh(apart&m.words) + g.timely(at, at)
	if g.asked.verbatim != "" && strings.Contains(shown, g.asked.verbatim) {
		c.score += wholeBonus * g.weigh(g.asked.needed)
	}
	c.score *= v.weight(len(c.text)) * (1 + repeats/4)
	if c.Missing == nil {
		// Whoever types bare words means them all. A sentence has words that its answer lacks, and that any long output has.
		c.leads = !g.asked.sentence && g.asked.periods == nil
		c.score *= fullBonus
	}
	if c.passing {
		c.score *= passingWeight
	}
	if g.asked.seeksChoice && v.lane() == laneSaid && (v == voiceAnswer || len(typed.Decisions(c.Excerpt)) > 0) {
		c.score *= choiceBonus
	}
}

// choose takes the best candidates that each add something.
func choose(g *gathering, ranked []*candidate, limit int) (hits []Hit, err error) {
	for len(ranked) > 0 && len(hits) < limit {
		c := ranked[0]
		if err := surround(g, c); err != nil {
			return nil, err
		}
		for _, turn := range []**Turn{&c.Before, &c.After} {
			if slices.ContainsFunc(hits, func(hit Hit) bool { return (*turn).is(hit.ID) }) {
				*turn = nil
			}
		}
		ranked = slices.DeleteFunc(ranked[1:], func(other *candidate) bool {
			other.score *= novelty(c, other)
			repeats := alike(c, other)
			if repeats {
				c.Similar++
			}
			return repeats
		})
		slices.SortFunc(ranked, better)
		hits = append(hits, c.Hit)
	}
	return hits, nil
}

// novelty is what other still counts for once c has been chosen, so that one kind of hit does not fill the list.
func novelty(c, other *candidate) float64 {
	const sameSession, sameExchange, sameGap, bothTools = 0.95, 0.75, 0.9, 0.9
	left := 1.0
	if other.key.source() == c.key.source() {
		left *= sameSession
	}
	if c.Before.is(other.ID) || c.After.is(other.ID) {
		left *= sameExchange
	}
	if c.Missing != nil && slices.Equal(c.Missing, other.Missing) {
		left *= sameGap
	}
	if c.Origin == OriginTool && other.Origin == OriginTool {
		left *= bothTools
	}
	return left
}

// alike reports whether two hits show much the same. In what was said, one word can reverse a decision.
func alike(a, b *candidate) bool {
	const sameTool = 0.6
	switch v := a.key.voice(); {
	case a.text == b.text:
		return true
	case v.lane() != b.key.voice().lane():
		return false
	case v.lane() == laneSaid:
		return a.Excerpt == b.Excerpt
	}
	shared, ours, theirs := 0, a.termSet(), b.termSet()
	for term := range ours {
		if theirs[term] {
			shared++
		}
	}
	return a.Call != "" && a.Call == b.Call && a.Session == b.Session || float64(shared) > sameTool*float64(len(ours)+len(theirs)-shared)
}

func (c *candidate) termSet() map[string]bool {
	if c.terms == nil {
		c.terms = map[string]bool{}
		for w := range words(prose.LowerASCII(c.Excerpt)) {
			if strings.Trim(w.text, "0123456789") != "" { // lines are renumbered by every edit
				c.terms[w.text] = true
			}
		}
	}
	return c.terms
}
