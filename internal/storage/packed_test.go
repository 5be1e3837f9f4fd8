package storage_test

import (
	"os"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

type sample struct {
	On       bool
	Count    int
	Sum      uint64
	Share    float64
	Name     string
	At       time.Time
	Pairs    [][2]uint32
	None     []string
	Empty    []string
	Raw      []byte
	ByName   map[string]int
	Next     *sample
	Left     *sample
	Unstored func() `json:"-"`
}

func filled() *sample {
	return &sample{
		On: true, Count: -1, Sum: 1 << 63, Share: 0.1, Name: "名\xff", At: time.Date(2026, 2, 14, 23, 20, 0, 1, time.FixedZone("", 3600)),
		Pairs: [][2]uint32{{0, 1}, {}}, Empty: []string{}, Raw: []byte(`{"a":0}`), ByName: map[string]int{"": 0, "a": 2}, Next: new(sample),
	}
}

func TestASnapshotComesBackWhole(t *testing.T) {
	store, saved, got := storage.Store{Cache: t.TempDir()}, filled(), new(sample)
	saved.Unstored = t.Fail
	testenv.Check(t, store.Snapshot("a").Save(saved))
	testenv.Check(t, store.Snapshot("a").Load(got))
	testenv.Same(t, "snapshot", got, filled())
}

func TestAnyOtherSnapshotIsRefused(t *testing.T) {
	file := storage.Store{Cache: t.TempDir()}.Snapshot("a")
	testenv.Check(t, file.Save(&struct{ Count, Size int }{1, 2}))
	later := *file
	later.Version++
	for name, err := range map[string]error{
		"version": later.Load(new(struct{ Count, Size int })),
		"fields":  file.Load(new(struct{ Count, Size, More int })),
		"kinds":   file.Load(new(struct{ Count, Size string })),
	} {
		if err == nil {
			t.Errorf("it loaded with other %s", name)
		}
	}
	testenv.Check(t, file.Save(filled()))
	whole, err := os.ReadFile(file.Path)
	testenv.Check(t, err)
	for i := range whole {
		for _, damaged := range []string{string(whole[:i]), string(whole[:i]) + string(whole[i]^1) + string(whole[i+1:])} {
			if testenv.Check(t, os.WriteFile(file.Path, []byte(damaged), 0o600)); file.Load(new(sample)) == nil {
				t.Fatalf("it loaded with damage at byte %d", i)
			}
		}
	}
}
