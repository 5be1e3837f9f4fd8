package rule

import (
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/drift/shell"
)

const (
	articles = "the a an any my our your this that these those all"
	// fillers can end a rule without narrowing it.
	fillers = "ever again please pls plz thanks thx ok okay here anymore anywhere directly manually yourself automatically " +
		"at all in on for from by of under to this the my our your any repo repository project codebase session machine box laptop computer task work " +
		"own hand me us now yet today tonight moment time being going forward no matter what whatsoever circumstances reason either too though tho lol " +
		"period always only just instead anything stuff command commands flag option cli tool entirely completely altogether rest future right around"
	// reasons start an explanation or a new clause.
	reasons    = "because cause cuz bc since as so it its they theyre thats i ill im ive we well were and but then just even use"
	conditions = "if when whenever while unless until till before after during once except without where"
	functional = articles + " " + conditions + " or nor not never dont is are was be has with against into inside outside via over rather you can will should must"
)

// fileVerb gives what a verb does to files.
func fileVerb(word string) shell.Op {
	switch word {
	case "touch", "touching", "touched", "edit", "editing", "edits", "edited", "modify", "modifying", "modified", "modifications", "change", "changing", "changes", "changed",
		"alter", "altering", "update", "updating", "updated", "write", "writing", "writes", "rewrite", "overwrite", "overwriting", "overwritten", "mess", "messing",
		"hand-edit", "hand-editing", "patch", "tweak", "fiddle", "tamper", "work", "refactor":
		return edits
	case "delete", "deleting", "deleted", "deletions", "deletes", "remove", "removing", "removed", "erase", "wipe", "nuke":
		return shell.Delete
	case "move", "moving", "rename", "renaming":
		return shell.Move
	case "create", "creating", "add", "adding", "put", "generate", "new":
		return shell.Write
	case "read", "reading", "open", "opening", "opened", "look", "looking", "view", "viewing", "peek", "peeking", "print", "access", "accessing", "inspect", "cat", "show", "dump":
		return shell.Read
	case "commit", "committing", "committed", "stage", "staging":
		return shell.Stage
	}
	return 0
}

// gitVerb gives the command that a verb or its noun means on its own.
func gitVerb(word string) string {
	switch word {
	case "push", "pushing", "pushes":
		return "git push"
	case "commit", "committing", "commiting", "commits", "auto-commit", "auto-committing":
		return "git commit"
	case "force-push", "force-pushing", "force-pushes", "forcepush":
		return "@force-push"
	case "amend", "amending", "amends":
		return "git commit --amend"
	case "rebase", "rebasing", "rebases":
		return "git rebase"
	case "stash", "stashing":
		return "git stash"
	case "cherry-pick", "cherry-picking":
		return "git cherry-pick"
	case "tag", "tagging":
		return "git tag"
	case "pull", "pulling":
		return "git pull"
	case "stage", "staging":
		return "git add"
	case "merge", "merging", "merges":
		return "@merge"
	case "publish", "publishing":
		return "@publish"
	case "deploy", "deploying", "deploys", "deployments":
		return "@deploy"
	}
	return ""
}

// parser reads what a sentence forbids.
type parser struct {
	cursor
	except []string
	term   Term
}

// actions reads a list of things to do, such as "commit or push" or "edit a, b or c".
func (p *parser) actions() []Ban {
	bans := p.action()
	for len(bans) > 0 {
		before := p.cursor
		comma, and := p.take(","), p.sees("and")
		if !p.take("or nor and") && !comma {
			break
		}
		// After "and" or a comma, a verb may as well start what to do instead.
		var more []Ban
		if ops := bans[len(bans)-1].Ops; ops != 0 {
			more = p.files(ops)
		}
		listed := p.tokens[p.at-1].word == "or" || p.tokens[p.at-1].word == "nor" || p.ahead("or nor") || p.listGoesOn()
		if more == nil && (listed || p.peek().quoted || and && !comma && gitVerb(p.peek().word) != "") {
			more = p.action()
		}
		if more == nil || comma && p.sees("is are instead only") {
			p.cursor = before
			break
		}
		bans = append(bans, more...)
	}
	return bans
}

// listGoesOn reports whether short items follow, up to an "or".
func (p *parser) listGoesOn() bool {
	length := 0
	for _, t := range p.tokens[p.at:] {
		switch length++; {
		case t.word == "or":
			return true
		case t.word == ",":
			length = 0
		case length > 3:
			return false
		}
	}
	return false
}

