package openclaw

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// batchRows is how much one transaction reads, since an open one stalls the host's checkpoints.
const batchRows = 128

// databaseSessions lists each key's current session. inUse is false if the host keeps none in this database.
func databaseSessions(ctx context.Context, path string) (refs []host.Ref, inUse bool, err error) {
	db, err := openDatabase(ctx, path)
	if errors.Is(err, errNoSessions) {
		return nil, false, nil
	}
	if err != nil {
		return nil, true, err
	}
	defer db.Close()

	// Shortest key first, since a cron job's session may be listed under its run too.
	listed := map[string]bool{}
	err = db.Query(`SELECT n.current_session_id, n.session_key, n.updated_at, e.seq, e.created_at
		FROM session_nodes n LEFT JOIN transcript_events e ON e.session_id = n.current_session_id
			AND e.seq = (SELECT max(seq) FROM transcript_events WHERE session_id = n.current_session_id)
		ORDER BY length(n.session_key), n.session_key`, func(row sqlitero.Row) error {
		if id := row.ColumnText(0); !listed[id] {
			listed[id] = true
			refs = append(refs, host.Ref{
				Host: name, ID: id, Key: row.ColumnText(1), Path: path,
				Updated: time.UnixMilli(max(row.ColumnInt64(2), row.ColumnInt64(4))),
				Stamp:   row.ColumnText(2) + "." + row.ColumnText(3) + "." + row.ColumnText(4),
			})
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("read %s: %w", path, err)
	}
	return refs, true, err
}

// hasGroups errs towards yes.
func (db *database) hasGroups() bool {
	found := false
	err := db.Query(`SELECT 1 FROM session_nodes WHERE session_key LIKE '%:channel:%' OR session_key LIKE '%:group:%' LIMIT 1`,
		func(sqlitero.Row) error {
			found = true
			return nil
		})
	return found || err != nil
}

// databaseReader reads one session. The cursor's Offset is the next position on
// the live branch, and its Mark identifies the row before that.
type databaseReader struct {
	*reader
	db     *database
	cur    *host.Cursor
	parser fastjson.Parser
	zstd   *zstd.Decoder
	buffer []byte
}

func (r *reader) readDatabase(ctx context.Context, cur *host.Cursor) error {
	db, err := openDatabase(ctx, r.ref.Path)
	if err != nil {
		return err
	}
	defer db.Close()
	r.log.Linear = db.branched
	d := &databaseReader{reader: r, db: db, cur: cur}
	defer func() {
		if d.zstd != nil {
			d.zstd.Close()
		}
	}()

	for first, more := true, true; more && err == nil; first = false {
		err = db.Snapshot(func() (err error) {
			if err = d.checkMark(); err == nil && first {
				err = d.start()
			}
			if err == nil {
				more, err = d.batch(ctx)
			}
			return err
		})
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, host.ErrRewritten) {
		return fmt.Errorf("read %s: %w", r.ref.Path, err)
	}
	return err
}

func (d *databaseReader) checkMark() error {
	if d.cur.Offset == 0 {
		return nil
	}
	rows, position := d.db.branch()
	var mark uint64
	err := d.db.Query("SELECT e.seq, e.created_at FROM "+rows+" AND "+position+" = ?2", func(row sqlitero.Row) error {
		mark = markOf(row)
		return nil
	}, d.ref.ID, d.cur.Offset-1)
	if err == nil && mark != d.cur.Mark {
		return host.ErrRewritten
	}
	return err
}

func markOf(row sqlitero.Row) uint64 {
	return host.Hash([]byte(row.ColumnText(0) + "." + row.ColumnText(1)))
}

// start reports what the index says now and, the first time, the transcript's header.
func (d *databaseReader) start() error {
	var facts event.Facts
	stored, used := false, false
	describe := func(row sqlitero.Row) error {
		entry, _ := host.Parse(&d.parser, row.ColumnRawText(1)) // without it, the key still tells
		facts, stored = entryFacts(row.ColumnText(0), entry), true
		used = entry.GetInt("totalTokens") > 0
		return nil
	}
	err := d.db.Query(`SELECT session_key, entry_json FROM session_nodes
		WHERE session_key = (SELECT session_key FROM session_windows WHERE session_id = ?1)`, describe, d.ref.ID)
	if err == nil && !stored {
		err = d.db.Query("SELECT session_key, entry_json FROM session_nodes WHERE current_session_id = ?1 LIMIT 1", describe, d.ref.ID)
	}
	if err != nil {
		return err
	}
	if !stored {
		return fmt.Errorf("session %s: %w", d.ref.ID, fs.ErrNotExist)
	}
	d.describe(facts.With(d.adapter.settingsFacts(d.ref.Path, d.db.hasGroups)))
	if d.state.Log.Entries > 0 {
		return nil
	}

	empty := true
	err = d.db.Query("SELECT "+d.db.content()+" FROM transcript_events e WHERE e.session_id = ?1 ORDER BY e.seq LIMIT 1", func(row sqlitero.Row) error {
		empty = false
		header := d.parse(row, 0)
		if _, _, ok := pilog.Header(header); ok && d.db.branched {
			d.entry(header)
		}
		if d.db.version > newestKnownSchema {
			d.emit(&event.Event{Kind: event.Unknown, Text: "database schema " + strconv.Itoa(d.db.version)})
		}
		return nil
	}, d.ref.ID)
	if err == nil && empty && used { // the host has moved the transcript to cold storage
		d.report(event.Facts{Partial: true})
	}
	return err
}

func (d *databaseReader) batch(ctx context.Context) (more bool, err error) {
	rows, position := d.db.branch()
	query := "SELECT e.seq, e.created_at, " + position + ", " + d.db.content() +
		" FROM " + rows + " AND " + position + " >= ?2 ORDER BY " + position + " LIMIT ?3"
	count := 0
	err = d.db.Query(query, func(row sqlitero.Row) error {
		if entry := d.parse(row, 3); entry != nil {
			d.entry(entry)
		} else {
			d.cur.Damaged++
		}
		d.cur.Offset, d.cur.Mark = row.ColumnInt64(2)+1, markOf(row)
		count++
		return ctx.Err()
	}, d.ref.ID, d.cur.Offset, batchRows)
	return count == batchRows, err
}

// parse gives the entry in a row's content columns, or nil if it is damaged.
func (d *databaseReader) parse(row sqlitero.Row, column int) *fastjson.Value {
	text := row.ColumnRawText(column)
	if len(text) == 0 {
		var err error
		if d.zstd == nil {
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(host.MaxRecord))
		}
		if err == nil {
			d.buffer, err = d.zstd.DecodeAll(row.ColumnRawBlob(column+1), d.buffer[:0])
		}
		if err != nil {
			return nil
		}
		text = d.buffer
	}
	entry, err := host.Parse(&d.parser, text)
	if err != nil || entry.Type() != fastjson.TypeObject {
		return nil
	}
	return entry
}
