package brief_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// chores makes n distinct one-off requests.
func chores(n int) (texts []string) {
	verbs := []string{"fix the %s on page %d", "add a test for the %s in step %d", "why is the %s blank in build %d?", "move the %s down by %d pixels"}
	things := []string{"footer", "login form", "export button", "avatar", "date picker", "banner", "search box"}
	for i := range n {
		texts = append(texts, fmt.Sprintf(verbs[i%len(verbs)], things[i%len(things)], i))
	}
	return texts
}

// anchorAfter gives the anchor of a session in which the agent made an edit for each of these messages.
func anchorAfter(texts ...string) string {
	s := newStory()
	for _, text := range texts {
		s.say(text).edit("page.go", "").reply("Done.")
	}
	return brief.Anchor(&s.Material)
}

func TestLongSessionKeepsOnlyWhatLasts(t *testing.T) {
	for name, c := range map[string]struct{ typed, want []string }{
		"casual":           {[]string{"we're on mysql 8 btw", "spaces pls", "my editor hates adverbs"}, nil},
		"part of a prompt": {[]string{"The chart is empty. Never edit the seed data."}, []string{"Never edit the seed data."}},
		"lead-in":          {[]string{"Never:\n- the cron table\n- rename a bucket"}, nil},
		"wrapped":          {[]string{"Please make sure that you never, whatever the reason, write to\nthe audit table."}, nil},
		"reversal":         {[]string{"never use npm", "fix the logo", "actually, npm is fine"}, []string{"actually, npm is fine"}},
		"inflected":        {[]string{"never commit anything", "ok, start committing now"}, nil},
		"between fences":   {[]string{"```\na()\n```\nnever call it twice\n```\nb()\n```"}, []string{"never call it twice"}},
		"after a huge log": {[]string{strings.Repeat("2026-01-02 10:00:00 INFO never mind\n", 90000) + "\nnever restart the broker"}, []string{"never restart the broker"}},
	} {
		t.Run(name, func(t *testing.T) {
			kept := anchorAfter(slices.Insert(chores(150), 20, c.typed...)...)
			if c.want == nil {
				c.want = c.typed
			}
			for _, text := range c.want {
				if !strings.Contains(kept, prose.Line(text, 500)) {
					t.Errorf("lost %q", text)
				}
			}
			if strings.Count(kept, "\n- #") > len(c.typed)+5 {
				t.Errorf("filled spare room: %v", kept)
			}
		})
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
		if kept := anchorAfter(texts...); !strings.Contains(kept, c.rule) || strings.Count(kept, "\n- #") > 8 {
			t.Errorf("%q among %q: kept %v", c.rule, c.chore, kept)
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
		holds(t, anchorAfter("see this\n\n"+paste, "now fix the footer"), "!obey", "!never", "!always", "!null")
	}
}

func heldOut(t *testing.T, label string) (lines []string) {
	data, err := os.ReadFile("../rules/typed/testdata/heldout-" + label + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(strings.TrimSpace(string(data)), "\n"), func(line string) bool { return strings.HasPrefix(line, "# ") })
}

// Ten rules are hidden among 150 ordinary messages, none in the last 50, in each of 40 sessions.
func TestBuriedRulesComeBack(t *testing.T) {
	const sessions, hidden, length = 40, 10, 150
	rules, ordinary, random := heldOut(t, "standing"), heldOut(t, "other"), rand.New(rand.NewPCG(1, 1))
	var rulesHeld, ordinaryHeld float64
	for range sessions {
		var plain []string
		for order := random.Perm(len(ordinary)); len(plain) < length; {
			plain = append(plain, ordinary[order[len(plain)%len(order)]])
		}
		texts, picks := slices.Clone(plain), random.Perm(len(rules))[:hidden]
		for _, i := range picks {
			texts = slices.Insert(texts, 1+random.IntN(len(texts)-50), rules[i])
		}
		anchor := anchorAfter(texts...)
		for _, i := range picks {
			if strings.Contains(anchor, rules[i]) {
				rulesHeld += 100.0 / (sessions * hidden)
			}
		}
		for _, text := range plain {
			if strings.Contains(anchor, text) {
				ordinaryHeld += 100.0 / (sessions * length)
			}
		}
	}
	t.Logf("held %.1f%% of the rules and %.1f%% of the ordinary messages", rulesHeld, ordinaryHeld)
	if rulesHeld < 80 || ordinaryHeld > 25 {
		t.Error("want at least 80% and at most 25%")
	}
}
