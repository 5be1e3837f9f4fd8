package recall

import (
	"cmp"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Turn is a message beside a hit.
type Turn struct {
	ID      int64  `json:"id"`
	Origin  string `json:"origin"`
	Excerpt string `json:"excerpt"`
}

func (t *Turn) is(id int64) bool { return t != nil && t.ID == id }

// message is the passage of a dialogue that a walk stopped at.
type message struct {
	id           int64
	key          key
	origin, text string
}

// dialogue walks through what was said in one session. Its first error ends all walks.
type dialogue struct {
	db          *database
	first, last key
	err         error
}

func newDialogue(db *database, of key) *dialogue {
	return &dialogue{db: db, first: firstKey(laneSaid, of.source()), last: lastKey(laneSaid, of.source())}
}

// The voices to stop at. They are tested in the key, which needs no row to be read.
func byPeople() string {
	return fmt.Sprintf("key >> %d & 7 IN (%d, %d, %d)", sizeBits, voiceUser, voiceGuest, voiceAnswer)
}
func byAgent() string { return fmt.Sprintf("key >> %d & 7 = %d", sizeBits, voiceAgent) }

// find gives the first passage between two keys that meets a condition, walking from one to the other; or nil.
func (d *dialogue) find(from, to key, backward bool, condition string, args ...any) (found *message) {
	order := ""
	if backward {
		from, to, order = to, from, " DESC"
	}
	if d.err == nil {
		d.err = d.db.query(`SELECT id, key, origin, text FROM passage WHERE key BETWEEN ? AND ? AND `+condition+` ORDER BY key`+order+` LIMIT 1`,
			func(row *sqlite3.Stmt) {
				found = &message{row.ColumnInt64(0), key(row.ColumnInt64(1)), row.ColumnText(2), row.ColumnText(3)}
			}, append([]any{int64(from), int64(to)}, args...)...)
	}
	return found
}

// outcome gives the agent's last message in the turn that k is in or, if nothing follows k there, the next that a person sent.
func (d *dialogue) outcome(k key) *message {
	end, next := d.last, d.find(k+1, d.last, false, byPeople()+` AND part = 0`)
	if next != nil {
		end = next.key
	}
	return cmp.Or(d.find(end, k+1, true, byAgent()+` AND part = 0`), next)
}

// title passes over greetings and bare commands.
func (d *dialogue) title() string {
	const longest = 80
	opening := cmp.Or(d.find(d.first, d.last, false, byPeople()+` AND length(text) >= 20`), d.find(d.first, d.last, false, byPeople()))
	if opening == nil {
		return ""
	}
	return prose.Line(opening.text, longest)
}

// situate finds the other half of a passage's exchange. In an agent's work, many remarks lie between a request and its reply.
func situate(g *gathering, c *candidate, m *match) error {
	d := newDialogue(g.db, c.key)
	var other *message
	switch v := c.key.voice(); {
	case v.isPerson():
		other = d.outcome(c.key)
	case v == voiceAgent:
		next := d.find(c.key+1, d.last, false, `part = 0`)
		if c.passing = next != nil && next.key.voice() == voiceAgent; !c.passing {
			other = d.find(c.key, d.first, true, byPeople()+` AND part = 0`)
		}
	}
	if other != nil && g.matches[other.key.place()] != nil {
		m.exchange = g.matches[other.key.place()].words
	}
	return d.err
}

// surround gives a hit its session's title and its exchange.
func surround(g *gathering, c *candidate) error {
	// A reply this short, such as "yes, the second", means nothing without what it answers.
	const terse, turnSize = 80, 280
	if c.Host == "" {
		return nil
	}
	d := newDialogue(g.db, c.key)
	turn := func(m *message) *Turn {
		if m == nil {
			return nil
		}
		return &Turn{ID: m.id, Origin: m.origin, Excerpt: prose.Line(m.text, turnSize)}
	}
	switch v := c.key.voice(); {
	case v.lane() == laneTool:
		c.Before = turn(d.find(d.last, d.first, true, byPeople()+` AND part = 0 AND at <= ?`, c.At.UnixMilli()))
	case v == voiceAgent:
		c.Before, c.After = turn(d.find(c.key, d.first, true, byPeople()+` AND part = 0`)), turn(d.outcome(c.key))
	case v.isPerson():
		c.After = turn(d.outcome(c.key))
		if offer := d.find(c.key-1, d.first, true, `true`); offer != nil && offer.key.voice() == voiceAgent && len(c.text) <= terse && v != voiceAnswer {
			c.Before = &Turn{ID: offer.id, Origin: offer.origin, Excerpt: ending(offer.text, turnSize)}
		}
	}
	c.Title = d.title()
	return d.err
}
