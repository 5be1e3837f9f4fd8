package disk

import (
	"cmp"
	"os"
	"path/filepath"
)

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Resolved follows the links in path. One that leads nowhere is given as it is.
func Resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// Below gives path relative to dir, and reports whether it is dir or inside it. It goes by the spelling alone.
func Below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Inside is [Below] without the relative path.
func Inside(dir, path string) bool {
	_, inside := Below(dir, path)
	return inside
}
