package shell

import (
	"path"
	"slices"
	"strings"
)

// Op is a set of things done to a file. The values are stored in rules.
type Op uint8

// The things that can be done to a file.
const (
	Read   Op = 1 << iota // its content is shown or copied
	Change                // it is edited in place
	Write                 // it is created, or replaced whole
	Delete
	Stage // it is added to a commit
	Move  // it leaves its place under another name
)

// File is a path that a command touches. A relative path starts at the folder
// where the command line began. It may hold a glob, or [Unknown].
type File struct {
	Path string
	Op   Op
}

func (p *place) touch(files []File, op Op, names ...string) []File {
	for _, name := range names {
		if name != "" && name != "-" && !strings.HasPrefix(name, "/dev/") {
			files = append(files, File{p.resolve(name), op})
		}
	}
	return files
}

// MayChange is a quick test of whether [Parse] might find that a script changes a file.
func MayChange(script string) bool {
	for rest := script; ; {
		_, after, ok := strings.Cut(rest, ">")
		if !ok {
			break
		}
		if rest = strings.TrimLeft(after, "> "); !strings.HasPrefix(rest, "&") && !strings.HasPrefix(rest, "/dev/") {
			return true
		}
	}
	for word := range strings.FieldsFuncSeq(script, func(r rune) bool { return r < 'A' && r != '-' || r == '|' || r == '\\' || r == '`' }) {
		switch word {
		case "rm", "rmdir", "unlink", "shred", "trash", "mv", "cp", "ln", "rsync", "install", "tee", "touch", "truncate", "dd",
			"checkout", "restore", "clean", "-delete", "--write", "--fix", "--in-place", "-w", "-o", "-O", "--output", "perl":
			return true
		}
		if len(word) < 7 && word[0] == '-' && strings.Contains(word, "i") && (strings.Contains(script, "sed") || strings.Contains(script, "yq") || strings.Contains(script, "awk")) {
			return true
		}
	}
	return false
}

func (c *Command) files(at *place) []File {
	words := c.Words
	switch c.Name {
	case "cat", "head", "tail", "less", "more", "bat", "nl", "tac", "strings", "xxd", "od", "hexdump", "base64", "cut", "sort", "diff":
		return at.touch(nil, Read, words...)
	case "source", ".":
		return at.touch(nil, Read, c.first())
	case "grep", "egrep", "fgrep", "rg", "ag", "jq":
		return at.touch(nil, Read, c.afterScript()...)
	case "sed", "perl", "yq", "awk", "gawk":
		if c.Has("-i") || c.Has("--in-place") {
			return at.touch(nil, Change, c.afterScript()...)
		}
		return at.touch(nil, Read, c.afterScript()...)
	case "rm", "rmdir", "unlink", "shred", "trash":
		return at.touch(nil, Delete, words...)
	case "tee":
		if c.Has("-a") || c.Has("--append") {
			return at.touch(nil, Change, words...)
		}
		return at.touch(nil, Write, words...)
	case "touch", "truncate":
		return at.touch(nil, Write, words...)
	case "cp", "rsync", "install":
		return c.transfer(at, Read, words)
	case "ln":
		return c.transfer(at, 0, words)
	case "mv":
		return c.transfer(at, Move, words)
	case "dd":
		for _, word := range words {
			if name, ok := strings.CutPrefix(word, "of="); ok {
				return at.touch(nil, Write, name)
			}
		}
	case "curl", "wget":
		for _, flag := range [...]string{"-o", "-O", "--output"} {
			if name, _ := c.Value(flag); name != "" {
				return at.touch(nil, Write, name)
			}
		}
	case "find":
		if c.Has("-delete") {
			return at.touch(nil, Delete, c.sought())
		}
	case "prettier", "eslint", "gofmt", "goimports":
		if c.Has("--write") || c.Has("--fix") || c.Has("-w") {
			return at.touch(nil, Change, words...)
		}
	case "git":
		return c.gitFiles(*at)
	}
	return nil
}

// afterScript gives the operands of a program whose first is a script or pattern.
func (c *Command) afterScript() []string {
	words := c.Words
	if len(words) > 0 && words[0] == "" { // BSD sed's -i ''
		words = words[1:]
	}
	for _, flag := range [...]string{"-e", "-f", "--expression", "--regexp"} {
		if script, _ := c.Value(flag); script != "" {
			return words
		}
	}
	return words[min(1, len(words)):]
}

// transfer lists what a copy or move does: op to each source, and a write where it lands.
func (c *Command) transfer(at *place, op Op, words []string) []File {
	dest, folder := c.Value("-t")
	if dest == "" {
		if len(words) < 2 {
			return nil
		}
		dest, words = words[len(words)-1], words[:len(words)-1]
		folder = len(words) > 1 || strings.HasSuffix(dest, "/") || dest == "." || dest == ".."
	}
	files := at.touch(nil, op, words...)
	if strings.Contains(dest, ":") { // on another machine
		return files
	}
	if !folder {
		return at.touch(files, Write, dest)
	}
	for _, source := range words {
		files = at.touch(files, Write, path.Join(dest, path.Base(source)))
	}
	return files
}

func (c *Command) gitFiles(at place) []File {
	if len(c.Words) < 2 {
		return nil
	}
	if dir, _ := c.Value("-C"); dir != "" {
		at.dir = at.resolve(dir)
	}
	words := c.Words[1:]
	switch c.Words[0] {
	case "add", "commit":
		return at.touch(nil, Stage, words...)
	case "rm":
		if !c.Has("--cached") {
			return at.touch(nil, Delete, words...)
		}
	case "clean":
		return at.touch(nil, Delete, words...)
	case "mv":
		return c.transfer(&at, Move, words)
	case "restore":
		if !c.Has("--staged") || c.Has("--worktree") {
			return at.touch(nil, Change, words...)
		}
	case "checkout":
		// Without the dashes an operand may as well be a branch.
		if c.Has("--") {
			return at.touch(nil, Change, words[max(0, len(words)-c.literal):]...)
		}
		if last := words[len(words)-1]; len(c.Flags) == 0 && strings.ContainsAny(path.Ext(last), "abcdefghijklmnopqrstuvwy") {
			return at.touch(nil, Change, last)
		}
	case "show":
		if _, name, ok := strings.Cut(words[0], ":"); ok {
			return at.touch(nil, Read, name)
		}
	}
	return nil
}

// Writes lists the files that a shell command plainly writes. A relative path
// starts at the folder where the command begins.
func Writes(command string) []string {
	if !MayChange(command) {
		return nil
	}
	var names []string
	for _, cmd := range Parse(command) {
		for _, file := range cmd.Files {
			if file.Op&(Write|Change) != 0 && file.Path != "." && !strings.ContainsAny(file.Path, "*?{"+Unknown) && !slices.Contains(names, file.Path) {
				names = append(names, file.Path)
			}
		}
	}
	return names
}
