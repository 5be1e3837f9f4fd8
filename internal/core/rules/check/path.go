package check

import (
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// Locate gives a file's clean path with forward slashes, from dir if it is relative.
func Locate(name, dir string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	// Git Bash writes D:/work as /d/work.
	if len(dir) > 1 && dir[1] == ':' && len(name) > 2 && name[0] == '/' && name[2] == '/' {
		name = strings.ToUpper(name[1:2]) + ":" + name[2:]
	}
	if dir == "" || absolute(name) || strings.HasPrefix(name, shell.Unknown) {
		return path.Clean(name)
	}
	return path.Join(strings.ReplaceAll(dir, `\`, "/"), name)
}

func absolute(name string) bool {
	return name != "" && (name[0] == '/' || name[0] == '~' || len(name) > 2 && name[1:3] == ":/")
}

// Within gives what is left of a located path below root, if it is there.
func Within(name, root string) (string, bool) {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(root, "/"))
	if root == "" || !ok || rest != "" && rest[0] != '/' {
		return name, !absolute(name)
	}
	return strings.TrimPrefix(rest, "/"), true
}

// Scratch reports whether a located path outside the project is a temporary
// file, or one that a program keeps for itself.
func Scratch(name string) bool {
	for _, prefix := range [...]string{"/tmp/", "/var/tmp/", "/private/", "/var/folders/", "~/."} {
		if strings.HasPrefix(fromHome(name), prefix) {
			return true
		}
	}
	return strings.Contains(strings.ToLower(name), "/appdata/")
}

// fromHome writes a path under anybody's home folder with a tilde.
func fromHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "/root/"); ok {
		return "~/" + rest
	}
	for _, homes := range [...]string{"/home/", "/Users/", "/users/", "C:/Users/", "c:/users/"} {
		if rest, ok := strings.CutPrefix(name, homes); ok {
			_, rest, _ = strings.Cut(rest, "/")
			return "~/" + rest
		}
	}
	return name
}

// mayTouch is the quick test before a command is parsed.
func (c *Call) mayTouch(ban Ban) bool {
	if c.lower == "" {
		c.lower = strings.ToLower(c.Tool.Command + " " + c.Dir)
	}
	named := ban.Target == anywhere || ban.Target == elsewhere
	for part := range strings.FieldsFuncSeq(ban.Target, func(r rune) bool { return strings.ContainsRune("/*?|~", r) }) {
		named = named || strings.Contains(c.lower, part)
	}
	return named && (ban.Ops&^edits != 0 || shell.MayChange(c.Tool.Command))
}

func (c *Call) touches(r *Rule, ban Ban, file shell.File) bool {
	if file.Op&ban.Ops == 0 || file.Path == "" {
		return false
	}
	full := Locate(file.Path, c.Dir)
	name, inside := Within(full, c.Root)
	scratch := !inside && Scratch(full)
	if ban.Ops == shell.Write && c.Exists != nil && c.Exists(full) {
		return false
	}
	if ban.Target == elsewhere {
		return c.Root != "" && !scratch && !strings.Contains(full, shell.Unknown) && !inside && !strings.HasPrefix(fromHome(full), fromHome(c.Root)+"/")
	}
	full, name = strings.ToLower(full), strings.ToLower(name)
	covered := func(targets string) bool {
		for target := range strings.SplitSeq(targets, "|") {
			if absolute(target) {
				if matchFrom(fromHome(target), fromHome(full)) {
					return true
				}
			} else if (!scratch || target[0] == '.') && matchPath(target, name) {
				return true
			}
		}
		return false
	}
	// The narrower of a ban and an exception wins.
	if slices.ContainsFunc(r.Except, func(except string) bool { return covered(except) && !matchPath(except, ban.Target) }) {
		return false
	}
	if ban.Target == anywhere {
		return !scratch && !strings.Contains(name, shell.Unknown) && name != ""
	}
	if scratch && !absolute(ban.Target) && !strings.HasPrefix(fromHome(full), "~") {
		return false
	}
	// Removing a folder removes what it holds.
	return covered(ban.Target) || file.Op&(shell.Delete|shell.Move) != 0 && strings.HasPrefix(ban.Target, strings.TrimSuffix(name, "/*")+"/")
}

// matchPath reports whether name is target or lies under it, at any depth unless
// target starts with "./".
func matchPath(target, name string) bool {
	if anchored, ok := strings.CutPrefix(target, "./"); ok {
		return matchFrom(anchored, name)
	}
	for more := true; more; _, name, more = strings.Cut(name, "/") {
		if matchFrom(target, name) {
			return true
		}
	}
	return false
}

func matchFrom(target, name string) bool {
	for target != "" {
		want, rest, _ := strings.Cut(target, "/")
		if want == anywhere {
			return rest == "" || matchPath(rest, name)
		}
		if name == "" {
			return false
		}
		var got string
		if got, name, _ = strings.Cut(name, "/"); !matchName(want, got) {
			return false
		}
		target = rest
	}
	return true
}

func matchName(want, got string) bool {
	if want == got {
		return true
	}
	if strings.ContainsAny(want, "*?") {
		ok, _ := path.Match(want, got)
		return ok
	}
	// A glob in a command names the file if it spells out the start.
	stem, ok := strings.CutSuffix(got, "*")
	return ok && stem == want
}
