package shell

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Split sorts a program's arguments into words and flags.
func Split(name string, args []string) Command {
	c := Command{Name: name}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			c.Flags = append(c.Flags, arg)
			c.Words = append(c.Words, args[i+1:]...)
			c.literal = len(args) - i - 1
			return c
		case name == "cargo" && i == 0 && strings.HasPrefix(arg, "+"): // a toolchain
		case len(arg) < 2 || arg[0] != '-':
			c.Words = append(c.Words, arg)
		case i+1 < len(args) && takesValue(name, c.first(), arg):
			i++
			c.Flags = append(c.Flags, arg+"="+args[i])
		default:
			c.Flags = append(c.Flags, arg)
		}
	}
	return c
}

func (c *Command) first() string {
	if len(c.Words) > 0 {
		return c.Words[0]
	}
	return ""
}

// Has reports whether a flag was given. A one-letter flag may be in a cluster.
func (c *Command) Has(flag string) bool {
	_, ok := c.Value(flag)
	return ok
}

// Value gives what was passed with a flag.
func (c *Command) Value(flag string) (string, bool) {
	for _, given := range c.Flags {
		name, value, _ := strings.Cut(given, "=")
		if name == flag || len(flag) == 2 && flag != "--" && Clustered(c.Name, name) && strings.Contains(name, flag[1:]) {
			return value, true
		}
	}
	return "", false
}

// Clustered reports whether flag is a run of one-letter flags, such as -rf.
func Clustered(program, flag string) bool {
	switch program {
	case "go", "find", "terraform", "tofu", "java", "xcodebuild", "openssl", "ffmpeg", "mvn":
		return false
	}
	if len(flag) < 2 || flag[1] == '-' {
		return false
	}
	letters, _, _ := strings.Cut(flag[1:], ".") // sed -i.bak
	return len(letters) <= 5 && !strings.ContainsAny(letters, "/-_ ")
}

// Rehearsal reports whether the command only explains itself or shows what it would do.
func (c *Command) Rehearsal() bool {
	for _, flag := range c.Flags {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "--help", "-help", "--dryrun", "--just-print", "--simulate":
			return true
		case "--dry-run":
			return value != "none" && value != "false"
		case "--version", "-version", "-V", "-v":
			if len(c.Words) == 0 && len(c.Flags) == 1 && len(flag) == len(name) {
				return true
			}
		case "-h":
			if c.Name == "git" || len(c.Flags) == 1 && len(flag) == 2 && prose.Among(c.Name, "npm pnpm yarn pip terraform kubectl helm cargo gh") {
				return true
			}
		}
	}
	switch c.Name {
	case "git":
		return prose.Among(c.first(), "push clean add rm mv") && c.Has("-n") || c.first() == "help"
	case "make", "rsync":
		return c.Has("-n")
	}
	return c.first() == "help" && prose.Among(c.Name, "npm pnpm yarn pip go cargo docker kubectl helm gh brew")
}

