package typed

import (
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed/score"
)

// Decisions gives the sentences of a reply or a prompt that record a decision.
// A reason in the next sentence comes with it. It misses many, to be seldom wrong.
func Decisions(text string) []string {
	var found []string
	spans := new(prose.Splitter).Split(text, readAllowance)
	for i, sp := range spans {
		sentence := prose.WithoutBullet(text[sp.Start:sp.End])
		if prose.IsQuestion(sentence) || prose.Introduces(sentence) || !decides(phrase(sentence)) {
			continue
		}
		if i+1 < len(spans) {
			next := spans[i+1]
			if strings.TrimSpace(text[sp.End:next.Start]) == "" && isReason(phrase(text[next.Start:next.End])) {
				sentence = text[sp.End-len(sentence) : next.End]
			}
		}
		found = append(found, sentence)
	}
	return found
}

func decides(p string) bool {
	if strings.Count(p, " ") < 4 {
		return false
	}
	if prose.HasAnyPrefix(p, " we cap ", " we keep ", " we limit ", " we stay ", " we use ", " we drop ", " we skip ") && prose.ContainsAny(p, " because ", " since ") {
		return true
	}
	for rest := p; ; {
		if namesChoice(rest) && !isVague(rest) || mayNameChoice(rest, p) {
			return !prose.ContainsAny(p[:len(p)-len(rest)+1], " if ", " whether ", " unless ", " once ", " when ", " why ", " maybe ", " perhaps ", " or ", " should ", " could ", " can ", " since we ", " because we ") &&
				!prose.ContainsAny(p, " for a moment ", " to check ", " to see ", " to look ", " to inspect ", " to investigate ")
		}
		// The verb counts at the start, or where the speaker is its subject.
		next := 0
		for _, subject := range []string{" i ", " we ", " ive ", " weve ", " ill ", " well ", " im ", " were ", " lets "} {
			if at := strings.Index(rest, subject); at >= 0 && (next == 0 || at+len(subject)-1 < next) {
				next = at + len(subject) - 1
			}
		}
		if next == 0 {
			return false
		}
		rest = rest[next:]
	}
}

func namesChoice(p string) bool {
	for _, auxiliary := range []string{" have ", " will ", " are ", " am "} {
		if strings.HasPrefix(p, auxiliary) {
			p = p[len(auxiliary)-1:]
		}
	}
	return prose.HasAnyPrefix(p, " decision: ", " decided: ", " decided to ", " decided on ", " decided against ", " decided not ", " decided the ", " decided that ", " decided we ", " agreed that ", " went with ",
		" go with ", " going with ", " chose ", " chosen ", " opted ", " settled on ", " agreed on ", " agreed to ", " stick with ", " sticking with ", " ruled out ")
}

// isVague reports a choice such as "go with option B", which says nothing once the options are gone.
func isVague(p string) bool {
	_, object, found := strings.Cut(p, " with ")
	_, all := rolesOf(score.Words(nil, object))
	return found && all&vague != 0
}

// mayNameChoice covers verbs that as often narrate a step as record a choice. An
// agent gives reasons for every tool that it uses, so "use" needs an alternative.
func mayNameChoice(rest, whole string) bool {
	contrasts := prose.ContainsAny(whole, " instead of ", " rather than ")
	if prose.HasAnyPrefix(rest, " use ", " used ", " will use ") {
		return contrasts || prose.ContainsAny(whole, " lets use ", " well use ") && prose.ContainsAny(whole, " because ", " since ")
	}
	return prose.HasAnyPrefix(rest, " picked ", " switched to ", " switched from ", " switch to ", " switching to ", " kept ") &&
		(contrasts || prose.ContainsAny(whole, " because ", " since "))
}

func isReason(p string) bool {
	return prose.HasAnyPrefix(p, " because ", " reason: ", " why: ", " rationale: ", " the reason ", " that way ", " this way ", " this avoids ", " that avoids ", " it avoids ", " this keeps ", " that keeps ")
}
