package project

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// checkout is what git's own files say of a project's folder. No git process runs, since every hook asks.
type checkout struct {
	// dir is the folder, with links resolved.
	dir string
	// git is the folder that all worktrees of its repository share, or "" outside one.
	git string
	// main is dir's counterpart in the main checkout, or git where there is none, as in a bare repository.
	main string
	// worktree is git's name for a linked worktree, and sub is dir's path within its checkout.
	worktree, sub string
}

// checkoutAt describes dir, which lies in the checkout at top, or in none if top is empty.
func checkoutAt(dir, top string) checkout {
	c := checkout{dir: dir, main: dir}
	if top == "" {
		return c
	}
	c.sub, _ = filepath.Rel(top, dir)
	dotGit := filepath.Join(top, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		c.git = resolved(dotGit)
		return c
	}
	admin := adminFolder(top)
	common := pointer(filepath.Join(admin, "commondir"))
	switch {
	case admin == "":
	case common == "": // a submodule, or a git folder that is kept elsewhere
		c.git = admin
	case vouches(admin, dotGit):
		c.git, c.main, c.worktree = common, common, filepath.Base(admin)
		if filepath.Base(common) == ".git" {
			c.main = filepath.Join(filepath.Dir(common), c.sub)
		}
	}
	return c
}

// adminFolder is what the .git file at top names. A worktree inside its repository's folder is renamed with
// that, and then names a path that is gone.
func adminFolder(top string) string {
	admin := pointer(filepath.Join(top, ".git"))
	if admin == "" || exists(admin) {
		return admin
	}
	for up := filepath.Dir(top); up != filepath.Dir(up); up = filepath.Dir(up) {
		if moved := filepath.Join(up, ".git", "worktrees", filepath.Base(admin)); exists(moved) {
			return moved
		}
	}
	return ""
}

// vouches reports whether a repository knows a worktree, or has lost track of it in a move.
// Otherwise any folder could claim to belong to a trusted one.
func vouches(admin, dotGit string) bool {
	known := pointer(filepath.Join(admin, "gitdir"))
	return known != "" && (disk.Same(known, dotGit) || !exists(known))
}

// pointer reads one of git's files that hold a path. It gives "" for any other.
func pointer(file string) string {
	path := strings.TrimPrefix(firstLine(file), "gitdir: ")
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return resolved(path)
}

func firstLine(file string) string {
	const longest = 8 << 10
	if !filepath.IsAbs(file) {
		return ""
	}
	content, _ := disk.ReadUpTo(file, longest)
	line, _, _ := strings.Cut(string(content), "\n")
	return strings.TrimSpace(line)
}

// linked lists the folder's counterparts in its repository's linked worktrees, deleted ones too until git prunes them.
func (c checkout) linked() (dirs []string) {
	if c.git == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(c.git, "worktrees"))
	for _, entry := range entries {
		if dotGit := pointer(filepath.Join(c.git, "worktrees", entry.Name(), "gitdir")); dotGit != "" {
			dir := filepath.Join(filepath.Dir(dotGit), c.sub)
			if !exists(filepath.Dir(dotGit)) || checkoutAt(dir, filepath.Dir(dotGit)).git == c.git {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// markFile, in the git folder, holds a random word. It goes wherever the repository is moved or restored, and into no clone.
const markFile = "ctxkeel-id"

func readMark(git string) string { return firstLine(filepath.Join(git, markFile)) }

// writeMark gives the mark of a repository, making one if need be. A read-only repository has none.
func writeMark(git string) string {
	if git == "" || !exists(filepath.Join(git, "HEAD")) {
		return ""
	}
	if file, err := os.OpenFile(filepath.Join(git, markFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_, _ = file.WriteString(rand.Text() + "\n")
		file.Close()
	}
	return readMark(git)
}

// resolved follows the links in as much of a path as exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
