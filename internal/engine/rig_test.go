package engine_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// plainHost is a host whose records are events, and whose hooks are signals.
type plainHost struct {
	host.Adapter
	traits   event.Traits
	mu       sync.Mutex
	sessions map[string][]event.Event
}

type plainPayload struct {
	Session string
	Signal  event.Signal
}

func plainRef(id string) host.Ref { return host.Ref{Host: "plain", ID: id, Path: "records"} }

func (h *plainHost) Info() host.Info {
	return host.Info{Name: "plain", Title: "Plain", Traits: h.traits}
}
func (*plainHost) Roots() []string { return []string{"records"} }

func (*plainHost) Rules() host.RuleLayout {
	return host.RuleLayout{Names: []string{"AGENTS.md"}, Nested: true}
}

func (h *plainHost) Sessions(context.Context, string) (refs []host.Ref, _ error) {
	for id := range h.sessions {
		refs = append(refs, plainRef(id))
	}
	return refs, nil
}

func (h *plainHost) Read(_ context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	h.mu.Lock()
	events := h.sessions[ref.ID]
	h.mu.Unlock()
	for ; int(cur.Offset) < len(events); cur.Offset++ {
		emit(new(events[cur.Offset]))
	}
	return nil
}

func (*plainHost) Hook(payload []byte) (host.Call, error) {
	var in plainPayload
	err := json.Unmarshal(payload, &in)
	return host.Call{Event: string(in.Signal.Moment), Ref: plainRef(in.Session), Signal: in.Signal, Encode: func(answer event.Answer) []byte {
		out, _ := json.Marshal(answer)
		return out
	}}, err
}

// desk is one user's ctxkeel, with a project and a host.
type desk struct {
	*engine.Engine
	t    *testing.T
	host *plainHost
	now  time.Time
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t, now: time.Now(), host: &plainHost{sessions: map[string][]event.Event{}, traits: event.Traits{SpawnTool: "spawn"}}}
	d.Engine = engine.New(hosttest.Env(t), []host.Adapter{d.host}, t.TempDir())
	d.Now = func() time.Time { return d.now }
	t.Cleanup(func() {
		if faults := d.Store.Faults(time.Time{}); len(faults) > 0 {
			t.Errorf("faults were logged: %+v", faults)
		}
	})
	return d
}

func (d *desk) put(path, content string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.Dir, path)
	}
	hosttest.Put(d.t, path, []byte(content))
	d.now = d.now.Add(time.Minute) // past the time for which settings are kept
}

// written gives the content of every file under a folder.
func (d *desk) written(elem ...string) string {
	var all strings.Builder
	_ = filepath.WalkDir(filepath.Join(elem...), func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
			all.Write(content)
		}
		return nil
	})
	return all.String()
}

// chat is one session at a desk.
type chat struct {
	*desk
	id    string
	facts event.Facts
}

func (d *desk) chat(id string, facts event.Facts) *chat {
	facts.Dir, facts.Model, facts.Size = d.Dir, cmp.Or(facts.Model, "claude-sonnet-4-6"), 200_000
	return (&chat{desk: d, id: id, facts: facts}).record(event.Event{Kind: event.Described, Facts: facts})
}

func (c *chat) record(events ...event.Event) *chat {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	for _, ev := range events {
		ev.At = c.now
		c.host.sessions[c.id] = append(c.host.sessions[c.id], ev)
	}
	return c
}

func (c *chat) said(texts ...string) *chat {
	for _, text := range texts {
		c.record(event.Event{Kind: event.Prompt, Text: text})
	}
	return c
}

func (c *chat) at(tokens int) *chat {
	return c.record(event.Event{Kind: event.Usage, Input: tokens})
}

func (c *chat) used(tool event.Tool) *chat {
	id := fmt.Sprint(len(c.host.sessions[c.id]))
	return c.record(event.Event{Kind: event.Call, ID: id, Tool: tool}, event.Event{Kind: event.Result, ID: id, Output: []byte(id)})
}

func (c *chat) signal(signal event.Signal) (answer event.Answer) {
	c.t.Helper()
	signal.Can = cmp.Or(signal.Can, event.CanInject|event.CanNotify|event.CanRefuse|event.CanReplace|event.CanSteer)
	signal.Facts = c.facts
	payload, _ := json.Marshal(plainPayload{c.id, signal})
	if err := json.Unmarshal(c.Hook(c.t.Context(), "plain", payload), &answer); err != nil {
		c.t.Error(err)
	}
	return answer
}

func (c *chat) hook(moment event.Moment) event.Answer {
	return c.signal(event.Signal{Moment: moment})
}

func (c *chat) types(text string) event.Answer {
	return c.signal(event.Signal{Moment: event.Prompted, Event: event.Event{Kind: event.Prompt, Text: text}})
}

func (c *chat) starts() string {
	return c.signal(event.Signal{Moment: event.Started, Fresh: true}).Inject
}

// compacts plays a compaction that the records show only after its hooks, and gives what is injected.
func (c *chat) compacts() string {
	c.hook(event.Compacting)
	anchor := c.hook(event.Compacted).Inject
	c.record(event.Event{Kind: event.Compaction, ID: fmt.Sprint(c.id, len(c.host.sessions[c.id]))}).at(25_000)
	return anchor
}

func (c *chat) edit(change func(*engine.Session) error) {
	c.t.Helper()
	if err := c.Edit(c.t.Context(), plainRef(c.id), change); err != nil {
		c.t.Error(err)
	}
}

var holds = testenv.Holds

func quiet(t *testing.T, when string, answer event.Answer) {
	t.Helper()
	if answer != (event.Answer{}) {
		t.Errorf("%s: got %+v", when, answer)
	}
}

// workspace does what init --project does, with these settings.
func (d *desk) workspace(settings string) {
	d.put(".ctxkeel.toml", settings)
	if err := d.Projects.Trust(d.t.Context(), d.Dir, true); err != nil {
		d.t.Fatal(err)
	}
}
