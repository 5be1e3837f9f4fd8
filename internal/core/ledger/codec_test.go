package ledger_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
)

func fullEntry() ledger.Entry {
	return ledger.Entry{
		Kind: event.Call, Unix: 1e9, ID: "id", Branch: "b", Text: "text", Author: event.Author{ID: "1", Name: "n", Guest: true},
		Tool: "Edit", ToolKind: event.ToolEdit, Path: "p", Edited: []string{"a", "b"}, Nested: true, Failed: true, Denied: true, Manual: true,
		Tasks: []event.Task{{ID: "1", Text: "t", Status: event.TaskDone}}, Whole: true, Tokens: 7, Bytes: 8, Generated: 9,
		Images: []event.Image{{Bytes: 1, Width: 2, Height: 3}}, Seq: 1, Asked: "why", Receipt: "1a2b3c4 Fix", Aside: true, Goal: true,
	}
}

func TestAnEntrySurvivesStorage(t *testing.T) {
	want := fullEntry()
	stored := string(want.Append(nil))
	got, err := ledger.DecodeLedger(stored)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]ledger.Entry{want}, got.Entries); diff != "" {
		t.Error(diff)
	}
	for end := 1; end < len(stored); end++ {
		if _, err := ledger.DecodeLedger(stored[:end]); err == nil {
			t.Errorf("the first %d bytes passed for an entry", end)
		}
	}
}

func FuzzDecodeLedger(f *testing.F) {
	f.Add(string(new(fullEntry()).Append(nil)))
	f.Fuzz(func(t *testing.T, stored string) {
		if got, err := ledger.DecodeLedger(stored); err == nil && got.Added > len(stored) {
			t.Errorf("%d entries from %d bytes", got.Added, len(stored))
		}
	})
}
