package hosttest

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// FuzzHook varies the payloads in the files that match pattern.
func FuzzHook(f *testing.F, adapter host.Adapter, pattern string) {
	for _, payload := range Payloads(f, pattern) {
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		if call, err := adapter.Hook(payload); err == nil && call.Signal.Moment != "" && call.Ref.ID == "" {
			t.Error("a signal for no session")
		}
	})
}
