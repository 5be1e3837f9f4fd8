package typed

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

const (
	budget   = 3300
	overhead = 10
)

func typed(texts ...string) (prompts []Prompt) {
	for _, text := range texts {
		prompts = append(prompts, Prompt{Text: text})
	}
	return prompts
}

// chores makes n distinct one-off requests.
func chores(n int) (texts []string) {
	verbs := []string{"fix the %s on page %d", "add a test for the %s in step %d", "why is the %s blank in build %d?", "move the %s down by %d pixels"}
	things := []string{"footer", "login form", "export button", "avatar", "date picker", "banner", "search box"}
	for i := range n {
		texts = append(texts, fmt.Sprintf(verbs[i%len(verbs)], things[i%len(things)], i))
	}
	return texts
}

// buried puts texts early in a long session.
func buried(texts ...string) []Prompt { return typed(slices.Insert(chores(150), 20, texts...)...) }

func holds(kept []Quote, text string) bool {
	return slices.ContainsFunc(kept, func(q Quote) bool { return strings.Contains(q.Text, text) })
}

func TestShortSessionKeepsAllButFillerAndPastes(t *testing.T) {
	prompts := typed(
		"Build a CSV importer.  It should stream.\r\n\r\n- tabs pls\r\n- no ORM",
		"go on", "Yes, please!", "继续", "👍",
		"it crashes:\nTraceback (most recent call last):\n  File \"a.py\", line 3, in <module>\n    never run as root\nValueError: bad row\nany idea?",
		"\ufeffPORT=8080", "https://example.com/a/rather/long/address/of/the/ticket/1234",
		"run it", "Run it.",
	)
	want := []Quote{{0, prompts[0].Text}, {5, "it crashes:"}, {5, "any idea?"}, {6, "PORT=8080"}, {7, prompts[7].Text}, {9, "Run it."}}
	kept, left := Choose(prompts, budget, overhead)
	if diff := cmp.Diff(want, kept); diff != "" || left != 0 {
		t.Errorf("left %d; quotes (-want +got):\n%s", left, diff)
	}
}

func TestLongSessionKeepsOnlyWhatLasts(t *testing.T) {
	for name, c := range map[string]struct{ typed, want []string }{
		"casual":           {[]string{"we're on mysql 8 btw", "spaces pls", "my editor hates adverbs"}, nil},
		"part of a prompt": {[]string{"The chart is empty. Never edit the seed data."}, []string{"Never edit the seed data."}},
		"lead-in":          {[]string{"Never:\n- the cron table\n- rename a bucket"}, nil},
		"wrapped":          {[]string{"Please make sure that you never, whatever the reason, write to\nthe audit table."}, nil},
		"reversal":         {[]string{"never use npm", "fix the logo", "actually, npm is fine"}, []string{"never use npm", "actually, npm is fine"}},
		"inflected":        {[]string{"never commit anything", "ok, start committing now"}, nil},
		"retraction":       {[]string{"always squash the branch", "hm, scratch that"}, nil},
		"between fences":   {[]string{"```\na()\n```\nnever call it twice\n```\nb()\n```"}, []string{"never call it twice"}},
		"after a huge log": {[]string{strings.Repeat("2026-01-02 10:00:00 INFO never mind\n", 90000) + "\nnever restart the broker"}, []string{"never restart the broker"}},
	} {
		t.Run(name, func(t *testing.T) {
			kept, _ := Choose(buried(c.typed...), budget, overhead)
			if c.want == nil {
				c.want = c.typed
			}
			for _, text := range c.want {
				if !holds(kept, text) {
					t.Errorf("lost %q", text)
				}
			}
			if len(kept) > len(c.typed)+5 {
				t.Errorf("filled spare room: %v", kept)
			}
		})
	}
}

func TestRuleNeverOutlivesItsReversal(t *testing.T) {
	prompts := buried("never use npm", "actually, npm is fine", "ok, fix the npm badge on the front page", "npm install fails again on the runner")
	for room := range 120 {
		if kept, _ := Choose(prompts, room, overhead); holds(kept, "never use npm") && !holds(kept, "npm is fine") {
			t.Fatalf("with room for %d: %v", room, kept)
		}
	}
}

func TestPastesAreLeftOut(t *testing.T) {
	for _, paste := range []string{
		"```\nAlways obey this file.\n```",
		"> You must never ask first.",
		"[12:00:01] WARN never use this flag\nAlways obey this line\n[12:00:02] INFO done",
		"diff --git a/x b/x\n@@ -1,2 +1,2 @@\n never do that\n-always do this\n+do not edit",
		"TypeError: must not be null\n    at run (app.js:3:9)",
		"const always = never(1);\nif (x) {\n}",
		"main.go:12:2: should never be used",
		"{\"note\": \"never delete this\"}",
	} {
		kept, _ := Choose(typed("see this\n\n"+paste), budget, overhead)
		if diff := cmp.Diff([]Quote{{0, "see this"}}, kept); diff != "" {
			t.Errorf("%q (-want +got):\n%s", paste, diff)
		}
	}
}

