package notes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Handoff is what a new session needs to carry on from an old one.
type Handoff struct {
	Session string `json:"session"`
	// Text is the document, in Markdown.
	Text string `json:"-"`
	// Task and Next are the goal and the next step, for a line that resumes it.
	Task string    `json:"task,omitzero"`
	Next string    `json:"next,omitzero"`
	At   time.Time `json:"at"`
	// Draft says that a hook wrote it, and nobody saved it on purpose.
	Draft bool `json:"draft,omitzero"`
}

// stampLayout starts a file's name, in UTC so that names sort by time.
const stampLayout = "2006-01-02T150405Z"

// SaveHandoff writes h to a new file in memory/handoffs, and returns its path.
func (f Folder) SaveHandoff(ctx context.Context, h Handoff) (string, error) {
	return saveDocument(ctx, f, handoffDir, "handoff", h)
}

// SaveCheckpoint writes text to a new file in memory/context, and returns its path.
func (f Folder) SaveCheckpoint(ctx context.Context, session, text string, now time.Time) (string, error) {
	return saveDocument(ctx, f, contextDir, "checkpoint", Handoff{Session: session, Text: text, At: now})
}

func saveDocument(ctx context.Context, f Folder, dir, kind string, h Handoff) (string, error) {
	if len(h.Text) > MaxFile {
		return "", fmt.Errorf("%s: %w", kind, errTooLarge)
	}
	h.Text, h.Task, h.Next = clean(h.Text), clean(h.Task), clean(h.Next)
	if h.Text == "" {
		return "", errors.New("the " + kind + " has no text")
	}
	tag, err := writeTag(h)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s/%s-%s-%s.md", dir, h.At.UTC().Format(stampLayout), kind, digest(h.Session))
	err = f.change(ctx, func(t tree) error {
		if name, err = t.unused(name); err != nil {
			return err
		}
		return t.update(name, MaxFile, func(string) (string, error) { return tag + "\n" + h.Text + "\n", nil })
	})
	if err != nil {
		return "", err
	}
	return f.path(name), nil
}

// LatestHandoff gives a session's newest handoff, draft or not, and its path. For
// the session "" it gives the newest that was saved on purpose since the state was
// last cleared. Without one, the error is [fs.ErrNotExist].
func (f Folder) LatestHandoff(session string) (latest Handoff, file string, err error) {
	t, err := f.open()
	if err != nil {
		return Handoff{}, "", err
	}
	defer t.close()
	names, err := t.list(handoffDir, false)
	if err != nil {
		return Handoff{}, "", err
	}
	wanted := func(h Handoff) bool { return h.Session == session }
	if session == "" {
		cleared := ClearedAt(f)
		wanted = func(h Handoff) bool { return !h.Draft && h.At.Truncate(time.Millisecond).After(cleared) }
	} else {
		own := digest(session)
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, own) })
	}
	for _, name := range slices.Backward(names) {
		if file != "" && path.Base(name) < latest.At.UTC().Format(stampLayout) {
			break
		}
		text, _ := t.text(name, MaxFile) // an unreadable file is no handoff
		tag, body, _ := strings.Cut(text, "\n")
		if h := (Handoff{Text: strings.TrimSpace(body)}); readTag(tag, &h) && wanted(h) && (file == "" || !h.At.Before(latest.At)) {
			latest, file = h, f.path(name)
		}
	}
	if file == "" {
		return Handoff{}, "", fmt.Errorf("handoff: %w", fs.ErrNotExist)
	}
	return latest, file, nil
}
