package written

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const guide = `---
note: never read this
---
# Shop

The server never prints errors. Prices must be whole
cents, e.g. 250. Never edit ` + "`gen/. Files`" + `. They are generated.

<important>
Do not deploy on Fridays
Always ask first
</important>

<!-- Never use tabs. -->

~~~
never run this
~~~

**Never:**
- push to main
- Don't skip review

When releasing:
1. Update the changelog

## Don't
### Data
- Drop the production database

## Style
- No emojis in comments
- src/ holds the code
`

func listed(rules []Rule) []string {
	var out []string
	for _, r := range rules {
		out = append(out, fmt.Sprint(r.Line, " ", r.Text))
	}
	return out
}

func TestAll(t *testing.T) {
	want := []string{
		"6 Prices must be whole cents, e.g. 250.",
		"7 Never edit `gen/. Files`. They are generated.",
		"10 Do not deploy on Fridays",
		"11 Always ask first",
		"21 **Never:** push to main",
		"22 Don't skip review",
		"25 When releasing: Update the changelog",
		"29 Don't: Drop the production database",
		"32 No emojis in comments",
	}
	if diff := cmp.Diff(want, listed(allRules([]File{{Text: guide}}))); diff != "" {
		t.Error(diff)
	}
}

func TestNoRuleReadsAsItsOpposite(t *testing.T) {
	for text, want := range map[string]string{
		"Don't:\n- always mock":                       "2 Don't: always mock",
		"## Avoid\n- Use pnpm instead":                "2 Use pnpm instead",
		"## Avoid\n- Always ask first":                "2 Always ask first",
		"- Never:\n  - Run migrations":                "2 Never: Run migrations",
		"## What not to do\nPush tags.":               "2 What not to do: Push tags.",
		"## Ask first\n- Delete branches":             "2 Ask first: Delete branches",
		"## Never commit secrets\n- Use the vault":    "2 Use the vault",
		"Do not do the following.\n\n- Edit the lock": "3 Do not do the following. Edit the lock",
	} {
		rules := allRules([]File{{Text: text}})
		if !slices.Contains(listed(rules), want) {
			t.Errorf("%q: got %q, want %q", text, listed(rules), want)
		}
		for _, r := range rules {
			if v, err := Verify(text, r.Text); err != nil || !v.Holds {
				t.Errorf("%q does not verify in %q", r.Text, text)
			}
		}
	}
}

func TestCritical(t *testing.T) {
	for name, c := range map[string]struct {
		files []File
		want  []string
	}{
		"none":         {[]File{{Text: "@AGENTS.md\n"}}, nil},
		"said twice":   {[]File{{Text: "- Never push.\n- **never push**\n"}}, []string{"2 **never push**"}},
		"stakes first": {[]File{{Text: "- NEVER use emojis\n- Do not commit secrets\n"}}, []string{"2 Do not commit secrets", "1 NEVER use emojis"}},
		"project first": {
			[]File{{Text: "Never push tags.", Global: true}, {Text: "Do not push drafts."}},
			[]string{"1 Do not push drafts.", "1 Never push tags."},
		},
		"no padding":      {[]File{{Text: "This is the shop.\n\n- The code is in src\n- Never push\n"}}, []string{"4 Never push"}},
		"listed as rules": {[]File{{Text: "## Rules\n- Money in whole cents\n"}}, []string{"2 Money in whole cents"}},
		"German":          {[]File{{Text: "## Niemals\n- auf main pushen\n"}}, []string{"2 Niemals: auf main pushen"}},
		"Chinese":         {[]File{{Text: "这是商店。禁止提交密钥。"}}, []string{"1 禁止提交密钥。", "1 这是商店。"}},
		"Finnish":         {[]File{{Text: "## Älä koskaan\n- poista tietokantaa\n"}}, []string{"2 Älä koskaan: poista tietokantaa"}},
	} {
		if diff := cmp.Diff(c.want, listed(Critical(c.files))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	picks := listed(Critical([]File{{Text: guide}}))
	if len(picks) != most || !slices.Contains(picks, "29 Don't: Drop the production database") || slices.Contains(picks, "32 No emojis in comments") {
		t.Errorf("picked %q", picks)
	}
}

func TestRealFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "rules-files"), "*.md"))
	testenv.Check(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		testenv.Check(t, err)
		source := prose.Decode(string(content))
		files := []File{{Path: path, Text: source}}
		picks, all := Critical(files), allRules(files)
		t.Logf("%s: %d rules\n%s", filepath.Base(path), len(all), strings.Join(listed(picks), "\n"))
		if len(picks) < min(len(all), fewest) {
			t.Errorf("%s: only %d picks", path, len(picks))
		}
		for _, r := range append(all, picks...) {
			if v, err := Verify(source, r.Text); err != nil || !v.Holds {
				t.Errorf("%s:%d: %q does not verify: %+v, %v", path, r.Line, r.Text, v, err)
			}
		}
	}
}

