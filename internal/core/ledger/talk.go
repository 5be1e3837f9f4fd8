package ledger

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// Talk is a ledger of no more than a title needs: each prompt, one entry for the work that followed, and the
// closing reply. It is cheap because it redacts only what [Talk.Last] gives, so it must never be stored.
type Talk struct {
	raw Ledger
	// publishing is the latest call whose result may show a receipt.
	publishing string
}

// Add takes the session's next event.
func (t *Talk) Add(ev *event.Event) {
	const beforeRedaction = 8 // times what is kept, so that a secret is not cut where it would show
	e := Entry{Kind: ev.Kind, Branch: ev.Branch, Denied: ev.Denied}
	switch ev.Kind {
	case event.Prompt:
		e.Author, e.Aside, e.Goal, e.Text = ev.Author, ev.Aside, ev.Goal, prose.Abridge(ev.Text, beforeRedaction*keptWords)
	case event.Reply:
		if strings.TrimSpace(ev.Text) == "" {
			return
		}
		e.Text, e.Midway = prose.Abridge(ev.Text, beforeRedaction*keptWords), ev.Midway
		t.drop(event.Reply)
	case event.Call:
		if ev.Tool.Kind == event.ToolTalk || ev.Tool.Kind == event.ToolOwn {
			return
		}
		t.drop(event.Reply)
		earlier := t.drop(event.Call)
		if e.Edited, e.Receipt = earlier.Edited, earlier.Receipt; e.Edited == nil && len(ev.Tool.Edits) > 0 {
			e.Edited = []string{"a file"}
		}
		if prose.ContainsAny(ev.Tool.Command, "git ", "gh ", "glab ") && e.Receipt == "" {
			if t.publishing = ev.ID; shell.CommitSubject(ev.Tool.Command) != "" {
				e.Receipt = "a commit"
			}
		}
	case event.Result:
		if ev.ID == t.publishing && len(shell.ReadOutput(ev.Output).Receipts) > 0 {
			e.Receipt = "a commit or a link"
		} else if !ev.Denied {
			return
		}
	case event.Interrupt, event.Rewind, event.Reset:
	default:
		return
	}
	if !ev.At.IsZero() {
		e.Unix = ev.At.Unix()
	}
	t.raw.Add(e)
}

// drop takes out the latest entry, if it is of this kind.
func (t *Talk) drop(kind event.Kind) (dropped Entry) {
	if last := len(t.raw.Entries) - 1; last >= 0 && t.raw.Entries[last].Kind == kind {
		dropped, t.raw.Entries = t.raw.Entries[last], t.raw.Entries[:last]
	}
	return dropped
}

// Last gives so many of the latest prompts with what followed them, redacted. It goes back past a reset only if endless.
func (t *Talk) Last(prompts int, endless bool, secrets *redact.Known) Span {
	span := t.raw.Conversation()
	if endless {
		span = t.raw.Entries
	}
	from := len(span)
	for from > 0 && prompts > 0 {
		if from--; span[from].Kind == event.Prompt && !span[from].Aside {
			prompts--
		}
	}
	span = slices.Clone(span[from:])
	for i := range span {
		kept := keptReply
		if span[i].Kind == event.Prompt {
			kept = keptWords
		}
		span[i].Text = redact.Excerpt(secrets.Hide(span[i].Text), kept)
	}
	return span
}
