package host_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

func TestEditsKeepHunksApart(t *testing.T) {
	const hunks = "@@ func a\n keep\n-old\n+new\n@@\n+more\n"
	edits := []event.Edit{{Path: "b", Old: "keep\nold\n", New: "keep\nnew\n"}, {Path: "b", New: "more\n"}}
	if diff := cmp.Diff(edits, host.DiffEdits("b", "--- a/b\n+++ b/b\n"+hunks)); diff != "" {
		t.Errorf("a diff (-want +got):\n%s", diff)
	}
	moved := host.PatchEdits("*** Begin Patch\n*** Update File: a\n*** Move to: b\n" + hunks + "*** End Patch")
	if diff := cmp.Diff(append([]event.Edit{{Path: "a"}}, edits...), moved); diff != "" {
		t.Errorf("a move (-want +got):\n%s", diff)
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n\n*** End Patch")
	f.Fuzz(func(t *testing.T, patch string) {
		for _, edit := range host.PatchEdits(patch) {
			if edit.Path == "" {
				t.Errorf("an edit with no path: %+v", edit)
			}
		}
	})
}
