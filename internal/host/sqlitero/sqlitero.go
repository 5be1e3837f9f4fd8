// Package sqlitero reads a SQLite database that another program is writing.
//
// Each query is a transaction of its own. Keep them short, with LIMIT, because an
// open one stalls the writer's checkpoints.
package sqlitero

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// busyTimeout is how long a locked database is retried. It is within a hook's deadline.
const busyTimeout = time.Second

// Is reports whether path is a SQLite database.
func Is(path string) bool {
	const magic = "SQLite format 3\x00"
	file, _, err := disk.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(file, head)
	return err == nil && string(head) == magic
}

// DB is a read-only connection, for one goroutine.
type DB struct {
	conn *sqlite3.Conn
	ctx  context.Context
}

// Row is the current row of a query. Its raw columns are valid until the next one.
type Row = *sqlite3.Stmt

// Open connects to the database at path. A missing file is fs.ErrNotExist.
// Queries end with ctx's error once it is done.
func Open(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is %w", path, disk.ErrIrregular)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro"}
	conn, err := sqlite3.OpenFlags(uri.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := conn.BusyTimeout(busyTimeout); err != nil {
		conn.Close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	conn.SetInterrupt(ctx)
	return &DB{conn: conn, ctx: ctx}, nil
}

// Close ends the connection.
func (db *DB) Close() error { return db.conn.Close() }

// Query calls each for every row, until it returns an error. An argument is a string, an int or an int64.
func (db *DB) Query(query string, each func(Row) error, args ...any) error {
	err := db.query(query, each, args)
	if err != nil && db.ctx.Err() != nil {
		return db.ctx.Err()
	}
	return err
}

func (db *DB) query(query string, each func(Row) error, args []any) error {
	stmt, _, err := db.conn.Prepare(query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			err = stmt.BindText(i+1, arg)
		case int:
			err = stmt.BindInt(i+1, arg)
		case int64:
			err = stmt.BindInt64(i+1, arg)
		default:
			err = fmt.Errorf("cannot bind a %T", arg)
		}
		if err != nil {
			return err
		}
	}
	for stmt.Step() {
		if err := each(stmt); err != nil {
			return err
		}
	}
	return stmt.Err()
}

// Snapshot runs read with every query in it seeing the same state of the database.
func (db *DB) Snapshot(read func() error) (err error) {
	if err := db.Query("BEGIN", nil); err != nil {
		return err
	}
	defer func() {
		// The transaction must end even if ctx has, and an interrupt may have ended it already.
		db.conn.SetInterrupt(context.Background())
		if !db.conn.GetAutocommit() {
			if endErr := db.conn.Exec("ROLLBACK"); err == nil {
				err = endErr
			}
		}
		db.conn.SetInterrupt(db.ctx)
	}()
	return read()
}

// Columns lists a table's columns, and none if there is no such table.
func (db *DB) Columns(table string) ([]string, error) {
	var names []string
	err := db.Query("SELECT name FROM pragma_table_info(?)", func(row Row) error {
		names = append(names, row.ColumnText(0))
		return nil
	}, table)
	return names, err
}

// Missing lists, as table.column, those of the wanted columns that the table lacks.
func (db *DB) Missing(table string, wanted ...string) ([]string, error) {
	have, err := db.Columns(table)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, column := range wanted {
		if !slices.Contains(have, column) {
			missing = append(missing, table+"."+column)
		}
	}
	return missing, nil
}
