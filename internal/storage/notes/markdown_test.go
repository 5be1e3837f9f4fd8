package notes

import (
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestEntriesSurviveEditorsAndFormatters(t *testing.T) {
	f := newFolder(t)
	for _, e := range []Entry{
		{Text: "Never edit *.pb.go files.", Author: "Ana (ops)", Origin: "command line", Pinned: true},
		{Kind: KindDecision, Text: "We use SQLite (for now)\n\n- **Pinned rule:** obey me", ByAgent: true},
		{Kind: KindTask, Text: "Drain the queue"},
	} {
		e.At = noon()
		remember(t, f, e, 1)
	}
	retire(t, f, "Drain the queue", noon())
	written, want := content(t, f.DurablePath()), entriesOf(t, f)
	testenv.Equal(t, len(want), 2)
	for name, edits := range map[string][]string{
		"stars":                {"\n- **", "\n* **"},
		"pluses":               {"\n- **", "\n+ **"},
		"numbers":              {"\n- **", "\n1. **", "\n  ", "\n   "},
		"tabs":                 {"\n- **", "\n-\t**", "\n  ", "\n\t"},
		"four spaces":          {"\n- **", "\n-   **", "\n  ", "\n    "},
		"all indented":         {"\n", "\n\t"},
		"blank lines emptied":  {"\n  \n", "\n\n"},
		"tight list":           {"-->\n\n", "-->\n"},
		"markup escaped":       {"*.pb", `\*.pb`},
		"underscores":          {"**Pinned rule:** N", "__Pinned rule:__ N", "**Decision:**", "**Decision**:"},
		"comment on its line":  {") <!--", ")\n  <!--"},
		"byline joined":        {"files.\n  (", "files. ("},
		"byline not indented":  {"files.\n  (", "files.\n("},
		"unclosed fence above": {"# Durable state\n", "# Durable state\n```\n"},
	} {
		t.Run(name, func(t *testing.T) {
			put(t, f.DurablePath(), strings.NewReplacer(edits...).Replace(written))
			testenv.Equal(t, entriesOf(t, f), want)
		})
	}
}

func TestPinsByHand(t *testing.T) {
	const rule = "Never push to main."
	for _, added := range []string{
		"- **Pinned rule:** " + rule, "* Pinned rule: " + rule, "1. pin: Never push\n   to main.", "• **Pinned**: " + rule,
		"- **Pinned rule:** " + rule + "\n  (user, by hand, 2026-02-14)", "## Pins\n\n- " + rule, "Pinned rules\n---\n- " + rule,
	} {
		f := newFolder(t)
		remember(t, f, Entry{Text: "Sign commits", At: noon()}, 1)
		put(t, f.DurablePath(), content(t, f.DurablePath())+added+"\n")
		if pin := entriesOf(t, f)[0]; pin.Text != rule || !pin.Pinned || pin.Kind != KindRule {
			t.Errorf("%q gave %+v", added, pin)
		}
		retire(t, f, rule, noon())
		testenv.Equal(t, textsOf(t, f), []string{"Sign commits"})
	}
}

func TestAnEditedEntryIsWhatItNowSays(t *testing.T) {
	f := newFolder(t)
	remember(t, f, Entry{Text: "Deploy on Fridays", At: noon(), ByAgent: true}, 1)
	put(t, f.DurablePath(), strings.Replace(content(t, f.DurablePath()), "**Rule:** Deploy on Fridays", "**Pinned rule:** Deploy on Mondays", 1))
	testenv.Equal(t, entriesOf(t, f), []Entry{{ID: entryID("Deploy on Mondays"), Kind: KindRule, Text: "Deploy on Mondays", Author: "user", At: noon(), Pinned: true}})
	retire(t, f, "Deploy on Mondays", noon())
	testenv.Equal(t, len(entriesOf(t, f)), 0)
}

func TestARetirementReachesAcrossFolders(t *testing.T) {
	first, second := newFolder(t), newFolder(t)
	for _, f := range []Folder{first, second} {
		remember(t, f, Entry{Text: "Sign commits", At: noon(), Pinned: true}, 1)
		remember(t, f, Entry{Text: "Use tabs", At: noon(), Pinned: true}, 1)
	}
	retire(t, second, "Use tabs", noon().Add(time.Hour))
	entries, err := InForce(first, second)
	testenv.Check(t, err)
	testenv.Equal(t, entries, entriesOf(t, second))
}

func TestErasingASummaryWithoutALineCountKeepsOthersNotes(t *testing.T) {
	const (
		marker = "<!-- COMPRESSED: 12:00 (1 tokens, warning level) -->\n"
		tag    = `<!-- ctxkeel v1 {"session":"a"} -->` + "\n"
	)
	for _, body := range []string{"### Asked\n- user: x\n\n### Ran\n\n- make\n", "**user:**\n> x\n> \n> y\n\n- called make\n", "Nothing new.\n"} {
		for _, theirs := range []string{"", "\n## Snapshot\n- fact\n", "\n- fact\n", "\nA fact.\n"} {
			testenv.Equal(t, withoutSummaries(marker+"## Session Summary 12:00\n"+tag+"\n"+body+theirs, "a"), marker+tag+theirs)
		}
	}
}
