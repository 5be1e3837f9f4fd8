// Package redact removes secrets from text before it is stored or sent. The
// name of a secret stays and its value becomes [REDACTED].
//
// One pass looks up every three bytes in a small table of cues, such as "pass"
// or "ghp_". Only at a cue does a rule read the text around it, and never more
// than a bounded stretch unless it finds a secret, so the cost is linear.
//
// Start at named for what a name is given, at label.nearby for sentences, and at
// generated and chosen for how a value is judged. [Known] follows a secret through a conversation.
package redact

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const mark = "[REDACTED]"

// Text returns s without its secrets. Redacting the result changes nothing.
func Text(s string) string { return replace(s, func(string, span) {}) }

// replace is Text that shows each secret to seen before it goes.
func replace(s string, seen func(string, span)) string {
	// A rule may jump over one secret to reach another, so passes repeat. Each
	// removes a byte that no mark holds, which ends the loop.
	for {
		secret := next(s, 0)
		if secret.empty() {
			return s
		}
		var b strings.Builder
		b.Grow(len(s))
		done := 0
		for ; !secret.empty(); secret = next(s, done) {
			seen(s, secret)
			b.WriteString(s[done:secret.start])
			b.WriteString(mark)
			done = secret.end
		}
		b.WriteString(s[done:])
		s = b.String()
	}
}

// Found reports whether Text would change s.
func Found(s string) bool { return !next(s, 0).empty() }

type span struct{ start, end int }

func (p span) empty() bool { return p.start >= p.end }

// A rule looks for a secret near s[at], where its cue begins.
type rule struct {
	cue  string // at least three bytes; letters match in either case
	find func(s string, at int) span
}

func rules() []rule {
	all := append(make([]rule, 0, mostRules), []rule{
		{"-----begin", privateKey},
		{"private-lines:", puttyKey},
		{"://", urlPassword},
		{"eyj", webToken},
		{":aa", telegramToken},
		{"7q~", entraSecret},
		{"8q~", entraSecret},
		{"authorization", authorization},
		{"bearer ", bearer},
		{"cookie", cookie},
		{"identified by ", sqlPassword},
		{" -p", flagP},
		{":5432:", pgpass},
	}...)
	for _, v := range vendors() {
		all = append(all, rule{v.prefix, v.find})
	}
	// A Discord token opens with its bot's number in base64.
	for n := 10; n < 100; n++ {
		all = append(all, rule{base64.RawStdEncoding.EncodeToString([]byte(strconv.Itoa(n) + "0"))[:3], discordToken})
	}
	for _, w := range webhooks() {
		all = append(all, rule{w.prefix, w.find})
	}
	for _, c := range commands() {
		all = append(all, rule{c.program, c.find})
	}
	for _, word := range []string{"pass", "pwd", "pw:", "pw=", "pw ", `pw"`, "pw'", "secret", "token", "key", "auth", "credential", "sig=", "signature="} {
		all = append(all, rule{word, named})
	}
	return withPhrases(all)
}

// Excerpt redacts text and keeps about limit bytes of it, most from the start and the rest from the end.
func Excerpt(text string, limit int) string {
	// A secret is only recognised whole, so the first cut leaves room around the second.
	const margin = 4 << 10
	text = Text(prose.Abridge(text, 4*(limit+margin)))
	return strings.ToValidUTF8(prose.Abridge(text, limit), "\uFFFD")
}
