package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

type params = map[string]any

// browser is one tab of a headless Chromium, driven by the DevTools protocol.
type browser struct {
	*rig.Rig
	socket  *websocket.Conn
	session string
	calls   int
	// complaints are the console's errors and warnings. Any that are left fail the test.
	complaints []string
}

func newBrowser(r *rig.Rig) *browser {
	r.T.Helper()
	// Chromium keeps a socket in TMPDIR, whose path must be short.
	profile, err := os.MkdirTemp("", "tab")
	check(r.T, err)
	r.T.Cleanup(func() { _ = os.RemoveAll(profile) })
	r.Env["TMPDIR"] = profile
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-port=0")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	r.Start(program(r, "chromium"), append(args, "--user-data-dir="+profile, "about:blank")...)
	var address []string
	r.Await("Chromium", func() bool {
		content, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		address = strings.Fields(string(content))
		return len(address) == 2
	})
	socket, response, err := websocket.Dial(r.T.Context(), "ws://127.0.0.1:"+address[0]+address[1], nil)
	check(r.T, err)
	if response.Body != nil {
		_ = response.Body.Close()
	}
	b := &browser{Rig: r, socket: socket}
	b.socket.SetReadLimit(-1)
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", nil, nil)
	b.call("Log.enable", nil, nil)
	b.resize(1280, 800, "light")
	r.T.Cleanup(func() {
		b.eval("0")
		for _, complaint := range b.complaints {
			r.T.Error("in the console:", complaint)
		}
		_ = b.socket.CloseNow()
	})
	return b
}

func (b *browser) call(method string, given params, result any) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), b.Timeout)
	defer cancel()
	b.calls++
	request := params{"id": b.calls, "method": method, "params": given}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	check(b.T, wsjson.Write(ctx, b.socket, request))
	for {
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		check(b.T, wsjson.Read(ctx, b.socket, &message))
		switch {
		case message.Method == "Runtime.exceptionThrown", message.Method == "Runtime.consoleAPICalled",
			message.Method == "Log.entryAdded" && !strings.Contains(string(message.Params), `"level":"verbose"`):
			b.complaints = append(b.complaints, string(message.Params))
		case message.ID != b.calls:
		case message.Error != nil && method != "Runtime.evaluate": // which fails while a page is being replaced
			b.T.Fatalf("%s: %s", method, message.Error)
		default:
			if result != nil && message.Result != nil {
				check(b.T, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

// eval gives a JavaScript expression's value, or nil if it throws.
func (b *browser) eval(expression string) any {
	b.T.Helper()
	var answer struct{ Result struct{ Value any } }
	b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true}, &answer)
	return answer.Result.Value
}

// until waits for a JavaScript condition, and says how long that took.
func (b *browser) until(condition string) time.Duration {
	b.T.Helper()
	start := time.Now()
	for b.eval("Boolean("+condition+")") != true {
		if time.Since(start) > 30*time.Second {
			b.T.Fatalf("never true: %s\n%s", condition, b.eval("document.body.innerText"))
		}
		time.Sleep(25 * time.Millisecond)
	}
	return time.Since(start)
}

func (b *browser) see(text string) time.Duration {
	b.T.Helper()
	return b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// open loads a page, and waits for text on it.
func (b *browser) open(url, text string) {
	b.T.Helper()
	b.call("Page.navigate", params{"url": url}, nil)
	b.see(text)
}

// press takes characters, and the names of keys.
func (b *browser) press(keys ...string) {
	for _, key := range keys {
		event := params{"type": "keyDown", "key": key}
		if key == "Enter" {
			event["text"], event["windowsVirtualKeyCode"] = "\r", 13
		} else if len(key) == 1 {
			event["text"] = key
		}
		b.call("Input.dispatchKeyEvent", event, nil)
	}
}

func (b *browser) resize(width, height int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

func (b *browser) photograph(path string) {
	b.T.Helper()
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", nil, &picture)
	check(b.T, os.WriteFile(path, picture.Data, 0o644))
}
