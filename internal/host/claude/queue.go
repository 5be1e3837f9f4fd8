package claude

import (
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// attachesQueued is a version that is known to record each message that it delivers in mid-turn.
// Earlier ones may leave no trace of it but the log of their queue.
const attachesQueued = 2_001_101

// queue follows the messages that wait while the agent is busy.
type queue struct {
	// Waiting has the offset of each one's record, oldest first.
	Waiting []int64 `json:"waiting,omitzero"`
	// Delivered has the digest of those that were taken from the log, in case a record follows.
	Delivered []uint64 `json:"delivered,omitzero"`
}

func (r *reader) queued(record *fastjson.Value) {
	const most = 64
	if r.subagent || r.Version == "" || versionNumber(r.Version) >= attachesQueued {
		return
	}
	q := &r.Queue
	switch operation := host.Text(record, "operation"); {
	case operation == "enqueue":
		q.Waiting = append(q.Waiting[max(0, len(q.Waiting)-most+1):], r.cursor.Offset)
	case operation == "popAll", len(q.Waiting) == 0: // the person took them back to edit
		q.Waiting = nil
	case operation == "dequeue": // it starts a turn, and is recorded as any prompt
		q.Waiting = q.Waiting[1:]
	case operation == "remove":
		r.at = host.Time(record, "timestamp")
		host.Revisit(r.path, q.Waiting[0], func(waiting *fastjson.Value) {
			ev := r.message(waiting, waiting.Get("content"))
			q.Delivered = append(q.Delivered[max(0, len(q.Delivered)-most+1):], host.Hash([]byte(ev.Text)))
			if bareCommand := strings.HasPrefix(ev.Text, "/") && !strings.Contains(ev.Text, " "); !bareCommand {
				r.hear(ev, true)
			}
		})
		q.Waiting = q.Waiting[1:]
	}
}

// delivered reads the record of a message that was delivered in mid-turn.
func (r *reader) delivered(record, attachment *fastjson.Value) {
	ev := r.message(record, attachment.Get("prompt"))
	if i := slices.Index(r.Queue.Delivered, host.Hash([]byte(ev.Text))); i >= 0 {
		r.Queue.Delivered = slices.Delete(r.Queue.Delivered, i, i+1)
		if ev.Images != nil {
			r.emit(event.Event{Kind: event.Injected, ID: ev.ID, Images: ev.Images})
		}
		return
	}
	r.hear(ev, r.byPerson(attachment) && host.Text(attachment, "commandMode") == "prompt")
}
