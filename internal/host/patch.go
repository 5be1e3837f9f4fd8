package host

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// PatchEdits gives an edit for each hunk of an apply_patch call. A deleted file is
// one whose whole content becomes nothing.
func PatchEdits(patch string) []event.Edit {
	var h hunks
	for line := range strings.Lines(strings.TrimSuffix(patch, "\n") + "\n") {
		directive, ok := strings.CutPrefix(line, "*** ")
		if !ok {
			h.line(line)
			continue
		}
		switch verb, path, _ := strings.Cut(strings.TrimSpace(directive), ": "); verb {
		case "Add File", "Delete File":
			h.file(path, true)
		case "Update File", "Move to":
			h.file(path, false)
		case "End Patch":
			h.file("", false)
		}
	}
	h.file("", false)
	return h.edits
}

// DiffEdits gives an edit for each hunk of one file's unified diff.
func DiffEdits(path, diff string) []event.Edit {
	h := hunks{path: path}
	for line := range strings.Lines(diff[max(0, strings.Index(diff, "@@")):]) {
		h.line(line)
	}
	h.file("", false)
	return h.edits
}

// hunks gathers the lines of a diff into one edit a hunk.
type hunks struct {
	edits         []event.Edit
	path          string
	whole, listed bool
	before, after strings.Builder
}

// file ends the previous file, which is listed even if none of its lines change, and starts another.
func (h *hunks) file(path string, whole bool) {
	if h.flush(); h.path != "" && !h.listed {
		h.edits = append(h.edits, event.Edit{Path: h.path, Whole: h.whole})
	}
	h.path, h.whole, h.listed = path, whole, false
}

func (h *hunks) flush() {
	if h.path != "" && h.before.Len()+h.after.Len() > 0 {
		h.edits = append(h.edits, event.Edit{Path: h.path, Old: h.before.String(), New: h.after.String(), Whole: h.whole})
		h.listed = true
	}
	h.before.Reset()
	h.after.Reset()
}

func (h *hunks) line(line string) {
	switch line[0] {
	case '@':
		h.flush()
	case '-':
		h.before.WriteString(line[1:])
	case '+':
		h.after.WriteString(line[1:])
	case ' ', '\n':
		line = strings.TrimPrefix(line, " ")
		h.before.WriteString(line)
		h.after.WriteString(line)
	}
}
