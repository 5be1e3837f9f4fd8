package openclaw

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// The schema is private to the host and changes often, so it is probed, not assumed.
const (
	firstSchemaWithSessions = 14
	newestKnownSchema       = 23
)

// errNoSessions marks a database that is another program's, or from before the host kept sessions in one.
var errNoSessions = errors.New("not a database of OpenClaw sessions")

// database is an agent's store, and what its schema offers.
type database struct {
	*sqlitero.DB
	path    string
	version int
	// compressed says that a row may be in event_zstd.
	compressed bool
	// branched says that the host keeps a table of the live branch.
	branched bool
}

func openDatabase(ctx context.Context, path string) (*database, error) {
	conn, err := sqlitero.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	db := &database{DB: conn, path: path}
	if err := db.Snapshot(db.probe); err != nil {
		conn.Close()
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return db, nil
}

func (db *database) probe() error {
	err := db.Query("PRAGMA user_version", func(row sqlitero.Row) error {
		db.version = row.ColumnInt(0)
		return nil
	})
	if err != nil {
		return err
	}
	var missing []string
	has := func(table string, wanted ...string) []string {
		columns, columnsErr := db.Columns(table)
		err = errors.Join(err, columnsErr)
		for _, column := range wanted {
			if !slices.Contains(columns, column) {
				missing = append(missing, table+"."+column)
			}
		}
		return columns
	}
	nodes := has("session_nodes", "session_key", "current_session_id", "entry_json", "updated_at")
	events := has("transcript_events", "session_id", "seq", "event_json", "created_at")
	windows := has("session_windows", "session_id", "session_key")
	db.compressed = slices.Contains(events, "event_zstd")
	const active = "session_transcript_active_events"
	if db.branched = db.compressed || len(has(active)) > 0; db.branched {
		has(active, "session_id", "active_position", "event_seq")
	}

	ours := len(nodes)+len(events)+len(windows) > 0 || filepath.Base(db.path) == databaseName && db.version >= firstSchemaWithSessions
	switch {
	case err != nil:
		return err
	case !ours:
		return errNoSessions
	case len(missing) > 0:
		return fmt.Errorf("unknown OpenClaw database schema %d (this ctxkeel knows %d to %d): no %s",
			db.version, firstSchemaWithSessions, newestKnownSchema, strings.Join(missing, ", "))
	}
	return nil
}

// branch gives the SQL for the rows of session ?1 on its live branch, and for
// their position in it. Recovery from an overflow leaves dead copies of rows behind.
func (db *database) branch() (rows, position string) {
	if !db.branched {
		return "transcript_events e WHERE e.session_id = ?1", "e.seq"
	}
	return `session_transcript_active_events a
		CROSS JOIN transcript_events e ON e.session_id = a.session_id AND e.seq = a.event_seq
		WHERE a.session_id = ?1`, "a.active_position"
}

// content gives the SQL for a row's two forms, of which one is null.
func (db *database) content() string {
	if db.compressed {
		return "e.event_json, e.event_zstd"
	}
	return "e.event_json, NULL"
}
