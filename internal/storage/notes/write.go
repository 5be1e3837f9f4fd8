package notes

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// errChanged reports a write by a program that knows nothing of our lock.
var errChanged = errors.New("another program keeps changing the file")

// update replaces a file, which need not exist, by what edit makes of its bytes.
// It may call edit more than once, and writes nothing if edit changes nothing.
func (t tree) update(name string, limit int64, edit func(raw string) (string, error)) error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		raw, seen, err := t.read(name, limit)
		if unlessMissing(err) != nil {
			return err
		}
		content, err := edit(raw)
		if err != nil || content == raw {
			return err
		}
		if int64(len(content)) > limit {
			return t.tooLarge(name, limit)
		}
		switch err := t.replace(name, content, seen); {
		case err == nil:
			return nil
		case !errors.Is(err, errChanged) || attempt == attempts:
			return fmt.Errorf("write %s: %w", t.path(name), err)
		}
	}
}

// extend adds a block, made from the file's text, to the end of a file. It goes
// through a copy, because a kill or a full disk can tear an append in place.
func (t tree) extend(name string, block func(text string) (string, error)) error {
	return t.update(name, MaxFile, func(raw string) (string, error) {
		decoded := prose.Decode(raw)
		text := unixLines(decoded)
		added, err := block(text)
		if added == "" || err != nil {
			return raw, err
		}
		switch {
		case text == "" || strings.HasSuffix(text, "\n\n"):
		case strings.HasSuffix(text, "\n"):
			added = "\n" + added
		default:
			added = "\n\n" + added
		}
		if !strings.HasSuffix(raw, decoded) {
			raw = decoded // UTF-16 becomes UTF-8
		}
		return raw + linesLike(decoded, added), nil
	})
}

// replace puts content in place of the file last seen, which is nil if there was none.
func (t tree) replace(name, content string, seen fs.FileInfo) error {
	mode := fs.FileMode(0o600)
	if seen != nil {
		mode = seen.Mode().Perm()
	}
	if mode&0o200 == 0 {
		return fs.ErrPermission
	}
	writer := disk.Writer{Root: t.root, Mode: mode, Sync: true, Locked: true, Check: func() error {
		if !t.unchanged(name, seen) {
			return errChanged
		}
		return nil
	}}
	return writer.Write(t.local(name), []byte(content))
}

func (t tree) unchanged(name string, seen fs.FileInfo) bool {
	now, err := t.root.Lstat(t.local(name))
	if seen == nil || err != nil {
		return seen == nil && err != nil
	}
	return now.Size() == seen.Size() && now.ModTime().Equal(seen.ModTime())
}

// unused gives name or, if that is taken, the like of "name.2.md".
func (t tree) unused(name string) (string, error) {
	ext := path.Ext(name)
	for n, candidate := 2, name; ; n++ {
		if _, err := t.root.Lstat(t.local(candidate)); err != nil {
			return candidate, unlessMissing(err)
		}
		candidate = strings.TrimSuffix(name, ext) + "." + strconv.Itoa(n) + ext
	}
}
