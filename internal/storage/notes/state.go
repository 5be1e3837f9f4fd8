package notes

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// State is SESSION_STATE.md. A field that the file does not give is zero.
type State struct {
	Project, Task, Status, LastAction string
	NextSteps                         []string
	Updated                           time.Time
	Body                              string
	// Session is who wrote it, if that is known.
	Session string
	// Guessed says that a hook wrote it and nobody has changed it since.
	Guessed bool
	// Notes says that the file has no front matter. It is somebody's notes: all of
	// it is in Body, and it is never rewritten.
	Notes bool

	fields  []Field
	cleared time.Time
}

// Field is one key of the state, with a value such as JSON could hold.
type Field struct {
	Key   string
	Value any
}

// ReadState reads the state without validating it. If the file is missing or
// empty, the error is [fs.ErrNotExist].
func (f Folder) ReadState() (*State, error) {
	text, err := f.readText(stateFile, maxState)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s is empty: %w", f.StatePath(), fs.ErrNotExist)
	}
	return parseState(text)
}

// ClearedAt gives the time at which a folder's state was last cleared, or the zero time.
func ClearedAt(f Folder) time.Time {
	state, err := f.ReadState()
	if err != nil {
		return time.Time{}
	}
	return state.cleared
}

// Empty reports whether the state says nothing, as after [Folder.ClearState].
func (s *State) Empty() bool {
	return s.Project+s.Task+s.Status+s.LastAction+s.Body == "" && len(s.NextSteps) == 0
}

// Fields gives the front matter in the file's order, unknown keys included, and then the body.
func (s *State) Fields() []Field {
	return append(s.fields[:len(s.fields):len(s.fields)], Field{keyBody, s.Body})
}

// Unsaved readies for showing a state that no file holds.
func Unsaved(s State) *State {
	steps := []any{}
	for _, step := range s.NextSteps {
		steps = append(steps, step)
	}
	s.fields = []Field{{keyProject, s.Project}, {keyTask, s.Task}, {keyStatus, s.Status}, {keyLastAction, s.LastAction}, {keyNextSteps, steps}}
	return &s
}

// MarshalJSON gives [State.Fields] as one object.
func (s *State) MarshalJSON() ([]byte, error) {
	var members []string
	for _, field := range s.Fields() {
		member, err := json.Marshal(map[string]any{field.Key: field.Value})
		if err != nil {
			return nil, err
		}
		members = append(members, string(member[1:len(member)-1]))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Show lays the state out as session-state-tracker's "show" does, ending in a newline.
func (s *State) Show() string {
	var out strings.Builder
	var updated string
	out.WriteString("--- SESSION STATE ---\n")
	for _, field := range s.fields {
		switch items, isList := field.Value.([]any); {
		case field.Key == keyUpdated:
			updated = "\nupdated: " + display(field.Value) + "\n"
		case isList:
			fmt.Fprintf(&out, "%s:\n", field.Key)
			for _, item := range items {
				fmt.Fprintf(&out, "  - %s\n", display(item))
			}
		default:
			fmt.Fprintf(&out, "%s: %s\n", field.Key, display(field.Value))
		}
	}
	out.WriteString(updated)
	if s.Body != "" {
		fmt.Fprintf(&out, "\n--- Context ---\n%s\n", s.Body)
	}
	return out.String()
}

func display(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	data, _ := json.Marshal(value) // every value came through JSON
	return string(data)
}

// ParseField makes a field from a command line. The text of next_steps is a JSON
// array or a single step; any other is taken as it is.
func ParseField(key, text string) Field {
	if key = canonicalKey(key); key != keyNextSteps {
		return Field{key, text}
	}
	steps := []any{}
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "", trimmed[0] == '[' && json.Unmarshal([]byte(text), &steps) == nil:
		return Field{key, steps}
	case strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(trimmed, "[")), `"`) && trimmed[0] == '[':
		return Field{key, text} // mistyped JSON, which validation will name
	}
	return Field{key, []any{text}}
}

// timeLayout is the only spelling that session-state-tracker writes.
const timeLayout = "2006-01-02T15:04:05.000Z"

// parseTime reads a time as people and programs spell it, in UTC unless it gives
// an offset. It is zero if the text could mean two days, as 02/03/2026 could.
func parseTime(text string) time.Time {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) == 10 {
		return time.Unix(n, 0).UTC()
	} else if err == nil && len(text) == 13 {
		return time.UnixMilli(n).UTC()
	}
	text, _, _ = strings.Cut(text, " (") // JavaScript ends with the zone's name
	text = oneLine(strings.ReplaceAll(strings.ToUpper(text), ",", " "))
	for _, date := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2-Jan-2006",
		"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006", "Mon Jan 2 2006",
	} {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "", "T15:04", " 15:04", "T150405", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " GMT-0700"} {
				if at, err := time.Parse(date+clock+zone, text); err == nil {
					return at.UTC()
				}
			}
		}
	}
	return time.Time{}
}
