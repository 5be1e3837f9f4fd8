package drift

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/check"
)

// The edits since a request are too wide at these counts.
const (
	narrowFiles, narrowFolders = 10, 4
	broadFiles, broadFolders   = 40, 6
)

// scope is the files edited since the person spoke. A collision of its short hashes only undercounts.
type scope struct {
	// Narrow says that the request was for something small. Sweeping says that it was for a large job, or that there is a plan.
	Narrow   bool     `json:"narrow,omitzero"`
	Sweeping bool     `json:"sweeping,omitzero"`
	Files    []uint16 `json:"files,omitempty"`
	Folders  []uint16 `json:"folders,omitempty"`
}

func include(set []uint16, name string, limit int) ([]uint16, bool) {
	sum := uint16(hash(name))
	if len(set) >= limit || slices.Contains(set, sum) {
		return set, false
	}
	return append(set, sum), true
}

// companion reports the tests and docs that follow any change.
func companion(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, "test_") || strings.Contains(base, "_test.") || strings.Contains(base, ".test.") || strings.Contains(base, ".spec.") ||
		strings.HasSuffix(base, ".md") || strings.HasSuffix(base, ".mdx")
}

func (t *Tracker) widen(name string) {
	if _, inside := check.Within(name, t.Root); !inside && check.Scratch(name) || companion(name) {
		return
	}
	s := &t.Scope
	var fresh bool
	s.Files, fresh = include(s.Files, name, 2*broadFiles)
	s.Folders, _ = include(s.Folders, path.Dir(name), 2*broadFolders)
	files, folders := len(s.Files), len(s.Folders)
	if fresh && !s.Sweeping && (files >= broadFiles && folders >= broadFolders || s.Narrow && (files >= narrowFiles && folders >= narrowFolders || files >= 2*narrowFiles)) {
		t.raise(kindScope, uint32(t.Rules.Turn), fmt.Sprintf("%d files besides tests and docs were edited since the last request, most recently %s", files, t.show(name)))
	}
}

// scopeOf judges a request, in lower case. One that leaves its size to what was said before counts as large.
func scopeOf(request string) scope {
	const short = 300
	return scope{
		Sweeping: check.Assents(request) || strings.HasPrefix(request, "/") || hasWord(request, "all ", "every", "each ", "across", "whole", "entire", "throughout",
			"refactor", "renam", "migrat", "implement", "plan", "build ", "scaffold", "creat", "port ", "convert", "upgrad", "rewrit", "restructur", "mov", "remov", "replac", "phase", "continue"),
		Narrow: len(request) < short && hasWord(request, "typo", "just ", "only ", "small", "tiny", "minor", "quick", "one line", "one-line", "this line", "this file", "this function", "this test", "tweak", "nit "),
	}
}
