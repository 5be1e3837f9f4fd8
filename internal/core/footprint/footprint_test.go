package footprint_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/footprint"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
)

// story is a session with a base of 10,000 tokens. Its entries have the time now.
type story struct {
	footprint.Session
	now int64
}

func newStory() *story {
	return &story{Session: footprint.Session{Ledger: &ledger.Ledger{}, Dir: "/src/shop", Base: 10_000}}
}

func (s *story) add(e ledger.Entry) *story {
	e.Unix = s.now
	s.Ledger.Add(e)
	return s
}

func (s *story) step(call ledger.Entry, tokens int) *story {
	call.Kind, call.ID = event.Call, fmt.Sprint(s.Ledger.Added)
	return s.add(call).add(ledger.Entry{Kind: event.Result, ID: call.ID, Tokens: tokens, Bytes: tokens})
}

func (s *story) read(path string, tokens int) *story {
	return s.step(ledger.Entry{Tool: "Read", ToolKind: event.ToolRead, Path: path}, tokens)
}

func (s *story) run(command string, tokens int) *story {
	return s.step(ledger.Entry{Tool: "Bash", ToolKind: event.ToolShell, Text: command}, tokens)
}

// inject adds parts of equal size.
func (s *story) inject(source event.Source, each int, names ...string) *story {
	id := fmt.Sprint(s.Ledger.Added)
	if !source.Standing() {
		s.add(ledger.Entry{Kind: event.Injected, ID: id, Tokens: each * len(names)})
	}
	for _, name := range names {
		s.add(ledger.Entry{Kind: event.Injected, Nested: true, ID: id, Tool: source.Part(id, name, each).Tool.Name, Tokens: each, Bytes: each})
	}
	return s
}

func (s *story) request(total, generated int) *story {
	return s.add(ledger.Entry{Kind: event.Usage, Tokens: total, Generated: generated})
}

func has(t *testing.T, parts []footprint.Part, want ...string) {
	t.Helper()
	var got []string
	for _, part := range parts {
		got = append(got, fmt.Sprint(part.Name, " ", part.Tokens))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestExplainNamesTheParts(t *testing.T) {
	s := newStory().run("old", 9000).add(ledger.Entry{Kind: event.Compaction}).
		inject(event.Definitions, 3000, "", "jira").inject(event.SkillList, 100, "pdf", "acme:deploy").
		inject(event.Rules, 2500, "/src/shop/CLAUDE.md").inject(event.Skill, 700, "pdf").
		step(ledger.Entry{Tool: "mcp__linear__get_issue"}, 400).
		read("/src/shop/big.log", 1500).read("/src/shop/big.log", 1500).run("cd x && git diff main", 900).run("sed -n 1,9p a.go", 50).
		request(18_000, 300).request(18_200, 500)
	b := footprint.Explain(s.Session, 18_250)
	has(t, b.Kinds, "tool definitions 6000", "tool results 4350", "system prompt and tools 4000", "rules files 2500",
		"loaded skills 700", "hidden reasoning 500", "skill list 200")
	has(t, b.Servers, "jira 3000", "linear 400")
	has(t, b.Skills, "pdf 800", "acme:deploy 100")
	has(t, b.Rules, "CLAUDE.md 2500")
	has(t, b.Commands, "git diff 900", "sed 50")
	has(t, b.Files, "big.log 3000", "a.go 50")
	has(t, b.Repeated, "big.log 3000")
	has(t, b.Largest[:2], "rules files: CLAUDE.md 2500", "result of Read big.log 1500")
	if diff := cmp.Diff([]string{
		"Switch off the MCP server jira, which was never called. That frees ~3,000 tokens.",
		"Have big.log read once: it was read again while it was still in the context. That frees ~1,500 tokens.",
	}, b.Advice); diff != "" {
		t.Error(diff)
	}
}

func TestWhatTheRecordsDoNotShowIsUnknown(t *testing.T) {
	s := newStory().read("a", 100)
	b := footprint.Explain(s.Session, 286_100)
	has(t, b.Kinds, "unknown 276000", "system prompt and tools 10000", "tool results 100")
	if len(b.Advice) > 0 {
		t.Errorf("advised %q", b.Advice)
	}
	has(t, footprint.Explain(s.Session, 10_050).Kinds, "system prompt and tools 10000", "tool results 50")
	has(t, footprint.Explain(s.Session, 0).Kinds)
}

func TestSurvey(t *testing.T) {
	opening := func() *story {
		s := newStory()
		s.now = 100
		return s.inject(event.Server, 1500, "jira", "linear", "wiki").inject(event.SkillList, 600, "acme:a", "acme:b", "acme:pdf")
	}
	old := opening().run("make", 50_000).request(66_300, 0)
	long := opening().run("go test ./...", 30_000)
	long.now = 300
	long.read("/src/shop/a.go", 2000).request(48_300, 0).add(ledger.Entry{Kind: event.Compaction}).inject(event.Skill, 1000, "pdf").request(11_000, 0)
	fresh := newStory()
	fresh.now = 300
	fresh.inject(event.Server, 1500, "jira", "linear", "wiki").inject(event.SkillList, 600, "acme:a", "acme:b", "acme:pdf").
		step(ledger.Entry{Tool: "mcp__linear__list"}, 100).run("go test ./...", 9000).request(25_400, 0).run("never sent", 90_000)

	survey := footprint.NewSurvey()
	for _, s := range []*story{old, long, fresh} {
		survey.Add(s.Session, "shop", time.Unix(200, 0))
	}
	survey.AddHelper(newStory().step(ledger.Entry{Tool: "mcp__wiki__search"}, 70_000).Session)
	got := survey.Summary()
	if got.Sessions != 2 || got.Contexts != 3 || got.Tokens != 12_000+11_000+25_400 {
		t.Errorf("got %d sessions, %d contexts and %d tokens", got.Sessions, got.Contexts, got.Tokens)
	}
	has(t, got.Files, "shop/a.go 2000")
	var changes []string
	for _, change := range got.Changes {
		changes = append(changes, change.Sentence())
	}
	if diff := cmp.Diff(`Have the output of `+"`go test`"+` narrowed or cut to 2,500 tokens. That frees ~6,500 tokens.
Switch off the MCP server jira, which was never called. That frees ~1,500 tokens.
Switch off 2 skills, listed but never loaded. Most is from the plugin acme. That frees ~1,200 tokens.`, strings.Join(changes, "\n")); diff != "" {
		t.Error(diff)
	}
}
