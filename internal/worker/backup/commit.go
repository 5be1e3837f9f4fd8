package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// ErrSecret reports a file that was left out because it holds a secret.
var ErrSecret = errors.New("it holds a secret")

// maxFile is the size of the largest file that is committed.
const maxFile = 64 << 20

// Commit records those of files that have changed, and nothing else. A file is
// absolute or relative to root; one that is gone is recorded as deleted, and one
// that git ignores is passed over. A file that cannot be committed safely is left
// out and named in the error, so committed can be true beside an error.
func Commit(ctx context.Context, root string, files []string, message string) (committed bool, err error) {
	if root, err = filepath.Abs(root); err != nil {
		return false, err
	}
	r, err := open(ctx, root)
	if err != nil {
		return false, err
	}
	changes, err := r.changes(ctx, root, files)
	if err != nil {
		return false, err
	}
	var entries, unstaged string
	var problems []error
	for _, c := range changes {
		entry, err := r.store(ctx, root, c)
		if err != nil {
			problems = append(problems, fmt.Errorf("left out %s: %w", c.name, err))
		}
		if entries += entry; entry != "" && !c.isStaged() {
			unstaged += r.prefix + c.name + "\x00"
		}
	}
	if entries != "" {
		committed, err = r.commit(ctx, entries, unstaged, cmp.Or(redact.Text(message), "Save memory"))
		if says(err, ".lock': File exists", "cannot lock ref") {
			err = fmt.Errorf("%w (%w)", ErrBusy, err)
		}
	}
	return committed, errors.Join(append(problems, err)...)
}

// change is a file of ours that differs from the last commit.
type change struct {
	// name is relative to the folder asked about.
	name string
	// staged and unstaged are the two letters of "git status --short".
	staged, unstaged byte
}

func (c change) isStaged() bool { return c.staged != ' ' && c.staged != '?' }

func (r *repository) changes(ctx context.Context, root string, files []string) ([]change, error) {
	ours, places := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		if !filepath.IsAbs(file) {
			file = filepath.Join(root, file)
		}
		name, err := filepath.Rel(root, file)
		if err != nil || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is outside %s", file, root)
		}
		name = filepath.ToSlash(name)
		// Years of files would overrun a command line, so git is asked about their folders.
		place, _, _ := strings.Cut(name, "/")
		ours[r.prefix+name], places[r.prefix+place] = true, true
	}
	if len(ours) == 0 {
		return nil, nil
	}
	args := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules", "--"}
	out, err := r.git(ctx, "", slices.AppendSeq(args, maps.Keys(places))...)
	var changes []change
	for line := range strings.SplitSeq(out, "\x00") {
		// A file that the user is untracking is listed twice; the first line says so.
		if len(line) > 3 && ours[line[3:]] {
			delete(ours, line[3:])
			changes = append(changes, change{line[3+len(r.prefix):], line[0], line[1]})
		}
	}
	return changes, err
}

// store hands git the very bytes that were checked, and gives a line for "git update-index".
func (r *repository) store(ctx context.Context, root string, c change) (string, error) {
	path := r.prefix + c.name
	if c.isStaged() && (c.unstaged != ' ' || c.staged == 'D') {
		return "", errors.New("another version of it is staged; commit or unstage that")
	}
	if c.unstaged == 'D' {
		return "0 " + strings.Repeat("0", len(r.head)) + "\t" + path + "\x00", nil
	}
	content, executable, err := readWithin(root, c.name)
	if err != nil {
		return "", err
	}
	if redact.Found(prose.Decode(content)) {
		return "", ErrSecret
	}
	// A filter that we do not run may be one that encrypts, so its files must fail.
	strict := r
	for _, driver := range r.filters {
		strict = strict.with(driver+".required", "true")
	}
	blob, err := strict.git(ctx, content, "hash-object", "-w", "--stdin", "--path="+path)
	if says(err, "clean filter") {
		return "", errors.New("it needs a git filter; commit it yourself")
	}
	if err != nil {
		return "", err
	}
	mode := "100644 "
	if executable && r.config["core.filemode"] != "false" {
		mode = "100755 "
	}
	return mode + blob + "\t" + path + "\x00", nil
}

func readWithin(root, name string) (content string, executable bool, err error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return "", false, err
	}
	defer dir.Close()
	info, err := dir.Lstat(name)
	if err != nil {
		return "", false, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", false, fmt.Errorf("it is not a regular file of up to %d MB", maxFile>>20)
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile))
	return string(data), info.Mode()&0o100 != 0, err
}

// commit records entries. If it cannot, the paths in unstaged are left unstaged again.
func (r *repository) commit(ctx context.Context, entries, unstaged, message string) (bool, error) {
	tree, changed, err := r.tree(ctx, entries)
	if err != nil || !changed {
		return false, err
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if r.head != "" {
		args = append(args, "-p", r.head)
	}
	name := cmp.Or(r.config["user.name"], "ctxkeel")
	email := cmp.Or(r.config["user.email"], os.Getenv("EMAIL"), "ctxkeel@localhost")
	commit, err := r.with("user.name", name, "user.email", email).git(ctx, message+"\n", args...)
	if err != nil {
		return false, err
	}
	// The user's index must learn of our files, or their next commit would undo ours.
	// It goes first, since all that a kill between the two steps leaves is our files staged.
	ctx = context.WithoutCancel(ctx)
	if _, err := r.git(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return false, err
	}
	_, err = r.git(ctx, "", "update-ref", "-m", "commit: ctxkeel backup", r.branch, commit, r.head)
	if err != nil && unstaged != "" {
		_, undoErr := r.git(ctx, unstaged, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
		err = errors.Join(err, undoErr)
	}
	return err == nil, err
}

// tree applies entries to the last commit, in an index of its own.
func (r repository) tree(ctx context.Context, entries string) (tree string, changed bool, err error) {
	dir, err := os.MkdirTemp("", "ctxkeel-git-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	r.index = filepath.Join(dir, "index")
	var before string
	if r.head != "" {
		if _, err := r.git(ctx, "", "read-tree", r.head); err != nil {
			return "", false, err
		}
		if before, err = r.git(ctx, "", "rev-parse", r.head+"^{tree}"); err != nil {
			return "", false, err
		}
	}
	if _, err := r.git(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return "", false, err
	}
	tree, err = r.git(ctx, "", "write-tree")
	return tree, tree != before, err
}
