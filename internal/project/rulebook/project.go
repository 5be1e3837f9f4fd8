package rulebook

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Query says whose rules are wanted.
type Query struct {
	Layout host.RuleLayout
	// Dir is the session's folder. The project is the checkout that holds it, or else Dir.
	Dir, Home string
	// Touched lists the files that the agent read or edited.
	Touched []string
	// Extra lists rules files that the user saved.
	Extra []string
	// Trusted lets the project's links and imports lead anywhere, such as to the user's dotfiles.
	Trusted bool
}

// Stamp returns a value that changes when a top-level rules file does. It reads no
// file, so of imports it covers only the usual one, AGENTS.md.
func Stamp(q Query) string {
	q.Touched = nil
	p := locate(q)
	paths := slices.Concat(q.Layout.Global, p.extras())
	for _, dir := range p.folders() {
		if paths = append(paths, p.named(dir)...); q.Layout.Imports {
			paths = append(paths, filepath.Join(dir, "AGENTS.md"))
		}
	}
	for _, folder := range p.ruleFolders() {
		found, _ := markdownIn(folder.path, folder.fence) // Load reports it
		paths = append(paths, found...)
	}
	hash := fnv.New64a()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(hash, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// project works out where a query's files may be.
type project struct {
	Query
	root    string
	touched []string // absolute, and within root
}

func locate(q Query) project {
	p := project{Query: q}
	if q.Dir == "" {
		return p
	}
	if dir, err := filepath.Abs(q.Dir); err == nil {
		p.Dir = dir
	}
	p.root = p.Dir
	// A home folder kept in git does not make all that is in it one project.
	for dir := p.Dir; dir != filepath.Clean(q.Home) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			p.root = dir
			break
		}
	}
	resolved := disk.Resolved(p.root)
	for _, path := range q.Touched {
		path = p.expand(path, p.Dir)
		if rel, ok := disk.Below(resolved, path); ok {
			path = filepath.Join(p.root, rel)
		}
		if disk.Inside(p.root, path) {
			p.touched = append(p.touched, path)
		}
	}
	return p
}

// folders lists those whose files load at the start, from the top down.
func (p project) folders() []string {
	var dirs []string
	for dir := p.Dir; dir != ""; dir = filepath.Dir(dir) {
		if dirs = append(dirs, dir); dir == filepath.Dir(dir) || dir == p.root && !p.Layout.Parents {
			break
		}
	}
	slices.Reverse(dirs)
	return dirs
}

// nested lists the folders whose files load because of what the agent touched.
func (p project) nested() []string {
	if !p.Layout.Nested {
		return nil
	}
	var dirs []string
	for _, path := range p.touched {
		for dir := filepath.Dir(path); !disk.Inside(dir, p.Dir) && disk.Inside(p.root, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// fence returns the folder that the files found in dir may read within.
func (p project) fence(dir string) string {
	switch {
	case p.Trusted:
		return ""
	case disk.Inside(p.root, dir):
		return p.root
	}
	return dir
}

func (p project) named(dir string) []string { return p.expandAll(p.Layout.Names, dir) }

func (p project) extras() []string { return p.expandAll(p.Extra, p.Dir) }

type ruleFolder struct {
	path string
	origin
}

func (p project) ruleFolders() []ruleFolder {
	var folders []ruleFolder
	for _, name := range p.Layout.Folders {
		if filepath.IsAbs(name) {
			folders = slices.Insert(folders, 0, ruleFolder{name, origin{scope: filepath.Clean(p.Dir), global: true}})
			continue
		}
		for _, dir := range p.folders() {
			path := filepath.Join(dir, name)
			if !slices.Contains(p.Layout.Folders, path) {
				folders = append(folders, ruleFolder{path, origin{fence: p.fence(dir), scope: dir}})
			}
		}
	}
	return folders
}

func (p project) expand(path, dir string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && p.Home != "" {
		return filepath.Join(p.Home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (p project) expandAll(names []string, dir string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = p.expand(name, dir)
	}
	return paths
}
