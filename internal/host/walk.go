package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Transcripts lists the sessions in the JSONL files at or below path. identify
// gives a file's session id, or "" if it is not this host's. One unreadable
// file does not hide the rest, and a path that does not exist holds nothing.
// Folders with a name in skip are not entered.
func Transcripts(ctx context.Context, hostName, path string, identify func(file string) (string, error), skip ...string) ([]Ref, error) {
	var (
		refs   []Ref
		faults []error
	)
	fault := func(err error) {
		if !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, err)
		}
	}
	add := func(file string) {
		id, err := identify(file)
		if id == "" {
			fault(err)
		} else if ref, err := FileRef(hostName, id, file); err != nil {
			fault(err)
		} else {
			refs = append(refs, ref)
		}
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		fault(err)
	case !info.IsDir():
		add(path)
	default:
		// The separator makes the walk enter a root that is a link.
		fault(filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				fault(err)
			case entry.IsDir() && slices.Contains(skip, entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(file, ".zst"), ".jsonl"):
				add(file)
			}
			return ctx.Err()
		}))
	}
	return refs, cmp.Or(ctx.Err(), errors.Join(faults...))
}
