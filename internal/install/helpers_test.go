package install

import "testing"

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func equal(t *testing.T, got []byte, want string) {
	t.Helper()
	if string(got) != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// Settings as people have them, which an uninstall must give back byte for byte.
var jsonFiles = []string{
	"{}\n", `{"x":1}`, `{ "x": 1 }`, "\ufeff{\r\n\t\"x\": 1\r\n}", "{\n  a: {\n    x: 'it\\'s', /* c */\n  },\n}",
	"{\n  \"a\": {\n    // none\n  }\n}", "{\"a\": {\n  \"x\": 1}}", `{"a":{"b":1},"a":{"x":1}}`,
}
