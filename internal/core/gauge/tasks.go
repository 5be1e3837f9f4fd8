package gauge

import (
	"cmp"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// Progress follows the agent's task list closely enough to see it finish.
type Progress struct {
	Open []uint32 `json:"open,omitzero"`
	Done int      `json:"done,omitzero"`
}

// update applies a Plan event, and reports whether it finished a large list.
func (p *Progress) update(ev *event.Event) bool {
	const maxOpen, large = 256, 6
	wasOpen := len(p.Open) > 0
	if ev.Whole {
		*p = Progress{}
	}
	for _, task := range ev.Tasks {
		id := digest(cmp.Or(task.ID, task.Text))
		known := slices.Contains(p.Open, id)
		switch {
		case task.Status == event.TaskDone || task.Status == event.TaskDropped:
			p.Open = slices.DeleteFunc(p.Open, func(open uint32) bool { return open == id })
			if task.Status == event.TaskDone && (known || ev.Whole) {
				p.Done++
			}
		case !known && len(p.Open) < maxOpen && (task.Status != "" || ev.Whole):
			p.Open = append(p.Open, id)
		}
	}
	if len(p.Open) > 0 {
		return false
	}
	finished := wasOpen && p.Done >= large
	*p = Progress{}
	return finished
}
