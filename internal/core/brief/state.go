package brief

import (
	"cmp"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// State is where a task stands.
type State struct {
	Project    string   `json:"project,omitzero"`
	Task       string   `json:"task,omitzero"`
	Status     string   `json:"status,omitzero"`
	LastAction string   `json:"last_action,omitzero"`
	Next       []string `json:"next,omitzero"`
	// At is when it was saved.
	At time.Time `json:"at,omitzero"`
}

// Done reports whether the status says, in any of the ways that people write it, that nothing is left to resume.
func (s *State) Done() bool {
	return prose.HasAnyPrefix(strings.ToLower(strings.TrimSpace(s.Status)), "done", "complete", "finished", "closed", "cancel", "abandon", "shipped", "resolved", "archived")
}

// AnchorLine is the state as it comes back after a compaction.
func (s *State) AnchorLine() string {
	return s.line("[State Anchor] ", [4]string{"project", "task", "status", "next"})
}

// ResumeLine is the state as it comes back in a fresh session.
func (s *State) ResumeLine() string {
	return s.line("[Resume] ", [4]string{"Project", "Task", "Status", "Next"})
}

func (s *State) line(prefix string, labels [4]string) string {
	const steps, longestName, longestTask, longestStep = 3, 100, 720, 220
	var next, fields []string
	for _, step := range s.Next[:min(len(s.Next), steps)] {
		next = append(next, prose.Line(step, longestStep))
	}
	for i, value := range []string{prose.Line(s.Project, longestName), prose.Line(s.Task, longestTask), prose.Line(s.Status, longestName/3), strings.Join(next, "; ")} {
		if value != "" {
			fields = append(fields, labels[i]+": "+value)
		}
	}
	return prefix + strings.Join(fields, " | ")
}

// Discover gives the work as a state. Its Task is empty if nothing has been asked.
func Discover(m *Material) State {
	const steps = 5
	w := m.Work()
	state := State{Project: m.Project, Task: w.Task(), Status: "active", LastAction: "None yet", Next: w.Next[:min(len(w.Next), steps)]}
	if m.isSaved(w.Goal) {
		state.Project, state.Status = cmp.Or(m.Saved.Project, m.Project), cmp.Or(m.Saved.Status, state.Status)
	}
	if all := m.span(); all.LastIndex(event.Call) >= 0 {
		state.LastAction = m.describe(&all[all.LastIndex(event.Call)])
	} else if all.LastIndex(event.Reply) >= 0 {
		state.LastAction = "Replied to the user"
	}
	return state
}

func (m *Material) isSaved(goal *work.Item) bool {
	return goal != nil && goal.Message == 0 && m.Saved != nil
}

// standing is [Discover] for a model, which must neither invent a task nor do a finished one again.
func standing(m *Material) State {
	state, w := Discover(m), m.Work()
	switch {
	case w.Goal == nil:
		state.Task, state.Status = "none has been stated", ""
	case m.isSaved(w.Goal):
	case w.Waiting || w.Goal.Status == work.Finished:
		state.Status = "answered; the user's turn"
	}
	return state
}

// NextStep is what whoever takes over should do first.
func NextStep(m *Material) string {
	const longest = 300
	switch w := m.Work(); {
	case len(w.Next) > 0:
		return prose.Line(w.Next[0], longest)
	case w.Goal != nil && w.Goal.Status == work.Live:
		return "Finish the request: " + prose.Line(w.Task(), longest)
	}
	return "Ask the user what to do next."
}

// Welcome is what a fresh session gets: the state to resume, if any, and the pinned rules.
func Welcome(resume *State, handoff string, pins []Rule) string {
	const room = 3000
	var text string
	if resume != nil {
		text = resume.ResumeLine() + "\n"
		if handoff != "" {
			text += "The full handoff is in " + handoff + "\n"
		}
		text += "That is a note saved by an earlier session; what the user asks now comes first.\n"
	}
	if text += pinList("Pinned rules:", pins, room); text == "" {
		return ""
	}
	return Mark + "Carried over for this project.\n" + strings.TrimSpace(text)
}
