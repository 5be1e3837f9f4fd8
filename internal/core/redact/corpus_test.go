package redact_test

import (
	"path/filepath"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// The corpus is public, so whatever changes in it is counted as a mistake.
func TestRealPromptsAreLeftAlone(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus"), "*", "*.jsonl.zst"))
	adapters, prompts, changed := registry.All(hosttest.Env(t)), 0, 0
	for _, file := range files {
		for _, adapter := range adapters {
			refs, _ := adapter.Sessions(t.Context(), file)
			if len(refs) == 0 {
				continue
			}
			var known redact.Known
			err := adapter.Read(t.Context(), refs[0], new(host.Cursor), func(ev *event.Event) {
				said := ev.Text
				if known.Screen(ev); ev.Kind != event.Prompt {
					return
				}
				if prompts++; redact.Text(ev.Text) != said {
					changed++
				}
			})
			testenv.Check(t, err)
			break
		}
	}
	t.Logf("%d of %d prompts changed", changed, prompts)
	if prompts < 1000 || changed*1000 > prompts {
		t.Error("want at most 1 in 1,000")
	}
}
