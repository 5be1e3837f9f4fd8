// Package ledger keeps the history of a session, cut to what a brief can use. Start at [Ledger].
package ledger

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// Ledger is what was said and done on a session's live branch.
type Ledger struct {
	// Entries runs from the session's start, across compactions and resets.
	Entries []Entry
	// Added counts the entries ever added, those that were rewound included.
	Added int

	cycle    int
	branches map[string]int
}

// Add appends an entry, first dropping whatever it rewinds.
func (l *Ledger) Add(e Entry) {
	if i, ok := l.branches[e.Branch]; ok && i < len(l.Entries) && l.Entries[i].Branch == e.Branch {
		l.Entries = l.Entries[:i]
	}
	l.Added++
	switch e.Kind {
	case event.Rewind:
		return
	case event.Compaction, event.Reset:
		l.cycle++
	case event.Prompt:
		if e.Branch != "" {
			if l.branches == nil {
				l.branches = map[string]int{}
			}
			l.branches[e.Branch] = len(l.Entries)
		}
	}
	e.Seq, e.Cycle = l.Added, l.cycle
	l.Entries = append(l.Entries, e)
}

// Span is a run of a ledger's entries.
type Span []Entry

// Conversation is everything since the latest reset.
func (l *Ledger) Conversation() Span { return Span(l.Entries).since(event.Reset) }

// Context is everything since the latest compaction or reset.
func (l *Ledger) Context() Span { return l.Conversation().since(event.Compaction) }

// After is the entries whose Seq is above seq.
func (l *Ledger) After(seq int) Span {
	i, _ := slices.BinarySearchFunc(l.Entries, seq+1, func(e Entry, seq int) int { return cmp.Compare(e.Seq, seq) })
	return l.Entries[i:]
}

func (s Span) since(kind event.Kind) Span { return s[s.LastIndex(kind)+1:] }

// LastIndex finds the latest entry of a kind, or gives -1.
func (s Span) LastIndex(kind event.Kind) int {
	for i := range slices.Backward(s) {
		if s[i].Kind == kind {
			return i
		}
	}
	return -1
}

// Words is one prompt.
type Words struct {
	*Entry
	// Number counts the span's prompts from 1.
	Number int
	// Corrects says that the person had just stopped the agent or refused a call.
	Corrects bool
}

// Prompts lists what people typed, in order.
func (s Span) Prompts() []Words {
	var (
		prompts []Words
		stopped bool
	)
	for i := range s {
		switch e := &s[i]; {
		case e.Kind == event.Prompt:
			prompts = append(prompts, Words{Entry: e, Number: len(prompts) + 1, Corrects: stopped})
			stopped = false
		case e.Kind == event.Interrupt || e.Denied:
			stopped = true
		case e.Kind == event.Call:
			stopped = false
		}
	}
	return prompts
}

// Tasks gives the agent's task list as it now stands.
func (s Span) Tasks() []event.Task {
	var tasks []event.Task
	for i := range s {
		if s[i].Kind == event.Plan {
			tasks = WithPlan(tasks, &s[i])
		}
	}
	return tasks
}

// Step is a tool call with its result, which is nil if none has come.
type Step struct{ Call, Result *Entry }

// Failed reports whether the call is known not to have worked.
func (s Step) Failed() bool { return s.Result != nil && (s.Result.Failed || s.Result.Denied) }

// Steps pairs the span's calls with their results.
func (s Span) Steps() []Step {
	var steps []Step
	waiting := map[string]int{}
	for i := range s {
		switch e := &s[i]; e.Kind {
		case event.Call:
			waiting[e.ID] = len(steps)
			steps = append(steps, Step{Call: e})
		case event.Result:
			if at, ok := waiting[e.ID]; ok {
				steps[at].Result = e
				delete(waiting, e.ID)
			}
		}
	}
	return steps
}

// Edited lists the files that were changed, the most recent last.
func (s Span) Edited() []string {
	var files []string
	seen := map[string]bool{}
	for _, step := range slices.Backward(s.Steps()) {
		for _, path := range slices.Backward(step.Call.Edited) {
			if !step.Failed() && !seen[path] && path != "" {
				seen[path] = true
				files = append(files, path)
			}
		}
	}
	slices.Reverse(files)
	return files
}

// Touched lists the files that were read or changed, each once.
func (s Span) Touched() []string {
	files := s.Edited()
	for i := range s {
		if s[i].ToolKind == event.ToolRead && s[i].Path != "" {
			files = append(files, s[i].Path)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Errors lists the recent calls that failed and have not worked since, oldest first.
func (s Span) Errors() []Step {
	// An older failure has been worked around, whether or not it was ever repeated.
	const recentSteps = 40
	var open []Step
	settled := map[[3]string]bool{}
	for _, step := range slices.Backward(last(s.Steps(), recentSteps)) {
		key := [3]string{step.Call.Tool, step.Call.Path, step.Call.Text}
		if step.Result == nil || settled[key] {
			continue
		}
		settled[key] = true
		if step.Result.Failed && !step.Result.Denied {
			open = append(open, step)
		}
	}
	slices.Reverse(open)
	return open
}

// Orphans gives the ids of calls without a result, and of results without a call.
func (s Span) Orphans() map[string]bool {
	orphans := map[string]bool{}
	for i := range s {
		switch e := &s[i]; {
		case e.Nested:
		case e.Kind == event.Result && orphans[e.ID]:
			delete(orphans, e.ID)
		case e.Kind == event.Call || e.Kind == event.Result:
			orphans[e.ID] = true
		}
	}
	return orphans
}

// WithPlan returns the task list after a Plan entry.
func WithPlan(tasks []event.Task, plan *Entry) []event.Task {
	if plan.Whole {
		// A new list replaces what was open. What was done stays done.
		tasks = slices.DeleteFunc(tasks, func(old event.Task) bool {
			return old.Status != event.TaskDone || slices.ContainsFunc(plan.Tasks, func(t event.Task) bool { return t.Text == old.Text })
		})
		return append(tasks, plan.Tasks...)
	}
	for _, change := range plan.Tasks {
		i := slices.IndexFunc(tasks, func(t event.Task) bool { return t.ID == change.ID && change.ID != "" })
		if i >= 0 {
			tasks[i].Text, tasks[i].Status = cmp.Or(change.Text, tasks[i].Text), cmp.Or(change.Status, tasks[i].Status)
		} else if change.Text != "" {
			tasks = append(tasks, change)
		}
	}
	return tasks
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
