package brief

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// fileList names files, the latest first, in the fullest form that fits: by path in comfortable, by folder in twice that, else by name in room.
func (m *Material) fileList(files []string, comfortable, room int) string {
	var paths, names, folders []string
	within, seen := map[string][]string{}, map[string]bool{}
	size, unread := 0, 0
	for i, file := range slices.Backward(files) {
		if size > room+len(" ") { // not even their names fit
			unread = i + 1
			break
		}
		file = m.relative(file)
		folder, name := path.Split(file)
		if seen["/"+file] {
			continue
		}
		if within[folder] == nil {
			folders = append(folders, folder)
		}
		if paths, within[folder] = append(paths, file), append(within[folder], name); !seen[name] {
			names, size = append(names, name), size+prose.Length(name)+len(" ")
		}
		seen["/"+file], seen[name] = true, true
	}
	if text := strings.Join(paths, ", "); prose.Length(text) <= comfortable {
		return text
	}
	for i, folder := range folders {
		if folders[i] = folder + strings.Join(within[folder], ", "); len(within[folder]) > 1 && folder != "" {
			folders[i] = folder + "{" + strings.Join(within[folder], ",") + "}"
		}
	}
	if text := strings.Join(folders, ", "); prose.Length(text) <= 2*comfortable {
		return text
	}
	text, rest := prose.Cut(strings.Join(names, " "), room)
	if rest != "" {
		text += fmt.Sprintf(" and %d more", len(strings.Fields(rest))+unread)
	}
	return text
}
