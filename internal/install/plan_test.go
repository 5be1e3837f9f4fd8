package install

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// rig is a scratch home with a journal outside it.
type rig struct {
	*testing.T
	Journal
	home string
}

func newRig(t *testing.T) rig { return rig{t, Journal{t.TempDir()}, t.TempDir()} }

func (r rig) path(name string) string { return filepath.Join(r.home, name) }

func (r rig) edits(command string) []splice.Edit {
	table := splice.TOMLTable(r.path("config.toml"), "MCP server", map[string]any{"command": "ctxkeel"}, "mcp", "ctxkeel")
	isOurs := func(command string) bool { return strings.Contains(command, "ctxkeel hook") }
	return []splice.Edit{
		splice.Hooks(r.path("settings.json"), []splice.HookGroup{{Event: "Stop", Handler: map[string]string{"command": command + " hook"}}}, isOurs),
		splice.Member(r.path("settings.json"), "switch", true, "enabled"),
		table,
		splice.File(r.path("skills/guard/SKILL.md"), "skill", []byte(command)),
	}
}

func (r rig) install(command string) {
	testenv.Check(r, testenv.Must(r.Install(r.edits(command)))(r).Apply())
}
func (r rig) uninstall()             { testenv.Check(r, testenv.Must(r.Uninstall(r.edits("ctxkeel")))(r).Apply()) }
func (r rig) get(name string) []byte { return testenv.Must(os.ReadFile(r.path(name)))(r) }
func (r rig) put(name, text string) {
	testenv.Check(r, os.WriteFile(r.path(name), []byte(text), 0o640))
}

func (r rig) snapshot() map[string]string {
	files := map[string]string{}
	testenv.Check(r, filepath.WalkDir(r.home, func(path string, d fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder has none
		files[path] = fmt.Sprint(testenv.Must(d.Info())(r).Mode(), " ", string(data))
		return err
	}))
	return files
}

func (r rig) expect(want map[string]string) {
	r.Helper()
	if diff := cmp.Diff(want, r.snapshot()); diff != "" {
		r.Fatalf("(-want +got):\n%s", diff)
	}
}

// Whatever the order of installs, upgrades and the user's edits, uninstall leaves
// what the user's edits alone would have made.
func TestUninstallUndoesInstall(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, rng := newRig(t), rand.New(rand.NewPCG(seed, 0))
			settings := []byte(jsonFiles[rng.IntN(len(jsonFiles))])
			r.put("settings.json", string(settings))
			r.put("config.toml", []string{"", "a = 1", "# c\r\n[mcp.x]\r\n"}[rng.IntN(3)])
			want := r.snapshot()
			r.install("ctxkeel")
			for step := range rng.IntN(5) {
				if rng.IntN(2) == 0 {
					r.install(fmt.Sprintf("/v%d/ctxkeel", step))
					continue
				}
				r.put("settings.json", string(testenv.Must(splice.Set(r.get("settings.json"), step, "user"))(t)))
				settings = testenv.Must(splice.Set(settings, step, "user"))(t)
			}
			r.uninstall()
			testenv.Equal(t, string(r.get("settings.json")), string(settings))
			want[r.path("settings.json")] = r.snapshot()[r.path("settings.json")]
			r.expect(want)
			if left := testenv.Must(os.ReadDir(r.Dir))(t); len(left) > 0 {
				t.Errorf("the journal still holds %v", left)
			}
		})
	}
}

func TestFreshHome(t *testing.T) {
	r := newRig(t)
	empty, edits := r.snapshot(), r.edits("ctxkeel")
	if missing := testenv.Must(Missing(edits))(t); len(missing) != len(edits) {
		t.Errorf("%d edits missing before install", len(missing))
	}
	r.install("ctxkeel")
	if n := len(testenv.Must(r.Install(edits))(t).Changes) + len(testenv.Must(Missing(edits))(t)); n > 0 {
		t.Errorf("%d changes after install", n)
	}
	if mode := testenv.Must(os.Stat(r.path("settings.json")))(t).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("new file has mode %v", mode)
	}
	r.uninstall()
	r.expect(empty)
}

