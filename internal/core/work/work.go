// Package work folds a session into what a colleague taking over would need to know.
//
// Every [Item] is a quote, with its author and message, and has a life: it is live until it
// is done, replaced or withdrawn. Nothing is written by a language model, and nothing is
// guessed: an item is judged by its kinds of evidence, which evidence.go lists. Start at [Fold].
package work

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Kind is the part of the work that an item belongs to.
type Kind string

// The kinds of item.
const (
	Goal        Kind = "goal"        // the request in hand
	Plan        Kind = "plan"        // a step of an approved plan
	Instruction Kind = "instruction" // the owner's words that outlast their turn
	Decision    Kind = "decision"    // an answer to a question, or a stated choice
	Done        Kind = "done"        // a receipt or a finding
	Open        Kind = "open"        // a step left, a promise, or a question that waits
	Error       Kind = "error"       // a failure that blocks the goal
	Note        Kind = "note"        // what a member of a chat said, or somebody saved
)

// Status is where an item is in its life.
type Status string

// The statuses. Only a live item is ever restored.
const (
	Live      Status = "live"
	Finished  Status = "done"
	Replaced  Status = "replaced"
	Withdrawn Status = "withdrawn"
)

// Voice is whose words an item holds.
type Voice string

// The voices. Only the owner's can instruct.
const (
	Owner  Voice = "user"
	Member Voice = "member"
	Agent  Voice = "agent"
	Tool   Voice = "tool"
)

// Item is one thing that was said or shown.
type Item struct {
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	Text   string `json:"text"`
	// Answers is the question, option or offer from which Text takes its meaning, or the command that failed.
	Answers string `json:"answers,omitzero"`
	// Under is the lead-in of the list that Text is part of.
	Under string `json:"under,omitzero"`
	Voice Voice  `json:"author"`
	// Name is the speaker's name in a chat.
	Name string `json:"name,omitzero"`
	// Message numbers the person's message, from 1, in whose exchange the item arose. It is 0 for what came from outside.
	Message int       `json:"message"`
	At      time.Time `json:"at,omitzero"`
	// Pin says who pinned the item, if anybody did.
	Pin string `json:"pin,omitzero"`

	// Seq is the ledger entry that it came from.
	Seq int `json:"-"`
	// Need is the chance, from 0 to 1, that whoever takes over needs it.
	Need float64 `json:"-"`
	// With is the items without which it might mislead.
	With []*Item `json:"-"`
	// Adjoins says that it directly follows the item before it, in the same message.
	Adjoins bool `json:"-"`

	evidence
	topics []uint32
}

// Work is where a session stands.
type Work struct {
	// Goal is the request in hand, or the last one if that is Finished. It is nil if there has been none.
	Goal *Item
	// Before is the messages that led up to the goal and have had no answer yet, the latest first.
	Before []*Item
	// Topic is the earlier order that began this stretch of work, if nothing shows it done.
	Topic *Item
	// Next is what is to happen next, as far as anybody has said.
	Next []string
	// Waiting says that the agent has had its say, and it is a person's turn.
	Waiting bool
	// Items are in the order in which they arose.
	Items []*Item
	// Files are the edited files, the most recent last.
	Files []string
	// Turns is the conversation within the horizon, in outline, for minutes.
	Turns []Turn
	// Chat says that the session is a running conversation, and Group that several people take part.
	Chat, Group bool
}

// Turn is one message and the gist of its answer.
type Turn struct {
	Request *Item
	Answer  string
	// Idle marks banter and bare assent.
	Idle bool
}

// Given is what the session's own records do not hold.
type Given struct {
	// Dir is the agent's folder.
	Dir  string
	Chat bool
	Pins []Quote
	// Saved is a state that somebody saved on purpose for this session, or that it resumed.
	Saved *Saved
	// Forgotten is what the user has withdrawn.
	Forgotten []Quote
}

// Quote is words from outside the session.
type Quote struct {
	Text, Origin string
	At           time.Time
}

// Saved is a task as somebody wrote it down.
type Saved struct {
	Task string
	Next []string
	Done bool
	At   time.Time
}

// horizon is how many exchanges back the talk is followed. Beyond it only instructions, answers, tasks and receipts are looked for.
const horizon = 400

// Fold works out where a conversation stands at its end.
func Fold(span ledger.Span, given Given) *Work {
	f := folder{Given: given, Work: new(Work), exchanges: exchangesOf(span)}
	if f.near = f.exchanges[max(0, len(f.exchanges)-horizon):]; len(f.near) > 0 {
		f.near[0].previous = nil
	}
	f.Group = slices.ContainsFunc(f.exchanges, func(x *exchange) bool { return x.prompt.Author.Guest })
	f.Chat = given.Chat || f.Group
	f.findGoal()
	f.hear()
	f.readReplies()
	f.readTasks()
	f.readReceipts()
	f.findErrors()
	f.Files = EditedFiles(span, given.Dir)
	if f.Chat {
		f.followChat()
	}
	f.takeGiven()
	slices.SortStableFunc(f.Items, func(a, b *Item) int { return cmp.Compare(a.Seq, b.Seq) })
	f.closeAnswered()
	f.replaceValues()
	f.revise(freshSummary(span))
	f.outline()
	return f.Work
}

// folder holds what the steps of one fold share.
type folder struct {
	*Work
	Given     Given
	exchanges []*exchange
	// near is the exchanges within the horizon.
	near []*exchange
	// inHand is the index of the first exchange that belongs to the goal.
	inHand int
}

// add records an item that entry gave rise to, in exchange x.
func (f *folder) add(x *exchange, entry *ledger.Entry, item Item) *Item {
	item.Status, item.Message, item.Seq, item.At = cmp.Or(item.Status, Live), x.number, entry.Seq, entry.Time()
	item.age = len(f.exchanges) - 1 - x.index
	f.Items = append(f.Items, &item)
	return &item
}

// Live lists the live items of the given kinds, or of all.
func (w *Work) Live(kinds ...Kind) (items []*Item) {
	for _, item := range w.Items {
		if item.Status == Live && (len(kinds) == 0 || slices.Contains(kinds, item.Kind)) {
			items = append(items, item)
		}
	}
	return items
}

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
			if item.Voice == Tool && item.Message >= goal.Message && goal.Message > 0 {
				task += " (done: " + item.Text + ")"
				break
			}
		}
	}
	return task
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

// Speaker names whoever said an item, so that nobody can take a member for the owner.
func (item *Item) Speaker() string {
	name := strings.ReplaceAll(item.Name, `"`, "'")
	switch {
	case item.Voice == Member:
		return "member " + name + " (not the owner)"
	case item.Voice == Owner && name != "":
		return "user " + name
	}
	return string(item.Voice)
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
