package opencode

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// idMask keeps the part of a time that the host puts in an id.
const idMask = 1<<48 - 1

// Copy implements [host.Copier]. The copy is an export, which the command has the
// host import, so that only the host writes its database. It supplies a result for
// every call itself, so there are no orphans to mend.
func (a *Adapter) Copy(ctx context.Context, ref host.Ref, repair host.Repair) (host.Ref, string, error) {
	now := time.Now().UnixMilli()
	// A session's id starts with a countdown. The suffix keeps the other ids in their order.
	c := copier{Repair: repair, now: now, id: fmt.Sprintf("ses_%012x%.14s", ^(now<<12)&idMask, rand.Text()), suffix: "0" + rand.Text()[:5]}
	copied := host.Ref{Host: Name, ID: c.id, Path: filepath.Join(a.dataDir(), "ctxkeel", c.id+".json")}
	err := host.WriteCopy(copied.Path, func(out io.Writer) error {
		source := c.fromExport
		if c.out = out; sqlitero.Is(ref.Path) {
			source = c.fromDatabase
		}
		if err := source(ctx, ref); err != nil {
			return err
		}
		if err := c.addNote(); err != nil {
			return err
		}
		_, err := io.WriteString(out, "]}\n")
		return err
	})
	if err != nil {
		return host.Ref{}, "", err
	}
	importing := "opencode import "
	if c.v2 {
		importing = "opencode session import "
	}
	return copied, host.InFolder(c.dir, importing+host.Quote(copied.Path)+" && opencode --session "+c.id), nil
}

// DropsReasoning implements [host.Forgetter].
func (*Adapter) DropsReasoning() {}

type copier struct {
	host.Repair
	v2              bool
	now             int64
	id, suffix, dir string
	out             io.Writer
	// separator goes before the next message.
	separator string
	// asked is the latest of the user's messages.
	asked host.Object
}

func (c *copier) fromDatabase(ctx context.Context, ref host.Ref) error {
	db, err := sqlitero.Open(ctx, ref.Path)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Snapshot(func() error {
		if session, err := findSession(db, ref.ID); err != nil {
			return err
		} else if session.v2 {
			return c.recordsFrom(db, ref.ID)
		}
		const about = `SELECT id, json_object('slug', slug, 'projectID', project_id, 'directory', directory, 'title', title, 'version', version)
			FROM session WHERE id = ?1`
		if err := objects(db, about, ref.ID, c.begin); err != nil {
			return err
		}
		return objects(db, "SELECT id, data FROM message WHERE session_id = ?1 ORDER BY time_created, id", ref.ID, func(info host.Object) error {
			parts := []host.Object{}
			err := objects(db, "SELECT id, data FROM part WHERE message_id = ?1 ORDER BY id", field[string](info, "id"), func(part host.Object) error {
				parts = append(parts, part)
				return nil
			})
			return errors.Join(err, c.message(info, parts))
		})
	})
}

// objects passes the rows of (id, data) that parse.
func objects(db *sqlitero.DB, query, arg string, each func(host.Object) error) error {
	return db.Query(query, func(row sqlitero.Row) error {
		object, ok := host.DecodeRecord(row.ColumnRawText(1))
		if !ok {
			return nil
		}
		object["id"] = row.ColumnText(0)
		return each(object)
	}, arg)
}

func (c *copier) fromExport(_ context.Context, ref host.Ref) error {
	export, ok := host.DecodeRecord(prose.WithoutBOM(readFile(ref.Path)))
	if !ok || field[host.Object](export, "info") == nil {
		return fmt.Errorf("%s is not an export", ref.Path)
	}
	err := c.begin(field[host.Object](export, "info"))
	for _, entry := range list(export, "messages") {
		if info := field[host.Object](entry, "info"); err == nil && c.v2 {
			err = c.record(entry)
		} else if err == nil && info != nil {
			err = c.message(info, list(entry, "parts"))
		}
	}
	return err
}

func (c *copier) begin(info host.Object) error {
	c.dir, c.v2 = field[string](info, "directory"), info["location"] != nil
	if c.v2 {
		c.dir = field[string](field[host.Object](info, "location"), "directory")
	}
	maps.DeleteFunc(info, func(_ string, value any) bool { return value == nil })
	info["id"], info["title"] = c.id, field[string](info, "title")+" (rescued)"
	info["time"] = host.Object{"created": c.now, "updated": c.now}
	delete(info, "revert") // it names a message of the original
	var head bytes.Buffer
	if err := host.EncodeRecord(&head, info); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.out, `{"info":%s,"messages":[`, &head)
	return err
}

func (c *copier) message(info host.Object, parts []host.Object) (err error) {
	if id := field[string](info, "id"); info["role"] == "user" {
		c.asked = info
		parts, err = c.swapPrompt(id, parts)
	} else {
		parts = c.mendReply(info, parts)
	}
	for _, part := range parts {
		if call := field[host.Object](part, "state"); part["type"] == "tool" && call != nil {
			err = errors.Join(err, c.swapResult(field[string](part, "callID"), call))
		}
	}
	return errors.Join(err, c.write(info, parts))
}

