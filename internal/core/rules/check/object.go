package check

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

func (p *parser) fileAction() []Ban {
	_ = p.phrase("make making", "any") || p.take("make making")
	var ops shell.Op
	for {
		op := fileVerb(p.peek().word)
		if op == 0 {
			break
		}
		ops |= op
		p.at++
		next := p.cursor
		p.take(",")
		if p.take("or and"); p.at == next.at || fileVerb(p.peek().word) == 0 {
			p.cursor = next
			break
		}
	}
	if ops == 0 {
		return nil
	}
	p.skip("around with at into to ,")
	return p.files(ops)
}

// files reads the object of a verb, such as "anything under vendor/".
func (p *parser) files(ops shell.Op) []Ban {
	start := p.cursor
	p.skip(articles + " new of")
	if p.take("existing") {
		ops &^= shell.Write
	}
	generated := p.phrase("generated vendored", "files code")
	everything := generated || p.take("anything everything files file code stuff things contents nothing")
	if p.take("outside except besides") || p.phrase("other", "than") || everything && p.take("but") {
		p.skip("of for in under")
		if before := p.cursor; p.take("the this our my") {
			if p.take("current"); p.take("repo repository project workspace") || p.phrase("working", "directory dir") {
				p.take("root directory dir folder")
				return []Ban{{ops, elsewhere}}
			}
			p.cursor = before
		}
		if allowed := p.places(); allowed != nil && ops != shell.Stage {
			p.except = append(p.except, allowed...)
			return []Ban{{ops, anywhere}}
		}
		p.cursor = start
		return nil
	}
	if p.phrase("ending", "in with") || p.phrase("that", "end", "in with") {
		if suffix := strings.TrimPrefix(strings.ToLower(p.peek().text), "*"); len(suffix) > 1 && !strings.ContainsAny(suffix, " |/") {
			p.at++
			return []Ban{{ops, "*" + suffix}}
		}
	}
	if !everything {
		description(p)
	}
	after := p.cursor
	inside := p.take("in under inside within from of beneath below matching")
	if target := p.place(inside); target != "" && (inside || !everything) {
		return []Ban{{ops, target}}
	}
	if p.cursor = after; everything && !generated && ops&(shell.Read|shell.Stage) == 0 {
		if ops&shell.Change != 0 {
			p.term = ThisTurn
		}
		return []Ban{{ops, anywhere}}
	}
	p.cursor = start
	return nil
}

// description passes the words before a path that is the thing itself, as in "the
// auth module in src/auth", and not those of "the version in package.json".
func description(p *parser) {
	for n := 1; n <= 3 && p.at+n+1 < len(p.tokens); n++ {
		words, name := p.tokens[p.at:p.at+n], strings.ToLower(p.tokens[p.at+n+1].text)
		if last := words[n-1]; last.quoted || english(last.word) || strings.ContainsAny(last.word, "./*") {
			return
		}
		if !prose.Among(p.tokens[p.at+n].word, "in at under") || !strings.Contains(name, "/") {
			continue
		}
		named := slices.ContainsFunc(words, func(t token) bool { return len(t.word) > 2 && strings.Contains(name, t.word) })
		if named || n == 2 && prose.Among(words[0].word, "config source data") && words[1].word == "files" {
			p.at += n
		}
		return
	}
}

// places reads a list of paths.
func (p *parser) places() []string {
	var targets []string
	for before := p.cursor; ; {
		p.take("the")
		if p.take("anything everything files code stuff") || len(targets) == 0 {
			p.take("in under inside within to")
		}
		target := p.place(p.at > 0 && prose.Among(p.tokens[p.at-1].word, "in under inside within outside of"))
		if target == "" {
			p.cursor = before
			return targets
		}
		targets, before = append(targets, target), p.cursor
		if p.skip(", and or"); p.at == before.at {
			return targets
		}
	}
}

// place reads one path, glob or kind of file. After "in", a folder may go by its bare name.
func (p *parser) place(inside bool) string {
	p.skip(articles + " of")
	if next := (cursor{p.tokens, p.at + 1}); !next.sees("folder directory dir") {
		p.take("generated")
	}
	apposition(p)
	if p.phrase("terraform tf", "state") {
		p.take("file files")
		return paths("tfstate")
	}
	t := p.peek()
	name := strings.ToLower(strings.ReplaceAll(t.text, `\`, "/"))
	if name == "" || name == "." || strings.ContainsAny(name, " ()<>|=$@:") || !t.quoted && english(t.word) {
		return ""
	}
	p.at++
	folder := p.take("folder folders directory directories dir dirs tree")
	plural := !folder && p.take("files")
	if !folder && !plural {
		p.take("file")
	}
	switch {
	case plural && extension(name) != "":
		return below(p, extension(name))
	case strings.ContainsAny(name, "/.*"):
		if name[0] == '-' || strings.Trim(name, "0123456789./*") == "" || strings.Count(name, anywhere) > 2 {
			return ""
		}
		if name == ".md" || name == ".sql" || name == ".lock" || name == ".proto" {
			return "*" + name
		}
		if strings.HasPrefix(name, "*.") {
			return below(p, name)
		}
		return strings.TrimSuffix(name, "/")
	case folder, name == "third_party":
		return name
	case paths(name) != "":
		p.take("config configs configuration workflows pipeline")
		return paths(name)
	case inside && prose.Among(name, "src lib app build public legacy infra config scripts assets generated data backend frontend server client secrets"):
		return name
	}
	return ""
}

// below confines globs to the folder that follows them, if one does.
func below(p *parser, globs string) string {
	before := p.cursor
	if p.take("in under") {
		if parent := p.place(true); parent != "" && !strings.Contains(parent, "|") {
			return parent + "/**/" + strings.ReplaceAll(globs, "|", "|"+parent+"/**/")
		}
	}
	p.cursor = before
	return globs
}