func TestReplacedValueReturns(t *testing.T) {
	r := newRig(t)
	r.put("settings.json", `{"enabled":false}`)
	r.install("ctxkeel")
	r.put("settings.json", "// mine\n"+string(r.get("settings.json")))
	r.install("/new/ctxkeel")
	r.uninstall()
	testenv.Equal(t, string(r.get("settings.json")), "// mine\n"+`{"enabled":false}`)
}

func TestLostJournal(t *testing.T) {
	for _, again := range []string{"", "ctxkeel", "/new/ctxkeel"} {
		r := newRig(t)
		r.put("settings.json", `{"x":1}`)
		r.install("ctxkeel")
		testenv.Check(r, os.RemoveAll(r.Dir))
		if again != "" {
			r.install(again)
		}
		r.uninstall()
		for path, content := range r.snapshot() {
			if strings.Contains(content, "ctxkeel") {
				t.Errorf("install again %q: %s holds %s", again, path, content)
			}
		}
		testenv.Equal(t, string(testenv.Must(splice.Get(r.get("settings.json"), "x"))(t)), "1")
	}
}

func TestNothingWrittenOnRefusal(t *testing.T) {
	r := newRig(t)
	plan := testenv.Must(r.Install(r.edits("ctxkeel")))(t)
	r.put("config.toml", "broken")
	want := r.snapshot()
	if err := plan.Apply(); err == nil || !strings.Contains(err.Error(), "changed in the meantime") {
		t.Errorf("apply: %v", err)
	}
	if _, err := r.Install(r.edits("ctxkeel")); err == nil || !strings.Contains(err.Error(), "config.toml: line 1") {
		t.Errorf("install: %v", err)
	}
	r.expect(want)
}

func TestFailedWriteRollsBack(t *testing.T) {
	r := newRig(t)
	want := r.snapshot()
	// The second file cannot be made once the first has taken its folder's name.
	plan := testenv.Must(r.Install([]splice.Edit{splice.File(r.path("a/b"), "", []byte("1")), splice.File(r.path("a/b/c"), "", []byte("2"))}))(t)
	if plan.Apply() == nil {
		t.Fatal("no error")
	}
	r.expect(want)
}

func TestLinkedDotfile(t *testing.T) {
	for _, dangling := range []bool{false, true} {
		r := newRig(t)
		if !dangling {
			r.put("real.json", "{ }")
		}
		if err := os.Symlink("real.json", r.path("settings.json")); err != nil {
			t.Skip(err)
		}
		want := r.snapshot()
		r.install("ctxkeel")
		testenv.Equal(t, string(testenv.Must(splice.Get(r.get("real.json"), "enabled"))(t)), "true")
		r.uninstall()
		r.expect(want)
	}
}

func TestDiffShowsOnlyTheChange(t *testing.T) {
	c := Change{Path: "f", Before: []byte("secret\r\nold\r\n"), After: []byte("secret\r\nnew\x1b\r\n")}
	testenv.Equal(t, string([]byte(c.Diff())), "--- f\n+++ f\n@@ -2 +2 @@\n-old\n+new\n")
}

func TestDiffOfAOneLineFileHasALineForEachValue(t *testing.T) {
	c := Change{Path: "f", Before: []byte(`{"env":{"A":"private"},"list":[1]}`), After: []byte(`{"env":{"A":"private"},"list":[0,1]}`)}
	testenv.Equal(t, string([]byte(c.Diff())), "--- f\n+++ f\n@@ -6 +6 @@\n+    0,\n")
}

// Settings as people have them, which an uninstall must give back byte for byte.
var jsonFiles = []string{
	"{}\n", `{"x":1}`, `{ "x": 1 }`, "\ufeff{\r\n\t\"x\": 1\r\n}", "{\n  a: {\n    x: 'it\\'s', /* c */\n  },\n}",
	"{\n  \"a\": {\n    // none\n  }\n}", "{\"a\": {\n  \"x\": 1}}", `{"a":{"b":1},"a":{"x":1}}`,
}
