package claude_test

import (
	"path/filepath"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestACopysFiguresLeaveOutWhatWasMoved(t *testing.T) {
	for figure, tc := range map[string]struct {
		record string
		want   int
	}{
		"a reply's": {`{"type":"assistant","message":{"id":"m","usage":{"input_tokens":74000,"cache_read_input_tokens":200000}}}`, 24_000},
		// The usual system prompt comes on top.
		"a compaction's": {`{"type":"system","subtype":"compact_boundary","compactMetadata":{"postTokens":274000}}`, 42_000},
	} {
		adapter, freed := claude.New(hosttest.Env(t)), 0
		path := write(t, filepath.Join(t.TempDir(), "s.jsonl"), calls("c", "Read", "{}"), returns("c", "large", "null"), tc.record)
		copied, _, err := adapter.Copy(t.Context(), hosttest.Find(t, adapter, path, ""), host.Repair{
			Freed: func() int { return freed },
			Swap: func(*event.Event, func() []host.Attachment) (string, bool, error) {
				freed = 250_000
				return "moved", true, nil
			},
		})
		testenv.Check(t, err)
		if got := hosttest.Fold(t, adapter, copied).State.Tokens(); got != tc.want {
			t.Errorf("%s: %d tokens, want %d", figure, got, tc.want)
		}
	}
}
