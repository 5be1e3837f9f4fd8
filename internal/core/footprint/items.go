package footprint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// The kinds, besides each [event.Source].
const (
	kindCalls   = "tool calls"
	kindResults = "tool results"
	kindReplies = "replies and reasoning"
	kindImages  = "images"
	kindBase    = "system prompt and tools"
	kindHidden  = "hidden reasoning"
	kindUnknown = "unknown"
)

// item is one thing in a context, with every name that it goes by.
type item struct {
	kind                                      string
	server, skill, rules, tool, command, file string
	// hook is the event whose hooks printed it.
	hook          string
	tokens, bytes int
	// count is 0 for what only says that a thing can be used.
	count int
	// entry is nil for what lies outside the conversation.
	entry *ledger.Entry
}

// sizer divides a session's contexts into items.
type sizer struct {
	Session
	// parts are the named parts of injected entries, by id. standing is the latest of the system prompt and tools.
	parts    map[string][]*ledger.Entry
	standing []*ledger.Entry
}

func newSizer(s Session) *sizer {
	z := &sizer{Session: s, parts: map[string][]*ledger.Entry{}}
	for i := range s.Ledger.Entries {
		if e := &s.Ledger.Entries[i]; e.Kind == event.Injected && e.Nested {
			if run := z.parts[e.ID]; len(run) > 0 && run[len(run)-1].Seq != e.Seq-1 {
				delete(z.parts, e.ID) // the same text, sent again
			}
			z.parts[e.ID] = append(z.parts[e.ID], e)
			if source, _ := event.PartOf(e.Tool); source.Standing() {
				z.standing = z.parts[e.ID]
			}
		}
	}
	return z
}

// fill divides a context of total tokens. What its records do not account for is unknown.
func (z *sizer) fill(context ledger.Span, total int) []item {
	items := z.conversation(context)
	outside := z.base()
	if sum(outside) >= total {
		outside = nil
	}
	fit(items, total-sum(outside))
	items = append(items, outside...)
	hidden := min(hiddenReasoning(context), total-sum(items))
	return append(items, item{kind: kindHidden, tokens: hidden}, item{kind: kindUnknown, tokens: total - sum(items) - hidden})
}

func (z *sizer) conversation(context ledger.Span) (items []item) {
	uses := map[string]item{}
	for i := range context {
		e := &context[i]
		it := item{}
		switch {
		case e.Nested:
			continue
		case e.Kind == event.Prompt:
			it.kind = "prompts"
		case e.Kind == event.Reply:
			it.kind = kindReplies
		case e.Kind == event.Summary:
			it.kind = "compaction summary"
		case e.Kind == event.Call:
			uses[e.ID] = z.use(e)
			it = uses[e.ID]
			it.kind, it.file = kindCalls, ""
		case e.Kind == event.Result:
			it = uses[e.ID]
			it.kind = kindResults
		case e.Kind == event.Injected && len(e.Images) == 0:
			items = append(items, z.injected(e)...)
			continue
		case e.Kind != event.Injected:
			continue
		}
		if len(e.Images) > 0 {
			it.kind = kindImages
		}
		it.tokens, it.bytes, it.count, it.entry = e.Tokens, e.Bytes, 1, e
		items = append(items, it)
	}
	return items
}

// use gives the names that a call and its result go by.
func (z *sizer) use(call *ledger.Entry) item {
	it := item{tool: prose.Line(call.Tool, 60), server: event.ServerOf(call.Tool)}
	if call.ToolKind == event.ToolRead {
		it.file = z.relative(call.Path)
	}
	if call.ToolKind == event.ToolShell {
		c := mainCommand(call.Text)
		it.command = program(c)
		if len(c.Files) == 1 && c.Files[0].Op == shell.Read && !strings.ContainsAny(c.Files[0].Path, shell.Unknown+"*") {
			it.file = z.relative(c.Files[0].Path)
		}
	}
	// Some hosts have the agent load a skill by reading it.
	if dir, _, found := strings.Cut(z.relative(call.Path)+call.Text, "/SKILL.md"); found && len(call.Edited) == 0 {
		it.skill = dir[strings.LastIndexAny(dir, `/ '"*`)+1:]
	}
	return it
}

