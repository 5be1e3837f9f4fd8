// Package hosttest is the contract suite that every adapter passes.
package hosttest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// Suite is one adapter with its recordings.
type Suite struct {
	New        func(host.Env) host.Adapter
	Recordings []Recording
	// Payloads is what the real host has passed to hooks.
	Payloads [][]byte
}

// Recording is a session that the real host wrote, with its true values.
type Recording struct {
	// Path is a transcript or database. Session is an id or key, where Path holds several.
	Path, Session string
	Want          Truth
}

// Truth is the figures that a reader must get exactly.
type Truth struct{ Measured, Prompts, ToolCalls, Compactions int }

// Env gives an environment with an empty home and no variables.
func Env(tb testing.TB) host.Env {
	return host.Env{Home: tb.TempDir(), Getenv: func(string) string { return "" }}
}

// Run checks the adapter against the contract.
func (s Suite) Run(t *testing.T) {
	for _, recording := range s.Recordings {
		t.Run(filepath.Base(recording.Path)+recording.Session, func(t *testing.T) {
			adapter := s.New(Env(t))
			ref := Find(t, adapter, recording.Path, recording.Session)
			whole := Fold(t, adapter, ref)
			if diff := cmp.Diff(recording.Want, whole.Truth()); diff != "" {
				t.Errorf("figures (-want +got):\n%s", diff)
			}
			before := whole.Events
			if whole.Read(t, adapter, ref); whole.Events != before {
				t.Errorf("a second read emitted %d events again", whole.Events-before)
			}
			if strings.HasSuffix(ref.Path, ".jsonl") {
				checkGrowth(t, adapter, ref)
				checkNote(t, adapter, ref)
			}
		})
	}
	t.Run("foreign files", s.checkForeign)
	t.Run("hooks", s.checkHooks)
	t.Run("setup", s.checkSetup)
}

// Find gives the session with this id or key at path, or the only one there if name is empty.
func Find(tb testing.TB, source host.Source, path, name string) host.Ref {
	tb.Helper()
	refs, err := source.Sessions(tb.Context(), path)
	testenv.Check(tb, err)
	for _, ref := range refs {
		if name == "" && len(refs) == 1 || name != "" && (ref.ID == name || ref.Key == name) {
			return ref
		}
	}
	tb.Fatalf("no session %q among %+v at %s", name, refs, path)
	return host.Ref{}
}

// Folded is a session as far as it has been read.
type Folded struct {
	State  gauge.State
	Ledger ledger.Ledger
	Cursor host.Cursor
	Events int
	seen   []byte
}

// Fold reads a whole session.
func Fold(tb testing.TB, adapter host.Adapter, ref host.Ref) *Folded {
	tb.Helper()
	f := new(Folded)
	f.Read(tb, adapter, ref)
	return f
}

// Read folds in what is new, passing the cursor through JSON as a hook would.
func (f *Folded) Read(tb testing.TB, adapter host.Adapter, ref host.Ref) {
	tb.Helper()
	var cur host.Cursor
	if saved, err := json.Marshal(f.Cursor); err != nil || json.Unmarshal(saved, &cur) != nil {
		tb.Fatalf("the cursor does not survive JSON: %v", err)
	}
	cur.Seen.Load = func() []byte { return f.seen }
	traits := adapter.Info().Traits
	err := adapter.Read(tb.Context(), ref, &cur, func(ev *event.Event) {
		f.Events++
		if entry, ok := ledger.NewEntry(&f.State, ev, f.State.Apply(ev, &traits)); ok {
			f.Ledger.Add(entry)
		}
	})
	if errors.Is(err, host.ErrRewritten) && f.Cursor.Offset > 0 {
		*f = Folded{}
		f.Read(tb, adapter, ref)
		return
	}
	testenv.Check(tb, err)
	f.Cursor, f.seen = cur, append(f.seen, cur.Seen.Added...)
}

// Truth gives the figures that were read.
func (f *Folded) Truth() Truth {
	total := f.State.Total
	return Truth{Measured: f.State.Measured(), Prompts: total.Prompts, ToolCalls: total.ToolCalls, Compactions: total.Compactions}
}

// checkGrowth replays a transcript as the host wrote it, in pieces that tear lines, and then damages it.
func checkGrowth(t *testing.T, adapter host.Adapter, ref host.Ref) {
	content := Content(t, ref.Path)
	ref.Path = filepath.Join(t.TempDir(), filepath.Base(ref.Path))
	write := func(data []byte) { Put(t, ref.Path, data) }
	ignore := func(*event.Event) {}
	if err := adapter.Read(t.Context(), ref, new(host.Cursor), ignore); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a missing transcript gave %v", err)
	}

	var pieces Folded
	random := rand.New(rand.NewPCG(1, uint64(len(content))))
	for end := 0; end < len(content); {
		end = min(len(content), end+1+random.IntN(len(content)/12+1))
		write(content[:end])
		pieces.Read(t, adapter, ref)
	}
	whole := Fold(t, adapter, ref)
	if diff := cmp.Diff(whole.State, pieces.State); diff != "" {
		t.Errorf("reading in pieces differs from reading at once:\n%s", diff)
	}
	if diff := cmp.Diff(whole.Ledger.Entries, pieces.Ledger.Entries); diff != "" {
		t.Errorf("the ledger read in pieces differs:\n%s", diff)
	}

	write(append(bytes.Clone(content), "\n\x00\xffjunk\n[1]\n{\"type\":\"from-the-future\"}\n{\"type\":\"torn"...))
	if diff := cmp.Diff(whole.Truth(), Fold(t, adapter, ref).Truth()); diff != "" {
		t.Errorf("damaged lines changed the figures:\n%s", diff)
	}
	write(content[:len(content)/2])
	if err := adapter.Read(t.Context(), ref, &whole.Cursor, ignore); !errors.Is(err, host.ErrRewritten) {
		t.Errorf("reading a truncated transcript gave %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := adapter.Read(ended, ref, new(host.Cursor), ignore); !errors.Is(err, context.Canceled) {
		t.Errorf("reading past the deadline gave %v", err)
	}
}

