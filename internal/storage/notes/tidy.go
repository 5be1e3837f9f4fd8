package notes

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Files lists the paths of the folder's memory files. Links are left out, as are
// the files of any other Sub.
func (f Folder) Files() ([]string, error) {
	t, err := f.open()
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer t.close()
	names, err := t.archivable()
	archived, archiveErr := t.list(archiveDir, true)
	var paths []string
	for _, name := range slices.Concat([]string{stateFile, durableFile}, names, archived) {
		if info, err := t.root.Lstat(t.local(name)); err == nil && info.Mode().IsRegular() {
			paths = append(paths, f.path(name))
		}
	}
	return paths, cmp.Or(err, archiveErr)
}

// Stale lists the paths of the context files that have not changed for age, and of
// the daily files whose day ended that long ago.
func (f Folder) Stale(now time.Time, age time.Duration) ([]string, error) {
	t, err := f.open()
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer t.close()
	names, err := t.archivable()
	cutoff := now.Add(-age)
	var paths []string
	for _, name := range names {
		stale := path.Dir(name) == memoryDir && dayOf(name) < cutoff.Format(time.DateOnly)
		if strings.HasPrefix(name, contextDir+"/") {
			info, err := t.root.Lstat(t.local(name))
			stale = err == nil && info.ModTime().Before(cutoff)
		}
		if stale {
			paths = append(paths, f.path(name))
		}
	}
	return paths, err
}

// Archive moves daily, context and handoff files to the same place under
// memory/archive, numbering a name that is taken. Given any other path, it moves nothing.
func (f Folder) Archive(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return f.change(ctx, func(t tree) error {
		names, err := t.archivable()
		if err != nil {
			return err
		}
		nameOf := make(map[string]string, len(names))
		for _, name := range names {
			nameOf[f.path(name)] = name
		}
		for _, file := range paths {
			if nameOf[file] == "" {
				return fmt.Errorf("%s is not a daily, context or handoff file", file)
			}
		}
		for _, file := range slices.Compact(slices.Sorted(slices.Values(paths))) {
			if err := t.archive(nameOf[file]); err != nil {
				return fmt.Errorf("archive %s: %w", file, err)
			}
		}
		return nil
	})
}

func (t tree) archive(name string) error {
	target, err := t.unused(archiveDir + strings.TrimPrefix(name, memoryDir))
	if err != nil {
		return err
	}
	if err := t.root.MkdirAll(t.local(path.Dir(target)), 0o700); err != nil {
		return err
	}
	return disk.Writer{Root: t.root, Sync: true}.Rename(t.local(name), t.local(target))
}

func (t tree) archivable() ([]string, error) {
	days, dayErr := t.list(memoryDir, false)
	days = slices.DeleteFunc(days, func(name string) bool { return dayOf(name) == "" })
	notes, contextErr := t.list(contextDir, true)
	handoffs, handoffErr := t.list(handoffDir, true)
	return slices.Concat(days, notes, handoffs), cmp.Or(dayErr, contextErr, handoffErr)
}
