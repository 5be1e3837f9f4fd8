package recall

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ncruces/go-sqlite3"
)

// The origins of a hit, besides a guest's name and a note's path.
const (
	OriginUser    = "user"
	OriginAgent   = "agent"
	OriginSummary = "summary"
	OriginTool    = "tool"
)

// MaxHits is the most that one call returns.
const MaxHits = 100

// SQLite's own ranking reads every match of every word. These bounds keep a search
// quick at any size, by taking the newest matches of a common word and all of a rare one.
const (
	matchesPerClause = 1200
	shortlistSize    = 250
)

// ErrNoHit reports an id that is unknown, or outside the query's scope.
var ErrNoHit = errors.New("no such hit")

// Query is a search and its scope.
type Query struct {
	// Text is only ever words. No character or keyword in it is an operator.
	Text string
	// Project is as it was given to Sync; "" is every project.
	Project string
	// Session, if set, allows only that session, and no notes. It is for group chats.
	Session string
	// Limit is 10 unless given.
	Limit int
}

// Hit is a passage of a session or, with no Host and Session, of a note.
type Hit struct {
	ID      int64     `json:"id"`
	Host    string    `json:"host,omitzero"`
	Session string    `json:"session,omitzero"`
	Origin  string    `json:"origin"`
	Excerpt string    `json:"excerpt"`
	At      time.Time `json:"at"`
}

type candidate struct {
	Hit
	voice voice
	// complete says that it has every word.
	complete bool
	score    float64
}

func better(a, b *candidate) int {
	if a.complete != b.complete {
		if a.complete {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.score, a.score), b.At.Compare(a.At), cmp.Compare(b.ID, a.ID))
}

// Search gives the best passages: those with every word, and then those with
// some. A text that was repeated is given once.
func (x *Index) Search(ctx context.Context, q Query) ([]Hit, error) {
	asked, err := parseQuestion(q.Text)
	if err != nil || len(asked.words) == 0 {
		return nil, err
	}
	limit := min(cmp.Or(max(q.Limit, 0), 10), MaxHits)
	s := &search{index: x, query: q, asked: asked, found: map[int64]*candidate{}}
	var ranked []*candidate
	err = x.read(ctx, func() error {
		if err := s.gather(); err != nil {
			return err
		}
		ranked, err = s.rank()
		return err
	})
	if err != nil {
		return nil, err
	}
	var hits []Hit
	given := map[string]bool{}
	for _, c := range ranked {
		if len(hits) < limit && !given[c.Excerpt] {
			given[c.Excerpt] = true
			c.Excerpt = asked.excerpt(c.Excerpt)
			hits = append(hits, c.Hit)
		}
	}
	return hits, nil
}

type search struct {
	index *Index
	query Query
	asked question
	found map[int64]*candidate
	// runs are the ranges of ids in scope, newest first.
	runs []run
}

type run struct{ first, last int64 }

// inScope is the condition on a source, given a query's project as ?1 and its session as ?2.
const inScope = `(?1 = '' OR project = ?1) AND (?2 = '' OR name = ?2 AND host != '')`

// gather scores passages by the index alone: each clause that one matches adds its rarity.
func (s *search) gather() error {
	err := s.index.query(`SELECT first, last FROM run JOIN source ON source = id WHERE `+inScope+` ORDER BY first DESC`,
		func(row *sqlite3.Stmt) { s.runs = append(s.runs, run{row.ColumnInt64(0), row.ColumnInt64(1)}) }, s.query.Project, s.query.Session)
	if err != nil || len(s.runs) == 0 {
		return err
	}
	var every []string
	var total float64
	for _, c := range s.asked.words {
		ids, err := s.matches(c.match, matchesPerClause)
		if err != nil {
			return err
		}
		s.credit(ids, rarity(ids))
		every, total = append(every, c.match), total+rarity(ids)
	}
	// What was said is asked for by itself, or newer tool output could crowd it out.
	all := strings.Join(every, " AND ")
	for i, match := range []string{all, all + " AND " + spokenTerm} {
		ids, err := s.matches(match, shortlistSize)
		if err != nil {
			return err
		}
		s.credit(ids, 0)
		for _, id := range ids {
			s.found[id].complete, s.found[id].score = true, total*(1+float64(i)/100)
		}
		if len(ids) < shortlistSize {
			break
		}
	}
	for _, c := range s.asked.phrases {
		ids, err := s.matches(c.match, shortlistSize)
		if err != nil {
			return err
		}
		s.credit(ids, total/2)
	}
	return nil
}

