package recall

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// passageSize bounds a passage in bytes. A longer text becomes several.
const passageSize = 2000

// voice is the kind of speaker. The values are stored.
type voice int64

const (
	voiceTool voice = iota
	voiceAgent
	voiceSummary
	voiceNote
	voicePerson
)

type source struct{ project, host, name string }

type passage struct {
	// digest tells a passage that is read again from a new one.
	digest       int64
	at           time.Time
	voice        voice
	origin, text string
}

// spokenTerm marks every passage but a tool's. No text produces it, since words are split at "_".
const spokenTerm = "spoken_"

// clean makes text fit to store. Colour codes go first, as they cling to words and secrets.
func clean(text string) string {
	if strings.Contains(text, "\x1b[") {
		text = ansi.Strip(text)
	}
	return strings.TrimSpace(redact.Text(text))
}

// cut takes up to size bytes from text, ending with a line or a word if it can.
func cut(text string, size int) (head, rest string) {
	end := len(text)
	if end > size {
		end = runeStart(text, size)
		for _, separator := range []string{"\n\n", "\n", " ", "。", ","} {
			if i := strings.LastIndex(text[size/2:end], separator); i >= 0 {
				end = size/2 + i + len(separator)
				break
			}
		}
	}
	// The copy lets go of the whole text, which may be huge.
	return strings.Clone(strings.ToValidUTF8(strings.TrimSpace(text[:end]), "\uFFFD")), text[end:]
}

func runeStart(text string, i int) int {
	for back := 1; back < utf8.UTFMax && i > 0 && i < len(text) && !utf8.RuneStart(text[i]); back++ {
		i--
	}
	return i
}

// sourceID adds the source if it is new.
func (x *Index) sourceID(s source) (int64, error) {
	if err := x.exec(`INSERT OR IGNORE INTO source (project, host, name) VALUES (?, ?, ?)`, s.project, s.host, s.name); err != nil {
		return 0, err
	}
	return x.number(`SELECT id FROM source WHERE project = ? AND host = ? AND name = ?`, s.project, s.host, s.name)
}

// progress gives what was saved when path was last read, or empty strings.
func (x *Index) progress(s source, path string) (stamp, place string, err error) {
	err = x.query(`SELECT stamp, place FROM progress JOIN source ON source = id WHERE project = ? AND host = ? AND name = ? AND path = ?`,
		func(row *sqlite3.Stmt) { stamp, place = row.ColumnText(0), row.ColumnText(1) }, s.project, s.host, s.name, path)
	return stamp, place, err
}

func (x *Index) saveProgress(id int64, path, stamp, place string) error {
	return x.exec(`INSERT OR REPLACE INTO progress VALUES (?, ?, ?, ?)`, id, path, stamp, place)
}

// insert adds the passages that the source does not hold yet.
func (x *Index) insert(id int64, passages []passage) error {
	var terms termWriter
	var first, last int64
	for _, p := range passages {
		err := x.exec(`INSERT OR IGNORE INTO passage (source, digest, at, voice, origin, text) VALUES (?, ?, ?, ?, ?, ?)`,
			id, p.digest, p.at.UnixMilli(), int64(p.voice), p.origin, p.text)
		if err != nil {
			return err
		}
		if x.conn.Changes() == 0 {
			continue
		}
		last = x.conn.LastInsertRowID()
		first = cmp.Or(first, last)
		text := terms.document(p.text)
		if p.voice != voiceTool {
			text += spokenTerm
		}
		if err := x.exec(`INSERT INTO terms (rowid, text) VALUES (?, ?)`, last, text); err != nil {
			return err
		}
	}
	if first == 0 {
		return nil
	}
	// A session that goes on alone stays one run.
	err := x.exec(`UPDATE run SET last = ?2 WHERE first = (SELECT max(first) FROM run) AND last = ?1 - 1 AND source = ?3`, first, last, id)
	if err != nil || x.conn.Changes() > 0 {
		return err
	}
	return x.exec(`INSERT INTO run VALUES (?, ?, ?)`, first, last, id)
}

// remove deletes the passages that meet an SQL condition, and reports whether any did.
func (x *Index) remove(condition string, args ...any) (bool, error) {
	if err := x.exec(`DELETE FROM terms WHERE rowid IN (SELECT id FROM passage WHERE `+condition+`)`, args...); err != nil {
		return false, err
	}
	err := x.exec(`DELETE FROM passage WHERE `+condition, args...)
	return x.conn.Changes() > 0, err
}

// erase is remove that leaves no word behind. Deleting only hides terms, until their segments are merged.
func (x *Index) erase(condition string, args ...any) error {
	if removed, err := x.remove(condition, args...); err != nil || !removed {
		return err
	}
	return cmp.Or(
		x.exec(`DELETE FROM run WHERE NOT EXISTS (SELECT 1 FROM passage WHERE id BETWEEN first AND last)`),
		x.exec(`INSERT INTO terms (terms) VALUES ('optimize')`))
}

// Forget overwrites all that the index holds of a session, and never reads it again.
// Notes that were made of the session are files of their own, and stay.
func (x *Index) Forget(ctx context.Context, hostName, session string) error {
	const ofSession = `source IN (SELECT id FROM source WHERE host = ? AND name = ?)`
	return x.write(ctx, func() error {
		if err := x.erase(ofSession, hostName, session); err != nil {
			return err
		}
		return cmp.Or(
			x.exec(`DELETE FROM progress WHERE `+ofSession, hostName, session),
			x.exec(`DELETE FROM source WHERE host = ? AND name = ?`, hostName, session),
			x.exec(`INSERT OR IGNORE INTO forgotten VALUES (?, ?)`, hostName, session))
	})
}

// Named is a session in the index.
type Named struct{ Host, ID string }

// Sessions lists the indexed sessions whose ids start with prefix.
func (x *Index) Sessions(ctx context.Context, prefix string) (found []Named, err error) {
	err = x.read(ctx, func() error {
		return x.query(`SELECT DISTINCT host, name FROM source WHERE host != '' AND substr(name, 1, length(?1)) = ?1`, func(row *sqlite3.Stmt) {
			found = append(found, Named{row.ColumnText(0), row.ColumnText(1)})
		}, prefix)
	})
	return found, err
}

// Expire overwrites what was said before a time, and keeps it from being added
// again. Notes stay for as long as their files do. Finding something to expire
// costs a rewrite of every term, so let the time advance by days.
func (x *Index) Expire(ctx context.Context, before time.Time) error {
	return x.write(ctx, func() error {
		if err := x.erase(`at < ? AND voice != ?`, before.UnixMilli(), int64(voiceNote)); err != nil {
			return err
		}
		return x.exec(`UPDATE horizon SET at = ?1 WHERE at != ?1`, before.UnixMilli())
	})
}
