package recall

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// SQLite's own ranking reads every match of every word. These bounds, shared among a question's words, keep a search
// quick at any size: it takes all the matches of a rare word, and a sample of a common one's.
const (
	saidMatches = 24_000
	toolMatches = 6000
	// jointMatches bounds the matches of a phrase, or of all the words together.
	jointMatches = 500
)

// What a word counts for where a passage lacks it, but a neighbour or the rest of its session has it.
const (
	neighbours    = 2
	nearCredit    = 0.5
	sessionCredit = 0.3
	// A session that is long enough has every word somewhere. Full credit takes one mention in this many passages.
	shortSession = 50
)

// wordSet holds a bit for each of a question's words.
type wordSet uint32

// scoped is a source that a search may look at.
type scoped struct {
	id int64
	// passages counts those in each lane, and floor is the first key there that is recent enough.
	passages [2]int64
	floor    [2]key
	// first and last are its times, in milliseconds.
	first, last int64
	timely      float64
	// said counts, for each word, the passages that said it.
	said [maxClauses]int32
}

// match is a passage that has some of the words.
type match struct {
	key    key
	source *scoped
	words  wordSet
	// exchange is the words of its request or its final reply, once those are known.
	exchange wordSet
	// bonus is what it earns by phrases.
	bonus float64
	score float64
}

// gathering scores passages by their terms alone.
type gathering struct {
	db    *database
	query Query
	asked question
	// sources are in descending order of id.
	sources []*scoped
	total   [2]float64
	// matches are by place.
	matches map[int64]*match
	// weights are the words' rarity. sampled is the words of which not every match was taken.
	weights []float64
	sampled wordSet
}

// inScope is the condition on a source, given a query's project as ?1 and its session as ?2.
const inScope = `(?1 = '' OR project = ?1) AND (?2 = '' OR name = ?2 AND host != '')`

func (g *gathering) findSources() error {
	since := g.query.Since.UnixMilli()
	err := g.db.query(`SELECT id, said, tooled, first, last FROM source WHERE `+inScope+` AND last >= ?3 ORDER BY id DESC`, func(row *sqlite3.Stmt) {
		s := &scoped{id: row.ColumnInt64(0), passages: [2]int64{row.ColumnInt64(1), row.ColumnInt64(2)}, first: row.ColumnInt64(3), last: row.ColumnInt64(4)}
		g.sources = append(g.sources, s)
	}, g.query.Project, g.query.Session, since)
	for _, s := range g.sources {
		for _, l := range g.lanes() {
			if g.total[l] += float64(s.passages[l]); s.first < since && err == nil {
				s.floor[l] = lastKey(l, s.id)
				err = g.db.query(`SELECT key FROM passage INDEXED BY passage_order WHERE source = ? AND at >= ? AND key BETWEEN ? AND ? LIMIT 1`,
					func(row *sqlite3.Stmt) { s.floor[l] = key(row.ColumnInt64(0)) }, s.id, since, int64(firstKey(l, s.id)), int64(lastKey(l, s.id)))
			}
		}
	}
	return err
}

func (g *gathering) lanes() []lane {
	if g.query.Mine {
		return []lane{laneSaid}
	}
	return []lane{laneSaid, laneTool}
}

