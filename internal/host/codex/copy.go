package codex

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Copy implements [host.Copier]. The copy holds the history that the original inherits, so it stands alone.
func (a *Adapter) Copy(ctx context.Context, ref host.Ref, repair host.Repair) (host.Ref, string, error) {
	links, _, err := a.ancestry(ctx, ref.Path)
	if err != nil {
		return host.Ref{}, "", err
	}
	now := time.Now()
	id := host.NewID(now)
	path := a.path(liveFolder, now.Format("2006/01/02"), "rollout-"+now.Format(nameTime)+"-"+id+".jsonl")
	err = host.WriteCopy(path, func(out io.Writer) error {
		c := copier{Repair: repair, out: out, id: id}
		if err := c.each(ctx, link{ref.Path, math.MaxInt}, c.header); err != nil {
			return err
		}
		for _, from := range append(links, link{ref.Path, math.MaxInt}) {
			if err := c.each(ctx, from, c.record); err != nil {
				return err
			}
		}
		return c.writeNote(now)
	})
	if err != nil {
		return host.Ref{}, "", err
	}
	copied, err := host.FileRef(name, id, path)
	return copied, "codex resume " + id, err
}

// DropsReasoning implements [host.Forgetter].
func (*Adapter) DropsReasoning() {}

type copier struct {
	host.Repair
	out     io.Writer
	id      string
	written int
	// numbered says that the records have ordinals, as in the paginated format.
	numbered bool
	reader   reader
	// freed is what had been taken out when the model last spoke. Its usage may be recorded after the results.
	freed int
}

// each passes every record twice over: parsed for reading, and decoded for editing. visit returns io.EOF to stop.
func (c *copier) each(ctx context.Context, from link, visit func(*fastjson.Value, host.Object) error) error {
	var parser fastjson.Parser
	err := host.Lines(ctx, from.path, func(line []byte) error {
		parsed, _ := host.Parse(&parser, line)
		if record, ok := host.DecodeRecord(line); ok && parsed.GetObject("payload") != nil && parsed.GetInt("ordinal") < from.end {
			return visit(parsed, record)
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *copier) header(_ *fastjson.Value, record host.Object) error {
	meta, _ := record["payload"].(host.Object)
	for key := range meta {
		if key == "history_base" || strings.HasPrefix(key, "forked_from") {
			delete(meta, key)
		}
	}
	meta["id"] = c.id
	_, c.numbered = record["ordinal"]
	return cmp.Or(c.write(record), io.EOF)
}

func (c *copier) record(parsed *fastjson.Value, record host.Object) error {
	item := parsed.Get("payload")
	payload, _ := record["payload"].(host.Object)
	var err error
	switch record["type"] {
	case "session_meta":
		return nil
	case "response_item":
		if c.Orphans[host.Text(item, "call_id")] || c.forget(payload) {
			return nil
		}
		if !item.Exists("output") {
			c.freed = c.FreedTokens()
		}
		err = c.swap(item, payload)
	case "compacted":
		kept, _ := payload["replacement_history"].([]any)
		for i, item := range item.GetArray("replacement_history") {
			if i < len(kept) && err == nil {
				editable, _ := kept[i].(host.Object)
				err = c.swap(item, editable)
			}
		}
		if kept != nil {
			payload["replacement_history"] = slices.DeleteFunc(kept, c.forget)
		}
	case "token_usage_record":
		c.recount(payload["usage"])
	case "event_msg":
		if info, ok := payload["info"].(host.Object); ok {
			c.recount(info["last_token_usage"])
		}
		// The refusals belong to the original.
		if payload["type"] == "error" {
			return nil
		}
		if payload["type"] == "task_complete" {
			delete(payload, "error")
		}
	}
	if err != nil {
		return err
	}
	return c.write(record)
}

func (c *copier) recount(usage any) {
	for _, key := range []string{"input_tokens", "cached_input_tokens", "total_tokens"} {
		host.Lower(usage, c.freed, key)
	}
}

// forget takes what is encrypted out of an item, and reports whether the whole item has to go.
func (c *copier) forget(value any) bool {
	item, _ := value.(host.Object)
	if !c.DropReasoning {
		return false
	}
	if parts, ok := item["content"].([]any); ok {
		item["content"] = slices.DeleteFunc(parts, c.forget)
	}
	if item["role"] == "assistant" || item["call_id"] != nil {
		delete(item, "id") // by which the provider would ask for the reasoning that led to it
	}
	return item["type"] == "reasoning" || item["encrypted_content"] != nil
}

func (c *copier) swap(item *fastjson.Value, editable host.Object) error {
	var ev event.Event
	content := item.Get("content")
	switch role := host.Text(item, "role"); {
	case c.Swap == nil || editable == nil:
		return nil
	case item.Exists("output"):
		ev, content = c.reader.result(item), item.Get("output")
	case role == "user" || role == "developer":
		ev = event.Event{Kind: event.Injected, ID: c.reader.messageID(item), Text: string(c.reader.text(content)), Images: images(content)}
		if mayBeTyped(item) {
			ev.Kind = event.Prompt
		}
	default:
		return nil
	}
	text, ok, err := c.Swap(&ev, func() []host.Attachment { return attachments(content) })
	switch {
	case err != nil || !ok:
	case ev.Kind == event.Result:
		editable["output"] = text
	default:
		editable["content"] = inputText(text)
		// Its labels go part by part, and the parts are gone.
		delete(editable, "internal_chat_message_metadata_passthrough")
	}
	return err
}

// writeNote adds the note as Codex stores a hook's context.
func (c *copier) writeNote(now time.Time) error {
	if c.Note == "" {
		return nil
	}
	return c.write(host.Object{
		"timestamp": now.UTC().Format(time.RFC3339), "type": "response_item",
		"payload": host.Object{"type": "message", "role": "developer", "content": inputText(c.Note)},
	})
}

func inputText(text string) []host.Object { return []host.Object{{"type": "input_text", "text": text}} }

func (c *copier) write(record host.Object) error {
	if c.numbered {
		record["ordinal"] = c.written
	}
	payload, _ := record["payload"].(host.Object)
	for _, key := range []string{"thread_id", "session_id"} {
		if _, named := payload[key].(string); named {
			payload[key] = c.id
		}
	}
	c.written++
	return host.EncodeRecord(c.out, record)
}
