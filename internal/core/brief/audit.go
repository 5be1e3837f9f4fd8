package brief

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// Audit is what the host's latest summary kept and lost.
type Audit struct {
	// Empty marks a summary that is blank or a placeholder.
	Empty bool      `json:"empty"`
	Items []Checked `json:"items"`
}

// Checked is one thing that the summary should have kept.
type Checked struct {
	// Kind is "rule", "task", "error" or "file".
	Kind string `json:"kind"`
	Text string `json:"text"`
	Kept bool   `json:"kept"`
}

// Lost counts the items of a kind that the summary lacks.
func (a *Audit) Lost(kind string) (lost int) {
	for _, item := range a.Items {
		if item.Kind == kind && !item.Kept {
			lost++
		}
	}
	return lost
}

// AuditSummary checks the summary of the latest compaction. It is nil if there is none that can be read.
func AuditSummary(m *Material) *Audit {
	all := m.Ledger.Conversation()
	at, written := all.LastIndex(event.Compaction), all.LastIndex(event.Summary)
	if at < 0 || written < at {
		return nil
	}
	before, summary := all[:at], strings.ToLower(all[written].Text)
	audit := &Audit{Empty: placeholder(summary), Items: []Checked{}}
	check := func(kind, text string, kept bool) {
		if item := (Checked{Kind: kind, Text: prose.Line(text, 200), Kept: kept}); !slices.Contains(audit.Items, item) {
			audit.Items = append(audit.Items, item)
		}
	}
	w := m.fold(before)
	for _, fact := range w.Facts() {
		switch {
		case fact.Item.Status != work.Live || fact.Kind == work.FactDecision:
		case fact.Kind == work.FactTask:
			check("task", fact.Text, work.Conveys(summary, fact.Text))
		default:
			check("rule", fact.Text, work.Conveys(summary, fact.Text))
		}
	}
	if w.Goal != nil && w.Goal.Status == work.Live {
		check("task", w.Title(), work.Conveys(summary, w.Title()))
	}
	for _, fault := range w.Live(work.Error) {
		check("error", cmp.Or(fault.Answers, fault.Text), work.Conveys(summary, prose.Line(fault.Text, 100)) || fault.Answers != "" && work.Conveys(summary, fault.Answers))
	}
	for _, file := range w.Files {
		check("file", m.relative(file), strings.Contains(summary, strings.ToLower(path.Base(m.relative(file)))))
	}
	return audit
}

// placeholder sees through the sentences that hosts put around a summary.
func placeholder(summary string) bool {
	const shortest = 40
	if _, body, wrapped := strings.Cut(summary, "summary:"); wrapped && strings.HasPrefix(summary, "this session is being continued") {
		summary = body
	}
	for _, footer := range []string{"if you need specific details from before compaction", "continue the conversation from where", "recent messages are preserved"} {
		summary, _, _ = strings.Cut(summary, footer)
	}
	summary = strings.TrimSpace(summary)
	opening := summary[:min(len(summary), 300)]
	return len(summary) < shortest || strings.Contains(opening, "summary unavailable") || strings.Contains(opening, "no prior history")
}
