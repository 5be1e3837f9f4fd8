package host

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Revisit calls use for the record that starts at offset, if there is one. It lets a reader
// keep a place in its state where it would otherwise have to keep the session's text.
func Revisit(path string, offset int64, use func(*fastjson.Value)) {
	file, _, err := disk.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	// No deadline applies: the record that asked for this one is not read again.
	_ = scanLines(context.Background(), file, offset, func(line []byte, _ int64, _ bool) error {
		if record, err := Parse(new(fastjson.Parser), line); err == nil {
			use(record)
		}
		return io.EOF
	})
}

// Choice words an option that was picked in a question form.
func Choice(label, description string) string {
	label = strings.TrimSpace(strings.TrimSuffix(label, "(Recommended)"))
	if description == "" || description == label {
		return label
	}
	return label + ": " + description
}

// Chosen words an answer to a question whose options have a label and a description.
// Several labels may be joined by commas; anything else was typed, and stays as it is.
func Chosen(answer string, options []*fastjson.Value) string {
	var choices []string
	for rest := answer; rest != ""; {
		i := slices.IndexFunc(options, func(o *fastjson.Value) bool { return Text(o, "label") == rest })
		if i < 0 {
			i = slices.IndexFunc(options, func(o *fastjson.Value) bool { return strings.HasPrefix(rest, Text(o, "label")+", ") })
		}
		if i < 0 {
			return answer
		}
		label := Text(options[i], "label")
		choices = append(choices, Choice(label, Text(options[i], "description")))
		rest = strings.TrimPrefix(rest[len(label):], ", ")
	}
	return strings.Join(choices, "\n")
}

// Answer is the prompt for what was chosen or typed in reply to a question. It reports whether there was any.
func Answer(question string, parts ...string) (event.Event, bool) {
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n")
	return event.Event{Kind: event.Prompt, Aside: true, Asked: question, Text: text}, text != ""
}

// Delegated picks what belongs in a session's own stream from its sub-agents' events: edits and commits.
type Delegated struct {
	// Awaited lists the calls that were picked and have no result yet.
	Awaited []string `json:"awaited,omitzero"`
}

// Picks reports whether a sub-agent's event belongs, and marks it Nested if so. No call is picked twice.
func (d *Delegated) Picks(ev *event.Event, seen *Seen) bool {
	const most = 64
	switch i := slices.Index(d.Awaited, ev.ID); {
	case ev.Kind == event.Result && i >= 0:
		d.Awaited = slices.Delete(d.Awaited, i, i+1)
	case ev.Kind == event.Call && (ev.Tool.Edits != nil || commits(ev.Tool.Command)) && !seen.Has([]byte(ev.ID)):
		seen.Add([]byte(ev.ID))
		d.Awaited = append(d.Awaited[max(0, len(d.Awaited)-most+1):], ev.ID)
	default:
		return false
	}
	ev.Nested = true
	return true
}

func commits(command string) bool {
	_, rest, _ := strings.Cut(command, "git ")
	return slices.Contains(strings.Fields(rest), "commit")
}

// MayPick reports whether an unparsed line could hold such an event. The record of an edit has one of editMarks.
func (d *Delegated) MayPick(line []byte, editMarks ...string) bool {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	return slices.ContainsFunc(editMarks, has) || has("mmit") && (has(" commit") || has(`"commit"`)) || slices.ContainsFunc(d.Awaited, has)
}

// Skim calls each for the records that may be picked in a sub-agent's transcript, and reports whether
// the file could be opened. A hook waits for it, so only the end of a very long one is read.
func (d *Delegated) Skim(path string, each func(*fastjson.Value), editMarks ...string) bool {
	const most = 16 << 20
	file, size, err := disk.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var parser fastjson.Parser
	_ = scanLines(context.Background(), file, max(0, size-most), func(line []byte, _ int64, _ bool) error {
		if d.MayPick(line, editMarks...) {
			if record, err := Parse(&parser, line); err == nil {
				each(record)
			}
		}
		return nil
	})
	return true
}
