package session

import (
	"cmp"
	"slices"
)

// Progress follows the agent's task list closely enough to see it finish.
type Progress struct {
	Open []uint32 `json:"open,omitzero"`
	Done int      `json:"done,omitzero"`
}

// update applies a Plan event, and reports whether it finished a list of several tasks.
func (p *Progress) update(ev *Event) bool {
	const maxOpen = 256
	wasOpen := len(p.Open) > 0
	if ev.Whole {
		*p = Progress{}
	}
	for _, task := range ev.Tasks {
		id := digest(cmp.Or(task.ID, task.Text))
		known := slices.Contains(p.Open, id)
		switch {
		case task.Status == TaskDone || task.Status == TaskDropped:
			p.Open = slices.DeleteFunc(p.Open, func(open uint32) bool { return open == id })
			if task.Status == TaskDone && (known || ev.Whole) {
				p.Done++
			}
		case !known && len(p.Open) < maxOpen && (task.Status != "" || ev.Whole):
			p.Open = append(p.Open, id)
		}
	}
	if len(p.Open) > 0 {
		return false
	}
	finished := wasOpen && p.Done > 1
	*p = Progress{}
	return finished
}

// withPlan returns the task list after a Plan entry.
func withPlan(tasks []Task, plan *Entry) []Task {
	if plan.Whole {
		// A new list replaces what was open. What was done stays done.
		tasks = slices.DeleteFunc(tasks, func(old Task) bool {
			return old.Status != TaskDone || slices.ContainsFunc(plan.Tasks, func(t Task) bool { return t.Text == old.Text })
		})
		return append(tasks, plan.Tasks...)
	}
	for _, change := range plan.Tasks {
		i := slices.IndexFunc(tasks, func(t Task) bool { return t.ID == change.ID && change.ID != "" })
		if i >= 0 {
			tasks[i].Text, tasks[i].Status = cmp.Or(change.Text, tasks[i].Text), cmp.Or(change.Status, tasks[i].Status)
		} else if change.Text != "" {
			tasks = append(tasks, change)
		}
	}
	return tasks
}
