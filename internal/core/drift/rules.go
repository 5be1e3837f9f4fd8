package drift

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/check"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

const (
	maxTyped   = 24
	maxAdopted = 48
	maxLeaves  = 32
	maxRewind  = 8
)

// Rule is a checkable rule, with its quote and origin. It can be stored as JSON.
type Rule = check.Rule

// Compile gives the checkable rules in text, and none for what cannot be checked.
func Compile(text, origin string) []Rule { return check.Compile(text, origin) }

// Adopt replaces the rules that come from rules files and pins, keeping the first
// 48. Call it before Observe, so that a prompt can set one of them aside. A typed rule ends if it is among the withdrawn.
func (t *Tracker) Adopt(rules []Rule, withdrawn ...work.Quote) {
	t.Rules.Withdrawn = nil
	for _, quote := range withdrawn {
		t.Rules.Withdrawn = push(t.Rules.Withdrawn, withdrawal{wordsOf(quote.Text), quote.At.Unix()}, maxTyped)
	}
	t.Rules.Typed = slices.DeleteFunc(t.Rules.Typed, func(r typedRule) bool { return t.Rules.isWithdrawn(r.Rule, r.At) })
	t.Rules.Adopted = slices.Clone(rules[:min(len(rules), maxAdopted)])
	t.Held = slices.DeleteFunc(t.Held, func(h held) bool {
		for r := range t.Rules.bans() {
			if hash(r.Quote) == h.Subject {
				return false
			}
		}
		return h.Kind == kindRule
	})
}

// Check reports whether a call would break a rule. It changes nothing, and gives
// the Key that observing the call would.
func (t *Tracker) Check(tool event.Tool, dir string) (Finding, bool) {
	view := *t
	view.Root = t.rootFor(dir)
	if h, ok := view.breach(&tool, dir); ok {
		return h.finding(), true
	}
	return Finding{}, false
}

func (t *Tracker) breach(tool *event.Tool, dir string) (held, bool) {
	if t.Rules.empty() {
		return held{}, false
	}
	call := check.Call{Tool: tool, Dir: dir, Root: t.Root, Exists: t.Reads.has}
	for r, ban := range t.Rules.bans() {
		if !call.Breaks(r, ban) || slices.Contains(t.Rules.Allowed, banID(r, ban)) || slices.Contains(t.Rules.Lifted, banID(r, ban)) {
			continue
		}
		evidence := t.label(tool, dir) + ` goes against the rule "` + r.Quote + `"`
		if r.Origin != "" {
			evidence += " (" + r.Origin + ")"
		}
		return held{Kind: kindRule, Evidence: evidence, Subject: hash(r.Quote)}, true
	}
	return held{}, false
}

// rulebook is the rules in force, and the leave that the owner has given.
type rulebook struct {
	Adopted   []Rule       `json:"adopted,omitempty"`
	Typed     []typedRule  `json:"typed,omitempty"`
	Withdrawn []withdrawal `json:"withdrawn,omitempty"`
	// Allowed holds the bans set aside for this request, Lifted those withdrawn, and
	// Proposed those that the agent's latest reply asks about.
	Allowed  []uint32 `json:"allowed,omitempty"`
	Lifted   []uint32 `json:"lifted,omitempty"`
	Proposed []uint32 `json:"proposed,omitempty"`
	// Turn counts the owner's prompts, and Branches holds where the latest hang.
	Turn     int      `json:"turn,omitzero"`
	Branches []uint32 `json:"branches,omitempty"`
}

type typedRule struct {
	Rule
	Turn int   `json:"turn"`
	At   int64 `json:"at,omitzero"`
}

// withdrawal is words that the user has withdrawn, and when.
type withdrawal struct {
	Words uint32 `json:"words"`
	At    int64  `json:"at"`
}

// wordsOf hashes the start of a rule, which is all that its quote may hold.
func wordsOf(text string) uint32 {
	const start = 40
	words := work.Plain(text)
	return hash(words[:min(len(words), start)])
}

func (b *rulebook) isWithdrawn(r Rule, at int64) bool {
	return slices.ContainsFunc(b.Withdrawn, func(w withdrawal) bool { return w.At >= at && w.Words == wordsOf(r.Quote) })
}

func banID(r *Rule, ban check.Ban) uint32 {
	return mix(mix(hash(r.Quote), uint32(ban.Ops)), hash(ban.Target))
}

