package opencode

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// The host stores a slash command's expansion as though the person had typed it.
// Its template tells which part they did type.

type command struct {
	name string
	// fixed is the template's text around its holes, and typed says which holes take arguments.
	fixed []string
	typed []bool
	// open says that only the start of the template is known.
	open bool
}

type commands []command

// commandsIn gives the host's own commands, and the user's in dir.
func (a *Adapter) commandsIn(dir string) commands {
	list := commands{
		{"init", []string{"Create or update `AGENTS.md` for this repository.", "(honor these):\n", "\n\n## How to investigate"}, []bool{false, true}, true},
		{"review", []string{"You are a code reviewer. Your job is", "\nInput: ", "\n\n---"}, []bool{false, true}, true},
	}
	templates := map[string]string{}
	for _, layer := range a.layers(dir) {
		for _, set := range []map[string]struct{ Template string }{layer.Command, layer.Commands} {
			for name, each := range set {
				templates[name] = each.Template
			}
		}
	}
	for _, folder := range append([]string{a.configDir()}, a.projectFolders(dir)...) {
		if folder == a.configDir() || filepath.Base(folder) == ".opencode" || folder == a.env.Getenv("OPENCODE_CONFIG_DIR") {
			readTemplates(filepath.Join(folder, "command"), templates)
			readTemplates(filepath.Join(folder, "commands"), templates)
		}
	}
	if len(templates) == 0 {
		return list
	}
	holes := regexp.MustCompile("\\$ARGUMENTS|\\$[1-9][0-9]*|!`[^`]+`")
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		template := strings.TrimSpace(templates[name])
		c := command{name: name, fixed: holes.Split(template, -1)}
		for _, hole := range holes.FindAllString(template, -1) {
			c.typed = append(c.typed, hole[0] == '$')
		}
		if !slices.Contains(c.typed, true) { // the host puts the arguments at the end
			c.fixed, c.typed = append(c.fixed, ""), append(c.typed, true)
		}
		// A person may well type a short template's words themselves.
		const shortest = 24
		if len(strings.Join(c.fixed, "")) >= shortest {
			list = append(list, c)
		}
	}
	return list
}

func readTemplates(folder string, templates map[string]string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, _ error) error {
		if name, ok := strings.CutSuffix(path, ".md"); ok {
			text := strings.ReplaceAll(string(prose.Decode(readFile(filepath.Join(folder, path)))), "\r\n", "\n")
			if rest, ok := strings.CutPrefix(text, "---"); ok {
				_, text, _ = strings.Cut(rest, "\n---")
			}
			templates[name] = text
		}
		return nil
	})
}

// typed gives the command line that text is the expansion of.
func (list commands) typed(text string) (line string, ok bool) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for _, c := range list {
		if arguments, ok := c.arguments(text); ok {
			return strings.Join(append([]string{"/" + c.name}, arguments...), " "), true
		}
	}
	return "", false
}

func (c command) arguments(text string) (arguments []string, ok bool) {
	// The host trims an expansion, and so the space beside an empty hole at either end.
	if text, ok = strings.CutPrefix(text, strings.TrimSpace(c.fixed[0])); !ok {
		return nil, false
	}
	for i, fixed := range c.fixed[1:] {
		var filled string
		switch {
		case i == len(c.typed)-1 && !c.open:
			filled, ok = strings.CutSuffix(text, strings.TrimSpace(fixed))
		case strings.Contains(text, fixed):
			filled, text, ok = strings.Cut(text, fixed)
		default:
			filled, text, ok = strings.Cut(text, strings.TrimSpace(fixed))
		}
		if !ok {
			return nil, false
		}
		if filled = strings.TrimSpace(filled); c.typed[i] && filled != "" && !slices.Contains(arguments, filled) {
			arguments = append(arguments, filled)
		}
	}
	return arguments, true
}
