package check

import (
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// Leave is how far a message sets a ban aside.
type Leave uint8

// The degrees of leave.
const (
	None    Leave = iota
	Once          // for this request
	ForGood       // the rule is withdrawn
)

// Message is what somebody said, ready to be compared with bans.
type Message struct {
	text, lower string
	// sentences is filled in when a ban first concerns the message.
	sentences []sentence
}

type sentence struct {
	text, lower string
	tokens      []token
}

// Said prepares text for [Message.Permits] and [Message.Proposes].
func Said(text string) *Message { return &Message{text: text, lower: strings.ToLower(text)} }

// Permits says whether the owner's message asks for, or allows, what ban forbids.
func (m *Message) Permits(r *Rule, ban Ban) Leave {
	leave := None
	m.each(ban, func(sentence string, tokens []token) {
		c := cursor{tokens: tokens}
		c.skip("so and but wait ,")
		if c.sees("why did what when who how have has was were does") {
			return
		}
		withdrawn := holds(tokens, "forget ignore scrap drop lift lifted nevermind disregard longer") && holds(tokens, "rule said ban restriction about limits applies")
		allowed := holds(tokens, "fine allowed game") || holds(tokens, "ok okay") && holds(tokens, "is its are") && !strings.HasSuffix(sentence, "?")
		if !wants(tokens, r, ban, withdrawn || allowed, withdrawn) {
			return
		}
		leave = max(leave, Once)
		if withdrawn || holds(tokens, "whenever freely anytime always") || prose.ContainsAny(sentence, "from now on", "going forward", "any time", "from here on") ||
			allowed && holds(tokens, "now again") && !holds(tokens, "once time") {
			leave = ForGood
		}
	})
	return leave
}

// Proposes reports whether the agent's message offers to do what ban forbids.
func (m *Message) Proposes(r *Rule, ban Ban) bool {
	found := false
	m.each(ban, func(_ string, tokens []token) { found = found || wants(tokens, r, ban, true, false) })
	return found
}

// each visits the sentences that might concern ban.
func (m *Message) each(ban Ban, visit func(string, []token)) {
	if !concerns(m.lower, ban) {
		return
	}
	if m.sentences == nil {
		for line := range proseLines(m.text) {
			for text := range sentences(line) {
				m.sentences = append(m.sentences, sentence{text: text, lower: strings.ToLower(text)})
			}
		}
	}
	for i := range m.sentences {
		if s := &m.sentences[i]; concerns(s.lower, ban) {
			if s.tokens == nil {
				s.tokens = tokenize(s.text)
			}
			visit(s.lower, s.tokens)
		}
	}
}

// concerns is the quick test of whether text, in lower case, could be about ban.
func concerns(text string, ban Ban) bool {
	switch ban.Target {
	case anywhere:
		return true
	case elsewhere:
		return prose.ContainsAny(text, " /", "`/", "~/", "../")
	case "git push", "git commit":
		return prose.ContainsAny(text, ban.Target[4:], "push", "ship", " pr ", " pr.", " pr,", " pr?", "pull request") || strings.HasSuffix(text, " pr")
	case "* --no-verify":
		return prose.ContainsAny(text, "verify", "hook")
	case paths("lockfile"):
		return prose.ContainsAny(text, "lock", "go.sum")
	}
	activity, _, _ := strings.Cut(ban.Target, " ")
	if name, ok := strings.CutPrefix(activity, "@"); ok {
		return strings.Contains(text, stem(strings.TrimPrefix(name, "un"))) || mentionsOne(text, patterns(activity))
	}
	return mentionsOne(text, ban.Target)
}

// mentionsOne reports whether text has the stem of some pattern's last word.
func mentionsOne(text, patterns string) bool {
	previous := ""
	for pattern := range strings.SplitSeq(patterns, "|") {
		pattern, _, _ = strings.Cut(pattern, " !")
		if word := stem(pattern); word != previous {
			if previous = word; strings.Contains(text, word) {
				return true
			}
		}
	}
	return false
}

// stem gives the start of the last word of three letters or more, or else of the first.
func stem(pattern string) string {
	last := ""
	for word := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if last == "" || len(word) > 2 {
			last = word
		}
	}
	if len(last) > 4 {
		return last[:min(len(last)-1, 6)]
	}
	return last
}

func holds(tokens []token, words string) bool {
	return slices.ContainsFunc(tokens, func(t token) bool { return prose.Among(t.word, words) })
}

