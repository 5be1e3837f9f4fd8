package written

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

type kind int

const (
	paragraph kind = iota
	listItem
	heading
	code
)

// passage is a block of a Markdown file, with what stands above it.
type passage struct {
	kind kind
	// text has one line for each in the file, without list or quote marks. It is
	// empty for code.
	text     string
	line     int
	headings []string // outermost first
	// leads are the lines that introduce the lists around it, such as "Never:".
	leads []string
	// opens says that the passage is itself a lead.
	opens bool
}

// markup matches a line that is only a tag. Markdown would hide the text between
// two of them, which is where people put what they most want obeyed.
var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^ *</?[A-Za-z][^<>\n]*> *$`) })

func passages(text string) []passage {
	_, n := FrontMatter(text)
	text = strings.Repeat("\n", strings.Count(text[:n], "\n")) + text[n:]
	if strings.Contains(text, "</") {
		text = markup().ReplaceAllString(text, "")
	}
	r := outline{source: text}
	for i := range len(text) {
		if text[i] == '\n' {
			r.newlines = append(r.newlines, i)
		}
	}
	r.blocks(parser.New().ParseStringSource(text), paragraph, nil)
	return r.passages
}

// outline collects passages in the order of the file.
type outline struct {
	source   string
	newlines []int
	passages []passage
	headings []string
	levels   []int
}

func (o *outline) blocks(parent ast.Node, as kind, leads []string) {
	introduced := leads
	for n := range parent.Children() {
		switch n := n.(type) {
		case *ast.Heading:
			depth, _ := slices.BinarySearch(o.levels, n.Level)
			o.levels, o.headings = append(o.levels[:depth], n.Level), slices.Clip(o.headings[:depth])
			o.headings, introduced = append(o.headings, o.add(n, heading, nil).text), leads
		case *ast.Paragraph:
			p := o.add(n, as, leads)
			introduced = leads
			if lead := leadOf(p.text); lead != "" && n.NextSibling() != nil {
				introduced, p.opens = append(slices.Clip(leads), lead), true
			}
		case *ast.List:
			for item := range n.Children() {
				o.blocks(item, listItem, introduced)
			}
		case *ast.Blockquote:
			o.blocks(n, as, introduced)
		case *ast.CodeBlock:
			o.add(n, code, introduced)
		}
	}
}

func (o *outline) add(n ast.BlockNode, as kind, leads []string) *passage {
	start := n.Pos()
	var lines []string
	for i, segment := range n.Source() {
		if i == 0 {
			start = segment.Start
		}
		if as != code {
			lines = append(lines, strings.TrimSpace(o.source[segment.Start:segment.Stop]))
		}
	}
	line, _ := slices.BinarySearch(o.newlines, start)
	o.passages = append(o.passages, passage{kind: as, text: strings.Join(lines, "\n"), line: line + 1, headings: o.headings, leads: leads})
	return &o.passages[len(o.passages)-1]
}

// leadOf returns the end of a paragraph if it introduces what follows: a sentence
// that ends in a colon, or a label such as "**Never**".
func leadOf(text string) string {
	parts := sentences(text)
	if len(parts) == 0 {
		return ""
	}
	last := text[parts[len(parts)-1].from:]
	said := words(last)
	label := len(parts) == 1 && len(said) <= 4 && !closes(last)
	if endsInColon(last) || (label || hasAny(said, "following below")) && forbidsWhatFollows(last) {
		return unwrap(last)
	}
	return ""
}

func endsInColon(text string) bool {
	text = strings.TrimRight(text, "*_ \n")
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

// closes reports whether text ends as a sentence does.
func closes(text string) bool {
	text = strings.TrimRight(text, "*_)\"”' \n")
	last, _ := utf8.DecodeLastRuneInString(text)
	tail := strings.TrimLeft(text[strings.LastIndexAny(text, " \n")+1:], "(")
	return strings.ContainsRune(".!?。！？", last) && !prose.Among(strings.ToLower(tail), "e.g. i.e. eg. ie. vs. cf. approx. z.b. .")
}

func unwrap(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }

type span struct{ from, to int }

// sentences splits a passage. A new line starts one too when it opens with an
// order or is a table row, since many files hold one rule a line and no full stops.
func sentences(text string) []span {
	var (
		parts  []span
		masked = maskCode(text)
		flat   = strings.ReplaceAll(masked, "\n", " ")
	)
	split := func(from, to int) {
		at := from
		for sentence := range prose.Sentences(flat[from:to]) {
			at += strings.Index(flat[at:], sentence)
			first, _ := utf8.DecodeRuneInString(sentence)
			// A word in lower case goes on after an abbreviation, unless it starts a line.
			if n := len(parts); at > from && n > 0 && parts[n-1].to > from && unicode.IsLower(first) && masked[at-1] == ' ' {
				parts[n-1].to = at + len(sentence)
			} else {
				parts = append(parts, span{at, at + len(sentence)})
			}
			at += len(sentence)
		}
	}
	from, end := 0, 0
	for line := range strings.Lines(masked) {
		end += len(line)
		if rest := masked[end:]; rest == "" || rest[0] == '|' || !endsInColon(strings.TrimSpace(line)) && startsOrder(rest) {
			split(from, end)
			from = end
		}
	}
	return parts
}

// startsOrder reports whether text opens with a capitalised order, such as "Never".
func startsOrder(text string) bool {
	text = strings.TrimLeft(text[:min(len(text), 40)], "*_")
	if first, _ := utf8.DecodeRuneInString(text); !unicode.IsUpper(first) {
		return false
	}
	said := words(nextField(text))
	return len(said) > 0 && (isOrder(said[0].text) || prose.Among(said[0].text, "important critical"))
}

// maskCode overwrites code spans, keeping every offset.
func maskCode(text string) string {
	out := []byte(strings.ToValidUTF8(text, "?"))
	if len(out) != len(text) {
		return strings.Repeat("X", len(text))
	}
	for i := 0; i < len(text); i++ {
		if text[i] != '`' {
			continue
		}
		body := strings.TrimLeft(text[i:], "`")
		ticks := text[i : len(text)-len(body)]
		end := i + len(ticks)
		if n := strings.Index(body, ticks); n >= 0 {
			end += n + len(ticks)
			copy(out[i:], strings.Repeat("X", end-i))
		}
		i = end - 1
	}
	return string(out)
}

// Imports returns the @paths that stand outside code.
func Imports(text string) []string {
	if !strings.Contains(text, "@") {
		return nil
	}
	var names []string
	for _, p := range passages(text) {
		if p.kind == code {
			continue
		}
		for field := range strings.FieldsSeq(strings.ReplaceAll(maskCode(p.text), `\ `, "\x00")) {
			if name, ok := strings.CutPrefix(strings.TrimLeft(field, "*_("), "@"); ok {
				name, _, _ = strings.Cut(name, "#")
				names = append(names, strings.ReplaceAll(strings.TrimRight(name, ".,;:!?)*_"), "\x00", " "))
			}
		}
	}
	return names
}

// FrontMatter returns the YAML that opens text, and its length with the fences.
func FrontMatter(text string) (string, int) {
	opening, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(opening) != "---" {
		return "", 0
	}
	n := 0
	for line := range strings.Lines(rest) {
		if strings.TrimSpace(line) == "---" {
			return rest[:n], len(opening) + 1 + n + len(line)
		}
		n += len(line)
	}
	return "", 0
}
