package notes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// errKept is how an edit leaves the state as it is.
var errKept = errors.New("the state is kept")

// WriteState merges fields into the state, on purpose, and returns the result. It
// keeps unknown keys, their order, comments and the body, which the field "body"
// replaces. Required fields that are still missing get defaults. What a hook
// guessed is carried over only if it guessed it for this same session.
func (f Folder) WriteState(ctx context.Context, fields []Field, session string, now time.Time) (*State, error) {
	fields, err := checkFields(fields)
	if err != nil {
		return nil, err
	}
	return editState(ctx, f, func(doc *document, old *State) error {
		if old.Guessed && old.Session != session {
			doc.blank()
		} else if takesOver(old, fields, session) {
			doc.blankWork()
		}
		doc.fill(f, old)
		doc.sign(session, now)
		for _, field := range fields {
			switch {
			case field.Key == keyBody:
				doc.body = display(field.Value)
			case field.Key != keySession || session == "":
				doc.set(field.Key, field.Value)
			}
		}
		return doc.validate()
	})
}

// takesOver reports whether one session is putting its own task in place of another's.
// The status and the steps belonged to the old task, so they go with it.
func takesOver(old *State, fields []Field, session string) bool {
	return session != "" && old.Session != "" && old.Session != session &&
		slices.ContainsFunc(fields, func(f Field) bool { return f.Key == keyTask && f.Value != old.Task })
}

// GuessState writes what a hook inferred, and reports whether it did. It replaces
// only a missing or cleared state, or a guess that nobody has touched.
func (f Folder) GuessState(ctx context.Context, guess State, now time.Time) (written bool, err error) {
	_, err = editState(ctx, f, func(doc *document, old *State) error {
		if !old.Guessed && !old.Empty() {
			return errKept
		}
		doc.blank()
		doc.set(keyProject, clean(guess.Project))
		doc.set(keyTask, clean(guess.Task))
		doc.set(keyStatus, canonicalStatus(guess.Status))
		doc.set(keyLastAction, clean(guess.LastAction))
		var steps []any
		for _, step := range guess.NextSteps {
			steps = append(steps, clean(step))
		}
		doc.set(keyNextSteps, steps)
		doc.body = clean(guess.Body)
		doc.fill(f, old)
		doc.sign(guess.Session, now)
		doc.set(keyGuess, unsealed)
		return doc.validate()
	})
	if errors.Is(err, errKept) || errors.Is(err, ErrNotes) {
		return false, nil
	}
	return err == nil, err
}

// ClearState empties the state, keeping unknown keys and comments. Afterwards
// neither it nor an earlier handoff resumes.
func (f Folder) ClearState(ctx context.Context, now time.Time) error {
	_, err := editState(ctx, f, func(doc *document, _ *State) error {
		doc.blank()
		doc.sign("", now)
		doc.set(keyCleared, now.UTC().Format(timeLayout))
		return nil
	})
	return err
}

// MoveState moves the state to another folder, which must have none.
func (f Folder) MoveState(ctx context.Context, to Folder) error {
	if f == to {
		return nil
	}
	return f.change(ctx, func(from tree) error {
		content, _, err := from.read(stateFile, maxState)
		if err == nil {
			err = to.change(ctx, func(t tree) error { return t.replace(stateFile, content, nil) })
		}
		if err != nil {
			return err
		}
		return from.root.Remove(from.local(stateFile))
	})
}

func editState(ctx context.Context, f Folder, edit func(*document, *State) error) (state *State, err error) {
	err = f.change(ctx, func(t tree) error {
		return t.update(stateFile, maxState, func(raw string) (string, error) {
			decoded := prose.Decode(raw)
			text, err := editText(unixLines(decoded), edit)
			if err == nil {
				// Nothing is written that cannot be read back.
				state, err = parseState(text)
			}
			return linesLike(decoded, text), err
		})
	})
	if err != nil {
		return nil, err
	}
	return state, nil
}

func editText(text string, edit func(*document, *State) error) (string, error) {
	old, err := parseState(text)
	if err != nil {
		return "", err
	}
	if old.Notes {
		return "", ErrNotes
	}
	doc, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	doc.remove(keyGuess)
	if err := edit(doc, old); err != nil {
		return "", err
	}
	text, err = doc.render()
	if doc.value(keyGuess) != nil {
		text = strings.Replace(text, guessLine(unsealed), guessLine(seal(text)), 1)
	}
	return text, err
}

// unsealed stands in for the digest while that is worked out.
const unsealed = "v1-"

func guessLine(mark string) string { return "\n" + keyGuess + ": " + mark }

// seal ignores spacing, which editors change unasked.
func seal(text string) string { return unsealed + digest(oneLine(text)) }

func isGuess(text, mark string) bool {
	return mark != "" && mark == seal(strings.Replace(text, guessLine(mark), guessLine(unsealed), 1))
}

func (d *document) blank() {
	d.set(keyProject, "")
	d.blankWork()
	d.body = ""
}