// checkNote has a copy end in a note, which must be context and not a prompt.
func checkNote(t *testing.T, adapter host.Adapter, ref host.Ref) {
	copier, ok := adapter.(host.Copier)
	if !ok {
		return
	}
	ref.Path = Put(t, filepath.Join(t.TempDir(), filepath.Base(ref.Path)), Content(t, ref.Path))
	keep := func(*event.Event, func() []host.Attachment) (string, bool, error) { return "", false, nil }
	foldCopy := func(note string) (*Folded, []byte) {
		copied, _, err := copier.Copy(t.Context(), ref, host.Repair{Swap: keep, Note: note})
		testenv.Check(t, err)
		return Fold(t, adapter, copied), Content(t, copied.Path)
	}
	const note = "[ctxkeel] The task is to port the parser."
	plain, _ := foldCopy("")
	noted, content := foldCopy(note)
	if !bytes.Contains(content, []byte(note)) || noted.Truth() != plain.Truth() {
		t.Errorf("with a note, the copy has %+v, want %+v; it ends:\n%s", noted.Truth(), plain.Truth(), content[max(0, len(content)-500):])
	}
}

func (s Suite) checkForeign(t *testing.T) {
	adapter := s.New(Env(t))
	for _, content := range []string{"", "\x00\x01\x02", "plain text\n", `{"level":"info","msg":"a log"}` + "\n"} {
		path := Put(t, filepath.Join(t.TempDir(), "foreign.jsonl"), []byte(content))
		if refs, _ := adapter.Sessions(t.Context(), path); len(refs) > 0 {
			t.Errorf("%q was taken for a session", content)
		}
	}
	if adapter.Present() {
		t.Error("the host is present in an empty home")
	}
}

func (s Suite) checkHooks(t *testing.T) {
	adapter := s.New(Env(t))
	for _, junk := range []string{"", "nonsense", "[]", "null", "{}", `{"hook_event_name":7,"session_id":[]}`, strings.Repeat("[", 100_000)} {
		if call, err := adapter.Hook([]byte(junk)); err == nil && call.Signal.Moment != "" {
			t.Errorf("%.40q became a %s signal", junk, call.Signal.Moment)
		}
	}
	const awkward = "a \"quote\", a\nnew line, a \x00 and a 💓"
	for _, payload := range s.Payloads {
		call, err := adapter.Hook(payload)
		if err != nil {
			t.Errorf("%.200s: %v", payload, err)
		}
		if call.Signal.Moment == "" {
			continue
		}
		if call.Ref.Host != adapter.Info().Name || call.Ref.ID == "" || call.Event == "" {
			t.Errorf("%.200s: incomplete call %q for %+v", payload, call.Event, call.Ref)
		}
		if out := call.Encode(event.Answer{}); len(out) > 0 {
			t.Errorf("%s: an empty answer printed %q", call.Event, out)
		}
		for ability, answer := range map[event.Ability]event.Answer{
			event.CanInject: {Inject: awkward}, event.CanNotify: {Notify: awkward},
			event.CanRefuse: {Refuse: awkward}, event.CanReplace: {Replace: awkward},
		} {
			if out := call.Encode(answer); call.Signal.Can.Has(ability) && (!json.Valid(out) || !bytes.Contains(out, []byte("new line"))) {
				t.Errorf("%s: %+v printed %q", call.Event, answer, out)
			}
		}
	}
}

func (s Suite) checkSetup(t *testing.T) {
	env := Env(t)
	kit := host.Kit{Exe: filepath.Join(env.Home, "my tools", "ctxkeel"), Skill: "# ctxkeel\n", Tools: []byte("[]")}
	plan, err := s.New(env).Setup(kit)
	if err != nil || len(plan.Edits) == 0 {
		t.Fatalf("got %d edits, %v", len(plan.Edits), err)
	}
	for _, edit := range plan.Edits {
		if !strings.HasPrefix(edit.Path, env.Home) {
			t.Errorf("%s is outside the home folder", edit.Path)
		}
		once, err := edit.Add(nil)
		if twice, again := edit.Add(once); err != nil || again != nil || !bytes.Equal(once, twice) {
			t.Errorf("%s: adding twice is not adding once: %v, %v", edit.About, err, again)
		}
		if left, err := edit.Remove(once); err != nil || bytes.Contains(left, []byte("ctxkeel")) {
			t.Errorf("%s: removal left %q, %v", edit.About, left, err)
		}
	}
}
