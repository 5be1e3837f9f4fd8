package opencode

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// recordsFrom copies a session of OpenCode 2.
func (c *copier) recordsFrom(db *sqlitero.DB, id string) error {
	const about = `SELECT id, json_object('projectID', project_id, 'title', coalesce(title, ''), 'location', json_object('directory', directory),
		'agent', agent, 'model', json(model), 'permissions', json(permission), 'cost', 0,
		'tokens', json('{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}')) FROM session_v2 WHERE id = ?1`
	data, err := recordData(db)
	if err = cmp.Or(err, objects(db, about, id, c.begin)); err != nil {
		return err
	}
	query := `SELECT id, json_set(` + data + `, '$.type', type) FROM session_message m WHERE session_id = ?1 AND json_valid(data) ORDER BY seq`
	return objects(db, query, id, func(m host.Object) error {
		files := list(m, "files")
		for _, item := range list(m, "content") {
			files = append(files, list(field[host.Object](item, "state"), "content")...)
		}
		for _, file := range files {
			if err := inlineBlob(db, file); err != nil {
				return err
			}
		}
		return c.record(m)
	})
}

// inlineBlob puts media that is stored apart into its message, where an import expects it.
func inlineBlob(db *sqlitero.DB, file host.Object) error {
	hash, apart := strings.CutPrefix(field[string](file, "uri"), blobMark)
	if !apart {
		return nil
	}
	return db.Query("SELECT data FROM blob WHERE hash = ?1", func(row sqlitero.Row) error {
		data := base64.StdEncoding.EncodeToString(row.ColumnRawBlob(0))
		if file["uri"] = "data:" + field[string](file, "mime") + ";base64," + data; file["type"] != "file" {
			file["data"] = data
			delete(file, "uri")
		}
		return nil
	}, hash)
}

func (c *copier) record(m host.Object) (err error) {
	id := field[string](m, "id")
	switch m["type"] {
	case "user":
		err = c.swapFiles(m, event.Event{Kind: event.Prompt, ID: id, Text: field[string](m, "text")}, true)
		err = errors.Join(err, c.swapFiles(m, event.Event{Kind: event.Injected, ID: id + addedMark}, false))
	case "synthetic", "system", "skill":
		err = c.swapFiles(m, event.Event{Kind: event.Injected, ID: id, Text: field[string](m, "text")}, true)
	case "compaction":
		c.mendReply(m, nil)
	case "assistant":
		items := c.mendReply(m, list(m, "content"))
		m["content"] = items
		for _, item := range items {
			if call := field[host.Object](item, "state"); call != nil {
				err = errors.Join(err, c.swapContent(field[string](item, "id"), call))
			}
		}
	}
	m["id"] = id + c.suffix
	if about := field[host.Object](m, "metadata"); about["keepID"] != nil {
		about["keepID"] = field[string](about, "keepID") + c.suffix
	}
	return errors.Join(err, c.entry(m))
}

// swapFiles offers a message's text with its media, or else the text files that came with it.
func (c *copier) swapFiles(m host.Object, ev event.Event, media bool) error {
	belongs := func(file host.Object) bool { return isMedia(field[string](file, "mime")) == media }
	var files []host.Object
	for _, file := range list(m, "files") {
		if belongs(file) && media {
			files = append(files, file)
		} else if belongs(file) {
			ev.Text += string(host.InlineAttachment("", []byte(field[string](file, "data"))).Data)
		}
	}
	if ev.Text == "" && files == nil {
		return nil
	}
	text, ok, err := c.offer(ev, files)
	if !ok {
		return err
	}
	if !media {
		text = field[string](m, "text") + "\n\n" + text
	}
	if m["text"] = text; m["files"] != nil {
		kept := []any{}
		for _, file := range slices.DeleteFunc(list(m, "files"), belongs) {
			kept = append(kept, file)
		}
		m["files"] = kept
	}
	return err
}

func (c *copier) swapContent(id string, call host.Object) error {
	failure := field[host.Object](call, "error")
	var texts []string
	var files []host.Object
	if failure != nil {
		texts = append(texts, field[string](failure, "message"))
	}
	for _, block := range list(call, "content") {
		if block["type"] == "file" {
			files = append(files, block)
		} else {
			texts = append(texts, field[string](block, "text"))
		}
	}
	text, ok, err := c.offer(event.Event{Kind: event.Result, ID: id, Output: []byte(strings.Join(texts, "\n"))}, files)
	switch {
	case ok && failure != nil:
		failure["message"] = text
		delete(call, "content")
	case ok:
		call["content"] = []host.Object{{"type": "text", "text": text}}
	}
	return err
}