// bans yields every ban with its rule, the latest typed first.
func (b *rulebook) bans() iter.Seq2[*Rule, check.Ban] {
	return func(yield func(*Rule, check.Ban) bool) {
		for i := range len(b.Typed) + len(b.Adopted) {
			var r *Rule
			if i < len(b.Typed) {
				r = &b.Typed[len(b.Typed)-1-i].Rule
			} else {
				r = &b.Adopted[i-len(b.Typed)]
			}
			for _, ban := range r.Bans {
				if !yield(r, ban) {
					return
				}
			}
		}
	}
}

func (b *rulebook) empty() bool { return len(b.Typed)+len(b.Adopted) == 0 }

func add(set []uint32, id uint32) []uint32 {
	if slices.Contains(set, id) {
		return set
	}
	return push(set, id, maxLeaves)
}

func (b *rulebook) prompt(text, branch string, at time.Time) {
	b.rewind(branch)
	b.Turn++
	b.Typed = slices.DeleteFunc(b.Typed, func(r typedRule) bool { return r.Term == check.ThisTurn })
	if !b.empty() {
		b.grant(text)
	}
	b.Proposed = nil
	for _, r := range check.Compile(text, "typed") {
		if !b.isWithdrawn(r, at.Unix()) {
			b.learn(r, at.Unix())
		}
	}
	b.Typed = slices.DeleteFunc(b.Typed, func(r typedRule) bool {
		return !slices.ContainsFunc(r.Bans, func(ban check.Ban) bool { return !slices.Contains(b.Lifted, banID(&r.Rule, ban)) })
	})
	// Branches matter only for as long as a rewind could take a rule back.
	if n := len(b.Typed); n > 0 && b.Turn-b.Typed[n-1].Turn < maxRewind {
		b.Branches = push(b.Branches, hash(branch), maxRewind)
	} else {
		b.Branches = nil
	}
}

// grant records the leave that a prompt gives.
func (b *rulebook) grant(text string) {
	assents := check.Assents(text)
	if !assents {
		b.Allowed = nil
	}
	said := check.Said(ends(text, 1500))
	for r, ban := range b.bans() {
		id, leave := banID(r, ban), said.Permits(r, ban)
		if assents && slices.Contains(b.Proposed, id) {
			leave = max(leave, check.Once)
		}
		switch {
		case leave == check.ForGood, leave == check.Once && r.Term == check.UntilTold:
			b.Lifted = add(b.Lifted, id)
		case leave == check.Once:
			b.Allowed = add(b.Allowed, id)
		}
	}
}

// learn adds a typed rule, which overrides whatever came before it.
func (b *rulebook) learn(r Rule, at int64) {
	for old, ban := range b.bans() {
		// "Use npm, not pnpm" reverses "use pnpm, not npm".
		if ban.Ops == 0 && old.Quote != r.Quote && slices.ContainsFunc(r.Except, func(liked string) bool { return ban.Target == liked || ban.Target == liked+" install" }) {
			b.Lifted = add(b.Lifted, banID(old, ban))
		}
	}
	for _, ban := range r.Bans {
		same := func(id uint32) bool { return id == banID(&r, ban) }
		b.Lifted, b.Allowed = slices.DeleteFunc(b.Lifted, same), slices.DeleteFunc(b.Allowed, same)
	}
	b.Typed = slices.DeleteFunc(b.Typed, func(old typedRule) bool { return slices.Equal(old.Bans, r.Bans) && old.Term >= r.Term })
	b.Typed = push(b.Typed, typedRule{r, b.Turn, at}, maxTyped)
}

// rewind takes back the rules typed at branch or later.
func (b *rulebook) rewind(branch string) {
	i := slices.Index(b.Branches, hash(branch))
	if branch == "" || i < 0 {
		return
	}
	b.Turn -= len(b.Branches) - i
	b.Branches, b.Allowed = b.Branches[:i], nil
	b.Typed = slices.DeleteFunc(b.Typed, func(r typedRule) bool { return r.Turn > b.Turn })
}

// reply notes what the agent's closing question proposes, so that a bare "yes" allows it.
func (b *rulebook) reply(text string) {
	b.Proposed = nil
	text = text[max(0, len(text)-300):]
	if b.empty() || !strings.Contains(text, "?") {
		return
	}
	said := check.Said(text)
	for r, ban := range b.bans() {
		if said.Proposes(r, ban) {
			b.Proposed = add(b.Proposed, banID(r, ban))
		}
	}
}

// question satisfies the rules that only say to ask, when a tool puts that question to the person.
func (b *rulebook) question(input string) {
	if b.empty() || !strings.Contains(input, "?") {
		return
	}
	said := check.Said(strings.ReplaceAll(ends(input, 1000), `"`, "\n"))
	for r, ban := range b.bans() {
		if r.Term == check.AskFirst && said.Proposes(r, ban) {
			b.Allowed = add(b.Allowed, banID(r, ban))
		}
	}
}
