package score

import (
	_ "embed"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

//go:embed cues.txt
var cueList string

// A Word is one word of a sentence, whatever its letter case and apostrophes.
type Word struct {
	Hash  uint32
	class uint8
	pause bool // a comma, dash or the like comes before it
}

// The classes that the code refers to. The rest follow in the order of cues.txt.
const (
	plain = iota
	number
	name // a path or identifier
	endsEd
	endsIng
	endsS
	opener
	conjunction
	aside
	never
	always
	pastTense
	article
)

const (
	hashSeed   = 2166136261
	longestCue = 4 // in characters, for scripts written without spaces
)

func mix(hash, next uint32) uint32 { return (hash ^ next) * 16777619 }

func hashOf(word []rune) uint32 {
	hash := uint32(hashSeed)
	for _, r := range word {
		hash = mix(hash, uint32(r))
	}
	return hash
}

// is compares w with a word of lower-case ASCII.
func (w Word) is(word string) bool {
	hash := uint32(hashSeed)
	for i := range len(word) {
		hash = mix(hash, uint32(word[i]))
	}
	return w.Hash == hash
}

var cues = sync.OnceValue(func() map[uint32]uint8 {
	classes := make(map[uint32]uint8, 2048)
	list := func(word []rune, class uint8) {
		if hash := hashOf(word); classes[hash] == plain {
			classes[hash] = class
		}
	}
	class := uint8(opener)
	for line := range strings.Lines(cueList) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		for i, field := range fields[1:] {
			word := []rune(field)
			list(word, class)
			// A class's first word is its commonest, so its slips are listed too.
			for j := 1; i == 0 && len(word) > 3 && j < len(word)-1; j++ {
				word[j], word[j+1] = word[j+1], word[j]
				list(word, class)
				word[j], word[j+1] = word[j+1], word[j]
			}
		}
		class++
	}
	return classes
})

// Words appends the words of text to dst.
func Words(dst []Word, text string) []Word {
	classes := cues()
	pause := false
	for i := 0; i < len(text); {
		r, size := runeAt(text, i)
		var w Word
		switch {
		case unspaced(r):
			w, size = cueOrCharacter(text[i:], classes)
		case inWord(r):
			w, size = spacedWord(text[i:], classes)
		default:
			pause = pause || isPause(r)
			i += size
			continue
		}
		w.pause, pause = pause, false
		dst = append(dst, w)
		i += size
	}
	return dst
}

func spacedWord(text string, classes map[uint32]uint8) (w Word, end int) {
	w.Hash = hashSeed
	for end < len(text) {
		if c := text[end] | 0x20; 'a' <= c && c <= 'z' {
			if c != text[end] && end > 0 && text[end-1] >= 'a' {
				w.class = name
			}
			w.Hash = mix(w.Hash, uint32(c))
			end++
			continue
		}
		r, size := runeAt(text, end)
		switch {
		case r == '\'' || r == '’':
		case inWord(r) && !unspaced(r):
			w.Hash = mix(w.Hash, uint32(unicode.ToLower(r)))
		case (r == '/' || r == '.' || r == '_') && end+1 < len(text) && inWord(rune(text[end+1]&0x7f)) && text[end+1] < utf8.RuneSelf:
			w.Hash, w.class = mix(w.Hash, uint32(r)), name
		default:
			return classify(w, text[:end], classes), end
		}
		end += size
	}
	return classify(w, text[:end], classes), end
}

func classify(w Word, text string, classes map[uint32]uint8) Word {
	switch class := classes[w.Hash]; {
	case class != plain:
		w.class = class
	case '0' <= text[0] && text[0] <= '9':
		w.class = number
	case w.class == name || len(text) < 5:
	case strings.HasSuffix(text, "ed"):
		w.class = endsEd
	case strings.HasSuffix(text, "ing"):
		w.class = endsIng
	case strings.HasSuffix(text, "s") && !strings.HasSuffix(text, "ss"):
		w.class = endsS
	}
	return w
}

// cueOrCharacter reads the longest cue that starts text, or else one character.
func cueOrCharacter(text string, classes map[uint32]uint8) (w Word, end int) {
	hash := uint32(hashSeed)
	for n, at := 0, 0; n < longestCue && at < len(text); n++ {
		r, size := runeAt(text, at)
		hash, at = mix(hash, uint32(r)), at+size
		if class := classes[hash]; n == 0 || class != plain {
			w, end = Word{Hash: hash, class: class}, at
		}
	}
	return w, end
}

func runeAt(text string, i int) (rune, int) {
	if text[i] < utf8.RuneSelf {
		return rune(text[i]), 1
	}
	return utf8.DecodeRuneInString(text[i:])
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsMark(r)
}

// unspaced covers kana, Chinese characters, and Hangul, whose cues are suffixes.
func unspaced(r rune) bool {
	return 0x3040 <= r && r <= 0x9fff || 0xac00 <= r && r <= 0xd7af
}

func isPause(r rune) bool {
	switch r {
	case ',', ';', ':', '(', '.', '—', '–', '，', '、', '；', '：':
		return true
	}
	return false
}
