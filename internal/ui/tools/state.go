package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

const stampLayout = "2006-01-02T15:04:05.000Z"

func readState(_ context.Context, c *call) (any, error) {
	places, err := c.places()
	if err != nil {
		return nil, err
	}
	another := false
	for _, folder := range []notes.Folder{places.State, places.Drafts} {
		state, err := folder.ReadState()
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case c.session == nil || state.Session == "" || c.session.Owns(state):
			return stateResult(state), nil
		default:
			another = another || !state.Guessed
		}
	}
	if another { // the file holds another session's task
		result := map[string]any{"body": ""}
		for _, field := range c.session.Scribe().OwnFields() {
			result[field.Key] = field.Value
		}
		return result, nil
	}
	return nil, errors.New("SESSION_STATE.md does not exist or is empty")
}

// stateResult shortens the body, so that the result stays whole JSON within its bound.
func stateResult(state *notes.State) map[string]any {
	result := map[string]any{}
	for _, field := range state.Fields() {
		result[field.Key] = field.Value
	}
	result["body"] = redact.Excerpt(state.Body, MaxResult/2)
	return result
}

func writeState(ctx context.Context, c *call) (any, error) {
	var given map[string]json.RawMessage
	if err := c.decode(&given); err != nil {
		return nil, err
	}
	if len(given) == 0 {
		return nil, errors.New("give at least one field to write")
	}
	keys := slices.Sorted(maps.Keys(given))
	fields := make([]notes.Field, len(keys))
	for i, key := range keys {
		fields[i].Key = key
		if err := json.Unmarshal(given[key], &fields[i].Value); err != nil {
			return nil, err
		}
	}
	state, path, err := c.writeState(ctx, fields)
	if err != nil {
		return nil, err
	}
	return map[string]any{"success": true, "fields": keys, "updated": state.Updated.UTC().Format(stampLayout), "path": path}, nil
}

func (c *call) writeState(ctx context.Context, fields []notes.Field) (state *notes.State, path string, err error) {
	places, err := c.places()
	switch {
	case err != nil:
		return nil, "", err
	case c.session != nil:
		state, err = c.session.Scribe().WriteState(ctx, fields)
	default:
		state, err = places.State.WriteState(ctx, fields, "", c.engine.Now())
	}
	return state, places.State.StatePath(), err
}

func discoverState(ctx context.Context, c *call) (any, error) {
	const usualQuery = "project|task|working on|next step|implementing|building"
	args := struct {
		Limit    int     `json:"limit"`
		MinScore float64 `json:"minScore"`
		Query    string  `json:"query"`
	}{Limit: 10, MinScore: 0.3}
	if err := c.decode(&args); err != nil {
		return nil, err
	}
	places, err := c.places()
	if err != nil || c.session == nil {
		return nil, cmp.Or(err, errNoSession)
	}
	fields, err := Discovered(c.session, places.State, args.Query, args.Limit)
	if err != nil {
		return nil, err
	}
	state, _, err := c.writeState(ctx, fields)
	if err != nil {
		return nil, err
	}
	result := stateResult(state)
	result["_meta"] = map[string]any{
		"action": "discovered", "limit": args.Limit, "minScore": args.MinScore, "query": cmp.Or(args.Query, usualQuery),
		"written": true, "updated": state.Updated.UTC().Format(stampLayout),
	}
	return result, nil
}

// Discovered gives the fields that a refresh writes into folder's state. It leaves
// the project, the body, and the next steps that a person or this session wrote.
// With a query, the task is the latest of the last limit requests to hold one of its words.
func Discovered(s *engine.Session, folder notes.Folder, query string, limit int) ([]notes.Field, error) {
	const taskLength = 200
	found, prompts := s.Scribe().Discover(), s.Ledger.Conversation().Prompts()
	for _, prompt := range prompts[len(prompts)-min(len(prompts), max(limit, 0)):] {
		matches := func(word string) bool { return word != "" && strings.Contains(strings.ToLower(prompt.Text), word) }
		if !prompt.Author.Guest && slices.ContainsFunc(strings.Split(strings.ToLower(query), "|"), matches) {
			found.Task = prose.Line(prompt.Text, taskLength)
		}
	}
	if found.Task == "" {
		return nil, errors.New("nothing has been asked in this session yet")
	}
	fields := []notes.Field{{Key: "task", Value: found.Task}, {Key: "status", Value: found.Status}, {Key: "last_action", Value: found.LastAction}}
	written, err := folder.ReadState()
	if err != nil || written.Guessed || len(written.NextSteps) == 0 || written.Session != "" && written.Session != found.Session {
		fields = append(fields, notes.Field{Key: "next_steps", Value: append([]string{}, found.NextSteps...)})
	}
	return fields, nil
}
