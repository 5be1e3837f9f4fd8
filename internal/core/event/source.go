package event

import "strings"

// Source is where a part of the context that nobody typed comes from. The values are stored in ledgers.
type Source string

// The sources, each with what its parts are named by.
const (
	SystemPrompt Source = "system prompt"
	Definitions  Source = "tool definitions" // the MCP server, or nothing for the host's own tools
	Server       Source = "MCP server notes" // the server, for its instructions and the names of its tools
	SkillList    Source = "skill list"       // the skill that a line describes
	Skill        Source = "loaded skills"    // the skill
	AgentList    Source = "sub-agent list"   // the sub-agent
	Rules        Source = "rules files"      // the path
	Attached     Source = "attached files"   // the path
	Hook         Source = "hooks' output"    // the hook's event
	HostNote     Source = "host's notes"     // what they are about
)

// Standing reports whether the source goes with every request, outside the conversation.
func (s Source) Standing() bool { return s == SystemPrompt || s == Definitions }

// Part names so many bytes of the Injected event that has this id. The Standing parts with one
// id instead replace all earlier ones. A part is Nested, so it adds nothing to the context itself.
func (s Source) Part(id, name string, bytes int) Event {
	return Event{Kind: Injected, Nested: true, ID: id, Bytes: bytes, Tool: Tool{Name: string(s) + ":" + name}}
}

// PartOf reads a part's Tool.Name.
func PartOf(label string) (source Source, name string) {
	kind, name, _ := strings.Cut(label, ":")
	return Source(kind), name
}

// ServerOf gives the MCP server in a tool's name, or "" if the name shows none.
func ServerOf(tool string) string {
	if rest, ok := strings.CutPrefix(tool, "mcp__"); ok {
		server, _, _ := strings.Cut(rest, "__")
		return server
	}
	if rest, ok := strings.CutPrefix(tool, "mcp_"); ok {
		server, _, _ := strings.Cut(rest, "_")
		return server
	}
	return ""
}