func (d *document) blankWork() {
	for _, key := range []string{keyTask, keyStatus, keyLastAction} {
		d.set(key, "")
	}
	d.set(keyNextSteps, []any{})
}

// fill gives each required field that is missing or blank a default.
func (d *document) fill(f Folder, old *State) {
	project := cmp.Or(f.Project, filepath.Base(f.Root))
	if old.Guessed {
		project = cmp.Or(old.Project, project) // the project is the same for every session here
	}
	for _, field := range []Field{
		{keyProject, clean(project)}, {keyTask, unset}, {keyStatus, "active"}, {keyLastAction, unset}, {keyNextSteps, []any{}},
	} {
		if node := d.value(field.Key); node == nil || len(node.Content) == 0 && d.text(field.Key) == "" {
			d.set(field.Key, field.Value)
		}
	}
}

func (d *document) sign(session string, now time.Time) {
	d.set(keyUpdated, now.UTC().Format(timeLayout))
	if session == "" {
		d.remove(keySession)
	} else {
		d.set(keySession, session)
	}
}

// validate checks the required fields, whether they are new or were there before.
func (d *document) validate() error {
	var fields []Field
	for _, key := range []string{keyProject, keyTask, keyStatus, keyLastAction, keyNextSteps} {
		field := Field{key, d.text(key)}
		if node := d.value(key); len(node.Content) > 0 || key == keyNextSteps {
			field.Value = fromNode(node)
		}
		fields = append(fields, field)
	}
	return validate(fields)
}

// checkFields gives fields with their usual spelling and JSON's types, validated and redacted.
func checkFields(fields []Field) ([]Field, error) {
	if len(fields) == 0 {
		return nil, errors.New("no fields to write")
	}
	checked := slices.Clone(fields)
	for i, field := range fields {
		key := canonicalKey(field.Key)
		if strings.TrimSpace(key) == "" || key == keyGuess || key == keyCleared {
			return nil, fmt.Errorf("%q cannot be a key", key)
		}
		var value any
		data, err := json.Marshal(field.Value)
		if len(data) > maxState {
			return nil, fmt.Errorf("field '%s': %w (the limit is %d MB)", key, errTooLarge, maxState>>20)
		}
		if err := cmp.Or(err, json.Unmarshal(data, &value)); err != nil {
			return nil, fmt.Errorf("field '%s': %w", key, err)
		}
		if status, ok := value.(string); ok && key == keyStatus {
			value = canonicalStatus(status)
		}
		if steps, ok := field.Value.([]string); ok && steps == nil {
			value = []any{}
		}
		checked[i] = Field{clean(key), redactValue(key, value)}
	}
	return checked, validate(checked)
}

// redactValue also looks at each text beside its key, since "password" is what marks "hunter2".
func redactValue(key string, value any) any {
	switch value := value.(type) {
	case string:
		text := clean(value)
		if key == keySession || canonicalKey(key) == keyBody {
			return text
		}
		if rest, ok := strings.CutPrefix(redact.Text(key+": "+text), key+": "); ok {
			return rest
		}
		return text
	case []any:
		for i, item := range value {
			value[i] = redactValue(key, item)
		}
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, item := range value {
			object[clean(name)] = redactValue(name, item)
		}
		return object
	case float64:
		if whole := int64(value); float64(whole) == value {
			return whole // or a million is written as 1e+06
		}
	}
	return value
}

func validate(fields []Field) error {
	var problems []string
	for _, field := range fields {
		if problem := field.problem(); problem != "" {
			problems = append(problems, problem)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return trackerError("writeState validation error: State validation failed: " + strings.Join(problems, "; "))
}

func (f Field) problem() string {
	want := "string"
	switch f.Key {
	case keyNextSteps:
		want = "array"
	case keyProject, keyTask, keyStatus, keyLastAction, keyUpdated, keyBody:
	default:
		return ""
	}
	text, _ := f.Value.(string)
	switch got := typeName(f.Value); {
	case f.Value == nil && f.Key != keyBody:
		return fmt.Sprintf("missing required field: '%s'", f.Key)
	case got != want:
		return fmt.Sprintf("field '%s' must be %s, got %s", f.Key, want, got)
	case f.Key == keyNextSteps || f.Key == keyBody:
	case text == "":
		return fmt.Sprintf("field '%s' cannot be empty", f.Key)
	case f.Key == keyStatus && !isStatus(text):
		return fmt.Sprintf("field 'status' must be one of [active, blocked, done, in-progress], got '%s'", text)
	case f.Key == keyUpdated && !isTimestamp(text):
		return "field 'updated' must be valid ISO 8601 timestamp (e.g., 2026-02-14T23:20:00.000Z)"
	}
	return ""
}

func typeName(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case []any:
		return "array"
	case bool:
		return "boolean"
	case int64, float64:
		return "number"
	}
	return "object"
}

func isTimestamp(text string) bool {
	at, err := time.Parse(time.RFC3339, text)
	return err == nil && (text == at.UTC().Format(time.RFC3339) || text == at.UTC().Format(timeLayout))
}
