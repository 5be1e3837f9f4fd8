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

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

func describe(name string, input *fastjson.Value) session.Tool {
	return session.Tool{Name: name, Input: host.JSON(input)}
}

const result = `{"version":1,"event":"e","moment":"returned","can":["replace","inject"],"session":"s","request_bytes":9,
	"facts":{"size":100},"id":"c","text":"out","tool":{"name":"read","input":{"a":1}},"images":[{"data":"aGk=","type":"image/png"}]}`

func TestDecode(t *testing.T) {
	call, err := shim.Decode("h", []byte(result), describe)
	if err != nil {
		t.Fatal(err)
	}
	want := session.Signal{
		Moment: session.Returned, Can: session.CanReplace | session.CanInject, RequestBytes: 9, Facts: session.Facts{Size: 100},
		Event: session.Event{
			Kind: session.Result, ID: "c", Output: []byte("out"), Images: []session.Image{{Bytes: 4}},
			Tool: session.Tool{Name: "read", Input: `{"a":1}`},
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
		if call, err := shim.Decode("h", payload, describe); err == nil && call.Encode(session.Answer{}) != nil {
			t.Error("an empty answer printed something")
		}
	})
}

// TestBridge runs the bundled bridge in Node against scripts that stand in for the binary.
func TestBridge(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs node and a POSIX shell")
	}
	const plugin = `import { connect } from "../shim/bridge.js";
		const link = connect("h");
		for (let i = 0; i < 3; i++) console.log(JSON.stringify(await link.ask({ text: "x".repeat(1e6) })));`
	const answer = `{"inject":"hi"}`
	for _, c := range []struct {
		name, file, script, want string
		runs                     int
	}{
		{"answers", "it's here", "echo '" + answer + "'", answer, 3},
		{"has moved onto PATH", "ctxkeel", "echo '" + answer + "'", answer, 3},
		{"is gone", "elsewhere", "", "{}", 0},
		{"crashes", "it's here", "echo '{'; kill -9 $$", "{}", 3},
		{"hangs", "it's here", "exec /bin/sleep 60", "{}", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			bundle, err := shim.Bundle(plugin, host.Kit{Exe: filepath.Join(dir, "it's here")})
			if err != nil {
				t.Fatal(err)
			}
			for name, content := range map[string]string{"plugin.mjs": string(bundle), c.file: "#!/bin/sh\necho \"$@\" >>runs\n" + c.script} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			cmd := exec.CommandContext(t.Context(), node, "plugin.mjs")
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir}
			out, err := cmd.CombinedOutput()
			runs, _ := os.ReadFile(filepath.Join(dir, "runs"))
			if err != nil || string(out) != strings.Repeat(c.want+"\n", 3) || string(runs) != strings.Repeat("hook h\n", c.runs) {
				t.Errorf("printed %q after the runs %q: %v", out, runs, err)
			}
		})
	}
}
