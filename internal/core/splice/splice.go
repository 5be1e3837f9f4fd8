package splice

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// style is how new text is laid out among its neighbours.
type style struct {
	newline string
	unit    string // one level of indentation; "" keeps to one line
	space   string // after a colon, and after a comma within a line
}

func styleOf(doc []byte, root *node) style {
	s := style{newline: newlineOf(doc), unit: "  ", space: " "}
	if len(root.items) == 0 {
		return s
	}
	first := root.items[0]
	if doc[first.value.start-1] == ':' {
		s.space = ""
	}
	if !bytes.Contains(doc[root.start:root.end], []byte("\n")) {
		s.unit = ""
	} else if unit := strings.TrimPrefix(indentAt(doc, first.start), indentAt(doc, root.start)); unit != "" {
		s.unit = unit
	}
	return s
}

func newlineOf(doc []byte) string {
	if i := bytes.IndexByte(doc, '\n'); i > 0 && doc[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func lineStart(doc []byte, pos int) int { return bytes.LastIndexByte(doc[:pos], '\n') + 1 }

func pastBlanks(doc []byte, pos int) int { return len(doc) - len(bytes.TrimLeft(doc[pos:], " \t")) }

// indentAt returns the indentation of the line that holds pos.
func indentAt(doc []byte, pos int) string {
	start := lineStart(doc, pos)
	return string(doc[start:pastBlanks(doc, start)])
}

func startsLine(doc []byte, pos int) bool { return pastBlanks(doc, lineStart(doc, pos)) == pos }

func endsLine(doc []byte, pos int) bool {
	pos = pastBlanks(doc, pos)
	return pos == len(doc) || doc[pos] == '\n' || doc[pos] == '\r'
}

// Blank reports whether text holds nothing but space.
func Blank(text []byte) bool { return len(bytes.TrimSpace(prose.WithoutBOM(text))) == 0 }

func splice(doc []byte, from, to int, text string) []byte {
	return slices.Concat(doc[:from], []byte(text), doc[to:])
}

func marshal(value any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return bytes.TrimSpace(buf.Bytes()), err
}

func quote(s string) string {
	out, _ := marshal(s) // a string always encodes
	return string(out)
}

// render lays out a value that starts on a line with the given indentation.
func (s style) render(n *node, indent string) string {
	if n.open == 0 {
		return string(n.scalar)
	}
	parts := make([]string, len(n.items))
	for i, it := range n.items {
		if parts[i] = s.render(it.value, indent+s.unit); n.open == '{' {
			parts[i] = quote(it.key) + ":" + s.space + parts[i]
		}
	}
	if s.unit == "" || len(parts) == 0 {
		return string(n.open) + strings.Join(parts, ","+s.space) + string(n.closer())
	}
	inner := s.newline + indent + s.unit
	return string(n.open) + inner + strings.Join(parts, ","+inner) + s.newline + indent + string(n.closer())
}

// replace puts value in place of an item's.
func (s style) replace(doc []byte, it item, value *node) []byte {
	if !startsLine(doc, it.start) {
		s.unit = ""
	}
	return splice(doc, it.value.start, it.value.end, s.render(value, indentAt(doc, it.start)))
}

// insert adds an item at the end of parent. An array ignores key.
func (s style) insert(doc []byte, parent *node, key string, value *node) []byte {
	label := ""
	if parent.open == '{' {
		label = spellKey(doc, parent, key) + ":" + s.space
	}
	if len(parent.items) == 0 {
		return s.insertFirst(doc, parent, label, value)
	}
	last := parent.items[len(parent.items)-1]
	if !startsLine(doc, last.start) {
		s.unit = ""
		return splice(doc, last.value.end, last.value.end, ","+s.space+label+s.render(value, ""))
	}
	// A comment on the last item's line stays with that item.
	p := parser{doc: doc, pos: max(last.value.end, last.comma+1)}
	at := p.pos
	for p.pos = pastBlanks(doc, at); p.comment(); p.pos = pastBlanks(doc, at) {
		at = p.pos
	}
	if endsLine(doc, at) {
		at = p.pos
	}
	indent := indentAt(doc, last.start)
	text := s.newline + indent + label + s.render(value, indent)
	if last.comma > 0 {
		return splice(doc, at, at, text+",")
	}
	return splice(splice(doc, at, at, text), last.value.end, last.value.end, ",")
}

func (s style) insertFirst(doc []byte, parent *node, label string, value *node) []byte {
	closer := parent.end - 1
	if s.unit == "" {
		return splice(doc, closer, closer, label+s.render(value, ""))
	}
	outer := indentAt(doc, parent.start)
	line := outer + s.unit + label + s.render(value, outer+s.unit) + s.newline
	if startsLine(doc, closer) {
		return splice(doc, lineStart(doc, closer), lineStart(doc, closer), line)
	}
	return splice(doc, closer, closer, s.newline+line+outer)
}

// spellKey leaves a key unquoted where its neighbour is.
func spellKey(doc []byte, parent *node, key string) string {
	p := parser{doc: []byte(key)}
	if len(parent.items) == 0 || key == "" || key[0] <= '9' || p.word("") != key {
		return quote(key)
	}
	if c := doc[parent.items[len(parent.items)-1].start]; c == '"' || c == '\'' {
		return quote(key)
	}
	return key
}

// cut takes item i out of parent, leaving the comments around it.
func cut(doc []byte, parent *node, i int) []byte {
	it := parent.items[i]
	if vacant(doc, parent, i) {
		return splice(doc, parent.start+1, parent.end-1, "")
	}
	from, to := it.start, it.value.end
	if it.comma > 0 {
		doc = splice(doc, it.comma, it.comma+1, "")
	}
	last := i == len(parent.items)-1
	switch next := pastBlanks(doc, to); {
	case startsLine(doc, from) && (endsLine(doc, to) || doc[next] == parent.closer() && i > 0 && Blank(doc[parent.items[i-1].comma+1:from])):
		from = len(bytes.TrimSuffix(doc[:lineStart(doc, from)-1], []byte("\r")))
		if endsLine(doc, to) {
			to = next
		}
	case !startsLine(doc, from) && (last || endsLine(doc, to)):
		from = len(bytes.TrimRight(doc[:from], " \t"))
	default:
		to = next
	}
	doc = splice(doc, from, to, "")
	if it.comma == 0 && i > 0 {
		comma := parent.items[i-1].comma
		doc = splice(doc, comma, comma+1, "")
	}
	return doc
}

// vacant reports whether parent holds nothing but item i, not even a comment.
func vacant(doc []byte, parent *node, i int) bool {
	it := parent.items[i]
	return Blank(doc[parent.start+1:it.start]) && len(bytes.Trim(doc[it.value.end:parent.end-1], ", \t\r\n")) == 0
}
