package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Build puts ctxkeel at target: the one that CTXKEEL_BIN names, or else one built from this checkout.
func Build(target string) error {
	if given := os.Getenv("CTXKEEL_BIN"); given != "" {
		binary, err := os.ReadFile(given)
		if err != nil {
			return err
		}
		return os.WriteFile(target, binary, 0o755)
	}
	if out, err := exec.Command("go", "build", "-o", target, "github.com/ctxkeel/ctxkeel/cmd/ctxkeel").CombinedOutput(); err != nil {
		return fmt.Errorf("build ctxkeel: %w\n%s", err, out)
	}
	return nil
}

var sourceOnce sync.Once

// DependOnSource looks at the product's files, because go test keeps a result until a file that a test looked at changes.
func DependOnSource(tb testing.TB) {
	sourceOnce.Do(func() {
		for _, dir := range []string{"cmd", "internal", "plugin"} {
			_ = filepath.WalkDir(filepath.Join(Root(tb), dir), func(path string, _ fs.DirEntry, err error) error {
				_, _ = os.Stat(path)
				return err
			})
		}
	})
}
