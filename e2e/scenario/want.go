package scenario

import (
	"strings"
	"testing"
)

// Want checks that text holds each of wanted.
func Want(t testing.TB, where, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q; it ends:\n%s", where, want, text[max(0, len(text)-1500):])
		}
	}
}

// WantNone checks that text holds none of unwanted.
func WantNone(t testing.TB, where, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("%s holds %q: %.400s", where, word, text[at:])
		}
	}
}
