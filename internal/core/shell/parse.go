// Package shell says what a command line would do. It runs nothing, and leaves out whatever it cannot know.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands for the part of a word that only running the shell would give.
const Unknown = "\x00"

const (
	maxScript = 128 << 10
	maxDepth  = 6
	// maxOpeners keeps the recursive parser's stack small.
	maxOpeners = 4000
)

// Command is one program that a command line runs.
type Command struct {
	// Name is the program without its folder; empty for a bare redirection.
	Name string
	// Words are the operands, subcommands included, and Flags the options, each
	// as "name" or "name=value".
	Words, Flags []string
	// Via names the wrappers that start it, such as sudo.
	Via []string
	// Branch is the git branch, where the same command line has switched to one.
	Branch string
	// Feeder names the program that is piped into it, and Input is its here-document.
	Feeder, Input string
	Files         []File
	// literal counts the words that follow "--".
	literal int
}

// place is what earlier commands have set for later ones.
type place struct {
	dir, branch string
	via         []string
	depth       int
	// feeder is the command on the left of a pipe.
	feeder *Command
}

func (p *place) resolve(name string) string {
	if p.dir == "" || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") || strings.HasPrefix(name, Unknown) {
		return path.Clean(name)
	}
	return path.Join(p.dir, name)
}

type walker struct {
	commands []Command
	vars     map[string]string
}

// Parse lists the commands in a Bash script, wrapped and nested ones included.
// It lists none if the script does not parse, or is over 128 KiB.
func Parse(script string) []Command {
	var w walker
	w.script(script, place{})
	return w.commands
}

func (w *walker) script(text string, at place) {
	if len(text) > maxScript || at.depth > maxDepth || strings.Count(text, "(")+strings.Count(text, "{") > maxOpeners {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return
	}
	at.depth++
	w.walk(file.Stmts, &at)
}

func (w *walker) walk(stmts []*syntax.Stmt, at *place) {
	visit := func(node syntax.Node) bool {
		var inner []*syntax.Stmt
		switch n := node.(type) {
		case *syntax.Stmt:
			w.statement(n, at)
			return true
		case *syntax.ForClause:
			if loop, ok := n.Loop.(*syntax.WordIter); ok && len(loop.Items) > 0 {
				w.set(loop.Name.Value, w.text(loop.Items[0]))
			}
			return true
		case *syntax.BinaryCmd:
			if n.Op != syntax.Pipe && n.Op != syntax.PipeAll {
				return true
			}
			own, before := *at, len(w.commands)
			w.walk([]*syntax.Stmt{n.X}, &own)
			if own = *at; len(w.commands) > before {
				own.feeder = new(w.commands[len(w.commands)-1])
			}
			w.walk([]*syntax.Stmt{n.Y}, &own)
			return false
		case *syntax.FuncDecl:
			return false
		case *syntax.Subshell:
			inner = n.Stmts
		case *syntax.CmdSubst:
			inner = n.Stmts
		default:
			return true
		}
		own := *at
		w.walk(inner, &own)
		return false
	}
	for _, stmt := range stmts {
		syntax.Walk(stmt, visit)
	}
}

func (w *walker) statement(stmt *syntax.Stmt, at *place) {
	var files []File
	var input string
	for _, r := range stmt.Redirs {
		var op Op
		switch r.Op {
		case syntax.RdrOut, syntax.RdrAll, syntax.RdrClob:
			op = Write
		case syntax.AppOut, syntax.AppAll:
			op = Change
		case syntax.RdrIn:
			op = Read
		case syntax.Hdoc, syntax.DashHdoc:
			input = w.text(r.Hdoc)
		case syntax.WordHdoc:
			input = w.text(r.Word)
		}
		if op != 0 {
			files = at.touch(files, op, w.text(r.Word))
		}
	}
	if len(files) > 0 {
		w.commands = append(w.commands, Command{Files: files})
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	if len(call.Args) == 0 {
		for _, a := range call.Assigns {
			if a.Name != nil {
				w.set(a.Name.Value, w.text(a.Value))
			}
		}
		return
	}
	argv := make([]string, len(call.Args))
	for i, word := range call.Args {
		argv[i] = w.text(word)
	}
	w.run(argv, input, at)
}

func (w *walker) set(name, value string) {
	if w.vars == nil {
		w.vars = map[string]string{}
	}
	if len(value) > 4096 {
		value = Unknown
	}
	w.vars[name] = value
}

func (w *walker) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return w.join(word.Parts, false)
}

func (w *walker) join(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		piece := Unknown
		switch p := part.(type) {
		case *syntax.Lit:
			if piece = p.Value; !quoted {
				piece = strings.ReplaceAll(piece, `\`, "")
			}
		case *syntax.SglQuoted:
			piece = p.Value
		case *syntax.DblQuoted:
			piece = w.join(p.Parts, true)
		case *syntax.ParamExp:
			if p.Param == nil || p.Exp != nil || p.Repl != nil || p.Slice != nil || p.Index != nil || p.Length || p.Excl {
				break
			}
			if value, ok := w.vars[p.Param.Value]; ok {
				piece = value
			} else if p.Param.Value == "HOME" {
				piece = "~"
			}
		}
		if len(parts) == 1 {
			return piece
		}
		text.WriteString(piece)
	}
	return text.String()
}

// run records argv, and then whatever it starts. Input is its here-document.
func (w *walker) run(argv []string, input string, at *place) {
	if len(argv) == 0 || len(at.via) > maxDepth {
		return
	}
	name := strings.TrimSuffix(path.Base(argv[0]), ".exe")
	if i := strings.IndexByte(name, '@'); i > 0 {
		name = name[:i]
	}
	own, inner := unwrap(name, argv[1:])
	cmd := Split(name, own)
	cmd.Via, cmd.Branch, cmd.Input = at.via, at.branch, input
	if at.feeder != nil {
		cmd.Feeder = at.feeder.Name
	}
	if !cmd.Rehearsal() {
		cmd.Files = cmd.files(at)
	}
	w.commands = append(w.commands, cmd)

	within := *at
	within.via = append(slices.Clip(at.via), name)
	switch name {
	case "cd", "pushd":
		if len(cmd.Words) == 1 && cmd.Words[0] != "-" {
			at.dir = at.resolve(cmd.Words[0])
		} else {
			at.dir = Unknown
		}
	case "popd":
		at.dir = Unknown
	case "git":
		at.branch = cmd.branchAfter()
	case "xargs":
		if len(inner) > 0 && at.feeder != nil {
			inner = append(slices.Clip(inner), at.feeder.listed()...)
		}
		within.feeder = nil
	case "eval":
		w.script(strings.Join(own, " "), within)
	case "bash", "sh", "zsh", "dash", "ksh":
		switch {
		case cmd.Has("-n"):
		case len(cmd.Words) == 0:
			w.script(input, within)
		case cmd.Has("-c"):
			w.script(cmd.Words[0], within)
		default:
			inner = own[slices.Index(own, cmd.Words[0]):]
		}
	}
	w.run(inner, input, &within)
}

func (c *Command) branchAfter() string {
	if len(c.Words) == 0 || c.Words[0] != "checkout" && c.Words[0] != "switch" {
		return c.Branch
	}
	if len(c.Words) == 2 && len(c.Flags) == 0 {
		return c.Words[1]
	}
	return ""
}
