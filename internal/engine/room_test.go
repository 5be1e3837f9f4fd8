package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

const roomTask = "Move the billing service to the new queue, and never touch the payments table."

// crowded is the signal of a host at its compaction point, whose context holds so many reads of 40 KB and replies of 40 KB.
func crowded(reads, replies int) event.Signal {
	bulk := strings.Repeat("some words ", 3600)
	messages := []event.Message{{{Kind: event.Prompt, Text: roomTask}}}
	for i := range reads {
		id := fmt.Sprint("call", i)
		messages = append(messages,
			event.Message{{Kind: event.Call, ID: id, Tool: event.Tool{Name: "Read", Kind: event.ToolRead}}},
			event.Message{{Kind: event.Result, ID: id, Output: []byte(bulk)}})
	}
	for range replies {
		messages = append(messages, event.Message{{Kind: event.Prompt, Text: "go on"}}, event.Message{{Kind: event.Reply, Text: bulk}})
	}
	return event.Signal{Moment: event.Crowded, Context: messages, Can: event.CanTrim | event.CanSupply | event.CanKeep | event.CanNotify}
}

func failed(signal event.Signal) event.Signal {
	signal.Event.Failed = true
	return signal
}

func fullChat(t *testing.T, settings string) *chat {
	t.Helper()
	d := newDesk(t)
	d.put(d.Projects.SettingsPath(), settings)
	return d.chat("s", event.Facts{Size: 200_000}).said(roomTask).at(170_000)
}

func TestWhoMakesRoom(t *testing.T) {
	const trim = `compactor = "trim"`
	manual, short := crowded(16, 0), failed(crowded(0, 0))
	manual.Event.Manual, short.Event.Manual = true, true
	for name, c := range map[string]struct {
		settings string
		signal   event.Signal
		want     string
	}{
		"by default":                {"", crowded(16, 0), "host"},
		"after a failure":           {"", failed(crowded(16, 0)), "supply"},
		"with nothing to summarise": {"", short, "host"},
		"when off":                  {`compactor = "off"`, failed(crowded(16, 0)), "host"},
		"when observing":            {trim + "\nmode = \"observe\"", failed(crowded(16, 0)), "host"},
		"with trim":                 {trim, crowded(16, 0), "trim"},
		"when trim frees little":    {trim, crowded(4, 12), "host"},
		"when that summary fails":   {trim, failed(crowded(4, 12)), "supply"},
		"when the person asks":      {trim, manual, "host"},
	} {
		got := "host"
		if made := fullChat(t, c.settings).signal(c.signal).Room; made != nil && made.Summary != "" {
			got = "supply"
		} else if made != nil {
			got = "trim"
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestATrimThatWasNotEnoughIsNotRepeated(t *testing.T) {
	c, asking := fullChat(t, `compactor = "trim"`), crowded(16, 0)
	asking.Tentative = true
	if c.signal(asking).Room == nil || c.signal(crowded(16, 0)).Room == nil || c.signal(crowded(16, 0)).Room != nil {
		t.Error("want a trim offered, one made, and then none")
	}
}

func TestAFailureIsRememberedForItsCycleAndToldOnce(t *testing.T) {
	c := fullChat(t, "")
	quiet(t, "a failure that cannot be mended now", c.signal(failed(event.Signal{Moment: event.Crowded})))
	answer := c.signal(crowded(16, 0))
	if answer.Room == nil || !strings.Contains(answer.Room.Summary, roomTask) || !strings.Contains(answer.Notify, "summary failed") {
		t.Fatalf("the retry got %+v", answer)
	}
	if again := c.record(event.Event{Kind: event.Compaction}).hook(event.Compacted).Inject; again != "" {
		t.Errorf("the anchor came a second time: %s", again)
	}
	quiet(t, "the next compaction", c.at(170_001).signal(crowded(16, 0)))
	if answer = c.signal(failed(crowded(16, 0))); answer.Room == nil || answer.Notify != "" {
		t.Errorf("the second failure got %v and %q", answer.Room, answer.Notify)
	}
	if anchor := c.compacts(); !strings.Contains(anchor, roomTask) {
		t.Errorf("the host summarised after all, and the anchor is %q", anchor)
	}
}

func TestWithNoSessionOnlyTheHandedMessagesAreUsed(t *testing.T) {
	d := newDesk(t)
	d.chat("other", event.Facts{}).said("Plan the surprise party.").types("pin: the party is a secret")
	made := d.chat("", event.Facts{}).signal(failed(crowded(16, 0))).Room
	if made == nil || !strings.Contains(made.Summary, roomTask) || strings.Contains(made.Summary, "party") {
		t.Errorf("got %+v", made)
	}
}
