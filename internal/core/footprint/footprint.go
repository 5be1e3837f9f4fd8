// Package footprint names what fills a context.
//
// Start at [Explain] for one session's live context, and [Survey] for many sessions. Every figure is an estimate.
package footprint

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// Session is what there is to go by.
type Session struct {
	Ledger *ledger.Ledger
	// Dir is the folder that paths are shown from.
	Dir string
	// Base is the tokens that the first request had beyond the conversation, or 0 if that is not known.
	Base int
}

// Part is one share of a context.
type Part struct {
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`
	Bytes  int    `json:"bytes"`
	Count  int    `json:"count"`
}

// Shares is the same tokens, divided in several ways, largest first. Only Kinds adds up to the whole.
type Shares struct {
	Kinds    []Part `json:"kinds"`
	Servers  []Part `json:"mcp_servers"`
	Skills   []Part `json:"skills"`
	Rules    []Part `json:"rules_files"`
	Tools    []Part `json:"tools"`
	Commands []Part `json:"commands"`
	Files    []Part `json:"files"`
}

// List is one way to divide, with its heading.
type List struct {
	Title string
	Parts []Part
}

// Lists gives the shares in the order to show them in.
func (s *Shares) Lists() []List {
	return []List{
		{"By kind", s.Kinds}, {"By MCP server", s.Servers}, {"By skill", s.Skills}, {"By rules file", s.Rules},
		{"By tool", s.Tools}, {"By command", s.Commands}, {"By file read", s.Files},
	}
}

// rows is the length of each list but that of the kinds.
const rows = 10

type tally map[string]Part

func (t tally) add(name string, it *item) {
	if name == "" {
		return
	}
	part := t[name]
	t[name] = Part{Name: name, Tokens: part.Tokens + it.tokens, Bytes: part.Bytes + it.bytes, Count: part.Count + it.count}
}

func (t tally) top(n int) []Part {
	parts := []Part{}
	for _, part := range t {
		if part.Tokens > 0 {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Name, b.Name)) })
	return parts[:min(len(parts), n)]
}

// tallies becomes Shares.
type tallies struct{ kinds, servers, skills, rules, tools, commands, files tally }

func newTallies() tallies {
	return tallies{tally{}, tally{}, tally{}, tally{}, tally{}, tally{}, tally{}}
}

func (t *tallies) add(it item) {
	t.kinds.add(it.kind, &it)
	if it.kind == kindCalls { // a call and its result are one use
		it.count = 0
	}
	t.servers.add(it.server, &it)
	t.skills.add(it.skill, &it)
	t.rules.add(it.rules, &it)
	t.tools.add(it.tool, &it)
	t.commands.add(it.command, &it)
	t.files.add(it.file, &it)
}

func (t *tallies) shares() Shares {
	return Shares{
		Kinds: t.kinds.top(len(t.kinds)), Servers: t.servers.top(rows), Skills: t.skills.top(rows), Rules: t.rules.top(rows),
		Tools: t.tools.top(rows), Commands: t.commands.top(rows), Files: t.files.top(rows),
	}
}

// Describe names an entry of the session's ledger in a few words.
func (s Session) Describe(e *ledger.Entry) string {
	switch {
	case e.Kind == event.Result:
		for _, call := range slices.Backward(s.Ledger.Entries[:len(s.Ledger.Entries)-len(s.Ledger.After(e.Seq))]) {
			if call.Kind == event.Call && call.ID == e.ID {
				return "result of " + work.Describe(&call, s.Dir)
			}
		}
		return "tool result"
	case e.Kind == event.Call:
		return "call to " + work.Describe(e, s.Dir)
	case e.Path != "":
		return "attached " + s.relative(e.Path)
	case e.Kind == event.Injected:
		return "host context"
	case e.Text == "" && e.Kind == event.Reply:
		return "reasoning"
	}
	return string(e.Kind) + ` "` + prose.Line(e.Text, 50) + `"`
}

func (s Session) relative(file string) string {
	if file == "" {
		return ""
	}
	return work.Relative(file, s.Dir)
}
