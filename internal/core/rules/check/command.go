package check

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// canonical gives the usual name of a program that has several.
func canonical(name string) string {
	switch name {
	case "apt-get":
		return "apt"
	case "flyctl":
		return "fly"
	case "gradlew", "mvnw":
		return name[:len(name)-1]
	}
	if base := strings.TrimRight(name, "0123456789."); base == "python" || base == "pip" {
		return base
	}
	return name
}

func javascript(name string) bool {
	return name == "npm" || name == "pnpm" || name == "yarn" || name == "bun"
}

// plain undoes a package manager's aliases.
func plain(name string, words []string) []string {
	if !javascript(name) || len(words) == 0 {
		return words
	}
	switch words[0] {
	case "i", "add":
		return append([]string{"install"}, words[1:]...)
	case "t":
		return []string{"test"}
	case "run", "run-script":
		if len(words) > 1 && !prose.Among(words[1], "install publish update version link") {
			return words[1:]
		}
	}
	return words
}

// mayRun is the quick test before a script is parsed.
func mayRun(script, pattern string) bool {
	name, rest, _ := strings.Cut(pattern, " ")
	next, _, _ := strings.Cut(rest, " ")
	switch {
	case name == "git" && next != "" && next[0] >= 'a':
		name = next
	case name == "*":
		// These two have short spellings.
		return strings.Contains(script, next) || next == "--no-verify" && strings.Contains(script, "commit") || next == "--force" && strings.Contains(script, " -")
	case name == "docker-compose":
		name = "compose"
	case len(name) == 2 && rest != "" && rest[0] != '<':
		name += " "
	}
	return strings.Contains(script, strings.TrimSuffix(name, "*"))
}

func (c *Call) runs(r *Rule, target string) bool {
	activity, extra := target, ""
	if target != "" && target[0] == '@' {
		activity, extra, _ = strings.Cut(target, " ")
	}
	for pattern := range strings.SplitSeq(patterns(activity), "|") {
		if !mayRun(c.Tool.Command, pattern) {
			continue
		}
		for _, cmd := range c.parse() {
			if matchCommand(pattern, extra, cmd) && !cmd.Rehearsal() && !harmless(pattern, &cmd) && !r.allows(pattern, cmd) {
				return true
			}
		}
	}
	return false
}

// allows reports whether cmd is, or is started by, what the rule says to use instead.
func (r *Rule) allows(banned string, cmd shell.Command) bool {
	for _, except := range r.Except {
		name, _, _ := strings.Cut(except, " ")
		if slices.Contains(cmd.Via, name) && name != cmd.Name {
			return true
		}
		// "Use rm, not rm -rf" allows only what the ban leaves.
		if (name == cmd.Name || name == "*") && !strings.HasPrefix(banned, except+" ") && matchCommand(except, "", cmd) {
			return true
		}
	}
	return false
}

// harmless reports the forms of a git subcommand that look, or back out.
func harmless(pattern string, cmd *shell.Command) bool {
	if cmd.Name != "git" || len(cmd.Words) == 0 || strings.Count(pattern, " ") != 1 {
		return false
	}
	switch cmd.Words[0] {
	case "stash", "worktree", "remote", "submodule":
		return len(cmd.Words) > 1 && prose.Among(cmd.Words[1], "list show status")
	case "tag", "branch":
		return len(cmd.Words) == 1 || cmd.Has("-l") || cmd.Has("--list")
	case "config":
		return cmd.Has("--get") || cmd.Has("--list") || cmd.Has("-l")
	}
	return cmd.Has("--abort")
}

func matchCommand(pattern, extra string, cmd shell.Command) bool {
	name, rest, _ := strings.Cut(pattern, " ")
	switch {
	case cmd.Name == "":
		return false
	case name == "*":
		if prose.Among(cmd.Name, "echo printf grep egrep rg ag man") {
			return false
		}
	case name == "docker" && cmd.Name == "docker-compose":
		cmd.Words = append([]string{"compose"}, cmd.Words...)
	case name == "docker-compose" && rest != "" && cmd.Name == "docker":
		rest = "compose " + rest
	case strings.HasSuffix(name, ".*"): // a script, in whatever language
		if !strings.HasPrefix(cmd.Name, name[:len(name)-1]) {
			return false
		}
	case name != cmd.Name && name != canonical(cmd.Name):
		return false
	}
	var wanted []string
	exact := false
	for item := range strings.FieldsSeq(rest + " " + extra) {
		switch {
		case item == "$":
			exact = true
		case len(item) > 1 && item[0] == '!':
			if has(&cmd, item[1:]) {
				return false
			}
		case len(item) > 1 && strings.IndexByte("-><=~", item[0]) >= 0 && !strings.HasPrefix(item, "~/"):
			if !has(&cmd, item) {
				return false
			}
		default:
			wanted = append(wanted, item)
		}
	}
	wanted, words := plain(name, wanted), plain(name, cmd.Words)
	if exact && len(words) != len(wanted) {
		return false
	}
	for i, want := range wanted {
		at := slices.IndexFunc(words, func(word string) bool { return want == "_" || sameOperand(word, want) })
		// A subcommand comes first; make's targets and rm's files come in any order.
		if at < 0 || at > 0 && i == 0 && !prose.Among(name, "make rm gradle mvn rake rails") {
			return false
		}
		words = words[at+1:]
	}
	return true
}

