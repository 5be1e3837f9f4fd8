package scenario

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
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

// WantCached checks that every step in log can reuse the provider's cache of the step before it.
func WantCached(t testing.TB, log mock.Log) {
	t.Helper()
	if steps := len(log.Of(mock.Main)); steps < 2 {
		t.Errorf("%d steps show nothing about the prompt cache", steps)
	}
	for _, miss := range log.CacheMisses() {
		t.Error("the prompt cache is lost:", miss)
	}
}
