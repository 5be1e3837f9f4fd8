package storage_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestKeyIsAlwaysAPlainName(t *testing.T) {
	for _, text := range []string{"../../etc", "", "/", `C:\x`, "名前"} {
		if key := storage.Key(text, "a"); key != filepath.Base(key) || !filepath.IsLocal(key) || key == storage.Key(text+"a") {
			t.Errorf("%q gave %q", text, key)
		}
	}
}

func TestANewerDocumentIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "doc.json")
	newer, ours := storage.Document{Path: path, Version: 2}, storage.Document{Path: path, Version: 1}
	var text string
	if err := errors.Join(newer.Save("kept"), newer.Load(&text)); err != nil || text != "kept" {
		t.Fatalf("got %q, %v", text, err)
	}
	if err := ours.Load(new(int)); !errors.Is(err, storage.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func TestAJournalIgnoresWhatAKilledWriterLeft(t *testing.T) {
	journal := storage.Journal{Path: filepath.Join(t.TempDir(), "j"), Extent: new(storage.Extent), Unwritten: []byte("one")}
	add := func(text string) {
		if journal.Unwritten = append(journal.Unwritten, text...); journal.Flush() != nil {
			t.Fatal("the write failed")
		}
	}
	add(" ")
	saved := *journal.Extent
	add("never acknowledged")
	*journal.Extent = saved
	add("two")
	if got, err := journal.Read(); got != "one two" {
		t.Errorf("got %q, %v", got, err)
	}
	testenv.Check(t, os.WriteFile(journal.Path, []byte("one tw0"), 0o600))
	if _, err := journal.Read(); err == nil {
		t.Error("damage went unnoticed")
	}
}

func TestALockIsNotWaitedForForEver(t *testing.T) {
	s := storage.Store{Cache: t.TempDir()}
	unlock, err := s.Lock(t.Context(), "a")
	testenv.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := s.Lock(ctx, "a"); !errors.Is(err, storage.ErrBusy) {
		t.Errorf("got %v", err)
	}
	unlock()
	if unlock, err = s.Lock(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	unlock()
}
