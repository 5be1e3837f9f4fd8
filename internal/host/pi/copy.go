package pi

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
)

// Copy implements [host.Copier]. Every entry keeps its id and parent, so the tree is unchanged.
func (*Adapter) Copy(ctx context.Context, ref host.Ref, repair host.Repair) (host.Ref, string, error) {
	now := time.Now().UTC()
	c := copier{Repair: repair, id: host.NewID(now), source: ref.Path}
	c.decoder = pilog.Decoder{State: new(pilog.State), Emit: c.consider}
	name := strings.ReplaceAll(now.Format("2006-01-02T15-04-05.000Z"), ".", "-") + "_" + c.id + ".jsonl"
	copied := host.Ref{Host: Name, ID: c.id, Path: filepath.Join(filepath.Dir(ref.Path), name)}
	err := host.WriteCopy(copied.Path, func(out io.Writer) error {
		if err := host.Lines(ctx, ref.Path, func(line []byte) error { return c.copyLine(out, line) }); err != nil || c.Note == "" {
			return err
		}
		return host.EncodeRecord(out, host.Object{
			"type": "custom_message", "id": c.id, "parentId": c.decoder.State.Leaf, "timestamp": now.Format(time.RFC3339),
			"customType": "ctxkeel", "content": c.Note, "display": false,
		})
	})
	if err != nil {
		return host.Ref{}, "", err
	}
	return copied, host.InFolder(c.dir, "pi --session "+host.Quote(copied.Path)), nil
}

// DropsReasoning implements [host.Forgetter].
func (*Adapter) DropsReasoning() {}

type copier struct {
	host.Repair
	id, source, dir string
	parser          fastjson.Parser
	decoder         pilog.Decoder

	// The entry in hand, and what its events call for.
	entry *fastjson.Value
	edits []func(entry host.Object)
	err   error
}

func (c *copier) copyLine(out io.Writer, line []byte) error {
	if c.entry, _ = host.Parse(&c.parser, line); !c.entry.Exists("type") {
		return nil // torn, which the host skips too
	}
	c.edits = nil
	if _, _, header := pilog.Header(c.entry); header {
		c.dir = host.Text(c.entry, "cwd")
		c.edit(func(entry host.Object) { entry["id"], entry["parentSession"] = c.id, c.source })
	}
	if c.decoder.Entry(c.entry); c.err != nil {
		return c.err
	}
	if host.Text(c.entry, "message", "role") == "assistant" {
		c.mendReply()
	}
	if len(c.edits) > 0 {
		if entry, ok := host.DecodeRecord(line); ok {
			for _, edit := range c.edits {
				edit(entry)
			}
			return host.EncodeRecord(out, entry)
		}
	}
	_, err := out.Write(append(bytes.TrimRight(host.MendText(line), "\r\n"), '\n'))
	return err
}

func (c *copier) edit(edit func(entry host.Object)) { c.edits = append(c.edits, edit) }

// mendReply takes from a reply what belongs to the original: its error, its size and perhaps its reasoning.
func (c *copier) mendReply() {
	freed := c.FreedTokens()
	if freed == 0 && !c.DropReasoning && !c.entry.Exists("message", "errorMessage") {
		return
	}
	c.edit(func(entry host.Object) {
		message, _ := entry["message"].(host.Object)
		if message["stopReason"] == "error" {
			message["errorMessage"] = gauge.Mended
		}
		host.Lower(message["usage"], freed, "cacheRead", "cacheWrite", "input")
		host.Lower(message["usage"], freed, "totalTokens")
		if blocks, ok := message["content"].([]any); ok && c.DropReasoning {
			message["content"] = slices.DeleteFunc(blocks, func(value any) bool {
				block, _ := value.(host.Object)
				delete(block, "thoughtSignature")
				delete(block, "textSignature")
				return block["type"] == "thinking"
			})
		}
	})
}

// consider leaves a call without a result alone, since the host supplies one in each request.
func (c *copier) consider(ev *event.Event) {
	role := host.Text(c.entry, "message", "role")
	switch {
	case role == "assistant" || ev.Kind != event.Prompt && ev.Kind != event.Injected && ev.Kind != event.Result:
	case ev.Kind == event.Result && c.Orphans[ev.ID]:
		c.edit(func(entry host.Object) {
			entry["message"] = host.Object{
				"role": "custom", "customType": "ctxkeel", "display": true,
				"content": "[A tool result without its call was removed.]", "timestamp": ev.At.UnixMilli(),
			}
		})
	case c.err == nil:
		c.swap(*ev, role)
	}
}

func (c *copier) swap(ev event.Event, role string) {
	body := c.entry
	if role != "" {
		body = body.Get("message")
	}
	field := "content"
	switch {
	case role == "bashExecution":
		field, ev.Text = "output", host.Text(body, "output")
	case body.Exists("summary"):
		field = "summary"
	case role == "user":
		ev.Text = pilog.Words(body) // all of it leaves the context, so all of it is kept
	}
	text, ok, err := c.Swap(&ev, func() []host.Attachment { return pilog.Attachments(body.Get("content")) })
	if c.err = err; !ok {
		return
	}
	c.edit(func(entry host.Object) {
		if message, ok := entry["message"].(host.Object); ok {
			entry = message
		}
		if entry[field] = text; field == "content" {
			entry[field] = []host.Object{{"type": "text", "text": text}}
		}
	})
}
