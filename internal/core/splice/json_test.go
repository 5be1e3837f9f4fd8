package splice

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

var layouts = []struct{ name, doc, want string }{
	{"empty", "{}\n", "{\n  \"a\": {\n    \"b\": \"<&>\"\n  }\n}\n"},
	{"minified", `{"x":1}`, `{"x":1,"a":{"b":"<&>"}}`},
	{"one line", `{ "x": 1 }`, `{ "x": 1, "a": {"b": "<&>"} }`},
	{"tabs, CRLF, BOM", "\ufeff{\r\n\t\"x\": 1\r\n}", "\ufeff{\r\n\t\"x\": 1,\r\n\t\"a\": {\r\n\t\t\"b\": \"<&>\"\r\n\t}\r\n}"},
	{"comments", "{\n    \"a\": {\n        \"x\": 1 // why\n        // \"b\": 2\n    }\n}", "{\n    \"a\": {\n        \"x\": 1, // why\n        \"b\": \"<&>\"\n        // \"b\": 2\n    }\n}"},
	{"JSON5", "{\n  a: {\n    x: 'it\\'s', /* c */\n  },\n}", "{\n  a: {\n    x: 'it\\'s', /* c */\n    b: \"<&>\",\n  },\n}"},
	{"only a comment inside", "{\n  \"a\": {\n    // none\n  }\n}", "{\n  \"a\": {\n    // none\n    \"b\": \"<&>\"\n  }\n}"},
	{"brace on the last line", "{\"a\": {\n  \"x\": 1}}", "{\"a\": {\n  \"x\": 1,\n  \"b\": \"<&>\"}}"},
	{"a key twice", `{"a":{"b":1},"a":{"x":1}}`, `{"a":{"b":1},"a":{"x":1,"b":"<&>"}}`},
}

func TestSetThenDelete(t *testing.T) {
	for _, c := range layouts {
		t.Run(c.name, func(t *testing.T) {
			got := testenv.Must(Set([]byte(c.doc), "<&>", "a", "b"))(t)
			testenv.Equal(t, string(got), c.want)
			testenv.Equal(t, string(testenv.Must(Set(got, "<&>", "a", "b"))(t)), c.want)
			testenv.Equal(t, string(testenv.Must(Delete(got, "a", "b"))(t)), c.doc)
		})
	}
}

func TestDeleteKeepsNeighbours(t *testing.T) {
	for doc, want := range map[string]string{
		"":                                       "",
		`{"a": 1, "b": 2}`:                       `{"b": 2}`,
		`{"a": 1, "b": 2, "a": 3}`:               `{"b": 2}`,
		"{\n  // one\n  a: 1, // two\n  b: 2\n}": "{\n  // one\n  // two\n  b: 2\n}",
		"{\n  b: 2, // two\n  a: 1}":             "{\n  b: 2 // two\n  }",
	} {
		testenv.Equal(t, string(testenv.Must(Delete([]byte(doc), "a"))(t)), want)
	}
}

func TestAppendThenFilter(t *testing.T) {
	for _, doc := range []string{"{}\n", `{"l": [1, 2,]}`, "{\n \"l\": [\n  1 // one\n ]\n}"} {
		got := testenv.Must(Append([]byte(doc), "new", "l"))(t)
		if list := testenv.Must(Get(got, "l"))(t); !bytes.HasSuffix(list, []byte(`"new"]`)) {
			t.Errorf("list is %s", list)
		}
		testenv.Equal(t, string(testenv.Must(Filter(got, func(m json.RawMessage) bool { return string(m) == `"new"` }, "l"))(t)), doc)
	}
}

func TestDecodeReadsJSON5(t *testing.T) {
	doc := []byte("// c\n{a: 'x\"y', $b: [+1, .5, 5., 0x1F, -2e3,], \"c\": \"line\\\n2\\u00e9\", d: null}")
	var got, first any
	testenv.Check(t, Decode(doc, &got))
	if err := DecodeFirst(append(doc, "); next()"...), &first); err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"a": `x"y`, "$b": []any{1.0, .5, 5.0, 31.0, -2000.0}, "c": "line2é", "d": nil}
	if diff := cmp.Diff([]any{want, want}, []any{got, first}); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	for doc, want := range map[string]string{
		"{\n  \"é\": 1 \"y\": 2}":    "line 2, column 10: expected a comma",
		`{"x": "open`:                "line 1, column 7: unclosed string",
		`{"x": 1} /* open`:           "unclosed comment",
		`{"x": 01}`:                  "expected a value",
		`{"x": "\u12"}`:              "bad escape",
		`{} {}`:                      "expected the end",
		`[1]`:                        "the top level is not an object",
		`{"a": 1}`:                   "line 1, column 7: a is not an object",
		"\xff\xfe{\x00}\x00":         "UTF-16",
		strings.Repeat("[", 100_000): "nested more than 200",
	} {
		if _, err := Set([]byte(doc), 1, "a", "b"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: error %v, want %q", doc, err, want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, c := range layouts {
		f.Add([]byte(c.doc))
		f.Add([]byte(c.want))
	}
	f.Add([]byte("{b:[0x1,.5,'\\x41']\n,a:null/**/,}//"))
	f.Fuzz(func(t *testing.T, doc []byte) {
		before, err := Get(doc)
		if json.Valid(doc) && len(doc) < maxDepth && !sameJSON(before, doc) {
			t.Fatalf("read as %s, %v", before, err)
		}
		if err != nil || before[0] != '{' || len(doc) > 4096 {
			return
		}
		if raw := testenv.Must(Get(testenv.Must(Delete(doc, "a", "b"))(t), "a", "b"))(t); raw != nil {
			t.Fatalf("delete left %s", raw)
		}
		const key = "a new key"
		got := testenv.Must(Set(doc, []int{1}, key, "b"))(t)
		testenv.Equal(t, string(testenv.Must(Get(got, key))(t)), `{"b":[1]}`)
		if json.Valid(doc) && !json.Valid(got) {
			t.Fatalf("no longer standard JSON: %s", got)
		}
		testenv.Equal(t, string(testenv.Must(Get(testenv.Must(Delete(got, key, "b"))(t)))(t)), string(before))
	})
}
