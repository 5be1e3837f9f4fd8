package written

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// pause is the punctuation after a word.
type pause int

const (
	noPause pause = iota
	comma
	colon
	semicolon // or a dash
	fullStop
)

// word is a word in lower case, without its emphasis or punctuation. In scripts
// written without spaces, each character is one.
type word struct {
	text    string
	at      int // offset in the source
	pause   pause
	shouted bool
}

func words(text string) []word {
	var out []word
	mark := func(p pause) {
		if len(out) > 0 {
			out[len(out)-1].pause = max(out[len(out)-1].pause, p)
		}
	}
	for at, lineStart := 0, true; at < len(text); {
		field := nextField(text[at:])
		core := strings.TrimRight(strings.TrimLeft(field, "*_`([\"'“‘«"), "*_`)]\"'”’».,;:!?。，、；：！？（）「」")
		if label, _, isLink := strings.Cut(core, "]("); isLink {
			core = strings.TrimRight(label, "*_`")
		}
		switch {
		case strings.TrimSpace(field) == "":
			lineStart = lineStart || field == "\n"
		case lineStart && isMarker(field):
			if field != ">" && len(out) > 0 && out[len(out)-1].pause != colon {
				mark(fullStop)
			}
		case prose.Among(field, "- – — | →"):
			mark(semicolon)
		default:
			if lineStart = false; core != "" {
				lower := strings.ReplaceAll(strings.ToLower(core), "’", "'")
				out = append(out, word{text: lower, at: at, shouted: len(core) > 2 && core == strings.ToUpper(core)})
			}
			mark(pauseAfter(field))
		}
		at += len(field)
	}
	return out
}

// nextField returns a run of characters, or one that stands alone.
func nextField(text string) string {
	for i, r := range text {
		if unicode.IsSpace(r) || r == '—' || r >= 0x2e80 && !unicode.Is(unicode.Hangul, r) {
			if i == 0 {
				_, i = utf8.DecodeRuneInString(text)
			}
			return text[:i]
		}
	}
	return text
}

func isMarker(field string) bool {
	return strings.Trim(field, "#") == "" || prose.Among(field, "- * + > [ ] [x]") ||
		len(field) > 1 && prose.Among(strings.TrimLeft(field, "0123456789"), ". )")
}

func pauseAfter(field string) pause {
	switch last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(field, "*_)]\"'”’")); last {
	case ',', '，', '、':
		return comma
	case ':', '：':
		return colon
	case ';', '；':
		return semicolon
	case '.', '!', '?', '。', '！', '？':
		if closes(field) {
			return fullStop
		}
	}
	return noPause
}

func hasAny(said []word, list string) bool {
	return slices.ContainsFunc(said, func(w word) bool { return prose.Among(w.text, list) })
}

// containsAny is for scripts whose words are not set apart by spaces.
func containsAny(text, list string) bool {
	for part := range strings.FieldsSeq(list) {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func wordAt(said []word, i int) string {
	if i < 0 || i >= len(said) {
		return ""
	}
	return said[i].text
}
