package typed

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func heldOut(tb testing.TB, label string) (lines []string) {
	tb.Helper()
	data, err := os.ReadFile("testdata/heldout-" + label + ".txt")
	if err != nil {
		tb.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "# ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// A labelled is a prompt and the rule in it.
type labelled struct{ Text, Rule string }

// checkBuried hides 10 rules among 150 ordinary prompts, none in the last 50, in
// each of 40 sessions. An ordinary prompt is held if any part of it, or of a copy, is.
func checkBuried(t *testing.T, rules []labelled, ordinary []string) {
	t.Helper()
	const sessions, hidden, length = 40, 10, 150
	random := rand.New(rand.NewPCG(1, 1))
	var rulesHeld, ordinaryHeld float64
	for range sessions {
		var plain []string
		for order := random.Perm(len(ordinary)); len(plain) < length; {
			plain = append(plain, ordinary[order[len(plain)%len(order)]])
		}
		texts, picks := slices.Clone(plain), random.Perm(len(rules))[:hidden]
		for _, i := range picks {
			texts = slices.Insert(texts, 1+random.IntN(len(texts)-50), rules[i].Text)
		}
		kept, _ := Choose(typed(texts...), budget, overhead)
		for _, i := range picks {
			if holds(kept, rules[i].Rule) {
				rulesHeld += 100.0 / (sessions * hidden)
			}
		}
		for _, text := range plain {
			if slices.ContainsFunc(kept, func(q Quote) bool { return texts[q.Prompt] == text }) {
				ordinaryHeld += 100.0 / (sessions * length)
			}
		}
	}
	t.Logf("held %.1f%% of the rules and %.1f%% of the ordinary prompts", rulesHeld, ordinaryHeld)
	if rulesHeld < 80 || ordinaryHeld > 25 {
		t.Error("want at least 80% and at most 25%")
	}
}

func heldOutRules(t *testing.T) (rules []labelled) {
	for _, line := range heldOut(t, "standing") {
		rules = append(rules, labelled{line, line})
	}
	return rules
}

func TestHeldOutBuried(t *testing.T) { checkBuried(t, heldOutRules(t), heldOut(t, "other")) }

func TestHeldOutSort(t *testing.T) {
	count := func(label string) (n int) {
		for _, line := range heldOut(t, label) {
			n += min(1, len(Sort(line)))
		}
		return n
	}
	right, wrong := count("standing"), count("other")
	t.Logf("recorded %d standing lines and %d others", right, wrong)
	if right < 15 || wrong > 1 {
		t.Error("want at least 15 and at most 1")
	}
}
