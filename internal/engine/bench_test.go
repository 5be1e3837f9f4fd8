package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
)

// BenchmarkHook leaves out the start of the process, which the program in bench includes.
func BenchmarkHook(b *testing.B) {
	for _, megabytes := range []int{1, 100} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			env := hosttest.Env(b)
			file, err := os.Create(filepath.Join(env.Home, "session.jsonl"))
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			steps := 0
			step := func() int {
				steps++
				n, _ := fmt.Fprintf(file, `{"type":"assistant","message":{"id":"m%d","model":"claude-sonnet-4-6","usage":{"input_tokens":50000},"content":[{"type":"tool_use","id":"t%[1]d","name":"Bash","input":{"command":"make %[1]d"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":%q}]}}
`, steps, strings.Repeat("a line of output\n", 400))
				return n
			}
			for size := 0; size < megabytes*1e6; {
				size += step()
			}
			payload := fmt.Appendf(nil, `{"session_id":"s","transcript_path":%q,"hook_event_name":"PostToolBatch"}`, file.Name())
			hook := func() { engine.New(env, registry.All(env), env.Home).Hook(b.Context(), "claude-code", payload) }
			hook()
			hook()
			b.ReportAllocs()
			for b.Loop() {
				step()
				hook()
			}
		})
	}
}
