package gemini

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Copy implements [host.Copier]. Orphans are left to the CLI, which pairs calls and results when it resumes.
func (*Adapter) Copy(ctx context.Context, ref host.Ref, repair host.Repair) (host.Ref, string, error) {
	id, now := host.NewID(time.Time{}), time.Now().UTC()
	path := filepath.Join(chatsOf(ref.Path), "session-"+now.Format("2006-01-02T15-04")+"-"+id[:8]+".jsonl")
	c := copier{repair: repair, id: id, now: now, swaps: map[string]*string{}, freed: map[string]int{}}
	err := host.WriteCopy(path, func(out io.Writer) error {
		err := host.Lines(ctx, ref.Path, func(line []byte) error {
			record, ok := host.DecodeRecord(line)
			if !ok || record["type"] == "error" { // the refusals belong to the original
				return nil
			}
			if c.edit(record); c.err != nil {
				return c.err
			}
			return host.EncodeRecord(out, record)
		})
		if err != nil || repair.Note == "" {
			return err
		}
		// The tag marks it as not typed. A message that starts with the hooks' tag would be dropped on resuming.
		return host.EncodeRecord(out, host.Object{
			"id": host.NewID(time.Time{}), "timestamp": now.Format(time.RFC3339), "type": "user",
			"content": []host.Object{{"text": "<loaded_context>\n" + repair.Note + "\n</loaded_context>"}},
		})
	})
	if err != nil {
		return host.Ref{}, "", err
	}
	copied, err := host.FileRef(name, id, path)
	return copied, host.InFolder(projectOf(path), "gemini --resume "+id), err // sessions are found by their folder
}

type copier struct {
	repair host.Repair
	id     string
	now    time.Time
	// swaps remembers each answer, for the log holds the same content many times over.
	swaps map[string]*string
	// freed is what had been taken out before each reply, which is written again after its results.
	freed map[string]int
	err   error
}

// edit repairs a record, a message or a call, and all those within it.
func (c *copier) edit(value any) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			c.edit(item)
		}
	}
	object, ok := value.(host.Object)
	if !ok {
		return
	}
	if _, named := object["sessionId"]; named {
		object["sessionId"] = c.id
	}
	if _, header := object["startTime"]; header { // "--resume latest" goes by this
		object["startTime"] = c.now.Format(time.RFC3339Nano)
	}
	if id, ok := object["id"].(string); ok && object["tokens"] != nil {
		if _, met := c.freed[id]; !met {
			c.freed[id] = c.repair.FreedTokens()
		}
		for _, key := range []string{"input", "cached", "total"} {
			host.Lower(object["tokens"], c.freed[id], key)
		}
	}
	for _, key := range []string{"$set", "$patch", "messages", "updates", "toolCalls"} {
		c.edit(object[key])
	}
	for _, key := range []string{"content", "result"} {
		if list, ok := object[key].([]any); ok && c.repair.Swap != nil {
			object[key] = c.parts(object, list)
		}
	}
}

// parts repairs the content of a message, or the result of a call.
func (c *copier) parts(owner host.Object, list []any) []any {
	encoded, _ := json.Marshal(host.Object{"id": owner["id"], "content": list})
	message, _ := fastjson.ParseBytes(encoded)
	content := message.Get("content")
	if !hasResults(content) {
		key := strconv.FormatUint(host.Hash([]byte(host.JSON(content))), 36)
		// A patch does not say whose message it changes, so it is swapped only as that message was.
		if _, asked := c.swaps[key]; owner["type"] != "user" && !asked {
			return list
		}
		ev := userEvent(message)
		ev.Text, ev.Bytes = textOf(content), 0
		if text := c.swap(key, &ev, parts(content)); text != nil {
			return []any{host.Object{"text": *text}}
		}
		return list
	}

	var repaired []any
	groups := resultGroups(parts(content))
	for _, group := range groups {
		at := slices.Index(parts(content), group[0])
		id := host.Text(group[0], "functionResponse", "id")
		ev := resultEvent(id, group)
		if text := c.swap(id, &ev, group); text != nil {
			response := host.Object{"id": id, "name": host.Text(group[0], "functionResponse", "name"), "response": host.Object{"output": *text}}
			repaired = append(repaired, host.Object{"functionResponse": response})
		} else {
			repaired = append(repaired, list[at:at+len(group)]...)
		}
	}
	return slices.Concat(list[:slices.Index(parts(content), groups[0][0])], repaired)
}

func (c *copier) swap(key string, ev *event.Event, list []*fastjson.Value) *string {
	if answer, asked := c.swaps[key]; asked && key != "" || c.err != nil {
		return answer
	}
	text, ok, err := c.repair.Swap(ev, func() []host.Attachment { return attachments(list) })
	if c.swaps[key], c.err = nil, err; ok {
		c.swaps[key] = &text
	}
	return c.swaps[key]
}
