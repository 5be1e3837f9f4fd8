package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/drift"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

// Verb says what an [Action] is. The values appear in reports.
type Verb string

// The verbs.
const (
	// Summarise appends a summary named by Topic, and saves the state.
	Summarise Verb = "summarise"
	// Steer tells the host's summariser what to keep.
	Steer Verb = "steer"
	// Restore gives the model the anchor.
	Restore Verb = "restore"
	// Welcome gives a fresh session the state to resume and the pinned rules.
	Welcome Verb = "welcome"
	// Recite gives the model the critical rules.
	Recite Verb = "recite"
	// Route asks the model, in Text, to use sub-agents for the rest of the cycle.
	Route Verb = "route"
	// Advise gives the model Text.
	Advise Verb = "advise"
	// Tell gives the person Text, in the session.
	Tell Verb = "tell"
	// Alert sends Text to the user's alert targets.
	Alert Verb = "alert"
	// Checkpoint and Handoff save a draft.
	Checkpoint Verb = "checkpoint"
	Handoff    Verb = "handoff"
	// Refuse stops the prompt or call, giving Text as the reason.
	Refuse Verb = "refuse"
	// Spill moves the result to disk because of Text, leaving Room bytes of it.
	Spill Verb = "spill"
	// Compact asks the host to compact.
	Compact Verb = "compact"
	// Pin adds Text to the pinned rules.
	Pin Verb = "pin"
	// AskWillow runs the sentinel on Willow's files.
	AskWillow Verb = "willow"
)

// Action is one thing to do.
type Action struct {
	Verb Verb `json:"verb"`
	// Topic says what it is about. An unsent message gives way to a later one on its topic.
	Topic string `json:"topic,omitzero"`
	Text  string `json:"text,omitzero"`
	Room  int    `json:"-"`
	// Late marks the summary of a cycle whose compaction no hook announced.
	Late bool `json:"-"`
}

// Includes reports whether any of the actions has this verb.
func Includes(actions []Action, verb Verb) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { return a.Verb == verb })
}

// The topics that callers tell apart.
const (
	TopicLevel      = "level"
	TopicGuard      = "guard"
	TopicCompaction = "compaction"
	TopicStuck      = "stuck"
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

	AnchorDue  bool `json:"anchor_due,omitzero"`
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
	Signal *session.Signal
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
	if s.Settings.Mode == Observe || s.State.Facts.Role == session.RoleInternal {
		return nil
	}
	d := decision{Situation: s, health: Assess(s.Subject), memo: memo}
	d.beginCycle()
	if d.mayBeSubagent() {
		return nil
	}
	refused := d.gate()
	if s.State.Facts.Role == session.RoleSubagent {
		return d.actions
	}
	d.remember(refused)
	if s.Signal.Moment != session.Compacting && s.Signal.Moment != session.Compacted {
		d.watchLevel()
		d.watchCounts()
		d.watchDrift()
	}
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
	if !d.Traits.BlindToSubagents || moment != session.Calling && moment != session.Returned {
		return false
	}
	if d.Signal.Event.Tool.Kind == session.ToolSpawn {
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
		*memo = Memo{Begun: true, Cycle: cycle, Milestones: d.State.Milestones, AnchorDue: live.Compacted && (live.Stale || live.Prompts == 0)}
	case cycle < memo.Cycle: // the host rewrote its history
		memo.Cycle = cycle
	case cycle > memo.Cycle:
		if live.Compacted && d.once(TopicCompaction) && d.State.Facts.Role != session.RoleSubagent {
			d.actions = append(d.actions, Action{Verb: Summarise, Topic: TopicCompaction, Late: true})
		}
		*memo = Memo{
			Begun: true, Cycle: cycle, Milestones: memo.Milestones, Prompts: memo.Prompts, Noted: memo.Noted, HeavyTurn: memo.HeavyTurn,
			AnchorDue: live.Compacted, WelcomeDue: !live.Compacted,
		}
	}
	if d.Signal.Fresh && !slices.Contains(memo.Done, string(Welcome)) {
		memo.WelcomeDue = true
	}
}

// remember saves before a compaction, and restores after one or at a fresh start.
func (d *decision) remember(refused bool) {
	signal, memo := d.Signal, d.memo
	if signal.Moment == session.Compacting {
		d.once(TopicCompaction) // a second attempt may have more to save, and the daily file takes one
		d.do(Summarise, TopicCompaction, "")
		if signal.Can.Has(session.CanSteer) {
			d.do(Steer, "", "")
		}
	}
	if signal.Can.Has(session.CanInject) && !refused {
		if memo.AnchorDue {
			d.do(Restore, "", "")
		} else if memo.WelcomeDue && d.State.Facts.Role == "" && d.once(string(Welcome)) {
			d.do(Welcome, "", "")
		}
		memo.AnchorDue, memo.WelcomeDue = false, false
	}

	const willowEvery = 10
	if signal.Moment == session.Prompted && !signal.Unattended {
		memo.Prompts++
		if rule, ok := PinIn(signal.Event.Text); ok && !signal.Event.Author.Guest {
			d.do(Pin, "", rule)
		}
	}
	if signal.Moment == session.Started || signal.Moment == session.Prompted && memo.Prompts%willowEvery == 0 {
		d.do(AskWillow, "", "")
	}
}

// PinIn finds the rule in a message such as "pin: never deploy on Fridays".
func PinIn(prompt string) (string, bool) {
	prompt = strings.TrimSpace(prompt)
	for _, prefix := range []string{"pin:", "#pin ", "ctxkeel pin "} {
		if len(prompt) > len(prefix) && strings.EqualFold(prompt[:len(prefix)], prefix) {
			rule := strings.TrimSpace(prompt[len(prefix):])
			return rule, strings.Trim(rule, "0123456789") != "" // digits alone are somebody's PIN
		}
	}
	return "", false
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
	mayRecover := d.Traits.RetriesOverflow && d.Signal.Moment == session.Failed && h.Stuck == session.CauseTokens
	if h.Stuck != "" && !mayRecover && memo.StuckAt != d.State.Requests+1 { // once, until a request is accepted again
		memo.StuckAt = d.State.Requests + 1
		d.announce(TopicStuck, d.stuckNotice())
	}

	const firstBackOff, longestBackOff = 5 * time.Minute, 6
	wait := firstBackOff << min(memo.CompactAsks, longestBackOff)
	if d.Signal.Can.Has(session.CanCompact) && h.firm && h.Level >= d.Settings.CompactFrom && d.Now.Sub(memo.LastAsk).Abs() >= wait {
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
	if d.State.Milestones > d.memo.Milestones {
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
