package openclaw_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// store is an agent's database in a scratch home, written as the gateway would.
type store struct {
	tb             testing.TB
	conn           *sqlite3.Conn
	adapter        host.Adapter
	stateDir, path string
	seq            int
}

func newStore(tb testing.TB) *store {
	env := hosttest.Env(tb)
	s := &store{tb: tb, adapter: newAdapter(env), stateDir: filepath.Join(env.Home, ".openclaw")}
	s.path = filepath.Join(s.stateDir, "agents", "main", "agent", "openclaw-agent.sqlite")
	write(tb, s.path, "")
	var err error
	if s.conn, err = sqlite3.Open(s.path); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { s.conn.Close() })
	s.exec(`PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; PRAGMA user_version=23;
		CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id, entry_json, updated_at);
		CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT);
		CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq));
		CREATE TABLE session_transcript_active_events (session_id TEXT, active_position INTEGER, event_seq INTEGER, PRIMARY KEY (session_id, active_position))`)
	return s
}

func (s *store) exec(format string, args ...any) {
	s.tb.Helper()
	if err := s.conn.Exec(fmt.Sprintf(format, args...)); err != nil {
		s.tb.Fatal(err)
	}
}

func (s *store) open(id, key, entry string) {
	s.exec(`INSERT OR REPLACE INTO session_nodes VALUES ('%s', '%s', '%s', 1); INSERT INTO session_windows VALUES ('%[2]s', '%[1]s')`, key, id, entry)
}

// add appends entries to the session "s".
func (s *store) add(entries ...string) {
	for _, entry := range entries {
		s.seq++
		s.exec(`INSERT INTO transcript_events VALUES ('%s', %d, %s, %[2]d, NULL);
			INSERT INTO session_transcript_active_events SELECT '%[1]s', coalesce(max(active_position) + 1, 0), %[2]d
			FROM session_transcript_active_events WHERE session_id = '%[1]s'`, "s", s.seq, sqlite3.Quote(entry))
	}
}

func (s *store) ref(id string) host.Ref { return host.Ref{Host: "openclaw", ID: id, Path: s.path} }

func (s *store) fold(id string) *hosttest.Folded { return hosttest.Fold(s.tb, s.adapter, s.ref(id)) }

func (s *store) events(id string, kind event.Kind) (events []event.Event) {
	err := s.adapter.Read(s.tb.Context(), s.ref(id), new(host.Cursor), func(ev *event.Event) {
		if ev.Kind == kind {
			events = append(events, *ev)
		}
	})
	if err != nil {
		s.tb.Fatal(err)
	}
	return events
}

func user(text, fields string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`{"type":"message","message":{"role":"user","content":%s,%s}}`, quoted, fields)
}

func (s *store) turn(tokens int) {
	s.add(user(strings.Repeat("word ", 200), `"__openclaw":{"senderIsOwner":true}`),
		fmt.Sprintf(`{"type":"message","message":{"role":"assistant","stopReason":"stop","usage":{"input":%d}}}`, tokens))
}

func TestReadsALiveDatabaseInPieces(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:main", `{"contextTokens":200000}`)
	listed := hosttest.Find(t, s.adapter, s.adapter.Roots()[0], "agent:main:main")
	pieces := s.fold("s")
	for i := range 200 {
		s.turn(1000 + i)
		if i%70 == 0 {
			pieces.Read(t, s.adapter, s.ref("s"))
		}
	}
	pieces.Read(t, s.adapter, s.ref("s"))
	if diff := cmp.Diff(s.fold("s").State, pieces.State); diff != "" || pieces.Truth() != (hosttest.Truth{Measured: 1199, Prompts: 200}) {
		t.Errorf("got %+v (-whole +pieces):\n%s", pieces.Truth(), diff)
	}
	if hosttest.Find(t, s.adapter, s.path, "s").Stamp == listed.Stamp {
		t.Error("the stamp did not change")
	}
}

