package redact

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// Known remembers the secrets that a conversation has named, so that they can be
// removed where they come again without a name. It holds salted digests, never a
// value, and can be stored as JSON. The zero value knows nothing, and costs nothing.
type Known struct {
	Salt    string   `json:"salt,omitzero"`
	Digests []digest `json:"digests,omitzero"`
	// Watched is the running calls whose results may hold secrets.
	Watched []string `json:"watched,omitempty"`
}

type digest struct {
	// Hint is a few bits of a salted hash of the first four bytes. It says where Sum is worth computing.
	Hint   uint16 `json:"h"`
	Length int    `json:"n"`
	Sum    uint64 `json:"sum,string"`
}

const (
	hintBits  = 11
	mostKnown = 200 // the oldest make room
)

// Text is [Text] that also learns the secrets in s, and removes those that it has learned.
func (k *Known) Text(s string) string {
	return k.Hide(replace(s, k.note))
}

// How many bytes [Known.Screen] reads.
const (
	ScreenedWords   = 32 << 10
	ScreenedCommand = 1 << 10
	ScreenedResult  = 256 // a longer one only if its call was about settings
)

// Screen learns the secrets that ev names, and removes from ev those that have been learned. Files and
// results are most of a session, so they are searched only if they are short or about settings.
// Nothing that ev points to is changed.
func (k *Known) Screen(ev *event.Event) {
	const settings, watched = 4 << 10, 8
	switch ev.Kind {
	case event.Prompt, event.Reply, event.Approval:
		k.learn(ev.Text[:min(len(ev.Text), ScreenedWords)])
	case event.Call:
		k.learn(ev.Tool.Command[:min(len(ev.Tool.Command), ScreenedCommand)])
		if AboutSettings(ev.Tool.Command) || AboutSettings(filepath.Base(ev.Tool.Path)) {
			k.Watched = append(k.Watched[max(0, len(k.Watched)-watched+1):], ev.ID)
		}
		for _, edit := range ev.Tool.Edits {
			if AboutSettings(filepath.Base(edit.Path)) {
				k.learn(edit.New[:min(len(edit.New), settings)])
			}
		}
	case event.Result:
		if slices.Contains(k.Watched, ev.ID) || len(ev.Output) <= ScreenedResult {
			k.learn(string(ev.Output[:min(len(ev.Output), settings)]))
			k.Watched = slices.DeleteFunc(k.Watched, func(id string) bool { return id == ev.ID })
		}
	default:
	}
	if len(k.Digests) == 0 {
		return
	}
	ev.Tool.Edits, ev.Tasks = slices.Clone(ev.Tool.Edits), slices.Clone(ev.Tasks)
	texts := []*string{&ev.Text, &ev.Asked, &ev.Tool.Input, &ev.Tool.Command, &ev.Tool.Path}
	for i := range ev.Tool.Edits {
		texts = append(texts, &ev.Tool.Edits[i].Old, &ev.Tool.Edits[i].New)
	}
	for i := range ev.Tasks {
		texts = append(texts, &ev.Tasks[i].Text)
	}
	for _, text := range texts {
		*text = k.Hide(*text)
	}
	if output := string(ev.Output); output != "" {
		if hidden := k.Hide(output); hidden != output {
			ev.Output = []byte(hidden)
		}
	}
}

// AboutSettings reports whether a word of a command or a path begins as the name of such a file or variable would.
func AboutSettings(text string) bool {
	text = text[:min(len(text), 160)]
	for i := 0; i < len(text); i++ {
		end := skip(text, i, isLetter)
		if end-i >= 3 {
			switch string(new(room).small(text[i:min(end, i+4)])) {
			case "env", "secr", "cred", "pass", "key", "keys", "toke", "conf", "sett", "yml", "yaml", "ini", "prop", "tfva", "npmr", "netr", "logs", "insp":
				return true
			}
		}
		i = end
	}
	return strings.Contains(text, "printenv")
}

func (k *Known) learn(s string) {
	for p := next(s, 0); !p.empty(); p = next(s, p.end) {
		k.note(s, p)
	}
}

func (k *Known) note(s string, p span) {
	v := s[p.start:p.end]
	if !distinctive(s, p) {
		return
	}
	if k.Salt == "" {
		k.Salt = rand.Text()
	}
	for _, form := range [...]string{v, percentEncoded(v)} {
		d := digest{Hint: hint(form, k.seed()), Length: len(form), Sum: k.sum(form)}
		if !slices.Contains(k.Digests, d) {
			k.Digests = append(k.Digests[max(0, len(k.Digests)-mostKnown+1):], d)
		}
	}
}

// distinctive reports whether the secret at p can be removed wherever it stands. A
// password that is also the name of the project or of its database cannot.
func distinctive(s string, p span) bool {
	v := s[p.start:p.end]
	switch {
	case len(v) < 6, len(v) > 8*reach, technical(v) && !generated(v), strings.Contains(v, "\n"):
		return false
	case only(v, isDigit):
		return !strings.HasSuffix(v, "000") && !strings.HasPrefix(v, "12345")
	case typed(v):
		return true
	}
	// A plain word counts where somebody calls it their password, and nothing else.
	around := s[max(0, p.start-reach):min(len(s), p.end+reach)]
	spoken := strings.Contains(v, " ") || oneOf(wordBefore(s, p.start-len(openingQuote(s, max(0, p.start-1)))), "is")
	return spoken && len(v) >= 8 && strings.Count(around, v) == 1 && !oneOf(v, "postgres changeme password administrator")
}

// percentEncoded gives v as it would stand in a URL.
func percentEncoded(v string) string {
	var b strings.Builder
	for _, c := range []byte(v) {
		if isDotted(c) || c == '~' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

func (k *Known) sum(v string) uint64 {
	var room [128]byte
	sum := sha256.Sum256(append(append(room[:0], k.Salt...), v...))
	return binary.LittleEndian.Uint64(sum[:])
}

func (k *Known) seed() uint32 { return uint32(k.sum("")) | 1 }

func hint(s string, seed uint32) uint16 {
	_ = s[3]
	return uint16((uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * seed >> (32 - hintBits))
}

// Hide replaces each secret that has been learned, and looks for no other.
func (k *Known) Hide(s string) string {
	if len(k.Digests) == 0 || len(s) < 6 {
		return s
	}
	var hinted [1 << hintBits]bool
	for _, d := range k.Digests {
		hinted[d.Hint%(1<<hintBits)] = true
	}
	var b strings.Builder
	seed, done := k.seed(), 0
	for i := 0; i+4 <= len(s); i++ {
		if h := hint(s[i:], seed); hinted[h] {
			if end := k.match(s, i, h); end > 0 {
				b.WriteString(s[done:i])
				b.WriteString(mark)
				done, i = end, end-1
			}
		}
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}

// match returns the end of the longest known secret that begins at i and is no part of a longer word, or 0.
func (k *Known) match(s string, i int, h uint16) (longest int) {
	if isAlnum(s[i]) && !startsWord(s, i) && byteAt(s, i-2) != '-' { // mysql -pX
		return 0
	}
	for _, d := range k.Digests {
		end := i + d.Length
		if d.Hint == h && end > max(i, longest) && end <= len(s) && (!isAlnum(byteAt(s, end)) || !isAlnum(s[end-1])) && k.sum(s[i:end]) == d.Sum {
			longest = end
		}
	}
	return longest
}
