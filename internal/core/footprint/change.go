package footprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Change is something to do, with what it would have freed.
type Change struct {
	What string `json:"what"`
	// Tokens is the sum over the Contexts that it would have made a difference to.
	Tokens   int `json:"tokens"`
	Contexts int `json:"contexts"`

	// latest is the number of the last of those.
	latest int
}

// Sentence gives the change with its figure.
func (c Change) Sentence() string {
	return fmt.Sprintf("%s That frees ~%s tokens.", c.What, prose.Grouped(c.Tokens))
}

// remedy is a kind of change, and the thing to change.
type remedy struct {
	action action
	name   string
}

type action int

const (
	dropServer action = iota
	dropSkills
	shortenRules
	shortenSkill
	quietHook
	readOnce
	readLess
	printLess
	returnLess
)

// The sizes, in tokens, beyond which a thing is taken to be longer than it need be.
const (
	fairRules  = 2000
	fairSkill  = 3000
	fairHook   = 500
	fairResult = 2500
)

func (v *Survey) save(r remedy, tokens int) {
	if tokens <= 0 || r.name == "" {
		return
	}
	if v.savings[r] == nil {
		v.savings[r] = &Change{}
	}
	c := v.savings[r]
	if c.Tokens += tokens; c.latest != v.summary.Contexts {
		c.latest, c.Contexts = v.summary.Contexts, c.Contexts+1
	}
}

// noteSavings gives each item to one remedy at most, so that the changes' figures can be added.
func (v *Survey) noteSavings(items []item) {
	type reading struct {
		file  string
		bytes int
	}
	read := map[reading]bool{}
	for _, it := range items {
		switch result := it.kind == kindResults; {
		case it.kind == string(event.Server) || it.kind == string(event.Definitions):
			v.save(remedy{dropServer, it.server}, it.tokens)
		case it.kind == string(event.SkillList):
			v.save(remedy{dropSkills, it.skill}, it.tokens)
		case it.rules != "":
			v.save(remedy{shortenRules, it.rules}, it.tokens-fairRules)
		case it.hook != "":
			v.save(remedy{quietHook, it.hook}, it.tokens-fairHook)
		case it.kind == string(event.Skill):
			v.save(remedy{shortenSkill, it.skill}, it.tokens-fairSkill)
		case result && it.file != "" && read[reading{it.file, it.bytes}]:
			v.save(remedy{readOnce, it.file}, it.tokens)
		case result && it.file != "":
			read[reading{it.file, it.bytes}] = true
			v.save(remedy{readLess, it.file}, it.tokens-fairResult)
		case result && it.command != "":
			v.save(remedy{printLess, it.command}, it.tokens-fairResult)
		case result:
			v.save(remedy{returnLess, it.tool}, it.tokens-fairResult)
		}
	}
}

// changes gives the n that free most. One that frees little of a context is not worth making.
func (v *Survey) changes(n int) []Change {
	const worthwhile = 1000
	changes, origins, unused := []Change{}, tally{}, 0
	var skills Change
	for r, saving := range v.savings {
		switch change := *saving; {
		case r.action == dropSkills && !v.used[skillUse(r.name)]:
			origin := r.name
			if plugin, _, found := strings.Cut(r.name, ":"); found {
				origin = "the plugin " + plugin
			}
			origins.add(origin, &item{tokens: change.Tokens})
			skills.Tokens, skills.Contexts, unused = skills.Tokens+change.Tokens, max(skills.Contexts, change.Contexts), unused+1
		case r.action == dropSkills || v.used[r] || r.action == dropServer && strings.Contains(r.name, "ctxkeel"):
		default:
			change.What = r.advice()
			changes = append(changes, change)
		}
	}
	var names []string
	for _, origin := range origins.top(3) {
		names = append(names, origin.Name)
	}
	if names != nil {
		skills.What = fmt.Sprintf("Switch off %s, listed but never loaded. Most is from %s.", prose.Count(unused, "skill"), strings.Join(names, ", "))
		changes = append(changes, skills)
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Tokens < worthwhile*c.Contexts })
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.What, b.What)) })
	return changes[:min(len(changes), n)]
}

func (r remedy) advice() string {
	switch r.action {
	case dropServer:
		return "Switch off the MCP server " + r.name + ", which was never called."
	case shortenRules:
		return "Shorten " + r.name + " to " + prose.Grouped(fairRules) + " tokens, and move the rest into files that are read when needed."
	case shortenSkill:
		return "Shorten the skill " + r.name + " to " + prose.Grouped(fairSkill) + " tokens."
	case quietHook:
		return "Keep what the " + r.name + " hooks print to " + prose.Grouped(fairHook) + " tokens."
	case readOnce:
		return "Have " + r.name + " read once: it was read again while it was still in the context."
	case readLess:
		return "Have " + r.name + " searched or read by range, " + prose.Grouped(fairResult) + " tokens at most, or split it."
	case printLess:
		return "Have the output of `" + r.name + "` narrowed or cut to " + prose.Grouped(fairResult) + " tokens."
	default:
		return "Have the results of " + r.name + " kept to " + prose.Grouped(fairResult) + " tokens, or give that work to a sub-agent."
	}
}
