package written

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const (
	banned = "forbidden prohibited banned disallowed off-limits"
	// Other languages, by word and then by part of a word.
	foreignNo     = "nie niemals nicht kein keine keinen verboten verbote nunca jamás prohibido evita evitar não proibido jamais pas interdit éviter mai vietato nooit niet nigdy никогда не нельзя запрещено ніколи không asla"
	foreignNoPart = "禁止 不要 不得 严禁 嚴禁 不能 不准 切勿 请勿 避免 ないで ないこと しない いけな ならない 厳禁 금지 마세요 마십시오 말것 않는다 ❌ 🚫 ⛔"
	foreignMust   = "immer muss müssen siempre debe debes sempre deve toujours doit altijd moet zawsze всегда обязательно должен"
	foreignPart   = "必须 必須 务必 始终 必ず 常に 반드시 항상"
)

// force is how firmly a sentence tells the agent what to do.
type force int

const (
	describes force = iota
	advises
	requires
	forbids
)

func forceOf(text string) force {
	said, f := words(maskCode(text)), describes
	if containsAny(text, foreignNoPart) {
		return forbids
	}
	if containsAny(text, foreignPart) {
		f = requires
	}
	for i := range said {
		f = max(f, forceAt(said, i))
	}
	return f
}

func forceAt(said []word, i int) force {
	w, before, next := said[i].text, wordAt(said, i-1), wordAt(said, i+1)
	// An order has no subject, or has the reader as its subject.
	opens := i == 0 || said[i-1].pause != noPause || prose.Among(before, "please and but so then") ||
		!strings.ContainsFunc(before, isLetter)
	addressed := opens || prose.Among(before, "you we agents") && !prose.Among(wordAt(said, i-2), "if when unless that")
	modal := prose.Among(before, "must should shall may")
	// "Never prints" and "always added" report what a program does.
	reports := strings.HasSuffix(next, "s") && !strings.HasSuffix(next, "ss") && !prose.Among(next, "focus alias") ||
		strings.HasSuffix(next, "ed") && !prose.Among(next, "embed proceed exceed allowed")
	switch {
	case w == "never" && (modal || !reports && (addressed || said[i].shouted)),
		w == "not" && (modal || prose.Among(next, "allowed permitted") || before == "do" && (i < 2 || forceAt(said, i-1) > describes)),
		prose.Among(w, "don't dont") && addressed,
		prose.Among(w, "mustn't shouldn't"), prose.Among(w, banned), prose.Among(w, foreignNo),
		w == "no" && (i == 0 || prose.Among(next, "circumstances")) && next != "need":
		return forbids
	case w == "must", w == "mandatory", prose.Among(w, foreignMust),
		prose.Among(w, "always only avoid") && addressed && !reports:
		return requires
	case w == "should", addressed && isOrder(w) && !prose.Among(w, "never always only don't"):
		return advises
	}
	return describes
}

func isLetter(r rune) bool { return r >= 'a' && r <= 'z' }

func isOrder(word string) bool {
	return prose.Among(word, "never always only avoid don't do add answer apply ask assume be call check choose cite commit confirm "+
		"consider create declare define delete describe edit ensure escape explain fix follow format get give handle "+
		"implement include keep leave let limit maintain make mark mention minimize obtain omit pass pin place prefer preserve "+
		"push put read rebuild refuse regenerate remember remove replace reply respect respond reuse run sanitize save "+
		"speak split stage stay stick stop take tell think treat try update use validate verify wait wrap write")
}

// forbidsWhatFollows reports whether a heading or lead turns the items under it
// into prohibitions. "Never commit secrets" is complete, and does not.
func forbidsWhatFollows(lead string) bool {
	said := words(lead)
	if hasAny(said, "instead do's dos if unless") || hasAny(said, "and &") && hasAny(said, "don'ts donts") {
		return false
	}
	if hasAny(said, banned+" don'ts donts anti-patterns antipatterns anti-pattern non-goals") ||
		len(said) <= 2 && prose.Among(wordAt(said, 0), "bad wrong incorrect") ||
		hasAny(said, foreignNo) || containsAny(lead, foreignNoPart) {
		return true
	}
	for i, w := range said {
		if prose.Among(w.text, "never not don't dont avoid mustn't shouldn't cannot") && !prose.Among(wordAt(said, i+1), "forget") {
			rest := said[i+1:]
			return len(rest) <= 1 || endsInColon(lead) || rest[0].text == "to" || hasAny(rest, "these this following below list without")
		}
	}
	return false
}

// speaksForItself reports whether text opens with its own "never" or "always".
func speaksForItself(text string) bool {
	said := words(text)
	for i := range min(len(said), 3) {
		if forceAt(said, i) >= requires {
			return true
		}
	}
	return false
}

// offersAlternative reports whether text, in a list of prohibitions, says what to do instead.
func offersAlternative(text string) bool {
	said := words(text)
	return prose.Among(wordAt(said, 0), "instead prefer ✅ ✔ ✓") ||
		prose.Among(wordAt(said, 0), "do good correct fix") && said[0].pause == colon ||
		wordAt(said, 0) == "use" && wordAt(said, len(said)-1) == "instead" && !slices.ContainsFunc(said[:len(said)-1], func(w word) bool { return w.pause > noPause })
}

// ban returns the lead or heading that forbids what text, a part of the passage,
// names. It returns "" if there is none.
func (p passage) ban(text string) string {
	// In lower case, "always mock" continues the sentence that "Don't:" began.
	continues := text != "" && isLetter(rune(text[0])) && forceOf(text) < forbids
	if p.kind == heading || speaksForItself(text) && !continues || offersAlternative(text) {
		return ""
	}
	for _, above := range [][]string{p.leads, p.headings} {
		for _, lead := range slices.Backward(above) {
			if forbidsWhatFollows(lead) {
				return lead
			}
			if hasAny(words(lead), "instead always allowed good correct") {
				return ""
			}
		}
	}
	return ""
}

// context returns what must come before text, a part of the passage, for it to
// mean alone what it means in the file.
func (p passage) context(text string) string {
	if ban := p.ban(text); ban != "" {
		return ban
	}
	if len(p.leads) == 0 {
		if last := len(p.headings) - 1; last >= 0 && p.kind == listItem && !speaksForItself(text) && qualifies(p.headings[last], text) {
			return p.headings[last]
		}
		return ""
	}
	if lead := p.leads[len(p.leads)-1]; !forbidsWhatFollows(lead) && (qualifies(lead, text) || forceOf(text) == describes) {
		return lead
	}
	return ""
}

// qualifies reports whether a lead sets a condition on text, or gives it its force.
func qualifies(lead, text string) bool {
	said := words(lead)
	return prose.Among(wordAt(said, 0), "if when whenever unless before after during while") ||
		!speaksForItself(text) && (hasAny(said, "ask approval permission confirmation") || len(said) <= 3 && hasAny(said, "always must only"))
}
