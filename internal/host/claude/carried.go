package claude

import (
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/room"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// copies follows the rows that the host writes again after a module's compaction, with new ids and their
// old times. They fill the context once more, but nothing in them is said or done again.
type copies struct {
	// Until is the time of the last row before the compaction, while copies may still come.
	Until time.Time `json:"until,omitzero"`
}

// boundary emits a compaction. One that keeps no rows above it may be followed by copies.
func (c *copies) boundary(r *reader, record *fastjson.Value, before time.Time) {
	about := record.Get("compactMetadata")
	whole := !about.Exists("preservedSegment") && !about.Exists("preservedMessages")
	if c.Until = (time.Time{}); whole {
		c.Until = before
	}
	r.emit(event.Event{
		Kind: event.Compaction, ID: host.Text(record, "uuid"), Whole: whole,
		Manual: host.Text(about, "trigger") == "manual", Input: about.GetInt("postTokens"),
	})
}

// carried reports whether a record is a copy or a module's row, and emits what it adds to the context.
func (c *copies) carried(r *reader, record *fastjson.Value) bool {
	built := string(record.GetStringBytes("rowSource")) == "hook"
	if c.Until.IsZero() && !built {
		return false
	}
	content := record.Get("message", "content")
	text := string(r.joinText(content))
	switch copied := !r.at.IsZero() && !r.at.After(c.Until); {
	case built && strings.HasPrefix(text, room.Opening):
		r.emit(event.Event{Kind: event.Summary, Text: text})
		return true
	case c.Until.IsZero(): // a fork has only the copies
		return false
	case record.GetBool("isCompactSummary"), !copied && !built && record.Exists("message", "usage"):
		c.Until = time.Time{}
		return false
	case !copied && !built:
		return false
	}
	ev := event.Event{Kind: event.Injected, Bytes: len(text), Images: imagesIn(content)}
	for _, part := range record.GetArray("rendered") {
		ev.Bytes += len(r.joinText(part.Get("content")))
	}
	for _, block := range content.GetArray() {
		ev.Bytes += len(r.joinText(block.Get("content"))) + len(host.JSON(block.Get("input"))) + len(block.GetStringBytes("thinking"))
		ev.Images = append(ev.Images, imagesIn(block.Get("content"))...)
	}
	if ev.Bytes > 0 || ev.Images != nil {
		r.emit(ev)
	}
	return true
}
