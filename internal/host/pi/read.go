package pi

import (
	"cmp"
	"context"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
)

type state struct {
	pilog.State
	// Dir is where the project's settings are.
	Dir       string         `json:"dir,omitzero"`
	Delegated host.Delegated `json:"delegated,omitzero"`
}

// Read implements [host.Source].
func (a *Adapter) Read(ctx context.Context, ref host.Ref, cur *host.Cursor, emit func(*event.Event)) error {
	return host.WithState(cur, func(s *state) error {
		decoder := pilog.Decoder{State: &s.State, User: keepTypedWords, Emit: func(ev *event.Event) {
			if facts := &ev.Facts; ev.Kind == event.Described {
				s.Dir = cmp.Or(facts.Dir, s.Dir)
				facts.Dir, facts.Channel = s.Dir, "cli"
				if facts.Model != "" {
					facts.Size = a.listedSize(facts.Provider, facts.Model)
					a.placeCompaction(facts)
				}
			}
			emit(ev)
		}}
		edited := edits{path: ref.Path}
		return host.ReadJSONL(ctx, ref.Path, cur, func(entry *fastjson.Value) {
			if decoder.Entry(entry); string(entry.GetStringBytes("type")) == "context_edit" {
				edited.read(ctx, entry, s.Failed, emit)
			}
			s.extensions(entry, &cur.Seen, emit)
		})
	})
}

func keepTypedWords(_ *fastjson.Value, _ pilog.Envelope, ev *event.Event) {
	if ev.Kind == event.Prompt {
		unwrap(ev)
	}
}

// unwrap takes out of a prompt the files and the skill that the host put before the person's words.
func unwrap(prompt *event.Event) {
	text := prompt.Text
	if strings.HasPrefix(text, `<file name="`) {
		if end := strings.LastIndex(text, "</file>\n"); end >= 0 {
			text = text[end+len("</file>\n"):]
		}
	}
	if rest, ok := strings.CutPrefix(text, `<skill name="`); ok {
		skill, _, _ := strings.Cut(rest, `"`)
		if _, words, closed := strings.Cut(rest, "\n</skill>"); closed {
			text = strings.TrimSpace("/skill:" + skill + " " + strings.TrimSpace(words))
		}
	}
	prompt.Text, prompt.Bytes = text, prompt.Bytes+len(prompt.Text)-len(text)
}
