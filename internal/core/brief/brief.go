// Package brief writes, from a session's ledger and with no model, the texts that
// carry its work over: the anchor, summaries, checkpoints and handoffs.
//
// What a person typed is quoted, with its origin. What the agent wrote is given as
// a note, and tool output as data, each on one line so that it cannot pass for a
// heading of ours. The package is pure.
package brief

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Mark opens everything that ctxkeel says to a model.
const Mark = "[ctxkeel] "

// Material is what a brief is written from.
type Material struct {
	Ledger *ledger.Ledger
	// Project is the project's name, and Dir the folder that paths are shown relative to.
	Project, Dir string
	// Origin names the host and session, for a reader who is in neither.
	Origin string
	// Saved is the state that was written on purpose for this session, if any.
	Saved *State
	// Notes is a state file that holds somebody's free-form notes.
	Notes string
	// Pins are the pinned rules. Rules are the critical ones of the rules files, and
	// Dropped those of files that the host does not load again after a compaction.
	Pins, Rules, Dropped []Rule
	// Memory is the folder that holds the summaries, if the reader may know it.
	Memory string
}

// Rule is a quoted rule, and where it is from.
type Rule struct{ Text, Origin string }

// State is where a task stands.
type State struct {
	Project    string   `json:"project,omitzero"`
	Task       string   `json:"task,omitzero"`
	Status     string   `json:"status,omitzero"`
	LastAction string   `json:"last_action,omitzero"`
	Next       []string `json:"next,omitzero"`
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
	const steps, longest = 3, 300
	var next, fields []string
	for _, step := range s.Next[:min(len(s.Next), steps)] {
		next = append(next, prose.Line(step, longest/2))
	}
	for i, value := range []string{prose.Line(s.Project, longest/3), prose.Line(s.Task, longest), prose.Line(s.Status, longest/10), strings.Join(next, "; ")} {
		if value != "" {
			fields = append(fields, labels[i]+": "+value)
		}
	}
	return prefix + strings.Join(fields, " | ")
}

// Discover works the state out from the ledger. Its Task is empty if nothing has been asked.
func Discover(m *Material) State {
	const taskLength = 140
	all := m.Ledger.Conversation()
	state := State{Project: m.Project, Status: "active"}
	prompts := all.Prompts()
	// A member's request is not the owner's task, unless nobody else has spoken.
	if owners := slices.DeleteFunc(slices.Clone(prompts), func(w ledger.Words) bool { return w.Author.Guest }); len(owners) > 0 {
		prompts = owners
	}
	if task, ok := inHand(prompts); ok {
		if state.Task = prose.Line(task.Text, taskLength); task.Author.Guest {
			state.Task = speaker(task.Author) + " asked: " + state.Task
		}
	}
	open, _ := tasksOf(all)
	state.Next = open[:min(len(open), 5)]
	state.LastAction = "None yet"
	if steps := all.Steps(); len(steps) > 0 {
		state.LastAction = m.describe(steps[len(steps)-1].Call)
	} else if i := all.LastIndex(event.Reply); i >= 0 {
		state.LastAction = "Replied to the user"
	}
	return state
}

func (m *Material) state() State {
	if m.Saved != nil {
		return *m.Saved
	}
	return Discover(m)
}

// substantial tells a request from "hi" or "go on", in scripts with and without spaces.
// tasksOf splits the task list, with the task in hand first among the open ones.
func tasksOf(span ledger.Span) (open, done []string) {
	const longest = 120
	for _, task := range span.Tasks() {
		switch text := prose.Line(task.Text, longest); task.Status {
		case event.TaskDone:
			done = append(done, text)
		case event.TaskActive:
			open = slices.Insert(open, 0, text)
		case event.TaskDropped:
		default:
			open = append(open, text)
		}
	}
	return open, done
}

func speaker(author event.Author) string {
	const longest = 32
	if !author.Guest {
		return "user"
	}
	return "member " + strings.ReplaceAll(prose.Line(cmp.Or(author.Name, author.ID, "unknown"), longest), `"`, "'") + " (not the owner)"
}

// quote gives a person's words as they were typed. A member's stay on one line, inside their quotation marks.
func quote(author event.Author, text string) string {
	if author.Guest {
		text = strings.ReplaceAll(prose.Line(text, len(text)), `"`, "'")
	}
	return `"` + text + `"`
}

func (m *Material) describe(call *ledger.Entry) string {
	const longest = 100
	switch {
	case call.Text != "":
		return "`" + prose.Line(call.Text, longest) + "`"
	case call.Path != "":
		return prose.Line(call.Tool+" "+m.relative(call.Path), longest)
	}
	return prose.Line(call.Tool, longest)
}

func (m *Material) failures(steps []ledger.Step) []string {
	const longest = 140
	var lines []string
	for _, step := range steps {
		lines = append(lines, m.describe(step.Call)+` gave "`+prose.Line(step.Result.Text, longest)+`"`)
	}
	return lines
}

func (m *Material) relative(file string) string {
	file, dir := strings.ReplaceAll(file, `\`, "/"), strings.ReplaceAll(m.Dir, `\`, "/")
	if dir != "" {
		file = strings.TrimPrefix(file, strings.TrimSuffix(dir, "/")+"/")
	}
	return prose.Line(path.Clean(file), len(file))
}

func lastOf[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
