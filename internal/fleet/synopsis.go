package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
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
	material := s.Material()
	if saved := material.Saved; saved != nil && saved.At.After(s.State.Updated) {
		material.Saved = nil // a task that was written down later is not what this session did
	}
	w := material.Work()
	synopsis := Synopsis{Goal: glance(w.Title()), Stopped: glance(stoppedAt(material)), Open: []string{}}
	if branch := s.State.Facts.Branch; branch != "HEAD" { // which Claude Code gives for none
		synopsis.Branch = prose.Line(branch, longestLine)
	}
	if i := slices.IndexFunc(w.Turns, func(t work.Turn) bool { return !t.Idle && strings.Contains(t.Request.Text, " ") }); i >= 0 && w.Goal != nil && !w.Chat {
		if first := w.Turns[i].Request; first.Message < w.Goal.Message {
			synopsis.Opening = glance(first.Text)
		}
	}
	for _, step := range w.Next {
		if step = glance(step); !strings.HasSuffix(step, ":") && !strings.Contains(synopsis.Stopped, step) {
			synopsis.Open = append(synopsis.Open, step)
		}
	}
	return synopsis
}

// stoppedAt gives the start of the agent's last answer, or else the step at which it was cut short.
func stoppedAt(material *brief.Material) string {
	const fewWords = 40
	all := material.Ledger.Conversation()
	asked, replied, called := all.LastIndex(event.Prompt), all.LastIndex(event.Reply), all.LastIndex(event.Call)
	switch {
	case asked > max(replied, called):
		return "The last message has had no answer."
	case called > replied:
		return "In mid-turn, after " + brief.Discover(material).LastAction
	case replied < 0:
		return ""
	}
	start := ""
	for line := range strings.Lines(all[replied].Text) {
		if len(start) > fewWords || start != "" && prose.HasAnyPrefix(line, "```", "|") {
			break
		}
		if !strings.HasPrefix(line, "```") {
			start += " " + strings.TrimLeft(strings.ReplaceAll(line, "**", ""), "# ")
		}
	}
	return strings.TrimRight(start, ": \n")
}

// glance puts text on one line, with each Markdown link as its words alone.
func glance(text string) string { return prose.Line(prose.WithoutLinks(text), longestLine) }

// head is what a session's first records say. It is enough to tell whose the session is, at a small part of the cost of reading it.
type head struct {
	Facts event.Facts `json:"facts"`
	// Errand is what a sub-agent was sent to do.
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
		switch {
		case reading.Err() != nil:
		case ev.Kind == event.Described:
			h.Facts = h.Facts.With(placing(ev.Facts))
		case ev.Kind == event.Injected && h.Errand == "":
			h.Errand = engine.Errand(ev, h.Facts.Role)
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
	// Stuck says that it needs a rescue before it can go on.
	Stuck bool `json:"stuck"`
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
