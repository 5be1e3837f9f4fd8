package splice

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func isOurs(command string) bool { return strings.Contains(command, "ctxkeel hook") }

func handler(command string) any { return map[string]string{"command": command} }

func TestHooks(t *testing.T) {
	const mine, old, current = `{"command":"lint"}`, `{"command":"/old/ctxkeel hook"}`, `{"command":"ctxkeel hook"}`
	e := Hooks("", []HookGroup{{"A", "Bash", handler("ctxkeel hook")}}, isOurs)
	for name, c := range map[string]struct{ doc, added, removed string }{
		"goes last": {
			`"A":[{"hooks":[mine]}]`, `"A":[{"hooks":[mine]},{"matcher":"Bash","hooks":[current]}]`, `"A":[{"hooks":[mine]}]`,
		},
		"updated in a shared group": {
			`"A":[{"matcher":"Bash","hooks":[old,mine,old]}]`, `"A":[{"matcher":"Bash","hooks":[current,mine]}]`, `"A":[{"matcher":"Bash","hooks":[mine]}]`,
		},
		"matcher changed in place": {
			`"A":[{"matcher":"*","hooks":[old]},{"hooks":[mine]}]`, `"A":[{"matcher":"Bash","hooks":[current]},{"hooks":[mine]}]`, `"A":[{"hooks":[mine]}]`,
		},
		"the user's matcher stays": {
			`"A":[{"matcher":"*","hooks":[old,mine]}]`, `"A":[{"matcher":"*","hooks":[mine]},{"matcher":"Bash","hooks":[current]}]`, `"A":[{"matcher":"*","hooks":[mine]}]`,
		},
		"event no longer listed": {
			`"on":true,"B":[{"matcher":"*","hooks":[old,old]}]`, `"on":true,"A":[{"matcher":"Bash","hooks":[current]}]`, `"on":true`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			file := func(events string) string {
				return `{"hooks":{` + strings.NewReplacer("mine", mine, "old", old, "current", current).Replace(events) + "}}"
			}
			got := testenv.Must(e.Add([]byte(file(c.doc))))(t)
			testenv.Equal(t, string(got), file(c.added))
			testenv.Equal(t, string(testenv.Must(e.Add(got))(t)), file(c.added))
			testenv.Equal(t, string(testenv.Must(e.Remove(got))(t)), file(c.removed))
		})
	}
}

func server() Edit {
	return TOMLTable("", "MCP server", map[string]any{"command": "ctxkeel"}, "mcp", "ctxkeel")
}

var tomlLayouts = map[string]string{
	"":                                "[mcp.ctxkeel]\ncommand = 'ctxkeel'\n",
	"a = 1 # why":                     "a = 1 # why\n\n[mcp.ctxkeel]\ncommand = 'ctxkeel'",
	"\ufeff[mcp]\r\n# end\r\n":        "\ufeff[mcp]\r\n# end\r\n\r\n[mcp.ctxkeel]\r\ncommand = 'ctxkeel'\r\n",
	"s = '''\n[mcp.ctxkeel]\n'''\n":   "s = '''\n[mcp.ctxkeel]\n'''\n\n[mcp.ctxkeel]\ncommand = 'ctxkeel'\n",
	"mcp = { x = { command = 1 } }\n": "mcp = { ctxkeel = {command = 'ctxkeel'}, x = { command = 1 } }\n",
	"mcp = {}\n":                      "mcp = {ctxkeel = {command = 'ctxkeel'}}\n",
}

func TestTOMLTable(t *testing.T) {
	for doc, want := range tomlLayouts {
		got := testenv.Must(server().Add([]byte(doc)))(t)
		testenv.Equal(t, string(got), want)
		testenv.Equal(t, string(testenv.Must(server().Add(got))(t)), want)
		testenv.Equal(t, string(testenv.Must(server().Remove(got))(t)), doc)
	}
	for rewritten, want := range map[string]string{
		"[mcp.\"ctxkeel\"]\nargs = [\n 'a',\n]\n\n# theirs\n[b]\nc = 1\n\n[mcp.ctxkeel.env]\nA = 'b'\n": "\n# theirs\n[b]\nc = 1\n",
		"[mcp]\nctxkeel.command = 'old'\nx.command = 'y'\n":                                             "[mcp]\nx.command = 'y'\n",
		"mcp = { x = 1, ctxkeel = { a = [1] } }\n":                                                      "mcp = { x = 1 }\n",
	} {
		testenv.Equal(t, string(testenv.Must(server().Remove([]byte(rewritten)))(t)), want)
	}
	for doc, want := range map[string]string{"a = 1\nb = \n": "line 2, column 5", "a = " + strings.Repeat("[", 8<<20): "line 1", "mcp = 1\n": "no place for [mcp.ctxkeel]"} {
		if _, err := server().Add([]byte(doc)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: error %v, want %q", doc, err, want)
		}
	}
}

func FuzzTOML(f *testing.F) {
	for doc, added := range tomlLayouts {
		f.Add([]byte(doc))
		f.Add([]byte(added))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		if got, err := server().Add(doc); err == nil {
			testenv.Equal(t, string(testenv.Must(server().Add(got))(t)), string(got))
			testenv.Must(server().Remove(got))(t)
		}
	})
}

func TestItems(t *testing.T) {
	e := Items("", "", []string{"a", "b"}, "rules", "allow")
	for doc, want := range map[string]string{
		`{"x":1}`:                        `{"x":1,"rules":{"allow":["a","b"]}}`,
		`{"rules":{"allow":["z","b"]}}`:  `{"rules":{"allow":["z","b","a"]}}`,
		`{"rules":{"allow":[{"a":[]}]}}`: `{"rules":{"allow":[{"a":[]},"a","b"]}}`,
	} {
		got := testenv.Must(e.Add([]byte(doc)))(t)
		testenv.Equal(t, string(got), want)
		testenv.Equal(t, string(testenv.Must(e.Add(got))(t)), want)
		testenv.Equal(t, string(testenv.Must(e.Restore(got, []byte(doc)))(t)), doc)
	}
	if _, err := e.Add([]byte(`{"rules":{"allow":"all"}}`)); err == nil || err.Error() != "rules.allow is not a list" {
		t.Errorf("got %v", err)
	}
}
