package host

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/session"
)

// PatchEdits gives one edit for each file in an apply_patch call: its removed and added lines.
func PatchEdits(patch string) []session.Edit {
	var list []session.Edit
	for _, section := range strings.Split("\n"+patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		if verb, path, ok := strings.Cut(header, " File: "); ok {
			list = append(list, session.Edit{Path: strings.TrimSpace(path), Whole: verb != "Update"})
		}
		if len(list) == 0 {
			continue
		}
		var removed, added strings.Builder
		for line := range strings.Lines(body + "\n") {
			switch line[0] {
			case '-':
				removed.WriteString(line[1:])
			case '+':
				added.WriteString(line[1:])
			}
		}
		list[len(list)-1].Old += removed.String()
		list[len(list)-1].New += added.String()
	}
	return list
}
