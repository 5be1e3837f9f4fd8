package check

import (
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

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
		if more == nil && (listed || p.peek().quoted || and && !comma && (gitVerb(p.peek().word) != "" || program(p.peek().word))) {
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
	p.skip("ever even manually manual directly direct automatically blindly any more you")
	_ = p.phrase("try attempt", "to") || p.phrase("go", "and") || p.at+1 < len(p.tokens) && strings.HasSuffix(p.tokens[p.at+1].word, "ing") && p.take("go")
	start := p.cursor
	if target := p.activity(); target != "" {
		target += p.flags(target)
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
		p.take("command commands script")
		p.take(",")
		apposition(p)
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
	if p.at--; pipesToShell(p) {
		return "@pipe"
	}
	p.at++
	if prose.Among(verb, "run running do use") && p.phrase("anything commands things", "with as using") {
		if p.take("sudo root") {
			return "sudo"
		}
		return ""
	}
	if p.take("the my"); fileVerb(verb) == edits && p.phrase("git", "config") {
		return "git config"
	}
	p.skip(articles + " new extra more additional git npm python third-party external local remote unit pre-commit commit dev")
	_ = p.ahead("migrations") && p.take("db database")
	if object := p.peek().word; prose.Among(verb, "restart restarting") && object != "" && !english(object) {
		p.at++
		p.take("service container")
		if prose.Among(object, "services containers") {
			return "@restart"
		}
		return "@restart ~" + object
	} else if prose.Among(verb, "run running") && p.phrase("e2e integration smoke slow", "tests suite") {
		return "@suite ~" + object
	}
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
		{"tag tagging", "release releases version versions", "git tag"},
		{"hard", "reset resets", "git reset --hard"},
		{"reset", "--hard", "git reset --hard"},
		{"run running", "tests", "@test"},
		{"run running", "build builds", "@build"},
		{"run running apply", "migrations", "@migrate"},
		{"run running start starting", "server", "@serve"},
		{"kill killing", "processes process", "@kill"},
		{"drop dropping", "table tables", "@drop-table"},
		{"drop dropping", "database databases db", "@drop-database"},
		{"search searching", "web internet online", "@search"},
		{"web", "search searches", "@search"},
		{"use access", "internet network web", "@network"},
		{"internet network", "access calls requests", "@network"},
	} {
		if prose.Among(verb, a.verbs) && p.take(a.nouns) {
			return a.target
		}
	}
	switch {
	case prose.Among(verb, "open opening create creating") && p.phrase("pull", "request requests"):
		return "gh pr create"
	case prose.Among(verb, "run running") && p.phrase("test", "suite"):
		return "@test"
	case prose.Among(verb, "run running") && p.phrase("drop", "table"):
		return "@drop-table"
	case prose.Among(verb, "use using") && p.phrase("web", "search"):
		return "@search"
	case prose.Among(verb, "run running") && p.phrase("anything commands", "on against in", "prod production"):
		return "@prod ~prod"
	}
	return ""
}

// pipesToShell reads "pipe curl into bash" and "run curl | sh".
func pipesToShell(p *parser) bool {
	start := p.cursor
	p.take("pipe piping run running use using")
	if words := strings.Fields(p.peek().text); len(words) > 2 && prose.Among(words[0], "curl wget") && prose.Among(words[len(words)-1], "sh bash") {
		p.at++
		return true
	}
	if p.phrase("curl wget", "| to into") {
		if p.take("a"); p.take("sh bash shell") {
			return true
		}
	}
	p.cursor = start
	return false
}

// apposition passes the description in "the seed script (scripts/seed.sh)".
func apposition(p *parser) {
	for n := 1; n <= 3 && p.at+n+1 < len(p.tokens); n++ {
		if t := p.tokens[p.at+n-1]; t.quoted || english(t.word) || strings.ContainsAny(t.word, "./") || program(t.word) {
			return
		}
		if p.tokens[p.at+n].aside && strings.ContainsAny(p.tokens[p.at+n+1].text, "./") && !prose.Among(p.tokens[p.at+n+1].word, "e.g i.e") {
			p.at += n + 1
			return
		}
	}
}

func (p *parser) gitAction() string {
	target := gitVerb(p.peek().word)
	if p.phrase("force", "push pushing pushes") {
		target = "@force-push"
	} else if p.at++; target == "" {
		return ""
	}
	if p.sees("it this that these them") {
		p.term = ThisTurn // it is about the matter in hand
	}
	p.skip("anything it this that these them any the my your our a changes code work stuff things")
	if target != "git commit" {
		p.take("commits commit branches package")
	}
	return target + p.flags(target)
}

// flags reads "with --force", as more of a command pattern.
func (p *parser) flags(target string) string {
	before, more := p.cursor, ""
	p.take("with using")
	p.take("the")
	for flag := p.peek().text; len(flag) > 1 && flag[0] == '-'; flag = p.peek().text {
		before.at, p.at = p.at+1, p.at+1
		if !strings.HasSuffix(target, flag) {
			more += " " + flag
		}
	}
	p.cursor = before
	return more
}

// destination reads "to main" or "on prod", as part of a command pattern.
func (p *parser) destination(target string) string {
	before := p.cursor
	p.skip("directly straight anything up")
	git := strings.HasPrefix(target, "git ") || prose.Among(target, "@force-push @merge")
	if p.take("to on into onto against in") || git {
		p.take("the")
		var branches []string
		for git {
			name := strings.TrimPrefix(strings.ToLower(p.peek().text), "origin/")
			if !prose.Among(name, "main master develop dev trunk production prod staging release") {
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
			p.take("server servers cluster database db box environment namespace context")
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
		if word := p.peek().word; english(word) && (word != "all" || words[0] != "make") || len(words) > 5 {
			break
		}
		words = append(words, p.peek().text)
	}
	if !first.quoted && len(words) > 1 && prose.Among(words[0], "make go find just kill") && !runs && !prose.Among(words[1], "get install mod generate clean deploy release test build -9 -delete") {
		return ""
	}
	words = append(words, strings.Fields(p.flags(""))...)
	if before := p.cursor; words[0] == "*" {
		if p.take("flag"); p.take("with on to") && program(p.peek().word) {
			words = append(strings.Fields(p.command(false)), words[1:]...)
		} else {
			p.cursor = before
		}
	}
	if n := len(words) - 1; n < 1 || first.quoted {
		p.take("script")
	} else if words[n] == "installs" {
		words[n] = "install"
	} else if words[n] == "script" {
		if words = words[:n]; n == 1 && !strings.Contains(words[0], ".") {
			words[0] += ".*"
		}
	}
	words = slices.DeleteFunc(words, func(w string) bool { return w[0] == '<' || w[0] == '[' || w == "..." })
	text := strings.Join(words, " ")
	if text == "" || strings.ContainsAny(text, "|&;(){}=@") && !strings.Contains(text, " -") || strings.ContainsAny(text, "|&;") {
		return ""
	}
	if len(words) == 2 && words[0] == "git" && gitVerb(words[1]) != "" && gitVerb(words[1])[0] != '@' {
		return gitVerb(words[1]) // "no git commits"
	}
	return text
}
