package engine_test

import (
	"encoding/json"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

func (c *chat) replayed() string {
	c.t.Helper()
	var steps []engine.Step
	if err := c.Replay(c.t.Context(), plainRef(c.id), func(step engine.Step) { steps = append(steps, step) }); err != nil {
		c.t.Fatal(err)
	}
	out, _ := json.Marshal(steps)
	return string(out)
}

func TestARepeatedSecretIsKeptNowhere(t *testing.T) {
	const typed, read = "Tulip4821", "Walnut7730"
	d := newDesk(t)
	c := d.chat("s", event.Facts{}).said("Move the orders to the new database. The password is " + typed).at(20_000)
	c.record(event.Event{Kind: event.Call, ID: "env", Tool: event.Tool{Name: "read", Kind: event.ToolRead, Path: ".env"}},
		event.Event{Kind: event.Result, ID: "env", Output: []byte("SMTP_PASS=" + read + "\n")})
	c.hook(event.Stopped) // what follows is read by another hook, from the snapshot
	for _, id := range []string{"1", "2", "3", "4", "5"} {
		c.record(event.Event{Kind: event.Call, ID: id, Tool: event.Tool{Name: "sh", Kind: event.ToolShell, Command: "./migrate orders " + typed + " " + read}},
			event.Event{Kind: event.Result, ID: id, Failed: true, Output: []byte("error: refused " + typed)})
	}
	c.record(event.Event{Kind: event.Reply, Text: "The server refused " + typed + ". Shall I try " + read + "?"}).at(30_000)
	c.types("pin: always try " + typed + " first")
	c.said("pin: always try " + typed + " first")

	holds(t, c.compacts(), "./migrate orders [REDACTED] [REDACTED]", "!"+typed, "!"+read)
	holds(t, d.written(d.Store.Path(storage.Snapshots)), "./migrate orders", "!"+typed, "!"+read)
	holds(t, d.written(d.Env.Home)+d.written(d.Dir), "Session Summary", "!"+typed, "!"+read)
	holds(t, c.replayed(), "always try [REDACTED] first", "!"+typed, "!"+read)
}

func TestReplayPrintsNoSecretFromAPin(t *testing.T) {
	d := newDesk(t)
	for _, secret := range redacttest.Secrets() {
		replayed := d.chat(secret.Name, event.Facts{}).said("pin: " + secret.Line).at(20_000).replayed()
		holds(t, replayed, `"verb":"pin"`, "[REDACTED]", "!"+secret.Value[len(secret.Value)-8:])
	}
}
