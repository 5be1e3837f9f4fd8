package openclaw

import (
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Templates implements [host.Seeder]. They are in the host's package, which its command links into.
func (a *Adapter) Templates() (text string) {
	for _, dir := range filepath.SplitList(a.env.Getenv("PATH")) {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		for _, file := range a.Rules().Names {
			template, _ := disk.Read(filepath.Join(filepath.Dir(program), "docs", "reference", "templates", file))
			text += string(template)
		}
		if text != "" {
			break
		}
	}
	return text
}