func TestAnEndedReadResumes(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:main", "{}")
	for i := range 100 {
		s.turn(1000 + i)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var cur host.Cursor
	prompts := 0
	count := func(ev *event.Event) {
		if ev.Kind == event.Prompt {
			if prompts++; prompts == 70 {
				cancel()
			}
		}
	}
	if err := s.adapter.Read(ctx, s.ref("s"), &cur, count); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if err := s.adapter.Read(t.Context(), s.ref("s"), &cur, count); err != nil || prompts != 100 {
		t.Errorf("got %d prompts, %v", prompts, err)
	}
}

func TestANewBranchIsARewrite(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:main", "{}")
	s.turn(1000)
	s.turn(2000)
	cur := s.fold("s").Cursor
	s.exec("DELETE FROM session_transcript_active_events WHERE active_position >= 2")
	s.turn(1500)
	if err := s.adapter.Read(t.Context(), s.ref("s"), &cur, func(*event.Event) {}); !errors.Is(err, host.ErrRewritten) {
		t.Errorf("got %v", err)
	}
	if got := s.fold("s").Truth(); got != (hosttest.Truth{Measured: 1500, Prompts: 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestOtherSchemas(t *testing.T) {
	for _, c := range []struct{ name, change, wantErr, wantUnknown string }{
		{"before compression", "ALTER TABLE transcript_events DROP event_zstd; DROP TABLE session_transcript_active_events", "", ""},
		{"newer but alike", "PRAGMA user_version=99", "", "database schema 99"},
		{"a renamed column", "PRAGMA user_version=99; ALTER TABLE transcript_events RENAME event_json TO body", "schema 99", ""},
		{"no live branch", "DROP TABLE session_transcript_active_events", "session_transcript_active_events", ""},
		{"nothing familiar", "PRAGMA user_version=40; DROP TABLE session_nodes; DROP TABLE session_windows; DROP TABLE transcript_events", "schema 40", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStore(t)
			s.open("s", "agent:main:main", "{}")
			s.turn(1000)
			s.exec("%s", c.change)
			_, err := s.adapter.Sessions(t.Context(), s.adapter.Roots()[0])
			if c.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantErr) {
					t.Errorf("got %v, want %q named", err, c.wantErr)
				}
				return
			}
			got := s.fold("s")
			if err != nil || got.Truth().Measured != 1000 || c.wantUnknown != "" && got.State.Unknown[c.wantUnknown] == 0 {
				t.Errorf("got %+v, %v, %v", got.Truth(), got.State.Unknown, err)
			}
		})
	}
}

func TestWhatCannotBeRead(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:main", "not json")
	s.add("torn {", "")
	s.turn(1000)
	if got := s.fold("s"); got.Cursor.Damaged != 2 || got.Truth().Measured != 1000 {
		t.Errorf("got %+v with %d damaged rows", got.Truth(), got.Cursor.Damaged)
	}
	s.open("cold", "agent:main:cold", `{"totalTokens":9000}`)
	if !s.fold("cold").State.Facts.Partial {
		t.Error("a session in cold storage passes for an empty one")
	}
	if err := s.adapter.Read(t.Context(), s.ref("absent"), new(host.Cursor), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a session that is not stored gave %v", err)
	}
	write(t, filepath.Join(s.stateDir, "agents", "broken", "agent", "openclaw-agent.sqlite"), strings.Repeat("junk", 500))
	if refs, err := s.adapter.Sessions(t.Context(), s.adapter.Roots()[0]); len(refs) != 2 || err == nil || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %d sessions, %v", len(refs), err)
	}
}

func TestALockIsWaitedFor(t *testing.T) {
	s := newStore(t)
	s.open("s", "agent:main:main", "{}")
	s.turn(1000)
	s.exec("PRAGMA journal_mode=DELETE; BEGIN EXCLUSIVE")
	released := make(chan error)
	time.AfterFunc(50*time.Millisecond, func() { released <- s.conn.Exec("COMMIT") })
	got := s.fold("s").Truth()
	if err := <-released; err != nil || got.Measured != 1000 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAPathWithURLCharacters(t *testing.T) {
	content, err := os.ReadFile(channels)
	testenv.Check(t, err)
	path := filepath.Join(t.TempDir(), "100% #1 é", "copy.db")
	write(t, path, string(content))
	hosttest.Find(t, newAdapter(hosttest.Env(t)), path, "agent:main:cli1")
}

// BenchmarkCatchUp is a hook's read of the latest turn, after a short and a long history.
func BenchmarkCatchUp(b *testing.B) {
	for _, megabytes := range []int{1, 100} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			s := newStore(b)
			s.open("s", "agent:main:main", "{}")
			s.exec("BEGIN")
			for i := range megabytes * 850 {
				s.turn(1000 + i)
			}
			s.exec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
			saved := s.fold("s").Cursor
			s.turn(5)
			for b.Loop() {
				cur := saved
				if err := s.adapter.Read(b.Context(), s.ref("s"), &cur, func(*event.Event) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
