package check

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

const (
	maxQuote = 160
	maxBans  = 12
	// openers come before an instruction without changing it.
	openers = "please pls plz and but also just so oh ok okay hey btw fyi now again remember note important seriously actually really absolutely " +
		"you u we lets may must should shall will can could would are to do make sure be careful try from on going forward always simply"
)

// Compile gives the rules in text that can be checked.
func Compile(text, origin string) []Rule {
	var rules []Rule
	var lead, heading string // what introduces the current list
	for line, item := range proseLines(text) {
		if !item {
			lead = ""
			if bare := strings.TrimRight(line, "*_ "); strings.HasSuffix(bare, ":") || line[0] == '#' {
				lead = strings.Trim(bare, "#*_: ")
			}
			// A sentence between a heading and its list seldom changes what the heading says.
			if line[0] != '#' && leadVerb(heading) != "" && lead != "" && leadVerb(lead) == "" && strings.HasPrefix(lead, "These ") {
				lead = heading
			}
			if heading = ""; line[0] == '#' {
				heading = lead
			}
		}
		first := item
		for sentence := range sentences(line) {
			rule, ok := Rule{}, false
			if item && conditional(lead) {
				break
			}
			if first {
				rule, ok = compileItem(lead, sentence)
			}
			if own, rest, found := strings.Cut(sentence, ": "); found && !ok {
				rule, ok = compileItem(own, rest)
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

// compileItem reads an item that takes its meaning from words such as "Never run".
func compileItem(lead, item string) (Rule, bool) {
	verb := leadVerb(lead)
	if verb == "" {
		return Rule{}, false
	}
	rule, ok := compile(verb+" "+item, true)
	if ok {
		rule.Quote = Quote(lead+": "+item, maxQuote)
	}
	return rule, ok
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
	return prose.Among(strings.ToLower(first), "if when while during before after unless example examples")
}

// leadVerb gives the words that a list's introduction puts before each item.
func leadVerb(lead string) string {
	if len(lead) > 80 || !mayForbid(lead) {
		return ""
	}
	c := cursor{tokens: tokenize(lead)}
	switch {
	case c.sees("off-limits protected read-only forbidden") && c.ahead("files paths folders directories"):
		return "never edit"
	case c.sees("forbidden banned prohibited disallowed"):
		return "never"
	}
	c.skip(openers)
	if !c.take("never dont not avoid donts") {
		return ""
	}
	verb := "never"
	if word := c.peek().word; fileVerb(word) != 0 || prose.Among(word, "run use do") {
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
			"check", "confirm", "cant", "cannot", "mustnt", "shouldnt", "forbidden", "banned", "prohibited", "frozen", "stay", "keep", "stick", "always", "refrain", "leave", "nothing", "over",
			"place", "before", "must", "should", "restrict", "limit", "confine", "protected", "disallowed", "donts", "bounds", "hold", "exclusively":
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
	polite := len(tokens) > 2 && prose.Among(tokens[0].word, "can could would") && prose.Among(tokens[1].word, "you u we")
	if strings.HasSuffix(sentence, "?") && !polite && !prose.Among(tokens[len(tokens)-1].word, "ok okay yeah alright understood") {
		return Rule{}, false
	}
	var rule Rule
	describes := false // whether the clause so far has a subject of its own
	for at := 0; at < len(tokens); at++ {
		opens := at == 0 || tokens[at-1].word == ","
		if !opens && !prose.Among(tokens[at].word, "but please pls just btw also so") && (describes || tokens[at].word != "and") {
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
	if rule.Term == ThisTurn && holds(tokens, "never ever always") {
		rule.Term = Standing
	}
	for _, command := range alternatives(tokens, rule.Bans) {
		if !slices.Contains(rule.Except, command) {
			rule.Except = append(rule.Except, command)
		}
	}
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
