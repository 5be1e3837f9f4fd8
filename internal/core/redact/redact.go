// Package redact removes secrets from text before it is stored or sent. The
// name of a secret stays and its value becomes [REDACTED].
//
// One pass looks up every three bytes in a small table of cues, such as "pas"
// or "ghp". Only at a cue does a rule read the text around it, and never more
// than a bounded stretch unless it finds a secret, so the cost is linear.
package redact

import (
	"encoding/base64"
	"strconv"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const mark = "[REDACTED]"

// Text returns s without its secrets. Redacting the result changes nothing.
func Text(s string) string {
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
	all := []rule{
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
	}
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
	for _, word := range []string{"passwort", "kennwort", "contraseña", "mot de passe", "senha", "пароль", "Пароль", "密码", "密碼", "パスワード", "비밀번호"} {
		all = append(all, rule{word, func(s string, at int) span { return translated(s, at+len(word)) }})
	}
	return all
}

const slotBits = 14

// index maps the hash of three bytes to the rules whose cue may begin so.
type index struct {
	slots   [1 << slotBits]uint16
	buckets [][]rule // the first is empty
}

var cues = sync.OnceValue(func() *index {
	x := &index{buckets: make([][]rule, 1, 256)}
	for _, r := range rules() {
		n := &x.slots[slot(uint32(r.cue[0])<<16|uint32(r.cue[1])<<8|uint32(r.cue[2]))]
		if *n == 0 {
			*n = uint16(len(x.buckets))
			x.buckets = append(x.buckets, nil)
		}
		x.buckets[*n] = append(x.buckets[*n], r)
	}
	return x
})

// slot hashes the low three bytes of gram, ignoring letter case.
func slot(gram uint32) uint32 {
	return (gram<<8 | 0x20202000) * 0x9E3779B1 >> (32 - slotBits)
}

// seek returns where the next possible cue begins, and its bucket or 0.
func (x *index) seek(s string, from int) (int, uint16) {
	if from+2 >= len(s) {
		return 0, 0
	}
	gram := uint32(s[from])<<8 | uint32(s[from+1])
	rest := s[from+2:]
	for i := range len(rest) {
		gram = gram<<8 | uint32(rest[i])
		if n := x.slots[slot(gram)]; n != 0 {
			return from + i, n
		}
	}
	return 0, 0
}

// next returns the first secret whose cue is at or after from.
func next(s string, from int) span {
	x := cues()
	for at, n := x.seek(s, from); n != 0; at, n = x.seek(s, at+1) {
		for _, r := range x.buckets[n] {
			if !hasPrefixFold(s[at:], r.cue) {
				continue
			}
			p := r.find(s, at)
			p.start = max(p.start, from)
			if !p.empty() && has(s[p.start:p.end], func(c byte) bool { return !in(c, mark) }) {
				return p
			}
		}
	}
	return span{}
}

// Excerpt redacts text and keeps about limit bytes of it, most from the start and the rest from the end.
func Excerpt(text string, limit int) string {
	// A secret is only recognised whole, so the first cut leaves room around the second.
	const margin = 4 << 10
	text = Text(prose.Abridge(text, 4*(limit+margin)))
	return strings.ToValidUTF8(prose.Abridge(text, limit), "\uFFFD")
}
