package policy

import "slices"

// Verb says what an [Action] is. The values appear in reports.
type Verb string

// The verbs.
const (
	// Summarise appends a summary named by Topic, and saves the state.
	Summarise Verb = "summarise"
	// Steer tells the host's summariser what to keep.
	Steer Verb = "steer"
	// Restore gives the model the anchor.
	Restore Verb = "restore"
	// Welcome gives a fresh session the state to resume and the pinned rules.
	Welcome Verb = "welcome"
	// Recite gives the model the critical rules.
	Recite Verb = "recite"
	// Route asks the model, in Text, to use sub-agents for the rest of the cycle.
	Route Verb = "route"
	// Advise gives the model Text.
	Advise Verb = "advise"
	// Tell gives the person Text, in the session.
	Tell Verb = "tell"
	// Alert sends Text to the user's alert targets.
	Alert Verb = "alert"
	// Checkpoint and Handoff save a draft.
	Checkpoint Verb = "checkpoint"
	Handoff    Verb = "handoff"
	// Refuse stops the prompt or call, giving Text as the reason.
	Refuse Verb = "refuse"
	// Spill moves the result to disk because of Text, leaving Room bytes of it.
	Spill Verb = "spill"
	// Compact asks the host to compact.
	Compact Verb = "compact"
	// Pin adds Text to the pinned rules.
	Pin Verb = "pin"
	// Unpin withdraws the pin or restored line that Text means.
	Unpin Verb = "unpin"
	// AskWillow runs the sentinel on Willow's files.
	AskWillow Verb = "willow"
)

// Action is one thing to do.
type Action struct {
	Verb Verb `json:"verb"`
	// Topic says what it is about. An unsent message gives way to a later one on its topic.
	Topic string `json:"topic,omitzero"`
	Text  string `json:"text,omitzero"`
	Room  int    `json:"-"`
	// Late marks the summary of a cycle whose compaction no hook announced.
	Late bool `json:"-"`
	// Anchored marks a welcome that an anchor follows, which has the pins.
	Anchored bool `json:"-"`
}

// Includes reports whether any of the actions has this verb.
func Includes(actions []Action, verb Verb) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { return a.Verb == verb })
}

// The topics that callers tell apart.
const (
	TopicLevel      = "level"
	TopicGuard      = "guard"
	TopicCompaction = "compaction"
	TopicReset      = "reset"
	TopicStuck      = "stuck"
)
