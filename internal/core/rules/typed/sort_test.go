package typed

import (
	"testing"

	"github.com/google/go-cmp/cmp"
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
