package policy_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
)

const everything = event.CanInject | event.CanNotify | event.CanRefuse | event.CanReplace | event.CanSteer

// world is a session on a 200,000-token window, with what has been decided for it.
type world struct {
	policy.Situation
	memo policy.Memo
}

func newWorld(profile policy.Profile, mode policy.Mode) *world {
	settings := policy.Defaults()
	settings.Mode = mode
	w := &world{Situation: policy.Situation{
		Subject: &policy.Subject{
			State:   &gauge.State{Facts: event.Facts{Model: "claude-sonnet-4-6", Size: 200_000}},
			Traits:  &event.Traits{SpawnTool: "spawn", CompactCommand: "/compact", ResetCommand: "/new"},
			Profile: profile, Settings: &settings,
		},
		Tally: new(policy.Tally), Now: time.Unix(1e9, 0),
	}}
	return w.at(20_000)
}

func (w *world) apply(ev event.Event) *world {
	w.State.Apply(&ev, w.Traits)
	return w
}

// at puts the context at exactly so many tokens, with no history from which to forecast.
func (w *world) at(tokens int) *world {
	w.apply(event.Event{Kind: event.Usage, Input: tokens}).State.Pace = gauge.Pace{}
	return w
}

func (w *world) decide(signal event.Signal) []policy.Action {
	w.Signal = &signal
	return policy.Decide(&w.Situation, &w.memo)
}

// verbs decides at a moment, and names the actions.
func (w *world) verbs(moment event.Moment, ev event.Event) string {
	var names []string
	for _, action := range w.decide(event.Signal{Moment: moment, Can: everything, Event: ev}) {
		names = append(names, string(action.Verb))
	}
	return strings.Join(names, " ")
}

func (w *world) poll() string { return w.verbs(event.Polled, event.Event{}) }

func (w *world) refuses(moment event.Moment, ev event.Event) bool {
	return strings.Contains(w.verbs(moment, ev), "refuse")
}

func call(kind event.ToolKind) event.Event {
	return event.Event{Kind: event.Call, Tool: event.Tool{Name: "tool", Kind: kind}}
}

func prompt(text string, images ...event.Image) event.Event {
	return event.Event{Kind: event.Prompt, Text: text, Images: images}
}

