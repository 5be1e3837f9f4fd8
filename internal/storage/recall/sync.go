package recall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	// callHead and resultHead are how many bytes are kept of a tool's call and of its
	// result. A failure keeps a whole passage.
	callHead   = 800
	resultHead = 800
	// batchSize is how many bytes of text go into one transaction, during which others wait.
	batchSize = 2 << 20
	// graceTime is how long an interrupted read has to save its progress.
	graceTime = 2 * time.Second
)

// place is where the reading of a session stopped.
type place struct {
	// Cursor.Seen is not kept: a record that is read twice is stored once anyway.
	Cursor host.Cursor `json:"cursor"`
	// Own holds the latest calls of our own tools. Their results repeat what is
	// indexed already, or what was forgotten.
	Own []string `json:"own,omitzero"`
}

// Sync indexes what is new in a session, under a project. What the host has since
// dropped or rewritten stays. When ctx ends, the progress so far is kept.
func (x *Index) Sync(ctx context.Context, src host.Source, ref host.Ref, project string) error {
	if ref.Host == "" || ref.ID == "" {
		return errors.New("search index: the session has no host or id")
	}
	r := &reading{index: x, source: source{project, ref.Host, ref.ID}, ref: ref, at: cmp.Or(ref.Updated, time.Now())}
	var stamp, saved string
	var forgotten bool
	err := x.read(ctx, func() (err error) {
		if forgotten, err = x.forgotten(r.source); err == nil {
			stamp, saved, err = x.progress(r.source, ref.Path)
		}
		return err
	})
	if err != nil || forgotten || ref.Stamp != "" && ref.Stamp == stamp {
		return err
	}
	if json.Unmarshal([]byte(saved), &r.place) != nil {
		r.place = place{}
	}

	// Writing outlasts ctx for a moment, since the cursor has passed what is in hand.
	writing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(graceTime, stop) })()
	emit := func(ev *event.Event) { r.event(writing, ev) }
	err = src.Read(ctx, ref, &r.Cursor, emit)
	if errors.Is(err, host.ErrRewritten) {
		r.place = place{}
		err = src.Read(ctx, ref, &r.Cursor, emit)
	}
	if err != nil {
		if r.Cursor.Offset == 0 && len(r.batch) == 0 {
			return err
		}
		r.ref.Stamp = ""
	}
	r.flush(writing, true)
	return cmp.Or(err, r.err)
}

func (x *Index) forgotten(s source) (bool, error) {
	n, err := x.number(`SELECT 1 FROM forgotten WHERE host = ? AND name = ?`, s.host, s.name)
	return n > 0, err
}

// reading turns one session's events into passages.
type reading struct {
	place
	index  *Index
	source source
	ref    host.Ref
	// at stands in for the time of an event that has none.
	at     time.Time
	parser fastjson.Parser
	batch  []passage
	size   int
	err    error
}

func (r *reading) event(ctx context.Context, ev *event.Event) {
	r.at = cmp.Or(ev.At, r.at)
	switch {
	case r.err != nil:
	case ev.Kind == event.Prompt:
		r.addWhole(ctx, ev, voicePerson, speaker(ev.Author))
	case ev.Kind == event.Reply:
		r.addWhole(ctx, ev, voiceAgent, OriginAgent)
	case ev.Kind == event.Summary:
		r.addWhole(ctx, ev, voiceSummary, OriginSummary)
	case ev.Kind == event.Call && (ev.Tool.Kind == event.ToolOwn || host.IsCommand(ev.Tool.Command, "recall")):
		const remembered = 16
		r.Own = append(r.Own[max(0, len(r.Own)-remembered):], ev.ID)
	case ev.Kind == event.Call && ev.Tool.Kind == event.ToolTalk:
		ev := event.Event{At: ev.At, Text: r.callText(ev.Tool)}
		r.addWhole(ctx, &ev, voiceAgent, OriginAgent)
	case ev.Kind == event.Call:
		r.addHead(ctx, ev, r.callText(ev.Tool), callHead)
	case ev.Kind != event.Result || slices.Contains(r.Own, ev.ID):
	case ev.Failed:
		r.addHead(ctx, ev, string(ev.Output), passageSize)
	default:
		r.addHead(ctx, ev, string(ev.Output), resultHead)
	}
}

