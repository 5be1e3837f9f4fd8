package opencode_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/opencode"
	"github.com/ctxkeel/ctxkeel/internal/install"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const (
	root  = "ses_d51d4b9feffeL4wkmzABWcQ2aq"
	child = "ses_d51d485eaffesr29ADD6aGpcDV"
)

// The host's indexes, which the dumps leave out.
const indexes = `CREATE INDEX by_time ON message (session_id, time_created, id); CREATE INDEX by_message ON part (message_id, id);`

// restore loads a dump into the database at path, and gives a way to change it.
func restore(tb testing.TB, dump, path string) (exec func(sql string)) {
	tb.Helper()
	conn, err := sqlite3.Open(hosttest.Put(tb, path, nil))
	testenv.Check(tb, err)
	tb.Cleanup(func() { conn.Close() })
	exec = func(sql string) {
		tb.Helper()
		testenv.Check(tb, conn.Exec(sql))
	}
	exec("PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;")
	v1 := filepath.Base(dump) != "v2.sql"
	if v1 && filepath.Dir(dump) == "testdata" { // these hold only rows
		exec(string(hosttest.Content(tb, "testdata/schema.sql")))
	}
	exec(string(hosttest.Content(tb, dump)))
	if v1 {
		exec(indexes)
	}
	return exec
}

func recorded(t *testing.T, file string) string {
	if filepath.Ext(file) != ".sql" {
		return file
	}
	path := filepath.Join(t.TempDir(), filepath.Base(file)+".db")
	restore(t, file, path)
	return path
}

func suite(recordings ...hosttest.Recording) hosttest.Suite {
	return hosttest.Suite{New: func(env host.Env) host.Adapter { return opencode.New(env) }, Recordings: recordings}
}

func signal(fields string) []byte {
	return []byte(`{"version":1,"event":"e","session":"` + root + `",` + fields + `}`)
}

func TestContract(t *testing.T) {
	tools := recorded(t, "testdata/tools.sql")
	s := suite(
		hosttest.Recording{Path: tools, Session: root, Want: hosttest.Truth{Measured: 8479, Prompts: 2, ToolCalls: 8}},
		hosttest.Recording{Path: tools, Session: child, Want: hosttest.Truth{Measured: 6887, Prompts: 1, ToolCalls: 1}},
		hosttest.Recording{Path: recorded(t, "testdata/overflow.sql"), Want: hosttest.Truth{Measured: 7866, Prompts: 1, ToolCalls: 2, Compactions: 1}},
		hosttest.Recording{Path: recorded(t, "testdata/v2.sql"), Session: rootV2, Want: hosttest.Truth{Measured: 8220, Prompts: 8, ToolCalls: 11, Compactions: 3}},
		hosttest.Recording{Path: "testdata/export.json", Want: hosttest.Truth{Measured: 7848, Prompts: 1, ToolCalls: 2}},
	)
	s.Payloads = [][]byte{
		signal(`"moment":"prompted","can":["refuse","inject","notify"],"text":"hello"`),
		signal(`"moment":"returned","can":["replace"],"tool":{"name":"read","input":{"filePath":"a"}},"text":"x"`),
	}
	s.Run(t)
}

func TestEveryRecording(t *testing.T) {
	dir, expected := hosttest.Recorded(t, "opencode")
	var recordings []hosttest.Recording
	for name, e := range expected {
		recordings = append(recordings, hosttest.Recording{Path: recorded(t, filepath.Join(dir, name)), Session: e.Session, Want: e.Truth()})
	}
	suite(recordings...).Run(t)
}

