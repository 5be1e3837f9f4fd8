package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// The person gets numbers. The model gets none, and is always told to carry on:
// alarms make models quit early.

func commands(traits *event.Traits) (compact, reset string) {
	return cmp.Or(traits.CompactCommand, "a compaction"), cmp.Or(traits.ResetCommand, "a new session")
}

func (d *decision) wayOut() string {
	compact, reset := commands(d.Traits)
	return "Use " + compact + " to make room, or " + reset + " to start afresh."
}

func (d *decision) levelNotice() string {
	h := &d.health
	about := ""
	if h.Tokens != d.State.Measured() {
		about = "~"
	}
	text := fmt.Sprintf("Context is at the %s level: %s%s of %s tokens (%d%%", h.Level, about, prose.Grouped(h.Tokens), prose.Grouped(h.Window), h.Tokens*100/h.Window)
	if h.ByBytes {
		bytes := d.State.RequestBytes()
		text = fmt.Sprintf("The request is at the %s level: ~%s of %s (%d%%", h.Level, prose.Size(bytes), prose.Size(h.Limits.Bytes), bytes*100/h.Limits.Bytes)
	} else if h.Source == gauge.Assumed {
		text += " of an assumed window"
	}
	text += "). A summary, the rules and the task state are saved"
	if h.Level == Lockdown {
		text += ", with a handoff"
	}
	text += ". "
	switch {
	case d.Signal.Moment == event.Polled && d.memo.Prompts == 0: // a watcher alone refuses and routes nothing
	case h.blocksImages:
		text += "Images are refused for now; send a link instead. "
	case d.Traits.SpawnTool != "" && h.Level == Warning:
		text += "Heavy tasks now go to sub-agents. "
	case d.Traits.SpawnTool != "":
		text += "Tasks now go to sub-agents. "
	}
	return text + d.levelAdvice()
}

// nextStep is what the person should do at a level. Notices and reports give the same one.
func nextStep(level Level, traits *event.Traits) string {
	switch compact, reset := commands(traits); level {
	case Warning:
		return "Use " + compact + " at the next good moment."
	case Critical:
		return "Finish the current step, then use " + compact + "."
	default:
		return "Use " + compact + " now, or " + reset + " to start afresh."
	}
}

func (d *decision) routingNotice() string {
	work := "each further task"
	if d.health.Level == Warning {
		const examples = 5
		words := d.Settings.HeavyKeywords
		work = "heavy tasks (" + strings.Join(append(words[:min(len(words), examples):min(len(words), examples)], "long reads"), ", ") + ")"
	}
	return "The user's task and rules are saved, so carry on as planned. " + d.delegation(work)
}

func (d *decision) delegation(work string) string {
	return fmt.Sprintf("Give %s to a sub-agent with %s, one or two at a time, and ask each for at most %d words back, with longer output left in a file.",
		work, d.Traits.SpawnTool, d.Settings.ReturnWords)
}

func forecastNotice(f *gauge.Forecast) string {
	return fmt.Sprintf("The context is growing quickly: about %s until compaction (%d to %d). Your task and rules will be restored after it.",
		prose.Count(f.Steps, "model request"), f.Low, f.High)
}

func (d *decision) stuckNotice() string {
	return "This session is stuck: " + Diagnose(d.State.Refusal) + ". Run `ctxkeel rescue` to get it going again."
}

// Diagnose puts a refusal into words.
func Diagnose(refusal *gauge.Refusal) string {
	switch refusal.Flaw {
	case gauge.FlawReasoning:
		return "the provider no longer accepts the model's earlier reasoning"
	case gauge.FlawText:
		return "its history holds half a character, which the provider refuses"
	case gauge.FlawSize:
		return "the provider refuses its requests, in words that suggest their size"
	}
	return causeInWords(refusal.Cause)
}

func causeInWords(cause gauge.Cause) string {
	switch cause {
	case gauge.CauseTokens:
		return "its requests hold more tokens than the provider takes"
	case gauge.CauseBytes:
		return "its requests hold more bytes than the provider takes"
	case gauge.CauseImage:
		return "the provider refuses an image or a document in its history"
	case gauge.CauseOrphan:
		return "a tool call in its history has been parted from its result"
	default:
		return "the provider refuses its requests, in words that name no cause"
	}
}

