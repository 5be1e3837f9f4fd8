package footprint

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
)

// Summary is what filled many sessions' contexts. A thing counts once for each context that it entered.
type Summary struct {
	Sessions int `json:"sessions"`
	// Contexts counts one for each session, and one more for each compaction or reset.
	Contexts int `json:"contexts"`
	Tokens   int `json:"tokens"`
	Shares
	Changes []Change `json:"changes"`
}

// Survey adds up sessions.
type Survey struct {
	summary Summary
	tallies tallies
	savings map[remedy]*Change
	// used holds the MCP servers that were called and the skills that were loaded.
	used map[remedy]bool
}

// NewSurvey starts with no session.
func NewSurvey() *Survey {
	return &Survey{tallies: newTallies(), savings: map[remedy]*Change{}, used: map[remedy]bool{}}
}

// Add takes in what a session of the named project has held since a time.
func (v *Survey) Add(s Session, project string, since time.Time) {
	v.noteUses(s)
	z, before := newSizer(s), v.summary.Contexts
	recent := func(e *ledger.Entry) bool { return e.Unix == 0 || e.Unix >= since.Unix() }
	for rest := ledger.Span(s.Ledger.Entries); len(rest) > 0; {
		end := slices.IndexFunc(rest, func(e ledger.Entry) bool { return e.Cycle != rest[0].Cycle })
		if end < 0 {
			end = len(rest)
		}
		context := rest[:end]
		last := context.LastIndex(event.Usage)
		if rest = rest[end:]; last < 0 || !recent(&context[last]) {
			continue
		}
		// What came after the last request's reply was never sent.
		if unsent := slices.IndexFunc(context[last+1:], func(e ledger.Entry) bool { return e.Kind != event.Reply && e.Kind != event.Call }); unsent >= 0 {
			context = context[:last+1+unsent]
		}
		items := z.fill(context, context[last].Tokens)
		v.addContext(project, slices.DeleteFunc(items, func(it item) bool { return it.entry != nil && !recent(it.entry) }))
	}
	if v.summary.Contexts > before {
		v.summary.Sessions++
	}
}

// AddHelper takes in a sub-agent, whose context is no part of its parent's, but whose calls show what is in use.
func (v *Survey) AddHelper(s Session) { v.noteUses(s) }

func (v *Survey) noteUses(s Session) {
	z := sizer{Session: s}
	for i := range s.Ledger.Entries {
		switch e := &s.Ledger.Entries[i]; {
		case e.Kind == event.Call && strings.Contains(e.Path+e.Text, "SKILL.md"):
			v.used[skillUse(z.use(e).skill)] = true
		case e.Kind == event.Call:
			v.used[remedy{dropServer, event.ServerOf(e.Tool)}] = true
		case e.Kind == event.Injected && e.Nested:
			if source, name := event.PartOf(e.Tool); source == event.Skill {
				v.used[skillUse(name)] = true
			}
		}
	}
}

// skillUse leaves out the plugin, which a skill is listed with but not loaded with.
func skillUse(name string) remedy { return remedy{dropSkills, name[strings.LastIndex(name, ":")+1:]} }

func (v *Survey) addContext(project string, items []item) {
	v.summary.Contexts++
	v.summary.Tokens += sum(items)
	for i := range items {
		for _, name := range []*string{&items[i].file, &items[i].rules} {
			if local := !path.IsAbs(*name) && !strings.Contains(*name, ":/"); *name != "" && project != "" && local {
				*name = project + "/" + *name
			}
		}
		v.tallies.add(items[i])
	}
	v.noteSavings(items)
}

// Summary gives the result so far.
func (v *Survey) Summary() Summary {
	const few = 5
	summary := v.summary
	summary.Shares, summary.Changes = v.tallies.shares(), v.changes(few)
	// Over many sessions, every host's every kind of note turns up.
	const negligible = 1000
	if i := slices.IndexFunc(summary.Kinds, func(p Part) bool { return p.Tokens < summary.Tokens/negligible }); i >= 0 && i < len(summary.Kinds)-1 {
		rest := Part{Name: "smaller things"}
		for _, part := range summary.Kinds[i:] {
			rest.Tokens, rest.Bytes = rest.Tokens+part.Tokens, rest.Bytes+part.Bytes
		}
		summary.Kinds = append(summary.Kinds[:i], rest)
	}
	return summary
}
