package notes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	keyProject    = "project"
	keyTask       = "task"
	keyStatus     = "status"
	keyLastAction = "last_action"
	keyNextSteps  = "next_steps"
	keyUpdated    = "updated"
	keyBody       = "body"
	keySession    = "session"
	// keyGuess holds a digest of the rest of the file as a hook wrote it.
	keyGuess = "ctxkeel_guess"
	// keyCleared is when the state was last cleared, which ends older handoffs too.
	keyCleared = "ctxkeel_cleared"

	// unset fills a required field that nobody gave, and reads back as nothing.
	unset = "(not set)"
)

// trackerError is worded as session-state-tracker words it, since scripts match on that.
type trackerError string

func (e trackerError) Error() string { return string(e) }

// ErrNotes refuses a write to a SESSION_STATE.md that is somebody's notes.
const ErrNotes trackerError = "Invalid SESSION_STATE.md: missing YAML frontmatter delimiters (---)"

func yamlError(cause any) error {
	return trackerError(fmt.Sprint("Failed to parse YAML frontmatter: ", cause))
}

// document is SESSION_STATE.md in a form that can be edited without loss.
type document struct {
	preamble string
	// front is the YAML document; its only child is a mapping.
	front *yaml.Node
	body  string
}

// parseDocument gives nil for a text without front matter.
func parseDocument(text string) (*document, error) {
	preamble, rest, _ := cutAtRule(text)
	front, body, closed := cutAtRule(rest)
	if !closed && strings.TrimSpace(text) != "" {
		return nil, nil
	}
	doc := &document{preamble: strings.TrimSpace(preamble), front: &yaml.Node{}, body: strings.TrimSpace(body)}
	err := yaml.Unmarshal([]byte(front), doc.front)
	if len(doc.front.Content) == 0 {
		empty := &yaml.Node{Kind: yaml.MappingNode}
		doc.front = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{empty}, HeadComment: strings.TrimSpace(front)}
	}
	// Notes can have two horizontal rules as well.
	isMapping := doc.mapping().Kind == yaml.MappingNode
	if err == nil && !isMapping || doc.preamble != "" && (doc.value(keyProject) == nil || doc.value(keyTask) == nil) {
		return nil, nil
	}
	if err != nil {
		return nil, yamlError(err)
	}
	return doc, doc.modernize()
}

// cutAtRule splits text around its first line of three dashes.
func cutAtRule(text string) (before, after string, found bool) {
	offset := 0
	for line := range strings.Lines(text) {
		if strings.TrimRight(line, " \t\n") == "---" {
			return text[:offset], text[offset+len(line):], true
		}
		offset += len(line)
	}
	return text, "", false
}

// modernize gives the known keys their usual spelling and type, and undoes version 1's quirks.
func (d *document) modernize() error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(d.mapping().Content, 2) {
		key := canonicalKey(pair[0].Value)
		if seen[key] {
			return yamlError("the key '" + key + "' is given twice")
		}
		seen[key], pair[0].Value = true, key
	}
	if inner := d.text(keyBody); !strings.Contains(d.body, inner) {
		d.body = strings.TrimSpace(d.body + "\n\n" + inner)
	}
	if inner := d.value(keyBody); inner != nil && inner.Kind == yaml.ScalarNode {
		d.remove(keyBody)
	}
	if status := d.text(keyStatus); status != canonicalStatus(status) {
		d.set(keyStatus, canonicalStatus(status))
	}
	if steps := d.value(keyNextSteps); steps != nil && steps.Kind == yaml.ScalarNode {
		list := ParseField(keyNextSteps, d.text(keyNextSteps)).Value
		if text, mistyped := list.(string); mistyped {
			list = []any{text}
		}
		d.set(keyNextSteps, list)
	}
	return nil
}

func canonicalKey(key string) string {
	switch plain := strings.ToLower(strings.Join(strings.FieldsFunc(key, isSeparator), "")); plain {
	case keyProject, keyTask, keyStatus, keyUpdated, keyBody, keySession:
		return plain
	case "lastaction":
		return keyLastAction
	case "nextsteps":
		return keyNextSteps
	}
	return key
}

func canonicalStatus(status string) string {
	if plain := strings.ToLower(strings.Join(strings.FieldsFunc(status, isSeparator), "-")); isStatus(plain) {
		return plain
	}
	return status
}

func isStatus(s string) bool {
	return s == "active" || s == "blocked" || s == "done" || s == "in-progress"
}

func isSeparator(r rune) bool { return r == '_' || r == '-' || r == ' ' }

func (d *document) mapping() *yaml.Node { return d.front.Content[0] }

// index gives the place of a key among the mapping's alternating keys and values, or -1.
func (d *document) index(key string) int {
	for i, node := range d.mapping().Content {
		if i%2 == 0 && canonicalKey(node.Value) == key {
			return i
		}
	}
	return -1
}

