package check

import (
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// clause reads an instruction from its first word.
func (p *parser) clause() []Ban {
	start := *p
	for _, form := range [...]func(*parser) []Ban{(*parser).prohibition, (*parser).keepAway, (*parser).confinement, (*parser).preference, (*parser).verdict} {
		*p = start
		p.skip(openers)
		if bans := form(p); len(bans) > 0 {
			if end := *p; end.ending() {
				return bans
			}
		}
	}
	return nil
}

// prohibition reads "never push" and "ask before pushing".
func (p *parser) prohibition() []Ban {
	switch {
	case p.phrase("i", "dont never", "want"):
		p.skip("you to")
	case p.phrase("i ive", "told asked", "you", "not never", "to"):
	case p.phrase("i", "said"):
		p.skip(", to")
		return p.prohibition()
	case p.phrase("id", "rather prefer", "you"):
		if !p.take("didnt not dont never") {
			return nil
		}
	case p.phrase("under", "no", "circumstances"):
		p.skip("should may are you to ,")
	case p.phrase("hold", "off"), p.phrase("refrain", "from"):
		p.take("on")
	case p.take("ask"), p.phrase("check confirm", "with", "me us"):
		p.skip("me us first for permission")
		if !p.take("before") {
			return nil
		}
		p.term = AskFirst
	case p.phrase("get need", "my"), p.phrase("wait", "for", "my"):
		if !p.take("ok okay approval permission go-ahead confirmation sign-off") || !p.take("before") {
			return nil
		}
		p.term = AskFirst
	case p.take("leave"):
		p.skip("the all")
		if bans := p.actions(); p.phrase("to", "me us") {
			return bans
		}
		return nil
	case p.phrase("no", "need"):
		return nil
	case p.phrase("youre", "not never"), p.take("never nevr dont not no avoid stop quit cannot cant mustnt shouldnt"):
		if p.tokens[p.at-1].word == "not" && !p.ordered() || p.sees("problem worries") || p.unable() {
			return nil
		}
		if p.tokens[p.at-1].word == "no" && !p.noun() {
			return nil
		}
		// "Stop docker" is an order to act.
		if prose.Among(p.tokens[p.at-1].word, "stop quit") && !strings.HasSuffix(p.peek().word, "ing") && !p.sees("force manually") {
			return nil
		}
		_ = p.phrase(",", "ever") || p.phrase(",", "under", "any", "circumstances") || p.phrase("under", "any", "circumstances")
		if prose.Among(p.tokens[p.at-1].word, "ever circumstances") {
			p.take(",")
		}
		p.phrase("even", "think", "about of")
		p.skip("allowed permitted you to dare")
	default:
		return nil
	}
	return p.actions()
}

// ordered reports whether the "not" just passed belongs to "do not" or its kin.
func (p *parser) ordered() bool {
	return p.at > 1 && prose.Among(p.tokens[p.at-2].word, "do must may should shall to you youre are please lets")
}

// unable reports "can't push", which without "you" is a complaint.
func (p *parser) unable() bool {
	return prose.Among(p.tokens[p.at-1].word, "cant cannot") && (p.at < 2 || p.tokens[p.at-2].word != "you")
}

// noun reports whether what follows "no" is a thing, and not the order in "no push it".
func (p *parser) noun() bool {
	word := p.peek().word
	if prose.Among(word, "use run do make add just") || fileVerb(word) != 0 && !strings.HasSuffix(word, "ing") && !strings.HasSuffix(word, "s") && !prose.Among(word, "new commit rm cat grep") {
		return false
	}
	next := cursor{p.tokens, p.at + 1}
	return strings.HasSuffix(word, "ing") || !next.sees("it them this that the")
}

// keepAway reads "hands off X" and "leave X alone".
func (p *parser) keepAway() []Ban {
	switch {
	case p.phrase("hands", "off"), p.phrase("keep", "your", "hands", "off"):
		p.skip("of ,")
		return banAll(p.places(), edits)
	case p.phrase("stay keep", "out away", "of from"):
		return offLimits(p.places())
	case p.take("leave keep treat consider"):
		targets := p.places()
		if p.take("alone untouched unchanged be as-is") || p.phrase("as", "is read-only readonly") || p.phrase("as", "it they", "is are") || p.phrase("as", "read", "only") {
			return banAll(targets, edits)
		}
	}
	return nil
}

func banAll(targets []string, ops shell.Op) []Ban {
	var bans []Ban
	for _, target := range targets {
		bans = append(bans, Ban{ops, target})
	}
	return bans
}

// offLimits bans edits, and reading too where the name suggests secrets.
func offLimits(targets []string) []Ban {
	bans := banAll(targets, edits)
	for i := range bans {
		if private(bans[i].Target) {
			bans[i].Ops |= shell.Read
		}
	}
	return bans
}

// confinement reads "only edit files under X" and "only push when I ask".
func (p *parser) confinement() []Ban {
	const keep = "keep restrict limit confine"
	start := p.cursor
	only := p.take("only")
	if p.take("all your"); p.take("changes edits") {
		p.skip("must should")
		only = p.take("stay go belong be")
	} else if p.phrase("stay", "in inside within") || p.phrase(keep, "changes edits") || p.phrase(keep, "your all", "changes edits work") || p.phrase(keep, "yourself") {
		only = true
	} else {
		p.take("make")
		if fileVerb(p.peek().word) != edits {
			p.cursor = start
			return p.onRequest()
		}
		p.at++
		only = p.take("only") || p.phrase("nothing", "outside but except") || only
		p.take("of")
	}
	allowed := p.places()
	if allowed == nil || !p.take("only") && !only {
		return nil
	}
	// Being held to one file is about the task in hand.
	if len(allowed) == 1 && path.Ext(allowed[0][1:]) != "" && !strings.Contains(allowed[0], "*") {
		p.term = ThisTurn
	}
	p.except = append(p.except, allowed...)
	return []Ban{{edits, anywhere}}
}

func (p *parser) onRequest() []Ban {
	if !p.ahead("only") {
		return nil
	}
	p.take("only")
	bans := p.actions()
	if p.take("only"); !p.take("when if after once") || !p.consent() {
		return nil
	}
	return bans
}

// preference reads "use X, not Y" and "only use pnpm".
func (p *parser) preference() []Ban {
	if p.phrase("instead", "of") {
		bans := p.actions()
		if p.take(","); !p.sees("use run") {
			return nil
		}
		return bans
	}
	always := p.at > 0 && p.tokens[p.at-1].word == "always"
	_ = p.phrase("this the our", "repo project codebase") || p.take("i were")
	only := p.take("only") || p.phrase("stick", "to with")
	prefers := p.sees("prefer")
	verb := p.take("use uses using prefer run") || p.phrase("switch switched", "to") || p.phrase("install run", "packages deps dependencies tests things", "with")
	only = p.take("only") || only
	if verb && p.take("packages deps dependencies tests things") && !p.take("with using via") {
		return nil
	}
	liked := p.command(false)
	known := liked != ""
	if liked == "" {
		if p.take("the"); !verb || p.done() || english(p.peek().word) {
			return nil
		}
		p.at++
		known = p.take("tool tools script") || strings.ContainsAny(p.tokens[p.at-1].text, " /")
	} else {
		p.except = append(p.except, liked)
	}
	only = p.take("only exclusively") || only
	before := p.cursor
	for p.sees(fillers+" everything packages installs dependencies deps tests searching search package management") && !p.sees("instead no") && !p.inPlace() {
		p.at++
	}
	p.skip(", and")
	if p.take("not never no") || p.phrase("instead", "of") || p.phrase("rather", "than") || p.phrase("in", "place", "of") || prefers && p.take("over to") || verb && !p.ahead("ssh") && p.take("over") {
		p.skip("plain bare raw")
		bans := p.actions()
		// "Use filter instead of find" is about code.
		if len(bans) > 0 && bans[0].Ops == 0 && (known || !prose.Among(bans[0].Target, "find head tail sleep eval make go just kill node")) {
			return bans
		}
		return nil
	}
	if p.cursor = before; !only && !always {
		return nil
	}
	var bans []Ban
	for _, family := range [...]string{"npm pnpm yarn bun", "pip uv poetry pipenv"} {
		for rival := range strings.SplitSeq(family, " ") {
			if prose.Among(liked, family) && rival != liked {
				bans = append(bans, Ban{Target: rival + " install"})
			}
		}
	}
	return bans
}

func (c cursor) inPlace() bool { return c.phrase("in", "place") }

// verdict reads "X is off limits", and "X must not be edited".
func (p *parser) verdict() []Ban {
	start := p.cursor
	nothing := p.take("nothing")
	if targets := p.places(); targets != nil {
		if bans := p.fileVerdict(targets, nothing); bans != nil {
			return bans
		}
	}
	if p.cursor = start; !p.ahead("forbidden banned prohibited disallowed off-limits limits allowed permitted") {
		return nil
	}
	bans := p.actions()
	if !linked(p) {
		return nil
	}
	if p.take("forbidden banned prohibited disallowed off-limits") || p.phrase("off", "limits") || p.phrase("not never", "allowed permitted") {
		return bans
	}
	return nil
}

func linked(p *parser) bool {
	ok := p.take("is are stays remains")
	p.skip("strictly completely totally now also")
	return ok
}

func (p *parser) fileVerdict(targets []string, nothing bool) []Ban {
	if p.take("must should may") && (nothing || p.take("not never")) || p.take("mustnt shouldnt") || p.phrase("is are", "not never", "to") {
		p.take("be")
		ops := passive(p.peek().word)
		if p.at++; ops == 0 {
			return nil
		}
		return banAll(targets, ops)
	}
	linked := linked(p)
	switch {
	case p.take("off-limits forbidden"), p.phrase("off", "limits"), p.phrase("out", "of", "bounds"):
		return offLimits(targets)
	case linked && (p.take("read-only readonly frozen untouched hands-off") || p.phrase("read", "only")):
		p.phrase("for to", "you")
		return banAll(targets, edits)
	}
	// "X is generated, so don't edit it."
	for !p.done() && !p.sees(conditions) && !p.sees("never dont leave hands") && (!p.sees("not") || !prose.Among(p.tokens[p.at-1].word, "do")) {
		p.at++
	}
	if p.phrase("leave", "it them", "alone") || p.phrase("hands", "off") {
		return banAll(targets, edits)
	}
	if p.take("never dont") || p.take("not") && p.ordered() {
		if ops := fileVerb(p.peek().word); ops != 0 {
			p.at++
			p.take("it them")
			return banAll(targets, ops)
		}
	}
	return nil
}

// consent reads the rest of "unless I ask" or "without permission".
func (p *parser) consent() bool {
	const words = "ask asks asked asking say says tell tells told permission approval approve approves ok okay go-ahead go confirm confirmation confirming " +
		"checking requested requests instructed consent sign-off review reviewed"
	if !p.ahead(words) {
		return false
	}
	for !p.done() && !p.sees(",") {
		p.at++
	}
	p.term = max(p.term, AskFirst)
	return true
}

// ending reports whether the rest of the clause leaves the rule unconditional.
func (p *parser) ending() bool {
	for p.phrase("in", "this", "folder directory") || p.phrase("for to", "you") || p.sees(fillers) {
		if p.sees("yet today tonight moment") || p.sees("now") && p.tokens[p.at-1].word != "from" {
			p.term = max(p.term, UntilTold)
		}
		p.take(fillers)
	}
	// After these, "I wrote" or "but x" goes on describing the object.
	open := p.at > 0 && p.at <= len(p.tokens) && prose.Among(p.tokens[p.at-1].word,
		"anything everything files file code changes stuff things work tests migrations commits branches packages dependencies processes")
	end := p.cursor
	comma := p.take(",")
	switch {
	case p.take("until till"):
		p.term = max(p.term, UntilTold)
		return p.phrase("further", "notice") || p.consent()
	case p.take("unless without before"), p.phrase("except", "when if"):
		return p.consent()
	case p.take("except besides"), p.phrase("other apart", "than from"), open && p.take("but"):
		p.take("for")
		allowed := p.places()
		if allowed == nil {
			if command := p.command(false); command != "" {
				allowed = []string{command}
			}
		}
		p.except = append(p.except, allowed...)
		return allowed != nil
	case p.phrase("while", "youre", "at", "it"):
		return true
	case comma:
		narrowed := p.sees("if when whenever while") && !p.ahead("ask tell need needs want") || p.phrase("but", "only") || p.phrase("at", "least")
		p.cursor = end
		return !narrowed
	case p.take("as so"): // but not "as root" or "so often"
		p.cursor = end
		next := cursor{p.tokens, p.at + 1}
		return next.sees("i ill it its they theyre we well that this use please just dont never")
	case open && p.sees("i ive we it its they thats"):
		return false
	}
	return p.done() || p.sees(reasons+" or") || p.sees("never dont")
}

// alternatives gives the commands that a sentence offers in place of those it bans.
func alternatives(tokens []token, bans []Ban) []string {
	var allowed []string
	for at := 1; at < len(tokens); at++ {
		p := parser{cursor: cursor{tokens, at}}
		if !prose.Among(tokens[at-1].word, ", use but") {
			continue
		}
		offered := tokens[at-1].word == "use" && (at < 2 || !prose.Among(tokens[at-2].word, "never dont not ever"))
		command := p.command(false)
		if command != "" && !slices.Contains(bans, Ban{Target: command}) && (offered || p.sees("is are") && p.ahead("fine ok okay allowed")) {
			allowed = append(allowed, command)
		}
	}
	return allowed
}