func sameOperand(a, b string) bool {
	trim := func(s string) string { return strings.TrimPrefix(strings.TrimSuffix(s, "/"), "./") }
	return trim(a) == trim(b) || strings.TrimPrefix(a, "0") == b
}

func has(cmd *shell.Command, item string) bool {
	switch item[0] {
	case '~':
		named := func(arg string) bool { return mentions(arg, item[1:]) }
		return slices.ContainsFunc(cmd.Words, named) || slices.ContainsFunc(cmd.Flags, named)
	case '=':
		all := strings.ToLower(strings.Join(slices.Concat(cmd.Words, cmd.Flags), " ") + " " + cmd.Input)
		return strings.Contains(all, strings.ReplaceAll(item[1:], "+", " "))
	case '<':
		return cmd.Feeder == item[1:]
	case '>':
		return slices.ContainsFunc(strings.Split(item[1:], ","), func(branch string) bool { return goesTo(cmd, branch) })
	case '-':
		flag, want, valued := strings.Cut(item, "=")
		if valued {
			value, _ := cmd.Value(flag)
			return value == want
		}
		if len(flag) > 2 && shell.Clustered(cmd.Name, flag) {
			return !strings.ContainsFunc(flag[1:], func(letter rune) bool { return !hasFlag(cmd, "-"+string(letter)) })
		}
		return hasFlag(cmd, flag)
	}
	return slices.Contains(cmd.Words, item)
}

// mentions reports whether one of the words in arg is word; "prod" is also "production".
func mentions(arg, word string) bool {
	if strings.Contains(word, ".") || word == "http" {
		return strings.Contains(arg, word)
	}
	for part := range strings.FieldsFuncSeq(strings.ToLower(arg), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if part == word || strings.TrimRight(part, "0123456789") == word || part == word+"uction" {
			return true
		}
	}
	return false
}

// hasFlag reports whether cmd has the flag in any of its spellings.
func hasFlag(cmd *shell.Command, flag string) bool {
	if cmd.Has(flag) {
		return true
	}
	var spellings string
	switch name := canonical(cmd.Name); {
	case name == "git" && len(cmd.Words) > 0:
		switch cmd.Words[0] {
		case "push":
			if prose.Among(flag, "-f --force") && slices.ContainsFunc(cmd.Words, func(w string) bool { return strings.HasPrefix(w, "+") }) {
				return true
			}
			spellings = "-f --force,-d --delete"
		case "commit":
			spellings = "-n --no-verify,-a --all"
		default:
			spellings = "-A --all,-f --force,-d --delete,-i --interactive"
		}
	case name == "pip":
		spellings = "-U --upgrade"
	case name == "sed":
		spellings = "-i --in-place"
	case javascript(name):
		spellings = "-g --global,-f --force,-D --save-dev"
	case prose.Among(name, "rm cp chmod chown"):
		spellings = "-r -R --recursive,-f --force"
	case prose.Among(name, "docker docker-compose"):
		spellings = "-v --volumes,-a --all,-d --detach"
	case name == "curl":
		spellings = "-k --insecure"
	}
	for group := range strings.SplitSeq(spellings, ",") {
		if prose.Among(flag, group) {
			return slices.ContainsFunc(strings.Fields(group), cmd.Has)
		}
	}
	return false
}

// goesTo reports whether a git command is known to update branch.
func goesTo(cmd *shell.Command, branch string) bool {
	if len(cmd.Words) < 3 || cmd.Words[0] != "push" {
		return cmd.Branch == branch
	}
	return slices.ContainsFunc(cmd.Words[2:], func(refspec string) bool {
		dest := strings.TrimPrefix(refspec[strings.LastIndexAny(refspec, ":+")+1:], "refs/heads/")
		return dest == branch || dest == "HEAD" && cmd.Branch == branch
	})
}
