package brief

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Breakdown is what fills a context, largest first. Its token figures are estimates.
type Breakdown struct {
	Kinds []Part `json:"kinds"`
	Tools []Part `json:"tools"`
	Files []Part `json:"files"`
	// Repeated is the files that were read more than once.
	Repeated []Part   `json:"repeated_reads"`
	Largest  []Part   `json:"largest"`
	Advice   []string `json:"advice"`
}

// Part is one share of a context.
type Part struct {
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`
	Bytes  int    `json:"bytes"`
	Count  int    `json:"count"`
}

const (
	kindResults = "tool results"
	kindImages  = "images"
	kindUnseen  = "system prompt, tools and hidden reasoning"
)

// rows is the length of each list in a Breakdown.
const rows = 10

type tally map[string]Part

func (t tally) add(name string, e *ledger.Entry) {
	part := t[name]
	t[name] = Part{Name: name, Tokens: part.Tokens + e.Tokens, Bytes: part.Bytes + e.Bytes, Count: part.Count + 1}
}

func (t tally) top(keep func(Part) bool) []Part {
	parts := []Part{}
	for _, part := range t {
		if keep == nil || keep(part) {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Name, b.Name)) })
	return parts[:min(len(parts), rows)]
}

// Explain breaks down a context of total tokens.
func Explain(m *Material, total int) Breakdown {
	context := fitted(m.Ledger.Context(), total)
	kinds, tools, files := tally{}, tally{}, tally{}
	var items []*ledger.Entry
	for i := range context {
		if e := &context[i]; kindOf(e) != "" && !e.Nested {
			kinds.add(kindOf(e), e)
			items, total = append(items, e), total-e.Tokens
		}
	}
	if total > 0 {
		kinds.add(kindUnseen, &ledger.Entry{Tokens: total})
	}
	for _, step := range context.Steps() {
		if step.Result != nil && !step.Call.Nested {
			tools.add(prose.Line(step.Call.Tool, 60), step.Result)
			if step.Call.ToolKind == event.ToolRead && step.Call.Path != "" {
				files.add(m.relative(step.Call.Path), step.Result)
			}
		}
	}
	b := Breakdown{
		Kinds: kinds.top(nil), Tools: tools.top(nil), Files: files.top(nil),
		Repeated: files.top(func(p Part) bool { return p.Count > 1 }), Largest: []Part{},
	}
	slices.SortStableFunc(items, func(x, y *ledger.Entry) int { return cmp.Compare(y.Tokens, x.Tokens) })
	for _, e := range items[:min(len(items), rows)] {
		b.Largest = append(b.Largest, Part{Name: Describe(m, e), Tokens: e.Tokens, Bytes: e.Bytes, Count: 1})
	}
	b.Advice = b.advise(kinds)
	return b
}

// fitted scales the entries' estimates down if they add up to more than the context holds.
func fitted(span ledger.Span, total int) ledger.Span {
	sum := 0
	for i := range span {
		if kindOf(&span[i]) != "" && !span[i].Nested {
			sum += span[i].Tokens
		}
	}
	if sum <= total {
		return span
	}
	span = slices.Clone(span)
	for i := range span {
		span[i].Tokens = span[i].Tokens * total / sum
	}
	return span
}

func kindOf(e *ledger.Entry) string {
	if len(e.Images) > 0 {
		return kindImages
	}
	switch e.Kind {
	case event.Prompt:
		return "prompts"
	case event.Reply:
		return "replies and reasoning"
	case event.Call:
		return "tool calls"
	case event.Result:
		return kindResults
	case event.Injected:
		return "host context"
	case event.Summary:
		return "compaction summary"
	default:
		return ""
	}
}

func (b *Breakdown) advise(kinds tally) []string {
	const notable, heavyImages, heavyBase = 5000, 4_000_000, 40_000
	advice := []string{}
	if len(b.Largest) > 0 && b.Largest[0].Tokens >= 2*notable {
		advice = append(advice, "The largest item is the "+b.Largest[0].Name+". Ask for a range or a search instead of the whole.")
	}
	if len(b.Repeated) > 0 && b.Repeated[0].Tokens >= notable {
		advice = append(advice, b.Repeated[0].Name+" was read more than once, and every read stays until a compaction.")
	}
	if kinds[kindResults].Tokens >= 8*notable {
		advice = append(advice, "Tool results are large. A sub-agent can do the reading and bring back only its findings.")
	}
	if kinds[kindImages].Bytes >= heavyImages {
		advice = append(advice, "Images are sent again with every request, and count against its byte limit. A compaction drops them.")
	}
	if kinds[kindUnseen].Tokens >= heavyBase {
		advice = append(advice, "Much of the context is outside the conversation. Unused MCP servers, skills and long rules files are the usual cause.")
	}
	return advice
}