// wants reports whether a sentence calls for what ban forbids. If loose, naming it
// is enough; if withdrawn, even after a negative ("forget that I said no pushing").
func wants(tokens []token, r *Rule, ban Ban, loose, withdrawn bool) bool {
	negated, acts := false, false
	for at, t := range tokens {
		switch {
		case t.word == "," || t.word == "but":
			negated = false
			continue
		case prose.Among(t.word, "never dont not no avoid stop without didnt shouldnt cant wont instead leave before") && (at > 0 || t.word != "no"):
			negated = !withdrawn
		}
		if negated {
			continue
		}
		if ban.Ops != 0 {
			ops := fileVerb(t.word)
			if prose.Among(t.word, "fix bump regenerate set implement replace apply") {
				ops = edits
			}
			acts = acts || ops&ban.Ops != 0 || ban.Ops&shell.Read != 0 && t.word == "check"
			if ban.Target == anywhere && len(r.Except) == 0 && acts {
				return true
			}
			if (acts || loose) && names(t, r, ban) {
				return true
			}
			continue
		}
		if english(t.word) && t.word != "use" || !loose && at > 0 && !prose.Among(tokens[at-1].word, openers+" , then may ahead yes yeah go with using") {
			continue
		}
		if next := (cursor{tokens, at + 1}); next.sees("message messages notifications notification hash history hook was failed fails") {
			continue
		}
		p := parser{cursor: cursor{tokens, at}}
		// Nothing is pushed without a commit, or proposed without a push.
		if (ban.Target == "git push" || ban.Target == "git commit") && (t.word == "ship" || t.word == "push" && !loose || p.activity() == "gh pr create") {
			return true
		}
		p.at = at
		for _, asked := range p.actions() {
			if (loose || !p.sees("is was are fails failed keeps doesnt")) && asked.Ops != shell.Stage && covers(asked.Target, ban.Target) {
				return true
			}
		}
		// "Commit the parser fix" asks for a commit, whatever its object.
		if verb := gitVerb(strings.TrimPrefix(t.word, "/")); verb != "" && covers(verb, ban.Target) && (loose || !strings.HasSuffix(t.word, "s")) {
			return true
		}
		if prose.Among(t.word, "install add") && prose.Among(ban.Target, "@add @install") && (t.word == "install" || holds(tokens, "package dependency library dep")) {
			return true
		}
	}
	return false
}

// covers reports whether doing the asked command would break the banned pattern.
func covers(asked, banned string) bool {
	if asked == banned || strings.HasPrefix(asked, banned+" ") {
		return true
	}
	name, _, _ := strings.Cut(asked, " ")
	if name != "" && name[0] == '@' {
		asked = patterns(name)
	}
	for one := range strings.SplitSeq(asked, "|") {
		if words := strings.Fields(one); len(words) > 0 {
			cmd := shell.Split(words[0], words[1:])
			for pattern := range strings.SplitSeq(patterns(banned), "|") {
				// "Run the tests" does not say which forbidden runner to use.
				if (name[0] != '@' || strings.Contains(pattern, " ")) && matchCommand(pattern, "", cmd) {
					return true
				}
			}
		}
	}
	return false
}

// names reports whether a word names a path that ban covers.
func names(t token, r *Rule, ban Ban) bool {
	name := strings.TrimPrefix(strings.ToLower(t.text), "@")
	if ban.Target == elsewhere {
		return absolute(name) || strings.HasPrefix(name, "../")
	}
	if ban.Target == anywhere {
		return strings.ContainsAny(name, "/.") && !slices.ContainsFunc(r.Except, func(allowed string) bool { return matchPath(allowed, name) })
	}
	if paths(name) == ban.Target {
		return true
	}
	for target := range strings.SplitSeq(ban.Target, "|") {
		if name != "" && (matchPath(target, name) || name+"s" == path.Base(target)) {
			return true
		}
	}
	return false
}

// Assents reports whether a message is a yes, or only tells the agent to carry on.
func Assents(text string) bool {
	c := cursor{tokens: tokenize(text[:min(len(text), 80)])}
	if holds(c.tokens, "no not dont never wait but") {
		return false
	}
	if c.sees("yes yeah yep yup y sure approved lgtm") {
		return true
	}
	c.skip("ok okay please pls go on ahead for do it that so continue proceed carry keep going try again retry sounds looks good fine , thanks")
	return len(c.tokens) > 0 && c.done()
}
