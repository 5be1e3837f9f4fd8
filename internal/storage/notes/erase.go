package notes

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Erase takes out what was written from a session: its summaries, the durable entries drawn from it, its
// handoffs and checkpoints, and a state guessed for it. Pins stay, as do the summaries' markers, so that
// nothing is summarised again. It lists the files that it changed or deleted.
func Erase(ctx context.Context, f Folder, session string) (changed []string, err error) {
	files, err := f.Files()
	if len(files) == 0 {
		return nil, err
	}
	err = errors.Join(err, f.change(ctx, func(t tree) (errs error) {
		for _, file := range files {
			name, _ := filepath.Rel(f.path(""), file)
			done, err := t.erase(filepath.ToSlash(name), session)
			if errs = errors.Join(errs, err); done && err == nil {
				changed = append(changed, file)
			}
		}
		return errs
	}))
	return changed, err
}

func (t tree) erase(name, session string) (changed bool, err error) {
	var without func(text, session string) string
	switch {
	case name == durableFile:
		without = withoutEntries
	case dayOf(name) != "" && (path.Dir(name) == memoryDir || path.Dir(name) == archiveDir):
		without = withoutSummaries
	default:
		if text, err := t.text(name, MaxFile); err != nil || !writtenFrom(name, text, session) {
			return false, err
		}
		return true, t.root.Remove(t.local(name))
	}
	err = t.update(name, MaxFile, func(raw string) (string, error) {
		decoded := prose.Decode(raw)
		text := unixLines(decoded)
		left := without(text, session)
		if changed = left != text; !changed {
			return raw, nil
		}
		return linesLike(decoded, left), nil
	})
	return changed, err
}

// writtenFrom reports whether a whole file is a session's.
func writtenFrom(name, text, session string) bool {
	if name == stateFile {
		state, err := parseState(text)
		return err == nil && state.Guessed && state.Session == session
	}
	var h Handoff
	tag, _, _ := strings.Cut(text, "\n")
	return readTag(tag, &h) && h.Session == session
}

func withoutEntries(text, session string) string {
	var kept []string
	erased := map[string]bool{}
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		e, length := taggedEntry(lines)
		switch retirement := e.Retires == e.ID; {
		case length == 0:
			length = 1
		case retirement && erased[e.ID], !retirement && e.Session == session && !e.Pinned:
			if _, seen := erased[e.ID]; !seen {
				erased[e.ID] = true
			}
			if lines = lines[length:]; len(kept) > 0 && kept[len(kept)-1] == "" {
				kept = kept[:len(kept)-1]
			}
			continue
		default:
			erased[e.ID] = false
		}
		kept, lines = append(kept, lines[:length]...), lines[length:]
	}
	return strings.Join(kept, "\n")
}

func withoutSummaries(text, session string) string {
	var kept []string
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		line, s := lines[0], Summary{}
		lines = lines[1:]
		if strings.HasPrefix(line, tagOpen) && readTag(line, &s) && s.Session == session {
			above := len(kept) - 1
			for above > 0 && kept[above] == "" {
				above--
			}
			if above >= 0 && strings.HasPrefix(kept[above], summaryHeading) {
				kept, lines = kept[:above], lines[bodyLength(lines, s.Lines):]
			}
		}
		kept = append(kept, line)
	}
	return strings.Join(kept, "\n")
}

// bodyLength counts the lines of a summary's body, after which others may have added notes of their own.
// It goes by the number that were written, blank ones aside, or where that is not known by the body's form.
func bodyLength(lines []string, written int) (length int) {
	ours := []string{"### ", "**", "> ", "- called "}
	for i, seen := 0, 0; i < len(lines) && (written == 0 || seen < written); i++ {
		line := lines[i]
		if strings.TrimSpace(line) == "" {
			continue
		}
		opens := seen > 0 && length < i && !strings.HasPrefix(lines[length-1], "### ")
		foreign := opens && !slices.ContainsFunc(ours, func(start string) bool { return strings.HasPrefix(line, start) })
		if strings.HasPrefix(line, markerOpen) || written == 0 && (foreign || strings.HasPrefix(line, "## ")) {
			break
		}
		seen, length = seen+1, i+1
	}
	return length
}
