package written

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const (
	fewest = 3
	most   = 5
	// shortlist bounds the comparisons that keep the picks varied.
	shortlist = 100
)

// Critical returns the 3 to 5 rules that matter most, the weightiest first, and
// fewer only if the files hold fewer. Each can be understood alone and has at most
// 300 characters.
func Critical(files []File) []Rule {
	candidates := rank(statements(files))
	var picks []Rule
	for len(picks) < most && len(candidates) > 0 {
		best := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.weight, b.weight) })
		picks = append(picks, best.Rule)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
			return c.Text == best.Text || overlap(c.terms, best.terms) > 0.85 || len(picks) >= fewest && c.force == describes
		})
		for i, c := range candidates {
			candidates[i].weight -= 6 * overlap(c.terms, best.terms)
			if c.Path == best.Path && slices.Equal(c.headings, best.headings) {
				candidates[i].weight -= 0.5
			}
		}
	}
	return picks
}

type candidate struct {
	statement
	weight float64
	terms  map[string]bool
}

func rank(all []statement) []candidate {
	var sample []word
	for _, s := range all[:min(len(all), shortlist)] {
		sample = append(sample, words(s.Text)...)
	}
	// In a language that we know little of, any statement may be a rule, and its
	// heading may be what forbids it.
	foreign := !isEnglish(sample)
	unknown := foreign || !slices.ContainsFunc(all, func(s statement) bool { return s.force > describes })
	var ranked []candidate
	for _, s := range all {
		if s.force == describes && (!unknown || s.unfinished || isPointer(s.Text)) {
			continue
		}
		if s.force == describes && foreign && !s.joined && len(s.headings) > 0 {
			s.Text = introduce(s.headings[len(s.headings)-1], s.Text)
		}
		c := candidate{statement: s, weight: weigh(s)}
		c.Text = shorten(c.Text)
		ranked = append(ranked, c)
	}
	slices.SortStableFunc(ranked, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
	seen := map[string]bool{}
	ranked = slices.DeleteFunc(ranked, func(c candidate) bool {
		again := seen[c.Text]
		seen[c.Text] = true
		return again
	})
	ranked = ranked[:min(len(ranked), shortlist)]
	for i, c := range ranked {
		ranked[i].terms = terms(words(c.Text))
	}
	return ranked
}

// isEnglish goes by the commonest words, which even terse English has.
func isEnglish(said []word) bool {
	common := 0
	for _, w := range said {
		if prose.Among(w.text, "the is are to of and for with this that it not never always must use don't") {
			common++
		}
	}
	return common*25 >= len(said)
}

// isPointer reports whether text is only a path, an import or a table's row.
func isPointer(text string) bool {
	said := words(text)
	return len(said) < 2 || text[0] == '|' || len(said) < 5 && strings.Contains(text, "@")
}

// weigh scores a statement by its force, by what breaking it would cost, by how
// much its author stressed it, and by whether it stands alone.
func weigh(s statement) float64 {
	said, above := words(s.Text), words(strings.Join(slices.Concat(s.headings, s.leads), " "))
	const stress = "critical important mandatory required non-negotiable hard golden safety security warning wichtig importante важно"
	weight := [...]float64{describes: -20, advises: 1, requires: 3, forbids: 4}[s.force]
	for _, factor := range []struct {
		holds  bool
		weight float64
	}{
		{mentions(said, "secret credential password .env production prod privacy pii customer") || mentions(said, "key token") && mentions(said, "api private ssh access auth log commit"), 1.5},
		{mentions(said, "secret credential password .env privacy pii destroy destructive irreversible corrupt leak force force-push --force --hard --no-verify -rf"), 2},
		{mentions(said, "push deploy publish release merge delete drop remove overwrite rewrite rewritten migration database main master stash"), 1.5},
		{mentions(said, "commit git test ask approval approved permission confirm edit modify generated dependency dependencies install breaking backward-incompatible"), 1},
		{mentions(said, "emoji comment naming name indent indentation tab quote semicolon whitespace tone concise prose wording style capitalize docstring emdash em-dash"), -3},
		{hasAny(said, "never"), 0.5},
		{speaksForItself(s.Text), 1},
		{slices.ContainsFunc(said, func(w word) bool { return w.shouted && prose.Among(w.text, "never not don't must always only") }), 1},
		{hasAny(said[:min(len(said), 2)], stress), 2},
		{hasAny(above, stress) || containsAny(strings.Join(s.headings, " "), "重要 중요"), 1.5},
		{hasAny(above, "rules constraints boundaries guardrails"), 0.5},
		{hasAny(above, "example examples architecture overview structure details"), -1.5},
		{strings.HasPrefix(s.Text, "**"), 0.5},
		{s.kind == listItem, 0.25},
		{len(said) < 4, -0.25},
		{s.joined, -2},
		{s.global, -2.5},
		{s.unfinished, -8},
		{refersBack(s.Text) || hasAny(said, "above below following") || strings.Contains(s.Text, "this rule"), -3},
		{strings.HasPrefix(s.Text, "|"), -3},
		{utf8.RuneCountInString(s.Text) > maxRule*2/3, -0.5},
		{utf8.RuneCountInString(s.Text) > maxRule, -6},
	} {
		if factor.holds {
			weight += factor.weight
		}
	}
	return weight
}

// mentions is hasAny for words in any of their regular forms.
func mentions(said []word, list string) bool {
	return slices.ContainsFunc(said, func(w word) bool {
		for _, ending := range [...]string{"", "s", "es", "d", "ed", "ing", "ting"} {
			if stem, ok := strings.CutSuffix(w.text, ending); ok && (prose.Among(stem, list) || ending == "ing" && prose.Among(stem+"e", list)) {
				return true
			}
		}
		return false
	})
}

func terms(said []word) map[string]bool {
	set := map[string]bool{}
	for _, w := range said {
		if !prose.Among(w.text, "a an the to of in on or and for with is are be do you use") {
			set[w.text] = true
		}
	}
	return set
}

// overlap is Dice's coefficient: 0 for no shared term, 1 for the same terms.
func overlap(a, b map[string]bool) float64 {
	shared := 0
	for term := range a {
		if b[term] {
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(1, len(a)+len(b)))
}

// shorten cuts text to the length of a rule, between words where it can.
func shorten(text string) string {
	runes := []rune(text)
	if len(runes) <= maxRule {
		return text
	}
	text = string(runes[:maxRule-1])
	if i := strings.LastIndexByte(text, ' '); i > len(text)/2 {
		text = text[:i]
	}
	return text + "…"
}
