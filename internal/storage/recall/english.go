package recall

import (
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// In other languages every word counts by its rarity alone. All of these take text in lower case.

// isFiller reports the words of an English question that say nothing of its subject.
func isFiller(text string) bool {
	const filler = "a about again an and any are as at be been but by can could did didn do does doesn don earlier for from " +
		"had has have how i if in into is isn it its me my of on or our s said say should so t tell that the their them then there " +
		"these they this those to told us was we were what when where which who why will with would you your"
	return prose.Among(text, filler)
}

// isSlight reports the words that frame a question. Rare as some are in a session, they seldom mark its answer.
func isSlight(text string) bool {
	const slight = "actually after ago all already also always am another anything anywhere around ask asked back because before being " +
		"between both call called come consider considered discuss discussed doing done down during each either else end ended enough even ever " +
		"every exactly find found get gets getting give go going gone got happen happened happens he her here him his instead just keep kind " +
		"know last like likely look made make many maybe mean mention mentioned might more most much must need needed no not now off once one only " +
		"other out over put really remember same she since so some something somewhere still such suggest suggested take talk talked than thing " +
		"things think through too tried try type under until up us use used using versus very via vs want wanted way went whether while within without yet"
	return prose.Among(text, slight)
}

// isChoosing reports the words that ask what was decided.
func isChoosing(text string) bool {
	const choosing = "agree agreed choose chose decide decided decision pick picked settle settled"
	return prose.Among(text, choosing)
}
