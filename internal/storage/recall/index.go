// Package recall searches what past sessions left behind.
//
// An [Index] is one private SQLite file that several processes may share. It keeps
// its own redacted copy of the text, in short passages, so a hit outlives the
// transcript. [Index.Sync] and [Index.SyncNotes] feed it; [Index.Search] asks it.
package recall

import (
	"cmp"
	"context"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// Index is the search index. It is safe for concurrent use.
type Index struct{ db *database }

// Open opens the index at path. It creates one, for this user only, or upgrades an older one if need be.
func Open(path string) (*Index, error) {
	db, err := connect(path)
	if err != nil {
		return nil, err
	}
	if err := setUp(db); err != nil {
		db.close()
		return nil, err
	}
	return &Index{db}, nil
}

// Close ends the use of the index.
func (x *Index) Close() error { return x.db.close() }

// Named is a session in the index.
type Named struct{ Host, ID string }

// Sessions lists the indexed sessions whose ids start with prefix.
func (x *Index) Sessions(ctx context.Context, prefix string) (found []Named, err error) {
	err = x.db.read(ctx, func() error {
		return x.db.query(`SELECT DISTINCT host, name FROM source WHERE host != '' AND substr(name, 1, length(?1)) = ?1`, func(row *sqlite3.Stmt) {
			found = append(found, Named{row.ColumnText(0), row.ColumnText(1)})
		}, prefix)
	})
	return found, err
}

// Projects lists the projects that anything is indexed under.
func (x *Index) Projects(ctx context.Context) (found []string, err error) {
	err = x.db.read(ctx, func() error {
		return x.db.query(`SELECT DISTINCT project FROM source`, func(row *sqlite3.Stmt) { found = append(found, row.ColumnText(0)) })
	})
	return found, err
}

// Merge moves all that is indexed under one project to another.
func (x *Index) Merge(ctx context.Context, from, to string) error {
	if from == to {
		return nil
	}
	return x.db.write(ctx, func() error {
		if err := x.db.exec(`UPDATE OR IGNORE source SET project = ? WHERE project = ?`, to, from); err != nil {
			return err
		}
		// What is left is under both. A note follows its file, but either copy of a session may hold more.
		twins := map[int64]int64{}
		err := x.db.query(`SELECT a.id, b.id FROM source a JOIN source b USING (host, name) WHERE a.project = ? AND b.project = ? AND host != ''`,
			func(row *sqlite3.Stmt) { twins[row.ColumnInt64(0)] = row.ColumnInt64(1) }, from, to)
		for old, kept := range twins {
			err = cmp.Or(err, x.db.transfer(`SELECT id, digest, at, voice, part, origin, call, text FROM passage WHERE source = ?1 AND id > ?2`, old,
				func(batch []passage) error {
					_, err := x.db.remove(`source = ? AND id <= ?`, old, batch[len(batch)-1].id)
					return cmp.Or(err, x.db.insert(kept, batch))
				}))
		}
		if err == nil {
			_, err = x.db.drop(`project = ?`, from)
		}
		return err
	})
}

// Forget overwrites all that the index holds of a session, and never reads it again.
// Notes that were made of the session are files of their own, and stay.
func (x *Index) Forget(ctx context.Context, hostName, session string) error {
	return x.db.write(ctx, func() error {
		return cmp.Or(
			x.db.scrub(x.db.drop(`host = ? AND name = ?`, hostName, session)),
			x.db.exec(`INSERT OR IGNORE INTO forgotten VALUES (?, ?)`, hostName, session))
	})
}

// Expire overwrites what was said before a time, and keeps it from being added
// again. Notes stay for as long as their files do. Finding something to expire
// costs a rewrite of every term, so let the time advance by days.
func (x *Index) Expire(ctx context.Context, before time.Time) error {
	return x.db.write(ctx, func() error {
		return cmp.Or(
			x.db.scrub(x.db.remove(`source IN (SELECT id FROM source WHERE host != '') AND at < ?`, before.UnixMilli())),
			x.db.exec(`UPDATE horizon SET at = ?1 WHERE at != ?1`, before.UnixMilli()))
	})
}
