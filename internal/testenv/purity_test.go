package testenv_test

import (
	"bytes"
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestTheCoreIsPure(t *testing.T) {
	pure := []string{"session", "policy", "brief", "drift", "drift/rule", "drift/shell", "standing", "redact"}
	for _, name := range pure {
		pkg, err := build.ImportDir(filepath.Join(testenv.Root(t), "internal", name), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			_, ours, internal := strings.Cut(path, "/ctxkeel/internal/")
			top, _, _ := strings.Cut(path, "/")
			if slices.Contains([]string{"os", "net", "database", "syscall"}, top) || internal && !slices.Contains(pure, ours) && !strings.HasPrefix(ours, name+"/") {
				t.Errorf("%s imports %s", name, path)
			}
		}
		for _, file := range pkg.GoFiles {
			if source, _ := os.ReadFile(filepath.Join(pkg.Dir, file)); bytes.Contains(source, []byte("time.Now(")) {
				t.Errorf("%s/%s reads the clock", name, file)
			}
		}
	}
}
