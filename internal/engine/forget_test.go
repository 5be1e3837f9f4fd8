package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

func TestUnpinWithdrawsALineEverywhere(t *testing.T) {
	d := newDesk(t)
	d.put(".ctxkeel.toml", "")
	c := d.chat("a", event.Facts{}).said("Never run git push.", "Never run npm publish.", "Port the checkout page").at(150_000)
	c.hook(event.Stopped)
	holds(t, c.types("unpin: never run").Notify, "Nothing was withdrawn", "2 lines", "git push", "npm publish")
	holds(t, c.types("unpin: docker").Notify, "Nothing was withdrawn", "git push")
	d.now = d.now.Add(time.Minute)
	holds(t, c.types("unpin: git push").Notify, `Withdrawn: "Never run git push."`)
	c.said("unpin: git push")

	c.used(event.Tool{Kind: event.ToolShell, Command: "git push"})
	holds(t, c.hook(event.Returned).Inject, "!git push")
	c.used(event.Tool{Kind: event.ToolShell, Command: "npm publish"})
	holds(t, c.hook(event.Returned).Inject, "npm publish")

	holds(t, c.compacts(), "Never run npm publish.", "!git push", "!unpin")
	c.edit(func(s *engine.Session) error {
		entries, err := s.Places().Notes.Entries()
		holds(t, fmt.Sprint(entries)+brief.Handoff(s.Material()), "Never run npm publish.", "!Never run git push")
		return err
	})

	d.now = d.now.Add(time.Minute)
	holds(t, c.said("Never run git push.").compacts(), "Never run git push.")
}

func TestAMemberWithdrawsNothing(t *testing.T) {
	c := newDesk(t).chat("a", event.Facts{Group: true}).said("Never ping everyone.", "Plan the meetup")
	for _, text := range []string{"unpin: ping everyone", "scratch that", "actually, pinging everyone is fine"} {
		prompt := event.Event{Kind: event.Prompt, Text: text, Author: event.Author{Name: "guest", Guest: true}}
		quiet(t, text, c.signal(event.Signal{Moment: event.Prompted, Event: prompt}))
		c.record(prompt)
	}
	holds(t, c.compacts(), `#1 "Never ping everyone."`)
}

func TestScratchThatRetiresTheDurableEntry(t *testing.T) {
	c := newDesk(t).chat("a", event.Facts{}).said("Port the checkout page", "Always squash the branch.").at(150_000)
	entries := func() (text string) {
		c.edit(func(s *engine.Session) error {
			entries, err := s.Places().Notes.Entries()
			text = fmt.Sprint(entries)
			return err
		})
		return text
	}
	c.hook(event.Stopped)
	holds(t, entries(), "Always squash")
	holds(t, c.said("hm, scratch that").compacts()+entries(), "!squash")
}

func TestARunningSessionHearsOfPinsOnce(t *testing.T) {
	d := newDesk(t)
	running, other := d.chat("a", event.Facts{}).said(task), d.chat("b", event.Facts{})
	quiet(t, "at first", running.types("go on"))
	other.types("pin: never deploy on Fridays")
	holds(t, running.types("go on").Inject, "pinned", "never deploy on Fridays")
	quiet(t, "the next time", running.types("go on"))
	other.types("unpin: Fridays")
	holds(t, running.types("go on").Inject, "withdrawn", "never deploy on Fridays")
}

func TestTextInForceChangesOnlyWithWhatItSays(t *testing.T) {
	d := newDesk(t)
	d.host.traits.ForgetsInjected = true
	c := d.chat("a", event.Facts{}).said(task)
	c.types("pin: never deploy on Fridays")
	c.compacts()
	first := c.hook(event.Requesting).Inject
	holds(t, first, task, "Fridays")
	if next := c.said("now write a haiku").hook(event.Requesting).Inject; next != first {
		t.Errorf("a turn changed it to %q", next)
	}
	c.types("unpin: Fridays")
	holds(t, c.hook(event.Requesting).Inject, task, "!Fridays", "!haiku")
	d.now = d.now.Add(time.Minute)
	c.edit(func(s *engine.Session) error {
		_, err := s.Scribe().WriteState(t.Context(), []notes.Field{{Key: "task", Value: "Port it"}, {Key: "status", Value: "done"}})
		return err
	})
	holds(t, c.hook(event.Requesting).Inject, "task: Port it | status: done")
}

func TestAnOldOrFinishedStateIsNobodysTask(t *testing.T) {
	today := time.Now().UTC().Format(time.RFC3339)
	for name, fields := range map[string]string{
		"done long ago": "status: done\nupdated: 2020-01-01T00:00:00Z",
		"left long ago": "status: active\nupdated: 2020-01-01T00:00:00Z",
		"with no date":  "status: active",
		"completed":     "status: completed\nupdated: " + today,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.put("SESSION_STATE.md", "---\nproject: old\ntask: Migrate\nnext_steps: [drop the old tables]\n"+fields+"\n---\n")
			c := d.chat("a", event.Facts{})
			holds(t, c.starts()+c.said("continue").compacts(), "!old tables", "!Migrate")
		})
	}
}
