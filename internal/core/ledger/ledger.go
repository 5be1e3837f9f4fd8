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
	steps := make([]Step, 0, len(s)/2)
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

// Prompts lists what people said, in order.
func (s Span) Prompts() (prompts []*Entry) {
	for i := range s {
		if s[i].Kind == event.Prompt {
			prompts = append(prompts, &s[i])
		}
	}
	return prompts
}

// Touched lists the files that calls read or changed, each once.
func (s Span) Touched() (files []string) {
	for i := range s {
		if e := &s[i]; e.Kind == event.Call {
			if files = append(files, e.Edited...); e.ToolKind == event.ToolRead && e.Path != "" {
				files = append(files, e.Path)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