// mendReply takes from a reply what belongs to the original: its error, its size and perhaps its reasoning.
func (c *copier) mendReply(reply host.Object, parts []host.Object) []host.Object {
	switch failure := field[host.Object](reply, "error"); {
	case failure == nil, failure["name"] == "MessageAbortedError", failure["type"] == "aborted":
	case c.v2:
		reply["error"] = host.Object{"type": "unknown", "message": gauge.Mended}
	default:
		reply["error"] = host.Object{"name": "UnknownError", "data": host.Object{"message": gauge.Mended}}
	}
	tokens := field[host.Object](reply, "tokens")
	cached := field[host.Object](tokens, "cache")
	input := host.Object{"read": cached["read"], "write": cached["write"], "input": tokens["input"]}
	if freed := c.FreedTokens(); freed > 0 && cached != nil {
		host.Lower(input, freed, "read", "write", "input")
		host.Lower(tokens, freed, "total")
		cached["read"], cached["write"], tokens["input"] = input["read"], input["write"], input["input"]
	}
	if !c.DropReasoning {
		return parts
	}
	return slices.DeleteFunc(parts, func(part host.Object) bool {
		// These hold the provider's signatures and ids, in version 1 and 2.
		delete(part, "metadata")
		delete(part, "native")
		return part["type"] == "reasoning"
	})
}

func (c *copier) write(info host.Object, parts []host.Object) error {
	c.rename(info, "id", "parentID")
	for _, part := range parts {
		c.rename(part, "id", "tail_start_id")
		part["messageID"] = info["id"]
	}
	return c.entry(host.Object{"info": info, "parts": parts})
}

func (c *copier) entry(message host.Object) error {
	_, err := io.WriteString(c.out, c.separator)
	c.separator = ","
	return errors.Join(err, host.EncodeRecord(c.out, message))
}

func (c *copier) addNote() error {
	serial := fmt.Sprintf("%012x", c.now<<12&idMask)
	if c.Note != "" && c.v2 {
		return c.entry(host.Object{"id": "msg_" + serial + c.suffix, "type": "synthetic", "time": host.Object{"created": c.now}, "text": c.Note})
	}
	if c.Note == "" || c.asked == nil {
		return nil
	}
	return c.write(
		host.Object{"id": "msg_" + serial, "role": "user", "time": host.Object{"created": c.now}, "agent": c.asked["agent"], "model": c.asked["model"]},
		[]host.Object{{"id": "prt_" + serial, "type": "text", "synthetic": true, "text": c.Note}})
}

// rename gives new ids, since an import skips the rows that the database has already.
func (c *copier) rename(object host.Object, keys ...string) {
	object["sessionID"] = c.id
	for _, key := range keys {
		if id := field[string](object, key); id != "" {
			object[key] = id + c.suffix
		}
	}
}

// swapPrompt offers what the person sent, and then what the host added, as the reader names them.
func (c *copier) swapPrompt(id string, parts []host.Object) ([]host.Object, error) {
	for _, ev := range []event.Event{{Kind: event.Prompt, ID: id}, {Kind: event.Injected, ID: id + addedMark}} {
		added := ev.Kind == event.Injected
		belongs := func(part host.Object) bool {
			return part["type"] == "text" && field[bool](part, "synthetic") == added && !field[bool](part, "ignored") ||
				part["type"] == "file" && !added && isMedia(field[string](part, "mime"))
		}
		first := slices.IndexFunc(parts, belongs)
		if first < 0 {
			continue
		}
		var texts []string
		var files []host.Object
		for _, part := range parts {
			if belongs(part) && part["type"] == "file" {
				files = append(files, part)
			} else if belongs(part) {
				texts = append(texts, field[string](part, "text"))
			}
		}
		ev.Text = strings.Join(texts, "\n")
		text, ok, err := c.offer(ev, files)
		if err != nil {
			return nil, err
		}
		if ok {
			note := host.Object{"id": parts[first]["id"], "type": "text", "text": text, "synthetic": added}
			parts = slices.Insert(slices.DeleteFunc(parts, belongs), first, note)
		}
	}
	return parts, nil
}

func (c *copier) swapResult(id string, call host.Object) error {
	key := "output"
	if call["status"] == "error" {
		key = "error"
	}
	text, ok, err := c.offer(event.Event{Kind: event.Result, ID: id, Output: []byte(field[string](call, key))}, list(call, "attachments"))
	if ok {
		call[key] = text
		delete(call, "attachments")
	}
	return err
}

func (c *copier) offer(ev event.Event, files []host.Object) (text string, ok bool, err error) {
	content := func(file host.Object) []byte {
		return []byte(cmp.Or(field[string](file, "url"), field[string](file, "data"), field[string](file, "uri")))
	}
	for _, file := range files {
		ev.Images = append(ev.Images, host.InlineImage(content(file)))
	}
	return c.Swap(&ev, func() (attachments []host.Attachment) {
		for _, file := range files {
			attachments = append(attachments, host.InlineAttachment(field[string](file, "mime"), content(file)))
		}
		return attachments
	})
}

func field[T any](object host.Object, key string) T {
	value, _ := object[key].(T)
	return value
}

func list(object host.Object, key string) []host.Object {
	objects := []host.Object{}
	for _, item := range field[[]any](object, key) {
		if item, ok := item.(host.Object); ok {
			objects = append(objects, item)
		}
	}
	return objects
}
