package policy

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// gatekeeper is the part of a decision that refuses or replaces what is about to enter the context.
type gatekeeper struct {
	*decision
	budget budget
}

// gate decides whether the signal's prompt, call or result may enter, and reports whether it was refused.
func (d *decision) gate() bool {
	g := gatekeeper{d, budget{d.Situation, &d.health}}
	var topic, reason string
	switch d.Signal.Moment {
	case event.Prompted:
		d.Tally.newTurn()
		d.memo.HeavyTurn = g.heavyPrompt()
		topic, reason = g.prompt()
	case event.Calling:
		topic, reason = g.call()
	case event.Returned:
		g.result()
	case event.Requesting, event.Stopped, event.Failed:
		d.Tally.send()
	case event.Started, event.Crowded, event.Compacting, event.Compacted, event.Polled:
	}
	replaces := d.Signal.Moment == event.Prompted && d.Signal.Can.Has(event.CanReplace)
	if reason == "" || !d.Signal.Can.Has(event.CanRefuse) && !replaces {
		return false
	}
	d.do(Refuse, topic, reason)
	return true
}

func (g gatekeeper) prompt() (topic, reason string) {
	prompt := &g.Signal.Event
	if problem := g.budget.overflow(g.budget.itemOf(prompt), true); problem != "" {
		return TopicGuard, g.promptRefusal(problem)
	}
	switch {
	case len(prompt.Images) > 0 && g.health.blocksImages:
		return "images", g.imageRefusal()
	case g.strict() && g.health.firm && g.health.Level == Lockdown && g.State.Facts.Role == "" &&
		!g.Signal.Unattended && !strings.HasPrefix(strings.TrimSpace(prompt.Text), "/"):
		return TopicLevel, "This session is at the lockdown level, so strict mode takes no more prompts. A handoff is saved. " + g.wayOut()
	}
	return "", ""
}

func (g gatekeeper) call() (topic, reason string) {
	call, h := &g.Signal.Event, &g.health
	switch call.Tool.Kind {
	case event.ToolSpawn, event.ToolTalk, event.ToolLoader, event.ToolOwn, event.ToolPlan:
		return "", "" // the ways out
	default:
	}
	if g.strict() && g.Breach != nil && g.Settings.heeds(*g.Breach) {
		g.memo.Noted = append(g.memo.Noted, g.Breach.Key)
		return g.Breach.Kind, "This call was not run, because it would break a rule: " + g.Breach.Evidence + ". Take another way, or ask the user."
	}
	if call.Bytes > 0 || len(call.Images) > 0 { // the host cannot replace results, and has told us this one's size
		item := g.budget.itemOf(&event.Event{Bytes: call.Bytes, Images: call.Images})
		if problem := g.budget.overflow(item, false); problem != "" {
			return TopicGuard, "This call was not run, because its result " + problem + ". Read it in smaller pieces, or search it."
		}
		item.ID = call.ID
		g.Tally.add(item)
	}
	if g.budget.exhausted() {
		return TopicGuard, "This call was not run, because this turn has no room for more results. Reply now with what you have; the work can go on in the next turn."
	}
	if !g.strict() || g.State.Facts.Role != "" {
		return "", ""
	}
	routes := h.firm && g.Traits.SpawnTool != "" && !g.Traits.BlindToSubagents
	switch {
	case h.Zone == Red:
		return string(Red), g.redRefusal()
	case routes && h.Level >= Critical, routes && h.Level == Warning && (g.memo.HeavyTurn || g.heavyTool(&call.Tool)):
		return TopicLevel, "This call was not run in the main session. " + g.delegation("this work")
	}
	return "", ""
}

func (g gatekeeper) result() {
	const (
		// A smaller result is no larger than the note that would replace it.
		smallest = 1200
		// largeResult is what lockdown spills whether or not it fits.
		largeResult = 8000
	)
	result := &g.Signal.Event
	g.Tally.remove(result.ID)
	item := g.budget.itemOf(result)
	problem := g.budget.overflow(item, false)
	topic := TopicLevel
	switch {
	case problem != "":
		topic = TopicGuard
	case len(result.Images) > 0 && g.health.blocksImages:
		problem = "holds an image, and this session is too full for images"
	case g.health.firm && g.health.Level == Lockdown && item.Bytes > largeResult && !g.ReadsSpill && g.State.Facts.Role == "":
		problem = "is large, and this session is nearly full"
	}
	if problem != "" && g.Signal.Can.Has(event.CanReplace) && (item.Bytes >= smallest || item.Images > 0) {
		room := g.budget.previewRoom()
		g.actions = append(g.actions, Action{Verb: Spill, Topic: topic, Text: problem, Room: room})
		if g.State.Facts.Role == "" && g.once(string(Spill)) {
			g.do(Tell, TopicGuard, "A tool result "+problem+", so it was saved to disk for the agent to read in pieces.")
		}
		const noteBytes = 500
		item = g.budget.itemOf(&event.Event{ID: result.ID, Bytes: room + noteBytes})
	}
	g.Tally.add(item)
}

func (g gatekeeper) heavyPrompt() bool {
	const opening = 2000 // a request says what it is before any pasted matter
	text := g.Signal.Event.Text
	text = strings.ToLower(text[:min(len(text), opening)])
	return slices.ContainsFunc(g.Settings.HeavyKeywords, func(word string) bool {
		return word != "" && strings.Contains(text, strings.ToLower(word))
	})
}

func (g gatekeeper) heavyTool(tool *event.Tool) bool {
	return slices.ContainsFunc(g.Settings.HeavyTools, func(name string) bool {
		return name != "" && (strings.EqualFold(name, tool.Name) || name == string(tool.Kind))
	})
}
