package policy

import (
	"fmt"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Tally is what hooks have let in that the host's records do not show yet.
type Tally []Item

// Item is one result's share of the next request.
type Item struct {
	ID     string `json:"id"`
	Tokens int    `json:"tokens"`
	Bytes  int    `json:"bytes"`
	Images int    `json:"images,omitzero"`
	// Sent says that it belongs to an earlier batch than the one now running.
	Sent bool `json:"sent,omitzero"`

	images []event.Image
}

// Settle forgets what an event from the records now accounts for.
func (t *Tally) Settle(ev *event.Event) {
	if ev.Kind == event.Result && len(*t) > 0 {
		t.remove(ev.ID)
	}
	if ev.Kind == event.Usage { // a host whose hooks and records name calls differently never settles by id
		*t = slices.DeleteFunc(*t, func(item Item) bool { return item.ID == "" })
	}
	if ev.Kind == event.Compaction || ev.Kind == event.Reset {
		t.newTurn()
	}
}

// Tokens is the size of everything in the tally.
func (t Tally) Tokens() int { return t.sum(func(Item) bool { return true }).Tokens }

func (t Tally) sum(include func(Item) bool) Item {
	var total Item
	for _, item := range t {
		if include(item) {
			total = total.plus(item)
		}
	}
	return total
}

func (t *Tally) add(item Item) {
	const most = 256
	*t = append((*t)[max(0, len(*t)-most):], item)
}

func (t *Tally) remove(id string) {
	*t = slices.DeleteFunc(*t, func(item Item) bool { return item.ID == id && id != "" })
}

func (t Tally) send() {
	for i := range t {
		t[i].Sent = true
	}
}

func (t *Tally) newTurn() {
	*t = slices.DeleteFunc(*t, func(item Item) bool { return item.Sent || item.ID == "" })
	t.send()
}

func (i Item) plus(j Item) Item {
	return Item{Tokens: i.Tokens + j.Tokens, Bytes: i.Bytes + j.Bytes, Images: i.Images + j.Images}
}

// budget weighs what would enter the next request against the room that is left in it.
type budget struct {
	*Situation
	health *Health
}

func (b budget) itemOf(ev *event.Event) Item {
	if most := b.Traits.MaxResultBytes; most > 0 && len(ev.Output) > most {
		cut := *ev
		cut.Output, ev = ev.Output[:most], &cut
	}
	load := gauge.Weigh(ev, b.State.Facts.Model)
	item := Item{ID: ev.ID, Tokens: b.State.Cost(load), Bytes: load.Bytes, Images: len(ev.Images), images: ev.Images}
	for _, image := range ev.Images {
		item.Bytes += image.Bytes
	}
	return item
}

// The shares of a limit that may be filled. The rest covers the estimate's error,
// the reply, and the notes that stand in for later results of the same batch.
const (
	batchShare  = 0.80
	promptShare = 0.95
	loopShare   = 0.96
	callShare   = 0.985
	bytesShare  = 0.95
	// On a small byte limit the notes need more than their share, up to notesBytes.
	smallBytesShare = 0.85
	notesBytes      = 48_000
)

func (s *Subject) compactsMidTurn() bool {
	return s.Traits.CompactsMidTurn && !s.State.Facts.WholeTurns
}

// next is the size of the next request as it stands.
func (b budget) next() Item {
	recorded := Item{Tokens: b.State.Tokens(), Bytes: b.State.RequestBytes(), Images: len(b.State.Pictures)}
	return recorded.plus(b.Tally.sum(func(Item) bool { return true }))
}

// compacted is the size of the next request if the host compacts first. That spares the running batch.
func (b budget) compacted(prompt bool) Item {
	var floor Item
	if floor.Tokens, floor.Bytes = b.State.Floor(b.Traits); prompt {
		return floor
	}
	if b.State.HasCall(b.Signal.Event.ID) {
		tail := b.State.Tail()
		floor = floor.plus(Item{Tokens: b.State.Cost(tail), Bytes: tail.Bytes})
	}
	return floor.plus(b.Tally.sum(func(item Item) bool { return !item.Sent }))
}

// overflow says how item would break the next request, as the end of a sentence; "" if it fits.
func (b budget) overflow(item Item, prompt bool) string {
	limits, next := b.health.Limits, b.next()
	if problem := b.badImage(item, next.Images+item.Images); problem != "" {
		return problem
	}
	makesRoom := b.health.CompactsAt > 0 && (prompt || b.compactsMidTurn())
	tokens, share := next.Tokens, loopShare
	if makesRoom {
		if tokens, share = min(tokens, b.compacted(prompt).Tokens), batchShare; prompt {
			share = promptShare
		}
	}
	// A short message can always go: without it nobody could ask for a compaction.
	const shortMessage = 2000
	if prompt && item.Tokens < shortMessage && item.Images == 0 {
		return ""
	}
	if limits.Tokens == 0 && b.health.Doubted && makesRoom && !prompt {
		limits.Tokens = b.health.Window // the host would let a batch grow to its guess, and a spill loses nothing
	}
	if limits.Tokens > 0 && float64(tokens+item.Tokens) > share*float64(limits.Tokens) {
		return "would not fit in the model's context"
	}

	// No host counts bytes before it sends. But a spill has to be readable, even at the price of a compaction.
	bytes := next.Bytes
	if b.ReadsSpill && makesRoom {
		bytes = min(bytes, b.compacted(prompt).Bytes)
	}
	if limits.Bytes > 0 && bytes+item.Bytes > usableBytes(limits.Bytes) {
		return "would take the request past its limit of " + prose.Size(limits.Bytes)
	}
	return ""
}

func usableBytes(limit int) int {
	return min(int(bytesShare*float64(limit)), max(int(smallBytesShare*float64(limit)), limit-notesBytes))
}

// badImage checks item's images, in a request that will hold count in all.
func (b budget) badImage(item Item, count int) string {
	limits := b.health.Limits
	if item.Images == 0 {
		return ""
	}
	if limits.Images > 0 && count > limits.Images && (b.Traits.MaxImages == 0 || b.Traits.MaxImages > limits.Images) {
		return fmt.Sprintf("would take the request past its limit of %d images", limits.Images)
	}
	images, side := item.images, limits.ImageSide
	if count > gauge.Crowd && limits.CrowdedSide > 0 { // the stricter limit applies to the old ones too
		images, side = slices.Clone(images), limits.CrowdedSide
		for _, picture := range b.State.Pictures {
			images = append(images, event.Image{Width: picture.Width, Height: picture.Height})
		}
	}
	for _, image := range images {
		longer := max(image.Width, image.Height)
		if b.Traits.MaxImageSide > 0 {
			longer = min(longer, b.Traits.MaxImageSide)
		}
		switch {
		case side > 0 && longer > side:
			return fmt.Sprintf("would put an image of %d by %d pixels in a request that allows %d", image.Width, image.Height, side)
		case b.Traits.MaxImageSide == 0 && limits.ImageBytes > 0 && image.Bytes > limits.ImageBytes && longer > 0:
			return "holds an image above the limit of " + prose.Size(limits.ImageBytes)
		}
	}
	return ""
}

// exhausted reports whether a tool loop that the host will not interrupt has used all the room there is.
func (b budget) exhausted() bool {
	limit := b.health.Limits.Tokens
	makesRoom := b.compactsMidTurn() && b.health.CompactsAt > 0
	return !makesRoom && limit > 0 && float64(b.next().Tokens) > callShare*float64(limit)
}

// previewRoom is how many bytes of a spilled result can stay, leaving room for the rest of a large batch.
func (b budget) previewRoom() int {
	const least, most, batch, bytesPerToken = 200, 2400, 24, 2
	limits, next := b.health.Limits, b.next()
	room := most * batch
	if limits.Bytes > 0 {
		room = min(room, limits.Bytes-next.Bytes)
	}
	if b.compactsMidTurn() {
		next.Tokens = min(next.Tokens, b.compacted(false).Tokens)
	}
	if limits.Tokens > 0 {
		room = min(room, (limits.Tokens-next.Tokens)*bytesPerToken)
	}
	return max(least, room/batch)
}
