// Package check tests a tool call against rules that are stated in English.
//
// A false alarm costs more than a miss, so a clause becomes a rule only when all
// of it is understood: "never push" does, and "never push on Fridays" does not.
package check

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// Rule is a sentence that forbids something checkable.
type Rule struct {
	// Quote is the sentence, redacted and cut, and Origin where it stands.
	Quote  string `json:"quote"`
	Origin string `json:"origin,omitzero"`
	Bans   []Ban  `json:"bans"`
	// Except lists the commands and paths that the sentence allows.
	Except []string `json:"except,omitzero"`
	Term   Term     `json:"term,omitzero"`
}

// Term says how long a rule holds.
type Term uint8

// The terms. The values are stored.
const (
	Standing  Term = iota // until it is withdrawn
	AskFirst              // likewise, but asking satisfies it
	UntilTold             // until the first permission: "not yet"
	ThisTurn              // until the next request: "don't change anything"
)

// Ban is one forbidden thing.
type Ban struct {
	// Ops is what may not be done to the paths that match Target. With none,
	// Target is a command, or "@" and the name of an activity.
	Ops    shell.Op `json:"ops,omitzero"`
	Target string   `json:"t"`
}

const (
	edits    = shell.Change | shell.Write | shell.Delete | shell.Move
	anywhere = "**"
	// elsewhere is every path outside the project.
	elsewhere = "../**"
)

// Call is a tool call being checked. It parses its command once, and only if a
// rule might apply.
type Call struct {
	Tool *event.Tool
	// Dir is where relative paths start, and Root the project's folder.
	Dir, Root string
	// Exists reports whether a located file is known to be there already. It may be nil.
	Exists func(string) bool

	lower    string
	parsed   bool
	commands []shell.Command
}

func (c *Call) parse() []shell.Command {
	if !c.parsed {
		c.parsed, c.commands = true, shell.Parse(c.Tool.Command)
	}
	return c.commands
}

// Breaks reports whether the call does what ban, one of r's, forbids.
func (c *Call) Breaks(r *Rule, ban Ban) bool {
	tool := c.Tool
	if ban.Ops == 0 {
		return tool.Command != "" && c.runs(r, ban.Target) || tool.Kind == event.ToolWeb && (ban.Target == "@network" || ban.Target == "@search" && strings.Contains(strings.ToLower(tool.Name), "search"))
	}
	switch tool.Kind {
	case event.ToolRead:
		return c.touches(r, ban, shell.File{Path: tool.Path, Op: shell.Read})
	case event.ToolSearch:
		// Other searches only list names.
		return strings.EqualFold(tool.Name, "grep") && c.touches(r, ban, shell.File{Path: tool.Path, Op: shell.Read})
	case event.ToolShell:
		if !c.mayTouch(ban) {
			return false
		}
		for _, cmd := range c.parse() {
			if slices.ContainsFunc(cmd.Files, func(f shell.File) bool { return c.touches(r, ban, f) }) {
				return true
			}
		}
	}
	for _, edit := range tool.Edits {
		op := shell.Change
		if edit.Whole {
			op = shell.Write
			if edit.New == "" && strings.Contains(tool.Input, "*** Delete File: ") {
				op = shell.Delete
			}
		}
		if c.touches(r, ban, shell.File{Path: edit.Path, Op: op}) {
			return true
		}
	}
	return false
}
