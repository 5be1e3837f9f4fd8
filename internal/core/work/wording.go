package work

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

// The English that gives cues. A phrase has at most three words, written without apostrophes and joined by "_".
// In other languages an item has only the cues that come from where it was said.
const (
	// openers come before a sentence's first real word.
	openers = `ok okay alright so well hmm hm mmm now then also and but though please pls just great good perfect excellent btw oh ah hey maybe
		first next q question i_think i_guess go_ahead_and to quickly finally dude`
	// emptyWords say nothing of the work.
	emptyWords = `done perfect great excellent good summary summarize heres here changes change made fixed updated complete completed everything tests test pass
		passes passing passed clean lint green checks youre right got see let ive ill did works working issue problem question point catch idea
		agree read absolutely exactly yes yeah sure thanks look looking take full picture understand understanding clear following key been some these those thats sense makes
		details result results files modified implemented implementation successfully status current lol haha lmao bot`
)

// atStart holds the phrases that count as a sentence's first words. After those that are passed over, more may follow.
var atStart = [...]struct {
	cue     cue
	passed  bool
	phrases string
}{
	{assents, true, `yes yeah yep yup y sure agreed lgtm approved do_it go_ahead go_for_it sounds_good looks_good sí si ja oui sim да 好`},
	{objects, true, `no nope nah non nein actually wait no_wait hang_on hold_on`},
	{requests, true, `can_you could_you would_you will_you can_we could_we i_want_you id_like_you i_need_you how_about_you`},
	{proposes, true, `lets let_us`},
	{concedes, true, `youre_right youre_absolutely_right you_are_right got_it understood noted agreed i_agree good_catch good_point good_points good_call good_idea fair
		makes_sense that_makes_sense exactly right will_do thats_right thats_the_right`},
	{objects, false, `revert undo thats_wrong thats_not not_quite scratch_that`},
	{errand, false, `commit push merge rebase pull open create give show tell explain read look check review run rerun write draft save reply respond post close
		switch checkout resume continue try verify investigate debug search find list summarize summarise have_a take_a see compare research think say print
		describe help mark send deploy pop discuss double analyze analyse walk get confirm remind sleep`},
	{alters, false, `fix add update change rename make implement remove delete move refactor rewrite apply build set replace extract split convert port hide
		clean bump install put do start kill copy spawn wire plan`},
	{constrains, false, `use keep dont do_not never always avoid prefer leave stick stay ensure make_sure only stop remember follow go_with skip ignore treat
		assume not defer drop match from_now when whenever if_you before_you`},
	{asks, false, `what whats why where wheres when_did when_does which who how hows is_there is_it is_this is_that are_we are_there are_you can does do_we do_you did_you
		did_we should_we should_i shouldnt isnt have_we has_that any_idea would_it want_me`},
	{finds, false, `when_i`},
	{intends, false, `let_me ill i_will i_need im_going im_checking checking looking running reading starting`},
	{reports, false, `added created fixed removed updated changed committed pushed merged rebased opened implemented rewrote renamed moved replaced converted wrote
		built deleted reverted saved shipped extracted switched replied posted closed spawned eliminated dropped restored booked sent scheduled ive i_have i_added
		i_created i_fixed i_removed i_updated i_changed i_sent`},
	{refuses, false, `i_cant i_cannot i_wont sorry im_not_able im_not_allowed only_the_owner`},
	{presents, false, `heres here_is here_are this_is_what`},
	{follows, false, `next_up next_step next_steps next_in`},
}

// anywhere holds the phrases that count at any place in a sentence.
var anywhere = [...]struct {
	cue     cue
	phrases string
}{
	{forbids, `dont not never none nobody no_more no_need without no_reason shouldnt wont cant didnt doesnt isnt no_longer avoid nothing`},
	{wishes, `should must need needs prefer id_like i_want i_would_only we_want id_go rather ideally supposed has_to have_to always only instead i_like`},
	{defers, `later for_now follow-up followup separate afterwards eventually future defer soon next_week tomorrow`},
	{finds, `root_cause because the_issue the_problem the_bug the_fix found confirmed turns_out caused cause the_reason means`},
	{reports, `done finished now is_gone are_gone shipped committed pushed created fixed removed added implemented complete in_place opened rebased updated`},
	{leaves, `remains remain remaining not_yet yet still_needs still_need still_fails still_failing still_open still_missing still_to still_the pending left_to todo outstanding blocked blocker follow-up waiting havent hasnt next_step next_steps next_up`},
	{supposes, `could would might id option options maybe perhaps if recommend suggest alternative alternatively approach probably pros cons example`},
	{promises, `ill_remind ill_ping ill_post ill_send ill_check ill_let ill_follow ill_have ill_get ill_look ill_update i_will`},
	{stumbles, `error errors failed fails failing failure invalid issues hit broke broken timed_out tried_to mismatches expired couldnt unable too_many erreur fehler fallo`},
	{jests, `lol haha hahaha lmao rofl jaja xd joke brb gg`},
	{revises, `actually instead move moved change changed make_it reschedule rescheduled is_now push_it drop raise lower bump`},
	{cancels, `cancel cancelled canceled call_off called_off`},
	{recants, `was_wrong my_mistake misdiagnosis misread i_misunderstood`},
	{undoes, `revert undo undid scratch nvm nevermind never_mind absolutely_not forget_it forget_that`},
	{qualifies, `always never whenever every unless until as_you only_once only_when only_if only_stop make_sure going_forward in_future by_default where_you approach workflow`},
}

type phrase [3]string

type lexicon struct {
	start, inside map[phrase]cues
	passed        map[phrase]bool
	// begins holds the first words of the phrases inside, which most words are not.
	begins map[string]bool
	empty  map[uint32]bool
}

