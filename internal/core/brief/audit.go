package brief

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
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
	prompts := before.Prompts()
	for _, prompt := range prompts {
		for _, statement := range typed.Sort(prompt.Text) {
			check("rule", statement.Text, conveys(summary, statement.Text))
		}
	}
	open, _ := tasksOf(before)
	if task, ok := inHand(prompts); ok {
		open = slices.Insert(open, 0, prose.Line(task.Text, 200))
	}
	for _, task := range open {
		check("task", task, conveys(summary, task))
	}
	for _, step := range before.Errors() {
		check("error", m.describe(step.Call), conveys(summary, prose.Line(step.Result.Text, 100)) || conveys(summary, m.describe(step.Call)))
	}
	for _, file := range before.Edited() {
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

// conveys reports whether one passage of summary holds most of text's words, and its negation if it has one.
func conveys(summary, text string) bool {
	const enough = 0.7
	text = strings.ToLower(text)
	const filler = " were youre this that these those with from have your they them please just also should always only when what make sure remember "
	words := slices.DeleteFunc(wordsOf(text), func(word string) bool {
		return len(word) < 4 || strings.Contains(filler, " "+word+" ") || negates([]string{word})
	})
	if len(words) == 0 {
		return strings.Contains(summary, text)
	}
	for passage := range strings.Lines(summary) {
		found := 0
		for _, word := range words {
			if stem, _ := prose.Cut(word, 6); strings.Contains(passage, stem) {
				found++
			}
		}
		if float64(found) >= enough*float64(len(words)) && (!negates(wordsOf(text)) || negates(wordsOf(passage))) {
			return true
		}
	}
	return false
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.NewReplacer("'", "", "’", "").Replace(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func negates(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"no", "not", "never", "dont", "avoid", "without", "stop", "shouldnt", "forbidden"}, word)
	})
}
