// Package drift notices when an agent goes off course. Each signal is an observed
// fact with its evidence, and clears when it no longer holds.
//
// A [Tracker] is decoded and encoded by every hook, so it keeps hashes in short
// rings, and no text but redacted quotes and evidence. The package is pure.
package drift

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/check"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

const (
	kindRule   = "rule"
	kindRevert = "revert"
	kindStyle  = "style"
	kindRead   = "read"
	kindScope  = "scope"
	kindLoop   = "loop"
	kindThrash = "thrash"
)

const (
	// lifetime is how many tool calls a signal outlasts its latest evidence.
	lifetime   = 40
	maxHeld    = 8
	maxPending = 16
	maxExcerpt = 80
)

// Kinds lists the signals.
func Kinds() []string {
	return []string{kindRule, kindRevert, kindStyle, kindRead, kindScope, kindLoop, kindThrash}
}

// Finding is a signal that holds.
type Finding struct {
	Kind     string `json:"kind"`
	Evidence string `json:"evidence"`
	// Key is stable while the same fact holds, so that the model is told once.
	Key string `json:"-"`
}

// held is a Finding as it is stored.
type held struct {
	Kind     string `json:"kind"`
	Evidence string `json:"evidence"`
	// Subject is a hash of the rule, file or call concerned.
	Subject uint32 `json:"subject"`
	// Call is the count of calls at the latest evidence.
	Call int `json:"call"`
}

func (h held) finding() Finding {
	return Finding{h.Kind, h.Evidence, h.Kind + ":" + strconv.FormatUint(uint64(h.Subject), 36)}
}

// pending is a call that awaits its result.
type pending struct {
	ID   uint32 `json:"id"`
	Call uint32 `json:"c"`
	// File is the file that it reads or edits, and Language that file's.
	File     uint32   `json:"f,omitzero"`
	Language language `json:"l,omitzero"`
	Reads    bool     `json:"r,omitzero"`
	Waits    bool     `json:"w,omitzero"`
	// Edit is the first change that it makes.
	Edit uint32 `json:"e,omitzero"`
	// Raised is the subject of a signal that stands only if the call goes through.
	Raised uint32 `json:"s,omitzero"`
	// Label names the call. It is kept only for one that may complete a signal.
	Label string `json:"n,omitzero"`
}

// Tracker follows one session. The zero value is ready. Its fields are exported
// only to be stored as JSON, inside a snapshot that carries the version.
type Tracker struct {
	// Root is the project's folder: the agent's, unless it has since moved further in.
	Root    string    `json:"root,omitzero"`
	Calls   int       `json:"calls,omitzero"`
	Held    []held    `json:"held,omitempty"`
	Pending []pending `json:"pending,omitempty"`

	Rules   rulebook `json:"rules"`
	Reverts reverts  `json:"reverts"`
	Styles  styles   `json:"styles,omitempty"`
	Reads   reads    `json:"reads"`
	Scope   scope    `json:"scope"`
	Steps   steps    `json:"steps,omitempty"`
	Thrash  thrash   `json:"thrash,omitzero"`
}

// Observe takes the session's next event. Dir is the agent's folder.
func (t *Tracker) Observe(ev *event.Event, dir string) {
	switch ev.Kind {
	case event.Prompt:
		t.prompt(ev)
	case event.Reply:
		t.Rules.reply(ev.Text)
		t.Reverts.reply(ev.Text)
	case event.Call:
		t.Root = t.rootFor(dir)
		t.call(ev, dir)
	case event.Result:
		t.result(ev)
	case event.Plan, event.Approval:
		t.Scope.Sweeping = true
	case event.Usage:
		t.usage(ev)
	case event.Compaction:
		// What was read is gone from the context, so reading it again is right.
		t.Reads = reads{Named: t.Reads.Named, Invited: t.Reads.Invited}
		t.clear(kindRead)
		t.compaction(ev)
	case event.Rewind:
		t.Rules.rewind(ev.Branch)
		t.Reverts.Edits, t.Reverts.Finished = nil, nil
	case event.Interrupt:
		// Stopping the agent is as good as asking it to go back.
		t.Reverts.Edits, t.Reverts.Finished = nil, nil
	case event.Reset:
		*t = Tracker{Rules: rulebook{Adopted: t.Rules.Adopted, Withdrawn: t.Rules.Withdrawn}}
	}
}

// Findings gives the signals that hold now, oldest first.
func (t *Tracker) Findings() []Finding {
	var findings []Finding
	for _, h := range t.Held {
		findings = append(findings, h.finding())
	}
	return findings
}

func (t *Tracker) rootFor(dir string) string {
	if dir == "" || dir == t.Root {
		return t.Root
	}
	dir = check.Locate(dir, "")
	if _, ok := check.Within(dir, t.Root); ok && t.Root != "" {
		return t.Root
	}
	return dir
}

func (t *Tracker) prompt(ev *event.Event) {
	text := ends(ev.Text, 6000)
	lower := strings.ToLower(ends(text, 1000))
	// The person has seen the work so far, and has answered it.
	t.Held = slices.DeleteFunc(t.Held, func(h held) bool { return h.Kind != kindThrash })
	t.Pending, t.Steps = nil, nil
	t.Scope = scopeOf(lower)
	t.Reads.prompt(lower)
	t.Reverts.prompt(lower)
	if _, _, isCommand := work.Pinning(text); !ev.Author.Guest && !isCommand { // pins arrive through Adopt
		t.Rules.prompt(text, ev.Branch, ev.At)
		t.Reverts.decide(text)
	}
}