var vocabulary = sync.OnceValue(func() *lexicon {
	l := &lexicon{start: map[phrase]cues{}, inside: map[phrase]cues{}, passed: map[phrase]bool{}, begins: map[string]bool{}, empty: map[uint32]bool{}}
	each := func(phrases string, visit func(phrase)) {
		for joined := range strings.FieldsSeq(phrases) {
			var p phrase
			copy(p[:], strings.Split(joined, "_"))
			visit(p)
		}
	}
	each(openers, func(p phrase) { l.passed[p] = true })
	for _, class := range atStart {
		each(class.phrases, func(p phrase) { l.start[p], l.passed[p] = l.start[p].with(class.cue), l.passed[p] || class.passed })
	}
	for _, class := range anywhere {
		each(class.phrases, func(p phrase) { l.inside[p], l.begins[p[0]] = l.inside[p].with(class.cue), true })
	}
	for _, topic := range typed.Topics(emptyWords) {
		l.empty[topic] = true
	}
	return l
})

// scan gives the cues in a sentence's wording.
func scan(sentence string) (c cues) {
	l := vocabulary()
	var room [48]string
	words, afterPause := room[:0], uint64(0)
	for word := range strings.FieldsSeq(strings.ToLower(sentence)) {
		if word == "-" {
			afterPause |= 1 << len(words)
		} else if strings.ContainsAny(word[len(word)-1:], ",;") {
			afterPause |= 2 << len(words)
		}
		c = c.withIf(identifies, isName(word))
		if word = strings.TrimFunc(withoutApostrophes(word), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }); word != "" {
			words = append(words, word)
		}
	}
	at := func(i, length int) (p phrase) {
		copy(p[:length], words[i:])
		return p
	}
	opening := func(i int) (c cues) {
		for length := len(phrase{}); i < len(words) && length > 0; {
			p := at(i, length)
			found, passed := l.start[p], l.passed[p]
			if c |= found; passed {
				i, length = i+length, len(phrase{})
			} else if length--; found != 0 {
				return c
			}
		}
		return c.withIf(alters, i+1 < len(words) && isOrder(words[i], words[i+1]))
	}
	c |= opening(0)
	for i, word := range words {
		if l.begins[word] {
			c |= l.inside[at(i, 1)] | l.inside[at(i, 2)]
		}
		if i > 0 && (afterPause&(1<<i) != 0 || word == "and" || word == "but") {
			clause := opening(i)
			c |= clause.only(requests).withIf(qualifies, clause.has(constrains)).withIf(errand, clause.any(proposes, requests) && clause.has(errand))
		}
	}
	return c.withIf(asks, prose.IsQuestion(sentence)).withIf(jests, strings.ContainsAny(sentence, "😂🤣"))
}

// isName reports whether a word is an address, a number such as #12 or ENT-7, a hash, a date or an amount.
func isName(word string) bool {
	digits := 0
	for i := range len(word) {
		if '0' <= word[i] && word[i] <= '9' {
			digits++
		}
	}
	return strings.Contains(word, "://") || digits >= 2 && !strings.Contains(word, ".go:")
}

// substance gives the topics of a sentence, without those that every report has.
func substance(sentence string) []uint32 {
	empty := vocabulary().empty
	return slices.DeleteFunc(typed.Topics(sentence), func(topic uint32) bool { return empty[topic] })
}

var choiceLeads = []string{
	"yes", "yeah", "yep", "ok", "okay", "lets", "go", "with", "do", "option", "i", "id",
	"think", "like", "it", "to", "prefer", "please", "and", "the", "use", "pick", "just",
}

// leadsToChoice reports whether a word may come before the mark of an option, as in "yes, let's go with B".
func leadsToChoice(word string) bool {
	word = strings.ToLower(strings.Trim(withoutApostrophes(word), ".,!"))
	return slices.Contains(choiceLeads, word)
}

// turnsMeaning reports whether a list's lead-in says that its items no longer hold.
func turnsMeaning(lead string) bool {
	return prose.HasAnyPrefix(strings.ToLower(lead), "before", "old", "was", "problem", "issue")
}

// isOrder tells an order with a verb that is on no list, such as "book the hall", by its shape.
func isOrder(verb, next string) bool {
	switch next {
	case "the", "a", "an", "my", "our", "these", "those", "me", "us":
		return !strings.HasSuffix(verb, "ed") && !strings.HasSuffix(verb, "s") && !strings.HasSuffix(verb, "ing") && !strings.HasSuffix(verb, "ly") && len(substance(verb)) > 0
	}
	return false
}

func withoutApostrophes(word string) string {
	return strings.ReplaceAll(strings.ReplaceAll(word, "'", ""), "’", "")
}

// isPassingState reports whether a sentence of the agent's only says how things stand at that moment, or what it offers then.
func isPassingState(sentence string) bool {
	sentence = strings.ToLower(sentence)
	return prose.HasAnyPrefix(sentence, "all tests pass", "tests fail", "tests pass", "status:", "nothing ", "not yet", "ready ", "no, not yet") && !strings.ContainsAny(sentence, "—(") ||
		prose.ContainsAny(sentence, " so far", " right now", "at the moment", "if you want", "if you'd like", "if you’d like")
}

// tellsOfUndoing reports whether a sentence of the agent's speaks of taking something out, or of putting another in its place.
func tellsOfUndoing(sentence string) bool {
	return prose.ContainsAny(strings.ToLower(sentence), "remov", "delet", "revert", "drop", "replac", "instead", "no longer", "renam", "rather than", "moved")
}
