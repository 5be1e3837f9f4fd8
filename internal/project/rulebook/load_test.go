package rulebook

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// scratch makes a home with a checkout in "p". A text of "-> x" makes a link.
func scratch(t *testing.T, files map[string]string) Query {
	t.Helper()
	home := disk.Resolved(t.TempDir())
	files["p/.git"] = ""
	for name, text := range files {
		path := filepath.Join(home, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			if err := os.Symlink(target, path); err != nil {
				t.Skip(err)
			}
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Query{Home: home, Dir: filepath.Join(home, "p"), Layout: host.RuleLayout{
		Global: []string{filepath.Join(home, "own", "R.md")}, Names: []string{"R.md", "S.md"},
		Nested: true, Imports: true, Folders: []string{"rules"},
	}}
}

// expect checks the files loaded, where "*" marks a dropped one, and the errors.
func expect(t *testing.T, q Query, want string, problems ...string) {
	t.Helper()
	files, err := Load(q)
	var got []string
	for _, f := range files {
		name := filepath.ToSlash(strings.TrimPrefix(f.Path, q.Home)[1:])
		if f.Dropped {
			name += "*"
		}
		got = append(got, name)
	}
	if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
		t.Error(diff)
	}
	if err != nil && len(problems) == 0 {
		t.Error(err)
	}
	for _, problem := range problems {
		if !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("error %v, want %q", err, problem)
		}
	}
}

func TestLoad(t *testing.T) {
	q := scratch(t, map[string]string{
		"own/R.md": "@~/notes.md", "notes.md": "", "R.md": "",
		"p/R.md": "See @docs/a.md. Ask @sam, not `@b.md`.\n\n    @b.md", "p/docs/a.md": "@../R.md", "p/b.md": "",
		"p/S.md": "-> R.md", "p/web/R.md": "", "p/api/R.md": "",
		"p/rules/all.md": "", "p/rules/loop": "-> .",
		"p/rules/go.md":     "---\npaths:\n  - \"**/*.go\"\n---\n",
		"p/rules/ui/web.md": "---\ndescription: a: b\npaths: **/*.{ts,tsx}, lib\n---\n",
	})
	expect(t, q, "own/R.md notes.md p/R.md p/docs/a.md p/rules/all.md")
	q.Touched, q.Extra = []string{"web/src/a.tsx", "../elsewhere/a.go"}, []string{"b.md", "gone.md"}
	expect(t, q, "own/R.md notes.md p/R.md p/docs/a.md p/b.md p/rules/all.md p/rules/ui/web.md* p/web/R.md*", "gone.md: no such file")
	q = Query{Home: q.Home, Dir: filepath.Join(q.Dir, "api"), Layout: host.RuleLayout{Names: []string{"b.md", "R.md"}, FirstOnly: true}}
	expect(t, q, "p/b.md p/api/R.md")
	q.Layout.Parents = true
	expect(t, q, "R.md p/b.md p/api/R.md")
}

func TestProjectStaysInside(t *testing.T) {
	q := scratch(t, map[string]string{
		"private/a.md": "", "private/R.md": "",
		"p/R.md": "@../private/a.md @~/private/a.md @out/a.md", "p/S.md": "-> ../private/a.md",
		"p/out": "-> ../private", "p/rules": "-> ../private",
	})
	q.Touched, q.Extra = []string{"out/x"}, []string{"out/a.md"}
	expect(t, q, "p/R.md", "S.md: outside the project", "rules: outside the project")
}

func TestLimits(t *testing.T) {
	files := map[string]string{"p/R.md": "@1", "p/S.md": strings.Repeat("x", maxFileSize+1)}
	for i := 1; i < 8; i++ {
		files[fmt.Sprint("p/", i)] = fmt.Sprint("@", i+1)
	}
	expect(t, scratch(t, files), "p/R.md p/1 p/2 p/3 p/4 p/5", "larger than 1 MiB", "more than 5 imports deep")
}

func TestPipe(t *testing.T) {
	q := scratch(t, map[string]string{"p/S.md": ""})
	if err := exec.Command("mkfifo", filepath.Join(q.Dir, "R.md")).Run(); err != nil {
		t.Skip(err)
	}
	expect(t, q, "p/S.md", "not a regular file")
}

func TestEncodings(t *testing.T) {
	crlf := strings.ReplaceAll(guide, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testenv.Check(t, err)
	for _, saved := range []string{crlf, "\ufeff" + guide, wide} {
		if files, err := Load(scratch(t, map[string]string{"p/R.md": saved})); err != nil || files[0].Text != guide {
			t.Errorf("%.20q: %v", saved, err)
		}
	}
}

func TestStamp(t *testing.T) {
	q := scratch(t, map[string]string{"p/R.md": "", "p/rules/a.md": ""})
	for name, changes := range map[string]bool{"R.md": true, "S.md": true, "AGENTS.md": true, "rules/a.md": true, "main.go": false} {
		before := Stamp(q)
		testenv.Check(t, os.WriteFile(filepath.Join(q.Dir, name), []byte("new"), 0o600))
		if (Stamp(q) != before) != changes {
			t.Errorf("writing %s: want a new stamp: %v", name, changes)
		}
	}
}

func TestNoBreakSpacesReadAsSpaces(t *testing.T) {
	if text, err := decode([]byte("-\u00a0Always\u00a0test.\n")); text != "- Always test.\n" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}

const guide = "# Shop\n\nPrices must be whole cents.\n\n- Never push to main\n- Say “thanks”\n"

func FuzzScope(f *testing.F) {
	f.Add("---\npaths: {a,b}/*\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		if patterns, err := scopeOf(text); err == nil && matchesAny(patterns, "a", nil) {
			t.Errorf("%q matches when no file was touched", patterns)
		}
	})
}

func TestAFallbackCountsOnlyWhereNoNameIsFound(t *testing.T) {
	for preferred, want := range map[string]string{"p/other.md": "R.md p/A.md p/api/A.md", "p/R.md": "R.md p/R.md"} {
		q := scratch(t, map[string]string{"R.md": "", preferred: "", "p/A.md": "", "p/api/A.md": ""})
		q.Dir = filepath.Join(q.Dir, "api")
		q.Layout = host.RuleLayout{Global: []string{filepath.Join(q.Home, "R.md")}, Names: []string{"R.md"}, Fallback: []string{"A.md"}, Parents: true}
		expect(t, q, want)
	}
}
