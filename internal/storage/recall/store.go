package recall

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"
)

type source struct{ project, host, name string }

// sourceID adds the source if it is new.
func (db *database) sourceID(s source) (int64, error) {
	if err := db.exec(`INSERT OR IGNORE INTO source (project, host, name) VALUES (?, ?, ?)`, s.project, s.host, s.name); err != nil {
		return 0, err
	}
	return db.number(`SELECT id FROM source WHERE project = ? AND host = ? AND name = ?`, s.project, s.host, s.name)
}

// progress gives what was saved when path was last read, or empty strings.
func (db *database) progress(s source, path string) (stamp, place string, err error) {
	err = db.query(`SELECT stamp, place FROM progress JOIN source ON source = id WHERE project = ? AND host = ? AND name = ? AND path = ?`,
		func(row *sqlite3.Stmt) { stamp, place = row.ColumnText(0), row.ColumnText(1) }, s.project, s.host, s.name, path)
	return stamp, place, err
}

func (db *database) saveProgress(id int64, path, stamp, place string) error {
	return db.exec(`INSERT OR REPLACE INTO progress VALUES (?, ?, ?, ?)`, id, path, stamp, place)
}

// insert adds the passages that the source does not hold yet.
func (db *database) insert(source int64, passages []passage) error {
	var count [2]int64
	err := db.query(`SELECT said, tooled FROM source WHERE id = ?`,
		func(row *sqlite3.Stmt) { count = [2]int64{row.ColumnInt64(0), row.ColumnInt64(1)} }, source)
	if err != nil {
		return err
	}
	added := map[key]string{}
	for i := range passages {
		p := &passages[i]
		if err := db.supersede(source, p); err != nil {
			return err
		}
		k := newKey(source, count[p.voice.lane()], p)
		err := db.exec(`INSERT OR IGNORE INTO passage VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			p.id, source, p.digest, int64(k), p.at.UnixMilli(), int64(p.voice), p.part, p.origin, p.call, p.text)
		if err != nil {
			return err
		}
		if db.conn.Changes() > 0 {
			added[k.flipped()] = p.text
			count[p.voice.lane()]++
		}
	}
	err = db.exec(`UPDATE source SET said = ?2, tooled = ?3, first = (SELECT min(at) FROM passage WHERE source = ?1),
		last = (SELECT max(at) FROM passage WHERE source = ?1) WHERE id = ?1`, source, count[laneSaid], count[laneTool])
	// SQLite starts a new segment of terms whenever a row is lower than the one before.
	var terms termWriter
	for _, k := range slices.Sorted(maps.Keys(added)) {
		if err == nil {
			err = db.exec(`INSERT INTO terms (rowid, text) VALUES (?, ?)`, int64(k), terms.document(added[k]))
		}
	}
	return err
}

// supersede removes the earlier copy of p, if there is one, and gives p its id.
func (db *database) supersede(source int64, p *passage) (err error) {
	if p.head == 0 || p.head == p.digest {
		return nil
	}
	if p.id, err = db.number(`SELECT id FROM passage WHERE source = ? AND digest = ?`, source, p.head); p.id != 0 {
		_, err = db.remove(`id = ?`, p.id)
	}
	return err
}

// transfer hands move the passages that a query selects, a batch at a time. The query takes the source, and the id to go on from.
func (db *database) transfer(query string, source int64, move func([]passage) error) error {
	for after := int64(0); ; {
		var batch []passage
		err := db.query(query+` ORDER BY id LIMIT 1000`, func(row *sqlite3.Stmt) {
			after = row.ColumnInt64(0)
			batch = append(batch, passage{
				id: after, digest: row.ColumnInt64(1), at: time.UnixMilli(row.ColumnInt64(2)), voice: voice(row.ColumnInt64(3)),
				part: row.ColumnInt64(4), origin: row.ColumnText(5), call: row.ColumnText(6), text: row.ColumnText(7),
			})
		}, source, after)
		if err != nil || batch == nil {
			return err
		}
		if err := move(batch); err != nil {
			return err
		}
	}
}

// remove deletes the passages that meet an SQL condition, and reports whether any did.
func (db *database) remove(condition string, args ...any) (bool, error) {
	// SQL has no exclusive or.
	flippedKeys := fmt.Sprintf(`DELETE FROM terms WHERE rowid IN (SELECT (key | %d) - (key & %[1]d) FROM passage WHERE `, key(0).flipped())
	if err := db.exec(flippedKeys+condition+`)`, args...); err != nil {
		return false, err
	}
	err := db.exec(`DELETE FROM passage WHERE `+condition, args...)
	return db.conn.Changes() > 0, err
}

// drop deletes the sources that meet an SQL condition, and reports whether they had passages.
func (db *database) drop(condition string, args ...any) (bool, error) {
	theirs := `source IN (SELECT id FROM source WHERE ` + condition + `)`
	removed, err := db.remove(theirs, args...)
	return removed, cmp.Or(err, db.exec(`DELETE FROM progress WHERE `+theirs, args...), db.exec(`DELETE FROM source WHERE `+condition, args...))
}

// scrub follows a removal that must leave no word behind. Deleting only hides terms, until their segments are merged.
func (db *database) scrub(removed bool, err error) error {
	if err != nil || !removed {
		return err
	}
	return db.exec(`INSERT INTO terms (terms) VALUES ('optimize')`)
}