func (d *document) value(key string) *yaml.Node {
	i := d.index(key)
	if i < 0 {
		return nil
	}
	node := d.mapping().Content[i+1]
	return cmp.Or(node.Alias, node)
}

// text gives a scalar as it is written, so that "task: 1.10" is not a number.
func (d *document) text(key string) string {
	if node := d.value(key); node != nil && node.ShortTag() != "!!null" {
		return strings.TrimSpace(node.Value)
	}
	return ""
}

// set keeps the key's place, its comments and its quotes.
func (d *document) set(key string, value any) {
	node := toNode(value)
	i := d.index(key)
	if i < 0 {
		d.mapping().Content = append(d.mapping().Content, toNode(key), node)
		return
	}
	name, old := d.mapping().Content[i], d.mapping().Content[i+1]
	node.Anchor, node.HeadComment, node.FootComment = old.Anchor, old.HeadComment, old.FootComment
	if comment := cmp.Or(old.LineComment, name.LineComment); len(node.Content) > 0 {
		name.LineComment = comment
	} else {
		name.LineComment, node.LineComment = "", comment
	}
	if node.Tag == "!!str" && old.Style == yaml.DoubleQuotedStyle && old.Value != "" {
		node.Style = old.Style
	}
	*old = *node
}

// remove hands the key's comments on to the end of the front matter.
func (d *document) remove(key string) {
	i := d.index(key)
	if i < 0 {
		return
	}
	for _, node := range d.mapping().Content[i : i+2] {
		for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
			d.front.FootComment = strings.TrimSpace(d.front.FootComment + "\n" + comment)
		}
	}
	d.mapping().Content = slices.Delete(d.mapping().Content, i, i+2)
}

func (d *document) render() (string, error) {
	d.mapping().Style = 0
	front, err := yaml.Dump(d.front, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	if err != nil {
		return "", fmt.Errorf("encode %s: %w", stateFile, err)
	}
	text := "---\n" + string(front) + "---\n"
	if d.preamble != "" {
		text = d.preamble + "\n\n" + text
	}
	if d.body != "" {
		text += d.body + "\n"
	}
	return text, nil
}

func parseState(text string) (*State, error) {
	doc, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	if doc == nil {
		return &State{Notes: true, Body: strings.TrimSpace(text)}, nil
	}
	given := func(key string) string {
		if text := doc.text(key); text != unset {
			return text
		}
		return ""
	}
	state := &State{
		Project: given(keyProject), Task: given(keyTask), Status: given(keyStatus), LastAction: given(keyLastAction),
		Updated: parseTime(doc.text(keyUpdated)), Body: doc.body, Session: doc.text(keySession),
		Guessed: isGuess(text, doc.text(keyGuess)), cleared: parseTime(doc.text(keyCleared)),
	}
	// Decoding the whole at once lets the library refuse aliases that multiply.
	if err := doc.front.Decode(new(any)); err != nil {
		return nil, yamlError(err)
	}
	for pair := range slices.Chunk(doc.mapping().Content, 2) {
		state.addField(pair[0].Value, cmp.Or(pair[1].Alias, pair[1]))
	}
	return state, nil
}

func (s *State) addField(key string, node *yaml.Node) {
	value := fromNode(node)
	switch key {
	case keyGuess, keyCleared, keyBody:
		return
	case keyProject, keyTask, keyStatus, keyLastAction, keySession:
		if node.Kind == yaml.ScalarNode && value != nil {
			value = node.Value
		}
	case keyUpdated:
		if !s.Updated.IsZero() {
			value = s.Updated.Format(timeLayout)
		}
	case keyNextSteps:
		items, _ := value.([]any)
		for _, item := range items {
			if step := stepText(item); step != "" {
				s.NextSteps = append(s.NextSteps, step)
			}
		}
	}
	s.fields = append(s.fields, Field{key, value})
}

// stepText reads "- Fix: the parser" as the text that it was meant to be.
func stepText(item any) string {
	if object, ok := item.(map[string]any); ok && len(object) == 1 {
		for key, value := range object {
			return strings.TrimSpace(key + ": " + display(value))
		}
	}
	return strings.TrimSpace(display(item))
}

// fromNode gives a value that JSON can hold, or else the node's text.
func fromNode(node *yaml.Node) any {
	var value any
	if node.ShortTag() == "!!timestamp" || node.Decode(&value) != nil {
		return node.Value
	}
	if _, err := json.Marshal(value); err != nil {
		text, _ := yaml.Dump(node) // it has just been decoded
		return strings.TrimSpace(string(text))
	}
	return value
}

// toNode takes a value that JSON can hold, all of which YAML can.
func toNode(value any) *yaml.Node {
	node := &yaml.Node{}
	_ = node.Encode(value)
	return node
}
