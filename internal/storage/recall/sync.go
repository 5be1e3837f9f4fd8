package recall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	// maxResult is how many bytes are kept of a tool's call or result: its start and its end.
	maxResult = 4 << 20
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
	// Secrets are hidden wherever they come again.
	Secrets redact.Known `json:"secrets,omitzero"`
}

// Sync indexes what is new in a session, under a project unless it has one already. What the
// host has since dropped or rewritten stays. When ctx ends, the progress so far is kept.
func (x *Index) Sync(ctx context.Context, src host.Source, ref host.Ref, project string) error {
	if ref.Host == "" || ref.ID == "" {
		return errors.New("search index: the session has no host or id")
	}
	r := &reading{db: x.db, source: source{project, ref.Host, ref.ID}, ref: ref, at: cmp.Or(ref.Updated, time.Now())}
	var stamp, saved string
	var forgotten bool
	err := x.db.read(ctx, func() (err error) {
		err = x.db.query(`SELECT project FROM source WHERE host = ? AND name = ? AND project != '' ORDER BY project = ? DESC LIMIT 1`,
			func(row *sqlite3.Stmt) { r.source.project = row.ColumnText(0) }, ref.Host, ref.ID, project)
		if err == nil {
			forgotten, err = x.db.forgotten(r.source)
		}
		if err == nil {
			stamp, saved, err = x.db.progress(r.source, ref.Path)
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
		r.place = place{Secrets: r.Secrets}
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

// Behind gives those of the sessions that Sync may have something to read in.
func (x *Index) Behind(ctx context.Context, refs []host.Ref) ([]host.Ref, error) {
	read := map[host.Ref]bool{}
	err := x.db.read(ctx, func() error {
		return x.db.query(`SELECT host, name, path, stamp FROM progress JOIN source ON source = id WHERE stamp != '' AND project != ''`, func(row *sqlite3.Stmt) {
			read[host.Ref{Host: row.ColumnText(0), ID: row.ColumnText(1), Path: row.ColumnText(2), Stamp: row.ColumnText(3)}] = true
		})
	})
	return slices.DeleteFunc(slices.Clone(refs), func(ref host.Ref) bool {
		return read[host.Ref{Host: ref.Host, ID: ref.ID, Path: ref.Path, Stamp: ref.Stamp}]
	}), err
}

func (db *database) forgotten(s source) (bool, error) {
	n, err := db.number(`SELECT 1 FROM forgotten WHERE host = ? AND name = ?`, s.host, s.name)
	return n > 0, err
}

// reading turns one session's events into passages.
type reading struct {
	place
	db     *database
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
	case ev.Kind == event.Prompt && ev.Author.Guest:
		r.addSaid(ctx, ev, voiceGuest, guestName(ev.Author))
	case ev.Kind == event.Prompt && ev.Asked != "":
		r.addSaid(ctx, &event.Event{At: ev.At, Text: ev.Asked + " → " + ev.Text}, voiceAnswer, OriginUser)
	case ev.Kind == event.Prompt:
		r.addSaid(ctx, ev, voiceUser, OriginUser)
	case ev.Kind == event.Reply:
		r.addSaid(ctx, ev, voiceAgent, OriginAgent)
	case ev.Kind == event.Summary:
		r.addSaid(ctx, ev, voiceSummary, OriginSummary)
	case ev.Kind == event.Call && (ev.Tool.Kind == event.ToolOwn || host.IsCommand(ev.Tool.Command, "recall")):
		const remembered = 16
		r.Own = append(r.Own[max(0, len(r.Own)-remembered):], ev.ID)
	case ev.Kind == event.Call && ev.Tool.Kind == event.ToolTalk:
		ev := event.Event{At: ev.At, Text: r.callText(ev.Tool)}
		r.addSaid(ctx, &ev, voiceAgent, OriginAgent)
	case ev.Kind == event.Call:
		r.addTool(ctx, ev, voiceCall, r.callText(ev.Tool))
	case ev.Kind == event.Result && !slices.Contains(r.Own, ev.ID):
		r.addTool(ctx, ev, voiceResult, string(ev.Output))
	}
}

// guestName keeps a guest from passing for the owner or the agent by choice of name.
func guestName(author event.Author) string {
	name, _ := cut(oneLine(clean(cmp.Or(author.Name, author.ID))), 80)
	switch prose.LowerASCII(name) {
	case "":
		return "guest"
	case OriginUser, OriginAgent, OriginSummary, OriginTool:
		return name + " (guest)"
	}
	return name
}

// callText undoes JSON's escapes, which would hide words and secrets alike. It
// starts with the tool and its files.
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

// redacted gives text without its secrets, and also as version 1 cleaned it, which left in those that were repeated.
func (r *reading) redacted(raw string) (text, earlier string) {
	if text = r.Secrets.Text(uncoloured(raw)); len(r.Secrets.Digests) > 0 && strings.Contains(text, "[REDACTED]") {
		return text, clean(raw)
	}
	return text, strings.TrimSpace(text)
}

func (r *reading) addSaid(ctx context.Context, ev *event.Event, v voice, origin string) {
	rest, earlier := r.redacted(ev.Text)
	for part, rest := int64(0), strings.TrimSpace(rest); rest != ""; part++ {
		var text, head string
		head, earlier = cut(earlier, passageSize)
		if text, rest = cut(rest, passageSize); text != "" {
			r.add(ctx, passage{digest: digestOf(ev.At, origin, text), head: digestOf(ev.At, origin, head), voice: v, part: part, origin: origin, text: text})
		}
	}
}

// addTool cuts without trimming, and numbers the parts' digests in a row, so that [Index.Result] can join them again.
func (r *reading) addTool(ctx context.Context, ev *event.Event, v voice, text string) {
	rest, earlier := r.redacted(text)
	if earlier == "" {
		return
	}
	p := passage{voice: v, origin: OriginTool, call: ev.ID, head: headDigest(ev, earlier)}
	rest = prose.Abridge(rest, maxResult)
	for p.digest = digestOf(ev.At, ev.ID, rest); rest != ""; p.digest, p.part, p.head = p.digest+1, p.part+1, 0 {
		end := boundary(rest, passageSize)
		p.text, rest = strings.Clone(strings.ToValidUTF8(rest[:end], "\uFFFD")), rest[end:]
		r.add(ctx, p)
	}
}

func digestOf(at time.Time, origin, text string) int64 {
	return int64(host.Hash([]byte(strconv.FormatInt(at.UnixMilli(), 10) + origin + "\n" + text)))
}

func (r *reading) add(ctx context.Context, p passage) {
	p.at = r.at
	r.batch = append(r.batch, p)
	if r.size += len(p.text); r.size >= batchSize {
		r.flush(ctx, false)
	}
}

// flush stores the batch. The cursor is good only after a read, so it goes with the last.
func (r *reading) flush(ctx context.Context, last bool) {
	db, batch := r.db, r.batch
	r.batch, r.size = r.batch[:0], 0
	if r.err != nil {
		return
	}
	r.err = db.write(ctx, func() error {
		// Another process may have forgotten or expired this while it was being read.
		if forgotten, err := db.forgotten(r.source); err != nil || forgotten {
			return err
		}
		horizon, err := db.number(`SELECT at FROM horizon`)
		if err != nil {
			return err
		}
		id, err := db.sourceID(r.source)
		if err != nil {
			return err
		}
		batch = slices.DeleteFunc(batch, func(p passage) bool { return p.at.UnixMilli() < horizon })
		if err := db.insert(id, batch); err != nil || !last {
			return err
		}
		saved, err := json.Marshal(&r.place)
		if err != nil {
			return err
		}
		return db.saveProgress(id, r.ref.Path, r.ref.Stamp, string(saved))
	})
}
