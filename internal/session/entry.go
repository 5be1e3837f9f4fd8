package session

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/redact"
)

// Entry is an event as the ledger keeps it: redacted, and cut to what a brief can use.
type Entry struct {
	Kind Kind `json:"k"`
	// Unix is the event's time in seconds, or 0.
	Unix   int64  `json:"t,omitzero"`
	ID     string `json:"id,omitzero"`
	Branch string `json:"br,omitzero"`
	// Text is the words of a prompt, reply or summary, a call's command, or why something failed.
	Text   string `json:"x,omitzero"`
	Author Author `json:"by,omitzero"`

	Tool     string   `json:"tool,omitzero"`
	ToolKind ToolKind `json:"does,omitzero"`
	Path     string   `json:"path,omitzero"`
	Edited   []string `json:"edited,omitzero"`
	Nested   bool     `json:"nested,omitzero"`
	Failed   bool     `json:"failed,omitzero"`
	Denied   bool     `json:"denied,omitzero"`
	Manual   bool     `json:"manual,omitzero"`

	Tasks []Task `json:"tasks,omitzero"`
	Whole bool   `json:"whole,omitzero"`

	// Tokens is the size of the context for a Usage, and the entry's estimated share of it otherwise.
	Tokens int     `json:"n,omitzero"`
	Bytes  int     `json:"b,omitzero"`
	Images []Image `json:"img,omitzero"`

	// Seq is the entry's place among all of the session's, from 1. Cycle is the cycle that it fell in.
	Seq   int `json:"-"`
	Cycle int `json:"-"`
}

// How much of each kind of text the ledger keeps, in bytes.
const (
	keptWords   = 32 << 10
	keptReply   = 6 << 10
	keptCommand = 300
)

// NewEntry gives the ledger's record of ev, which added load to s. It reports false if the ledger has no use for it.
func (s *State) NewEntry(ev *Event, load Load) (Entry, bool) {
	e := Entry{Kind: ev.Kind, Nested: ev.Nested, Tokens: s.tokens(load), Bytes: load.Bytes}
	if !ev.At.IsZero() {
		e.Unix = ev.At.Unix()
	}
	for _, image := range ev.Images {
		e.Images, e.Bytes = append(e.Images, image), e.Bytes+image.Bytes
	}
	switch ev.Kind {
	case Prompt:
		e.ID, e.Branch, e.Author, e.Text = ev.ID, ev.Branch, ev.Author, Excerpt(ev.Text, keptWords)
	case Summary:
		e.Text = Excerpt(ev.Text, keptWords)
	case Reply:
		e.Text = Excerpt(ev.Text, keptReply)
	case Injected:
		e.ID, e.Path = ev.ID, Excerpt(ev.Path, keptCommand)
	case Call:
		e.ID, e.Tool, e.ToolKind = ev.ID, ev.Tool.Name, ev.Tool.Kind
		e.Path, e.Text = Excerpt(ev.Tool.Path, keptWords), Excerpt(ev.Tool.Command, keptCommand)
		for _, edit := range ev.Tool.Edits {
			if path := Excerpt(edit.Path, keptWords); len(e.Edited) == 0 || e.Edited[len(e.Edited)-1] != path {
				e.Edited = append(e.Edited, path)
			}
		}
	case Result:
		e.ID, e.Failed, e.Denied = ev.ID, ev.Failed, ev.Denied
		if ev.Failed || ev.Denied {
			e.Text = Excerpt(string(ev.Output[:min(len(ev.Output), keptWords)])+ev.Text, keptCommand)
		}
	case Failure:
		e.Text = Excerpt(ev.Text, keptCommand)
	case Plan:
		e.Whole = ev.Whole
		for _, task := range ev.Tasks {
			task.Text = Excerpt(task.Text, keptCommand)
			e.Tasks = append(e.Tasks, task)
		}
	case Usage:
		e.Tokens = ev.Input + ev.Generated
	case Compaction:
		e.ID, e.Manual = ev.ID, ev.Manual
	case Rewind:
		e.Branch = ev.Branch
	case Described, Unknown:
		return e, false
	case Interrupt, Reset:
	}
	return e, true
}

// Time is when the entry's event happened, or the zero time.
func (e *Entry) Time() time.Time {
	if e.Unix == 0 {
		return time.Time{}
	}
	return time.Unix(e.Unix, 0)
}

// Excerpt redacts text and keeps about limit bytes of it, most from the start and the rest from the end.
func Excerpt(text string, limit int) string {
	// A secret is only recognised whole, so the first cut leaves room around the second.
	const margin = 4 << 10
	text = redact.Text(Abridge(text, 4*(limit+margin)))
	return strings.ToValidUTF8(Abridge(text, limit), "\uFFFD")
}

// Abridge keeps about limit bytes of text, three quarters from the start and the rest from the end.
func Abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := limit*3/4, len(text)-limit/4
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + " […] " + text[tail:]
}