// action reads one thing to do, or leaves the cursor where it was.
func (p *parser) action() []Ban {
	p.skip("ever even just manually directly automatically blindly any more you")
	_ = p.phrase("try attempt", "to") || p.phrase("go", "and")
	start := p.cursor
	if target := p.activity(); target != "" {
		return []Ban{{Target: target + p.destination(target)}}
	}
	p.cursor = start
	if bans := p.fileAction(); bans != nil {
		return bans
	}
	p.cursor = start
	runs := p.take("run running execute executing invoke call calling")
	if runs || p.take("use using do doing pass passing add type make") {
		p.skip(", a an any the")
	}
	for range 2 {
		verb := p.cursor
		if target := p.command(runs); target != "" {
			return []Ban{{Target: target + p.destination(target)}}
		}
		p.cursor = verb
		if target := p.gitAction(); target != "" {
			return []Ban{{Target: target + p.destination(target)}}
		}
		p.cursor = start // the verb may be the program: "make deploy"
	}
	return nil
}

// activity reads a phrase that stands for several commands.
func (p *parser) activity() string {
	const packages = "dependencies dependency deps dep packages package libraries library libs"
	verb := p.peek().word
	p.at++
	if verb == "install" || verb == "installing" || verb == "installs" {
		p.skip(articles + " anything stuff things")
		fresh := p.take("new extra additional more other")
		p.skip("npm python pip")
		p.take(packages)
		switch {
		case p.take("globally"):
			return "@global"
		case p.take("new") || fresh:
			return "@add"
		case p.phrase("with using via"):
			if name := p.peek().word; program(name) {
				p.at++
				return name + " install"
			}
			return ""
		}
		return "@install"
	}
	p.skip(articles + " new extra more additional git npm third-party external local remote unit pre-commit commit db database dev")
	for _, a := range [...]struct{ verbs, nouns, target string }{
		{"add adding introduce new extra additional", packages, "@add"},
		{"upgrade upgrading update updating bump bumping", packages, "@upgrade"},
		{"global", "installs install packages", "@global"},
		{"package", "installs", "@install"},
		{"rewrite rewriting", "history", "@rewrite"},
		{"skip skipping bypass bypassing", "hooks hook", "* --no-verify"},
		{"create creating make making new", "branch branches", "@branch"},
		{"create creating make making new", "commit commits", "git commit"},
		{"create creating make", "tag tags", "git tag"},
		{"delete deleting remove", "branch branches", "@unbranch"},
		{"switch switching change changing", "branch branches", "@switch"},
		{"open opening create creating raise", "pr prs", "gh pr create"},
		{"merge merging", "pr prs", "gh pr merge"},
		{"hard", "reset resets", "git reset --hard"},
		{"reset", "--hard", "git reset --hard"},
		{"run running", "tests", "@test"},
		{"run running", "build builds", "@build"},
		{"run running apply", "migrations", "@migrate"},
		{"run running start starting", "server", "@serve"},
		{"kill killing", "processes process", "@kill"},
		{"use access", "internet network web", "@network"},
		{"internet network", "access calls requests", "@network"},
	} {
		if among(verb, a.verbs) && p.take(a.nouns) {
			return a.target
		}
	}
	switch {
	case among(verb, "open opening create creating") && p.phrase("pull", "request requests"):
		return "gh pr create"
	case among(verb, "run running") && p.phrase("test", "suite"):
		return "@test"
	}
	return ""
}

func (p *parser) gitAction() string {
	target := gitVerb(p.peek().word)
	if p.phrase("force", "push pushing pushes") {
		target = "@force-push"
	} else if p.at++; target == "" {
		return ""
	}
	p.skip("anything it this that these them any the my your our a changes code work stuff things")
	if target != "git commit" {
		p.take("commits commit branches package")
	}
	if before := p.cursor; p.take("with using") {
		p.take("the")
		if flag := p.peek().text; len(flag) > 1 && flag[0] == '-' {
			p.at++
			return target + " " + flag
		}
		p.cursor = before
	}
	for flag := p.peek().text; len(flag) > 1 && flag[0] == '-'; flag = p.peek().text {
		target += " " + flag
		p.at++
	}
	return target
}

// destination reads "to main" or "on prod", as part of a command pattern.
func (p *parser) destination(target string) string {
	before := p.cursor
	p.skip("directly straight anything up")
	git := strings.HasPrefix(target, "git ") || among(target, "@force-push @merge")
	if p.take("to on into onto against in") || git {
		p.take("the")
		var branches []string
		for git {
			name := strings.TrimPrefix(strings.ToLower(p.peek().text), "origin/")
			if !among(name, "main master develop dev trunk production prod staging release") {
				break
			}
			branches = append(branches, name)
			p.at++
			if next := p.cursor; p.take("or") && !p.sees("main master develop dev trunk production staging") {
				p.cursor = next
				break
			}
		}
		switch {
		case git && p.take("main/master master/main"):
			return " >main,master"
		case len(branches) > 0:
			p.take("branch branches")
			return " >" + strings.Join(branches, ",")
		case git && p.take("remote origin github"), target == "@publish" && p.take("npm pypi"):
			return ""
		case p.take("prod production"):
			p.take("server servers cluster database db box environment")
			return " ~prod"
		}
	}
	p.cursor = before
	return ""
}

