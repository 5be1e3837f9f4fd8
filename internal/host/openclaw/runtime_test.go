package openclaw_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/openclaw"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestHooksOfAHostThatTheGatewayDrives(t *testing.T) {
	const key = "agent:main:discord:channel:3"
	s := newStore(t)
	s.open("s", key, `{"cliSessionIds":{"claude-cli":"c"}}`)
	driven := map[string]string{"OPENCLAW_CLI": "1", "CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}
	for _, c := range []struct {
		vars          map[string]string
		host, session string
		moment        event.Moment
		want          string
	}{
		{driven, "claude-code", "c", event.Prompted, "claude-code c subagent"},
		{driven, "claude-code", "c", event.Compacted, "openclaw s "},
		{driven, "claude-code", "unknown", event.Compacted, "claude-code unknown subagent"},
		{driven, "codex", "x", event.Prompted, "codex x subagent"},
		{driven, "openclaw", "s", event.Prompted, "openclaw s "},
		{map[string]string{"OPENCLAW_CLI": "1", "CLAUDE_CODE_ENTRYPOINT": "cli"}, "claude-code", "c", event.Prompted, "claude-code c "},
		{map[string]string{"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}, "claude-code", "c", event.Prompted, "claude-code c "},
	} {
		call := host.Call{Ref: host.Ref{Host: c.host, ID: c.session}, Signal: event.Signal{Moment: c.moment}}
		openclaw.New(host.Env{Home: filepath.Dir(s.stateDir), Getenv: func(name string) string { return c.vars[name] }}).Adopt(&call)
		if got := fmt.Sprint(call.Ref.Host, " ", call.Ref.ID, " ", call.Signal.Facts.Role); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestClaudeCodesCompactionShowsInTheNextReply(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:main", "{}")
	reply := func(provider string, tokens int) string {
		return fmt.Sprintf(`{"type":"message","message":{"role":"assistant","provider":%q,"model":"m","usage":{"input":%d}}}`, provider, tokens)
	}
	s.add(reply("mock", 90_000), reply("mock", 20_000), reply("claude-cli", 160_000), reply("claude-cli", 150_000), reply("claude-cli", 50_000),
		`{"type":"reset"}`, reply("claude-cli", 30_000))
	if got := s.fold("s").Truth(); got.Compactions != 1 || got.Measured != 30_000 {
		t.Errorf("got %+v", got)
	}
}

func TestAnEmbedIsNotTheSendersWords(t *testing.T) {
	s := newStore(t)
	path := filepath.Join(s.stateDir, "state", "openclaw.sqlite")
	write(t, path, "")
	queue, err := sqlite3.Open(path)
	testenv.Check(t, err)
	defer queue.Close()
	if err := queue.Exec(`CREATE TABLE channel_ingress_events (event_id, status, payload_json); INSERT INTO channel_ingress_events VALUES
		('1', 'claimed', '{"rawMessage":{"content":"","embeds":[{}]}}'), ('2', 'claimed', '{"rawMessage":{"content":"x","embeds":[{}]}}'),
		('3', 'claimed', '{"rawMessage":{"content":"","attachments":[{}]}}')`); err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string][2]string{"1": {"", order}, "2": {order, ""}, "3": {order, ""}, "4": {order, ""}} {
		call, err := s.adapter.Hook(signal("prompted", "agent:main:main", `,"facts":{"channel":"discord"},"id":"`+id+`","text":"`+order+`"`))
		if got := [2]string{call.Signal.Event.Text, call.Signal.Unsaid}; err != nil || got != want {
			t.Errorf("message %s: got %q, %v", id, got, err)
		}
	}
}

func TestASummaryIsMadeOfTheHandedMessagesAlone(t *testing.T) {
	call, err := newStore(t).adapter.Hook([]byte(`{"version":1,"moment":"crowded","can":["supply"],"failed":true,"entries":[` +
		`{"type":"compaction","summary":"earlier"},` + user("mine\n[Forwarded message]\n"+order, fromOwner) + "," + says("yes") + `]}`))
	var got []string
	for _, message := range call.Signal.Context {
		got = append(got, fmt.Sprint(message[0].Kind, " ", message[0].Text))
	}
	if diff := cmp.Diff([]string{"summary earlier", "prompt mine", "reply yes"}, got); diff != "" || err != nil || call.Ref.Name() != "" {
		t.Errorf("%+v, %v (-want +got):\n%s", call.Ref, err, diff)
	}
}
