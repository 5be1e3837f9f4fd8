// Package testenv holds what the tests of many packages share.
package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Root returns the top folder of the checkout.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatal("no go.mod above the working folder")
	return ""
}

// Shared returns a path in the shared material (the corpus and the hosts'
// recordings), which lies beside the checkout or at $CTXKEEL_SHARED. Without it
// the test is skipped.
func Shared(tb testing.TB, elem ...string) string {
	tb.Helper()
	root := cmp.Or(os.Getenv("CTXKEEL_SHARED"), filepath.Join(Root(tb), "..", "shared"))
	path := filepath.Join(root, filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("needs %s; set CTXKEEL_SHARED to the folder of shared material", path)
	}
	return path
}

// Releasing reports whether the slow checks for a release are wanted too.
func Releasing() bool { return os.Getenv("CTXKEEL_RELEASE") == "1" }

// BeforeRelease leaves a slow test to .ci/release, so that .ci/run stays under ten minutes.
func BeforeRelease(tb testing.TB) {
	tb.Helper()
	if !Releasing() {
		tb.Skip("runs before a release; set CTXKEEL_RELEASE=1")
	}
}
