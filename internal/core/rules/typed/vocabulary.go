package typed

import (
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed/score"
)

// A role is a set of the parts that a word can play outside the scorer.
type role uint8

const (
	filler   role = 1 << iota // says no more than "carry on"
	common                    // English that names no topic
	relents                   // may lift or change a rule on the same topic
	shifts                    // may do so too, but is as common in plain requests
	retracts                  // may take back the last thing said, without naming it
	binds                     // marks an order, a taste or the speaker's own set-up
	vague                     // points at an option without naming it
	negates                   // turns the items of a list into prohibitions
)

// Filler reports whether a message is only a greeting, thanks or "go on".
func Filler(text string) bool {
	_, all := rolesOf(score.Words(nil, text))
	return all&filler != 0
}

var roles = sync.OnceValue(func() map[uint32]role {
	all := make(map[uint32]role, 512)
	add := func(r role, words string) {
		for _, w := range score.Words(nil, words) {
			all[w.Hash] |= r
		}
	}
	add(filler, `y yes yeah yep yup ya ok okay k kk sure go on ahead continue proceed resume carry keep going do it that
		please pls thanks thank thx ty you great good nice cool perfect awesome fine sounds looks lgtm lets next done alright
		right for now and then hi hello hey morning evening claude there are lol hmm sí si vale sigue continúa gracias ja weiter danke oui merci sim obrigado
		да давай дальше продолжай спасибо ок 好的继续谢 はい続けて 네 계속`)
	add(common, `a an the this that these those it its thats them they there i im id my me we our us you your is are am be was
		were do does did dont not no never always can cant could would will should must may have has had to in on of for with at
		from by into as about and but or so if when then than also just only all any every please pls use using keep make
		actually fine ok okay now go ahead again more what how why get want need like up out here before after instead one`)
	add(relents, `actually fine okay ok allowed allow forget scratch disregard nevermind nvm anymore longer lifted unfrozen mind
		exception realidad puedes doch darfst finalement peux verdade pode можно 可 やっぱり 사실`)
	add(shifts, `instead ignore free ahead can may now again switch switched switching back changed moved upgraded over`)
	add(retracts, `scratch nevermind nvm disregard forget mind`)
	add(binds, `never always dont no not avoid stop quit only must every whenever unless before after forward future now prefer rather
		hate hates like keep stick stay leave use ask pls please limits banned forbidden we were our im my btw fyi lives live runs
		siempre sempre immer niemals toujours`)
	add(vague, `a b c d 1 2 3 4 option the that this it one first second third latter former fix plan approach your suggestion please then`)
	add(negates, `no not never dont avoid forbidden banned without limits nunca nie nicht jamais pas não не нельзя никогда 不要 禁止 금지`)
	return all
})

// rolesOf returns the roles that any of the words has, and those that all have.
func rolesOf(words []score.Word) (some, all role) {
	table := roles()
	all = ^all
	for _, w := range words {
		r := table[w.Hash]
		some, all = some|r, all&r
	}
	return some, all
}

// phrase lowers a sentence to its words, each between spaces, for containsAny.
func phrase(sentence string) string {
	sentence = strings.Map(func(r rune) rune {
		switch r {
		case '\'', '’', '*':
			return -1
		case ',', '.', ';', '!', '(', ')', '\n', '\r', '\t':
			return ' '
		}
		return r
	}, strings.ToLower(sentence))
	return " " + strings.Join(strings.Fields(sentence), " ") + " "
}
