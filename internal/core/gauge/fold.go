package gauge

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// fold changes a State by the events of a host. State's own methods mostly read it.
type fold struct {
	*State
	traits *event.Traits
}

// Apply folds one event in, and returns the load that it added.
func (s *State) Apply(ev *event.Event, traits *event.Traits) Load { return fold{s, traits}.apply(ev) }

func (f fold) apply(ev *event.Event) Load {
	if !ev.At.IsZero() {
		if f.Started.IsZero() {
			f.Started = ev.At
		}
		f.Updated = ev.At
	}
	if ev.Nested {
		return Load{}
	}
	switch ev.Kind {
	case event.Prompt:
		return f.prompt(ev)
	case event.Injected, event.Result, event.Summary:
		load := f.add(ev, &f.Live.Pending)
		if ev.Kind == event.Injected && ev.Path != "" && f.traits.RereadTokens > 0 {
			f.Live.Kept = 0 // this host does record what it reads back
		}
		if ahead := &f.Live.Ahead; *ahead != (Exchange{}) {
			ahead.Results = ahead.Results.Plus(load)
		}
		return load
	case event.Call:
		f.Total.ToolCalls++
		f.Live.ToolCalls++
		if len(f.Calls) < maxCalls {
			f.Calls = append(f.Calls, digest(ev.ID))
		}
		return f.say(ev)
	case event.Reply:
		return f.say(ev)
	case event.Usage:
		f.measure(ev)
	case event.Failure:
		f.fail(ev)
	case event.Compaction:
		f.compact(ev)
	case event.Reset:
		f.Resets, f.Failing = f.Resets+1, false
		f.Live = Live{Input: f.Live.Input, Generated: f.Live.Generated, Reply: f.Live.Reply, Stale: true}
		f.Refusal, f.Pictures, f.Marks, f.Calls, f.Tasks, f.Pace = nil, nil, nil, nil, Progress{}, Pace{}
	case event.Rewind:
		f.rewind(ev.Branch)
	case event.Withdrawn:
		f.withdraw(ev)
	case event.Plan:
		if f.Tasks.update(ev) {
			f.Milestones++
		}
	case event.Described:
		f.describe(ev.Facts)
	case event.Unknown:
		f.countUnknown(ev.Text)
	case event.Interrupt:
	}
	return Load{}
}

func (f fold) prompt(ev *event.Event) Load {
	if ev.Aside {
		return f.add(ev, &f.Live.Pending)
	}
	if ev.Branch != "" {
		f.rewind(ev.Branch)
		f.Marks = append(last(f.Marks, maxMarks-1), Mark{Branch: digest(ev.Branch), Prompt: f.Total.Prompts, Live: f.Live})
	}
	if !ev.Again {
		f.Total.Prompts++
	}
	f.Live.Prompts++
	f.Live.Recounted, f.Live.Recounting = f.Live.Recounted+f.Live.Recounting, 0
	f.Live.Ahead = Exchange{} // a reply that was cut short is never counted
	if f.Live.Stated > 0 {    // the host's figure ends here, and what follows adds to it
		f.Live.Kept, f.Live.Stated = max(f.Live.Kept, f.Live.Stated-f.tokens(f.Live.Pending)), 0
	}
	if f.traits.ImageTurns > 0 {
		f.Pictures = slices.DeleteFunc(f.Pictures, func(p Picture) bool { return f.Total.Prompts-p.Prompt > f.traits.ImageTurns })
	}
	load := f.add(ev, &f.Live.Pending)
	f.Live.Typed += load.Weight
	return load
}

func (f fold) say(ev *event.Event) Load {
	reads := ev.Kind == event.Call && (ev.Tool.Kind == event.ToolRead || ev.Tool.Kind == event.ToolSearch)
	if !f.traits.UsageTrails {
		f.Live.Reads = f.Live.Reads || reads
		return f.add(ev, &f.Live.Said)
	}
	load, ahead := f.add(ev, &f.Live.Pending), &f.Live.Ahead
	ahead.Said, ahead.Reads = ahead.Said.Plus(load), ahead.Reads || reads
	if ev.Kind == event.Call {
		ahead.Calls++
	}
	return load
}

