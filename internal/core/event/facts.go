package event

import (
	"cmp"
	"time"
)

// Role says on whose behalf a session runs.
type Role string

// The roles. A conversation with a person has the empty role.
const (
	RoleSubagent Role = "subagent"
	RoleCron     Role = "cron"
	RoleInternal Role = "internal"
)

// Facts is what a host says about a session. A zero field says nothing.
type Facts struct {
	Model string `json:"model,omitzero"`
	// Provider names the route to the model, such as "anthropic" or "bedrock".
	Provider string `json:"provider,omitzero"`
	// Dir is the folder that the agent works in.
	Dir string `json:"dir,omitzero"`
	// Branch is the git branch that is checked out there.
	Branch string `json:"branch,omitzero"`
	// Workspace is a folder that the host itself keeps as the agent's memory.
	Workspace string `json:"workspace,omitzero"`
	// Channel is where the person is, such as "discord", "web" or "cli".
	Channel string `json:"channel,omitzero"`
	// Chat is the id of the room or thread within Channel.
	Chat string `json:"chat,omitzero"`
	// Title is what people call that room, such as "#general". Its members chose it, so it is data.
	Title string `json:"title,omitzero"`
	Role  Role   `json:"role,omitzero"`
	// Parent is the id or key of the session that started a sub-agent.
	Parent string `json:"parent,omitzero"`

	// Size is the model's context in tokens, as the host states it.
	Size int `json:"size,omitzero"`
	// Window is the working window, where the host's settings put it below Size.
	Window int `json:"window,omitzero"`
	// CompactsAt is where the host's settings move compaction, or [Never].
	CompactsAt int `json:"compacts_at,omitzero"`
	// Reserve, if positive, stands in for the Traits of an older version of the host,
	// which uses the whole context and compacts this far below it.
	Reserve int `json:"reserve,omitzero"`
	// WholeTurns says that this version of the host compacts only between turns, whatever its Traits say.
	WholeTurns bool `json:"whole_turns,omitzero"`

	// Group says that several people read this session.
	Group bool `json:"group,omitzero"`
	// SharedMemory says that groups may search the Workspace's memory folder.
	SharedMemory bool `json:"shared_memory,omitzero"`
	// Partial says that part of the history could not be found.
	Partial bool `json:"partial,omitzero"`
}

// Never is the compaction point of a host that has been told not to compact.
const Never = -1

// With returns f updated by whatever newer states.
func (f Facts) With(newer Facts) Facts {
	return Facts{
		Model:        cmp.Or(newer.Model, f.Model),
		Provider:     cmp.Or(newer.Provider, f.Provider),
		Dir:          cmp.Or(newer.Dir, f.Dir),
		Branch:       cmp.Or(newer.Branch, f.Branch),
		Workspace:    cmp.Or(newer.Workspace, f.Workspace),
		Channel:      cmp.Or(newer.Channel, f.Channel),
		Chat:         cmp.Or(newer.Chat, f.Chat),
		Title:        cmp.Or(newer.Title, f.Title),
		Role:         cmp.Or(newer.Role, f.Role),
		Parent:       cmp.Or(newer.Parent, f.Parent),
		Size:         cmp.Or(newer.Size, f.Size),
		Window:       cmp.Or(newer.Window, f.Window),
		CompactsAt:   cmp.Or(newer.CompactsAt, f.CompactsAt),
		Reserve:      cmp.Or(newer.Reserve, f.Reserve),
		WholeTurns:   newer.WholeTurns || f.WholeTurns,
		Group:        newer.Group || f.Group,
		SharedMemory: newer.SharedMemory || f.SharedMemory,
		Partial:      newer.Partial || f.Partial,
	}
}

// Traits is how a host behaves, as data that the core can reason with.
type Traits struct {
	// Size gives the context that the host uses for a model when it states none,
	// or 0 to leave that to the catalogue. It may be nil.
	Size func(model string) int
	// Guess is set for a host that states a size from its own beliefs, not from the user's settings.
	// It gives the size that the host makes up for a model that it does not know, and 0 for one that it does.
	Guess func(model string) int
	// Window gives the host's working window within a context of the given size.
	// Nil means all of it.
	Window func(model string, size int) int
	// CompactsAt gives the point at which the host compacts a window, or 0 if it
	// waits for a refusal.
	CompactsAt func(model string, window int) int

	// CompactsMidTurn says that the host makes room inside a tool loop, so that
	// only the latest exchange has to fit.
	CompactsMidTurn bool
	// Recovers says that after a token overflow the next prompt compacts and succeeds.
	Recovers bool
	// RetriesOverflow says that after a token overflow the host compacts and tries again within the turn.
	RetriesOverflow bool
	// KeepsTail says that the latest exchange survives a compaction word for word.
	KeepsTail bool
	// KeptTokens is about how much recent history survives a compaction.
	KeptTokens int
	// RereadTokens is about how much the host reads back from recent files after a
	// compaction. It counts only where the records show neither the files nor a size.
	RereadTokens int
	// ForgetsInjected says that injected text lasts for one request or turn only.
	ForgetsInjected bool
	// CompactsWhenAsked says that the host can be asked to compact at the end of a turn.
	CompactsWhenAsked bool
	// OutlastsReset says that a session is a chat, whose work goes on after a reset.
	OutlastsReset bool
	// UsageTrails says that a reply's Usage is recorded after its Reply and Call
	// events, and perhaps after the results of those calls.
	UsageTrails bool
	// WriteLag is how far the host's records may trail its hooks.
	WriteLag time.Duration

	// MaxResultBytes is the length that the host cuts a result's text to, after hooks have seen all of it; 0 is none.
	MaxResultBytes int
	// ImageTurns is how many later prompts an image stays in the request for; 0 is for ever.
	ImageTurns int
	// MaxImages is the count past which the host drops the oldest; 0 is no such count.
	MaxImages int
	// MaxImageSide is the length in pixels that the host scales images down to; 0 is none.
	MaxImageSide int

	// SpawnTool is the tool that starts a sub-agent, as the model is told of it; empty if there is none.
	SpawnTool string
	// BlindToSubagents says that a sub-agent's hooks look like its parent's.
	BlindToSubagents bool
	// CompactCommand and ResetCommand are what a person types to compact, or to start afresh.
	CompactCommand, ResetCommand string
}
