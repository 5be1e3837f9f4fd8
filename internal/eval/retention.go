package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Label is a standing instruction that somebody typed in a session.
type Label struct {
	// Session is the session's id or key, or the end of its path.
	Session string `json:"session"`
	Quote   string `json:"quote"`
	// RevokedAt is the number of the prompt that withdrew it, or 0. Such a label is not scored.
	RevokedAt int `json:"revoked_at"`
}

// ParseLabels reads labels from JSON Lines.
func ParseLabels(data []byte) ([]Label, error) {
	var labels []Label
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var label Label
		if err := json.Unmarshal(line, &label); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if label.Session == "" || strings.TrimSpace(label.Quote) == "" {
			return nil, fmt.Errorf(`line %d: a label needs a "session" and a "quote"`, number)
		}
		labels = append(labels, label)
	}
	if labels == nil {
		return nil, errors.New("no labels")
	}
	return labels, nil
}

func labelsFor(labels []Label, ref host.Ref) []Label {
	plain := func(name string) string {
		return "/" + strings.TrimLeft(strings.TrimSuffix(path.Clean(filepath.ToSlash(name)), ".zst"), "/")
	}
	file := plain(ref.Path)
	return slices.DeleteFunc(slices.Clone(labels), func(l Label) bool {
		return l.Session != ref.ID && l.Session != ref.Key && !strings.HasSuffix(file, plain(l.Session))
	})
}

// retain scores the anchor that a compaction at the session's end would restore.
func (s *samples) retain(transcript string, ledger *ledger.Ledger, dir string, labels []Label) {
	conversation := ledger.Conversation()
	anchor := brief.Anchor(&brief.Material{Ledger: ledger, Project: path.Base(dir), Dir: dir})
	count := func(tally *Retention, kind, text string, held, byBaseline bool) {
		tally.Total++
		if held {
			tally.Held++
		} else {
			s.lost = append(s.lost, Loss{Path: transcript, Kind: kind, Text: text})
		}
		if byBaseline {
			tally.Baseline++
		}
	}

	edited := conversation.Edited()
	newest := newestThatFit(edited)
	for _, file := range edited {
		count(&s.files, "file", file, names(anchor, file), names(newest, file))
	}
	var prompts []string
	for _, prompt := range conversation.Prompts() {
		prompts = append(prompts, prompt.Text)
	}
	newest = newestThatFit(prompts)
	for _, label := range labels {
		if label.RevokedAt == 0 {
			count(&s.instructions, "instruction", label.Quote, strings.Contains(anchor, label.Quote), strings.Contains(newest, label.Quote))
		}
	}
}

// newestThatFit is the baseline: half of an anchor's room, filled from the end.
func newestThatFit(items []string) string {
	text := []rune(strings.Join(items, "\n"))
	return string(text[max(0, len(text)-brief.AnchorLimit/2):])
}

// names reports whether text holds a file's name as a word of its own.
func names(text, file string) bool {
	const edges = " \n,{}/\\\"`"
	name := path.Base(strings.ReplaceAll(file, `\`, "/"))
	for text = " " + text + " "; ; {
		at := strings.Index(text[1:len(text)-1], name) + 1
		if at == 0 {
			return false
		}
		if strings.IndexByte(edges, text[at-1]) >= 0 && strings.IndexByte(edges, text[at+len(name)]) >= 0 {
			return true
		}
		text = text[at:]
	}
}
