package drift

import (
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

const (
	maxStyles = 12
	// styleSample is how many bytes of a text are examined.
	styleSample = 2048
)

// language says which conventions a file has.
type language uint8

const (
	noLanguage language = iota
	oneQuote            // a kind of quote is a kind of literal
	twoQuotes           // either quote makes a string
)

func languageOf(name string) language {
	switch path.Ext(name) {
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".py", ".rb", ".php":
		return twoQuotes
	case ".go", ".rs", ".java", ".kt", ".swift", ".c", ".h", ".cc", ".cpp", ".cs", ".lua", ".css":
		return oneQuote
	}
	return noLanguage
}

// A habit is one side of a convention; habit^1 is the other.
const (
	tabs = iota
	spaces
	singleQuotes
	doubleQuotes
	snakeCase
	camelCase
	twoSpaces
	fourSpaces
	habits
)

func habitName(habit int) string {
	return [habits]string{"tabs", "spaces", "single quotes", "double quotes", "snake_case names", "camelCase names", "two-space indents", "four-space indents"}[habit]
}

// tally counts each habit in some code.
type tally [habits]int

// shows reports whether the code clearly has a habit, and never its opposite.
func (t *tally) shows(habit int) bool {
	least := [habits]int{3, 3, 3, 3, 2, 2, 3, 3}
	return t[habit] >= least[habit] && t[habit^1] == 0
}

// bits gives the habits that the code shows, and above them those that occur at all.
func (t *tally) bits() (set uint32) {
	for habit, n := range t {
		if t.shows(habit) {
			set |= 1 << habit
		}
		if n > 0 {
			set |= 1 << (habits + habit)
		}
	}
	return set
}

// survey counts the habits at the start of code. If numbered, lines may start with their numbers.
func survey(code string, lang language, numbered bool) (t tally) {
	inText, depth := false, -1
	for line := range strings.Lines(code[:min(len(code), styleSample)]) {
		if numbered {
			line = unnumbered(line)
		}
		wasText := inText
		if (strings.Count(line, "`")+strings.Count(line, `"""`))%2 == 1 {
			inText = !inText
		}
		indent := 0
		for indent < len(line) && (line[indent] == ' ' || line[indent] == '\t') {
			indent++
		}
		body := line[indent:]
		if wasText || body == "" || strings.IndexByte("\r\n*/#", body[0]) >= 0 {
			continue
		}
		if line[0] == '\t' {
			t[tabs]++
		} else if indent > 1 {
			t[spaces]++
		}
		if line[0] == ' ' && depth >= 0 && (indent-depth == 2 || indent-depth == 4) {
			t[twoSpaces+(indent-depth)/4]++
		}
		depth = indent
		if lang == twoQuotes && !inText && !strings.Contains(body, `="`) {
			// A line with both kinds may need them.
			if single, double := strings.Count(body, "'"), strings.Count(body, `"`); single == 0 && !strings.Contains(body, `"""`) && !strings.Contains(body, `":`) {
				t[doubleQuotes] += double / 2
			} else if double == 0 {
				t[singleQuotes] += single / 2
			}
		}
		if habit, ok := naming(body); ok {
			t[habit]++
		}
	}
	return t
}

func unnumbered(line string) string {
	i := 0
	for i < len(line) && line[i] == ' ' {
		i++
	}
	start := i
	for i < len(line) && '0' <= line[i] && line[i] <= '9' {
		i++
	}
	if i > start {
		for _, mark := range [...]string{"\t", "→", ": ", "| "} {
			if rest, ok := strings.CutPrefix(line[i:], mark); ok {
				return rest
			}
		}
	}
	return line
}

// naming gives the case of the name that a line declares or assigns.
func naming(line string) (int, bool) {
	for {
		word, rest, _ := strings.Cut(line, " ")
		switch word {
		case "export", "async", "pub":
			line = rest
			continue
		case "def", "function", "func", "fn", "const", "let", "var":
			end := strings.IndexAny(rest, " (=:<[,;")
			return caseOf(rest[:max(end, 0)])
		}
		if (strings.HasPrefix(rest, "= ") || strings.HasPrefix(rest, ":= ")) && !strings.ContainsAny(word, ".[(") {
			return caseOf(word)
		}
		return 0, false
	}
}

func caseOf(name string) (int, bool) {
	if name == "" || name[0] < 'a' || name[0] > 'z' {
		return 0, false
	}
	snake, camel := strings.Contains(name, "_"), strings.ContainsFunc(name, func(r rune) bool { return 'A' <= r && r <= 'Z' })
	if snake {
		return snakeCase, !camel
	}
	return camelCase, camel
}

// styles holds the hash of each recent file, and the bits of what has been seen of it.
type styles [][2]uint32

func (s styles) find(file uint32) int {
	return slices.IndexFunc(s, func(e [2]uint32) bool { return e[0] == file })
}

func (s *styles) learn(file uint32, lang language, text string) {
	if lang == noLanguage {
		return
	}
	seen := survey(text, lang, true)
	if i := s.find(file); i >= 0 {
		(*s)[i][1] |= seen.bits()
	} else {
		*s = push(*s, [2]uint32{file, seen.bits()}, maxStyles)
	}
}

func (t *Tracker) checkStyle(p *pending, edit *event.Edit, name string) {
	lang := languageOf(name)
	if lang == noLanguage {
		return
	}
	added := survey(edit.New, lang, false)
	if added == (tally{}) {
		return
	}
	old := survey(edit.Old, lang, false)
	known := old.bits()
	if i := t.Styles.find(p.File); i >= 0 {
		known |= t.Styles[i][1]
	}
	for habit := range habits {
		// The lines that an edit keeps for context are not its own.
		own := added
		own[habit^1] = max(0, own[habit^1]-old[habit^1])
		subject := mix(p.File, uint32(habit))
		if own.shows(habit) && known&(1<<(habit^1)) != 0 && known&(1<<(habits+habit)) == 0 {
			p.Raised = t.raise(kindStyle, subject, "new code in "+t.show(name)+" has "+habitName(habit)+", where the file has "+habitName(habit^1))
		} else if added[habit] == 0 && (old[habit] > 0 || edit.Whole) {
			t.drop(kindStyle, subject)
		}
	}
	if edit.Whole && known == 0 { // a new file's first text sets its conventions
		t.Styles.learn(p.File, lang, edit.New)
	}
}
