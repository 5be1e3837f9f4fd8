package codex

import (
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// nameParts says what a message of Codex's own holds. Each of its texts opens with a tag.
func (r *reader) nameParts(id string, item *fastjson.Value) {
	const longestTag = 40
	parts := item.GetArray("content")
	for _, part := range parts {
		text := host.Text(part, "text")
		opening, rest, _ := strings.Cut(text, ">")
		switch tag, tagged := strings.CutPrefix(opening, "<"); {
		case tagged && tag == "skill" && strings.Contains(rest, "<name>"):
			_, rest, _ = strings.Cut(rest, "<name>")
			name, _, _ := strings.Cut(rest, "</name>")
			r.send(event.Skill.Part(id, name, len(text)))
		case mayBeTyped(item):
		case tagged && tag == "skills_instructions":
			list, _, _ := strings.Cut(text, "### How to use")
			for name, size := range host.Listed(list) {
				r.send(event.SkillList.Part(id, name, size))
			}
			r.send(event.SkillList.Part(id, "", len(text)-len(list)))
		case strings.HasPrefix(text, rulesHeading):
			heading, _, _ := strings.Cut(text[len(rulesHeading):], "\n")
			r.send(event.Rules.Part(id, filepath.Join(strings.TrimPrefix(heading, " for "), "AGENTS.md"), len(text)))
		case len(parts) == 1 && host.Text(item, "role") != "developer": // such as a sub-agent's report
		case tagged && len(tag) <= longestTag:
			r.send(event.HostNote.Part(id, strings.ReplaceAll(tag, "_", " "), len(text)))
		default:
			r.send(event.HostNote.Part(id, "", len(text)))
		}
	}
}
