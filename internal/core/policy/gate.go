package policy

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// gate decides whether the signal's prompt, call or result may enter, and reports whether it was refused.
func (d *decision) gate() bool {
	var topic, reason string
	switch d.Signal.Moment {
	case event.Prompted:
		d.Tally.newTurn()
		d.memo.HeavyTurn = d.heavyPrompt()
		topic, reason = d.gatePrompt()
	case event.Calling:
		topic, reason = d.gateCall()
	case event.Returned:
		d.gateResult()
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

func (d *decision) gatePrompt() (topic, reason string) {
	prompt := &d.Signal.Event
	if problem := d.overflow(d.itemOf(prompt), true); problem != "" {
		return TopicGuard, d.promptRefusal(problem)
	}
	switch {
	case len(prompt.Images) > 0 && d.health.blocksImages:
		return "images", d.imageRefusal()
	case d.strict() && d.health.firm && d.health.Level == Lockdown && d.State.Facts.Role == "" &&
		!d.Signal.Unattended && !strings.HasPrefix(strings.TrimSpace(prompt.Text), "/"):
		return TopicLevel, "This session is at the lockdown level, so strict mode takes no more prompts. A handoff is saved. " + d.wayOut()
	}
	return "", ""
}

func (d *decision) gateCall() (topic, reason string) {
	call, h := &d.Signal.Event, &d.health
	switch call.Tool.Kind {
	case event.ToolSpawn, event.ToolTalk, event.ToolLoader, event.ToolOwn, event.ToolPlan:
		return "", "" // the ways out
	default:
	}
	if d.strict() && d.Breach != nil && d.Settings.Heeds(*d.Breach) {
		d.memo.Noted = append(d.memo.Noted, d.Breach.Key)
		return d.Breach.Kind, "This call was not run, because it would break a rule: " + d.Breach.Evidence + ". Take another way, or ask the user."
	}
	if call.Bytes > 0 || len(call.Images) > 0 { // the host cannot replace results, and has told us this one's size
		item := d.itemOf(&event.Event{Bytes: call.Bytes, Images: call.Images})
		if problem := d.overflow(item, false); problem != "" {
			return TopicGuard, "This call was not run, because its result " + problem + ". Read it in smaller pieces, or search it."
		}
		item.ID = call.ID
		d.Tally.add(item)
	}
	if d.exhausted() {
		return TopicGuard, "This call was not run, because this turn has no room for more results. Reply now with what you have; the work can go on in the next turn."
	}
	if !d.strict() || d.State.Facts.Role != "" {
		return "", ""
	}
	routes := h.firm && d.Traits.SpawnTool != "" && !d.Traits.BlindToSubagents
	switch {
	case h.Zone == Red:
		return string(Red), d.redRefusal()
	case routes && h.Level >= Critical, routes && h.Level == Warning && (d.memo.HeavyTurn || d.heavyTool(&call.Tool)):
		return TopicLevel, "This call was not run in the main session. " + d.delegation("this work")
	}
	return "", ""
}

func (d *decision) gateResult() {
	const (
		// A smaller result is no larger than the note that would replace it.
		smallest = 1200
		// largeResult is what lockdown spills whether or not it fits.
		largeResult = 8000
	)
	result := &d.Signal.Event
	d.Tally.remove(result.ID)
	item := d.itemOf(result)
	problem := d.overflow(item, false)
	topic := TopicLevel
	switch {
	case problem != "":
		topic = TopicGuard
	case len(result.Images) > 0 && d.health.blocksImages:
		problem = "holds an image, and this session is too full for images"
	case d.health.firm && d.health.Level == Lockdown && item.Bytes > largeResult && !d.ReadsSpill && d.State.Facts.Role == "":
		problem = "is large, and this session is nearly full"
	}
	if problem != "" && d.Signal.Can.Has(event.CanReplace) && (item.Bytes >= smallest || item.Images > 0) {
		room := d.previewRoom()
		d.actions = append(d.actions, Action{Verb: Spill, Topic: topic, Text: problem, Room: room})
		if d.State.Facts.Role == "" && d.once(string(Spill)) {
			d.do(Tell, TopicGuard, "A tool result "+problem+", so it was saved to disk for the agent to read in pieces.")
		}
		const noteBytes = 500
		item = d.itemOf(&event.Event{ID: result.ID, Bytes: room + noteBytes})
	}
	d.Tally.add(item)
}

func (d *decision) heavyPrompt() bool {
	const opening = 2000 // a request says what it is before any pasted matter
	text := d.Signal.Event.Text
	text = strings.ToLower(text[:min(len(text), opening)])
	return slices.ContainsFunc(d.Settings.HeavyKeywords, func(word string) bool {
		return word != "" && strings.Contains(text, strings.ToLower(word))
	})
}

func (d *decision) heavyTool(tool *event.Tool) bool {
	return slices.ContainsFunc(d.Settings.HeavyTools, func(name string) bool {
		return name != "" && (strings.EqualFold(name, tool.Name) || name == string(tool.Kind))
	})
}