func rarity(matches []int64) float64 {
	return math.Log(1 + 4*matchesPerClause/float64(len(matches)+1))
}

func (s *search) credit(ids []int64, score float64) {
	for _, id := range ids {
		if s.found[id] == nil {
			s.found[id] = &candidate{Hit: Hit{ID: id}}
		}
		s.found[id].score += score
	}
}

// matches gives the passages in scope that match, the last indexed first.
func (s *search) matches(match string, limit int) (ids []int64, err error) {
	runs := s.runs
	err = s.index.scan(`SELECT rowid FROM terms WHERE terms MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC`, func(row *sqlite3.Stmt) bool {
		id := row.ColumnInt64(0)
		for len(runs) > 1 && id < runs[0].first {
			runs = runs[1:]
		}
		if id <= runs[0].last {
			ids = append(ids, id)
		}
		return len(ids) < limit
	}, match, runs[len(runs)-1].first, runs[0].last)
	return ids, err
}

// rank reads the best candidates, and orders them by who spoke and how much of the text is to the point.
func (s *search) rank() ([]*candidate, error) {
	shortlist := slices.SortedFunc(maps.Values(s.found), better)
	var ranked []*candidate
	for _, c := range shortlist[:min(len(shortlist), shortlistSize)] {
		found, err := s.index.load(c, s.query)
		if err != nil {
			return nil, err
		}
		if !found {
			continue
		}
		folded, repeats := fold(c.Excerpt), 0.0
		for _, word := range s.asked.words {
			_, count := word.find(folded)
			repeats += float64(min(count, 4)) / float64(4*len(s.asked.words))
		}
		brevity := 1 - float64(len(c.Excerpt))/(4*passageSize)
		c.score *= c.voice.weight() * brevity * (1 + repeats/4)
		ranked = append(ranked, c)
	}
	slices.SortFunc(ranked, better)
	return ranked, nil
}

func (v voice) weight() float64 {
	switch v {
	case voicePerson:
		return 1.25
	case voiceTool:
		return 0.65
	}
	return 1
}

// load fills c in, if it is in scope. Every hit passes through here.
func (x *Index) load(c *candidate, q Query) (found bool, err error) {
	err = x.query(`SELECT host, name, origin, text, at, voice FROM passage JOIN source ON source = source.id
		WHERE passage.id = ?3 AND `+inScope,
		func(row *sqlite3.Stmt) {
			found, c.Host, c.Origin, c.Excerpt = true, row.ColumnText(0), row.ColumnText(2), row.ColumnText(3)
			c.At, c.voice = time.UnixMilli(row.ColumnInt64(4)).UTC(), voice(row.ColumnInt64(5))
			if c.Host != "" {
				c.Session = row.ColumnText(1)
			}
		}, q.Project, q.Session, c.ID)
	return found, err
}

// Around gives a hit and up to n passages on either side, in order, each in full
// (2,000 bytes at most). Of q, only the scope counts.
func (x *Index) Around(ctx context.Context, id int64, q Query, n int) ([]Hit, error) {
	const side = `SELECT id FROM passage WHERE source = (SELECT source FROM passage WHERE id = ?1) AND `
	var hits []Hit
	err := x.read(ctx, func() error {
		var ids []int64
		err := x.query(`SELECT id FROM (`+side+`id <= ?1 ORDER BY id DESC LIMIT ?2 + 1)
			UNION SELECT id FROM (`+side+`id > ?1 ORDER BY id LIMIT ?2) ORDER BY id`,
			func(row *sqlite3.Stmt) { ids = append(ids, row.ColumnInt64(0)) }, id, int64(min(max(n, 0), (MaxHits-1)/2)))
		for _, id := range ids {
			c := candidate{Hit: Hit{ID: id}}
			if found, err := x.load(&c, q); err != nil || !found {
				return err
			}
			c.Excerpt = strings.Map(printable, c.Excerpt)
			hits = append(hits, c.Hit)
		}
		return err
	})
	if err == nil && len(hits) == 0 {
		err = ErrNoHit
	}
	return hits, err
}

// printable drops the control characters that a terminal would obey.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}
