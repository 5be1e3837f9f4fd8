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

// database is the connection to an index's file. Its queries run within read or write.
type database struct {
	path string

	mu         sync.Mutex
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// connect opens the file at path, creating it, for this user only, if need be.
func connect(path string) (*database, error) {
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
	db := &database{path: path, statements: map[string]*sqlite3.Stmt{}}
	if db.conn, err = sqlite3.Open(uri.String()); err != nil {
		return nil, db.explain(err)
	}
	// The rollback journal stays: a write-ahead log would keep forgotten text for
	// as long as any other process was reading.
	err = cmp.Or(db.conn.BusyTimeout(time.Minute), fts5.Register(db.conn),
		db.conn.Exec(`PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY`))
	if err != nil {
		db.close()
		return nil, db.explain(err)
	}
	return db, nil
}

func (db *database) close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, statement := range db.statements {
		statement.Close()
	}
	clear(db.statements)
	return db.conn.Close()
}

func (db *database) read(ctx context.Context, work func() error) error {
	return db.transact(ctx, "BEGIN", work)
}

func (db *database) write(ctx context.Context, work func() error) error {
	return db.transact(ctx, "BEGIN IMMEDIATE", work)
}

func (db *database) transact(ctx context.Context, begin string, work func() error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.conn.SetInterrupt(ctx)
	err := db.conn.Exec(begin)
	if err == nil {
		err = work()
	}
	if err == nil {
		err = db.conn.Exec("COMMIT")
	}
	db.conn.SetInterrupt(context.Background())
	if !db.conn.GetAutocommit() {
		err = errors.Join(err, db.conn.Exec("ROLLBACK"))
	}
	if err != nil {
		return cmp.Or(ctx.Err(), db.explain(err))
	}
	return nil
}

// explain leaves a damaged index in place: it may hold the only copy of old sessions.
func (db *database) explain(err error) error {
	if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) {
		return fmt.Errorf("search index %s is damaged; delete it to start a new one: %w", db.path, err)
	}
	return fmt.Errorf("search index: %w", err)
}

// query calls each for every row, within a transaction. An argument is a string or an int64.
func (db *database) query(sql string, each func(row *sqlite3.Stmt), args ...any) error {
	return db.scan(sql, func(row *sqlite3.Stmt) bool { each(row); return true }, args...)
}

// scan is query that stops when more returns false.
func (db *database) scan(sql string, more func(row *sqlite3.Stmt) bool, args ...any) (err error) {
	statement := db.statements[sql]
	if statement == nil {
		if statement, _, err = db.conn.Prepare(sql); err != nil {
			return err
		}
		db.statements[sql] = statement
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

func (db *database) exec(sql string, args ...any) error {
	return db.query(sql, func(*sqlite3.Stmt) {}, args...)
}

// number gives the first column of a query's one row, or 0 without a row.
func (db *database) number(sql string, args ...any) (n int64, err error) {
	err = db.query(sql, func(row *sqlite3.Stmt) { n = row.ColumnInt64(0) }, args...)
	return n, err
}
