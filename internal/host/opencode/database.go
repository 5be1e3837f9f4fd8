package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// layout is how one version of the host stores sessions. A database may hold both:
// OpenCode 2 copies the older tables' sessions into its own, under the same ids.
type layout struct {
	v2 bool
	// tables names the columns that the queries here need, after their table's name. The sessions' is first.
	tables [][]string
	// written is the SQL for when the messages of the session s last changed.
	written string
}

// The newest reply may still be growing behind a prompt that was queued after it.
func layouts() []layout {
	return []layout{{
		tables: [][]string{
			{"session", "id", "parent_id", "directory", "time_updated"},
			{"message", "id", "session_id", "time_created", "time_updated", "data"},
			{"part", "id", "message_id", "time_created", "time_updated", "data"},
		},
		written: `SELECT coalesce(max(max(m.time_updated, coalesce((SELECT max(time_updated) FROM part WHERE message_id = m.id), 0))), 0)
			FROM (SELECT id, time_updated FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 2) m`,
	}, {
		v2: true,
		tables: [][]string{
			{"session_v2", "id", "parent_id", "directory", "time_updated"},
			{"session_message", "id", "session_id", "type", "seq", "time_updated", "data"},
		},
		written: `SELECT coalesce(max(time_updated), 0) FROM (SELECT time_updated FROM session_message WHERE session_id = s.id ORDER BY seq DESC LIMIT 2)`,
	}}
}

func (l layout) sessions() string { return l.tables[0][0] }

// missing lists what the layout needs and the database lacks.
func (l layout) missing(db *sqlitero.DB) (missing []string, err error) {
	for _, table := range l.tables {
		columns, err := db.Missing(table[0], table[1:]...)
		if err != nil {
			return nil, err
		}
		missing = append(missing, columns...)
	}
	return missing, nil
}

// layoutsIn gives the layouts whose table of sessions the database has.
func layoutsIn(db *sqlitero.DB) (found []layout, err error) {
	for _, l := range layouts() {
		if columns, err := db.Columns(l.sessions()); err != nil {
			return nil, err
		} else if len(columns) > 0 {
			found = append(found, l)
		}
	}
	return found, nil
}

// stored is a session's row.
type stored struct {
	v2          bool
	dir, parent string
	// touched is when the host last marked the session as changed, which OpenCode 1 does once a prompt is whole.
	touched int64
}

// findSession gives the row of whichever version worked on the session last.
func findSession(db *sqlitero.DB, id string) (found stored, err error) {
	present, err := layoutsIn(db)
	absent := fmt.Errorf("session %s: %w", id, fs.ErrNotExist)
	for _, l := range present {
		err = cmp.Or(err, db.Query("SELECT directory, parent_id, time_updated FROM "+l.sessions()+" WHERE id = ?1", func(row sqlitero.Row) error {
			if absent = nil; row.ColumnInt64(2) >= found.touched {
				found = stored{l.v2, row.ColumnText(0), row.ColumnText(1), row.ColumnInt64(2)}
			}
			return nil
		}, id))
	}
	return found, cmp.Or(err, absent)
}

func databaseSessions(ctx context.Context, path string) (refs []host.Ref, err error) {
	db, err := sqlitero.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	listed := map[string]int{}
	for _, l := range layouts() {
		if missing, err := l.missing(db); err != nil {
			return nil, wrapRead(path, err)
		} else if len(missing) > 0 {
			continue
		}
		err = cmp.Or(err, db.Query("SELECT id, time_updated, ("+l.written+") FROM "+l.sessions()+" s", func(row sqlitero.Row) error {
			id, touched, written := row.ColumnText(0), row.ColumnInt64(1), row.ColumnInt64(2)
			if _, ok := listed[id]; !ok {
				listed[id], refs = len(refs), append(refs, host.Ref{Host: Name, ID: id, Path: path})
			}
			ref := &refs[listed[id]]
			ref.Updated = time.UnixMilli(max(touched, written, ref.Updated.UnixMilli()))
			ref.Stamp += fmt.Sprintf("%x.%x", touched, written)
			return nil
		}))
	}
	return refs, wrapRead(path, err)
}

func wrapRead(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read %s: %w", path, err)
}

func holdsSession(path, id string) bool {
	db, err := sqlitero.Open(context.Background(), path)
	if err != nil {
		return false
	}
	defer db.Close()
	_, err = findSession(db, id)
	return err == nil
}

// page is how many messages are read in one transaction.
const page = 200

// errPause ends a query at a row that the host is still writing.
var errPause = errors.New("the row is unfinished")

// tables reads one session's rows into a reader.
type tables struct {
	*reader
	db              *sqlitero.DB
	session         string
	cur             *host.Cursor
	touched         int64
	messages, parts fastjson.Parser
}

func (r *reader) readDatabase(ctx context.Context, ref host.Ref, cur *host.Cursor) error {
	db, err := sqlitero.Open(ctx, ref.Path)
	if err != nil {
		return err
	}
	defer db.Close()
	r.readChild = func(sub *reader, id string) {
		child := tables{reader: sub, db: db, session: id, cur: new(host.Cursor)}
		for more := true; more; { // one that is gone or unfinished gives what there is
			more, _ = child.readPage()
		}
	}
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

func (t *tables) readPage() (bool, error) {
	session, err := findSession(t.db, t.session)
	if err != nil {
		return false, err
	}
	if t.Message != "" && t.V2 != session.v2 {
		return false, host.ErrRewritten
	}
	t.V2, t.touched = session.v2, session.touched
	t.describeSession(session.dir, session.parent)
	read := t.readMessages
	if t.V2 {
		read = t.readRecords
	}
	more, err := read()
	return more && err == nil, err
}

func (t *tables) readMessages() (more bool, err error) {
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
