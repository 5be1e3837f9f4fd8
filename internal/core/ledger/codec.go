package ledger

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// A ledger is stored as its entries, one after another, each a run of numbers and
// length-prefixed texts. JSON would cost ten times as much to load, inside a hook.

// Format rises with any change to an [Entry] or its stored form. A cache of another format is read again.
const Format = 4

// ErrDamaged reports stored entries that do not decode.
var ErrDamaged = errors.New("the ledger is damaged")

func (e *Entry) texts() [11]*string {
	return [...]*string{(*string)(&e.Kind), &e.ID, &e.Branch, &e.Text, &e.Author.ID, &e.Author.Name, &e.Tool, (*string)(&e.ToolKind), &e.Path, &e.Asked, &e.Receipt}
}

func (e *Entry) flags() [9]*bool {
	return [...]*bool{&e.Author.Guest, &e.Nested, &e.Failed, &e.Denied, &e.Manual, &e.Whole, &e.Aside, &e.Goal, &e.Midway}
}

// Append adds the stored form of e to b.
func (e *Entry) Append(b []byte) []byte {
	number := func(n int) { b = binary.AppendUvarint(b, uint64(max(n, 0))) }
	text := func(s string) {
		number(len(s))
		b = append(b, s...)
	}
	bits := 0
	for i, flag := range e.flags() {
		if *flag {
			bits |= 1 << i
		}
	}
	for _, n := range [...]int{bits, int(e.Unix), e.Tokens, e.Bytes, e.Generated, len(e.Edited), len(e.Tasks), len(e.Images)} {
		number(n)
	}
	for _, s := range e.texts() {
		text(*s)
	}
	for _, path := range e.Edited {
		text(path)
	}
	for _, task := range e.Tasks {
		text(task.ID)
		text(task.Text)
		text(string(task.Status))
	}
	for _, image := range e.Images {
		number(image.Bytes)
		number(image.Width)
		number(image.Height)
	}
	return b
}

// DecodeLedger reads stored entries. Their texts share the memory of stored.
func DecodeLedger(stored string) (*Ledger, error) {
	size, err := survey(stored)
	if err != nil {
		return nil, err
	}
	// Entries are large, so growing the list would cost more than counting them. One more is for a prompt that is awaited.
	ledger := &Ledger{Entries: make([]Entry, 0, size.entries+1)}
	for d := (decoder{rest: stored}); d.rest != ""; {
		ledger.Add(d.entry())
	}
	return ledger, nil
}

// DecodeOutline is [DecodeLedger] in little time and memory. Of what lies well before the latest
// compaction it keeps only the plans, the edits, and the first and last thousand prompts.
func DecodeOutline(stored string) (*Ledger, error) {
	const (
		margin     = 2000    // entries, more than a host keeps through a compaction
		longest    = 100_000 // entries, more than any context holds
		endPrompts = 1000
	)
	size, err := survey(stored)
	if err != nil {
		return nil, err
	}
	wholeFrom, prompts := max(0, size.compacted-margin, size.entries-longest), 0
	ledger, dropped := &Ledger{}, map[string]bool{}
	for d := (decoder{rest: stored}); d.rest != ""; {
		if ledger.Added == wholeFrom {
			ledger.Entries = slices.Grow(ledger.Entries, size.entries-wholeFrom+1)
		}
		e := d.entry()
		old := ledger.Added < wholeFrom
		if e.Kind == event.Prompt {
			prompts++
		}
		switch {
		case old && e.Kind == event.Prompt && prompts > endPrompts && prompts <= size.prompts-endPrompts:
		case e.Kind == event.Result && dropped[e.ID]:
			delete(dropped, e.ID)
		case old && e.Kind == event.Call && len(e.Edited) == 0 && e.Receipt == "":
			dropped[e.ID] = true
		case old && (e.Kind == event.Usage || e.Kind == event.Reply || e.Kind == event.Injected):
		default:
			ledger.Add(e)
			continue
		}
		ledger.Added++
	}
	return ledger, nil
}

// census counts entries: all, the prompts, and those before the latest compaction or reset.
type census struct{ entries, prompts, compacted int }

// survey checks stored entries, and counts them.
func survey(stored string) (size census, err error) {
	for d := (decoder{rest: stored}); d.rest != ""; size.entries++ {
		switch e := d.entry(); {
		case d.damaged:
			return census{}, ErrDamaged
		case e.Kind == event.Prompt:
			size.prompts++
		case e.Kind == event.Compaction || e.Kind == event.Reset:
			size.compacted = size.entries
		}
	}
	return size, nil
}

type decoder struct {
	rest    string
	damaged bool
}

func (d *decoder) entry() Entry {
	bits := d.number()
	e := Entry{Unix: int64(d.number()), Tokens: d.number(), Bytes: d.number(), Generated: d.number()}
	edited, tasks, images := d.count(), d.count(), d.count()
	for i, flag := range e.flags() {
		*flag = bits&(1<<i) != 0
	}
	for _, s := range e.texts() {
		*s = d.text()
	}
	for range edited {
		e.Edited = append(e.Edited, d.text())
	}
	for range tasks {
		e.Tasks = append(e.Tasks, event.Task{ID: d.text(), Text: d.text(), Status: event.TaskStatus(d.text())})
	}
	for range images {
		e.Images = append(e.Images, event.Image{Bytes: d.number(), Width: d.number(), Height: d.number()})
	}
	d.damaged = d.damaged || e.Kind == ""
	return e
}

func (d *decoder) number() int {
	if d.rest != "" && d.rest[0] < 0x80 { // most are one byte
		n := int(d.rest[0])
		d.rest = d.rest[1:]
		return n
	}
	n, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	if size <= 0 || int(n) < 0 {
		d.damaged = true
		return 0
	}
	d.rest = d.rest[size:]
	return int(n)
}

// count is a number of things that follow, each at least a byte long.
func (d *decoder) count() int {
	n := d.number()
	if n > len(d.rest) {
		d.damaged = true
		return 0
	}
	return n
}

func (d *decoder) text() string {
	if d.rest != "" && d.rest[0] == 0 { // most are empty
		d.rest = d.rest[1:]
		return ""
	}
	n := d.count()
	text := d.rest[:n]
	d.rest = d.rest[n:]
	return text
}
