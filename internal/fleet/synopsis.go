package fleet

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Synopsis is what a list says of a session's work. Its JSON is public, and what is not known is empty.
type Synopsis struct {
	// Goal is the request in hand, or the last one.
	Goal string `json:"goal"`
	// Opening is the first request, if that was another.
	Opening string `json:"opening"`
	// Stopped is where the session was left.
	Stopped string   `json:"stopped"`
	Open    []string `json:"open"`
	Branch  string   `json:"branch"`
}

const longestLine = 200

func synopsisOf(s *engine.Session) Synopsis {
	state := s.Scribe().Discover()
	synopsis := Synopsis{Goal: state.Task, Stopped: state.LastAction, Open: append([]string{}, state.NextSteps...), Branch: s.State.Facts.Branch}
	if i := ledger.Span(s.Ledger.Entries).LastIndex(event.Reply); i >= 0 {
		synopsis.Stopped = prose.Line(s.Ledger.Entries[i].Text, longestLine)
	}
	return synopsis
}

// head is what a session's first records say. It is enough to tell whose the session is, at a small part of the cost of reading it.
type head struct {
	Facts event.Facts `json:"facts"`
	// Errand is what a sub-agent was sent to do. No person typed it, so no ledger holds it.
	Errand string `json:"errand,omitzero"`
}

// placing keeps the facts that say whose a session is.
func placing(facts event.Facts) event.Facts {
	return event.Facts{Dir: facts.Dir, Workspace: facts.Workspace, Role: facts.Role}
}

func (h *head) dir() string { return cmp.Or(h.Facts.Workspace, h.Facts.Dir) }

func readHead(ctx context.Context, e *engine.Engine, ref host.Ref) (h head, err error) {
	adapter, err := e.Hosts.Named(ref.Host)
	if err != nil {
		return h, err
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	err = adapter.Read(reading, ref, new(host.Cursor), func(ev *event.Event) {
		switch text := strings.TrimSpace(ev.Text); {
		case reading.Err() != nil:
		case ev.Kind == event.Described:
			h.Facts = h.Facts.With(placing(ev.Facts))
		case ev.Kind == event.Injected && h.Facts.Role == event.RoleSubagent && h.Errand == "" && !strings.HasPrefix(text, "<"):
			h.Errand = prose.Line(redact.Excerpt(text, 4*longestLine), longestLine)
		case ev.Kind == event.Reply, ev.Kind == event.Call:
			stop()
		}
	})
	if errors.Is(err, context.Canceled) {
		err = ctx.Err()
	}
	return h, err
}

// Listed is one session in a list of past work. Its JSON is public.
type Listed struct {
	Host string `json:"host"`
	ID   string `json:"id"`
	Key  string `json:"key"`
	Path string `json:"path"`
	// Dir is the folder that the agent worked in, and Project the name of the project that holds it.
	Dir     string    `json:"dir"`
	Project string    `json:"project"`
	Model   string    `json:"model"`
	Updated time.Time `json:"updated"`
	Prompts int       `json:"prompts"`
	Synopsis
	// Resume is the shell command that reopens it, if its host has one.
	Resume string `json:"resume"`

	Ref host.Ref `json:"-"`
}

// Mentions reports whether each of the words is somewhere in what a list shows of the session.
func (l *Listed) Mentions(words string) bool {
	text := strings.ToLower(strings.Join(append([]string{l.Goal, l.Opening, l.Stopped, l.Branch, l.Project, l.Dir, l.Host, l.Model, l.ID, l.Key}, l.Open...), "\n"))
	for word := range strings.FieldsSeq(strings.ToLower(words)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
