package pi

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestACopyWithoutReasoningIsNotStuck(t *testing.T) {
	adapter := New(hosttest.Env(t))
	path := hosttest.Put(t, filepath.Join(t.TempDir(), "s.jsonl"), hosttest.Content(t, "testdata/cases/thinking-block.jsonl"))
	keep := func(*event.Event, func() []host.Attachment) (string, bool, error) { return "", false, nil }
	ref := hosttest.Find(t, adapter, path, "")
	copied, _, err := adapter.Copy(t.Context(), ref, host.Repair{Swap: keep, DropReasoning: true})
	testenv.Check(t, err)
	before, after := hosttest.Fold(t, adapter, ref), hosttest.Fold(t, adapter, copied)
	if before.State.Refusal == nil || after.State.Refusal != nil || after.Truth() != before.Truth() || strings.Contains(string(hosttest.Content(t, copied.Path)), "BADSIG") {
		t.Errorf("the original's refusal is %+v, and the copy:\n%s", before.State.Refusal, hosttest.Content(t, copied.Path))
	}
}
