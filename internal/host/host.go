// Package host is the contract that each host's adapter fulfils.
//
// An [Adapter] translates one host's records and hooks to the terms of package
// event and back. It decides nothing. Abilities that only some hosts have are
// optional interfaces. Package hosttest holds the suite that every adapter passes.
package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
)

// Adapter is one host. Making one does no work: it happens on every hook.
type Adapter interface {
	Info() Info
	Source
	Hooks
	Installer
}

// Info is what never changes about a host.
type Info struct {
	// Name is the host's name in commands, settings and JSON.
	Name string
	// Title is its name in a sentence.
	Title string
	// Program is its command.
	Program string
	// SessionVar is the variable that gives a command run by the agent its session's id, key or path.
	SessionVar string
	// Launch is the shell command that starts a new session, up to the quoted first
	// prompt, which never starts like an option. It is empty if there is none.
	Launch string
	// Resume gives the shell command that reopens a session, when run in its folder. It may be nil.
	Resume func(Ref) string
	Traits event.Traits
}

// Source reads a host's records, and never writes them.
type Source interface {
	// Roots lists the files and folders that hold the host's sessions, existing or not.
	Roots() []string
	// Sessions lists the sessions at path, which is a root or any file. It goes by
	// content, and lists nothing for what another host wrote. It may return both
	// sessions and an error, when only some can be read.
	Sessions(ctx context.Context, path string) ([]Ref, error)
	// Read emits the events after cur, and advances cur past each record whose
	// events it has emitted. The event is reused between calls to emit. When ctx
	// ends, Read returns its error with cur still good. A session that the host has
	// not stored yet gives an error that is fs.ErrNotExist.
	Read(ctx context.Context, ref Ref, cur *Cursor, emit func(*event.Event)) error
	// Rules says where the host finds its rules files.
	Rules() RuleLayout
}

// ErrRewritten reports records that no longer extend what a cursor has read.
// The caller starts again from a zero cursor.
var ErrRewritten = errors.New("the session's records were rewritten")

// Ref locates a session. Host, ID and Path identify it, and are the same whether
// the Ref comes from a listing or from a hook.
type Ref struct {
	Host string `json:"host"`
	ID   string `json:"id"`
	// Key is the host's other name for the session, if it has one.
	Key string `json:"key,omitzero"`
	// Path is the transcript or database.
	Path string `json:"path"`
	// Updated is when the session last changed. A hook may leave it out.
	Updated time.Time `json:"-"`
	// Stamp differs whenever there is something new to read. A hook may leave it out.
	Stamp string `json:"-"`
}

// Name is what a session is best called: its key if it has one, else its id.
func (r Ref) Name() string { return cmp.Or(r.Key, r.ID) }

// Hooks translates a host's hook calls.
type Hooks interface {
	// Hook decodes one payload. An event that is of no use gives a Call with no Moment.
	Hook(payload []byte) (Call, error)
}

// Call is one decoded hook call.
type Call struct {
	// Event is the host's name for the hook.
	Event  string
	Ref    Ref
	Signal event.Signal
	// Original gives the images and documents of a Returned or Prompted signal,
	// decoded, for a spill. It may be nil.
	Original func() []Attachment
	// Encode gives the bytes to print for an answer; none for one that asks nothing.
	Encode func(event.Answer) []byte
}

// StatusLineEvent is the Call.Event of a status line's payload, which has no event of its own.
const StatusLineEvent = "StatusLine"

// Attachment is the content of an image or document.
type Attachment struct {
	// MediaType is such as "image/png".
	MediaType string
	Data      []byte
}

// Installer connects ctxkeel to a host.
type Installer interface {
	// Present reports whether this user has the host's settings or sessions.
	Present() bool
	// Setup lists the edits that install the hooks, the MCP server and the skill.
	Setup(kit Kit) (Setup, error)
	// Check looks for reasons, beyond missing edits, why protection would be off.
	Check(ctx context.Context, kit Kit) []Problem
}

// Kit is what there is to install.
type Kit struct {
	// Exe is the absolute path of the ctxkeel binary.
	Exe string
	// Skill is the text of SKILL.md.
	Skill string
	// Tools is ctxkeel's tools as a JSON array of {name, description, parameters},
	// for a host that takes them natively.
	Tools []byte
	// ReadOnly names the tools that change nothing, which a host may run without asking.
	ReadOnly []string
}

// SkillEdit installs the skill for a host that keeps a skills folder in dir.
func (k Kit) SkillEdit(dir string) splice.Edit {
	return splice.File(filepath.Join(dir, "skills", "ctxkeel", "SKILL.md"), "skill", []byte(k.Skill)).AsOptional()
}

// Setup is a host's installation.
type Setup struct {
	Edits []splice.Edit
	// Hooks lists the Call.Event names that an ordinary turn fires.
	Hooks []string
	// Next lists what the user must still do by hand.
	Next []string
}

// Problem is one reason why protection is off or weaker than it seems.
type Problem struct {
	What, Fix string
	// Warning marks a problem that leaves the main protection working.
	Warning bool
}

// Pluggable is a host whose own plugin manager can connect ctxkeel, in place of init or beside it.
type Pluggable interface {
	// PluginEnabled reports whether the host loads ctxkeel's plugin in the working folder.
	PluginEnabled() bool
	// HasOwnHooks reports whether init's hooks are in the user's settings. The plugin's then stand down.
	HasOwnHooks() bool
}

// Copier is a host that can resume an edited copy of a session.
type Copier interface {
	// Copy writes a repaired copy, private to the user, under a new id. It streams,
	// and leaves the original alone. It returns the shell command that resumes it.
	Copy(ctx context.Context, ref Ref, repair Repair) (copied Ref, resume string, err error)
}

// Forgetter is a [Copier] that honours Repair.DropReasoning.
type Forgetter interface {
	Copier
	DropsReasoning()
}

// Repair is what to change in a copy.
type Repair struct {
	// Swap is asked about each Prompt, Injected and Result event, with a way to get
	// its attachments. Text that it returns replaces the event's text and images.
	Swap func(ev *event.Event, original func() []Attachment) (text string, ok bool, err error)
	// Orphans holds the ids of calls without a result, and of results without a call.
	Orphans map[string]bool
	// Freed gives the tokens that the swaps so far have taken out, by which later figures are to be lowered. It may be nil.
	Freed func() int
	// DropReasoning has a [Forgetter] leave out the model's reasoning, which only its provider can read.
	DropReasoning bool
	// Note, if any, is added at the end, as context that nobody typed.
	Note string
}

// Reviver is a host that can be told to shrink a session of its own.
type Reviver interface {
	// Revive has the host compact the session or, if reset is set, start it afresh.
	Revive(ctx context.Context, ref Ref, reset bool) error
}
