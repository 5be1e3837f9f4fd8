package shim_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func describe(name string, input *fastjson.Value) event.Tool {
	return event.Tool{Name: name, Input: host.JSON(input)}
}

const result = `{"version":1,"event":"e","moment":"returned","can":["replace","inject"],"session":"s","request_bytes":9,
	"facts":{"size":100},"id":"c","text":"out","tool":{"name":"read","input":{"a":1}},"images":[{"data":"aGk=","type":"image/png"}]}`

func TestDecode(t *testing.T) {
	call, err := shim.Decode("h", []byte(result), describe)
	testenv.Check(t, err)
	want := event.Signal{
		Moment: event.Returned, Can: event.CanReplace | event.CanInject, RequestBytes: 9, Facts: event.Facts{Size: 100},
		Event: event.Event{
			Kind: event.Result, ID: "c", Output: []byte("out"), Images: []event.Image{{Bytes: 4}},
			Tool: event.Tool{Name: "read", Input: `{"a":1}`},
		},
	}
	if diff := cmp.Diff(want, call.Signal); diff != "" {
		t.Errorf("signal (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]host.Attachment{{MediaType: "image/png", Data: []byte("hi")}}, call.Original()); diff != "" {
		t.Errorf("attachments (-want +got):\n%s", diff)
	}
	if _, err := shim.Decode("h", []byte(`{"version":2}`), describe); err == nil || !strings.Contains(err.Error(), "ctxkeel init h") {
		t.Errorf("another version gave %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(result))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if strings.Contains(strings.ToLower(string(payload)), "path") {
			t.Skip("would open a file")
		}
		if call, err := shim.Decode("h", payload, describe); err == nil && call.Encode(event.Answer{}) != nil {
			t.Error("an empty answer printed something")
		}
	})
}

func TestBridge(t *testing.T) {
	const plugin = `import { connect } from "../shim/bridge.js";
		const link = connect("h");
		for (let i = 0; i < 3; i++) console.log(JSON.stringify(await link.ask({ text: "x".repeat(1e5) })));`
	const (
		answer  = `{"inject":"hi"}`
		once    = "read -r line; echo '" + answer + "'"
		serving = "while read -r line; do echo '" + answer + "'; done"
	)
	for _, c := range []struct {
		name, file, script, want string
		runs                     int
	}{
		{"answers", "it's here", serving, answer, 1},
		{"has nothing to say", "it's here", "while read -r line; do echo; done", "{}", 1},
		{"ends after each answer", "it's here", once, answer, 3},
		{"ends at each second question", "it's here", once + "; read -r line", answer, 3},
		{"has moved onto PATH", "ctxkeel", serving, answer, 1},
		{"is gone", "elsewhere", "", "{}", 0},
		{"crashes", "it's here", "printf '{'; kill -9 $$", "{}", 3},
		{"is garbled", "it's here", "while read -r line; do echo '{'; done", "{}", 3},
		{"hangs", "it's here", "exec /bin/sleep 60", "{}", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			out, runs := runBridge(t, plugin, c.file, c.script)
			if out != strings.Repeat(c.want+"\n", 3) || runs != strings.Repeat("relay h\n", c.runs) {
				t.Errorf("printed %q after the runs %q", out, runs)
			}
		})
	}
}

func TestBridgeKeepsParallelAnswersApart(t *testing.T) {
	const plugin = `import { connect } from "../shim/bridge.js";
		const link = connect("h");
		for (const round of ["abcd", "ef"]) {
			const answers = await Promise.all([...round].map((text) => link.ask({ text })));
			console.log(answers.map((answer) => answer.text).join(""));
		}`
	out, runs := runBridge(t, plugin, "ctxkeel", `while read -r line; do echo "$line"; done`)
	if out != "abcd\nef\n" || runs != strings.Repeat("relay h\n", 4) {
		t.Errorf("printed %q after the runs %q", out, runs)
	}
}

// runBridge runs a bundled plugin in Node, with a script in place of the binary.
// It gives what the plugin printed, and the arguments of each run of the script.
func runBridge(t *testing.T, plugin, file, script string) (out, runs string) {
	t.Helper()
	node, err := exec.LookPath("node")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs node and a POSIX shell")
	}
	dir := t.TempDir()
	bundle, err := shim.Bundle(plugin, host.Kit{Exe: filepath.Join(dir, "it's here")})
	testenv.Check(t, err)
	for name, content := range map[string]string{"plugin.mjs": string(bundle), file: "#!/bin/sh\necho \"$@\" >>runs\n" + script} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	cmd := exec.CommandContext(t.Context(), node, "plugin.mjs")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	logged, _ := os.ReadFile(filepath.Join(dir, "runs"))
	return string(printed), string(logged)
}
