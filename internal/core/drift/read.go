package drift

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/check"
)

const (
	maxReads = 12
	// rereads is how often the same unchanged text is read before it is a signal.
	rereads = 3
	// Reads wander when this many files in this many folders are far from the task.
	farFiles, farFolders = 10, 4
	// Before the first edit, finding one's way takes more files.
	farFilesAtFirst = 15
	maxNamed        = 6
)

// reads follows what the agent reads within one cycle.
type reads struct {
	// Recent holds the hashes of a file, call and result, and how often they came.
	Recent [][4]uint32 `json:"recent,omitempty"`
	// Files and Folders are the far ones read since the latest edit or request.
	Files   []uint16 `json:"files,omitempty"`
	Folders []uint16 `json:"folders,omitempty"`
	// Named is the files and folders that the request names.
	Named []uint16 `json:"named,omitempty"`
	// Invited says that the request calls for reading widely.
	Invited bool `json:"invited,omitzero"`
}

func (r *reads) prompt(request string) {
	r.Files, r.Folders = nil, nil
	r.Invited = hasWord(request, "explor", "research", "review", "audit", "investigat", "survey", "compar", "look ", "read ", "~/", "../") || strings.Contains(request, " /")
	r.Named = nil
	for word := range strings.FieldsSeq(request) {
		word = strings.Trim(word, "`'\"@.,;:!?()")
		folder, file := path.Split(word)
		if folder != "" {
			r.Named, _ = include(r.Named, path.Base(folder), maxNamed)
		}
		if folder != "" && file != "" || languageOf(file) != noLanguage || path.Ext(file) == ".md" {
			r.Named, _ = include(r.Named, file, maxNamed)
		}
	}
	// Coming back to a file once for each request is no sign of forgetting.
	for i := range r.Recent {
		r.Recent[i][3] = min(r.Recent[i][3], 1)
	}
}

// has reports whether a file was read lately.
func (r *reads) has(name string) bool {
	file := hash(name)
	return slices.ContainsFunc(r.Recent, func(e [4]uint32) bool { return e[0] == file })
}

// asked reports whether the request names a file or its folder.
func (r *reads) asked(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(r.Named, uint16(hash(path.Base(name)))) || slices.Contains(r.Named, uint16(hash(path.Base(path.Dir(name)))))
}

// due reports whether the same result again would be one read too many.
func (r *reads) due(call uint32) bool {
	return slices.ContainsFunc(r.Recent, func(e [4]uint32) bool { return e[1] == call && e[3] >= rereads-1 })
}

func (t *Tracker) read(p *pending, name string) {
	p.Reads, p.File, p.Language = true, hash(name), languageOf(name)
	r := &t.Reads
	if r.Invited {
		return
	}
	// Inside the project, only the request's paths and the edits so far show where the task is.
	enough := farFiles
	if _, inside := check.Within(name, t.Root); inside || t.Root == "" {
		if !t.Scope.Narrow || len(t.Scope.Folders)+len(r.Named) == 0 || slices.Contains(t.Scope.Folders, uint16(hash(path.Dir(name)))) || r.asked(name) {
			return
		}
		if len(t.Scope.Folders) == 0 {
			enough = farFilesAtFirst
		}
	} else if check.Scratch(name) || hasWord(name, "node_modules", "site-packages", "pkg/mod") {
		return
	}
	var fresh bool
	r.Files, fresh = include(r.Files, name, 3*farFiles)
	r.Folders, _ = include(r.Folders, path.Dir(name), farFolders)
	if fresh && len(r.Files) >= enough && len(r.Folders) >= farFolders {
		t.raise(kindRead, 0, fmt.Sprintf("%d files far from the work were read with no edit between, most recently %s", len(r.Files), t.show(name)))
	}
}

func (t *Tracker) reread(p pending, outcome uint32) {
	r := &t.Reads
	entry := [4]uint32{p.File, p.Call, outcome, 1}
	if i := slices.IndexFunc(r.Recent, func(e [4]uint32) bool { return e[1] == p.Call }); i >= 0 {
		if r.Recent[i][2] == outcome {
			entry[3] += r.Recent[i][3]
		} else {
			t.drop(kindRead, p.File)
		}
		r.Recent = slices.Delete(r.Recent, i, i+1)
	}
	r.Recent = push(r.Recent, entry, maxReads)
	if entry[3] >= rereads && p.Label != "" {
		t.raise(kindRead, p.File, fmt.Sprintf("%s gave the same unchanged text %d times", p.Label, entry[3]))
	}
}

// edited ends the suspicion on reads: the file has changed, and the agent is at work.
func (t *Tracker) edited(name string) {
	file, r := hash(name), &t.Reads
	r.Recent = slices.DeleteFunc(r.Recent, func(e [4]uint32) bool { return e[0] == file })
	r.Files, r.Folders = nil, nil
	t.drop(kindRead, file)
	t.drop(kindRead, 0)
}