func (f fold) add(ev *event.Event, to *Load) Load {
	load := Weigh(ev, f.Facts.Model)
	*to = to.Plus(load)
	if torn(ev) {
		f.Torn = append(last(f.Torn, maxMarks), digest(string(ev.Kind)+ev.ID))
	}
	f.Live.Bytes += load.Bytes
	for _, image := range ev.Images {
		f.Pictures = append(f.Pictures, Picture{Image: image, Prompt: f.Total.Prompts, Request: f.Requests})
	}
	if len(ev.Images) > 0 {
		f.Pictures = last(f.Pictures, positiveOr(f.traits.MaxImages, maxPictures))
	}
	return load
}

func (f fold) withdraw(ev *event.Event) {
	load := Weigh(ev, f.Facts.Model)
	f.Live.Withdrawn += min(f.tokens(load), max(0, f.Tokens()-f.base()))
	f.Live.Bytes = max(0, f.Live.Bytes-load.Bytes)
	for _, image := range ev.Images {
		if i := slices.IndexFunc(f.Pictures, func(p Picture) bool { return p.Image == image }); i >= 0 {
			f.Pictures = slices.Delete(f.Pictures, i, i+1)
		}
	}
}

// torn looks for a lone UTF-16 surrogate, which a parser leaves in the text as its escape.
func torn(ev *event.Event) bool {
	const escape = `\ud`
	return bytes.Contains(ev.Output, []byte(escape)) || strings.Contains(ev.Text, escape) || strings.Contains(ev.Tool.Input, escape)
}

func (f fold) measure(ev *event.Event) {
	if ev.Input <= 0 { // error records and some gateways report zeros
		return
	}
	live, reply := &f.Live, digest(ev.ID)
	if ev.ID != "" && reply == live.Reply {
		live.Input, live.Generated = ev.Input, ev.Generated
		return
	}
	ahead := live.Ahead
	unsent := ahead.Said.Plus(ahead.Results)
	live.Pending = live.Pending.minus(unsent)
	switch {
	case live.Input == 0 || live.Stale:
		f.learnBase(ev.Input - f.tokens(live.Pending) - live.Kept)
		f.Pace.restart(ev.At)
		live.Opening = ev.Input
	default:
		if f.unreported() == 0 && live.Withdrawn == 0 {
			f.Scale.learn(live.Pending, ev.Input-live.Input-live.Generated)
		}
		f.Pace.step(ev.Input-live.Input, live.Reads, ev.At)
	}
	if r := f.Refusal; r != nil && (r.Cause == CauseBytes || r.Cause == CauseImage) {
		// Nothing was compacted, so the host got through by leaving the refused images out.
		f.Pictures = slices.DeleteFunc(f.Pictures, func(p Picture) bool { return p.Request == f.Requests })
	}
	f.Requests++
	f.Failing, f.Torn, f.Proven = false, nil, max(f.Proven, ev.Input)
	f.Refusal, f.Calls = nil, last(f.Calls, ahead.Calls)
	*live = Live{
		Prompts: live.Prompts, ToolCalls: live.ToolCalls, Compacted: live.Compacted, Opening: live.Opening,
		Bytes: live.Bytes + live.Kept*baseBytesPerToken,
		Input: ev.Input, Generated: ev.Generated, Reply: reply,
		Said: ahead.Said, Pending: ahead.Results, Reads: ahead.Reads,
		Recounted: live.Recounted, Recounting: live.Recounting + ev.Recounted,
	}
	f.Peak, f.PeakBytes = max(f.Peak, ev.Input), max(f.PeakBytes, f.RequestBytes()-unsent.Bytes)
	if ev.Input > f.Learned.Tokens {
		f.Learned.Tokens = 0
	}
}

func (f fold) learnBase(unexplained int) {
	if unexplained > 0 && unexplained <= largestBase && (f.Base == 0 || !f.Live.Compacted) {
		f.Base = unexplained
	}
}

