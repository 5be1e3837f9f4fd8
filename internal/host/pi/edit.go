package pi

import (
	"bytes"
	"context"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// A context_edit entry hides or replaces an earlier message for good, and names it only by its id.

// edits gives the events of such entries. It goes back over the transcript once, at the first that needs it.
type edits struct {
	path string
	// replaced is, by an edit's id, what that edit takes out.
	replaced map[string]event.Event
}

func (e *edits) read(ctx context.Context, entry *fastjson.Value, failed bool, emit func(*event.Event)) {
	if failed && host.Text(entry, "targetId") == host.Text(entry, "parentId") {
		return // the host hides a reply that was refused, which is empty
	}
	id := host.Text(entry, "id")
	if _, known := e.replaced[id]; !known {
		e.index(ctx)
	}
	for _, ev := range []event.Event{e.replaced[id], sized(event.Injected, entry.Get("replacement", "content"))} {
		if ev.At = host.Time(entry, "timestamp"); ev.Bytes > 0 || ev.Images != nil {
			emit(&ev)
		}
	}
}

func (e *edits) index(ctx context.Context) {
	var parser fastjson.Parser
	isEdit := func(line []byte) bool { return bytes.HasPrefix(line, []byte(`{"type":"context_edit"`)) }
	sent := map[string]event.Event{}
	// A file that cannot be read again leaves the figures high until the next reply.
	_ = host.Lines(ctx, e.path, func(line []byte) error {
		if isEdit(line) {
			entry, _ := host.Parse(&parser, line)
			sent[host.Text(entry, "targetId")] = event.Event{}
		}
		return nil
	})
	e.replaced = map[string]event.Event{}
	_ = host.Lines(ctx, e.path, func(line []byte) error {
		_, id, _ := bytes.Cut(line, []byte(`"id":"`))
		id, _, _ = bytes.Cut(id, []byte(`"`))
		if isEdit(line) {
			entry, _ := host.Parse(&parser, line)
			target := host.Text(entry, "targetId")
			e.replaced[string(id)], sent[target] = sent[target], sized(event.Withdrawn, entry.Get("replacement", "content"))
		} else if _, edited := sent[string(id)]; edited {
			entry, _ := host.Parse(&parser, line)
			if entry.Exists("message") {
				entry = entry.Get("message")
			}
			sent[string(id)] = sized(event.Withdrawn, entry.Get("content"))
		}
		return nil
	})
}

// sized measures a message's content, a string or a list of blocks.
func sized(kind event.Kind, content *fastjson.Value) event.Event {
	ev := event.Event{Kind: kind, Bytes: len(content.GetStringBytes())}
	for _, block := range content.GetArray() {
		if host.Text(block, "type") == "image" {
			ev.Images = append(ev.Images, host.InlineImage(block.GetStringBytes("data")))
		}
		ev.Bytes += len(block.GetStringBytes("text")) + len(block.GetStringBytes("thinking")) + len(host.JSON(block.Get("arguments")))
	}
	return ev
}
