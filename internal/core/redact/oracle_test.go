package redact_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestGitleaksFindsNothingAfterwards(t *testing.T) {
	testenv.BeforeRelease(t)
	if _, err := exec.LookPath("gitleaks"); err != nil {
		t.Skip("needs gitleaks on PATH")
	}
	var text strings.Builder
	for seed := range 10 {
		for _, s := range redacttest.Seeded(strconv.Itoa(seed)) {
			text.WriteString(s.Line + "\n\nAnd on to the next thing.\n\n")
		}
	}
	before := leaks(t, text.String())
	t.Logf("gitleaks knows %d kinds among them", len(before))
	if len(before) < 15 {
		t.Fatalf("the fake secrets convince gitleaks of only %v", before)
	}
	for rule, match := range leaks(t, redact.Text(text.String())) {
		t.Errorf("%s: %q", rule, match)
	}
}

// leaks returns an example of each rule that gitleaks sees broken in text.
func leaks(t *testing.T, text string) map[string]string {
	t.Helper()
	home := t.TempDir()
	report := filepath.Join(home, "report.json")
	cmd := exec.CommandContext(t.Context(), "gitleaks", "stdin", "--exit-code=0", "--report-path", report)
	cmd.Dir, cmd.Env, cmd.Stdin = home, []string{"HOME=" + home}, strings.NewReader(text)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("gitleaks: %v\n%s", err, out)
	}
	data, err := os.ReadFile(report)
	testenv.Check(t, err)
	var findings []struct{ RuleID, Match string }
	testenv.Check(t, json.Unmarshal(data, &findings))
	rules := map[string]string{}
	for _, f := range findings {
		rules[f.RuleID] = f.Match
	}
	return rules
}
