package claude_test

import "testing"

func TestADocumentThatTheHostDroppedIsNotCounted(t *testing.T) {
	f, traits := fold(t, "testdata/cases/removed-pdf.jsonl")
	if len(f.State.Pictures) > 0 || f.State.Stuck(traits) != "" {
		t.Errorf("pictures %v, stuck %q", f.State.Pictures, f.State.Stuck(traits))
	}
}
