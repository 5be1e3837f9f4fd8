package splice

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// TOMLTable is the edit that sets one table of a TOML file to value, a struct or
// map. It finds the table by its keys, so it outlasts a host's rewriting of the file.
func TOMLTable(path, about string, value any, keys ...string) Edit {
	return Edit{
		Path:   path,
		About:  about,
		Add:    func(doc []byte) ([]byte, error) { return setTable(doc, value, keys) },
		Remove: func(doc []byte) ([]byte, error) { return setTable(doc, nil, keys) },
	}
}

// setTable removes the table if value is nil.
func setTable(doc []byte, value any, keys []string) ([]byte, error) {
	if len(keys) == 0 {
		return nil, errors.New("no key given")
	}
	body := prose.WithoutBOM(doc)
	before, err := decodeTOML(body)
	if err != nil {
		return nil, err
	}
	table, wanted, err := encodeTable(value, keys)
	if err != nil {
		return nil, err
	}
	if reflect.DeepEqual(extract(before, keys), wanted) {
		return doc, nil
	}
	out, inline := cutTable(body, keys)
	newline := newlineOf(body)
	switch {
	case value == nil:
	case inline.depth > 0:
		if out, err = inline.insert(out, wanted, keys); err != nil {
			return nil, err
		}
	case len(out) == 0:
		out = []byte(strings.ReplaceAll(table, "\n", newline))
	case bytes.HasSuffix(out, []byte("\n")):
		out = slices.Concat(out, []byte(strings.ReplaceAll("\n"+table, "\n", newline)))
	default: // end as the file did, without a newline, so that removal is exact
		out = slices.Concat(out, []byte(strings.ReplaceAll("\n\n"+strings.TrimSuffix(table, "\n"), "\n", newline)))
	}
	after, err := decodeTOML(out)
	if err != nil {
		return nil, fmt.Errorf("no place for [%s]: %w", strings.Join(keys, "."), err)
	}
	// Compared as text, since NaN does not equal itself.
	if !reflect.DeepEqual(extract(after, keys), wanted) || fmt.Sprint(after) != fmt.Sprint(before) {
		return nil, errors.New("the edit would change other settings")
	}
	return append(append([]byte{}, doc[:len(doc)-len(body)]...), out...), nil
}

func decodeTOML(doc []byte) (map[string]any, error) {
	if err := checkText(doc); err != nil {
		return nil, err
	}
	tree := map[string]any{}
	err := toml.Unmarshal(doc, &tree)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := bad.Position()
		err = fmt.Errorf("line %d, column %d: %w", line, column, err)
	}
	return tree, err
}

// encodeTable returns the table's text, and its value as a decoder sees it.
func encodeTable(value any, keys []string) (string, any, error) {
	if value == nil {
		return "", nil, nil
	}
	text, err := toml.Marshal(nest(value, keys))
	if err != nil {
		return "", nil, err
	}
	for range keys[1:] { // the parents' headers may be in the file already
		_, text, _ = bytes.Cut(bytes.TrimLeft(text, "\n"), []byte("\n"))
	}
	tree, err := decodeTOML(text)
	return string(text), extract(tree, keys), err
}

func nest(value any, keys []string) any {
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	return value
}

// extract takes the value at keys out of tree, with any parents that are empty.
func extract(tree map[string]any, keys []string) any {
	value := tree[keys[0]]
	if len(keys) > 1 {
		child, ok := value.(map[string]any)
		if !ok {
			return nil
		}
		if value = extract(child, keys[1:]); len(child) > 0 {
			return value
		}
	}
	delete(tree, keys[0])
	return value
}

// inlineParent is an inline table above ours, which no header can extend.
type inlineParent struct {
	depth int // how many of the keys lead to it; 0 if there is none
	brace int
}

func (p inlineParent) insert(doc []byte, value any, keys []string) ([]byte, error) {
	var buf bytes.Buffer
	if err := toml.NewEncoder(&buf).SetTablesInline(true).Encode(nest(value, keys[p.depth:])); err != nil {
		return nil, err
	}
	text, at := strings.TrimSpace(buf.String()), pastBlanks(doc, p.brace+1)
	if doc[at] != '}' {
		text += ", "
	}
	return splice(doc, at, at, text), nil
}

// cutTable removes every header and key at or under keys from a valid document.
// Comments on lines of their own stay.
func cutTable(doc []byte, keys []string) ([]byte, inlineParent) {
	var (
		p       unstable.Parser
		section []string
		cuts    [][2]int
		inline  inlineParent
	)
	under := func(path, prefix []string) bool {
		return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
	}
	var descend func(pair *unstable.Node, path []string)
	descend = func(pair *unstable.Node, path []string) {
		if pair.Value().Kind != unstable.InlineTable || !under(keys, path) {
			return
		}
		inline = inlineParent{len(path), int(pair.Value().Raw.Offset)}
		for members := pair.Value().Children(); members.Next(); {
			member := members.Node()
			name, from, to := locate(member)
			if name = slices.Concat(path, name); under(name, keys) {
				cuts = append(cuts, withComma(doc, from, to))
			} else {
				descend(member, name)
			}
		}
	}
	for p.Reset(doc); p.NextExpression(); {
		expr := p.Expression()
		path, from, to := locate(expr)
		header := expr.Kind != unstable.KeyValue
		if header {
			section = path
		} else {
			path = slices.Concat(section, path)
		}
		if under(path, keys) {
			cuts = append(cuts, wholeLines(doc, from, to, header))
		} else if !header {
			descend(expr, path)
		}
	}
	out, kept := []byte{}, 0
	for _, c := range cuts {
		out, kept = append(out, doc[kept:max(kept, c[0])]...), c[1]
	}
	if out = append(out, doc[kept:]...); kept == len(doc) && !bytes.HasSuffix(doc, []byte("\n")) {
		out = bytes.TrimSuffix(out, []byte(newlineOf(doc)))
	}
	return out, inline
}

// locate returns the key of a header or a pair, and the bytes that it covers.
func locate(expr *unstable.Node) (key []string, from, to int) {
	for parts := expr.Key(); parts.Next(); {
		part := parts.Node()
		if key == nil {
			from = int(part.Raw.Offset)
		}
		key, to = append(key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return key, from, max(to, int(expr.Raw.Offset+expr.Raw.Length))
}

// wholeLines widens a range to its lines, and for a header to a blank line above.
func wholeLines(doc []byte, from, to int, header bool) [2]int {
	from = lineStart(doc, from)
	if header && from > 0 && Blank(doc[lineStart(doc, from-1):from]) {
		from = lineStart(doc, from-1)
	}
	_, rest, _ := bytes.Cut(doc[to:], []byte("\n"))
	return [2]int{from, len(doc) - len(rest)}
}

// withComma widens a member of an inline table to the comma after it, or else before.
func withComma(doc []byte, from, to int) [2]int {
	if next := pastBlanks(doc, to); doc[next] == ',' {
		return [2]int{from, pastBlanks(doc, next+1)}
	}
	if before := bytes.TrimRight(doc[:from], " \t"); bytes.HasSuffix(before, []byte(",")) {
		from = len(before) - 1
	}
	return [2]int{from, to}
}

// CheckTOML refuses a document with more than limit of the marks that make keys and nest them.
// A small file with many of them would keep a parser busy for minutes.
func CheckTOML(doc []byte, limit int) error {
	marks := 0
	for _, mark := range []string{"=", ".", "[", "{"} {
		marks += bytes.Count(doc, []byte(mark))
	}
	if marks > limit {
		return fmt.Errorf("holds more than %d keys, dots, tables and lists", limit)
	}
	return nil
}
