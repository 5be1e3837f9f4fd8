package recall

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// version changes with the schema, and with the way that text becomes terms.
const version = 2

// A source is a session or, where host is empty, a file of notes. It counts the passages
// that it has had in each lane, and spans their times.
const sourceSchema = `
CREATE TABLE source (
	id INTEGER PRIMARY KEY, project TEXT NOT NULL, host TEXT NOT NULL, name TEXT NOT NULL,
	said INTEGER NOT NULL DEFAULT 0, tooled INTEGER NOT NULL DEFAULT 0, first INTEGER, last INTEGER,
	UNIQUE (project, host, name));
CREATE TABLE progress (
	source INTEGER NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL, place TEXT NOT NULL,
	PRIMARY KEY (source, path)) WITHOUT ROWID;
CREATE TABLE forgotten (host TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (host, name)) WITHOUT ROWID;
CREATE TABLE horizon (at INTEGER NOT NULL);
INSERT INTO horizon VALUES (0);
`

// Passage ids are never reused, because people and agents hold on to them. A passage's terms are filed under its flipped [key].
const passageSchema = `
CREATE TABLE passage (
	id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL, digest INTEGER NOT NULL, key INTEGER NOT NULL UNIQUE,
	at INTEGER NOT NULL, voice INTEGER NOT NULL, part INTEGER NOT NULL, origin TEXT NOT NULL, call TEXT NOT NULL, text TEXT NOT NULL,
	UNIQUE (source, digest));
CREATE INDEX source_name ON source (host, name);
CREATE INDEX passage_order ON passage (source, at);
CREATE INDEX passage_result ON passage (call) WHERE part = 0 AND voice = 6;
CREATE VIRTUAL TABLE terms USING fts5 (
	text, content='', contentless_delete=1, tokenize="porter ascii tokenchars '_'");
INSERT INTO terms (terms, rank) VALUES ('automerge', 8), ('hashsize', 8388608);
`

func setUp(db *database) error {
	var found int64
	readVersion := func() (err error) {
		found, err = db.number(`PRAGMA user_version`)
		return err
	}
	err := db.read(context.Background(), readVersion)
	if err == nil && found < version {
		err = db.write(context.Background(), func() (err error) {
			switch err = readVersion(); { // another process may have been quicker
			case err != nil || found >= version:
				return err
			case found == 0:
				err = db.conn.Exec(sourceSchema + passageSchema)
			default:
				err = upgrade(db)
			}
			return cmp.Or(err, db.conn.Exec(fmt.Sprint("PRAGMA user_version = ", version)))
		})
	}
	if found > version {
		return fmt.Errorf("search index %s is from a newer ctxkeel; upgrade to use it", db.path)
	}
	return err
}

// upgrade carries the passages of version 1 over with their ids, redacted by today's rules. That version kept
// only the head of a tool's text, so progress is dropped: transcripts that still exist are read once more.
func upgrade(db *database) error {
	err := db.conn.Exec(`
		DROP TABLE terms; DROP TABLE run; DROP INDEX passage_time; ALTER TABLE passage RENAME TO earlier;
		ALTER TABLE source ADD said INTEGER NOT NULL DEFAULT 0; ALTER TABLE source ADD tooled INTEGER NOT NULL DEFAULT 0;
		ALTER TABLE source ADD first INTEGER; ALTER TABLE source ADD last INTEGER;
		DELETE FROM progress WHERE source IN (SELECT id FROM source WHERE host != '');
		CREATE INDEX earlier_source ON earlier (source);` + passageSchema + `
		INSERT INTO sqlite_sequence SELECT 'passage', seq FROM sqlite_sequence WHERE name = 'earlier'`)
	var sources []int64
	err = cmp.Or(err, db.query(`SELECT id FROM source`, func(row *sqlite3.Stmt) { sources = append(sources, row.ColumnInt64(0)) }))
	for _, id := range sources {
		if err != nil {
			break
		}
		err = db.transfer(`SELECT id, digest, at, voice, 0, origin, '', text FROM earlier WHERE source = ?1 AND id > ?2`, id, func(batch []passage) error {
			for i := range batch {
				p := &batch[i]
				if p.voice == voiceUser && p.origin != OriginUser {
					p.voice = voiceGuest
				}
				if text := clean(p.text); text != p.text && p.voice != voiceNote {
					p.text, p.digest = text, digestOf(p.at, p.origin, text)
				} else {
					p.text = text
				}
			}
			return cmp.Or(db.exec(`DELETE FROM earlier WHERE source = ? AND id <= ?`, id, batch[len(batch)-1].id), db.insert(id, batch))
		})
	}
	return cmp.Or(err, db.conn.Exec(`DROP TABLE earlier`))
}

// headDigest is the digest of what version 1 kept of a tool's clean text.
func headDigest(ev *event.Event, text string) int64 {
	size := 800
	if ev.Kind == event.Result && ev.Failed {
		size = passageSize
	}
	head, rest := cut(text, size)
	if rest != "" {
		head += "…"
	}
	return digestOf(ev.At, OriginTool, head)
}
