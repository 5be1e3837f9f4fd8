package policy

import (
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// Memo is what has been done for a session already. It is stored between hooks.
type Memo struct {
	// Begun is false until the first decision.
	Begun bool `json:"begun,omitzero"`
	Cycle int  `json:"cycle,omitzero"`
	// Level is the highest that has acted in this cycle, and Done the other things that happen once in it.
	Level Level    `json:"level,omitzero"`
	Done  []string `json:"done,omitzero"`
	// RouteDue says that the level's routing notice has not been given yet.
	RouteDue bool `json:"route_due,omitzero"`
	// Overdue is the number of the request after which a compaction that is due now counts as not coming.
	Overdue int `json:"overdue,omitzero"`
	// Noted is the drift signals that the model has been told of.
	Noted      []string `json:"noted,omitzero"`
	Milestones int      `json:"milestones,omitzero"`
	Prompts    int      `json:"prompts,omitzero"`
	// StuckAt numbers the request that the person was told is being refused.
	StuckAt int `json:"stuck_at,omitzero"`

	Heard       Hearsay     `json:"heard,omitzero"`
	Restoration Restoration `json:"restoration,omitzero"`
	Mail        Mailbox     `json:"mail,omitzero"`
	// Unsaved is the level whose summary could not be written. It is tried again between turns.
	Unsaved string `json:"unsaved,omitzero"`

	WelcomeDue bool `json:"welcome_due,omitzero"`
	HeavyTurn  bool `json:"heavy_turn,omitzero"`
	// Delegated is the number of the reply that last started a sub-agent whose hooks look like this session's.
	Delegated int `json:"delegated,omitzero"`
	// CompactAsks counts the requests to compact in this cycle; LastAsk is the latest.
	CompactAsks int       `json:"compact_asks,omitzero"`
	LastAsk     time.Time `json:"last_ask,omitzero"`
}

// Situation is everything that a decision depends on.
type Situation struct {
	*Subject
	Signal *event.Signal
	// Tally is shared by the hooks of one batch of calls. Deciding adds to it.
	Tally *Tally
	// Breach is the rule that a Calling signal would break, if any.
	Breach *drift.Finding
	// ReadsSpill says that the signal's call reads back something that was spilled.
	ReadsSpill bool
	Now        time.Time
}

type decision struct {
	*Situation
	health  Health
	memo    *Memo
	actions []Action
}

// Decide gives what to do now, and notes it in memo so that it is done once.
func Decide(s *Situation, memo *Memo) []Action {
	if s.Settings.Mode == Observe || s.State.Facts.Role == event.RoleInternal {
		return nil
	}
	d := decision{Situation: s, health: Assess(s.Subject), memo: memo}
	d.beginCycle()
	if d.mayBeSubagent() {
		return nil
	}
	refused := d.gate()
	if s.State.Facts.Role == event.RoleSubagent {
		return d.actions
	}
	d.remember(refused)
	if s.Signal.Moment != event.Compacting && s.Signal.Moment != event.Compacted {
		d.watchLevel()
		d.watchCounts()
		d.watchDrift()
	}
	d.catchUp()
	if s.State.Facts.Role != "" {
		return slices.DeleteFunc(d.actions, func(a Action) bool { return a.Verb == Tell })
	}
	return d.actions
}

func (d *decision) do(verb Verb, topic, text string) {
	d.actions = append(d.actions, Action{Verb: verb, Topic: topic, Text: text})
}

func (d *decision) announce(topic, text string) {
	d.do(Tell, topic, text)
	d.do(Alert, topic, text)
}

// once reports whether this is the first time in the cycle that what has come up.
func (d *decision) once(what string) bool {
	if slices.Contains(d.memo.Done, what) {
		return false
	}
	d.memo.Done = append(d.memo.Done, what)
	return true
}

func (d *decision) strict() bool { return d.Settings.Mode == Strict }

// mayBeSubagent reports whether a tool signal falls between the start of a sub-agent and the session's next
// reply. Where the two cannot be told apart, it must not be refused, counted or given what is due to the session.
func (d *decision) mayBeSubagent() bool {
	moment := d.Signal.Moment
	if !d.Traits.BlindToSubagents || moment != event.Calling && moment != event.Returned {
		return false
	}
	if d.Signal.Event.Tool.Kind == event.ToolSpawn {
		d.memo.Delegated = d.State.Requests
		return false
	}
	return d.memo.Delegated > 0 && d.memo.Delegated == d.State.Requests
}

func (d *decision) beginCycle() {
	memo, live, cycle := d.memo, d.State.Live, d.State.Cycle()
	switch {
	case !memo.Begun:
		// A session that compacted long before we met it has found its own way on.
		memo.Begun, memo.Cycle, memo.Milestones = true, cycle, d.State.Milestones
		if live.Compacted && (live.Stale || live.Prompts == 0) {
			memo.Restoration.Owe()
		}
	case cycle < memo.Cycle: // the host rewrote its history
		memo.Cycle = cycle
	case cycle > memo.Cycle:
		goesOn := !live.Compacted && d.Traits.OutlastsReset && d.State.Facts.Role == ""
		if goesOn {
			d.actions = append(d.actions, Action{Verb: Summarise, Topic: TopicReset, Late: true})
		} else if live.Compacted && d.once(TopicCompaction) && d.State.Facts.Role != event.RoleSubagent {
			d.actions = append(d.actions, Action{Verb: Summarise, Topic: TopicCompaction, Late: true})
		}
		*memo = Memo{
			Begun: true, Cycle: cycle, Milestones: memo.Milestones, Prompts: memo.Prompts, Noted: memo.Noted, HeavyTurn: memo.HeavyTurn,
			Heard: memo.Heard, Restoration: memo.Restoration, WelcomeDue: !live.Compacted,
		}
		if memo.Heard.ExtraBytes = 0; live.Compacted || goesOn {
			memo.Restoration.Owe()
		} else {
			memo.Restoration.Cancel()
		}
	}
	// A host that loads only the end of a long run of results has lost the start without any compaction.
	if d.Signal.Clipped && live.ToolCalls > 0 && d.health.Tokens > d.health.Window/4 && d.once("clipped") {
		memo.Restoration.Owe()
	}
	if d.Signal.Fresh && !slices.Contains(memo.Done, string(Welcome)) {
		memo.WelcomeDue = true
	}
}

// remember saves before a compaction, and restores after one or at a fresh start.
func (d *decision) remember(refused bool) {
	signal, memo := d.Signal, d.memo
	if signal.Moment == event.Compacting {
		d.once(TopicCompaction) // a second attempt may have more to save, and the daily file takes one
		d.do(Summarise, TopicCompaction, "")
		if signal.Can.Has(event.CanSteer) {
			d.do(Steer, "", "")
		}
	}
	if signal.Can.Has(event.CanInject) && !refused {
		owed := memo.Restoration.Give()
		afterReset := owed && d.Traits.OutlastsReset && !d.State.Live.Compacted
		if memo.WelcomeDue && (!owed || afterReset) && d.State.Facts.Role == "" && d.once(string(Welcome)) {
			d.actions = append(d.actions, Action{Verb: Welcome, Anchored: owed})
		}
		if owed {
			d.do(Restore, "", "")
		}
		memo.WelcomeDue = false
	}

	const willowEvery = 10
	if signal.Moment == event.Prompted && !signal.Unattended {
		memo.Prompts++
		switch text, withdrawn, ok := work.Pinning(signal.Event.Text); {
		case !ok || signal.Event.Author.Guest:
		case withdrawn:
			d.do(Unpin, "", text)
		default:
			d.do(Pin, "", text)
		}
	}
	if signal.Moment == event.Started || signal.Moment == event.Prompted && memo.Prompts%willowEvery == 0 {
		d.do(AskWillow, "", "")
	}
}

// catchUp does what had to wait for a pause or for the records, and drops what no longer holds.
func (d *decision) catchUp() {
	memo, moment := d.memo, d.Signal.Moment
	if (moment == event.Stopped || moment == event.Polled) && memo.Unsaved != "" && !Includes(d.actions, Summarise) {
		d.do(Summarise, memo.Unsaved, "")
	}
	if d.Signal.Can.Has(event.CanNotify) && moment != event.Compacting {
		if notice := memo.Restoration.Attempts.Notice(); notice != "" {
			d.do(Tell, TopicCompaction, notice)
		}
	}
	if d.State.Refusal == nil { // the host got through by itself
		memo.Mail.ForPerson.Drop(TopicStuck)
	}
}

func (d *decision) watchLevel() {
	h, memo := &d.health, d.memo
	if h.Level > memo.Level {
		memo.Level = h.Level
		d.do(Summarise, h.Level.String(), "")
		if h.Level == Lockdown {
			d.do(Handoff, TopicLevel, "")
		}
		d.announce(TopicLevel, d.levelNotice())
		memo.RouteDue = d.Traits.SpawnTool != ""
	}
	if memo.RouteDue && !d.aboutToCompact() {
		memo.RouteDue = false
		d.do(Route, TopicLevel, d.routingNotice())
	}
	const soon = 8
	if f := h.Forecast; h.Level == OK && f != nil && f.Steps <= soon && h.Tokens*2 >= h.CompactsAt && d.once("forecast") {
		d.announce(TopicLevel, forecastNotice(f))
	}
	mayRecover := d.Traits.RetriesOverflow && d.Signal.Moment == event.Failed && h.Stuck == gauge.CauseTokens
	if h.Stuck != "" && !mayRecover && memo.StuckAt != d.State.Requests+1 { // once, until a request is accepted again
		memo.StuckAt = d.State.Requests + 1
		d.announce(TopicStuck, d.stuckNotice())
	}

	const firstBackOff, longestBackOff = 5 * time.Minute, 6
	wait := firstBackOff << min(memo.CompactAsks, longestBackOff)
	if d.Signal.Can.Has(event.CanCompact) && h.firm && h.Level >= d.Settings.CompactFrom && d.Now.Sub(memo.LastAsk).Abs() >= wait {
		memo.CompactAsks, memo.LastAsk = memo.CompactAsks+1, d.Now
		d.do(Compact, "", "")
	}
}

// aboutToCompact reports whether the host will compact before its next request, and keep the
// newest text. A notice given now would be read only afterwards, when it is no longer true.
func (d *decision) aboutToCompact() bool {
	h, traits := &d.health, d.Traits
	if !traits.KeepsTail || !d.compactsMidTurn() || traits.ForgetsInjected || h.CompactsAt <= 0 || h.Tokens < h.CompactsAt {
		return false
	}
	if d.memo.Overdue == 0 {
		d.memo.Overdue = d.State.Requests + 1 // the records may be a reply behind
	}
	return d.State.Requests <= d.memo.Overdue
}

func (d *decision) watchCounts() {
	h := &d.health
	if h.Zone != Green && d.once(string(Yellow)) {
		d.do(Recite, string(Yellow), "")
		if d.strict() && h.Zone == Yellow {
			d.do(Checkpoint, string(Yellow), "")
		}
	}
	if h.Zone == Red && (d.strict() || len(h.Signals) > 0) && d.once(string(Red)) {
		d.do(Handoff, string(Red), "")
		d.announce(string(Red), d.redNotice())
	}
	if d.strict() && h.ByPrompts != StatusOK && d.once(h.ByPrompts) {
		if h.ByPrompts == HandoffNow {
			d.do(Handoff, "sentinel", "")
		}
		d.do(Tell, "sentinel", d.sentinelNotice())
	}
	if d.State.Milestones > d.memo.Milestones && d.once("milestone") {
		d.do(Tell, "milestone", "The task list is finished. To keep a checkpoint, run `ctxkeel checkpoint --save`.")
	}
	d.memo.Milestones = d.State.Milestones
}

func (d *decision) watchDrift() {
	const kept = 24
	for _, finding := range d.health.Signals {
		if slices.Contains(d.memo.Noted, finding.Key) {
			continue
		}
		d.memo.Noted = append(d.memo.Noted[max(0, len(d.memo.Noted)-kept):], finding.Key)
		if finding.Kind == "thrash" { // only the person can mend it
			d.announce(finding.Kind, "Compactions are freeing little: "+finding.Evidence+". `ctxkeel explain` shows what refills the context.")
		} else {
			d.do(Advise, finding.Kind, driftNote(finding))
		}
	}
}