func result(id string, size int, images ...event.Image) event.Event {
	return event.Event{Kind: event.Result, ID: id, Output: []byte(strings.Repeat("some ordinary text, ", size/20)), Images: images}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestLevelsStartAtTheirFigures(t *testing.T) {
	for _, tc := range []struct {
		profile policy.Profile
		starts  []int
	}{
		{policy.Discord(), []int{120_000, 150_000, 170_000, 185_000}},
		{policy.Standard(), []int{150_000, 170_000, 185_000, 195_000}},
	} {
		for i, start := range tc.starts {
			w := newWorld(tc.profile, policy.Protect)
			expect(t, tc.profile.Name+" just below", policy.Assess(w.at(start-1).Subject).Level, policy.Level(i))
			expect(t, tc.profile.Name+" at the figure", policy.Assess(w.at(start).Subject).Level, policy.Level(i+1))
		}
	}
}

func TestOnlyWarningFollowsAnEarlyCompaction(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	w.State.Facts.CompactsAt = 100_000
	expect(t, "starts", policy.Assess(w.Subject).Starts, [4]int{90_000, 170_000, 185_000, 195_000})
}

func TestZonesAndSentinel(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	for calls, want := range map[int]policy.Zone{39: policy.Green, 40: policy.Yellow, 60: policy.Yellow, 61: policy.Red} {
		w.State.Live.ToolCalls = calls
		expect(t, "zone", policy.Assess(w.Subject).Zone, want)
	}
	for _, tc := range []struct {
		prompts, tokens int
		want            string
	}{
		{14, 20_000, policy.StatusOK}, {15, 20_000, policy.CompactNow}, {25, 20_000, policy.CompactNow}, {26, 20_000, policy.HandoffNow},
		{1, 150_000, policy.CompactNow}, {26, 150_000, policy.HandoffNow}, {1, 185_000, policy.HandoffNow},
	} {
		w.at(tc.tokens).State.Live.Prompts = tc.prompts
		expect(t, "sentinel", policy.Assess(w.Subject).Sentinel, tc.want)
	}
	w.apply(event.Event{Kind: event.Compaction}).at(155_000)
	expect(t, "a compaction that left the context high", policy.Assess(w.Subject).Sentinel, policy.HandoffNow)
	w.apply(event.Event{Kind: event.Compaction}).at(30_000).at(155_000)
	expect(t, "a context that has filled again", policy.Assess(w.Subject).Sentinel, policy.CompactNow)
}

func TestEachLevelActsOnceInACycle(t *testing.T) {
	w := newWorld(policy.Discord(), policy.Protect)
	expect(t, "healthy", w.poll(), "")
	expect(t, "warning", w.at(120_000).poll(), "summarise tell alert route")
	expect(t, "warning again", w.at(130_000).poll(), "")
	expect(t, "a jump", w.at(186_000).poll(), "summarise handoff tell alert route")
	expect(t, "a level that was jumped over", w.at(171_000).poll(), "")
	expect(t, "before a compaction", w.verbs(event.Compacting, event.Event{}), "summarise steer")
	expect(t, "after it", w.apply(event.Event{Kind: event.Compaction}).at(30_000).poll(), "restore")
	expect(t, "the next cycle", w.at(120_000).poll(), "summarise tell alert route")
	expect(t, "a compaction that no hook announced", w.apply(event.Event{Kind: event.Compaction}).at(30_000).poll(), "summarise restore")
	expect(t, "a reset", w.apply(event.Event{Kind: event.Reset}).poll(), "welcome")
}

func TestTheModelGetsNoFigures(t *testing.T) {
	w := newWorld(policy.Discord(), policy.Protect)
	for _, tokens := range []int{120_000, 150_000, 170_000, 185_000} {
		actions := w.at(tokens).decide(event.Signal{Moment: event.Polled})
		notice := actions[slices.IndexFunc(actions, func(a policy.Action) bool { return a.Verb == policy.Route })].Text
		if strings.ContainsAny(notice, "%!") || strings.Contains(notice, "token") || !strings.Contains(notice, "carry on") {
			t.Errorf("not calm: %s", notice)
		}
	}
}

func TestWhoIsLeftAlone(t *testing.T) {
	expect(t, "observe", newWorld(policy.Discord(), policy.Observe).at(199_000).verbs(event.Returned, result("a", 900_000)), "")
	w := newWorld(policy.Discord(), policy.Strict).at(160_000)
	w.State.Facts.Role = event.RoleSubagent
	expect(t, "a sub-agent's call", w.verbs(event.Calling, call(event.ToolWeb)), "")
	expect(t, "a sub-agent's huge result", w.verbs(event.Returned, result("a", 900_000)), "spill")
	w.State.Facts.Role = event.RoleCron
	expect(t, "a cron job", w.poll(), "summarise alert route")
}

func TestNothingIsBlockedOnAnAssumedWindow(t *testing.T) {
	w := newWorld(policy.Discord(), policy.Strict).at(199_000)
	w.State.Facts = event.Facts{Model: "nobody-knows"}
	w.poll()
	expect(t, "a prompt with an image", w.verbs(event.Prompted, prompt(strings.Repeat("x ", 900_000), event.Image{Bytes: 1e8})), "")
	expect(t, "a call", w.verbs(event.Calling, call(event.ToolWeb)), "")
	expect(t, "a result", w.verbs(event.Returned, result("a", 900_000)), "")
}

func TestStrictAlwaysLeavesAWayOut(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Strict).at(150_000)
	expect(t, "a light call at warning", w.refuses(event.Calling, call(event.ToolRead)), false)
	expect(t, "a heavy call at warning", w.refuses(event.Calling, call(event.ToolWeb)), true)
	w.verbs(event.Prompted, prompt("Please Research our rivals"))
	expect(t, "any call in a heavy turn", w.refuses(event.Calling, call(event.ToolRead)), true)
	w.verbs(event.Prompted, prompt("thanks"))
	expect(t, "any call at critical", w.at(170_000).refuses(event.Calling, call(event.ToolRead)), true)
	expect(t, "a prompt at lockdown", w.at(195_000).refuses(event.Prompted, prompt("hello")), true)
	expect(t, "a slash command", w.refuses(event.Prompted, prompt("/compact")), false)
	w.State.Live.ToolCalls = 61
	for _, kind := range []event.ToolKind{event.ToolSpawn, event.ToolTalk, event.ToolLoader, event.ToolOwn} {
		expect(t, string(kind), w.refuses(event.Calling, call(kind)), false)
	}
	expect(t, "the red zone", w.at(20_000).refuses(event.Calling, call(event.ToolRead)), true)
}

func TestCountsActGently(t *testing.T) {
	for mode, want := range map[policy.Mode][]string{
		policy.Protect: {"recite", "", "", "handoff tell alert advise"},
		policy.Strict:  {"recite checkpoint", "handoff tell alert", "handoff tell", "advise"},
	} {
		w := newWorld(policy.Standard(), mode)
		w.State.Live.ToolCalls = 40
		expect(t, "yellow", w.poll(), want[0])
		w.State.Live.ToolCalls = 61
		expect(t, "red", w.poll(), want[1])
		w.State.Live.Prompts = 26
		expect(t, "many prompts", w.poll(), want[2])
		w.Findings = []drift.Finding{{Kind: "loop", Evidence: "the same call", Key: "k"}}
		expect(t, "a signal", w.poll(), want[3])
		expect(t, "the same signal", w.poll(), "")
	}
}

