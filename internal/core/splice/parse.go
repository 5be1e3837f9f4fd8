package splice

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Settings past these limits are refused.
const (
	maxSize  = 32 << 20
	maxDepth = 200
)

// node is a value and its place in the document.
type node struct {
	start, end int
	open       byte   // '{' or '[', and 0 for a scalar
	scalar     []byte // as standard JSON
	items      []item
}

// item is a member of an object or an element of an array.
type item struct {
	key   string
	start int
	value *node
	comma int // where the comma after it is, or 0
}

// parser reads JSON5, which includes JSON and JSONC. No library reports where
// each JSON5 value lies, and splicing needs that.
type parser struct {
	doc []byte
	pos int
}

// parse returns nil for a document of only space and comments.
func parse(doc []byte) (*node, error) {
	if err := checkText(doc); err != nil {
		return nil, err
	}
	p := parser{doc: doc}
	if p.skip(); p.pos == len(doc) {
		return nil, nil
	}
	root, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.skip(); p.pos < len(doc) {
		return nil, p.expected("the end of the file")
	}
	return root, nil
}

func checkText(doc []byte) error {
	if len(doc) > maxSize {
		return fmt.Errorf("larger than %d MiB", maxSize>>20)
	}
	if i := bytes.IndexByte(doc, 0); i >= 0 {
		return errorAt(doc, i, "a zero byte; if the file is UTF-16, save it as UTF-8")
	}
	return nil
}

// errorAt never quotes the document, which may hold secrets.
func errorAt(doc []byte, pos int, problem string) error {
	line := prose.WithoutBOM(doc[lineStart(doc, pos):pos])
	return fmt.Errorf("line %d, column %d: %s", bytes.Count(doc[:pos], []byte("\n"))+1, utf8.RuneCount(line)+1, problem)
}

func (p *parser) expected(what string) error {
	if p.at("/*") {
		return errorAt(p.doc, p.pos, "unclosed comment")
	}
	return errorAt(p.doc, p.pos, "expected "+what)
}

func (p *parser) at(s string) bool {
	return len(p.doc)-p.pos >= len(s) && string(p.doc[p.pos:p.pos+len(s)]) == s
}

func (p *parser) take(s string) bool {
	ok := p.at(s)
	if ok {
		p.pos += len(s)
	}
	return ok
}

// skip passes space and comments.
func (p *parser) skip() {
	for p.pos < len(p.doc) {
		if r, n := utf8.DecodeRune(p.doc[p.pos:]); unicode.IsSpace(r) || r == '\ufeff' {
			p.pos += n
		} else if !p.comment() {
			return
		}
	}
}

// comment passes one comment, if one is next.
func (p *parser) comment() bool {
	switch {
	case p.at("//"):
		for p.pos < len(p.doc) && !p.at("\n") && !p.at("\r") {
			p.pos++
		}
		return true
	case p.at("/*"):
		if n := bytes.Index(p.doc[p.pos+2:], []byte("*/")); n >= 0 {
			p.pos += n + 4
			return true
		}
	}
	return false
}

func (p *parser) value(depth int) (*node, error) {
	if depth > maxDepth {
		return nil, errorAt(p.doc, p.pos, fmt.Sprintf("nested more than %d deep", maxDepth))
	}
	n := &node{start: p.pos}
	var err error
	switch {
	case p.take("{"):
		n.open = '{'
		err = p.items(n, "}", depth)
	case p.take("["):
		n.open = '['
		err = p.items(n, "]", depth)
	case p.at(`"`), p.at("'"):
		n.scalar, err = p.quoted()
	default:
		if n.scalar = literal(p.word("+-.")); n.scalar == nil {
			p.pos = n.start
			err = p.expected("a value")
		}
	}
	n.end = p.pos
	return n, err
}

func (p *parser) items(n *node, closer string, depth int) error {
	for p.skip(); !p.take(closer); p.skip() {
		it := item{start: p.pos}
		var err error
		if n.open == '{' {
			if it.key, err = p.key(); err != nil {
				return err
			}
		}
		if it.value, err = p.value(depth + 1); err != nil {
			return err
		}
		if p.skip(); p.take(",") {
			it.comma = p.pos - 1
		} else if !p.at(closer) {
			return p.expected("a comma or " + closer)
		}
		n.items = append(n.items, it)
	}
	return nil
}

// key reads a member's name and its colon.
func (p *parser) key() (key string, err error) {
	if p.at(`"`) || p.at("'") {
		raw, err := p.quoted()
		if err != nil {
			return "", err
		}
		if err := json.Unmarshal(raw, &key); err != nil {
			return "", err
		}
	} else if key = p.word(""); key == "" {
		return "", p.expected("a key or }")
	}
	if p.skip(); !p.take(":") {
		return "", p.expected("a colon")
	}
	p.skip()
	return key, nil
}

