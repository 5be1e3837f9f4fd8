package notes

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// An entry is a list item. Its text is indented and cannot open a comment, so it
// can neither start another entry nor end its own:
//
//   - **Pinned rule:** Never push to main.
//     (user, remember, 2026-02-14) <!-- ctxkeel v1 {"id":"…","kind":"rule",…} -->
const (
	labelOpen  = "- **"
	labelClose = ":** "
	indent     = "  "

	durableTitle = "# Durable state\n\nRules, decisions, tasks and settings that outlast any session. A later entry retires an earlier one.\n"
)

func renderEntries(entries []Entry, titled bool) (string, error) {
	var blocks []string
	if titled {
		blocks = append(blocks, durableTitle)
	}
	for _, e := range entries {
		text := strings.ReplaceAll(escape(e.Text), "\n", "\n"+indent)
		e.Text = ""
		tag, err := writeTag(e)
		if err != nil {
			return "", err
		}
		blocks = append(blocks, labelOpen+e.label()+labelClose+text+"\n"+indent+"("+escape(e.byline())+") "+tag+"\n")
	}
	return strings.Join(blocks, "\n"), nil
}

func (e Entry) label() string {
	switch {
	case e.Retires == e.ID:
		return "Retired " + e.Kind
	case e.Pinned:
		return "Pinned " + e.Kind
	}
	return strings.ToUpper(e.Kind[:1]) + e.Kind[1:]
}

func (e Entry) byline() string {
	author := "user"
	if e.ByAgent {
		author = "agent"
	}
	line := cmp.Or(e.Author, author)
	if e.Origin != "" {
		line += ", " + e.Origin
	}
	if !e.At.IsZero() {
		line += ", " + e.At.Format(time.DateOnly)
	}
	return line
}

// parseEntries reads our entries, and the rules that others listed in the file.
func parseEntries(text string) (tagged, freeForm []Entry) {
	var place outline
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); {
		if e, length := taggedEntry(lines[i:]); length > 0 {
			tagged = append(tagged, e)
			i += length
			continue
		}
		place.advance(lines[i])
		item, length := listItem(lines[i:])
		if item != "" && place.inRules() && len(item) <= MaxEntry {
			item = clean(item)
			origin := fmt.Sprintf("%s:%d", durableFile, i+1)
			freeForm = append(freeForm, Entry{ID: entryID(item), Kind: KindRule, Text: item, Origin: origin})
		}
		i += max(length, 1)
	}
	return tagged, freeForm
}

// taggedEntry reads the entry of ours that lines start with. Its length is 0 if there is none.
func taggedEntry(lines []string) (e Entry, length int) {
	_, first, labelled := strings.Cut(lines[0], labelClose)
	if !labelled || !strings.HasPrefix(lines[0], labelOpen) {
		return Entry{}, 0
	}
	text := []string{first}
	for _, line := range lines[1:] {
		if line != "" && !strings.HasPrefix(line, indent) {
			break
		}
		if strings.Contains(line, tagOpen) && readTag(line, &e) {
			e.Text = strings.TrimSpace(unescape(strings.Join(text, "\n")))
			e.ID = cmp.Or(e.ID, entryID(e.Text))
			return e, len(text) + 1
		}
		text = append(text, strings.TrimPrefix(line, indent))
	}
	return Entry{}, 0
}

// listItem reads the item that lines start with, and its indented lines, as one line.
func listItem(lines []string) (item string, length int) {
	marker, first, _ := strings.Cut(oneLine(lines[0]), " ")
	unnumbered := strings.TrimLeft(marker, "0123456789")
	switch {
	case marker == "-" || marker == "*" || marker == "+" || marker == "•":
	case unnumbered != marker && (unnumbered == "." || unnumbered == ")"):
	default:
		return "", 0
	}
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	for length = 1; length < len(lines) && depth(lines[length]) > depth(lines[0]); {
		length++
	}
	item = oneLine(first + " " + strings.Join(lines[1:length], " "))
	// A tag that we could not read is from a later version, which may mean anything by it.
	if strings.Contains(item, "<!-- ctxkeel") || strings.Trim(item, "-* ") == "" {
		return "", length
	}
	return item, length
}

// outline follows the headings and code fences of a Markdown file.
type outline struct {
	// rules is the level of the heading about rules that we are under, or 0.
	rules int
	fence string
}

func (o *outline) inRules() bool { return o.rules > 0 && o.fence == "" }

func (o *outline) advance(line string) {
	line = strings.TrimSpace(line)
	title := strings.TrimLeft(line, "#")
	level := len(line) - len(title)
	switch {
	case o.fence != "":
		if strings.HasPrefix(line, o.fence) {
			o.fence = ""
		}
	case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
		o.fence = line[:3]
	case level == 0 || strings.TrimSpace(title) == title, o.rules > 0 && level > o.rules:
	case aboutRules(title):
		o.rules = level
	default:
		o.rules = 0
	}
}

func aboutRules(title string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch strings.TrimSuffix(word, "s") {
		case "rule", "constraint", "instruction", "convention", "preference", "guideline", "guardrail", "policy", "policie":
			return true
		}
	}
	return false
}
