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

// BenchmarkSupply stands in for the summary of a full window, from Claude Code's input to the answer.
func BenchmarkSupply(b *testing.B) {
	for _, tokens := range []int{200_000, 1_000_000} {
		b.Run(fmt.Sprint(tokens, "tokens"), func(b *testing.B) {
			env, output := hosttest.Env(b), strings.Repeat("a line of output\n", 110)
			var records, messages []string
			for i := range tokens / 500 {
				if prompt := fmt.Sprintf("Now fix module %d, and never edit the generated files.", i); i%8 == 0 {
					records = append(records, fmt.Sprintf(`{"type":"user","message":{"content":%q}}`, prompt))
					messages = append(messages, fmt.Sprintf(`{"role":"user","text":%q}`, prompt))
				}
				call := fmt.Sprintf(`"id":"t%d","name":"Bash","input":{"command":"make %[1]d"}`, i)
				records = append(records,
					fmt.Sprintf(`{"type":"assistant","message":{"id":"m%d","model":"claude-sonnet-4-6","usage":{"input_tokens":%d},"content":[{"type":"tool_use",%s}]}}`, i, 500*(i+1), call),
					fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%d","content":%q}]}}`, i, output))
				messages = append(messages, `{"role":"assistant","calls":[{`+call+`}]}`, fmt.Sprintf(`{"role":"user","results":[{"id":"t%d","text":%q}]}`, i, output))
			}
			path := filepath.Join(env.Home, "session.jsonl")
			if err := os.WriteFile(path, []byte(strings.Join(records, "\n")+"\n"), 0o600); err != nil {
				b.Fatal(err)
			}
			payload := fmt.Appendf(nil, `{"session_id":"s","transcript_path":%q,"hook_event_name":"session.compact","version":1,"moment":"crowded",`+
				`"failed":true,"can":["trim","supply","keep"],"messages":[%s]}`, path, strings.Join(messages, ","))
			for b.Loop() {
				if out := engine.New(env, registry.All(env), env.Home).Hook(b.Context(), "claude-code", payload); !strings.Contains(string(out), "[State Anchor]") {
					b.Fatalf("got %.200q", out)
				}
			}
		})
	}
}
