package policy

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// ForReaders rewords a notice if it goes to a group chat, whose members have no shell and own none of the rules.
func ForReaders(facts event.Facts, notice string) string {
	if !facts.Group {
		return notice
	}
	const afresh = "The owner can send /new, after which the topic and the rules come back."
	notice = strings.NewReplacer(
		"Run `ctxkeel rescue` to get it going again.", afresh,
		"Run `ctxkeel rescue`.", afresh,
		"run `ctxkeel checkpoint --save`", "the owner can send /ctxkeel checkpoint",
		"`ctxkeel handoff --save` and ", "",
		"; `ctxkeel doctor` says why", "",
		" of yours", " of the owner's",
		"your instructions", "the owner's instructions",
		"your task", "the topic",
		"Your task", "The topic",
	).Replace(notice)
	return strings.TrimSpace(shellAdvice().ReplaceAllString(notice, ""))
}

// shellAdvice matches a sentence that names one of our commands.
var shellAdvice = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[^.\n]*`ctxkeel [^`]*`[^.\n]*\\.?") })

// levelAdvice ends a level's notice.
func (d *decision) levelAdvice() string {
	h := &d.health
	watched := d.Signal.Moment == event.Polled && d.memo.Prompts == 0
	switch {
	case d.Traits.CompactsWhenAsked && !watched && h.firm && h.Level >= d.Settings.CompactFrom:
		return "Older messages are summarised after this turn, to make room."
	case d.State.Facts.Group && h.Level < Emergency:
		return "Nothing is needed."
	}
	return nextStep(h.Level, d.Traits)
}
