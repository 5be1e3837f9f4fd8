package redact_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// cleanCode returns parts of the standard library that deal in keys, tokens,
// cookies and passwords without holding any.
func cleanCode(tb testing.TB) string {
	tb.Helper()
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		tb.Skipf("needs Go's source: %v", err)
	}
	var code strings.Builder
	for _, dir := range []string{"crypto/tls", "crypto/x509", "encoding/json", "go/parser", "net/smtp", "net/http/cookiejar", "os/user"} {
		paths, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", dir, "*.go"))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			testenv.Check(tb, err)
			if !strings.HasSuffix(path, "_test.go") {
				code.Write(data)
			}
		}
	}
	if code.Len() == 0 {
		tb.Skip("needs Go's source")
	}
	return code.String()
}

func TestCleanCodeSurvivesWithoutAllocation(t *testing.T) {
	code := cleanCode(t)
	for line := range strings.Lines(code) {
		if redact.Found(line) {
			t.Errorf("%q became %q", line, redact.Text(line))
		}
	}
	if before, _, found := strings.Cut(redact.Text(code), "[REDACTED]"); found {
		t.Errorf("a secret is seen after %q", before[max(0, len(before)-200):])
	}
	if n := testing.AllocsPerRun(2, func() { redact.Text(code) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkText(b *testing.B) {
	texts := [][2]string{{"code", cleanCode(b)}}
	// Text that is all cues must cost a constant factor more, however long.
	for _, cue := range []string{"key", "password ", "password=", "token=$", "curl - ", "-eyJ", "://a", "sk-a-", "cookie=a=", "-----BEGIN PRIVATE KEY", "pw=a1b2 "} {
		texts = append(texts, [2]string{cue, strings.Repeat(cue, 1<<20/len(cue))})
	}
	for _, text := range texts {
		b.Run(text[0], func(b *testing.B) {
			b.SetBytes(int64(len(text[1])))
			for b.Loop() {
				redact.Text(text[1])
			}
		})
	}
}
