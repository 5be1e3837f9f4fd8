package redact_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// The files in testdata hold one form a line: «kind» stands for a secret of that
// kind, ‹KIND› for a name, and ⏎ for a line break. The untuned files measure
// the rules, so their failures are never printed. To learn from them, write new ones first.
func forms(t *testing.T, name string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".txt")
	testenv.Check(t, err)
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(string(data), "\r", ""), "\n"), "\n")
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "⏎", "\n")
	}
	return lines
}

type generator struct{ *rand.Rand }

func (g generator) one(list string) string {
	words := strings.Fields(list)
	return words[g.IntN(len(words))]
}

func (g generator) run(alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(b)
}

func (g generator) secret(kind string) string {
	const (
		digits = "0123456789"
		lower  = "abcdefghijklmnopqrstuvwxyz"
		upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		hex    = digits + "abcdef"
		alnum  = digits + lower + upper
	)
	word := func() string {
		return g.one("Tulip Summer Falcon Maple Harbor Pepper Dragon Violet Comet Badger Walnut Orchid")
	}
	var choices []string
	switch kind {
	case "signs": // as Django makes them
		return g.run(lower+digits+"!@#$%^&*(-_=+)", 50)
	case "base64":
		return base64.StdEncoding.EncodeToString([]byte(g.run(alnum+"\x00\x7f\xfb\xfe\xff", 30+2*g.IntN(2))))
	case "pin":
		return g.run(digits, 6)
	case "groups":
		return g.run(lower, 4) + " " + g.run(lower, 4) + " " + g.run(lower, 4) + " " + g.run(lower, 4)
	case "serial":
		return g.run(upper+digits, 5) + "-" + g.run(upper+digits, 5) + "-" + g.run(upper+digits, 5) + "-" + g.run(upper+digits, 5)
	case "key":
		choices = []string{
			g.run(hex, 32), g.run(hex, 64), g.run(alnum, 24), g.run(alnum, 40), g.run(alnum+"-_", 43), g.secret("base64"), "acme_live_" + g.run(alnum, 28),
			fmt.Sprintf("%s-%s-4%s-a%s-%s", g.run(hex, 8), g.run(hex, 4), g.run(hex, 3), g.run(hex, 3), g.run(hex, 12)),
		}
	case "plain": // needs no escaping anywhere
		choices = []string{word() + g.run(digits, 4), strings.ToLower(word()) + g.run(digits, 2), word() + word() + g.run(digits, 2), g.run(alnum, 16)}
	case "password":
		choices = []string{
			g.secret("plain"), g.secret("plain"), word() + g.run(digits, 4) + g.run("!#$*", 1), word() + g.run("@#_-", 1) + g.run(digits, 4),
			strings.NewReplacer("a", "@", "e", "3", "o", "0", "i", "1").Replace(word()+word()) + "!",
			word() + "-" + word() + "-" + g.run(digits, 2), g.run(alnum+"!@#$%^&*", 16), g.run(alnum+"!@#$%^&*()-_=+[]{};:,.<>?", 24),
		}
	}
	return choices[g.IntN(len(choices))]
}

// fill gives a text of the form, and the secret in it.
func (g generator) fill(form string) (text, secret string) {
	form = strings.NewReplacer(
		"‹PASSWORD›", g.one("DB_PASSWORD MYSQL_ROOT_PASSWORD SMTP_PASS ADMIN_PWD REDIS_PASSWORD PGPASSWORD KEYSTORE_PASSPHRASE"),
		"‹KEY›", g.one("API_KEY MAILGUN_API_KEY CLIENT_SECRET AUTH_TOKEN JWT_SECRET ENCRYPTION_KEY DEPLOY_TOKEN MAPS_KEY"),
	).Replace(form)
	before, rest, _ := strings.Cut(form, "«")
	kind, after, _ := strings.Cut(rest, "»")
	secret = g.secret(kind)
	return []string{"", "", "Deploy it to staging.\n\n"}[g.IntN(3)] + before + secret + after + []string{"", "\n", "\nThen run the tests."}[g.IntN(3)], secret
}

// survives reports whether five bytes in a row of the secret are left.
func survives(secret, text string) bool {
	const piece = 5
	got, rest := redact.Text(text), strings.Replace(text, secret, "", 1)
	for i := range len(secret) - piece + 1 {
		if part := secret[i : i+piece]; strings.Contains(got, part) && !strings.Contains(rest, part) {
			return true
		}
	}
	return false
}

func TestSecretsAreCaughtInTheFormsThatPeoplePaste(t *testing.T) {
	const draws = 200
	for half, least := range map[string]float64{"tuned": 99, "untuned": 95} {
		g, all, leaks := generator{rand.New(rand.NewPCG(1, 2))}, forms(t, "secrets-"+half), 0
		for _, form := range all {
			missed, example := 0, ""
			for range draws {
				if text, secret := g.fill(form); survives(secret, text) {
					missed, example = missed+1, fmt.Sprintf("%q, from %s", redact.Text(text), secret)
				}
			}
			if leaks += missed; half == "tuned" && missed > draws/100 {
				t.Logf("%d missed: %s", missed, example)
			}
		}
		caught := 100 - 100*float64(leaks)/float64(draws*len(all))
		t.Logf("%s: %.1f%% caught, of %d forms with %d secrets each", half, caught, len(all), draws)
		if caught < least {
			t.Errorf("%s: want at least %v%%", half, least)
		}
	}
}

func TestTalkAboutSecretsIsLeftAlone(t *testing.T) {
	for half, most := range map[string]int{"tuned": 0, "untuned": 2} {
		all, changed := forms(t, "harmless-"+half), 0
		for _, text := range all {
			if redact.Found(text) {
				if changed++; half == "tuned" {
					t.Logf("%q became %q", text, redact.Text(text))
				}
			}
		}
		t.Logf("%s: %d of %d changed", half, changed, len(all))
		if changed > most {
			t.Errorf("%s: want at most %d", half, most)
		}
	}
}

func TestSplicedFormsSettle(t *testing.T) {
	g, all := generator{rand.New(rand.NewPCG(3, 4))}, forms(t, "secrets-tuned")
	for _, form := range all {
		a, _ := g.fill(form)
		b, _ := g.fill(all[g.IntN(len(all))])
		for cut := range len(a) {
			settles(t, a[:cut])
			settles(t, a[cut:])
			settles(t, a[:cut]+b[g.IntN(len(b)):])
			new(redact.Known).Text(a[:cut] + g.one("\" ' \\ : , | @ ( ) = / \x00 \xe3 **") + a[cut:])
		}
	}
}
