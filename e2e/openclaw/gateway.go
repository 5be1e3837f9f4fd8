// Package openclaw drives a real OpenClaw gateway against the mock model, from a mock Discord.
package openclaw

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

const token = "dummy-token-for-the-test-gateway"

// The user's settings before init. Replies quote the message that they answer,
// which is how a test tells them from notices.
const settings = `// My bot.
{
  meta: {lastTouchedVersion: "` + version + `"},
  logging: {file: "~/gateway.log"},
  models: {providers: {mock: {baseUrl: %q, apiKey: "dummy", api: "anthropic-messages",
    models: [{id: "mock-1", name: "Mock", input: ["text", "image"], contextWindow: 200000, maxTokens: 8192}]}}},
  agents: {defaults: {model: {primary: "mock/mock-1"}, heartbeat: {every: "0m"},
    compaction: {mode: "default", memoryFlush: {enabled: false}}}},
  tools: {profile: "coding"},
  skills: {workshop: {autonomous: {mode: "off"}}},
  gateway: {mode: "local", port: %d, bind: "loopback", auth: {mode: "token", token: %q}, reload: {mode: "off"}},
  commands: {ownerAllowFrom: ["discord:%[4]s"]},
  channels: {discord: {enabled: true, token: "dummy", groupPolicy: "open", dmPolicy: "allowlist", allowFrom: [%[4]q],
    guilds: {"*": {requireMention: false}}, streaming: {mode: "off"}, replyToMode: "all"}},
  plugins: {
    allow: ["discord", "memory-core"], // and nothing else
    entries: {discord: {enabled: true}},
  },
}
`

// A Gateway is OpenClaw in one rig. It starts slowly, so tests share it and take a chat each.
type Gateway struct {
	Model   *mock.Server
	Discord *Discord
	// Config is openclaw.json, and Workspace is the agent's folder.
	Config, Workspace string

	rig     *rig.Rig
	address string
	process *rig.Process
}

// New sets the host up with its Discord plugin, and does not start it.
func New(r *rig.Rig) *Gateway {
	r.T.Helper()
	g := &Gateway{
		Model: mock.New(r.T, mock.Anthropic{}, mock.Responses{}), Discord: newDiscord(r.T), rig: r,
		Config: r.InHome(".openclaw/openclaw.json"), Workspace: r.InHome(".openclaw/workspace"),
	}
	r.Timeout = 5 * time.Minute
	r.Env["DISCORD_API_URL"] = g.Discord.URL + "/api/v10"
	r.Env["OPENCLAW_NO_RESPAWN"] = "1"
	installPlugin(r, []string{discordPlugin})
	r.Write(filepath.Join(g.Workspace, "memory", "2026-01-01.md"), "Onboarding is over.\n")
	r.Must("git", "init", "-q", g.Workspace) // the host does this only for a workspace that it makes

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.T.Fatal(err)
	}
	defer listener.Close()
	g.address = listener.Addr().String()
	r.Write(g.Config, fmt.Sprintf(settings, g.Model.URL, listener.Addr().(*net.TCPAddr).Port, token, Owner))
	r.T.Cleanup(func() {
		if r.T.Failed() && g.process != nil {
			log := g.output()
			r.T.Logf("the gateway's log ends:\n%s", log[max(0, len(log)-8000):])
		}
	})
	return g
}

// output is what the running gateway has printed.
func (g *Gateway) output() string { return g.process.Stdout() + g.process.Stderr() }

// Restart stops the gateway if it runs, starts it, and waits until it is
// on Discord. The gateway outlives tb.
func (g *Gateway) Restart(tb testing.TB) {
	tb.Helper()
	waiting := g.rig.For(tb)
	if g.process != nil {
		g.process.Kill()
		waiting.Await("the gateway to leave Discord", func() bool { return !g.Discord.connected() })
	}
	g.process = g.rig.Start("openclaw", "gateway", "run")
	waiting.Await("the gateway to start", func() bool {
		if g.process.Exited() {
			tb.Fatal("the gateway exited")
		}
		if !g.Discord.connected() {
			return false
		}
		response, err := http.Get("http://" + g.address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

type frame struct {
	Type, ID, Event string
	OK              bool
	Payload, Error  json.RawMessage
}

// call makes one request over the gateway's socket. If until is given, it then
// reads events until that accepts one.
func (g *Gateway) call(method string, params object, until func(frame) bool) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), g.rig.Timeout)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, "ws://"+g.address, nil)
	if err != nil {
		return nil, err
	}
	if response.Body != nil {
		defer response.Body.Close()
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(-1)

	requests := []object{
		{"method": "connect", "params": object{
			"minProtocol": 3, "maxProtocol": 4, "role": "operator", "auth": object{"token": token},
			"client": object{"id": "gateway-client", "mode": "backend", "version": "0", "platform": "linux"},
			"scopes": []string{"operator.read", "operator.write", "operator.admin"},
		}},
		{"method": method, "params": params},
	}
	for sent := 0; err == nil; {
		var f frame
		switch err = wsjson.Read(ctx, socket, &f); {
		case f.Type == "res" && !f.OK:
			return nil, fmt.Errorf("%s: %s", method, f.Error)
		case sent < len(requests) && (f.Type == "res" || f.Event == "connect.challenge"):
			requests[sent]["type"], requests[sent]["id"] = "req", strconv.Itoa(sent)
			err = wsjson.Write(ctx, socket, requests[sent])
			sent++
		case until == nil && f.Type == "res", until != nil && until(f):
			return f.Payload, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", method, err)
}
