package splice

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Decode reads JSON, JSONC or JSON5 into v. A blank doc is an empty object.
func Decode(doc []byte, v any) error {
	raw, err := Get(doc)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, v)
}

// DecodeFirst reads the JSON5 value that text starts with into v, whatever follows it.
func DecodeFirst(text []byte, v any) error {
	p := parser{doc: text}
	p.skip()
	first, err := p.value(0)
	if err != nil {
		return err
	}
	return json.Unmarshal(first.standard(nil), v)
}

// Get returns the value at path as standard JSON, or nil if there is none.
func Get(doc []byte, path ...string) (json.RawMessage, error) {
	e := edit(doc)
	if n := e.root.find(steps(path)...); n != nil {
		return n.standard(nil), nil
	}
	return nil, e.err
}

// Set puts value at path, making its parents. An equal value is left as it is.
func Set(doc []byte, value any, path ...string) ([]byte, error) {
	e := edit(doc)
	e.set(value, steps(path)...)
	return e.result()
}

// Delete removes the value at path, and the parents that this leaves empty.
func Delete(doc []byte, path ...string) ([]byte, error) {
	e := edit(doc)
	for e.err == nil && e.root.find(steps(path)...) != nil { // a key can occur twice
		e.remove(steps(path)...)
	}
	return e.result()
}

// Append adds value to the array at path, making the array if there is none.
func Append(doc []byte, value any, path ...string) ([]byte, error) {
	e := edit(doc)
	e.add(value, steps(path)...)
	return e.result()
}

// Filter removes the elements that drop picks from the array at path. If that
// empties the array, it goes too, as in Delete.
func Filter(doc []byte, drop func(json.RawMessage) bool, path ...string) ([]byte, error) {
	e := edit(doc)
	for i, it := range slices.Backward(e.root.find(steps(path)...).children('[')) {
		if drop(it.value.standard(nil)) {
			e.remove(append(steps(path), i)...)
		}
	}
	return e.result()
}

func steps(keys []string) []any {
	path := make([]any, len(keys))
	for i, key := range keys {
		path[i] = key
	}
	return path
}

// editor changes a document one splice at a time, and stops at the first error.
// Its paths hold keys and array indexes.
type editor struct {
	given, doc []byte
	root       *node
	changed    bool
	err        error
}

func edit(doc []byte) *editor {
	e := &editor{given: doc, doc: doc}
	if e.root, e.err = parse(doc); e.root == nil && e.err == nil {
		object := "{}" + newlineOf(doc)
		if last := doc[lineStart(doc, len(doc)):]; !Blank(last) {
			object = newlineOf(doc) + object
		}
		e.doc = slices.Concat(doc, []byte(object))
		e.root, e.err = parse(e.doc)
	}
	return e
}

func (e *editor) result() ([]byte, error) {
	switch {
	case e.err != nil:
		return nil, e.err
	case !e.changed:
		return e.given, nil
	}
	return e.doc, nil
}

// accept takes spliced as the document if it means what the tree now does.
func (e *editor) accept(spliced []byte) {
	root, err := parse(spliced)
	switch {
	case err != nil:
		e.err = fmt.Errorf("after the edit: %w", err)
	case root == nil || !bytes.Equal(root.standard(nil), e.root.standard(nil)):
		e.err = errors.New("the edit would change other settings")
	default:
		e.doc, e.root, e.changed = spliced, root, true
	}
}

// encode returns value as a tree, or nil once there is an error.
func (e *editor) encode(value any) (n *node) {
	var raw []byte
	if e.err == nil {
		raw, e.err = marshal(value)
	}
	if e.err == nil {
		n, e.err = parse(raw)
	}
	return n
}

func (e *editor) set(value any, path ...any) {
	n := e.encode(value)
	if n == nil {
		return
	}
	if len(path) == 0 {
		e.err = errors.New("no key given")
		return
	}
	if old := e.root.find(path...); old != nil && sameJSON(old.standard(nil), n.standard(nil)) {
		return
	}
	// Wrap the value in each parent that is missing or null.
	last := len(path) - 1
	for ; last > 0 && absent(e.root.find(path[:last]...)); last-- {
		n = &node{open: '{', items: []item{{key: fmt.Sprint(path[last]), value: n}}}
	}
	parent, style := e.root.find(path[:last]...), styleOf(e.doc, e.root)
	switch i := parent.index(path[last]); {
	case i >= 0:
		spliced := style.replace(e.doc, parent.items[i], n)
		parent.items[i].value = n
		e.accept(spliced)
	case parent.open == '{':
		e.insert(parent, fmt.Sprint(path[last]), n)
	default:
		e.err = fmt.Errorf("%s is not an object", e.describe(path[:last]))
	}
}

func absent(n *node) bool { return n == nil || string(n.scalar) == "null" }

func (e *editor) add(value any, path ...any) {
	switch array, n := e.root.find(path...), e.encode(value); {
	case n == nil:
	case absent(array):
		e.set([]any{value}, path...)
	case array.open == '[':
		e.insert(array, "", n)
	default:
		e.err = fmt.Errorf("%s is not an array", e.describe(path))
	}
}

func (e *editor) insert(parent *node, key string, value *node) {
	spliced := styleOf(e.doc, e.root).insert(e.doc, parent, key, value)
	parent.items = append(parent.items, item{key: key, value: value})
	e.accept(spliced)
}

// remove cuts the value at path, which exists, with the parents that hold nothing else.
func (e *editor) remove(path ...any) {
	if e.err == nil && len(path) == 0 {
		e.err = errors.New("no key given")
	}
	for last := len(path) - 1; e.err == nil; last-- {
		parent := e.root.find(path[:last]...)
		if i := parent.index(path[last]); last == 0 || !vacant(e.doc, parent, i) || e.shadows(path[:last]) {
			spliced := cut(e.doc, parent, i)
			parent.items = slices.Delete(parent.items, i, i+1)
			e.accept(spliced)
			return
		}
	}
}

// shadows reports whether removing path would bring an earlier member of the
// same name into force.
func (e *editor) shadows(path []any) bool {
	parent, step := e.root.find(path[:len(path)-1]...), path[len(path)-1]
	return slices.ContainsFunc(parent.items[:parent.index(step)], func(it item) bool { return step == it.key })
}

func (e *editor) describe(path []any) string {
	names := make([]string, len(path))
	for i, step := range path {
		names[i] = fmt.Sprint(step)
	}
	if len(path) == 0 {
		names = []string{"the top level"}
	}
	return errorAt(e.doc, e.root.find(path...).start, strings.Join(names, ".")).Error()
}

// sameJSON compares two standard JSON values, whatever the order of their keys.
func sameJSON(a, b []byte) bool {
	var values [2]any
	for i, raw := range [][]byte{a, b} {
		dec := json.NewDecoder(bytes.NewReader(raw))
		dec.UseNumber()
		if dec.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(values[0], values[1])
}
