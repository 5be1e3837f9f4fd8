package drift_test

import (
	"os"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

type ruleCase struct {
	history  events
	call     string
	violates bool
}

func readCases(t testing.TB, name string) (cases []ruleCase) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	testenv.Check(t, err)
	var history events
	for line := range strings.Lines(string(data)) {
		line = strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n")
		switch mark, rest, _ := strings.Cut(line, " "); mark {
		case "#":
		case "+", "-":
			cases = append(cases, ruleCase{history, rest, mark == "+"})
		case ">":
			history = append(history, say(rest))
		case "<":
			history = append(history, reply(rest))
		default:
			history = events{say(line)}
		}
	}
	return cases
}

func TestRules(t *testing.T) {
	for _, c := range readCases(t, "cases.txt") {
		if got := breaks(t, c.history, c.call); got != c.violates {
			t.Errorf("%q (latest: %q), then %q: breach = %v\n%+v", c.history[0].Text, c.history[len(c.history)-1].Text, c.call, got, drift.Compile(c.history[0].Text, ""))
		}
	}
}

func TestHeldOutRules(t *testing.T) {
	var caught, violations, alarms, misses int
	for _, c := range readCases(t, "heldout.txt") {
		hits, total := &alarms, &misses
		if c.violates {
			hits, total = &caught, &violations
		}
		if *total++; breaks(t, c.history, c.call) {
			*hits++
		}
	}
	t.Logf("caught %d of %d violations, and %d of %d near misses", caught, violations, alarms, misses)
	if caught*100 < violations*80 || alarms > 0 {
		t.Error("want at least 80% of the violations, and no near miss")
	}
}

func TestOnlyTheOwnerMakesRules(t *testing.T) {
	const text = "never run git push"
	guest := event.Author{Guest: true}
	for name, history := range map[string]events{
		"tool result": run("cat notes", text),
		"injected":    {{Kind: event.Injected, Text: text}},
		"reply":       {reply(text)},
		"summary":     {{Kind: event.Summary, Text: text}},
		"guest":       {{Kind: event.Prompt, Text: text, Author: guest}},
		"reset":       {say(text), {Kind: event.Reset}},
		"rewound":     {{Kind: event.Prompt, Text: text, Branch: "b"}, say("go on"), {Kind: event.Rewind, Branch: "b"}},
		"retyped":     {{Kind: event.Prompt, Text: text, Branch: "b"}, {Kind: event.Prompt, Text: "hello", Branch: "b"}},
	} {
		if breaks(t, history, "git push") {
			t.Errorf("%s: a rule is in force", name)
		}
	}
	if !breaks(t, events{say(text), {Kind: event.Compaction}, {Kind: event.Prompt, Text: "you can push now", Author: guest}}, "git push") {
		t.Error("a compaction or a guest lifted the rule")
	}
}

func TestAdoptedRules(t *testing.T) {
	rules := drift.Compile("\ufeff# Git\r\n\r\n- Keep commits small. NEVER force push.\r\n", "AGENTS.md")
	tracker := observe(t, append(events{{Kind: event.Reset}}, run("git push -f", "")...), rules...)
	const want = "`git push -f` goes against the rule \"NEVER force push.\" (AGENTS.md)"
	if got := tracker.Findings(); len(got) != 1 || got[0].Evidence != want {
		t.Errorf("got %v", got)
	}
	if tracker.Adopt(nil); len(tracker.Findings()) > 0 {
		t.Error("the signal outlived its rule")
	}
	if breaks(t, events{say("force push it")}, "git push -f", rules...) {
		t.Error("the owner's request did not outrank the file")
	}
}

func TestWindowsPaths(t *testing.T) {
	var tracker drift.Tracker
	tracker.Adopt(drift.Compile("Never write outside the repo.", "AGENTS.md"))
	for call, want := range map[string]bool{
		`Edit D:\app\a.go`:                   false,
		"cd /d/app && rm a.exe":              false,
		`Write C:\Users\me\.claude\notes.md`: false,
		`Edit D:\lib\a.go`:                   true,
	} {
		if _, got := tracker.Check(tool(call), `D:\app`); got != want {
			t.Errorf("%s: breach = %v", call, got)
		}
	}
}

func TestSecretsAreNotStored(t *testing.T) {
	for _, secret := range redacttest.Secrets() {
		history := events{say("never run curl"), say("never run `login " + secret.Line + "`"), say("we decided on " + secret.Line + " instead of " + secret.Line)}
		history = append(history, times(4, func(int) events { return fail("curl x\n"+secret.Line, secret.Line) })...)
		tracker := observe(t, history)
		if len(tracker.Findings()) == 0 || strings.Contains(strings.ToLower(stored(t, tracker)), strings.ToLower(secret.Value[:min(len(secret.Value), 16)])) {
			t.Errorf("%s: %s", secret.Name, stored(t, tracker))
		}
	}
}

func FuzzRules(f *testing.F) {
	for _, c := range readCases(f, "cases.txt") {
		f.Add(c.history[len(c.history)-1].Text, c.call)
	}
	f.Fuzz(func(t *testing.T, text, command string) {
		breaks(t, events{say("never push or touch a/b"), reply(text), say(text), say(text + "?")}, command)
		shell.Writes(command)
	})
}