func (g *gathering) gather() error {
	if err := g.findSources(); err != nil || len(g.sources) == 0 {
		return err
	}
	var needed []string
	for i, word := range g.asked.words {
		if err := g.gatherWord(i, word); err != nil {
			return err
		}
		if g.asked.needed&(1<<i) != 0 {
			needed = append(needed, word.match)
		}
	}
	for _, l := range g.lanes() {
		// A question in common words is not answered by a tool's text that happens to have them all.
		if g.sampled&g.asked.needed != 0 && (l == laneSaid || g.asked.verbatim == "" || g.sampled&g.asked.needed != g.asked.needed) {
			if _, err := g.find(l, strings.Join(needed, " AND "), jointMatches, func(m *match) { m.words |= g.asked.needed }); err != nil {
				return err
			}
		}
		for _, phrase := range g.asked.phrases {
			if l == laneTool && phrase.bonus == pairBonus { // code puts any two words side by side
				continue
			}
			if _, err := g.find(l, phrase.match, jointMatches, func(m *match) { m.bonus += phrase.bonus * g.weigh(phrase.words) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gathering) gatherWord(i int, word clause) error {
	const slightWeight = 0.3
	bit := wordSet(1) << i
	// Tools' text is many times what was said, and would otherwise decide alone which words are common.
	share := [2]float64{laneSaid: 1, laneTool: 0.1}
	var having, all float64
	for _, l := range g.lanes() {
		limit := [2]int{laneSaid: saidMatches, laneTool: toolMatches}[l] / max(len(g.asked.words), 2)
		count, err := g.find(l, word.match, limit, func(m *match) {
			if m.words |= bit; l == laneSaid {
				m.source.said[i]++
			}
		})
		if err != nil {
			return err
		}
		if count >= float64(limit) {
			g.sampled |= bit
		}
		having, all = having+count*share[l], all+g.total[l]*share[l]
	}
	g.weights = append(g.weights, rarity(having, all))
	if g.asked.slight&bit != 0 {
		g.weights[i] *= slightWeight
	}
	return nil
}

// rarity is the inverse document frequency of BM25.
func rarity(having, all float64) float64 { return math.Log(1 + (max(all-having, 0)+0.5)/(having+0.5)) }

// find marks up to limit passages in scope that match an expression. It gives how many there are, estimated if more.
func (g *gathering) find(l lane, expression string, limit int, mark func(*match)) (float64, error) {
	// After this many matches in a row that are out of scope, it is quicker to start again at the next source.
	const patience = 400
	sources, count, passed, lowest := g.sources, 0, int64(0), firstKey(l, g.sources[len(g.sources)-1].id)
	var reached key
	for strayed := patience; strayed == patience && count < limit; {
		strayed = 0
		err := g.db.scan(`SELECT rowid FROM terms WHERE terms MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid`, func(row *sqlite3.Stmt) bool {
			k := key(row.ColumnInt64(0)).flipped()
			for k.source() < sources[0].id {
				passed, sources = passed+sources[0].passages[l], sources[1:]
			}
			if k.source() > sources[0].id {
				strayed++
				return strayed < patience
			}
			if strayed = 0; k >= sources[0].floor[l] {
				if g.matches[k.place()] == nil {
					g.matches[k.place()] = &match{key: k, source: sources[0]}
				}
				mark(g.matches[k.place()])
				count, reached = count+1, k
			}
			return count < limit
		}, expression, int64(lastKey(l, sources[0].id).flipped()), int64(lowest.flipped()))
		if err != nil {
			return 0, err
		}
	}
	if count < limit {
		return float64(count), nil
	}
	passed += sources[0].passages[l] - (reached.place() - firstKey(l, sources[0].id).place())
	return float64(count) * g.total[l] / float64(passed), nil
}

// weigh adds up the rarity of some words.
func (g *gathering) weigh(words wordSet) (sum float64) {
	for i, weight := range g.weights {
		if words&(1<<i) != 0 {
			sum += weight
		}
	}
	return sum
}

// credit is what a passage earns by its words, and by those around it.
func (g *gathering) credit(m *match) float64 {
	near := m.exchange
	for place := m.key.place() - neighbours; place <= m.key.place()+neighbours; place++ {
		if other := g.matches[place]; other != nil {
			near |= other.words
		}
	}
	credit := g.weigh(m.words) + nearCredit*g.weigh(near&^m.words) + m.bonus
	for i, count := range m.source.said[:len(g.weights)] {
		if count > 0 && near&(1<<i) == 0 {
			credit += sessionCredit * g.weights[i] * min(1, float64(count)*shortSession/float64(m.source.passages[laneSaid]))
		}
	}
	return credit
}

// shortlist gives the best matches of each lane, so that tools' text cannot crowd out what was said.
func (g *gathering) shortlist(size [2]int) []*match {
	for _, s := range g.sources {
		s.timely = g.timely(s.first, s.last)
	}
	var best [2][]*match
	var lowest [2]float64
	prune := func(l lane) {
		slices.SortFunc(best[l], func(a, b *match) int {
			return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.source.last, a.source.last), cmp.Compare(b.key, a.key))
		})
		if len(best[l]) >= size[l] {
			best[l], lowest[l] = best[l][:size[l]], best[l][size[l]-1].score
		}
	}
	for _, m := range g.matches {
		v, l := m.key.voice(), m.key.voice().lane()
		if g.query.Mine && !v.isUser() {
			continue
		}
		if m.score = (g.credit(m) + m.source.timely) * v.weight(m.key.size()); m.score >= lowest[l] {
			if best[l] = append(best[l], m); len(best[l]) > 4*size[l] {
				prune(l)
			}
		}
	}
	prune(laneSaid)
	prune(laneTool)
	return slices.Concat(best[:]...)
}

// timely is what it earns to lie in the time that the question names: as much as a word that few passages have.
func (g *gathering) timely(first, last int64) float64 {
	if g.asked.periods == nil {
		return 0
	}
	return g.asked.periods.fit(first, last) * rarity(g.total[laneSaid]/50, g.total[laneSaid])
}