func TestWindowAndCompactionPoint(t *testing.T) {
	limit := func(fields string) string {
		return `"provider":{"mock":{"models":{"mock-1":{"limit":{` + fields + `}}}}}`
	}
	const catalogue = `{"mock":{"models":{"mock-1":{"limit":{"context":400000,"input":272000,"output":128000}}}}}`
	for name, c := range map[string]struct {
		settings, catalogue string
		window, compactsAt  int
	}{
		"nothing stated": {"", "", 200_000, 168_000},
		"configured":     {limit(`"context":17000,"output":2000`), "", 17_000, 15_000},
		"long replies":   {limit(`"context":1000000,"output":64000`), "", 1_000_000, 968_000},
		"input limit":    {"", catalogue, 272_000, 252_000},
		"own reserve":    {`"compaction":{"reserved":5000}`, catalogue, 272_000, 267_000},
		"turned off":     {`"compaction":{"auto":false}`, catalogue, 272_000, 0},
	} {
		env := hosttest.Env(t)
		hosttest.Put(t, filepath.Join(env.Home, ".config/opencode/opencode.jsonc"), []byte("// mine\r\n{"+c.settings+"}"))
		hosttest.Put(t, filepath.Join(env.Home, ".cache/opencode/models.json"), []byte(c.catalogue))
		adapter := opencode.New(env)
		traits := adapter.Info().Traits
		got := hosttest.Fold(t, adapter, host.Ref{Path: "testdata/export.json"}).State.Capacity(&traits, gauge.Overrides{})
		if got.Window != c.window || got.CompactsAt != c.compactsAt {
			t.Errorf("%s: got %d and %d, want %d and %d", name, got.Window, got.CompactsAt, c.window, c.compactsAt)
		}
	}
}

func TestHookFindsItsDatabaseAndTheProjectsWindow(t *testing.T) {
	env := hosttest.Env(t)
	restore(t, "testdata/overflow.sql", filepath.Join(env.Home, ".local/share/opencode/opencode.db"))
	beta := filepath.Join(env.Home, ".local/share/opencode/opencode-dev.db")
	restore(t, "testdata/tools.sql", beta)
	hosttest.Put(t, filepath.Join(env.Home, "app/opencode.json"), []byte(`{"provider":{"p":{"models":{"m":{"limit":{"context":9000,"output":1000}}}}}}`))
	call, err := opencode.New(env).Hook(signal(fmt.Sprintf(`"moment":"prompted","facts":{"provider":"p","model":"m","dir":%q}`, filepath.Join(env.Home, "app/src"))))
	if facts := call.Signal.Facts; err != nil || call.Ref.Path != beta || facts.Size != 9000 || facts.CompactsAt != 8000 {
		t.Errorf("got %+v with %+v, %v", call.Ref, facts, err)
	}
}