func (d *decision) redNotice() string {
	text := prose.Count(d.State.Live.ToolCalls, "tool call") + " in this cycle"
	if d.strict() {
		text = "Red zone: " + text
	}
	if signals := d.health.Signals; len(signals) > 0 {
		text += ", and a " + signals[0].Kind + " signal" // its evidence quotes the session, and an alert may reach a group
	}
	if text += ". A handoff is drafted. "; d.strict() {
		text += "Strict mode has stopped tools. "
	}
	return text + d.wayOut()
}

func (g gatekeeper) redRefusal() string {
	text := "This call was not run: the user's strict mode pauses tools after a long run of them. A handoff is drafted. "
	if g.Traits.SpawnTool != "" && !g.Traits.BlindToSubagents {
		text += "You can give the rest to a sub-agent with " + g.Traits.SpawnTool + ". Otherwise tell"
	} else {
		text += "Tell"
	}
	compact, reset := commands(g.Traits)
	return text + " the user where the work stands, and that " + compact + " or " + reset + " lifts the pause."
}

func (d *decision) sentinelNotice() string {
	text := d.health.ByPrompts + ": " + prose.Count(d.State.Live.Prompts, "prompt") + " in this cycle. "
	if d.health.ByPrompts == HandoffNow {
		text += "A handoff is drafted. "
	}
	return text + d.wayOut()
}

func driftNote(finding drift.Finding) string {
	next := "If that is intended, carry on; if not, adjust and carry on."
	if finding.Kind == "rule" {
		next = "Keep to the rule from here, tell the user if anything needs undoing, and carry on."
	}
	return "An observation (" + finding.Kind + "): " + finding.Evidence + ". " + next
}

func (g gatekeeper) promptRefusal(problem string) string {
	text := "This message was not sent to the model, because it " + problem + ". "
	if len(g.Signal.Event.Images) > 0 {
		return text + g.imageAlternatives()
	}
	return text + "Put the long part in a file and name the file, or send it in parts."
}

func (g gatekeeper) imageRefusal() string {
	return "This message was not sent to the model, because the session is too full for images (" + g.health.Level.String() + " level). " + g.imageAlternatives()
}

func (g gatekeeper) imageAlternatives() string {
	text := "Send a link to the image instead"
	if g.Traits.SpawnTool != "" {
		text += ", or ask for a sub-agent to look at it"
	}
	return text + ". " + g.wayOut()
}

// Advice is the one thing that the person should know or do about a session.
func Advice(s *Subject, h *Health) string {
	compact, _ := commands(s.Traits)
	limit := h.Limits.Bytes
	switch {
	case h.Stuck != "":
		return "Stuck: " + Diagnose(s.State.Refusal) + ". Run `ctxkeel rescue`."
	case s.RescuedTo != "":
		return "Rescued: the work goes on from " + s.RescuedTo + "."
	case s.State.Failing && s.State.Refusal == nil && h.Level == OK:
		return "The latest request failed, but not for anything that the session holds. The host's message says why."
	case h.Limits.Tokens > 0 && h.Tokens > h.Limits.Tokens:
		return "The next request is above the provider's limit. Use " + compact + " now."
	case limit > 0 && s.State.RequestBytes() > limit*3/4:
		return "The request is near its limit of " + prose.Size(limit) + ". Use " + compact + " before adding images."
	case h.Level >= Emergency:
		return "Nearly full. " + nextStep(h.Level, s.Traits)
	case len(h.Signals) > 0:
		return "Check the agent (" + h.Signals[0].Kind + "): " + h.Signals[0].Evidence + "."
	case h.Level == Critical:
		return nextStep(h.Level, s.Traits)
	case h.Level == Warning:
		return "Filling up. " + nextStep(h.Level, s.Traits)
	case h.Tokens == 0:
		return "Nothing has been said yet."
	case s.State.Live.Stale && s.State.Live.Compacted:
		return "Just compacted; the size is an estimate until the next reply."
	case s.Settings.Mode == Strict && (h.Zone == Red || h.ByPrompts != StatusOK):
		return "There is room, but the cycle is longer than strict mode allows. Use " + compact + "."
	}
	return "Healthy."
}
