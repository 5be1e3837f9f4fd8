package rulebook

import (
	"path/filepath"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

func TestAFallbackCountsOnlyWhereNoNameIsFound(t *testing.T) {
	for preferred, want := range map[string]string{"p/other.md": "R.md p/A.md p/api/A.md", "p/R.md": "R.md p/R.md"} {
		q := scratch(t, map[string]string{"R.md": "", preferred: "", "p/A.md": "", "p/api/A.md": ""})
		q.Dir = filepath.Join(q.Dir, "api")
		q.Layout = host.RuleLayout{Global: []string{filepath.Join(q.Home, "R.md")}, Names: []string{"R.md"}, Fallback: []string{"A.md"}, Parents: true}
		expect(t, q, want)
	}
}
