package event

// Moment is the point in a host's loop at which a hook fires.
type Moment string

// The moments.
const (
	// Started is a session opening or resuming.
	Started Moment = "started"
	// Prompted is a person's message about to enter. Event is the Prompt.
	Prompted Moment = "prompted"
	// Requesting is the last chance to add context before a model request.
	Requesting Moment = "requesting"
	// Calling is a tool about to run. Event is the Call. A host that cannot replace
	// results sets Event.Bytes to the size that the result will have, if it can tell.
	Calling Moment = "calling"
	// Returned is a tool's result about to enter. Event is the Result, with its Tool.
	Returned Moment = "returned"
	// Compacting is a compaction about to be attempted.
	Compacting Moment = "compacting"
	// Crowded is a host that needs room, and lets a plugin make it. Context is its messages. Event.Failed
	// says that its own summary has just failed, and Event.Manual that the person asked for one.
	Crowded Moment = "crowded"
	// Compacted is a compaction that succeeded, whether or not the transcript shows it yet.
	Compacted Moment = "compacted"
	// Stopped is the end of a turn.
	Stopped Moment = "stopped"
	// Failed is a turn that ended in an error. Event is the Failure.
	Failed Moment = "failed"
	// Polled is a look from outside the loop, by a status line or a watcher.
	Polled Moment = "polled"
)

// Ability is a set of the things that a host lets a hook do at one moment.
type Ability uint16

// The abilities, each named for the field of [Answer] that it honours. The last three
// are for the Pointers, Summary and Keep of a [Room].
const (
	CanInject Ability = 1 << iota
	CanNotify
	CanRefuse
	CanReplace
	CanSteer
	CanCompact
	CanDefer // honours Waiting
	CanTrim
	CanSupply
	CanKeep
)

// Has reports whether a includes all of b.
func (a Ability) Has(b Ability) bool { return a&b == b }

// Signal is what a hook reports. The transcript may not show it yet.
type Signal struct {
	Moment Moment
	// Can is what an answer can do now. Whatever is due and cannot be done waits
	// for a signal that can.
	Can   Ability
	Event Event
	Facts Facts
	// Fresh says that the conversation has no history. It may come with any moment.
	Fresh bool
	// Unattended marks a turn that no person started, such as a heartbeat. It is
	// guarded, but nothing is said to anybody.
	Unattended bool
	// Clipped says that the history which the host has loaded starts in the middle of a turn.
	Clipped bool
	// Unrecorded marks a compaction that the records may never show.
	Unrecorded bool
	// Unsaid is text that the host will record as the person's words, though they are somebody else's.
	Unsaid string
	// RequestBytes is the exact size of the latest request, sent or refused, if the host tells.
	RequestBytes int
	// Context is the conversation that a Crowded host would send next, oldest first.
	Context []Message
	// Tentative says that a Crowded host only asks what would be done.
	Tentative bool
}

// Message is one of a host's messages, as the events that it holds.
type Message []Event

// Room is a compaction of a signal's Context.
type Room struct {
	// Summary, if any, stands in for the messages before the one at index Keep.
	Summary string `json:"summary,omitzero"`
	Keep    int    `json:"keep"`
	// Pointers gives, by call id, the line that stands in for a kept result, images included.
	Pointers map[string]string `json:"pointers,omitzero"`
	// Tokens estimates the messages that remain.
	Tokens int `json:"tokens"`
}

// Answer is what a hook asks its host to do. The zero value is to carry on.
type Answer struct {
	// Inject is context for the model.
	Inject string `json:"inject,omitzero"`
	// Notify is for the person, and is never sent to the model.
	Notify string `json:"notify,omitzero"`
	// Refuse stops the prompt or call, and is the reason given.
	Refuse string `json:"refuse,omitzero"`
	// Replace stands in for the whole of a result or prompt, images included.
	Replace string `json:"replace,omitzero"`
	// Steer is for the host's summariser.
	Steer string `json:"steer,omitzero"`
	// Compact asks the host to compact now.
	Compact bool `json:"compact,omitzero"`
	// Waiting asks for a hook that can notify, since the person has a message waiting.
	Waiting bool `json:"waiting,omitzero"`
	// Room is the compaction to use in place of the host's own.
	Room *Room `json:"room,omitzero"`
}
