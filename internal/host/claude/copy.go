package claude

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Copy implements [host.Copier]. Every line keeps its place and ids, above the
// last boundary too, because the exchange that outlived it is stored there.
func (*Adapter) Copy(ctx context.Context, ref host.Ref, repair host.Repair) (host.Ref, string, error) {
	id := host.NewID(time.Time{})
	copied := host.Ref{Host: Name, ID: id, Path: filepath.Join(filepath.Dir(ref.Path), id+".jsonl")}
	c := copier{Repair: repair}
	oldID, newID := []byte(`"sessionId":"`+ref.ID+`"`), []byte(`"sessionId":"`+id+`"`)
	err := host.WriteCopy(copied.Path, func(out io.Writer) error {
		err := host.Lines(ctx, ref.Path, func(line []byte) error {
			line, err := c.line(line)
			if err != nil {
				return err
			}
			before, after, found := bytes.Cut(host.MendText(line), oldID)
			if _, err = out.Write(before); found {
				_, _ = out.Write(newID)
				_, err = out.Write(after)
			}
			return err
		})
		if err != nil || c.Note == "" {
			return err
		}
		return c.writeNote(out, id)
	})
	if err != nil {
		return host.Ref{}, "", err
	}
	return copied, host.InFolder(c.dir, "claude --resume "+id), nil
}

// DropsReasoning implements [host.Forgetter].
func (*Adapter) DropsReasoning() {}

// writeNote hangs the note from the last record, and makes it the point that the host resumes from.
func (c *copier) writeNote(out io.Writer, sessionID string) error {
	id := host.NewID(time.Time{})
	return errors.Join(
		host.EncodeRecord(out, host.Object{
			"type": "attachment", "attachment": note(id, c.Note), "uuid": id, "parentUuid": c.leaf, "isSidechain": false,
			"timestamp": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), "sessionId": sessionID, "cwd": c.dir,
		}),
		host.EncodeRecord(out, host.Object{"type": "last-prompt", "leafUuid": id, "sessionId": sessionID}),
	)
}

// note is the simplest kind of attachment.
func note(id, text string) host.Object {
	return host.Object{"type": "hook_additional_context", "content": []string{text}, "hookName": "ctxkeel", "toolUseID": id, "hookEvent": "SessionStart"}
}

type copier struct {
	host.Repair
	dir, leaf string
	// The line is changed in a second parse of it, because fastjson cannot safely write back a string that it has read.
	reading, writing fastjson.Parser
	original         []byte
	changed          *fastjson.Value
}

// line gives a line as it should be in the copy; nothing for one that is left out.
func (c *copier) line(line []byte) ([]byte, error) {
	record, _ := host.Parse(&c.reading, line)
	c.original, c.changed = line, nil
	if c.dir == "" {
		c.dir = host.Text(record, "cwd")
	}
	if id := host.Text(record, "uuid"); id != "" && !record.GetBool("isSidechain") {
		c.leaf = id
	}
	var err error
	switch host.Text(record, "type") {
	case "", "api-request", "api-request-shape", "api-request-blob": // torn, or a log that repeats what is being removed
		return nil, nil
	case "user", "assistant":
		if err = c.message(record); record.GetBool("isApiErrorMessage") { // the copy is not stuck
			for _, field := range []string{"apiError", "apiErrorStatus", "errorDetails"} {
				c.edit().Del(field)
			}
			c.edit().Get("message").Set("content", valueOf([]map[string]string{{"type": "text", "text": gauge.Mended}}))
		}
	case "attachment":
		err = c.attachment(record)
	}
	if c.changed != nil {
		c.changed.Del("toolUseResult")
	}
	if c.recount(record); c.changed == nil {
		return line, err
	}
	return append(c.changed.MarshalTo(nil), '\n'), err
}

// recount lowers the sizes that a record states, for the host too goes by them until its next request.
func (c *copier) recount(record *fastjson.Value) {
	lower := func(path []string, keys ...string) {
		if freed := c.FreedTokens(); freed > 0 && record.Exists(path...) {
			figures, _ := host.DecodeRecord([]byte(host.JSON(c.edit().Get(path...))))
			host.Lower(figures, freed, keys...)
			delete(figures, "iterations")
			c.edit().Get(path[:len(path)-1]...).Set(path[len(path)-1], valueOf(figures))
		}
	}
	lower([]string{"message", "usage"}, "cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens")
	lower([]string{"compactMetadata"}, "postTokens")
}

func (c *copier) edit() *fastjson.Value {
	if c.changed == nil {
		c.changed, _ = c.writing.ParseBytes(c.original)
	}
	return c.changed
}

func (c *copier) message(record *fastjson.Value) error {
	content := record.Get("message", "content")
	var joiner reader
	for i, block := range content.GetArray() {
		id, inner := host.Text(block, "tool_use_id"), block.Get("content")
		switch kind := host.Text(block, "type"); {
		case kind == "tool_use" && c.Orphans[host.Text(block, "id")]:
			c.edit().Get("message", "content").SetArrayItem(i, textBlock("[A call to "+host.Text(block, "name")+" got no result.]"))
		case kind == "tool_result" && c.Orphans[id]:
			c.edit().Get("message", "content").SetArrayItem(i, textBlock("[A tool result without its call was removed.]"))
		case kind == "tool_result":
			ev := event.Event{Kind: event.Result, ID: id, Output: joiner.joinText(inner), Images: imagesIn(inner)}
			text, ok, err := c.Swap(&ev, func() []host.Attachment { return attachmentsIn(inner) })
			if err != nil {
				return err
			}
			if ok {
				c.edit().GetArray("message", "content")[i].Set("content", valueOf(text))
			}
		}
	}
	for i, block := range slices.Backward(content.GetArray()) {
		if c.DropReasoning && strings.HasSuffix(host.Text(block, "type"), "thinking") {
			c.edit().Get("message", "content").Del(strconv.Itoa(i))
		}
	}
	if host.Text(record, "type") != "user" || c.changed != nil {
		return nil
	}
	ev := event.Event{Kind: event.Prompt, ID: host.Text(record, "uuid"), Text: string(joiner.joinText(content)), Images: imagesIn(content)}
	text, ok, err := c.Swap(&ev, func() []host.Attachment { return attachmentsIn(content) })
	if ok {
		c.edit().Get("message").Set("content", valueOf(text))
	}
	return err
}

// attachment turns a swapped attachment into a note.
func (c *copier) attachment(record *fastjson.Value) error {
	var joiner reader
	file, prompt := record.Get("attachment", "content"), record.Get("attachment", "prompt")
	ev := event.Event{Kind: event.Injected, ID: host.Text(record, "uuid"), Text: string(joiner.joinText(prompt)) + host.Text(file, "file", "content")}
	for _, part := range record.GetArray("rendered") {
		if ev.Text == "" {
			ev.Text = string(joiner.joinText(part.Get("content")))
		}
	}
	text, ok, err := c.Swap(&ev, func() []host.Attachment { return append(responseAttachments(file), attachmentsIn(prompt)...) })
	if ok {
		c.edit().Del("rendered")
		c.edit().Set("attachment", valueOf(note(ev.ID, text)))
	}
	return err
}

func textBlock(text string) *fastjson.Value {
	return valueOf(map[string]string{"type": "text", "text": text})
}

func valueOf(v any) *fastjson.Value {
	encoded, _ := json.Marshal(v) // it was decoded from JSON, or is only strings
	return fastjson.MustParseBytes(encoded)
}
