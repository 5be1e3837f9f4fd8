package notes

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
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

	durableTitle = "# Durable state\n\nRules, decisions, tasks and settings that outlast any session. A later entry retires an earlier one.\n" +
		"To pin a rule by hand, add a list item that starts with `Pinned rule:`.\n"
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

// parseEntries reads our entries, and those that others listed in the file.
//
// Ours are found by their tags, line by line, so that no unclosed fence above can hide them. The rest is read as Markdown.
func parseEntries(text string) (tagged, freeForm []Entry) {
	lines := strings.Split(text, "\n")
	current := map[string]string{} // the ID in a tag, to that of the text as it now stands
	for i := 0; i < len(lines); {
		e, length := taggedEntry(lines[i:])
		if length == 0 {
			i++
			continue
		}
		written := e.ID
		if e.Retires == written {
			e.ID = cmp.Or(current[written], written)
		} else {
			e.ID = entryID(e.Text)
			current[written] = e.ID
		}
		e.Retires = cmp.Or(current[e.Retires], e.Retires)
		tagged = append(tagged, e)
		clear(lines[i : i+length])
		i += length
	}
	return tagged, listedEntries(strings.Join(lines, "\n"))
}

// taggedEntry reads the entry of ours that lines start with, however it has been formatted since. Its length is 0 if there is none.
func taggedEntry(lines []string) (e Entry, length int) {
	first, isItem := cutMarker(lines[0])
	label, first := cutLabel(first)
	if !isItem || label == nil {
		return Entry{}, 0
	}
	body := []string{first}
	for !strings.Contains(body[length], tagOpen) {
		if length++; length == len(lines) || endsItem(lines[0], lines[length-1], lines[length]) {
			return Entry{}, 0
		}
		body = append(body, lines[length])
	}
	last := body[length]
	if !readTag(last, &e) {
		return Entry{}, 0
	}
	body[length], _, _ = strings.Cut(last, tagOpen)
	for i := 1; i <= length; i++ {
		body[i] = strings.TrimPrefix(body[i], indentOf(last))
	}
	text := strings.TrimSpace(strings.Join(body, "\n"))
	text, ours := strings.CutSuffix(text, "("+escape(e.byline())+")")
	if !ours {
		text = cutByline(text)
	}
	e.Text = strings.TrimSpace(unescape(text))
	// A formatter puts backslashes before what looks like markup.
	if strings.Contains(e.Text, `\`) && entryID(e.Text) != e.ID {
		e.Text = strings.NewReplacer(`\*`, "*", `\_`, "_", `\[`, "[", `\]`, "]", `\#`, "#", `\<`, "<", `\>`, ">", `\\`, `\`).Replace(e.Text)
	}
	e.ID = cmp.Or(e.ID, entryID(e.Text))
	label.overrule(&e)
	return e, length + 1
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))] }

// endsItem reports whether line is no part of the list item that opened with start.
func endsItem(start, previous, line string) bool {
	if strings.TrimSpace(line) == "" || len(indentOf(line)) > len(indentOf(start)) {
		return false
	}
	_, isItem := cutMarker(line)
	return isItem || strings.TrimSpace(previous) == "" || line[0] == '#'
}

// cutMarker gives what follows the bullet or number that a line starts with.
func cutMarker(line string) (rest string, found bool) {
	line = line[len(indentOf(line)):]
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		return "", false
	}
	marker := line[:end]
	if unnumbered := strings.TrimLeft(marker, "0123456789"); unnumbered != marker {
		found = unnumbered == "." || unnumbered == ")"
	} else {
		found = marker == "-" || marker == "*" || marker == "+" || marker == "•"
	}
	return strings.TrimLeftFunc(line[end:], unicode.IsSpace), found
}

// label is what an item calls itself, as in "**Pinned rule:**".
type label struct {
	kind            string
	pinned, retired bool
}

