//go:build unix

// Package compat_test holds later releases to whatever earlier ones stored, installed or printed.
//
// Never change a file in testdata: it stands for what is on users' disks. A release
// that stores something new gets a folder of its own, from its own binary:
//
//	CTXKEEL_BIN=ctxkeel go test ./e2e/compat -run TestRecord -record NAME
package compat_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

const (
	task = "Move the billing service to the new queue."
	pin  = "Always ask before deploying."
)

const release = "testdata/149ff37"

// sample gives a frozen file, as if it had been written in this box.
func sample(b *sandbox.Box, name string) string {
	b.T.Helper()
	content, err := os.ReadFile(filepath.Join(release, name))
	b.Check(err)
	return strings.ReplaceAll(string(content), "$ROOT", b.Root)
}

// start gives the session that the samples were written for.
func start(t *testing.T, host string) *sandbox.Session {
	t.Helper()
	t.Parallel()
	s := sandbox.New(t).SessionNamed(host, "sample")
	s.Prompt(task)
	s.Prompt("Never touch the vendor folder.")
	s.Reply("The consumer is moved.", 155_000)
	return s
}

func wantNo(t testing.TB, got, part string) {
	t.Helper()
	if strings.Contains(got, part) {
		t.Errorf("want no %q in:\n%s", part, got)
	}
}