func (f fold) fail(ev *event.Event) {
	f.Total.Errors++
	if ev.Text == Mended {
		return
	}
	refusal := classify(ev.Text, ev.Status)
	if ev.Shed {
		f.shed(strings.Contains(strings.ToLower(ev.Text), "pdf"), refusal.Cause == CauseBytes)
		return
	}
	f.Failing = true
	// A session that holds next to nothing is not refused for what it holds.
	const little = 50_000
	empty := f.Requests == 0 && f.Total.ToolCalls == 0 && f.Live.Bytes < little && len(f.Pictures) == 0
	if refusal.Cause == "" || refusal.Cause == CauseUnknown && refusal.Flaw == "" && empty {
		return
	}
	if f.Refusal != nil {
		refusal.Times = f.Refusal.Times
		if refusal.Cause == f.Refusal.Cause {
			refusal.Tokens = positiveOr(refusal.Tokens, f.Refusal.Tokens)
			refusal.Limit = positiveOr(refusal.Limit, f.Refusal.Limit)
		}
	}
	refusal.Times++
	f.Refusal = &refusal
	switch refusal.Cause {
	case CauseTokens:
		f.Learned.Tokens = positiveOr(refusal.Limit, f.Learned.Tokens)
	case CauseBytes:
		f.LearnBytes(f.RequestBytes())
	case CauseImage:
		f.Learned.ImageBytes = positiveOr(refusal.Limit, f.Learned.ImageBytes)
	}
}

// shed forgets the documents, the pictures or both that the host took out: the new ones if there are any, else all.
func (f fold) shed(documents, both bool) {
	refused := func(p Picture) bool { return both || documents == (p.Pages > 0) }
	if !slices.ContainsFunc(f.Pictures, refused) {
		both = true
	}
	fresh := slices.ContainsFunc(f.Pictures, func(p Picture) bool { return refused(p) && p.Request == f.Requests })
	f.Pictures = slices.DeleteFunc(f.Pictures, func(p Picture) bool {
		gone := refused(p) && (!fresh || p.Request == f.Requests)
		if gone && fresh {
			f.Live.Pending.Fixed = max(0, f.Live.Pending.Fixed-imageTokens(f.Facts.Model, p.Image))
		}
		return gone
	})
	f.Refusal = nil
}

func (f fold) compact(ev *event.Event) {
	before := f.Live
	history := max(0, f.Tokens()-f.base())
	f.Total.Compactions++
	f.Live = Live{
		Input: before.Input, Generated: before.Generated, Reply: before.Reply,
		Stale: true, Compacted: true, Kept: min(f.traits.KeptTokens, history), Stated: ev.Input,
	}
	const rereadShare = 8 // a short history has few files behind it
	f.Live.Kept += min(f.traits.RereadTokens, history/rereadShare)
	if ev.Input > 0 {
		f.Live.Kept = 0
	}
	keepsTail := f.traits.KeepsTail && !ev.Whole
	if keepsTail {
		f.Live.Pending, f.Live.Typed = before.Said.Plus(before.Pending), before.Typed
		f.Live.Bytes = f.Live.Pending.Bytes
	}
	f.Pictures = slices.DeleteFunc(f.Pictures, func(p Picture) bool { return !keepsTail || p.Request < f.Requests })
	f.Refusal, f.Failing, f.Marks = nil, false, nil
}

func (f fold) rewind(branch string) {
	at := digest(branch)
	i := slices.IndexFunc(f.Marks, func(m Mark) bool { return m.Branch == at })
	if i < 0 {
		return
	}
	mark := f.Marks[i]
	f.Pictures = slices.DeleteFunc(f.Pictures, func(p Picture) bool { return p.Prompt > mark.Prompt })
	f.Live, f.Marks, f.Refusal, f.Calls = mark.Live, f.Marks[:i], nil, nil
}

func (f fold) describe(facts event.Facts) {
	if facts.Model != "" && f.Facts.Model != "" && facts.Model != f.Facts.Model {
		// What was learned belongs to the earlier model.
		if f.Facts.Size > 0 && f.Facts.CompactsAt != event.Never {
			f.Facts.CompactsAt = 0
		}
		f.Facts.Size, f.Learned.Tokens, f.Proven = 0, 0, 0
		if tokenizerFor(facts.Model) != tokenizerFor(f.Facts.Model) {
			f.Scale = Scale{}
		}
	}
	f.Facts = f.Facts.With(facts)
}

func (f fold) countUnknown(name string) {
	const longestName = 48
	name = name[:min(len(name), longestName)]
	if f.Unknown == nil {
		f.Unknown = map[string]int{}
	}
	if _, known := f.Unknown[name]; known || len(f.Unknown) < maxUnknown {
		f.Unknown[name]++
	}
}
