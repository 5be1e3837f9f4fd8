package opencode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// missingColumns lists what the queries here need and the database lacks.
func missingColumns(db *sqlitero.DB) ([]string, error) {
	var missing []string
	for _, table := range [][]string{
		{"session", "id", "parent_id", "directory", "time_updated"},
		{"message", "id", "session_id", "time_created", "time_updated", "data"},
		{"part", "id", "message_id", "time_created", "time_updated", "data"},
	} {
		columns, err := db.Missing(table[0], table[1:]...)
		if err != nil {
			return nil, err
		}
		missing = append(missing, columns...)
	}
	return missing, nil
}

// The newest reply may still be growing behind a prompt that was queued after it.
const listQuery = `SELECT s.id, s.time_updated, (
	SELECT coalesce(max(max(m.time_updated, coalesce((SELECT max(time_updated) FROM part WHERE message_id = m.id), 0))), 0)
	FROM (SELECT id, time_updated FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 2) m
) FROM session s`

func databaseSessions(ctx context.Context, path string) ([]host.Ref, error) {
	db, err := sqlitero.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if missing, err := missingColumns(db); err != nil || len(missing) > 0 {
		return nil, wrapRead(path, err)
	}
	var refs []host.Ref
	err = db.Query(listQuery, func(row sqlitero.Row) error {
		touched, written := row.ColumnInt64(1), row.ColumnInt64(2)
		refs = append(refs, host.Ref{
			Host: Name, ID: row.ColumnText(0), Path: path,
			Updated: time.UnixMilli(max(touched, written)), Stamp: fmt.Sprintf("%x.%x", touched, written),
		})
		return nil
	})
	return refs, wrapRead(path, err)
}

func wrapRead(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read %s: %w", path, err)
}

func holdsSession(path, id string) (found bool) {
	db, err := sqlitero.Open(context.Background(), path)
	if err != nil {
		return false
	}
	defer db.Close()
	_ = db.Query("SELECT 1 FROM session WHERE id = ?1", func(sqlitero.Row) error {
		found = true
		return nil
	}, id)
	return found
}

// page is how many messages are read in one transaction.
const page = 200

// errPause ends a query at a row that the host is still writing.
var errPause = errors.New("the row is unfinished")

// tables reads one session's rows into a reader.
type tables struct {
	*reader
	db      *sqlitero.DB
	session string
	cur     *host.Cursor
	// touched is when the host last marked the session as changed, which it does once a prompt is whole.
	touched         int64
	messages, parts fastjson.Parser
}

func (r *reader) readDatabase(ctx context.Context, ref host.Ref, cur *host.Cursor) error {
	db, err := sqlitero.Open(ctx, ref.Path)
	if err != nil {
		return err
	}
	defer db.Close()
	t := tables{reader: r, db: db, session: ref.ID, cur: cur}
	for more := true; more && err == nil; {
		if err = ctx.Err(); err == nil {
			err = db.Snapshot(func() (err error) {
				more, err = t.readPage()
				return err
			})
		}
	}
	if errors.Is(err, errPause) {
		return nil
	}
	return err
}

func (t *tables) readPage() (more bool, err error) {
	if err := t.readSession(); err != nil {
		return false, err
	}
	const query = `SELECT id, time_created, data FROM message
		WHERE session_id = ?1 AND (time_created, id) >= (?2, ?3) ORDER BY time_created, id LIMIT ?4`
	rows, resumeAt := 0, t.Message
	err = t.db.Query(query, func(row sqlitero.Row) error {
		id := row.ColumnText(0)
		if rows++; rows == 1 && resumeAt != "" && id != resumeAt {
			return host.ErrRewritten
		}
		if id == resumeAt && t.Done {
			return nil
		}
		return t.readMessage(id, row.ColumnInt64(1), row.ColumnRawText(2))
	}, t.session, t.cur.Offset, t.Message, page)
	if err == nil && rows == 0 && resumeAt != "" {
		err = host.ErrRewritten // an undo deletes the messages that it takes back
	}
	return rows == page, err
}

func (t *tables) readSession() error {
	found := false
	err := t.db.Query("SELECT directory, parent_id, time_updated FROM session WHERE id = ?1", func(row sqlitero.Row) error {
		found, t.touched = true, row.ColumnInt64(2)
		t.describeSession(row.ColumnText(0), row.ColumnText(1))
		return nil
	}, t.session)
	if err == nil && !found {
		err = fmt.Errorf("session %s: %w", t.session, fs.ErrNotExist)
	}
	return err
}

func (t *tables) readMessage(id string, created int64, data []byte) (err error) {
	info, _ := host.Parse(&t.messages, data)
	if id != t.Message {
		t.cur.Offset, t.position = created, position{Message: id}
	}
	if info == nil {
		t.cur.Damaged, t.Done = t.cur.Damaged+1, true
		return nil
	}
	m := message{id: id, at: time.UnixMilli(created).UTC(), info: info}
	if m.final = info.Exists("time", "completed"); !m.final {
		if m.final, err = t.isOver(&m); err != nil {
			return err
		}
	}
	if !m.final && !m.streams() {
		return errPause
	}
	err = t.db.Query("SELECT id, data FROM part WHERE message_id = ?1 AND id > ?2 ORDER BY id", func(row sqlitero.Row) error {
		part, err := host.Parse(&t.parts, row.ColumnRawText(1))
		if err != nil {
			t.cur.Damaged++
		} else if !t.part(&m, part) {
			return errPause
		}
		if m.streams() {
			t.Part = row.ColumnText(0)
		}
		return nil
	}, id, t.Part)
	if err != nil {
		return err
	}
	if !m.final {
		return errPause
	}
	t.finish(&m)
	return nil
}

// isOver reports whether the host has finished with a message that it has not marked
// as completed: a prompt, or a reply that it was killed in the middle of.
func (t *tables) isOver(m *message) (over bool, err error) {
	const later = `SELECT 1 FROM message WHERE session_id = ?1 AND (time_created, id) > (?2, ?3)`
	query, args := later+` AND json_valid(data) AND data ->> 'role' = 'assistant'`, []any{t.session, t.cur.Offset, m.id}
	if m.role() != "assistant" {
		query = later + ` UNION ALL SELECT 1 WHERE (SELECT max(time_created) FROM part WHERE message_id = ?3) <= ?4`
		args = append(args, t.touched)
	}
	err = t.db.Query(query+" LIMIT 1", func(sqlitero.Row) error {
		over = true
		return nil
	}, args...)
	return over, err
}