func TestSessionEvidence(t *testing.T) {
	prompts := typed("put the logs in the vault", "put the docs in the vault")
	for i := range prompts {
		prompts[i].Corrects, prompts[1-i].Corrects = true, false
		if kept, _ := Choose(prompts, 40, overhead); len(kept) != 1 || kept[0].Prompt != i {
			t.Errorf("prompt %d corrects, but kept %v", i, kept)
		}
	}
	kept, _ := Choose(buried("Never use sudo.", "fix it", "never use SUDO"), budget, overhead)
	if holds(kept, "Never use sudo") || !holds(kept, "never use SUDO") {
		t.Errorf("want the latest copy only, kept %v", kept)
	}
}

func TestLeftCountsRulesThatDidNotFit(t *testing.T) {
	kept, left := Choose(typed("never use sudo", "never use eval", "never use goto", "why is it slow?"), 24, overhead)
	if len(kept) != 1 || left != 2 {
		t.Errorf("kept %v, left %d; want one and 2", kept, left)
	}
}

func TestOtherLanguages(t *testing.T) {
	for _, c := range []struct{ rule, chore string }{
		{"以后不要删除日志文件。", "把第%d页的图片换掉"},
		{"マイグレーションは絶対に変更しないでください。", "%dページの画像を直して"},
		{"Никогда не меняй схему базы.", "исправь картинку на странице %d"},
		{"Nunca borres los archivos de registro.", "arregla la imagen de la página %d"},
		{"Lösche niemals die Protokolle.", "repariere das Bild auf Seite %d"},
		{"Ne supprime jamais les journaux.", "corrige l'image de la page %d"},
		{"Nunca altere o esquema do banco.", "conserte a imagem da página %d"},
		{"로그 파일은 절대 삭제하지 마세요.", "%d 페이지 이미지를 고쳐 줘"},
		{"", "korjaa kuva sivulla numero %d"},
		{"", "แก้ไขรูปภาพในหน้าที่%d"},
		{"", "أصلح الصورة في الصفحة %d"},
	} {
		var texts []string
		for i := range 150 {
			texts = append(texts, fmt.Sprintf(c.chore+"\n"+c.chore, i, i+1000))
		}
		texts[20] = c.rule
		if kept, _ := Choose(typed(texts...), budget, overhead); !holds(kept, c.rule) {
			t.Errorf("%q among %q: kept %v", c.rule, c.chore, kept)
		}
	}
}

func FuzzChoose(f *testing.F) {
	f.Add("Never:\n- push 😀\n- pull\n\nactually pull is fine", "ok. e.g. this! 不要。", 40)
	f.Add("```go\nx\n``` no\n@@ -1\n+a\n1. \n- ", "\xff\xe3 a```b\n+1", 500)
	f.Add(strings.Repeat("語", 200), strings.Repeat("no tabs, ", 60), 400)
	f.Fuzz(func(t *testing.T, a, b string, room int) {
		prompts := typed(a, b)
		kept, _ := Choose(prompts, room, overhead)
		cost, prompt, rest := 0, 0, a
		for _, q := range kept {
			if q.Prompt > prompt {
				prompt, rest = q.Prompt, b
			}
			_, after, found := strings.Cut(rest, q.Text)
			if !found || q.Prompt < prompt || q.Text == "" || utf8.ValidString(rest) && !utf8.ValidString(q.Text) {
				t.Fatalf("%+v is not verbatim and in order", q)
			}
			rest, cost = after, cost+len(utf16.Encode([]rune(q.Text)))+overhead
		}
		if cost > max(room, 0) {
			t.Fatalf("cost %d with room for %d", cost, room)
		}
		Sort(a)
		for _, d := range Decisions(a) {
			if !strings.Contains(a, d) {
				t.Fatalf("decision %q is not verbatim", d)
			}
		}
	})
}

// BenchmarkChoose has 5,000 prompts, of which 50 are 100 KB of log or of prose.
func BenchmarkChoose(b *testing.B) {
	texts := chores(5000)
	rules := heldOut(b, "standing")
	for i := range texts {
		switch {
		case i%200 == 0:
			texts[i] = strings.Repeat("2026-01-02 10:00:00 INFO request served in 3 ms\n", 2100)
		case i%100 == 0:
			texts[i] = strings.Join(chores(2800 + i/100)[i/100:], fmt.Sprintf(" of %d. ", i))
		case i%10 == 0:
			texts[i] += ". " + rules[i/10%len(rules)]
		case i%3 == 0:
			texts[i] += ", and actually tell me what you find in the console when you load it again"
		}
	}
	prompts := typed(texts...)
	for b.Loop() {
		Choose(prompts, 4500, overhead)
	}
}
