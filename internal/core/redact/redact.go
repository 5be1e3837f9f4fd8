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
		{" -p", afterUser},
		{":5432:", pgpass},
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
	return append(all, phrases()...)
}

const slotBits = 14

// index maps the hash of three bytes to the rules whose cue may begin so.
type index struct {
	slots   [1 << slotBits]uint16
	buckets [][]rule // the first is empty
}

var cues = sync.OnceValue(func() *index {
	x := &index{buckets: make([][]rule, 1, 512)}
	for _, r := range rules() {
		n := &x.slots[slot(uint32(r.cue[0])|uint32(r.cue[1])<<8|uint32(r.cue[2])<<16)]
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

// seek returns the first place from i on where a cue or an @ may begin, or len(s).
func (x *index) seek(s string, i int) int {
	const ones, signs = 0x0101010101, 0x8080808080
	for ; i+8 <= len(s); i += 5 {
		b := s[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 | uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		at := w ^ '@'*ones // has a zero byte where w has an @
		if x.slots[slot(uint32(w))]|x.slots[slot(uint32(w>>8))]|x.slots[slot(uint32(w>>16))]|x.slots[slot(uint32(w>>24))]|x.slots[slot(uint32(w>>32))] != 0 || (at-ones)&^at&signs != 0 {
			break
		}
	}
	for ; i+3 <= len(s); i++ {
		if s[i] == '@' || x.bucket(s, i) != 0 {
			return i
		}
	}
	return len(s)
}

func (x *index) bucket(s string, i int) uint16 {
	return x.slots[slot(uint32(s[i])|uint32(s[i+1])<<8|uint32(s[i+2])<<16)]
}

// next returns the first secret whose cue is at or after from.
func next(s string, from int) span {
	x := cues()
	fresh := func(p *span) bool {
		p.start = max(p.start, from)
		return !p.empty() && has(s[p.start:p.end], func(c byte) bool { return !in(c, mark) })
	}
	for at := x.seek(s, from); at < len(s); at = x.seek(s, at+1) {
		if s[at] == '@' {
			if p := userInfo(s, at); fresh(&p) {
				return p
			}
		}
		for _, r := range x.buckets[x.bucket(s, at)] {
			if s[at]|0x20 != r.cue[0]|0x20 || !hasPrefixFold(s[at:], r.cue) {
				continue
			}
			if p := r.find(s, at); fresh(&p) {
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