func (p *parser) word(also string) string {
	start := p.pos
	for p.pos < len(p.doc) {
		r, n := utf8.DecodeRune(p.doc[p.pos:])
		if !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && r != '_' && r != '$' && !strings.ContainsRune(also, r) {
			break
		}
		p.pos += n
	}
	return string(p.doc[start:p.pos])
}

// quoted reads a string and returns it as standard JSON.
func (p *parser) quoted() ([]byte, error) {
	start, quote := p.pos, p.doc[p.pos]
	out := []byte{'"'}
	for p.pos++; p.pos < len(p.doc) && !p.at("\n") && !p.at("\r"); {
		c := p.doc[p.pos]
		p.pos++
		switch {
		case c == quote:
			if out = append(out, '"'); !json.Valid(out) {
				return nil, errorAt(p.doc, start, "bad escape in string")
			}
			return out, nil
		case c == '\\':
			out = append(out, p.escape()...)
		case c == '"':
			out = append(out, `\"`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return nil, errorAt(p.doc, start, "unclosed string")
}

// escape translates what follows a backslash.
func (p *parser) escape() string {
	switch {
	case p.pos == len(p.doc), p.take("\r\n"), p.take("\n"), p.take("\r"), p.take("\u2028"), p.take("\u2029"):
		return ""
	case p.take("x"):
		return `\u00`
	case p.take("v"):
		return `\u000b`
	case p.take("0"):
		return `\u0000`
	case p.take("'"):
		return "'"
	case strings.IndexByte(`"\/bfnrtu`, p.doc[p.pos]) >= 0:
		p.pos++
		return string(p.doc[p.pos-2 : p.pos])
	}
	return "" // any other character stands for itself
}

// literal returns a keyword or number as standard JSON, or nil if it is neither.
func literal(word string) []byte {
	if json.Valid([]byte(word)) {
		return []byte(word)
	}
	sign, digits := "", strings.TrimPrefix(word, "+")
	if strings.HasPrefix(word, "-") {
		sign, digits = "-", word[1:]
	}
	if digits == "Infinity" || digits == "NaN" {
		return []byte("null")
	}
	digits = strings.ToLower(digits)
	if strings.ContainsAny(digits[:min(1, len(digits))], "+-") {
		return nil
	}
	if _, err := strconv.ParseFloat(digits+"p0", 64); err == nil && !strings.ContainsAny(digits, "._") {
		if n, ok := new(big.Int).SetString(sign+digits, 0); ok {
			return n.Append(nil, 10)
		}
	}
	if _, err := strconv.ParseFloat(digits, 64); err != nil {
		return nil
	}
	if digits[0] == '.' {
		digits = "0" + digits
	}
	if out := []byte(sign + strings.Replace(strings.TrimSuffix(digits, "."), ".e", "e", 1)); json.Valid(out) {
		return out
	}
	return nil
}

// standard appends n as compact standard JSON. Of members with one name only
// the last is kept, as the hosts do.
func (n *node) standard(out []byte) []byte {
	if n.open == 0 {
		return append(out, n.scalar...)
	}
	last := map[string]int{}
	for i, it := range n.items {
		last[it.key] = i
	}
	out = append(out, n.open)
	for i, it := range n.items {
		if n.open == '{' {
			if last[it.key] != i {
				continue
			}
			out = append(append(out, quote(it.key)...), ':')
		}
		if out = it.value.standard(out); i < len(n.items)-1 {
			out = append(out, ',')
		}
	}
	return append(out, n.closer())
}

func (n *node) closer() byte {
	if n.open == '{' {
		return '}'
	}
	return ']'
}

// index returns where a key or an array index is among n's items, or -1.
func (n *node) index(step any) int {
	if i, ok := step.(int); ok && n.open == '[' && i < len(n.items) {
		return i
	}
	for i := len(n.items) - 1; i >= 0 && n.open == '{'; i-- {
		if step == n.items[i].key {
			return i
		}
	}
	return -1
}

// find returns the value at path, or nil.
func (n *node) find(path ...any) *node {
	for _, step := range path {
		if n == nil {
			return nil
		}
		i := n.index(step)
		if i < 0 {
			return nil
		}
		n = n.items[i].value
	}
	return n
}

// text returns the value if it is a string, and otherwise "".
func (n *node) text() (s string) {
	if n == nil || json.Unmarshal(n.scalar, &s) != nil {
		return ""
	}
	return s
}

// children returns the items of a value that is of the kind that open starts.
func (n *node) children(open byte) []item {
	if n == nil || n.open != open {
		return nil
	}
	return n.items
}
