// Package rulebook loads the rules files that a host reads, such as AGENTS.md.
package rulebook

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// What lies past these limits is left out, with an error.
const (
	maxFileSize  = 1 << 20
	maxTotalSize = 2 << 20
	maxFiles     = 256
	maxImports   = 5    // hops from the first file
	maxEntries   = 2000 // looked at in one rules folder
)

// Load reads the rules files that apply, general ones first and each once. It
// returns what it could read, with an error for the rest. Files may be up to
// 1 MiB each, 2 MiB in all, and five imports deep.
//
// A project arrives with a clone, so until it is trusted none of its files, imports or links leads
// outside it. The user's own files may import from anywhere.
func Load(q Query) ([]written.File, error) {
	l := loader{project: locate(q), seen: map[string]bool{}}
	l.first(l.Layout.Global, origin{global: true})
	// The user's own file may lie above the project, and is none of the project's.
	ownRules := func(path string) bool { return host.Exists(path) && !slices.Contains(l.Layout.Global, path) }
	if l.Layout.Fallback != nil && !slices.ContainsFunc(l.folders(), func(dir string) bool { return slices.ContainsFunc(l.named(dir), ownRules) }) {
		l.Layout.Names = slices.Concat(l.Layout.Names, l.Layout.Fallback)
	}
	for _, dir := range l.folders() {
		l.first(l.named(dir), origin{fence: l.fence(dir)})
	}
	for _, path := range l.extras() {
		var from origin
		if disk.Inside(l.root, path) {
			from.fence = l.fence(l.root)
		}
		if !l.load(path, from) {
			l.fail(path, errors.New("no such file"))
		}
	}
	for _, folder := range l.ruleFolders() {
		paths, err := markdownIn(folder.path, folder.fence)
		l.fail(folder.path, err)
		for _, path := range paths {
			l.load(path, folder.origin)
		}
	}
	for _, dir := range l.nested() {
		l.first(l.named(dir), origin{fence: l.fence(l.root), dropped: true})
	}
	return l.files, errors.Join(l.errs...)
}

// origin is how a file was reached.
type origin struct {
	fence           string // the folder that it must lie in, or ""
	scope           string // the folder that its paths patterns start from, if it may have any
	global, dropped bool
	hops            int
}

type loader struct {
	project
	files []written.File
	seen  map[string]bool
	size  int
	errs  []error
}

func (l *loader) fail(path string, err error) {
	if err != nil && len(l.errs) < maxFiles {
		l.errs = append(l.errs, fmt.Errorf("%s: %w", path, err))
	}
}

func (l *loader) first(paths []string, from origin) {
	for _, path := range paths {
		if l.load(path, from) && l.Layout.FirstOnly {
			return
		}
	}
}

// load reads a file and its imports, and reports whether the file exists.
func (l *loader) load(path string, from origin) bool {
	resolved, err := confine(path, from.fence)
	if missing(err) {
		return false
	}
	if err != nil || l.seen[resolved] {
		l.fail(path, err)
		return true
	}
	text, err := l.read(resolved, from)
	if err == nil && from.scope != "" {
		var patterns []string
		if patterns, err = scopeOf(text); len(patterns) > 0 {
			if from.dropped = true; !matchesAny(patterns, from.scope, l.touched) {
				return true
			}
		}
	}
	if err != nil {
		l.fail(path, err)
		return true
	}
	l.seen[resolved] = true
	l.files = append(l.files, written.File{Path: path, Text: text, Dropped: from.dropped, Global: from.global})
	if l.Layout.Imports {
		from.scope, from.hops = "", from.hops+1
		for _, name := range written.Imports(text) {
			target := l.expand(name, filepath.Dir(resolved))
			if from.fence != "" && filepath.VolumeName(target) != filepath.VolumeName(resolved) {
				continue // on Windows, even a look at another machine's share sends credentials
			}
			// A mention of a person or a folder is no import.
			if info, err := os.Stat(target); err == nil && !info.IsDir() {
				l.load(target, from)
			}
		}
	}
	return true
}

func (l *loader) read(path string, from origin) (string, error) {
	switch {
	case from.hops > maxImports:
		return "", fmt.Errorf("more than %d imports deep", maxImports)
	case len(l.files) >= maxFiles || l.size >= maxTotalSize:
		return "", fmt.Errorf("past the limit of %d rules files or %d MiB", maxFiles, maxTotalSize>>20)
	}
	text, err := readText(path)
	l.size += len(text)
	return text, err
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// confine returns the real path, which must lie within fence if there is one.
func confine(path, fence string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err == nil && fence != "" && !disk.Inside(disk.Resolved(fence), path) {
		return "", errors.New("outside the project, which is not trusted; `ctxkeel init --project` trusts it")
	}
	return path, err
}

func readText(path string) (string, error) {
	file, size, err := disk.Open(path)
	if err != nil {
		return "", errors.Unwrap(err) // callers name the file
	}
	defer file.Close()
	if size > maxFileSize {
		return "", fmt.Errorf("larger than %d MiB", maxFileSize>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, size))
	if err != nil {
		return "", err
	}
	return decode(data)
}

func decode(data []byte) (string, error) {
	text := prose.Decode(data)
	if slices.Contains(text, 0) {
		return "", errors.New("not text; save it as UTF-8")
	}
	// After a no-break space, as text pasted from a page has, Markdown sees no list item.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text)), nil
}

// markdownIn lists the Markdown files below dir, following links within fence.
func markdownIn(dir, fence string) (paths []string, err error) {
	seen := map[string]bool{}
	for queue, looked := []string{dir}, 0; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
			if strings.EqualFold(filepath.Ext(path), ".md") {
				paths = append(paths, path)
			}
			continue
		}
		resolved, problem := confine(path, fence)
		if err = errors.Join(err, problem); problem != nil || seen[resolved] {
			continue
		}
		seen[resolved] = true
		entries, problem := os.ReadDir(path)
		if looked += len(entries); looked > maxEntries {
			problem, entries = fmt.Errorf("more than %d entries", maxEntries), nil
		}
		err = errors.Join(err, problem)
		for _, entry := range entries {
			queue = append(queue, filepath.Join(path, entry.Name()))
		}
	}
	return paths, err
}

// Verify reads the file now, and reports whether it says text.
func Verify(path, text string) (written.Verdict, error) {
	source, err := readText(path)
	if err != nil {
		return written.Verdict{}, fmt.Errorf("%s: %w", path, err)
	}
	return written.Verify(source, text)
}
