package ledger

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

func TestAnOutlineKeepsTheWordsTheEditsAndTheWholeContext(t *testing.T) {
	var stored []byte
	add := func(entries ...Entry) {
		for _, e := range entries {
			stored = e.Append(stored)
		}
	}
	steps := func(n int) {
		for range n {
			id := fmt.Sprint(len(stored))
			add(Entry{Kind: event.Call, ID: id}, Entry{Kind: event.Usage}, Entry{Kind: event.Result, ID: id})
		}
	}
	add(Entry{Kind: event.Prompt, Text: "the task"}, Entry{Kind: event.Call, ID: "edit", Edited: []string{"a.go"}}, Entry{Kind: event.Result, ID: "edit"})
	steps(5000)
	add(Entry{Kind: event.Compaction})
	steps(3000)

	whole, _ := DecodeLedger(string(stored))
	outline, err := DecodeOutline(string(stored))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(whole.Context(), outline.Context()) + cmp.Diff(whole.Entries[:3], outline.Entries[:3]); diff != "" {
		t.Errorf("-whole +outline:\n%s", diff)
	}
	if orphans := outline.Conversation().Orphans(); len(orphans) > 0 || len(outline.Entries) > 11_100 || outline.Added != whole.Added {
		t.Errorf("%d entries of %d, orphans %v", len(outline.Entries), outline.Added, orphans)
	}
}
