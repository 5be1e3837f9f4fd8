package drift_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// transcript is a real session, with the agent's folder at each event.
type transcript struct {
	name   string
	events events
	dirs   []string
}

// corpus visits each real session that an adapter recognises.
func corpus(t testing.TB, visit func(transcript)) {
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus"), "*", "*.zst"))
	testenv.Check(t, err)
	for _, path := range paths {
		for _, adapter := range registry.All(hosttest.Env(t)) {
			refs, _ := adapter.Sessions(t.Context(), path)
			if len(refs) == 0 {
				continue
			}
			s := transcript{name: filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)}
			var facts event.Facts
			err := adapter.Read(t.Context(), refs[0], new(host.Cursor), func(ev *event.Event) {
				kept := *ev
				kept.Output, kept.Images, kept.Tool.Edits = bytes.Clone(ev.Output), slices.Clone(ev.Images), slices.Clone(ev.Tool.Edits)
				facts = facts.With(ev.Facts)
				s.events, s.dirs = append(s.events, kept), append(s.dirs, facts.Dir)
			})
			testenv.Check(t, err)
			visit(s)
			break
		}
	}
}

// With -v, this prints every signal.
func TestRealSessionsAreQuiet(t *testing.T) {
	var calls, signals int
	var sizes []int
	corpus(t, func(s transcript) {
		whole, pieces := new(drift.Tracker), new(drift.Tracker)
		var before []drift.Finding
		for i := range s.events {
			ev := &s.events[i]
			whole.Observe(ev, s.dirs[i])
			if pieces.Observe(ev, s.dirs[i]); i%7 == 0 {
				pieces = reloaded(t, pieces)
				sizes = append(sizes, len(stored(t, pieces)))
			}
			if ev.Kind == event.Call && !ev.Nested {
				calls++
			}
			now := whole.Findings()
			for _, f := range now {
				if !slices.ContainsFunc(before, func(old drift.Finding) bool { return old.Key == f.Key }) {
					signals++
					t.Logf("%s event %d: %s: %s", s.name, i, f.Kind, f.Evidence)
				}
			}
			before = now
		}
		if stored(t, whole) != stored(t, pieces) {
			t.Errorf("%s: at once and in pieces differ", s.name)
		}
	})
	if calls == 0 {
		t.Fatal("no tool call was read")
	}
	slices.Sort(sizes)
	largest := sizes[len(sizes)-1]
	t.Logf("%d signals in %d calls; the stored tracker has a median of %d bytes, and at most %d", signals, calls, sizes[len(sizes)/2], largest)
	if signals*1000 > calls*2 || largest > 6000 {
		t.Error("want at most 2 signals in 1,000 calls, and 6,000 bytes")
	}
}

func BenchmarkObserveCorpus(b *testing.B) {
	var all []transcript
	corpus(b, func(s transcript) { all = append(all, s) })
	b.ReportAllocs()
	for b.Loop() {
		for _, s := range all {
			var tracker drift.Tracker
			for i := range s.events {
				tracker.Observe(&s.events[i], s.dirs[i])
			}
		}
	}
}