func TestSignalsCanBeTurnedOff(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Strict)
	w.Breach = &drift.Finding{Kind: "rule", Evidence: `git push breaks "never push"`, Key: "k"}
	expect(t, "a breach", w.refuses(event.Calling, call(event.ToolShell)), true)
	w.Settings.SignalsExempt = []string{"git push"}
	expect(t, "exempt", w.refuses(event.Calling, call(event.ToolShell)), false)
	w.Settings.SignalsExempt, w.Settings.SignalsOff = nil, []string{"rule"}
	expect(t, "off", w.refuses(event.Calling, call(event.ToolShell)), false)
}

func TestImagesAreBlockedByProfile(t *testing.T) {
	photo := prompt("look", event.Image{Bytes: 50_000, Width: 100, Height: 100})
	expect(t, "discord below emergency", newWorld(policy.Discord(), policy.Protect).at(169_999).refuses(event.Prompted, photo), false)
	expect(t, "discord at emergency", newWorld(policy.Discord(), policy.Protect).at(170_000).refuses(event.Prompted, photo), true)
	expect(t, "standard at emergency", newWorld(policy.Standard(), policy.Protect).at(185_000).refuses(event.Prompted, photo), false)
	expect(t, "standard at lockdown", newWorld(policy.Standard(), policy.Protect).at(195_000).refuses(event.Prompted, photo), true)
}

func TestCompactionIsAskedForWithBackOff(t *testing.T) {
	w := newWorld(policy.Discord(), policy.Protect).at(170_000)
	asks := func(after time.Duration) bool {
		w.Now = w.Now.Add(after)
		return policy.Includes(w.decide(event.Signal{Moment: event.Stopped, Can: event.CanCompact}), policy.Compact)
	}
	expect(t, "asks", [5]bool{asks(0), asks(time.Minute), asks(10 * time.Minute), asks(10 * time.Minute), asks(10 * time.Minute)}, [5]bool{true, false, true, false, true})
	w.Settings.CompactFrom = policy.Off
	expect(t, "off", asks(24*time.Hour), false)
}

func TestAFinishedTaskListOffersACheckpoint(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	plan := func(status event.TaskStatus) *world {
		return w.apply(event.Event{Kind: event.Plan, Whole: true, Tasks: append(slices.Repeat([]event.Task{{Text: "a", Status: event.TaskDone}}, 5), event.Task{Text: "b", Status: status})})
	}
	expect(t, "open", plan(event.TaskOpen).poll(), "")
	expect(t, "finished", plan(event.TaskDone).poll(), "tell")
	expect(t, "written again", plan(event.TaskDone).poll(), "")
	plan(event.TaskOpen)
	expect(t, "another in the same cycle", plan(event.TaskDone).poll(), "")
}

func TestFastGrowthAlertsEarly(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	w.State.Facts.CompactsAt = 50_000
	var got []string
	for tokens := 22_000; tokens < 45_000; tokens += 2_500 {
		if verbs := w.apply(event.Event{Kind: event.Usage, Input: tokens}).poll(); verbs != "" {
			got = append(got, verbs)
		}
	}
	expect(t, "below warning", strings.Join(got, ","), "tell alert")
}

func TestAnOverflowThatTheHostWillRetryIsNotCalledStuck(t *testing.T) {
	w := newWorld(policy.Standard(), policy.Protect)
	w.Traits.RetriesOverflow = true
	w.apply(event.Event{Kind: event.Failure, Status: 400, Text: "prompt is too long: 201000 tokens > 200000 maximum"})
	for _, moment := range []event.Moment{event.Failed, event.Prompted} {
		told := slices.ContainsFunc(w.decide(event.Signal{Moment: moment}), func(a policy.Action) bool { return a.Topic == policy.TopicStuck })
		if told != (moment == event.Prompted) {
			t.Errorf("told at %s: %v", moment, told)
		}
	}
}

func TestTheNoticeAndTheReportGiveTheSameNextStep(t *testing.T) {
	for _, tokens := range []int{152_000, 172_000, 186_000, 196_000} {
		w := newWorld(policy.Standard(), policy.Protect).at(tokens)
		actions := w.decide(event.Signal{Moment: event.Polled})
		notice := actions[slices.IndexFunc(actions, func(a policy.Action) bool { return a.Verb == policy.Tell })].Text
		step := notice[strings.LastIndex(notice, ". ")+2:]
		if advice := policy.Advice(w.Subject, new(policy.Assess(w.Subject))); !strings.HasSuffix(advice, step) || !strings.Contains(step, "/compact") {
			t.Errorf("the notice says %q, and the report %q", notice, advice)
		}
	}
}