// takesValue reports whether the argument after flag belongs to it.
func takesValue(program, sub, flag string) bool {
	var list string
	switch program {
	case "git":
		switch sub {
		case "":
			list = "-C -c --git-dir --work-tree"
		case "commit", "tag", "stash", "merge":
			if Clustered(program, flag) && strings.HasSuffix(flag, "m") {
				return true
			}
			list = "--message -F --file --author -C"
		default:
			list = "--grep -S -G -e -o --source --author --format --contains --sort --merged --no-merged --points-at"
		}
	case "npm", "pnpm", "yarn", "bun":
		if flag == "-w" {
			return program == "npm"
		}
		list = "--prefix --workspace --filter -F -C --dir --cwd --registry --tag"
	case "pip", "pip3", "uv":
		list = "-r --requirement -e --editable -c -i --index-url --python --directory --project --with --group --extra"
	case "kubectl", "helm", "oc":
		list = "-n --namespace --context --kube-context --kubeconfig -o -l -c"
	case "docker", "docker-compose", "podman":
		if flag == "-f" || flag == "-p" {
			return sub == "compose" || sub == "" && program == "docker-compose"
		}
		list = "-H --host --context --file --project-name --profile --env-file"
	case "aws", "gcloud", "az":
		list = "--profile --region --project --output --endpoint-url"
	case "gh":
		list = "-R --repo -t --title -b --body"
	case "make", "go":
		list = "-C -f"
	case "grep", "egrep", "fgrep", "rg", "ag":
		list = "-e --regexp -f -A -B -C -m -g --glob -t --type --include --exclude --exclude-dir"
	case "sed", "perl":
		list = "-e --expression -f -pe -ne"
	case "awk", "gawk":
		list = "-F -v -f -i"
	case "head", "tail":
		list = "-n -c"
	case "cut", "sort":
		list = "-d -f -k -t -o"
	case "truncate":
		list = "-s"
	case "cp", "mv", "install", "ln":
		list = "-t --target-directory -m"
	case "rsync":
		list = "--exclude --include -e"
	case "curl":
		list = "-o --output -X -H -d"
	case "wget":
		list = "-O"
	case "find":
		list = "-name -iname -path -type -maxdepth -mindepth -mtime -mmin -size -newer"
	case "bash", "sh", "zsh":
		list = "-o -eo -euo"
	case "sudo", "doas":
		list = "-u -g -h -p --user"
	case "env":
		list = "-u -C"
	case "xargs":
		list = "-I -n -P -L -d -a"
	case "nice", "watch", "ionice":
		list = "-n"
	case "timeout":
		list = "-s -k"
	case "npx", "bunx", "uvx":
		list = "-p --package --from --with"
	}
	return prose.Among(flag, list)
}

// unwrap divides a wrapper's arguments into its own and the command that it starts.
func unwrap(name string, args []string) (own, inner []string) {
	skip, subs := 0, ""
	switch name {
	case "sudo", "doas", "env", "time", "nohup", "nice", "ionice", "exec", "xargs", "watch", "setsid", "stdbuf", "npx", "bunx", "pnpx", "uvx":
	case "command":
		if len(args) > 0 && strings.EqualFold(args[0], "-v") {
			return args, nil
		}
	case "timeout":
		skip = 1
	case "uv", "poetry", "pipenv", "pdm", "pipx", "hatch":
		subs = "run"
	case "npm", "pnpm", "yarn", "bun", "bundle":
		subs = "exec dlx x"
	case "find":
		if i := slices.IndexFunc(args, func(a string) bool { return a == "-exec" || a == "-execdir" }); i >= 0 {
			return args[:i+1], found(args[:i], args[i+1:])
		}
		return args, nil
	default:
		if len(args) > 0 && (strings.HasPrefix(name, "python") || prose.Among(name, "py node php ruby")) {
			if args[0] == "-m" {
				return args[:1], args[1:]
			}
			if !strings.HasPrefix(args[0], "-") {
				return args, args
			}
		}
		return args, nil
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case takesValue(name, "", arg):
			i++
		case strings.HasPrefix(arg, "-"), strings.Contains(arg, "="):
		case subs != "":
			if !prose.Among(arg, subs) {
				return args, nil
			}
			subs = ""
		case skip > 0:
			skip--
		default:
			return args[:i], args[i:]
		}
	}
	return args, nil
}

// found gives the command of find's -exec, with a pattern for what is found in place of {}.
func found(search, command []string) []string {
	find := Split("find", search)
	var argv []string
	for _, arg := range command {
		if arg == ";" || arg == "+" {
			break
		}
		if arg == "{}" {
			arg = find.sought()
		}
		argv = append(argv, arg)
	}
	return argv
}

// listed gives the names that a command prints, where its arguments show them.
func (c *Command) listed() []string {
	switch c.Name {
	case "find":
		return []string{c.sought()}
	case "echo":
		return c.Words
	}
	return nil
}

// sought gives a pattern for the files that a find command lists.
func (c *Command) sought() string {
	name, ok := c.Value("-name")
	if !ok || c.Has("-not") || slices.Contains(c.Words, "!") {
		name = "*"
	}
	if len(c.Words) == 0 {
		return name
	}
	return c.Words[0] + "/" + name
}
