package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/session"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Cut is a moment in a session, with what an agent taking over there must know, and must not be told.
type Cut struct {
	// File is a JSON Lines transcript, of which the first Lines lines count.
	File  string `json:"file"`
	Lines int    `json:"lines"`
	// Task holds phrases, any of which names the current task.
	Task []string `json:"task"`
	Must []struct {
		Kind string   `json:"kind"`
		Any  []string `json:"any"`
	} `json:"must"`
	Stale []struct {
		Kind string `json:"kind"`
		Text string `json:"text"`
	} `json:"stale"`
}

// ParseCuts reads cuts from JSON Lines.
func ParseCuts(data []byte) ([]Cut, error) {
	return parseLines(data, "cuts", func(c Cut) error {
		if c.File == "" || c.Lines <= 0 {
			return errors.New(`a cut needs a "file" and a number of "lines"`)
		}
		return nil
	})
}

// CutReport is how anchors fared at some cuts.
type CutReport struct {
	Cuts int `json:"cuts"`
	// Facts counts the needed facts held, and Stale the stale items shown, by kind and for "all".
	Facts map[string]*Retention `json:"facts"`
	Stale map[string]*Retention `json:"stale"`
	// Task counts the cuts at which the [State Anchor] line names the current task.
	Task Retention `json:"task"`
	// Misses lists each lost fact, shown stale item and unnamed task.
	Misses []Loss `json:"misses"`
}

const allKinds = "all"

// ScoreCuts scores the anchor at each cut, beside as many characters of plain talk. A relative file starts at dir.
func ScoreCuts(ctx context.Context, hosts host.List, dir string, cuts []Cut) (*CutReport, error) {
	r := &CutReport{Cuts: len(cuts), Facts: map[string]*Retention{}, Stale: map[string]*Retention{}, Misses: []Loss{}}
	for _, cut := range cuts {
		material, err := cut.read(ctx, hosts, dir)
		if err != nil {
			return nil, fmt.Errorf("cut %s at line %d: %w", cut.File, cut.Lines, err)
		}
		anchor := brief.Anchor(material)
		_, line, _ := strings.Cut(anchor, "\n[State Anchor]")
		line, _, _ = strings.Cut(line, "\n")
		anchor, talk := flatten(anchor), flatten(lastTalk(material.Ledger))
		score := func(tallies map[string]*Retention, kind string, phrases []string, wanted bool) {
			held := holdsAny(anchor, phrases)
			for _, key := range []string{kind, allKinds} {
				tallies[key] = cmp.Or(tallies[key], new(Retention))
				tallies[key].count(held, holdsAny(talk, phrases))
			}
			if held != wanted {
				r.Misses = append(r.Misses, Loss{Path: cut.File, Kind: map[bool]string{true: "lost ", false: "stale "}[wanted] + kind, Text: strings.Join(phrases, " | ")})
			}
		}
		for _, fact := range cut.Must {
			score(r.Facts, fact.Kind, fact.Any, true)
		}
		for _, item := range cut.Stale {
			score(r.Stale, item.Kind, []string{item.Text}, false)
		}
		named := holdsAny(flatten(line), cut.Task)
		if r.Task.count(named, false); !named {
			r.Misses = append(r.Misses, Loss{Path: cut.File, Kind: "task", Text: strings.Join(cut.Task, " | ")})
		}
	}
	return r, nil
}

// read folds the cut's lines, from a private copy of them that the host's reader can open.
func (c Cut) read(ctx context.Context, hosts host.List, dir string) (*brief.Material, error) {
	scratch, err := os.MkdirTemp("", "ctxkeel-cut-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	source, head, lines := c.File, []byte{}, 0
	if !filepath.IsAbs(source) {
		source = filepath.Join(dir, source)
	}
	err = host.Lines(ctx, source, func(line []byte) error {
		if lines++; lines <= c.Lines {
			head = append(append(head, bytes.TrimRight(line, "\n")...), '\n')
		}
		return nil
	})
	copied := filepath.Join(scratch, strings.TrimSuffix(filepath.Base(source), ".zst"))
	if err = cmp.Or(err, os.WriteFile(copied, head, 0o600)); err != nil {
		return nil, err
	}
	for _, adapter := range hosts {
		if refs, _ := adapter.Sessions(ctx, copied); len(refs) > 0 {
			var fold session.Fold
			history, traits := new(ledger.Ledger), adapter.Info().Traits
			err := adapter.Read(ctx, refs[0], new(host.Cursor), func(ev *event.Event) {
				if entry, ok := ledger.NewEntry(&fold.State, ev, fold.Apply(ev, &traits)); ok {
					history.Add(entry)
				}
			})
			return materialOf(history, fold.State.Facts), err
		}
	}
	return nil, errors.New("not a transcript of " + strings.Join(hosts.Names(), ", "))
}

func materialOf(history *ledger.Ledger, facts event.Facts) *brief.Material {
	return &brief.Material{Ledger: history, Project: path.Base(strings.ReplaceAll(facts.Dir, `\`, "/")), Dir: facts.Dir, Chat: facts.Group || facts.Workspace != ""}
}

// lastTalk is the baseline: an anchor's worth of the latest prompts and replies.
func lastTalk(history *ledger.Ledger) string {
	var said []string
	for _, e := range history.Entries {
		if (e.Kind == event.Prompt || e.Kind == event.Reply) && e.Text != "" {
			said = append(said, e.Text)
		}
	}
	return lastCharacters(strings.Join(said, "\n"), brief.AnchorLimit)
}

func lastCharacters(text string, n int) string {
	runes := []rune(text)
	return string(runes[max(0, len(runes)-n):])
}

// flatten gives text in lower case, with spaces collapsed and without the marks of Markdown and of quoting.
func flatten(text string) string {
	return strings.Join(strings.Fields(strings.NewReplacer("`", "", "*", "", `"`, "", `\`, "").Replace(strings.ToLower(text))), " ")
}

func holdsAny(flat string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(flat, flatten(phrase)) })
}

// WriteText prints the scores as a table.
func (r *CutReport) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "At %s\tAnchor\tLast %s characters of talk\n", prose.Count(r.Cuts, "cut"), prose.Grouped(brief.AnchorLimit))
	row := func(name string, t *Retention, baseline bool) {
		fmt.Fprintf(table, "%s\t%d of %d (%.0f%%)", name, t.Held, t.Total, 100*float64(t.Held)/float64(t.Total))
		if baseline {
			fmt.Fprintf(table, "\t%d", t.Baseline)
		}
		fmt.Fprintln(table)
	}
	for _, group := range []struct {
		name    string
		tallies map[string]*Retention
	}{{"Needed facts held", r.Facts}, {"Stale items shown", r.Stale}} {
		if all := group.tallies[allKinds]; all != nil {
			row(group.name, all, true)
		}
		for _, kind := range slices.Sorted(maps.Keys(group.tallies)) {
			if kind != allKinds {
				row("  "+prose.Line(kind, 40), group.tallies[kind], true)
			}
		}
	}
	row("Current task named", &r.Task, false)
	return table.Flush()
}
