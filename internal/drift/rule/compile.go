package rule

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/drift/shell"
	"github.com/ctxkeel/ctxkeel/internal/redact"
)

const (
	maxQuote = 160
	maxBans  = 12
	// openers come before an instruction without changing it.
	openers = "please pls plz and but also just so oh ok okay hey btw fyi now again remember note important seriously actually really absolutely " +
		"you u we lets must should shall will can could would are to do make sure be careful try from on going forward always simply"
)

// Compile gives the rules in text that can be checked.
func Compile(text, origin string) []Rule {
	var rules []Rule
	var lead string // what introduces the current list
	for line, item := range prose(text) {
		if !item {
			lead = ""
			if bare := strings.TrimRight(line, "*_ "); strings.HasSuffix(bare, ":") || line[0] == '#' {
				lead = strings.Trim(bare, "#*_: ")
			}
		}
		first := item
		for sentence := range sentences(line) {
			rule, ok := Rule{}, false
			if item && conditional(lead) {
				break
			}
			if verb := leadVerb(lead); first && verb != "" {
				if rule, ok = compile(verb+" "+sentence, true); ok {
					rule.Quote = Quote(lead+": "+sentence, maxQuote)
				}
			}
			if first = false; !ok {
				rule, ok = compile(sentence, true)
			}
			if ok {
				rule.Origin = origin
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// Quote redacts text, puts it on one line and cuts it to about limit bytes.
func Quote(text string, limit int) string {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(redact.Text(text), "?")), " ")
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

func conditional(lead string) bool {
	first, _, _ := strings.Cut(lead, " ")
	return among(strings.ToLower(first), "if when while during before after unless example examples")
}

// leadVerb gives the words that a list's introduction puts before each item.
func leadVerb(lead string) string {
	if lead == "" || len(lead) > 80 {
		return ""
	}
	c := cursor{tokens: tokenize(lead)}
	switch {
	case c.ahead("forbidden banned prohibited disallowed"):
		return "never"
	case c.ahead("off-limits protected read-only") && c.ahead("files paths folders directories"):
		return "never edit"
	}
	c.skip(openers)
	if !c.take("never dont not avoid donts") {
		return ""
	}
	verb := "never"
	if word := c.peek().word; fileVerb(word) != 0 || among(word, "run use do") {
		verb += " " + word
		c.at++
	}
	if c.skip(fillers + " these following files things"); !c.done() {
		return ""
	}
	return verb
}

// mayForbid is the quick test before a sentence is taken apart.
func mayForbid(sentence string) bool {
	var buffer [12]byte
	word := buffer[:0]
	for i := 0; i <= len(sentence); i++ {
		if i < len(sentence) {
			c := sentence[i] | 0x20
			if 'a' <= c && c <= 'z' && len(word) < len(buffer) {
				word = append(word, c)
				continue
			}
			if sentence[i] == '\'' || sentence[i] >= utf8.RuneSelf {
				continue
			}
		}
		switch string(word) {
		case "never", "nevr", "dont", "not", "no", "avoid", "stop", "quit", "off", "alone", "untouched", "unchanged", "only", "readonly", "instead", "rather", "prefer", "ask",
			"check", "confirm", "cant", "cannot", "mustnt", "shouldnt", "forbidden", "banned", "prohibited", "frozen", "stay", "keep", "stick", "always", "refrain", "leave", "nothing", "over":
			return true
		}
		word = buffer[:0]
	}
	return false
}

// compile reads one sentence. If raw, it may still hold a secret.
func compile(sentence string, raw bool) (Rule, bool) {
	if !mayForbid(sentence) {
		return Rule{}, false
	}
	tokens := tokenize(sentence)
	if len(tokens) == 0 {
		return Rule{}, false
	}
	polite := len(tokens) > 2 && among(tokens[0].word, "can could would") && among(tokens[1].word, "you u we")
	if strings.HasSuffix(sentence, "?") && !polite && !among(tokens[len(tokens)-1].word, "ok okay yeah alright understood") {
		return Rule{}, false
	}
	var rule Rule
	describes := false // whether the clause so far has a subject of its own
	for at := 0; at < len(tokens); at++ {
		opens := at == 0 || tokens[at-1].word == ","
		if !opens && !among(tokens[at].word, "but please pls just btw also so") && (describes || tokens[at].word != "and") {
			continue
		}
		p := parser{cursor: cursor{tokens, at}}
		if bans := p.clause(); len(bans) > 0 && p.ending() {
			rule.Bans, rule.Except = append(rule.Bans, bans...), append(rule.Except, p.except...)
			rule.Term = max(rule.Term, p.term)
			at = max(at, p.at-1)
			continue
		}
		if c := (cursor{tokens, at}); opens {
			if len(rule.Bans) == 0 && narrows(c) {
				return Rule{}, false
			}
			describes = c.sees("the it they this that these he she i which") || c.peek().quoted
		}
	}
	if len(rule.Bans) == 0 {
		return Rule{}, false
	}
	if raw {
		if clean := redact.Text(sentence); clean != sentence {
			return compile(clean, false)
		}
	}
	rule.Except = append(rule.Except, alternatives(tokens, rule.Bans)...)
	rule.Bans = slices.Compact(rule.Bans[:min(len(rule.Bans), maxBans)])
	rule.Quote = Quote(sentence, maxQuote)
	return rule, true
}

// narrows reports whether a leading clause makes what follows conditional, or somebody else's words.
func narrows(c cursor) bool {
	if c.ahead("said says say saying told wrote translate example error warning hint") && !c.ahead("i im ive") {
		return true
	}
	c.skip("and but so also")
	if !c.take(conditions + " in on for inside") {
		return false
	}
	c.skip(fillers + " general record last love god youre you it i say")
	return !c.done() && !c.sees(", never dont")
}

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
	case p.phrase("id", "rather prefer", "you"):
		if !p.take("didnt not dont never") {
			return nil
		}
	case p.phrase("under", "no", "circumstances"):
		p.skip("should may are you to ,")
	case p.phrase("hold", "off"), p.phrase("refrain", "from"):
		p.take("on")
	case p.take("ask check confirm"):
		p.skip("with me first for permission")
		if !p.take("before") {
			return nil
		}
		p.term = AskFirst
	case p.phrase("no", "need"):
		return nil
	case p.phrase("youre", "not never"), p.take("never nevr dont not no avoid stop quit cannot cant mustnt shouldnt"):
		if p.tokens[p.at-1].word == "not" && !p.ordered() || p.sees("problem worries") || p.unable() {
			return nil
		}
		if p.tokens[p.at-1].word == "no" && !p.noun() {
			return nil
		}
		p.phrase(",", "ever", ",")
		p.phrase("under", "any", "circumstances")
		p.skip("allowed permitted to dare")
	default:
		return nil
	}
	return p.actions()
}

// ordered reports whether the "not" just passed belongs to "do not" or its kin.
func (p *parser) ordered() bool {
	return p.at > 1 && among(p.tokens[p.at-2].word, "do must should shall to you youre are please lets")
}

// unable reports "can't push", which without "you" is a complaint.
func (p *parser) unable() bool {
	return among(p.tokens[p.at-1].word, "cant cannot") && (p.at < 2 || p.tokens[p.at-2].word != "you")
}

// noun reports whether what follows "no" is a thing, and not the order in "no push it".
func (p *parser) noun() bool {
	word := p.peek().word
	if among(word, "use run do make add just") || fileVerb(word) != 0 && !strings.HasSuffix(word, "ing") && !strings.HasSuffix(word, "s") && !among(word, "new commit") {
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
	start := p.cursor
	only := p.take("only")
	if p.phrase("stay", "in inside within") || p.phrase("keep", "changes edits") || p.phrase("keep", "your all", "changes edits") {
		only = true
	} else {
		p.take("make")
		if fileVerb(p.peek().word) != edits {
			p.cursor = start
			return p.onRequest()
		}
		p.at++
		only = p.take("only") || only
	}
	allowed := p.places()
	if allowed == nil || !p.take("only") && !only {
		return nil
	}
	p.except = append(p.except, allowed...)
	return []Ban{{edits, anywhere}}
}

func (p *parser) onRequest() []Ban {
	only := p.take("only")
	bans := p.actions()
	if !p.take("only") && !only || !p.take("when if after once") || !p.consent() {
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
	if liked == "" {
		if !verb || p.done() || english(p.peek().word) {
			return nil
		}
		p.at++
	} else {
		p.except = append(p.except, liked)
	}
	only = p.take("only exclusively") || only
	before := p.cursor
	for p.sees(fillers+" everything packages installs dependencies deps tests searching search package management") && !p.sees("instead no") {
		p.at++
	}
	p.skip(", and")
	if p.take("not never no") || p.phrase("instead", "of") || p.phrase("rather", "than") || (prefers || verb) && p.take("over to") {
		p.skip("plain bare raw")
		bans := p.actions()
		if len(bans) > 0 && bans[0].Ops == 0 {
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
			if among(liked, family) && rival != liked {
				bans = append(bans, Ban{Target: rival + " install"})
			}
		}
	}
	return bans
}

// verdict reads "X is off limits", and "X must not be edited".
func (p *parser) verdict() []Ban {
	start := p.cursor
	nothing := p.take("nothing")
	if targets := p.places(); targets != nil {
		if bans := p.fileVerdict(targets, nothing); bans != nil {
			return bans
		}
	}
	p.cursor = start
	bans := p.actions()
	if p.take(",") && !p.ahead("allowed") || !p.linked() {
		return nil
	}
	if p.take("forbidden banned prohibited disallowed off-limits") || p.phrase("off", "limits") || p.phrase("not never", "allowed permitted") {
		return bans
	}
	return nil
}

func (p *parser) linked() bool {
	ok := p.take("is are stays remains")
	p.skip("strictly completely totally now also")
	return ok
}

func (p *parser) fileVerdict(targets []string, nothing bool) []Ban {
	if p.take("must should may") && (nothing || p.take("not never")) || p.take("mustnt shouldnt") || p.phrase("is are", "not never", "to") {
		p.take("be")
		ops := fileVerb(p.peek().word)
		if p.at++; ops == 0 {
			return nil
		}
		return banAll(targets, ops)
	}
	linked := p.linked()
	switch {
	case p.take("off-limits forbidden"), p.phrase("off", "limits"), p.phrase("out", "of", "bounds"):
		return offLimits(targets)
	case linked && (p.take("read-only readonly frozen untouched hands-off") || p.phrase("read", "only")):
		p.phrase("for to", "you")
		return banAll(targets, edits)
	}
	// "X is generated, so don't edit it."
	for !p.done() && !p.sees("never dont not leave hands") && !p.sees(conditions) {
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
	for p.sees(fillers) || p.phrase("for to", "you") {
		if p.sees("yet today tonight moment") || p.sees("now") && p.tokens[p.at-1].word != "from" {
			p.term = max(p.term, UntilTold)
		}
		p.take(fillers)
	}
	end := p.cursor
	comma := p.take(",")
	switch {
	case p.take("until till"):
		p.term = max(p.term, UntilTold)
		return p.phrase("further", "notice") || p.consent()
	case p.take("unless without before"), p.phrase("except", "when if"):
		return p.consent()
	case p.take("except besides"), p.phrase("other apart", "than from"):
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
	}
	return p.done() || p.sees(reasons+" or") || p.sees("never dont")
}

// alternatives gives the commands that a sentence offers in place of those it bans.
func alternatives(tokens []token, bans []Ban) []string {
	var allowed []string
	for at := 1; at < len(tokens); at++ {
		p := parser{cursor: cursor{tokens, at}}
		if !among(tokens[at-1].word, ", use but") {
			continue
		}
		offered := tokens[at-1].word == "use"
		command := p.command(false)
		if command != "" && !slices.Contains(bans, Ban{Target: command}) && (offered || p.sees("is are") && p.ahead("fine ok okay allowed")) {
			allowed = append(allowed, command)
		}
	}
	return allowed
}
