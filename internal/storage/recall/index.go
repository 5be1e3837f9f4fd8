// Package recall searches what was said in sessions, and our own notes.
//
// An [Index] is one private SQLite file that several processes may share. It keeps
// its own redacted copy of the text, in short passages, so a hit outlives the
// transcript. [Index.Sync] and [Index.SyncNotes] feed it; [Index.Search] asks it.
package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
)

// version changes with the schema, and with the way that text becomes terms.
const version = 1

// A source is a session or, where host is empty, a file of notes. Passage ids are
// never reused, because people and agents hold on to them. A run is a range of ids
// that belong to one source, by which a search tells cheaply what is in its scope.
const schema = `
CREATE TABLE source (
	id INTEGER PRIMARY KEY, project TEXT NOT NULL, host TEXT NOT NULL, name TEXT NOT NULL,
	UNIQUE (project, host, name));
CREATE TABLE progress (
	source INTEGER NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL, place TEXT NOT NULL,
	PRIMARY KEY (source, path)) WITHOUT ROWID;
CREATE TABLE passage (
	id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL, digest INTEGER NOT NULL,
	at INTEGER NOT NULL, voice INTEGER NOT NULL, origin TEXT NOT NULL, text TEXT NOT NULL,
	UNIQUE (source, digest));
CREATE INDEX passage_time ON passage (at);
CREATE TABLE run (first INTEGER PRIMARY KEY, last INTEGER NOT NULL, source INTEGER NOT NULL);
CREATE TABLE forgotten (host TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (host, name)) WITHOUT ROWID;
CREATE TABLE horizon (at INTEGER NOT NULL);
INSERT INTO horizon VALUES (0);
CREATE VIRTUAL TABLE terms USING fts5 (
	text, content='', contentless_delete=1, tokenize="porter ascii tokenchars '_'");
INSERT INTO terms (terms, rank) VALUES ('automerge', 8), ('hashsize', 8388608);
`

// Index is the search index. It is safe for concurrent use.
type Index struct {
	path string

	mu         sync.Mutex
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// Open opens the index at path, creating it, for this user only, if need be.
func Open(path string) (*Index, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if file.Close(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("search index %s is not a regular file; delete it to start a new one", path))
	}

	// modeof makes the journal as private as the file.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "modeof=" + url.PathEscape(path)}
	uri.RawQuery = strings.ReplaceAll(uri.RawQuery, "&", "%26")
	x := &Index{path: path, statements: map[string]*sqlite3.Stmt{}}
	if x.conn, err = sqlite3.Open(uri.String()); err != nil {
		return nil, x.explain(err)
	}
	if err := x.setUp(); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

func (x *Index) setUp() error {
	// The rollback journal stays: a write-ahead log would keep forgotten text for
	// as long as any other process was reading.
	err := cmp.Or(x.conn.BusyTimeout(time.Minute), fts5.Register(x.conn),
		x.conn.Exec(`PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY`))
	if err != nil {
		return x.explain(err)
	}
	var found int64
	readVersion := func() (err error) {
		found, err = x.number(`PRAGMA user_version`)
		return err
	}
	err = x.read(context.Background(), readVersion)
	if err == nil && found == 0 {
		err = x.write(context.Background(), func() error {
			if err := readVersion(); err != nil || found != 0 {
				return err
			}
			return x.conn.Exec(fmt.Sprint(schema, "PRAGMA user_version = ", version))
		})
	}
	if found > version {
		return fmt.Errorf("search index %s is from a newer ctxkeel; upgrade to use it", x.path)
	}
	return err
}

// Close ends the use of the index.
func (x *Index) Close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, statement := range x.statements {
		statement.Close()
	}
	clear(x.statements)
	return x.conn.Close()
}

func (x *Index) read(ctx context.Context, work func() error) error {
	return x.transact(ctx, "BEGIN", work)
}

func (x *Index) write(ctx context.Context, work func() error) error {
	return x.transact(ctx, "BEGIN IMMEDIATE", work)
}

func (x *Index) transact(ctx context.Context, begin string, work func() error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.conn.SetInterrupt(ctx)
	err := x.conn.Exec(begin)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = x.conn.Exec("COMMIT")
	}
	x.conn.SetInterrupt(context.Background())
	if !x.conn.GetAutocommit() {
		err = errors.Join(err, x.conn.Exec("ROLLBACK"))
	}
	if err != nil {
		return cmp.Or(ctx.Err(), x.explain(err))
	}
	return nil
}

// explain leaves a damaged index in place: it may hold the only copy of old sessions.
func (x *Index) explain(err error) error {
	if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) {
		return fmt.Errorf("search index %s is damaged; delete it to start a new one: %w", x.path, err)
	}
	return fmt.Errorf("search index: %w", err)
}

// query calls each for every row, within a transaction. An argument is a string or an int64.
func (x *Index) query(sql string, each func(row *sqlite3.Stmt), args ...any) error {
	return x.scan(sql, func(row *sqlite3.Stmt) bool { each(row); return true }, args...)
}

// scan is query that stops when more returns false.
func (x *Index) scan(sql string, more func(row *sqlite3.Stmt) bool, args ...any) (err error) {
	statement := x.statements[sql]
	if statement == nil {
		if statement, _, err = x.conn.Prepare(sql); err != nil {
			return err
		}
		x.statements[sql] = statement
	}
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			err = statement.BindText(i+1, text)
		} else {
			err = statement.BindInt64(i+1, arg.(int64))
		}
		if err != nil {
			return err
		}
	}
	for statement.Step() {
		if !more(statement) {
			break
		}
	}
	return cmp.Or(statement.Err(), statement.Reset())
}

func (x *Index) exec(sql string, args ...any) error {
	return x.query(sql, func(*sqlite3.Stmt) {}, args...)
}

// number gives the first column of a query's one row, or 0 without a row.
func (x *Index) number(sql string, args ...any) (n int64, err error) {
	err = x.query(sql, func(row *sqlite3.Stmt) { n = row.ColumnInt64(0) }, args...)
	return n, err
}
