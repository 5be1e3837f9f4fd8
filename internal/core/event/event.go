// Package event is the vocabulary that every host is translated into.
//
// Start at [Event] (what a transcript holds) and [Signal] (what a hook reports).
package event

import "time"

// Kind says what an [Event] is. The values are stored in ledgers.
type Kind string

// The kinds of event, each with the fields that it uses.
const (
	// Prompt is a message that a person sent: Text, Images, Author, Branch, ID, Aside, Asked, Goal, Again.
	// Text holds their words only, without the host's wrappers.
	Prompt Kind = "prompt"
	// Injected is context that nobody typed, such as a notification or a hook's
	// note: Text or Bytes, Images, ID, and Path if it is a rules file. The final report of
	// a background task has Tool.Kind ToolSpawn, and Failed if the task did.
	Injected Kind = "injected"
	// Usage is the provider's count for one accepted main-thread request: Input,
	// Generated, Recounted, ID. It comes before that reply's Reply and Call events, unless
	// Traits.UsageTrails. A repeat of the latest ID replaces the figures.
	Usage Kind = "usage"
	// Reply is what the agent said: Text, Midway.
	Reply Kind = "reply"
	// Call is a tool call: ID, Tool, Nested.
	Call Kind = "call"
	// Result is a tool's answer: ID (the call's), Output, Images, Failed, Denied, Nested.
	Result Kind = "result"
	// Plan changes the agent's task list: Tasks, Whole.
	Plan Kind = "plan"
	// Approval is the person accepting the agent's written plan: Text, the plan.
	Approval Kind = "approval"
	// Interrupt is the person stopping the agent.
	Interrupt Kind = "interrupt"
	// Failure is a model request that ended in an error: Text, Status, Shed. Only the
	// host's error records become one, never chat text that quotes an error.
	Failure Kind = "failure"
	// Compaction starts a new cycle: ID, Manual, and Input if the host estimates
	// the size of the messages that remain (system prompt and tools left out).
	// Whole says that nothing before it stays unless it is recorded again.
	Compaction Kind = "compaction"
	// Summary follows a Compaction whose summary can be read: Text, even if empty.
	Summary Kind = "summary"
	// Reset starts a new conversation within the same session.
	Reset Kind = "reset"
	// Rewind drops the prompt with this Branch, and everything after it.
	Rewind Kind = "rewind"
	// Withdrawn is earlier content that the host will not send again: Bytes, Images. It was said all the same.
	Withdrawn Kind = "withdrawn"
	// Described updates what is known about the session: Facts.
	Described Kind = "described"
	// Unknown is a record of a type that the adapter has never heard of: Text names it.
	Unknown Kind = "unknown"
)

// Event is one thing that happened in a session, in the host's order.
type Event struct {
	Kind Kind
	At   time.Time
	ID   string
	// Branch names the point in the conversation that a prompt hangs from. A
	// second prompt on the same Branch rewinds the first.
	Branch string

	Text string
	// Output is a result's text. It is borrowed from the reader's buffer, and is
	// valid only until the function that received the event returns.
	Output []byte
	// Bytes is context that the event adds beyond Text, Output, Tool.Input and Images.
	Bytes  int
	Images []Image
	Path   string

	Author Author
	Tool   Tool
	// Nested marks a call, or its result, made from inside another call. It is
	// work done, but is neither counted nor part of the context.
	Nested bool
	Failed bool
	// Denied marks a result that says that the person refused the call.
	Denied bool
	// Aside marks a prompt given while approving, refusing or answering a call. Its words are kept, but it starts no turn and is not counted.
	Aside bool
	// Midway marks a reply that, by the host's own record, does not end the turn.
	Midway bool
	// Asked is the agent's question, for a prompt that answers one through the host's own form. Text is then the chosen answer.
	Asked string
	// Goal marks a prompt that the person declared to be the session's goal, with a command of the host's.
	// With no Text, it withdraws that goal.
	Goal bool
	// Again marks the latest prompt, given once more because it turns out to hang from another Branch.
	Again bool

	// Input counts a request's tokens, cache included; Generated counts its reply's.
	Input, Generated int
	// Recounted is the part of Generated that the host counts a second time, once
	// the turn is over, when it decides whether to compact.
	Recounted int
	Status    int
	Manual    bool
	// Shed marks a failure that the host mended, by taking the refused pictures or documents out of the context.
	Shed bool

	Tasks []Task
	// Whole says that Tasks replaces the list instead of updating it by id.
	Whole bool

	Facts Facts
}

// Image is a picture or document in the context. A dimension is 0 when unknown.
type Image struct {
	// Bytes is the size as sent, in base64.
	Bytes  int `json:"b"`
	Width  int `json:"w,omitzero"`
	Height int `json:"h,omitzero"`
	// Pages is 0 for a picture.
	Pages int `json:"pages,omitzero"`
}

// Author is who sent a prompt. The zero value is the owner.
type Author struct {
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
	// Guest marks a member of a chat who is not known to be the agent's owner.
	Guest bool `json:"guest,omitzero"`
}

// ToolKind says what a tool does, whatever its host calls it.
type ToolKind string

// The kinds of tool. Anything else has the empty kind.
const (
	ToolRead   ToolKind = "read"   // reads the file at Path
	ToolSearch ToolKind = "search" // searches or lists files, under Path if given
	ToolEdit   ToolKind = "edit"   // changes the files in Edits
	ToolShell  ToolKind = "shell"  // runs Command
	ToolWeb    ToolKind = "web"    // fetches or searches the web
	ToolSpawn  ToolKind = "spawn"  // starts, steers or waits for a sub-agent
	ToolPlan   ToolKind = "plan"   // keeps the task list
	ToolTalk   ToolKind = "talk"   // speaks to the person
	ToolLoader ToolKind = "loader" // finds, loads or wraps other tools
	ToolOwn    ToolKind = "own"    // is one of ctxkeel's
)

// Tool is a call in terms that do not depend on the host.
type Tool struct {
	Name string
	Kind ToolKind
	// Input is the arguments as the model wrote them.
	Input   string
	Path    string
	Command string
	Edits   []Edit
}

// Edit replaces Old with New in the file at Path.
type Edit struct {
	Path, Old, New string
	// Whole says that New is the file's entire content.
	Whole bool
}

// TaskStatus is how far along a [Task] is.
type TaskStatus string

// The states of a task.
const (
	TaskOpen    TaskStatus = "open"
	TaskActive  TaskStatus = "active"
	TaskDone    TaskStatus = "done"
	TaskDropped TaskStatus = "dropped"
)

// Task is an item of the agent's task list. In an update, an empty field keeps its value.
type Task struct {
	ID     string     `json:"id,omitzero"`
	Text   string     `json:"text,omitzero"`
	Status TaskStatus `json:"status,omitzero"`
}
