package brief

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// Summary is the minutes of span: its last depth messages one by one, and of any older ones what still holds.
// It is empty if nothing was said or done.
func Summary(m *Material, span ledger.Span, depth int) string {
	const room, worthKeeping, worthRepeating = 2500, 0.08, 0.3
	if len(span) == 0 {
		return ""
	}
	w := m.fold(m.conversationTo(span))
	from, detailed := span[0].Seq, detailedFrom(span, depth)

	var asked strings.Builder
	told, unlisted := map[int]string{}, len(span.Prompts())
	for _, turn := range w.Turns {
		if request := turn.Request; request.Seq >= max(from, detailed) && !turn.Idle {
			unlisted--
			asked.WriteString("- " + named(request) + quote(request.Voice, request.Text) + answered(request) + "\n")
			if request.Status == work.Live {
				asked.WriteString("  - not answered yet\n")
			}
			if told[request.Message] = turn.Answer; turn.Answer != "" {
				asked.WriteString("  - agent: " + quote(work.Agent, turn.Answer) + "\n")
			}
		}
	}
	p := page{label: named, parts: []part{
		{"### Earlier instructions", func(item *work.Item) bool { return item.Kind == work.Instruction && !item.Decides() }},
		{"### Decided", func(item *work.Item) bool {
			return item.Kind == work.Decision || item.Kind == work.Plan || item.Decides()
		}},
		{"### Done", ofKind(work.Done)},
		{"### Failed", ofKind(work.Error)},
		{"### Open", ofKind(work.Open, work.Goal)},
	}}
	p.fill(slices.DeleteFunc(w.Live(), func(item *work.Item) bool {
		if item.Kind == work.Goal {
			return item.Seq < from || item.Seq >= detailed
		}
		repeats := item.Voice == work.Agent && strings.Contains(told[item.Message], item.Text) || item.Kind == work.Instruction && (item.Seq >= detailed || item.Need < worthRepeating)
		return repeats && item.Kind != work.Open && !item.Decides() || item.Need < worthKeeping || item.Seq < from && item.Kind != work.Open
	}), room)

	parts := []string{section("### Asked", asked.String())}
	for i := range p.parts {
		parts = append(parts, p.sections(i))
	}
	if files := work.EditedFiles(span, m.Dir); len(files) > 0 {
		parts = append(parts, "### Edited\n- "+m.fileList(files, 4000, 8000)+"\n")
	}
	if calls := len(span.Steps()); detailed > from || calls > 0 && strings.Join(parts, "") == "" {
		parts = append(parts, fmt.Sprintf("Not listed: %s, and %s.\n", prose.Count(unlisted, "message"), prose.Count(calls, "tool call")))
	}
	text := strings.TrimSpace(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n"))
	if text != "" && m.Channel != "" {
		text = "In " + prose.Line(m.Channel, 100) + "\n\n" + text
	}
	return text
}

// conversationTo gives span with all that led up to it since the reset before it.
func (m *Material) conversationTo(span ledger.Span) ledger.Span {
	all := ledger.Span(m.Ledger.Entries)
	all = all[:len(all)-len(m.Ledger.After(span[len(span)-1].Seq))]
	return all[all[:len(all)-len(span)].LastIndex(event.Reset)+1:]
}

// detailedFrom gives the Seq of the first of the last depth messages.
func detailedFrom(span ledger.Span, depth int) int {
	for _, e := range slices.Backward(span) {
		if e.Kind == event.Prompt || e.Kind == event.Reply && e.Text != "" {
			if depth--; depth == 0 {
				return e.Seq
			}
		}
	}
	return 0
}

// Transcript is the conversation in span, without tool output.
func Transcript(m *Material, span ledger.Span) string {
	var out strings.Builder
	said := func(who, text string) {
		fmt.Fprintf(&out, "\n**%s:**\n> %s\n", who, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n> "))
	}
	for i := range span {
		switch e := &span[i]; {
		case e.Kind == event.Prompt:
			said(work.SpeakerOf(e.Author), e.Text)
		case e.Kind == event.Reply && e.Text != "":
			said("agent", e.Text)
		case e.Kind == event.Call:
			fmt.Fprintf(&out, "\n- called %s\n", m.describe(e))
		}
	}
	return strings.TrimSpace(out.String())
}