// speaker keeps a guest from passing for the owner or the agent by choice of name.
func speaker(author event.Author) string {
	if !author.Guest {
		return OriginUser
	}
	name, _ := cut(oneLine(clean(cmp.Or(author.Name, author.ID))), 80)
	switch fold(name) {
	case "":
		return "guest"
	case OriginUser, OriginAgent, OriginSummary, OriginTool:
		return name + " (guest)"
	}
	return name
}

// callText undoes JSON's escapes, which would hide words and secrets alike. The
// path comes first, so that it is within the head.
func (r *reading) callText(tool event.Tool) string {
	text := []byte(tool.Name + " ")
	if tool.Path != "" {
		text = append(text, tool.Path+" "...)
	}
	for _, edit := range tool.Edits {
		if tool.Path == "" {
			text = append(text, edit.Path+" "...)
		}
	}
	input, err := r.parser.Parse(tool.Input)
	if err != nil {
		return string(text) + tool.Input
	}
	return string(appendPlain(text, input, tool.Path))
}

func appendPlain(text []byte, value *fastjson.Value, omit string) []byte {
	switch value.Type() {
	case fastjson.TypeObject:
		value.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			if omit == "" || string(member.GetStringBytes()) != omit {
				text = appendPlain(append(append(text, key...), ": "...), member, omit)
				text = append(text, '\n')
			}
		})
	case fastjson.TypeArray:
		for _, item := range value.GetArray() {
			text = append(appendPlain(text, item, omit), ' ')
		}
	case fastjson.TypeString:
		text = append(text, value.GetStringBytes()...)
	default:
		text = value.MarshalTo(text)
	}
	return text
}

func (r *reading) addWhole(ctx context.Context, ev *event.Event, v voice, origin string) {
	for rest := clean(ev.Text); rest != ""; {
		var text string
		text, rest = cut(rest, passageSize)
		r.add(ctx, ev, passage{voice: v, origin: origin, text: text})
	}
}

func (r *reading) addHead(ctx context.Context, ev *event.Event, text string, size int) {
	head, rest := cut(clean(text), size)
	if rest != "" {
		head += "…"
	}
	r.add(ctx, ev, passage{voice: voiceTool, origin: OriginTool, text: head})
}

func (r *reading) add(ctx context.Context, ev *event.Event, p passage) {
	if p.text == "" {
		return
	}
	p.at, p.digest = r.at, int64(host.Hash([]byte(strconv.FormatInt(ev.At.UnixMilli(), 10)+p.origin+"\n"+p.text)))
	r.batch = append(r.batch, p)
	if r.size += len(p.text); r.size >= batchSize {
		r.flush(ctx, false)
	}
}

// flush stores the batch. The cursor is good only after a read, so it goes with the last.
func (r *reading) flush(ctx context.Context, last bool) {
	x, batch := r.index, r.batch
	r.batch, r.size = r.batch[:0], 0
	if r.err != nil {
		return
	}
	r.err = x.write(ctx, func() error {
		// Another process may have forgotten or expired this while it was being read.
		if forgotten, err := x.forgotten(r.source); err != nil || forgotten {
			return err
		}
		horizon, err := x.number(`SELECT at FROM horizon`)
		if err != nil {
			return err
		}
		id, err := x.sourceID(r.source)
		if err != nil {
			return err
		}
		batch = slices.DeleteFunc(batch, func(p passage) bool { return p.at.UnixMilli() < horizon })
		if err := x.insert(id, batch); err != nil || !last {
			return err
		}
		saved, err := json.Marshal(&r.place)
		if err != nil {
			return err
		}
		return x.saveProgress(id, r.ref.Path, r.ref.Stamp, string(saved))
	})
}
