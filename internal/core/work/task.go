package work

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Task is the goal on one line, with whatever it takes its meaning from. It is empty if there is none.
func (w *Work) Task() string {
	goal, task := w.Goal, w.Request()
	if goal != nil && (goal.Voice == Member || w.Group && goal.Name != "") {
		task = goal.Speaker() + " said: " + task
	}
	if topic := w.Topic; w.Chat && goal != nil && goal.Message > 0 && topic != nil && topic.Status == Live && !slices.Contains(w.LeadUp(), topic) {
		task = prose.Line(topic.Text, longestGoal/2) + " → " + task
	}
	return task
}

// Request is [Work.Task] without its speaker.
func (w *Work) Request() string {
	goal := w.Goal
	if goal == nil {
		return ""
	}
	task := goal.Text
	if goal.Answers != "" {
		task += " (in answer to: " + goal.Answers + ")"
	}
	for _, before := range w.LeadUp() {
		task = prose.Line(before.Text, longestGoal/2) + " → " + task
	}
	if goal.Status == Finished {
		for _, item := range slices.Backward(w.Live(Done)) {
			if item.Voice == Tool && !strings.HasPrefix(item.Text, "passed") && item.Message >= goal.Message && goal.Message > 0 {
				task += " (done: " + item.Text + ")"
				break
			}
		}
	}
	return task
}

// LeadUp gives the same person's unanswered messages without which a short goal makes no sense, the latest first.
func (w *Work) LeadUp() (items []*Item) {
	if w.Goal == nil {
		return nil
	}
	room := longestGoal - len(w.Goal.Text)
	for _, item := range w.Before {
		if item.Name == w.Goal.Name && item.Voice == w.Goal.Voice && room >= longestGoal/2 {
			items, room = append(items, item), room-min(len(item.Text), longestGoal/2)
		}
	}
	return items
}

// Title is the goal in a few words, or empty if there is none.
func (w *Work) Title() string {
	const longest = 140
	switch goal := w.Goal; {
	case goal == nil:
		return ""
	case goal.Answers == "" && goal.Message > 0 && len(substance(goal.Text)) < 2: // "ship it" names no subject
		for _, turn := range slices.Backward(w.Turns) {
			if request := turn.Request; request.Message < goal.Message && !turn.Idle && len(substance(request.Text)) > 2 {
				return prose.Line(request.Text, longest)
			}
		}
		return prose.Line(goal.Text, longest)
	case goal.has(bare) && len(w.LeadUp()) > 0:
		return prose.Line(w.LeadUp()[0].Text, longest)
	case goal.Answers != "" && goal.has(bare):
		return prose.Line(goal.Answers, longest)
	default:
		return prose.Line(goal.Text, longest)
	}
}
