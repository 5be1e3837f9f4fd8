package session_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/session"
)

func fullEntry() session.Entry {
	return session.Entry{
		Kind: session.Call, Unix: 1e9, ID: "id", Branch: "b", Text: "text", Author: session.Author{ID: "1", Name: "n", Guest: true},
		Tool: "Edit", ToolKind: session.ToolEdit, Path: "p", Edited: []string{"a", "b"}, Nested: true, Failed: true, Denied: true, Manual: true,
		Tasks: []session.Task{{ID: "1", Text: "t", Status: session.TaskDone}}, Whole: true, Tokens: 7, Bytes: 8,
		Images: []session.Image{{Bytes: 1, Width: 2, Height: 3}}, Seq: 1,
	}
}

func TestAnEntrySurvivesStorage(t *testing.T) {
	want := fullEntry()
	stored := string(want.Append(nil))
	ledger, err := session.DecodeLedger(stored)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]session.Entry{want}, ledger.Entries); diff != "" {
		t.Error(diff)
	}
	for end := 1; end < len(stored); end++ {
		if _, err := session.DecodeLedger(stored[:end]); err == nil {
			t.Errorf("the first %d bytes passed for an entry", end)
		}
	}
}

func FuzzDecodeLedger(f *testing.F) {
	f.Add(string(new(fullEntry()).Append(nil)))
	f.Fuzz(func(t *testing.T, stored string) {
		if ledger, err := session.DecodeLedger(stored); err == nil && ledger.Added > len(stored) {
			t.Errorf("%d entries from %d bytes", ledger.Added, len(stored))
		}
	})
}
