package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// maxNotes is the size of the largest file of notes that is indexed.
const maxNotes = 64 << 20

const ofNote = `project = ? AND host = '' AND name = ?`

// SyncNotes indexes those of a project's Markdown files that have changed, by
// section, and drops its notes that are not among them. One file that cannot be read
// is named in the error, and does not stop the rest.
func (x *Index) SyncNotes(ctx context.Context, project string, paths []string) error {
	stamps := map[string]string{}
	err := x.db.read(ctx, func() error {
		return x.db.query(`SELECT path, stamp FROM progress JOIN source ON source = id WHERE project = ? AND host = ''`,
			func(row *sqlite3.Stmt) { stamps[row.ColumnText(0)] = row.ColumnText(1) }, project)
	})
	if err != nil {
		return err
	}
	var problems []error
	for path := range stamps {
		if !slices.Contains(paths, path) {
			problems = append(problems, x.db.write(ctx, func() error { return x.db.scrub(x.db.drop(ofNote, project, path)) }))
		}
	}
	for _, path := range paths {
		if err := cmp.Or(x.syncNote(ctx, source{project: project, name: path}, stamps[path]), ctx.Err()); ctx.Err() != nil {
			return err
		} else if err != nil {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (x *Index) syncNote(ctx context.Context, s source, known string) error {
	var stamp string
	var passages []passage
	info, err := os.Lstat(s.name)
	if err == nil {
		stamp = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if stamp == known {
		return nil
	}
	if stamp != "" {
		if passages, err = readNote(s.name, info); err != nil {
			return err
		}
	}
	return x.db.write(ctx, func() error {
		if _, err := x.db.drop(ofNote, s.project, s.name); err != nil || stamp == "" {
			return err
		}
		id, err := x.db.sourceID(s)
		if err != nil {
			return err
		}
		if err := x.db.insert(id, passages); err != nil {
			return err
		}
		return x.db.saveProgress(id, s.name, stamp, "")
	})
}

func readNote(path string, info fs.FileInfo) ([]passage, error) {
	if !info.Mode().IsRegular() { // a link could pass off any file as a note
		return nil, fmt.Errorf("%s is %w", path, disk.ErrIrregular)
	}
	raw, err := disk.ReadUpTo(path, maxNotes)
	if err != nil {
		return nil, err
	}
	var passages []passage
	for _, rest := range sections(clean(prose.Decode(string(raw)))) {
		for rest != "" {
			p := passage{digest: int64(len(passages)), at: info.ModTime(), voice: voiceNote, origin: path}
			p.text, rest = cut(rest, passageSize)
			passages = append(passages, p)
		}
	}
	return passages, nil
}

// sections splits Markdown at its headings and after each of our entries, and
// leaves our comments out. A heading without text of its own joins the next.
func sections(markdown string) []string {
	var all []string
	var current strings.Builder
	var hasText, fenced bool
	end := func() {
		if text := strings.TrimSpace(current.String()); text != "" {
			all = append(all, text)
		}
		current.Reset()
		hasText = false
	}
	for line := range strings.Lines(markdown) {
		line, _, tagged := strings.Cut(strings.TrimRight(line, "\r\n"), "<!-- ctxkeel ")
		if strings.HasPrefix(line, "<!-- COMPRESSED:") {
			fenced = false
			end()
			continue
		}
		fenced = fenced != strings.HasPrefix(line, "```")
		heading := !fenced && strings.HasPrefix(line, "#") && strings.HasPrefix(strings.TrimLeft(line, "#"), " ")
		if heading && hasText {
			end()
		}
		current.WriteString(line + "\n")
		hasText = hasText || !heading && strings.TrimSpace(line) != ""
		if tagged && hasText {
			end()
		}
	}
	end()
	return all
}
