package claude

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// nameParts says what a record of the host's own put in the context.
func (r *reader) nameParts(record *fastjson.Value) {
	part := func(source event.Source, name string, size int) {
		r.emit(source.Part(host.Text(record, "uuid"), name, size))
	}
	if attachment := record.Get("attachment"); attachment != nil {
		attachmentParts(attachment, part)
	} else if record.GetBool("isMeta") {
		text := r.joinText(record.Get("message", "content"))
		if rest, ok := bytes.CutPrefix(text, []byte("Base directory for this skill: ")); ok {
			dir, _, _ := bytes.Cut(rest, []byte("\n"))
			part(event.Skill, path.Base(strings.ReplaceAll(string(bytes.TrimSpace(dir)), `\`, "/")), len(text))
		}
	}
}

func attachmentParts(attachment *fastjson.Value, part func(source event.Source, name string, size int)) {
	// A part that stands alone takes all of its event, whatever size it is given.
	const whole = 1
	switch string(attachment.GetStringBytes("type")) {
	case "prompt_snapshot":
		part(event.SystemPrompt, "", len(host.JSON(attachment.Get("systemPrompt"))))
		byServer(attachment.GetArray("tools"), func(server string, size int) { part(event.Definitions, server, size) })
	case "deferred_tools_delta":
		byServer(attachment.GetArray("addedLines"), func(server string, size int) {
			if server == "" {
				part(event.HostNote, "tool names", size)
			} else {
				part(event.Server, server, size)
			}
		})
	case "mcp_instructions_delta":
		for _, block := range attachment.GetArray("addedBlocks") {
			heading, _, _ := strings.Cut(host.Text(block), "\n")
			part(event.Server, strings.Map(inToolName, strings.TrimPrefix(heading, "## ")), len(block.GetStringBytes()))
		}
	case "skill_listing":
		for name, size := range host.Listed(host.Text(attachment, "content")) {
			part(event.SkillList, name, size)
		}
	case "invoked_skills":
		for _, skill := range attachment.GetArray("skills") {
			part(event.Skill, host.Text(skill, "name"), len(skill.GetStringBytes("content")))
		}
	case "agent_listing_delta":
		part(event.AgentList, "", whole)
	case "instructions":
		for _, file := range attachment.GetArray("files") {
			part(event.Rules, host.Text(file, "path"), len(file.GetStringBytes("content")))
		}
	case "nested_memory":
		part(event.Rules, host.Text(attachment, "path"), whole)
	case "file", "edited_text_file":
		part(event.Attached, host.Text(attachment, "filename"), whole)
	case "hook_additional_context":
		part(event.Hook, host.Text(attachment, "hookEvent"), whole)
	case "diagnostics":
		part(event.HostNote, "diagnostics", whole)
	}
}

// byServer adds up a list of tools' definitions, or of their bare names. The host's own have no server.
func byServer(tools []*fastjson.Value, each func(server string, size int)) {
	sizes := map[string]int{}
	for _, tool := range tools {
		if !tool.GetBool("defer_loading") {
			sizes[event.ServerOf(host.Text(tool)+host.Text(tool, "name"))] += len(host.JSON(tool))
		}
	}
	for _, server := range slices.Sorted(maps.Keys(sizes)) {
		each(server, sizes[server])
	}
}

// inToolName spells a server as the names of its tools do.
func inToolName(r rune) rune {
	if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
		return r
	}
	return '_'
}