// mainCommand gives the first command of a line that is there for its output.
func mainCommand(line string) shell.Command {
	commands := shell.Parse(line)
	if commands == nil { // the ledger cuts a long line in its middle
		commands = shell.Parse(line[:strings.IndexAny(line+"\n", "\n'\"<({$")])
	}
	for _, c := range commands {
		preparing := []string{"", ".", "cd", "echo", "export", "mkdir", "set", "Set-Location", "sleep", "source"}
		if !strings.Contains(c.Name, shell.Unknown) && !slices.Contains(preparing, c.Name) {
			return c
		}
	}
	return shell.Command{}
}

// program names a command, with its subcommand if it is known to have some.
func program(c shell.Command) string {
	const longest = 40
	if len(c.Words) > 0 && slices.Contains([]string{"git", "gh", "go", "cargo", "npm", "pnpm", "yarn", "bun", "npx", "uv", "docker", "kubectl", "make"}, c.Name) {
		return prose.Line(c.Name+" "+c.Words[0], longest)
	}
	return prose.Line(c.Name, longest)
}

// injected shares an entry among its parts, by their sizes.
func (z *sizer) injected(e *ledger.Entry) (items []item) {
	size := 0
	for _, part := range z.parts[e.ID] {
		size += part.Bytes
	}
	if size == 0 || e.ID == "" {
		it := z.named(string(event.HostNote))
		switch {
		case e.Path != "":
			it = z.named(string(event.Attached) + ":" + e.Path)
		case e.ToolKind == event.ToolSpawn:
			it.kind = "sub-agents' reports"
		}
		it.tokens, it.bytes, it.entry = e.Tokens, e.Bytes, e
		return []item{it}
	}
	done := 0
	for _, part := range z.parts[e.ID] {
		share := func(whole int) int { return whole*(done+part.Bytes)/size - whole*done/size }
		it := z.named(part.Tool)
		it.tokens, it.bytes, it.entry = share(e.Tokens), share(e.Bytes), e
		items, done = append(items, it), done+part.Bytes
	}
	return items
}

func (z *sizer) named(label string) item {
	source, name := event.PartOf(label)
	it := item{kind: string(source), count: 1}
	switch name = prose.Line(name, 200); source {
	case event.Definitions, event.Server:
		it.server, it.count = name, 0
	case event.SkillList:
		it.skill, it.count = name, 0
	case event.Skill:
		it.skill = name
	case event.Rules:
		it.rules = z.relative(name)
	case event.Attached:
		it.file = z.relative(name)
	case event.Hook:
		it.hook = name
	case event.HostNote:
		it.kind = cmp.Or(name, "other host context")
	case event.SystemPrompt, event.AgentList:
	}
	return it
}

// base is what goes with every request, by its parts where the host records them.
func (z *sizer) base() (items []item) {
	for _, part := range z.standing {
		it := z.named(part.Tool)
		it.tokens, it.bytes = part.Tokens, part.Bytes
		items = append(items, it)
	}
	if z.Base > 0 {
		fit(items, z.Base)
	}
	return append(items, item{kind: kindBase, tokens: max(0, z.Base-sum(items))})
}

// hiddenReasoning is what the provider says was generated, beyond the replies and calls on record.
func hiddenReasoning(context ledger.Span) (tokens int) {
	var latest ledger.Entry
	for i := range context {
		switch e := &context[i]; {
		case e.Nested:
		case e.Kind == event.Reply || e.Kind == event.Call:
			tokens -= e.Tokens
		case e.Kind == event.Usage:
			if e.Tokens-e.Generated == latest.Tokens-latest.Generated { // one request, reported again
				tokens -= latest.Generated
			}
			tokens, latest = tokens+e.Generated, *e
		}
	}
	return max(tokens, 0)
}

func sum(items []item) (tokens int) {
	for i := range items {
		tokens += items[i].tokens
	}
	return tokens
}

// fit scales estimates down if they add up to more than there is room for.
func fit(items []item, room int) {
	if all := sum(items); all > room {
		done := 0
		for i := range items {
			items[i].tokens, done = room*(done+items[i].tokens)/all-room*done/all, done+items[i].tokens
		}
	}
}
