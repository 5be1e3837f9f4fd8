package recall

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// ErrNoHit reports an id that is unknown, or outside the query's scope.
var ErrNoHit = errors.New("no such hit")

// load reads the passage that meets a condition on ?3, or gives nil if none in scope does. All that leaves the index passes through here.
func load(db *database, q Query, condition string, arg any) (c *candidate, err error) {
	err = db.query(`SELECT passage.id, key, project, host, name, origin, call, at, text FROM passage JOIN source ON source = source.id
		WHERE `+condition+` AND `+inScope, func(row *sqlite3.Stmt) {
		c = &candidate{key: key(row.ColumnInt64(1)), text: row.ColumnText(8), Hit: Hit{
			ID: row.ColumnInt64(0), Project: row.ColumnText(2), Host: row.ColumnText(3),
			Origin: row.ColumnText(5), Call: row.ColumnText(6), At: time.UnixMilli(row.ColumnInt64(7)).UTC(),
		}}
		if c.Host != "" {
			c.Session = row.ColumnText(4)
		}
	}, q.Project, q.Session, arg)
	return c, err
}

// Around gives a hit and up to n passages on either side, in order, each in full (2,000 bytes
// at most). Of other tools' text it gives only the first passage. Of q, only the project and session count.
func (x *Index) Around(ctx context.Context, id int64, q Query, n int) (hits []Hit, err error) {
	const side = `SELECT * FROM (SELECT p.at, p.id FROM passage hit JOIN passage p INDEXED BY passage_order USING (source)
		WHERE hit.id = ?1 AND (p.part = 0 OR p.key >> 60 = 0 OR p.digest - p.part = hit.digest - hit.part) AND `
	err = x.db.read(ctx, func() error {
		var ids []int64
		err := x.db.query(side+`p.at <= hit.at AND (p.at < hit.at OR p.id <= hit.id) ORDER BY p.at DESC, p.id DESC LIMIT ?2 + 1)
			UNION `+side+`p.at >= hit.at AND (p.at > hit.at OR p.id > hit.id) ORDER BY p.at, p.id LIMIT ?2) ORDER BY 1, 2`,
			func(row *sqlite3.Stmt) { ids = append(ids, row.ColumnInt64(1)) }, id, int64(min(max(n, 0), (maxHits-1)/2)))
		for _, id := range ids {
			c, err := load(x.db, q, `passage.id = ?3`, id)
			if c == nil {
				return err
			}
			c.Excerpt = prose.Visible(strings.TrimRight(c.text, " \r\n"))
			hits = append(hits, c.Hit)
		}
		return err
	})
	if err == nil && len(hits) == 0 {
		err = ErrNoHit
	}
	return hits, err
}

// errNoResult reports a tool call that is unknown, or outside the query's scope.
var errNoResult = errors.New("no result of that call is in the index")

// Result gives the whole result of a tool call, as its Excerpt. Of several with that id it gives the longest,
// since a host may write a result again in short. Of q, only the project and session count.
func (x *Index) Result(ctx context.Context, call string, q Query) (whole Hit, err error) {
	err = x.db.read(ctx, func() error {
		var starts []int64
		err := x.db.query(fmt.Sprint(`SELECT id FROM passage WHERE call = ? AND part = 0 AND voice = `, voiceResult),
			func(row *sqlite3.Stmt) { starts = append(starts, row.ColumnInt64(0)) }, call)
		for _, id := range starts {
			var c *candidate
			if err == nil {
				c, err = load(x.db, q, `passage.id = ?3`, id)
			}
			if c == nil {
				continue
			}
			var text strings.Builder
			err = x.db.query(`SELECT p.text FROM passage first JOIN passage p USING (source) WHERE first.id = ?1
				AND p.digest BETWEEN first.digest AND first.digest + ?2 AND p.digest - p.part = first.digest ORDER BY p.digest`,
				func(row *sqlite3.Stmt) { text.Write(row.ColumnRawText(0)) }, id, int64(maxResult))
			if c.Excerpt = text.String(); len(c.Excerpt) > len(whole.Excerpt) {
				whole = c.Hit
			}
		}
		return err
	})
	if err == nil && whole.ID == 0 {
		err = errNoResult
	}
	return whole, err
}
