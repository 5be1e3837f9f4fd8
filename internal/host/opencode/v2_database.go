package opencode

import (
	"encoding/base64"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// A reply's parts are in its row, unless a table of their own has any.
const (
	v2Data  = `data`
	v2Parts = `CASE WHEN EXISTS (SELECT 1 FROM session_part WHERE message_id = m.id) AND json_valid(data) THEN json_set(data, '$.content', json((
		SELECT json_group_array(json(data)) FROM (SELECT data FROM session_part WHERE message_id = m.id ORDER BY ordinal)))) ELSE data END`
)

// recordData gives the SQL for the whole of the message m.
func recordData(db *sqlitero.DB) (string, error) {
	if columns, err := db.Columns("session_part"); len(columns) == 0 {
		return v2Data, err
	}
	return v2Parts, nil
}

// readRecords reads a page of OpenCode 2's messages. The cursor's offset is the place of the latest.
func (t *tables) readRecords() (more bool, err error) {
	data, err := recordData(t.db)
	if err != nil {
		return false, err
	}
	t.measureBlob = t.blob
	query := `SELECT id, seq, type, CASE WHEN id = ?4 THEN '' ELSE ` + data + ` END, EXISTS (
			SELECT 1 FROM session_message WHERE session_id = ?1 AND seq > m.seq AND type IN ('user', 'assistant', 'compaction', 'idle'))
		FROM session_message m WHERE session_id = ?1 AND seq >= ?2 ORDER BY seq LIMIT ?3`
	rows, resumeAt, done := 0, t.Message, ""
	if t.Done {
		done = resumeAt
	}
	err = t.db.Query(query, func(row sqlitero.Row) error {
		m := record{id: row.ColumnText(0), kind: row.ColumnText(2)}
		if rows++; rows == 1 && resumeAt != "" && m.id != resumeAt {
			return host.ErrRewritten
		}
		if m.id == done {
			return nil
		}
		if m.id != t.Message {
			t.cur.Offset, t.position = row.ColumnInt64(1), position{Message: m.id}
		}
		if m.data, _ = host.Parse(&t.messages, row.ColumnRawText(3)); m.data == nil {
			t.cur.Damaged, t.Done = t.cur.Damaged+1, true
			return nil
		}
		// A host that was killed leaves its message unfinished, and goes on behind it.
		if m.final = m.settled() || row.ColumnBool(4); !t.record(&m) {
			return errPause
		}
		return nil
	}, t.session, t.cur.Offset, page, done)
	if err == nil && rows == 0 && resumeAt != "" {
		err = host.ErrRewritten
	}
	return rows == page, err
}

func (t *tables) blob(hash string) (image event.Image) {
	_ = t.db.Query("SELECT bytes, width, height FROM blob WHERE hash = ?1", func(row sqlitero.Row) error {
		image = event.Image{Bytes: base64.StdEncoding.EncodedLen(row.ColumnInt(0)), Width: row.ColumnInt(1), Height: row.ColumnInt(2)}
		return nil
	}, hash) // the host sends a line of text for one that is gone
	return image
}