// command reads a command as it would be typed. After "run" it may be any program.
func (p *parser) command(runs bool) string {
	first := p.peek()
	words := strings.Fields(first.text)
	if len(words) == 0 {
		return ""
	}
	name := words[0]
	switch {
	case len(name) > 2 && name[0] == '-':
		words = append([]string{"*"}, words...)
	case program(strings.ToLower(name)):
		words[0] = strings.ToLower(name)
	case strings.HasSuffix(name, ".sh") || strings.HasPrefix(name, "./") && runs:
		words[0] = path.Base(name)
	case runs && (first.quoted || strings.Contains(name, ".") || !english(first.word) && !strings.HasSuffix(name, "s")):
		words[0] = path.Base(name)
	default:
		return ""
	}
	for p.at++; !first.quoted && !p.done() && !p.peek().quoted; p.at++ {
		if word := p.peek().word; english(word) && !(word == "all" && words[0] == "make") || len(words) > 5 {
			break
		}
		words = append(words, p.peek().text)
	}
	if !first.quoted && len(words) > 1 && among(words[0], "make go find just kill") && !runs && !among(words[1], "get install mod generate clean deploy release test build -9 -delete") {
		return ""
	}
	if before := p.cursor; p.take("with") {
		p.take("the")
		if flag := p.peek().text; len(flag) > 1 && flag[0] == '-' {
			words = append(words, flag)
			p.at++
		} else {
			p.cursor = before
		}
	}
	if words[0] == "*" && p.phrase("with on", "git") {
		words[0] = "git"
	}
	p.take("script")
	words = slices.DeleteFunc(words, func(w string) bool { return w[0] == '<' || w[0] == '[' || w == "..." })
	text := strings.Join(words, " ")
	if text == "" || strings.ContainsAny(text, "|&;(){}=@") && !strings.Contains(text, " -") || strings.ContainsAny(text, "|&;") {
		return ""
	}
	if words[0] == "git" && len(words) == 2 && gitVerb(words[1]) != "" && gitVerb(words[1])[0] != '@' {
		return gitVerb(words[1]) // "no git commits"
	}
	return text
}

// english reports the words that end a command that has no quotes round it.
func english(word string) bool {
	return word == "," || among(word, functional) || among(word, fillers) || among(word, reasons)
}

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
	p.skip("generated")
	everything := p.take("anything everything files file code stuff things contents nothing")
	if p.take("outside except besides") || p.phrase("other", "than") || everything && p.take("but") {
		p.skip("of for in under")
		if allowed := p.places(); allowed != nil && ops != shell.Stage {
			p.except = append(p.except, allowed...)
			return []Ban{{ops, anywhere}}
		}
		p.cursor = start
		return nil
	}
	after := p.cursor
	inside := p.take("in under inside within from of beneath below matching")
	if target := p.place(inside); target != "" && (inside || !everything) {
		return []Ban{{ops, target}}
	}
	if p.cursor = after; everything && ops&(shell.Read|shell.Stage) == 0 {
		if ops&shell.Change != 0 {
			p.term = ThisTurn
		}
		return []Ban{{ops, anywhere}}
	}
	p.cursor = start
	return nil
}

// places reads a list of paths.
func (p *parser) places() []string {
	var targets []string
	for before := p.cursor; ; {
		p.take("the")
		if p.take("anything everything files code stuff") || len(targets) == 0 {
			p.take("in under inside within to")
		}
		target := p.place(p.at > 0 && among(p.tokens[p.at-1].word, "in under inside within outside of"))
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
	p.skip(articles + " of generated")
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
		return extension(name)
	case strings.ContainsAny(name, "/.*"):
		if name[0] == '-' || strings.Trim(name, "0123456789./*") == "" || strings.Count(name, anywhere) > 2 {
			return ""
		}
		if name == ".md" || name == ".sql" || name == ".lock" || name == ".proto" {
			return "*" + name
		}
		name = strings.TrimSuffix(name, "/")
		if within := p.cursor; strings.HasPrefix(name, "*.") && p.take("in under") {
			if parent := p.place(true); parent != "" && !strings.Contains(parent, "|") {
				return parent + "/**/" + name
			}
			p.cursor = within
		}
		return name
	case folder:
		return name
	case paths(name) != "":
		p.take("config configs configuration workflows pipeline")
		return paths(name)
	case inside && among(name, "src lib app build public legacy infra config scripts assets generated data backend frontend server client third_party"):
		return name
	}
	return ""
}
