// Package work folds a session into what a colleague taking over would need to know.
//
// Every [Item] is a quote, with its author and message, and has a life: it is live until it
// is done, replaced or withdrawn. Nothing is written by a language model, and nothing is
// guessed: an item is judged by its kinds of evidence, which evidence.go lists. Start at [Fold].
package work

import (
	"slices"
	"strings"
	"time"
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
	// Label is ctxkeel's own word on the item, which stays outside the quotation marks.
	Label string `json:"label,omitzero"`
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

// Live lists the live items of the given kinds, or of all.
func (w *Work) Live(kinds ...Kind) (items []*Item) {
	for _, item := range w.Items {
		if item.Status == Live && (len(kinds) == 0 || slices.Contains(kinds, item.Kind)) {
			items = append(items, item)
		}
	}
	return items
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
