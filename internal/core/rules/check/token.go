package check

import (
	"iter"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const maxSentence = 600

// token is a word, a quoted span, or the comma that stands for any break in a sentence.
type token struct {
	// word is in lower case and has no apostrophes; a quoted span has none.
	word   string
	text   string
	quoted bool
	// aside marks the break that opens a bracket.
	aside bool
}

// proseLines yields a text's lines outside code blocks and quotations, without their
// list marks, and whether each had one.
func proseLines(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		fenced := false
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if strings.HasPrefix(line, "```") && strings.Count(line, "```") == 1 || strings.HasPrefix(line, "~~~") {
				fenced = !fenced
				continue
			}
			if fenced || line == "" || line[0] == '>' || line[0] == '|' {
				continue
			}
			mark, rest, _ := strings.Cut(line, " ")
			item := prose.Among(strings.TrimLeft(mark, "0123456789"), "- * + • . )")
			if item {
				line = strings.TrimSpace(rest)
			}
			if !yield(line, item) {
				return
			}
		}
	}
}

func tokenize(sentence string) []token {
	sentence = strings.ToValidUTF8(sentence, "?")
	for _, pair := range [...][2]string{{"’", "'"}, {"‘", "'"}, {"“", `"`}, {"”", `"`}, {"—", " - "}, {"–", " - "}} {
		sentence = strings.ReplaceAll(sentence, pair[0], pair[1])
	}
	tokens := make([]token, 0, len(sentence)/4+1)
	pause := func() {
		if n := len(tokens); n > 0 && tokens[n-1].word != "," {
			tokens = append(tokens, token{word: ","})
		}
	}
	for rest := sentence; ; {
		if rest = strings.TrimLeft(rest, " \t"); rest == "" {
			return tokens
		}
		if rest[0] == '(' {
			if pause(); len(tokens) > 0 {
				tokens[len(tokens)-1].aside = true
			}
			rest = rest[1:]
			continue
		}
		if bare := strings.TrimLeft(rest, "*"); bare != "" && strings.IndexByte("`\"'", bare[0]) >= 0 {
			if span, after, ok := strings.Cut(bare[1:], bare[:1]); ok {
				if span = strings.TrimSpace(span); span != "" {
					tokens = append(tokens, token{text: span, quoted: true})
				}
				if rest = after; strings.Trim(after, ".!?*") == "" { // the sentence's own full stop
					rest = ""
				}
				continue
			}
		}
		field := rest
		if end := strings.IndexAny(rest, " \t,;"); end >= 0 {
			field = rest[:end+1]
		}
		rest = rest[len(field):]
		field = strings.TrimSpace(field)
		text := unadorned(field)
		switch {
		case text == "-" || text == "--" && !strings.Contains(sentence, "checkout --") || text == "->" || text == "=":
			pause()
		case text == "&" || text == "+" || text == "/" && len(tokens) > 0 && tokens[len(tokens)-1].quoted:
			tokens = append(tokens, token{word: "and", text: text})
		case text != "" && text[0] < 0xE2 || text >= "\u3000" && text[0] < 0xEF: // not emoji or symbols
			tokens = append(tokens, token{word: strings.ReplaceAll(strings.ToLower(text), "'", ""), text: text})
		}
		if strings.ContainsAny(field[len(strings.TrimRight(field, ",;:)*")):], ",;:)") {
			pause()
		}
	}
}

// unadorned strips a word's punctuation and emphasis, and leaves a glob's stars.
func unadorned(field string) string {
	switch bare := strings.TrimRight(field, ",;:)"); {
	case bare == "." || bare == "..":
		return "."
	case bare == "*" || strings.HasSuffix(bare, "/..."):
		return bare
	}
	text := strings.TrimRight(field, ",;:).!?")
	if !strings.Contains(text, "/") && !strings.Contains(text, "*.") && !strings.HasSuffix(text, ".*") || strings.HasPrefix(text, "**") && !strings.HasPrefix(text, "**/") {
		text = strings.TrimRight(strings.Trim(text, "*#"), ",;:).!?")
	}
	return text
}

// cursor walks a sentence's tokens. A copy of it is a point to go back to.
type cursor struct {
	tokens []token
	at     int
}

func (c *cursor) peek() token {
	if c.at < len(c.tokens) {
		return c.tokens[c.at]
	}
	return token{}
}

func (c *cursor) done() bool { return c.at >= len(c.tokens) }

func (c *cursor) sees(words string) bool { return prose.Among(c.peek().word, words) }

// take passes the next word if it is one of words.
func (c *cursor) take(words string) bool {
	if !c.sees(words) {
		return false
	}
	c.at++
	return true
}

// skip passes any run of words.
func (c *cursor) skip(words string) {
	for c.sees(words) {
		c.at++
	}
}

// phrase passes one word from each list in turn, or nothing.
func (c *cursor) phrase(lists ...string) bool {
	start := c.at
	for _, words := range lists {
		if !c.take(words) {
			c.at = start
			return false
		}
	}
	return true
}

// ahead reports whether any of words comes before the clause ends.
func (c cursor) ahead(words string) bool {
	for ; !c.done() && !c.sees(","); c.at++ {
		if c.sees(words) {
			return true
		}
	}
	return false
}

// sentences yields those of a line that are short enough to be a rule.
func sentences(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for sentence := range prose.Sentences(line) {
			if len(sentence) <= maxSentence && !yield(sentence) {
				return
			}
		}
	}
}