func (t *Tracker) call(ev *event.Event, dir string) {
	tool := &ev.Tool
	t.Calls++
	t.Held = slices.DeleteFunc(t.Held, func(h held) bool { return h.Kind != kindThrash && t.Calls-h.Call > lifetime })
	p := pending{ID: hash(ev.ID), Call: identify(tool), Waits: waits(tool)}
	if h, ok := t.breach(tool, dir); ok {
		p.Raised = t.raise(h.Kind, h.Subject, h.Evidence)
	}
	switch tool.Kind {
	case event.ToolRead:
		t.read(&p, check.Locate(tool.Path, dir))
	case event.ToolTalk:
		t.Rules.question(tool.Input)
	case event.ToolOwn:
		t.Reverts.remember(tool.Input)
	}
	for i := range tool.Edits {
		edit := &tool.Edits[i]
		name := check.Locate(edit.Path, dir)
		p.File = hash(name)
		t.checkRevert(&p, edit, name)
		t.checkStyle(&p, edit, name)
		t.widen(name)
		t.edited(name)
	}
	if ev.Nested && p.Raised == 0 && p.File == 0 {
		return
	}
	if t.Steps.count(p.Call) >= 2 || p.Reads && t.Reads.due(p.Call) {
		p.Label = t.label(tool, dir)
	}
	t.Pending = push(t.Pending, p, maxPending)
}

func (t *Tracker) result(ev *event.Event) {
	id := hash(ev.ID)
	i := slices.IndexFunc(t.Pending, func(p pending) bool { return p.ID == id })
	if i < 0 {
		return
	}
	p := t.Pending[i]
	t.Pending = slices.Delete(t.Pending, i, i+1)
	if ev.Denied || ev.Failed && p.Edit != 0 {
		t.Reverts.forget(p.Edit)
		t.Held = slices.DeleteFunc(t.Held, func(h held) bool {
			return p.Raised != 0 && h.Subject == p.Raised && (ev.Denied || h.Kind != kindRule)
		})
	}
	if ev.Denied {
		t.Reverts.Edits, t.Reverts.Finished = nil, nil
	}
	outcome := digest(ev)
	if p.Reads && !ev.Failed {
		t.reread(p, outcome)
		t.Styles.learn(p.File, p.Language, borrow(ev.Output))
	}
	if !ev.Nested {
		t.step(p, outcome, ev)
	}
}

// raise holds a signal, or renews it, and gives back its subject.
func (t *Tracker) raise(kind string, subject uint32, evidence string) uint32 {
	h := held{kind, evidence, subject, t.Calls}
	if i := slices.IndexFunc(t.Held, func(h held) bool { return h.Kind == kind && h.Subject == subject }); i >= 0 {
		t.Held[i] = h
	} else {
		t.Held = push(t.Held, h, maxHeld)
	}
	return subject
}

func (t *Tracker) clear(kind string) {
	t.Held = slices.DeleteFunc(t.Held, func(h held) bool { return h.Kind == kind })
}

func (t *Tracker) drop(kind string, subject uint32) {
	t.Held = slices.DeleteFunc(t.Held, func(h held) bool { return h.Kind == kind && h.Subject == subject })
}

// label names a call in evidence.
func (t *Tracker) label(tool *event.Tool, dir string) string {
	name := tool.Path
	if len(tool.Edits) > 0 {
		name = tool.Edits[0].Path
	}
	switch {
	case tool.Command != "":
		return "`" + check.Quote(tool.Command, maxExcerpt) + "`"
	case name != "":
		return check.Quote(tool.Name, maxExcerpt) + " of " + t.show(check.Locate(name, dir))
	}
	return check.Quote(tool.Name, maxExcerpt)
}

// show names a located file in evidence.
func (t *Tracker) show(name string) string {
	name, _ = check.Within(name, t.Root)
	return check.Quote(name, 2*maxExcerpt)
}

// push adds item to a ring of at most limit items.
func push[S ~[]E, E any](ring S, item E, limit int) S {
	if len(ring) >= limit {
		ring = slices.Delete(ring, 0, len(ring)-limit+1)
	}
	return append(ring, item)
}

// hash sums text: all of it up to 16 KiB, and beyond that its length and both ends.
func hash(text string) uint32 {
	const half = 8 << 10
	data := unsafe.Slice(unsafe.StringData(text), len(text)) // only read; a conversion would copy
	if len(data) <= 2*half {
		return crc32.ChecksumIEEE(data)
	}
	return crc32.Update(crc32.Update(uint32(len(data)), crc32.IEEETable, data[:half]), crc32.IEEETable, data[len(data)-half:])
}

// mix joins two hashes; their order matters.
func mix(a, b uint32) uint32 { return (a^a>>15)*0x9E3779B1 + b }

// borrow views output as a string, which must not be kept.
func borrow(output []byte) string { return unsafe.String(unsafe.SliceData(output), len(output)) }

// ends keeps the whole lines within n bytes of either end: the middle of a long message is a paste.
func ends(text string, n int) string {
	if len(text) <= 2*n {
		return text
	}
	head, tail := text[:n], text[len(text)-n:]
	head = head[:max(strings.LastIndexByte(head, '\n'), strings.LastIndex(head, ". "))+1]
	if i := strings.IndexAny(tail, "\n."); i >= 0 {
		tail = tail[i+1:]
	}
	if strings.Count(text[len(head):len(text)-len(tail)], "```")%2 == 1 {
		return head + "\n```\n" + tail
	}
	return head + "\n" + tail
}

// hasWord reports whether a word in text starts with one of stems.
func hasWord(text string, stems ...string) bool {
	for _, stem := range stems {
		for at := 0; ; at++ {
			i := strings.Index(text[at:], stem)
			if i < 0 {
				break
			}
			if at += i; at == 0 || text[at-1]|0x20 < 'a' || text[at-1]|0x20 > 'z' {
				return true
			}
		}
	}
	return false
}
