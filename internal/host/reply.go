package host

import "bytes"

// Reply is a command hook's answer, in the form that Codex and Gemini CLI took from Claude Code.
// An adapter sets only the keys that its host knows: for Codex, one other voids the whole answer.
type Reply struct {
	Decision string   `json:"decision,omitzero"`
	Reason   string   `json:"reason,omitzero"`
	Message  string   `json:"systemMessage,omitzero"`
	Specific Specific `json:"hookSpecificOutput,omitzero"`
}

// Specific is the part of a [Reply] whose meaning depends on the event.
type Specific struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitzero"`
	Decision string `json:"permissionDecision,omitzero"`
	Reason   string `json:"permissionDecisionReason,omitzero"`
	Output   any    `json:"updatedToolOutput,omitzero"`
}

// Line gives the bytes to print; none for an empty reply.
func (r Reply) Line() []byte {
	var line bytes.Buffer
	if r == (Reply{}) || EncodeRecord(&line, r) != nil {
		return nil
	}
	return line.Bytes()
}
