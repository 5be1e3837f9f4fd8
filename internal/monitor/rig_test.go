package monitor_test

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

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/rulefile"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// plainHost is a host whose records are events, and whose hooks are signals.
type plainHost struct {
	host.Adapter
	traits   session.Traits
	mu       sync.Mutex
	sessions map[string][]session.Event
}

type plainPayload struct {
	Session string
	Signal  session.Signal
}

func plainRef(id string) host.Ref { return host.Ref{Host: "plain", ID: id, Path: "records"} }

func (h *plainHost) Info() host.Info {
	return host.Info{Name: "plain", Title: "Plain", Traits: h.traits}
}
func (*plainHost) Roots() []string { return []string{"records"} }

func (*plainHost) Rules() rulefile.Layout {
	return rulefile.Layout{Names: []string{"AGENTS.md"}, Nested: true}
}

func (h *plainHost) Sessions(context.Context, string) (refs []host.Ref, _ error) {
	for id := range h.sessions {
		refs = append(refs, plainRef(id))
	}
	return refs, nil
}

func (h *plainHost) Read(_ context.Context, ref host.Ref, cur *host.Cursor, emit func(*session.Event)) error {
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
	return host.Call{Event: string(in.Signal.Moment), Ref: plainRef(in.Session), Signal: in.Signal, Encode: func(answer session.Answer) []byte {
		out, _ := json.Marshal(answer)
		return out
	}}, err
}

// desk is one user's ctxkeel, with a project and a host.
type desk struct {
	*monitor.Monitor
	t    *testing.T
	host *plainHost
	now  time.Time
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t, now: time.Now(), host: &plainHost{sessions: map[string][]session.Event{}, traits: session.Traits{SpawnTool: "spawn"}}}
	d.Monitor = monitor.New(hosttest.Env(t), []host.Adapter{d.host}, t.TempDir())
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
	facts session.Facts
}

func (d *desk) chat(id string, facts session.Facts) *chat {
	facts.Dir, facts.Model, facts.Size = d.Dir, cmp.Or(facts.Model, "claude-sonnet-4-6"), 200_000
	return (&chat{desk: d, id: id, facts: facts}).record(session.Event{Kind: session.Described, Facts: facts})
}

func (c *chat) record(events ...session.Event) *chat {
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
		c.record(session.Event{Kind: session.Prompt, Text: text})
	}
	return c
}

func (c *chat) at(tokens int) *chat {
	return c.record(session.Event{Kind: session.Usage, Input: tokens})
}

func (c *chat) used(tool session.Tool) *chat {
	id := fmt.Sprint(len(c.host.sessions[c.id]))
	return c.record(session.Event{Kind: session.Call, ID: id, Tool: tool}, session.Event{Kind: session.Result, ID: id, Output: []byte(id)})
}

func (c *chat) signal(signal session.Signal) (answer session.Answer) {
	c.t.Helper()
	signal.Can = cmp.Or(signal.Can, session.CanInject|session.CanNotify|session.CanRefuse|session.CanReplace|session.CanSteer)
	signal.Facts = c.facts
	payload, _ := json.Marshal(plainPayload{c.id, signal})
	if err := json.Unmarshal(c.Hook(c.t.Context(), "plain", payload), &answer); err != nil {
		c.t.Error(err)
	}
	return answer
}

func (c *chat) hook(moment session.Moment) session.Answer {
	return c.signal(session.Signal{Moment: moment})
}

func (c *chat) types(text string) session.Answer {
	return c.signal(session.Signal{Moment: session.Prompted, Event: session.Event{Kind: session.Prompt, Text: text}})
}

func (c *chat) starts() string {
	return c.signal(session.Signal{Moment: session.Started, Fresh: true}).Inject
}

// compacts plays a compaction that the records show only after its hooks, and gives what is injected.
func (c *chat) compacts() string {
	c.hook(session.Compacting)
	anchor := c.hook(session.Compacted).Inject
	c.record(session.Event{Kind: session.Compaction, ID: fmt.Sprint(c.id, len(c.host.sessions[c.id]))}).at(25_000)
	return anchor
}

func (c *chat) edit(change func(*monitor.Session) error) {
	c.t.Helper()
	if err := c.Edit(c.t.Context(), plainRef(c.id), change); err != nil {
		c.t.Error(err)
	}
}

var holds = testenv.Holds

func quiet(t *testing.T, when string, answer session.Answer) {
	t.Helper()
	if answer != (session.Answer{}) {
		t.Errorf("%s: got %+v", when, answer)
	}
}