func TestVerify(t *testing.T) {
	const more = `
## More
If you don't know, ask the owner. Use pnpm instead of running npm. Force pushing is not allowed.
Never stash, rebase or amend; open a PR. Don't forget to run the linter.
Say it's fine, or not. Merge at will. ~~Use yarn.~~ See [the guide](docs/a.md) first.

不要删除数据库。
`
	for text, want := range map[string]bool{
		"PRICES  must be *whole* cents": true, "never push to main": true, "don’t skip review": true,
		"always ask first": true, "ask the owner": true, "use pnpm": true, "open a PR": true, "run the linter": true,
		"see the guide first": true, "不要删除数据库": true, "Update the changelog": true, "Don't drop the production database": true,
		"push to main": false, "deploy on Fridays": false, "skip review": false, "drop the production database": false,
		"running npm": false, "force pushing": false, "rebase or amend": false, "not merge at will": false, "use yarn": false,
		"never use tabs": false, "删除数据库": false, "e.g. 25": false, "never ask first": false,
	} {
		if got, err := Verify(guide+more, text); err != nil || got.Holds != want {
			t.Errorf("%q: %+v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]Verdict{
		"whole cents":              {true, 6, "Prices must be whole cents, e.g. 250."},
		"push to main":             {false, 21, "**Never:** push to main"},
		"do not deploy on Mondays": {false, 10, "Do not deploy on Fridays"},
		"zebra":                    {},
	} {
		if got, _ := Verify(guide+more, text); got != want {
			t.Errorf("%q: %+v, want %+v", text, got, want)
		}
	}
	if _, err := Verify(guide+more, " ** "); err == nil {
		t.Error("no error for a text with no words")
	}
}

func FuzzRules(f *testing.F) {
	f.Add([]byte(guide), "push to main")
	f.Add([]byte("---\npaths: {a,b}/*\n---\n> - 禁止：\n>   - `a` @b\n\n#\n"), "a")
	f.Fuzz(func(t *testing.T, data []byte, claim string) {
		text := prose.Decode(string(data))
		Imports(text)
		lines := strings.Count(text, "\n") + 1
		for _, r := range Critical([]File{{Text: text}}) {
			if r.Text == "" || utf8.RuneCountInString(r.Text) > maxRule || r.Line < 1 || r.Line > lines {
				t.Errorf("picked %+v", r)
			}
		}
		if v, _ := Verify(text, claim); v.Line > lines || v.Holds && v.Excerpt == "" {
			t.Errorf("verdict %+v", v)
		}
	})
}

func BenchmarkCritical(b *testing.B) {
	files := []File{{Text: strings.Repeat(guide, 8000/len(guide))}}
	b.SetBytes(int64(len(files[0].Text)))
	for b.Loop() {
		Critical(files)
	}
}

// allRules returns every list item and sentence that reads as a rule, in the order of
// the files. Code blocks, comments and front matter hold none.
func allRules(files []File) []Rule {
	var rules []Rule
	for _, s := range statements(files) {
		if s.force > describes {
			rules = append(rules, s.Rule)
		}
	}
	return rules
}
