package rig

import (
	"strings"
	"testing"
)

// WantAll reports each part that text lacks. where names the text.
func WantAll(t *testing.T, where, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q; it ends:\n%s", where, want, text[max(0, len(text)-1500):])
		}
	}
}

// WantNone reports each part that text holds.
func WantNone(t *testing.T, where, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("%s holds %q: %.400s", where, word, text[at:])
		}
	}
}
