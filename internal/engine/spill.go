package engine

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// spilled is an event's content, moved to private files exactly as it was.
type spilled struct {
	text     []byte
	textPath string
	// attachments is the paths of its images and documents.
	attachments []string
}

func spillFolder(s *Session, id string) string {
	return filepath.Join(s.engine.Store.Path(storage.Spills), storage.Key(s.Ref.Host, id))
}

// ReadSpill gives the text that was spilled under a name, or at a path, by the session or by the one that started it.
func ReadSpill(s *Session, name string) (string, error) {
	file := strings.TrimSuffix(filepath.Base(name), ".txt") + ".txt"
	for _, id := range []string{s.Ref.ID, s.State.Facts.Parent} {
		if text, err := os.ReadFile(filepath.Join(spillFolder(s, id), file)); !errors.Is(err, fs.ErrNotExist) {
			return string(text), err
		}
	}
	return "", fmt.Errorf("this session has no spill %q; it may have expired", name)
}

func spill(s *Session, ev *event.Event, original func() []host.Attachment) (spilled, error) {
	const randomLetters = 10
	stem := filepath.Join(spillFolder(s, s.Ref.ID), strings.ToLower(rand.Text()[:randomLetters]))
	out := spilled{text: ev.Output}
	if len(out.text) == 0 {
		out.text = []byte(ev.Text)
	}
	if len(out.text) > 0 {
		out.textPath = stem + ".txt"
		if err := storage.Replace(out.textPath, out.text); err != nil {
			return spilled{}, err
		}
	}
	if original == nil {
		return out, nil
	}
	for i, attachment := range original() {
		extension := "bin"
		switch _, subtype, _ := strings.Cut(attachment.MediaType, "/"); subtype {
		case "png", "jpeg", "gif", "webp", "pdf":
			extension = subtype
		}
		path := fmt.Sprintf("%s-%d.%s", stem, i+1, extension)
		if err := storage.Replace(path, attachment.Data); err != nil {
			return spilled{}, err
		}
		out.attachments = append(out.attachments, path)
	}
	return out, nil
}

// note is what the model gets instead, with about room bytes of the text.
func (s spilled) note(why string, room int) string {
	note := brief.Mark + why + "."
	if len(s.attachments) > 0 {
		note += " Its images are saved as " + strings.Join(s.attachments, " and ") + "; a sub-agent can look at them."
	}
	switch {
	case len(s.text) == 0:
		return note + " Carry on."
	case len(s.text) <= room:
		return note + " Its text follows.\n" + string(s.text)
	}
	lines := bytes.Count(s.text, []byte("\n")) + 1
	pieces := "by line range"
	const longLine = 2000
	if len(s.text)/lines > longLine {
		pieces = "with `tail -c +START FILE | head -c 8000`"
	}
	return fmt.Sprintf("%s All of it (%s, %s) is saved in %s\nCall ctxkeel_recall with spill %q and a query or an offset, or read that file in pieces %s. Its start and end:\n%s",
		note, prose.Size(len(s.text)), prose.Count(lines, "line"), s.textPath, strings.TrimSuffix(filepath.Base(s.textPath), ".txt"), pieces, prose.Abridge(string(s.text), room))
}

// spillResult replaces a result by a note. If the spill cannot be written, the original goes through.
func (a *actor) spillResult(action policy.Action) (string, error) {
	moved, err := spill(a.Session, &a.call.Signal.Event, a.call.Original)
	if err != nil {
		return "", err
	}
	a.record.Guarded++
	a.answer.Replace = moved.note("This result "+action.Text, action.Room)
	return a.call.Signal.Event.Tool.Name + ": " + action.Text, nil
}

// refuse stops a call or a prompt. A prompt's text is kept, and its sender is told so.
func (a *actor) refuse(action policy.Action) {
	signal := &a.call.Signal
	a.record.Guarded++
	if signal.Moment != event.Prompted {
		a.answer.Refuse = brief.Mark + action.Text
		return
	}
	reason := action.Text
	kept, err := spill(a.Session, &signal.Event, nil)
	switch {
	case signal.Event.Text == "":
	case err != nil:
		reason += " Your message could not be kept; please send it again."
	case a.State.Facts.Group:
		reason += " The agent has not read your words, but they are kept; send them again on their own if they are short."
	default:
		reason += " The agent has not read your words, but they are kept in " + kept.textPath
	}
	if signal.Can.Has(event.CanRefuse) {
		a.answer.Refuse = policy.Signature + reason
	} else if err == nil {
		const room = 2400
		a.answer.Replace = kept.note("This message was too large to send whole, and any images were left out", room)
		a.record.Memo.Mail.ForPerson.Put(action.Topic, "The message was too large, so the agent got its start and end, and a file with the rest of its text.")
	}
}
