// Package notes keeps the memory files, which outlast a session.
//
// Start at [Folder]. The files may have arrived with a clone, and people and
// other programs edit them too. So reads are lenient, bounded and confined to the
// folder, and a write replaces a file whole or not at all. What is added to a file
// is redacted; what others wrote there is left, and read back, as it is.
package notes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// The limits, in bytes. Past one, the error is errTooLarge and nothing changes.
const (
	// maxEntry bounds one entry of the durable state.
	maxEntry = 64 << 10
	// maxState bounds SESSION_STATE.md.
	maxState = 1 << 20
	// MaxFile bounds every other file.
	MaxFile = 64 << 20
)

// errTooLarge reports a file or a text past its limit.
var errTooLarge = errors.New("too large")

const (
	settingsFile = ".ctxkeel.toml"
	stateFile    = "SESSION_STATE.md"
	memoryDir    = "memory"
	durableFile  = "memory/durable-state.md"
	contextDir   = "memory/context"
	handoffDir   = "memory/handoffs"
	archiveDir   = "memory/archive"
)

// Folder is one set of memory files. Reading it creates nothing.
type Folder struct {
	// Root is the workspace, or a folder of ours. Nothing outside it is touched.
	Root string
	// Sub is the folder within Root that holds the files, such as "private", or "".
	Sub string
	// Locks is a folder of ours for lock files, so that no project is littered.
	Locks string
	// Project names the project in a state that gives none. It defaults to Root's name.
	Project string
}

// KeptIn reports whether dir has settings or memory files of its own.
func KeptIn(dir string) bool {
	return slices.ContainsFunc([]string{settingsFile, stateFile, durableFile}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// StatePath is where SESSION_STATE.md is, or would be.
func (f Folder) StatePath() string { return f.path(stateFile) }

// DurablePath is where the durable state is, or would be.
func (f Folder) DurablePath() string { return f.path(durableFile) }

func (f Folder) path(name string) string { return filepath.Join(f.Root, f.Sub, name) }

// tree is an open Folder. Its methods take slash-separated names below Sub.
type tree struct {
	folder Folder
	root   *os.Root
}

func (t tree) path(name string) string { return t.folder.path(name) }

func (f Folder) open() (tree, error) {
	root, err := os.OpenRoot(f.Root)
	return tree{f, root}, err
}

func (t tree) close() { t.root.Close() }

func (t tree) local(name string) string { return filepath.Join(t.folder.Sub, name) }

// change runs edit while no other ctxkeel writes under Root.
func (f Folder) change(ctx context.Context, edit func(tree) error) error {
	if err := cmp.Or(os.MkdirAll(f.Root, 0o700), os.MkdirAll(f.Locks, 0o700)); err != nil {
		return err
	}
	// Every spelling of a folder must lead to the same lock.
	root, err := filepath.Abs(f.Root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(f.Locks, "memory-"+digest(strings.ToLower(root))+".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", f.Root, err)
	}
	t, err := f.open()
	if err != nil {
		return err
	}
	defer t.close()
	return edit(t)
}

// read gives a file's bytes. It refuses a link even within the folder, since that
// could pass off any file of the project as a note.
func (t tree) read(name string, limit int64) (string, fs.FileInfo, error) {
	info, err := t.root.Lstat(t.local(name))
	switch {
	case err != nil:
		return "", nil, err
	case !info.Mode().IsRegular():
		return "", nil, fmt.Errorf("%s is not a regular file", t.path(name))
	case info.Size() > limit:
		return "", nil, t.tooLarge(name, limit)
	}
	file, err := t.openToRead(name)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	var content strings.Builder
	content.Grow(int(info.Size()))
	_, err = io.Copy(&content, io.LimitReader(file, limit))
	return content.String(), info, err
}

// openToRead does not wait for the other end of a pipe.
func (t tree) openToRead(name string) (*os.File, error) {
	return t.root.OpenFile(t.local(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (t tree) tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: %w (the limit is %d MB)", t.path(name), errTooLarge, limit>>20)
}

func (t tree) text(name string, limit int64) (string, error) {
	raw, _, err := t.read(name, limit)
	return unixLines(prose.Decode(raw)), err
}

func (f Folder) readText(name string, limit int64) (string, error) {
	t, err := f.open()
	if err != nil {
		return "", err
	}
	defer t.close()
	return t.text(name, limit)
}

// list gives the Markdown files in dir in order and, if deep, those below it.
func (t tree) list(dir string, deep bool) ([]string, error) {
	file, err := t.openToRead(dir)
	if err != nil {
		return nil, unlessMissing(err)
	}
	entries, err := file.ReadDir(-1)
	file.Close()
	var names []string
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		switch {
		case entry.Type().IsRegular() && strings.EqualFold(filepath.Ext(name), ".md"):
			names = append(names, name)
		case entry.IsDir() && deep:
			below, belowErr := t.list(name, true)
			names, err = append(names, below...), cmp.Or(err, belowErr)
		}
	}
	slices.Sort(names)
	return names, err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}
