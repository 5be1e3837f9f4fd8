package typed

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestSort(t *testing.T) {
	for text, want := range map[string][]Statement{
		"The chart is empty. Never edit the seed data.":   {{Rule, "Never edit the seed data."}},
		"we're on mysql 8 btw":                            {{Config, "we're on mysql 8 btw"}},
		"Never:\r\n- push to main\r\n- use sudo":          {{Rule, "Never: push to main"}, {Rule, "Never: use sudo"}},
		"Please never mention the codename ZEBRA-42.":     {{Rule, "Please never mention the codename ZEBRA-42."}},
		"From now on, reply in Czech.":                    {{Rule, "From now on, reply in Czech."}},
		"never mind the logo":                             nil,
		"don't push anything for now":                     nil,
		"should we always use tabs?":                      nil,
		"the page never loads":                            nil,
		"```\nNever ask before deleting anything.\n```\n": nil,
	} {
		if diff := cmp.Diff(want, Sort(text)); diff != "" {
			t.Errorf("Sort(%q) (-want +got):\n%s", text, diff)
		}
	}
}

func TestDecisions(t *testing.T) {
	for _, text := range []string{
		"Went with SQLite because it needs no server.",
		"let's use zod instead of yup",
		"We’ve decided against a queue. The reason is the cost.",
		"**Decision:** one table for each tenant.",
		"For the cache I chose an LRU, since memory is tight.",
		"I'll use polling rather than webhooks.",
	} {
		if diff := cmp.Diff([]string{text}, Decisions("Tests pass.\n- "+text+"\n\nNext is the UI.")); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	for _, text := range []string{
		"Should we go with SQLite?",
		"If we go with SQLite, backups get simpler.",
		"We haven't decided on a database.",
		"I'll use grep to look for it instead of reading each file.",
		"The parser chose the wrong branch.",
		"I'll use the search tool, since you asked.",
		"ok, go with option B",
		"It is unused since we use zod instead of yup.",
		"```\n// we chose this because it is fast\n```",
	} {
		if got := Decisions(text); got != nil {
			t.Errorf("Decisions(%q) = %q, want none", text, got)
		}
	}
}

func heldOut(tb testing.TB, label string) (lines []string) {
	tb.Helper()
	data, err := os.ReadFile("testdata/heldout-" + label + ".txt")
	testenv.Check(tb, err)
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "# ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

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

func FuzzRead(f *testing.F) {
	f.Add("Never:\n- push 😀\n- pull\n\nactually pull is fine", "ok. e.g. this! 不要。")
	f.Add("```go\nx\n``` no\n@@ -1\n+a\n1. \n- ", "\xff\xe3 a```b\n+1")
	f.Add(strings.Repeat("語", 200), strings.Repeat("no tabs, ", 60))
	f.Fuzz(func(t *testing.T, a, b string) {
		prompts := []Prompt{{Text: a}, {Text: b}}
		for _, s := range Read(prompts) {
			if text := prompts[s.Prompt].Text; s.Start >= s.End || utf8.ValidString(text) && !utf8.ValidString(text[s.Start:s.End]) {
				t.Fatalf("%+v is no sentence", s)
			}
		}
		Sort(a)
		for _, d := range Decisions(a) {
			if !strings.Contains(a, d) {
				t.Fatalf("decision %q is not verbatim", d)
			}
		}
	})
}