// cutLabel gives the label that text starts with, in bold or not, and the rest. Without one it gives nil and the text.
func cutLabel(text string) (*label, string) {
	const emphasis, longest = "*_", 30
	name, rest, found := strings.Cut(text, ":")
	if !found || len(name) > longest {
		return nil, text
	}
	var l label
	for word := range strings.FieldsSeq(strings.ToLower(strings.Trim(name, emphasis))) {
		switch word {
		case "pin", "pinned":
			l.pinned = true
		case "retired":
			l.retired = true
		case KindRule, KindDecision, KindTask, KindConfig:
			l.kind = word
		default:
			return nil, text
		}
	}
	if l == (label{}) {
		return nil, text
	}
	if opened := strings.TrimRight(name, emphasis); opened == name {
		rest = strings.TrimPrefix(rest, name[:len(name)-len(strings.TrimLeft(name, emphasis))])
	}
	return &l, strings.TrimLeftFunc(rest, unicode.IsSpace)
}

// overrule makes an entry what its label says, since that is the part that a person sees and edits.
func (l *label) overrule(e *Entry) {
	e.Kind = cmp.Or(l.kind, e.Kind, KindRule)
	switch {
	case l.retired:
		e.Retires = e.ID
	case l.pinned && !e.Pinned:
		e.Pinned, e.ByAgent, e.Author = true, false, "user"
	default:
		e.Pinned = l.pinned
	}
}

// cutByline drops the "(author, origin, date)" that text ends with, if it has one.
func cutByline(text string) string {
	open := strings.LastIndexByte(text, '(')
	if inner, closed := strings.CutSuffix(text[open+1:], ")"); open > 0 && closed {
		if _, err := time.Parse(time.DateOnly, strings.TrimSpace(inner[strings.LastIndexByte(inner, ',')+1:])); err == nil && strings.Contains(inner, ",") {
			return strings.TrimSpace(text[:open])
		}
	}
	return text
}

// listedEntries reads the list items that have a label, or stand under a heading about rules or pins.
func listedEntries(text string) (entries []Entry) {
	text = strings.NewReplacer("\n• ", "\n- ", "\u00a0", " ").Replace(text)
	var (
		// section is the label that the heading of the given level lends to the items under it.
		section       *label
		level         int
		line, counted = 1, 0
	)
	for block := range parser.New().ParseStringSource(text).Children() {
		switch block := block.(type) {
		case *ast.Heading:
			from, to := extent(block)
			if named := sectionLabel(text[from:to]); named != nil || block.Level <= level {
				section, level = named, block.Level
			}
		case *ast.List:
			for item := range block.Children() {
				from, to := extent(item)
				if from < counted {
					continue
				}
				line, counted = line+strings.Count(text[counted:from], "\n"), from
				if e, ok := listedEntry(text[from:to], section); ok {
					e.Origin = fmt.Sprintf("%s:%d", durableFile, line)
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

func listedEntry(item string, section *label) (e Entry, ok bool) {
	own, item := cutLabel(oneLine(item))
	// A tag that we could not read is from a later version, which may mean anything by it.
	if own == nil && section == nil || len(item) > maxEntry || strings.Contains(item, "<!-- ctxkeel") {
		return e, false
	}
	e.Text = clean(cutByline(item))
	e.ID = entryID(e.Text)
	cmp.Or(own, section).overrule(&e)
	return e, e.Text != ""
}

// extent gives the part of the source that a block's text lies in.
func extent(block ast.Node) (from, to int) {
	widen := func(start, stop int) {
		if to == 0 {
			from = start
		}
		to = max(to, stop)
	}
	if leaf, ok := block.(ast.BlockNode); ok {
		for _, segment := range leaf.Source() {
			widen(segment.Start, segment.Stop)
		}
		for child := range block.Children() {
			widen(extent(child))
		}
	}
	return from, to
}

func sectionLabel(title string) (section *label) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch strings.TrimSuffix(word, "s") {
		case "pin", "pinned":
			return &label{pinned: true}
		case "rule", "constraint", "instruction", "convention", "preference", "guideline", "guardrail", "policy", "policie":
			section = &label{kind: KindRule}
		}
	}
	return section
}
