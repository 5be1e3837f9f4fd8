//go:build unix

// Package compat_test holds later releases to what earlier ones stored, installed and printed.
//
// Never change a file in testdata: it stands for what is on users' disks. A new
// version of a format gets a folder of its own, beside v1.
package compat_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

const (
	task = "Move the billing service to the new queue."
	pin  = "Always ask before deploying."
)

func today() string { return time.Now().UTC().Format(time.DateOnly) }

// sample gives a frozen file, as if it had been written in this box today.
func sample(b *sandbox.Box, name string) string {
	b.T.Helper()
	content, err := os.ReadFile(filepath.Join("testdata/v1", name))
	b.Check(err)
	return strings.NewReplacer("$ROOT", b.Root, "$TODAY", today()).Replace(string(content))
}

// inData puts a sample in the data folder.
func inData(b *sandbox.Box, path, name string) {
	b.T.Helper()
	b.Write(filepath.Join(b.Data, path), sample(b, name))
}

// key is how files are named, which is part of the format. Its first part must be a short, plain word.
func key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%s-%x", parts[0], sum[:8])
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

func want(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func wantNo(t *testing.T, got, part string) {
	t.Helper()
	if strings.Contains(got, part) {
		t.Errorf("want no %q in:\n%s", part, got)
	}
}
