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
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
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
func (s *samples) retain(transcript string, material *brief.Material, labels []Label) {
	anchor := brief.Anchor(material)
	count := func(tally *Retention, kind, text string, held, byBaseline bool) {
		if tally.count(held, byBaseline); !held {
			s.lost = append(s.lost, Loss{Path: transcript, Kind: kind, Text: text})
		}
	}

	edited := material.Work().Files
	newest := newestThatFit(edited)
	for _, file := range edited {
		count(&s.files, "file", file, names(anchor, file), names(newest, file))
	}
	var prompts []string
	for _, prompt := range material.Ledger.Conversation().Prompts() {
		prompts = append(prompts, prompt.Text)
	}
	newest = newestThatFit(prompts)
	for _, label := range labels {
		if label.RevokedAt == 0 {
			count(&s.instructions, "instruction", label.Quote, holdsAny(flatten(anchor), []string{label.Quote}), strings.Contains(newest, label.Quote))
		}
	}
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

// newestThatFit is the baseline: half of an anchor's room, filled from the end.
func newestThatFit(items []string) string {
	return lastCharacters(strings.Join(items, "\n"), brief.AnchorLimit/2)
}

func (r *Retention) count(held, byBaseline bool) {
	if r.Total++; held {
		r.Held++
	}
	if byBaseline {
		r.Baseline++
	}
}

// ParseLabels reads labels from JSON Lines.
func ParseLabels(data []byte) ([]Label, error) {
	return parseLines(data, "labels", func(l Label) error {
		if l.Session == "" || strings.TrimSpace(l.Quote) == "" {
			return errors.New(`a label needs a "session" and a "quote"`)
		}
		return nil
	})
}

func parseLines[T any](data []byte, plural string, check func(T) error) (rows []T, err error) {
	number := 0
	for line := range bytes.Lines(prose.Decode(data)) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var row T
		if err = json.Unmarshal(line, &row); err == nil {
			err = check(row)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		rows = append(rows, row)
	}
	if rows == nil {
		return nil, errors.New("no " + plural)
	}
	return rows, nil
}