func TestSetupDropsTheMCPServer(t *testing.T) {
	env := hosttest.Env(t)
	mine := []byte("{\n  // the fast one\n  \"model\": \"a/b\", /* for now */\n  \"mcp\": {\"ctxkeel\": {\"type\": \"local\"}, \"docs\": {}},\n}\n")
	path := hosttest.Put(t, filepath.Join(env.Home, ".config/opencode/opencode.json"), mine)
	journal := install.Journal{Dir: t.TempDir()}
	apply := func(plan func([]splice.Edit) (install.Plan, error)) []byte {
		s, _ := opencode.New(env).Setup(host.Kit{Exe: "/bin/ctxkeel"})
		planned, err := plan(s.Edits)
		if err != nil || planned.Apply() != nil {
			t.Fatal(err)
		}
		return hosttest.Content(t, path)
	}
	installed := apply(journal.Install)
	if got := string(installed); !strings.Contains(got, "/* for now */") || !strings.Contains(got, "docs") || strings.Contains(got, "ctxkeel") {
		t.Errorf("installed:\n%s", got)
	}
	if got := apply(journal.Uninstall); !bytes.Equal(got, installed) {
		t.Errorf("uninstalled:\n%s", got)
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct{ settings, variable, sql, want string }{
		{},
		{variable: "OPENCODE_PURE=1", want: "loads no plugin"},
		{variable: "OPENCODE_DB=:memory:", want: "in memory"},
		{variable: "OPENCODE_DISABLE_AUTOCOMPACT=true", want: "compaction is off"},
		{want: "plugin package"},
		{settings: `{"compaction":{"auto":false}}`, want: "compaction is off"},
		{settings: `{"tools":{"ctxkeel*":false}}`, want: "tools off"},
		{sql: `ALTER TABLE part RENAME COLUMN data TO body`, want: "lacks part.data"},
		{sql: `CREATE TABLE session_v2 (id, parent_id, directory, time_updated)`, want: "lacks session_message.id"},
	} {
		env := hosttest.Env(t)
		name, value, _ := strings.Cut(c.variable, "=")
		env.Getenv = func(key string) string { return map[string]string{name: value}[key] }
		hosttest.Put(t, filepath.Join(env.Home, ".config/opencode/opencode.json"), []byte(c.settings))
		restore(t, "testdata/tools.sql", filepath.Join(env.Home, ".local/share/opencode/opencode.db"))(c.sql)
		if c.want != "plugin package" {
			hosttest.Put(t, filepath.Join(env.Home, ".config/opencode/node_modules/@opencode-ai/plugin/package.json"), nil)
		}
		got := opencode.New(env).Check(t.Context(), host.Kit{})
		if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.Contains(got[0].What, c.want)) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func FuzzExport(f *testing.F) {
	f.Add(hosttest.Content(f, "testdata/export.json"))
	f.Add([]byte(`{"info":{"id":"s"},"messages":[7,{"info":{"role":"assistant"},"parts":[null,{"type":"tool","tool":"apply_patch"}]}]}`))
	adapter, path := opencode.New(hosttest.Env(f)), filepath.Join(f.TempDir(), "export.json")
	f.Fuzz(func(t *testing.T, content []byte) {
		if refs, _ := adapter.Sessions(t.Context(), hosttest.Put(t, path, content)); len(refs) > 0 {
			hosttest.Fold(t, adapter, refs[0])
		}
	})
}

func TestCopy(t *testing.T) {
	adapter := opencode.New(hosttest.Env(t))
	for source, name := range map[string]string{recorded(t, "testdata/tools.sql"): root, "testdata/export.json": "", recorded(t, "testdata/v2.sql"): rootV2} {
		ref := hosttest.Find(t, adapter, source, name)
		before := hosttest.Fold(t, adapter, ref)
		// Whatever the ledger names can be swapped.
		due := map[string]bool{}
		for _, entry := range before.Ledger.Entries {
			if (entry.Kind == event.Prompt || entry.Kind == event.Injected || entry.Kind == event.Result) && entry.ID != "" && !entry.Nested {
				due[entry.ID] = true
			}
		}
		swaps, images := len(due), 0
		copied, resume, err := adapter.Copy(t.Context(), ref, host.Repair{
			Swap: func(ev *event.Event, original func() []host.Attachment) (string, bool, error) {
				images += len(original())
				return "moved to disk", due[ev.ID], nil
			},
		})
		if err != nil || !strings.HasSuffix(resume, "--session "+copied.ID) || copied.ID == ref.ID {
			t.Fatalf("got %+v, %q, %v", copied, resume, err)
		}
		after := hosttest.Fold(t, adapter, hosttest.Find(t, adapter, copied.Path, copied.ID))
		content := string(hosttest.Content(t, copied.Path))
		if after.Truth() != before.Truth() || len(after.State.Pictures) > 0 || images < len(before.State.Pictures) {
			t.Errorf("%s: the copy has %+v; %d images were saved", source, after.Truth(), images)
		}
		if got := strings.Count(content, "moved to disk"); got != swaps || strings.Contains(content, `"`+before.Ledger.Entries[0].ID+`"`) {
			t.Errorf("%s: %d of %d were swapped, or an id was kept", source, got, swaps)
		}
	}
}
