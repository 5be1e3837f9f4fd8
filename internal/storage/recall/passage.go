package recall

import (
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

// passageSize bounds a passage in bytes. A longer text becomes several.
const passageSize = 2000

type passage struct {
	// id is 0 until the passage has been stored.
	id int64
	// digest tells a passage that is read again from a new one. head is the digest of the copy that version 1 would have kept, which it replaces.
	digest, head int64
	at           time.Time
	voice        voice
	// part counts the passages of one message from 0.
	part int64
	// call is the host's id of a tool call, for that and for its result.
	origin, call, text string
}

// voice is the kind of speaker. The values are stored, in three bits.
type voice int64

const (
	voiceCall voice = iota
	voiceAgent
	voiceSummary
	voiceNote
	voiceUser
	voiceGuest
	voiceResult
	// voiceAnswer is the user's choice in a form, with the agent's question.
	voiceAnswer
)

func (v voice) isUser() bool   { return v == voiceUser || v == voiceAnswer }
func (v voice) isPerson() bool { return v.isUser() || v == voiceGuest }

// lane sets tools' text apart from what was said, which is a small share of the index and is searched more thoroughly.
type lane int64

const (
	laneSaid lane = iota
	laneTool
)

func (v voice) lane() lane {
	if v == voiceCall || v == voiceResult {
		return laneTool
	}
	return laneSaid
}

// key packs all that a first ranking needs to know of a passage, so that a search reads no row to score a match.
// From the top: its lane, its source (28 bits), its place in those (24), its voice (3) and its size (5).
type key int64

const (
	sizeBits  = 5
	placeBit  = 8
	sourceBit = 32
	laneBit   = 60
	sizeStep  = 64
)

func newKey(source, place int64, p *passage) key {
	size := min(len(p.text)/sizeStep, 1<<sizeBits-1)
	return firstKey(p.voice.lane(), source) | key(place)<<placeBit | key(p.voice)<<sizeBits | key(size)
}

// firstKey and lastKey bound the keys of a source in one lane.
func firstKey(l lane, source int64) key { return key(l)<<laneBit | key(source)<<sourceBit }
func lastKey(l lane, source int64) key  { return firstKey(l, source+1) - 1 }

func (k key) source() int64 { return int64(k) & (1<<laneBit - 1) >> sourceBit }
func (k key) voice() voice  { return voice(k & (1<<placeBit - 1) >> sizeBits) }
func (k key) size() int     { return int(k&(1<<sizeBits-1)) * sizeStep }

// flipped turns a key into the row that its terms are filed under, and back. SQLite reads
// rows forwards much faster than backwards, and a search wants the latest of a lane first.
func (k key) flipped() key { return k ^ (1<<laneBit - 1) }

// place differs by one between neighbours.
func (k key) place() int64 { return int64(k) >> placeBit }

// uncoloured comes before redaction, as colour codes cling to words and secrets.
func uncoloured(text string) string {
	if strings.Contains(text, "\x1b[") {
		return ansi.Strip(text)
	}
	return text
}

// clean makes text fit to store, where nothing is known of what came before it.
func clean(text string) string { return strings.TrimSpace(redact.Text(uncoloured(text))) }

// boundary gives where to cut text within size bytes: after a line or a word, if it can.
func boundary(text string, size int) int {
	if len(text) <= size {
		return len(text)
	}
	end := prose.RuneStart(text, size)
	for _, separator := range []string{"\n\n", "\n", " ", "。", ","} {
		if i := strings.LastIndex(text[size/2:end], separator); i >= 0 {
			return size/2 + i + len(separator)
		}
	}
	return end
}

// cut takes up to size bytes from text, trimmed.
func cut(text string, size int) (head, rest string) {
	end := boundary(text, size)
	// The copy lets go of the whole text, which may be huge.
	return strings.Clone(strings.ToValidUTF8(strings.TrimSpace(text[:end]), "\uFFFD")), text[end:]
}
