package testenv

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Check ends the test at an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Must takes a call's results, and gives its value to a test that ends at its error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		Check(tb, err)
		return value
	}
}

// Equal reports how got differs from want.
func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	Same(tb, "wrong value", got, want)
}

// Same is [Equal] with a name for what is compared.
func Same(tb testing.TB, what string, got, want any) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Holds checks that text has each part, or lacks it if it starts with "!".
func Holds(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if unwanted, absent := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == absent {
			tb.Errorf("want %q in:\n%s", part, text)
		}
	}
}
