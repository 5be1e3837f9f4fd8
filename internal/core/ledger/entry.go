package ledger

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// Entry is an event as the ledger keeps it: redacted, and cut to what a brief can use.
type Entry struct {
	Kind event.Kind `json:"k"`
	// Unix is the event's time in seconds, or 0.
	Unix   int64  `json:"t,omitzero"`
	ID     string `json:"id,omitzero"`
	Branch string `json:"br,omitzero"`
	// Text is the words of a prompt, reply or summary, a call's command, or why something failed.
	// A result may have some though it is not Failed, and Edited is then what git showed as changed.
	Text   string       `json:"x,omitzero"`
	Author event.Author `json:"by,omitzero"`
	Asked  string       `json:"asked,omitzero"`
	Aside  bool         `json:"aside,omitzero"`
	Goal   bool         `json:"goal,omitzero"`
	Midway bool         `json:"midway,omitzero"`

	Tool     string         `json:"tool,omitzero"`
	ToolKind event.ToolKind `json:"does,omitzero"`
	Path     string         `json:"path,omitzero"`
	Edited   []string       `json:"edited,omitzero"`
	// Receipt is the commits and addresses that a result shows, a line each, or the subject that a call means to commit.
	Receipt string `json:"receipt,omitzero"`
	Nested  bool   `json:"nested,omitzero"`
	Failed  bool   `json:"failed,omitzero"`
	Denied  bool   `json:"denied,omitzero"`
	Manual  bool   `json:"manual,omitzero"`

	Tasks []event.Task `json:"tasks,omitzero"`
	Whole bool         `json:"whole,omitzero"`

	// Tokens is the size of the context for a Usage, and the entry's estimated share of it otherwise.
	Tokens int `json:"n,omitzero"`
	Bytes  int `json:"b,omitzero"`
	// Generated is the part of a Usage that the model wrote.
	Generated int           `json:"out,omitzero"`
	Images    []event.Image `json:"img,omitzero"`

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
func NewEntry(s *gauge.State, ev *event.Event, load gauge.Load) (Entry, bool) {
	e := Entry{Kind: ev.Kind, Nested: ev.Nested, Tokens: s.Cost(load), Bytes: load.Bytes}
	if !ev.At.IsZero() {
		e.Unix = ev.At.Unix()
	}
	for _, image := range ev.Images {
		e.Images, e.Bytes = append(e.Images, image), e.Bytes+image.Bytes
	}
	switch ev.Kind {
	case event.Prompt:
		e.ID, e.Branch, e.Author, e.Text = ev.ID, ev.Branch, ev.Author, redact.Excerpt(ev.Text, keptWords)
		e.Asked, e.Aside, e.Goal = redact.Excerpt(ev.Asked, keptReply), ev.Aside, ev.Goal
	case event.Summary, event.Approval:
		e.Text = redact.Excerpt(ev.Text, keptWords)
	case event.Reply:
		e.Text, e.Midway = redact.Excerpt(ev.Text, keptReply), ev.Midway
	case event.Injected:
		e.ID, e.Tool, e.Path = ev.ID, redact.Excerpt(ev.Tool.Name, keptCommand), redact.Excerpt(ev.Path, keptCommand)
		if ev.Nested { // a named part of what was injected before it
			e.Tokens, e.Bytes = s.Cost(gauge.Weigh(ev, s.Facts.Model)), ev.Bytes
		}
	case event.Call:
		e.ID, e.Tool, e.ToolKind = ev.ID, ev.Tool.Name, ev.Tool.Kind
		e.Path, e.Text = redact.Excerpt(ev.Tool.Path, keptWords), redact.Excerpt(ev.Tool.Command, keptCommand)
		for _, edit := range ev.Tool.Edits {
			if path := redact.Excerpt(edit.Path, keptWords); len(e.Edited) == 0 || e.Edited[len(e.Edited)-1] != path {
				e.Edited = append(e.Edited, path)
			}
		}
		e.Receipt = redact.Excerpt(shell.CommitSubject(ev.Tool.Command), keptCommand)
		e.Edited = append(e.Edited, writtenBy(ev.Tool.Command, s.Facts.Dir)...)
	case event.Result:
		e.ID, e.Failed, e.Denied = ev.ID, ev.Failed, ev.Denied
		e.keepGist(ev)
	case event.Failure:
		e.Text = redact.Excerpt(ev.Text, keptCommand)
	case event.Plan:
		e.Whole = ev.Whole
		for _, task := range ev.Tasks {
			task.Text = redact.Excerpt(task.Text, keptCommand)
			e.Tasks = append(e.Tasks, task)
		}
	case event.Usage:
		e.Tokens, e.Generated = ev.Input+ev.Generated, ev.Generated
	case event.Compaction:
		e.ID, e.Manual = ev.ID, ev.Manual
	case event.Rewind:
		e.Branch = ev.Branch
	case event.Described, event.Unknown:
		return e, false
	case event.Interrupt, event.Reset:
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

// writtenBy lists the files under dir that a shell command plainly writes. The rest are scratch files, more often than not.
func writtenBy(command, dir string) (paths []string) {
	for _, path := range shell.Writes(command) {
		if inside, err := filepath.Rel(dir, path); err == nil && filepath.IsAbs(path) {
			path = inside
		}
		if filepath.IsLocal(path) {
			paths = append(paths, redact.Excerpt(filepath.Join(dir, path), 1<<10))
		}
	}
	return paths
}

func (e *Entry) keepGist(result *event.Event) {
	output := result.Output
	if len(output) == 0 {
		output = []byte(result.Text)
	}
	gist := shell.ReadOutput(output)
	e.Receipt, e.Text = redact.Excerpt(strings.Join(gist.Receipts, "\n"), keptReply), redact.Excerpt(strings.Join(gist.Faults, "\n"), 2*keptCommand)
	if e.Text == "" && (result.Failed || result.Denied) {
		e.Text = redact.Excerpt(string(output[:min(len(output), keptWords)]), keptCommand)
	}
	for _, path := range gist.Changed {
		e.Edited = append(e.Edited, redact.Excerpt(path, keptCommand))
	}
}
